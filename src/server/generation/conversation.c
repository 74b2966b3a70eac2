#include "server/generation/conversation.h"

#include "base/limits.h"
#include "server/generation/lines.h"

static bool has_role(const takt_message *message, const char *role) {
    return strcmp(message->role, role) == 0;
}

/* ---- What the template is told ---- */

/* The template's own variables win. */
static bool lacks_variable(const server_conversation *conversation, const char *name) {
    return !json_object_get(conversation->variables, name);
}

static void put_thinking(server_writer *members, const server_conversation *conversation) {
    const char *effort = conversation->effort;
    server_switch thinks = conversation->thinks;
    if (effort && thinks == SERVER_UNSET)
        thinks = strcmp(effort, "none") == 0 ? SERVER_OFF : SERVER_ON;
    if (thinks != SERVER_UNSET && lacks_variable(conversation, "enable_thinking")) {
        server_put_comma(members);
        server_put_format(members, "\"enable_thinking\":%s",
                          thinks == SERVER_ON ? "true" : "false");
    }
    if (effort && lacks_variable(conversation, "reasoning_effort")) {
        server_put_comma(members);
        server_put_format(members, "\"reasoning_effort\":\"%s\"", effort);
    }
}

static void put_tools(server_writer *out, const server_tools *tools) {
    server_put(out, "\"tools\":[");
    for (size_t i = 0; i < tools->count; i++) {
        server_put(out, i > 0 ? "," : "");
        server_put(out, "{\"type\":\"function\",\"function\":{");
        server_put_function(out, &tools->items[i], JSON_COMPACT);
        server_put(out, "}}");
    }
    server_put(out, "]");
}

static bool set_variables(server_call *call, server_order *order) {
    server_conversation *conversation = &order->conversation;
    const bool offers_tools = order->tools.mode != SERVER_TOOLS_NONE;
    if (offers_tools && !lacks_variable(conversation, "tools"))
        return server_fail(&call->fault, SERVER_INVALID_VALUE, "chat_template_kwargs.tools",
                           "'chat_template_kwargs.tools' cannot go with 'tools'");

    server_writer members = {0};
    if (offers_tools && call->served->tool_syntax.origin == SERVER_SYNTAX_TEMPLATE)
        put_tools(&members, &order->tools);
    put_thinking(&members, conversation);
    if (json_object_size(conversation->variables) > 0) {
        server_put_comma(&members);
        server_put_dumped(&members, conversation->variables, JSON_COMPACT | JSON_EMBED);
    }
    return server_keep_object(call, &members, &conversation->chat.variables_json);
}

static bool set_ending(server_call *call, server_conversation *conversation) {
    const bool ends_with_answer =
        has_role(&conversation->lines[conversation->line_count - 1], "assistant");
    const bool can_continue = ends_with_answer && conversation->opens_turn != SERVER_ON;
    if (conversation->continues == SERVER_ON && !can_continue)
        return server_fail(&call->fault, SERVER_INVALID_VALUE, "continue_final_message",
                           "'continue_final_message' needs a last message from the assistant, and "
                           "no 'add_generation_prompt'");
    if (can_continue && conversation->continues != SERVER_OFF)
        conversation->chat.flags |= TAKT_CHAT_CONTINUE;
    conversation->chat.add_generation_prompt = conversation->opens_turn != SERVER_OFF;
    return true;
}

/* ---- Dropping old turns ---- */

static size_t count_turns(const server_conversation *conversation) {
    size_t turns = 0;
    for (size_t i = 0; i < conversation->line_count; i++)
        turns += conversation->begins_turn[i];
    return turns;
}

/* Makes the chat of the system messages and all but the first turns. */
static void drop_turns(server_conversation *conversation, size_t turns, takt_message *kept) {
    size_t count = 0;
    size_t begun_turns = 0;
    size_t *pictures = &conversation->dropped_pictures;
    *pictures = 0;
    for (size_t i = 0; i < conversation->line_count; i++) {
        const takt_message *message = &conversation->lines[i];
        begun_turns += conversation->begins_turn[i];
        if (turns == 0 || begun_turns > turns || has_role(message, "system"))
            kept[count++] = *message;
        else
            while (*pictures < conversation->picture_count &&
                   conversation->picture_lines[*pictures] == i)
                ++*pictures;
    }
    conversation->chat.messages = kept;
    conversation->chat.message_count = count;
    conversation->dropped_messages = conversation->line_count - count;
}

