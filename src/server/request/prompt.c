#include "server/request/prompt.h"

#include "server/request/fields.h"

bool server_read_token_ids(server_call *call, json_t *list, server_prompt *prompt) {
    const uint32_t vocabulary = takt_model_get_info(call->served->model)->vocabulary_tokens;
    const server_field id = {.most = vocabulary - 1};
    prompt->came_as_tokens = true;
    prompt->token_count = json_array_size(list);
    prompt->tokens = server_take(call, prompt->token_count, sizeof(takt_token));
    return prompt->tokens && server_read_items(call, &id, list, server_read_integer, prompt->tokens,
                                               sizeof(takt_token));
}

bool server_tokenize(server_call *call, const takt_chat *chat, uint32_t flags,
                     server_prompt *prompt) {
    enum { MARKER_TOKENS = 4 };
    takt_tokenizer *tokenizer = takt_model_tokenizer(call->served->model);
    /* Seldom too few, so that the work is seldom done twice. */
    prompt->token_count = chat ? takt_model_get_info(call->served->model)->plan->context_tokens
                               : prompt->text.size + MARKER_TOKENS;
    for (size_t capacity = 0; capacity < prompt->token_count;) {
        capacity = prompt->token_count;
        prompt->tokens = server_take(call, capacity, sizeof(takt_token));
        if (!prompt->tokens)
            return false;
        takt_error error;
        const takt_status status =
            chat ? takt_chat_tokenize(tokenizer, chat, prompt->tokens, capacity,
                                      &prompt->token_count, &error)
                 : takt_tokenize(tokenizer, prompt->text, flags, prompt->tokens, capacity,
                                 &prompt->token_count, &error);
        if (status != TAKT_OK)
            return server_fail_library(&call->fault, call->field, &error);
    }
    return true;
}
