#include "cli/serving_instructions.h"

#include "cli/generation.h"

/* The start of every conversation that has this system message. */
static takt_chat chat_of(const cli_config *config, size_t index, takt_message *message) {
    *message = (takt_message){"system", config->instructions[index]};
    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = message;
    chat.message_count = 1;
    chat.date = cli_string(&config->arguments, &cli_date_option, NULL);
    chat.add_generation_prompt = false;
    return chat;
}

static takt_status fail_instruction(size_t index, takt_error *error) {
    return takt_fail(error, error->status, "instruction %zu: %s", index + 1, error->message);
}

static takt_status count_pinned_tokens(const cli_config *config, takt_tokenizer *tokenizer,
                                       uint32_t *tokens, takt_error *error) {
    for (size_t i = 0; i < config->instruction_count; i++) {
        takt_message message;
        const takt_chat chat = chat_of(config, i, &message);
        size_t count = 0;
        if (takt_chat_tokenize(tokenizer, &chat, NULL, 0, &count, error) != TAKT_OK)
            return fail_instruction(i, error);
        *tokens += (uint32_t)takt_round_up(count, TAKT_PAGE_TOKENS);
    }
    return TAKT_OK;
}

takt_status cli_reserve_instructions(const cli_config *config, cli_session *session,
                                     takt_error *error) {
    if (config->instruction_count == 0)
        return TAKT_OK;
    takt_tokenizer *tokenizer = NULL;
    TAKT_TRY(takt_tokenizer_load(session->runtime, session->path.text, &tokenizer, error));
    const takt_status status =
        count_pinned_tokens(config, tokenizer, &session->options.pinned_tokens, error);
    takt_tokenizer_free(tokenizer);
    return status;
}

static takt_status pin(takt_model *model, const takt_chat *chat, takt_error *error) {
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, model);
    options.chat = chat;
    options.max_tokens = 0;
    options.pin = true;
    return cli_run_unread(model, &options, error);
}

takt_status cli_pin_instructions(const cli_config *config, takt_model *model, takt_error *error) {
    for (size_t i = 0; i < config->instruction_count; i++) {
        takt_message message;
        const takt_chat chat = chat_of(config, i, &message);
        if (pin(model, &chat, error) != TAKT_OK)
            return fail_instruction(i, error);
    }
    return TAKT_OK;
}