/* A fault other than length counts as fitting, and is reported when the chat is submitted. */
static bool fits(takt_model *model, const server_conversation *conversation, size_t most_tokens) {
    size_t count = 0;
    const takt_status status =
        takt_chat_tokenize(takt_model_tokenizer(model), &conversation->chat, NULL, 0, &count, NULL);
    for (size_t i = conversation->dropped_pictures; i < conversation->picture_count; i++) {
        if (!conversation->pictures[i])
            return false;
        /* In place of the one that marks it. */
        count += takt_picture_get_info(conversation->pictures[i])->tokens - 1;
    }
    return status == TAKT_OK ? count <= most_tokens : status != TAKT_ERR_BUDGET;
}

/* Drops the fewest turns that leave room for an answer, and never the last. */
static bool truncate_chat(server_call *call, server_order *order) {
    server_conversation *conversation = &order->conversation;
    takt_model *model = call->served->model;
    const size_t context = takt_model_get_info(model)->plan->context_tokens;
    const uint32_t limit = order->options.max_tokens;
    const size_t answer = limit == TAKT_UNLIMITED ? context / 8 : takt_min(limit, context / 2);
    const size_t turns = count_turns(conversation);
    if (turns < 2 || fits(model, conversation, context - answer))
        return true;
    takt_message *kept = server_take(call, conversation->line_count, sizeof *kept);
    if (!kept)
        return false;

    size_t too_few = 0;
    size_t enough = turns - 1;
    while (enough - too_few > 1) {
        const size_t middle = too_few + (enough - too_few) / 2;
        drop_turns(conversation, middle, kept);
        if (fits(model, conversation, context - answer))
            enough = middle;
        else
            too_few = middle;
    }
    drop_turns(conversation, enough, kept);
    return true;
}

/* ---- Media ---- */

static bool await_media(server_call *call, const server_order *order) {
    takt_transcription_options hearing;
    takt_transcription_options_init(&hearing, sizeof hearing);
    hearing.priority = order->options.priority;
    return server_await_media(call, &hearing, order->options.deadline_ms);
}

static bool set_pictures(server_call *call, server_order *order) {
    const server_conversation *conversation = &order->conversation;
    takt_request_options *options = &order->options;
    options->pictures = conversation->pictures + conversation->dropped_pictures;
    options->picture_count = conversation->picture_count - conversation->dropped_pictures;
    if (options->picture_count > TAKT_MAX_PICTURES)
        return server_fail(
            &call->fault, SERVER_INVALID_VALUE, order->prompt_field,
            "the conversation has %zu pictures, and the limit is %d; see 'truncation'",
            options->picture_count, TAKT_MAX_PICTURES);
    if (options->picture_count > 0 && !options->pictures[0])
        return server_fail(&call->fault, SERVER_CONTEXT_EXCEEDED, order->prompt_field,
                           "the pictures alone have more tokens than the context of %u holds; see "
                           "'detail' and 'truncation'",
                           takt_model_get_info(call->served->model)->plan->context_tokens);
    return true;
}

bool server_conversation_finish(server_call *call, server_order *order) {
    server_conversation *conversation = &order->conversation;
    if (!await_media(call, order) || !server_write_lines(call, order))
        return false;
    conversation->chat.messages = conversation->lines;
    conversation->chat.message_count = conversation->line_count;
    conversation->chat.date = call->served->date;
    order->options.chat = &conversation->chat;
    order->options.separate_reasoning = true;

    if (!set_variables(call, order) || !set_ending(call, conversation))
        return false;
    const bool truncates = takt_text_is(takt_text_of(conversation->truncation), "auto");
    return (!truncates || truncate_chat(call, order)) && set_pictures(call, order);
}
