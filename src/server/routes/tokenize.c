/* POST /tokenize */
#include <stdio.h>

#include "server/generation/conversation.h"
#include "server/request/choosing.h"
#include "server/routes/routes.h"

typedef struct tokenize_request {
    server_order order; /* First, where the tables that fill an order expect it. */
    server_prompt prompt;
    bool adds_markers;
    bool reads_control_tokens;
} tokenize_request;

/* The text goes by two names, and so does the first flag: clients of other servers use both. */
static const server_field text_fields[] = {
    {"content", server_read_text, offsetof(tokenize_request, prompt.text)},
    {"prompt", server_read_text, offsetof(tokenize_request, prompt.text)},
    {"add_special", server_read_flag, offsetof(tokenize_request, adds_markers)},
    {"add_special_tokens", server_read_flag, offsetof(tokenize_request, adds_markers)},
    {"parse_special", server_read_flag, offsetof(tokenize_request, reads_control_tokens)},
    SERVER_HARMLESS("model"),
    {0},
};

static const server_field chat_fields[] = {
    {"messages", server_read_messages, SERVER_IN_ORDER(conversation), .is_required = true},
    SERVER_EFFORT("reasoning_effort"),
    {.more = server_conversation_fields},
};

static bool tokenize_chat(server_call *call, tokenize_request *request) {
    if (server_media_has(call->media, SERVER_PICTURES))
        return server_fail(&call->fault, SERVER_UNSUPPORTED, "messages",
                           "a picture has no token ids; a chat's 'usage' counts its tokens");
    if (!server_read_object(call, chat_fields, call->body, request) ||
        !server_conversation_finish(call, &request->order))
        return false;
    snprintf(call->field, sizeof call->field, "messages");
    return server_tokenize(call, request->order.options.chat, 0, &request->prompt);
}

static bool tokenize_text(server_call *call, tokenize_request *request) {
    if (!server_read_object(call, text_fields, call->body, request))
        return false;
    if (!request->prompt.text.bytes)
        return server_fail(&call->fault, SERVER_MISSING_FIELD, "content",
                           "'content' or 'messages' is missing");
    const uint32_t flags = (request->adds_markers ? TAKT_TOKENIZE_ADD_MARKERS : 0) |
                           (request->reads_control_tokens ? TAKT_TOKENIZE_CONTROL_TOKENS : 0);
    snprintf(call->field, sizeof call->field, "content");
    return server_tokenize(call, NULL, flags, &request->prompt);
}

bool server_answer_tokenize(server_call *call) {
    if (!server_choose_model(call, false))
        return false;
    tokenize_request request = {.adds_markers = true};
    server_order_init(&request.order, call, "messages");
    request.order.tools.are_nested = true;
    const bool is_chat = takt_json_is_set(json_object_get(call->body, "messages"));
    if (!(is_chat ? tokenize_chat(call, &request) : tokenize_text(call, &request)))
        return false;

    server_put(&call->reply, "{\"tokens\":[");
    for (size_t i = 0; i < request.prompt.token_count; i++)
        server_put_format(&call->reply, "%s%d", i > 0 ? "," : "", request.prompt.tokens[i]);
    server_put_format(&call->reply, "],\"count\":%zu}", request.prompt.token_count);
    return true;
}
