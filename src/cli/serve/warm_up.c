#include "cli/serve/warm_up.h"

#include "cli/generation.h"

enum { PROMPT_TOKENS = 100, ANSWER_TOKENS = 6 };

/* No key has this scope, so nothing of the warm-up can be found in a cache. */
#define WARM_UP_SCOPE UINT64_MAX

static takt_status warm_text(takt_model *model, const char *date, takt_error *error) {
    const takt_message message = {"user", takt_text_of("Is pump 7 at 40 °C? 温度")};
    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = &message;
    chat.message_count = 1;
    chat.variables_json = "{\"enable_thinking\": false}";
    chat.date = date;

    takt_tokenizer *tokenizer = takt_model_tokenizer(model);
    size_t count = 0;
    const takt_status status = takt_chat_tokenize(tokenizer, &chat, NULL, 0, &count, error);
    /* Only a wrong date is fatal: a model with no template can still serve completions. */
    if (status == TAKT_ERR_ARGUMENT)
        return status;
    return takt_tokenize(tokenizer, message.content, 0, NULL, 0, &count, error);
}

takt_status cli_warm_up(takt_model *model, const char *date, takt_error *error) {
    TAKT_TRY(warm_text(model, date, error));

    const takt_model_info *info = takt_model_get_info(model);
    takt_token tokens[PROMPT_TOKENS];
    for (uint32_t i = 0; i < PROMPT_TOKENS; i++)
        tokens[i] = (takt_token)(i % info->vocabulary_tokens);

    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.tokens = tokens;
    options.token_count = takt_min(PROMPT_TOKENS, takt_divide_up(info->plan->context_tokens, 2));
    options.max_tokens = ANSWER_TOKENS;
    options.ignore_eos = true;
    options.cache_scope = WARM_UP_SCOPE;
    options.reuse_prefix = false;
    TAKT_TRY(cli_run_unread(model, &options, error));

    /* Again, briefly, through every stage of the sampler. */
    options.token_count = 1;
    options.max_tokens = 2;
    options.temperature = 1;
    options.top_p = 0.9F;
    options.repetition_penalty = 1.1F;
    options.presence_penalty = 0.1F;
    options.top_logprobs = 1;
    TAKT_TRY(cli_run_unread(model, &options, error));

    /* The first format indexes the vocabulary. One that allows no formats still serves text. */
    options.ignore_eos = false;
    options.format = TAKT_FORMAT_JSON_SCHEMA;
    options.format_source = takt_text_of("{\"type\": \"string\", \"format\": \"date\"}");
    const takt_status status = cli_run_unread(model, &options, error);
    return status == TAKT_ERR_UNSUPPORTED ? TAKT_OK : status;
}
