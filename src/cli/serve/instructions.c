#include "cli/serve/instructions.h"

#include "cli/generation.h"

/* NULL past the last of the tasks that ask a model. */
static const takt_task_info *asking_task(const server_options *server, size_t index) {
    for (size_t i = 0; i < server->task_count; i++) {
        const takt_task_info *info = takt_task_get_info(server->tasks[i]);
        if (info->rungs & 1U << TAKT_RUNG_MODEL && index-- == 0)
            return info;
    }
    return NULL;
}

size_t cli_count_instructions(const cli_serving *serving, bool has_tasks) {
    size_t task_count = 0;
    while (has_tasks && asking_task(&serving->server, task_count))
        task_count++;
    return serving->config.instruction_count + task_count;
}

/* NULL for one of the config's, which come first. */
static const takt_task_info *task_of(const cli_serving *serving, size_t index) {
    const size_t count = serving->config.instruction_count;
    return index < count ? NULL : asking_task(&serving->server, index - count);
}

/* ---- Their tokens ---- */

typedef struct opening {
    takt_token *tokens;
    size_t count;
} opening;

/* Of the instruction, and a user's text after it. */
static takt_status tokenize(const cli_serving *serving, size_t index, const char *text,
                            takt_tokenizer *tokenizer, takt_arena *arena, opening *out,
                            takt_error *error) {
    const takt_task_info *task = task_of(serving, index);
    const size_t count = task ? task->message_count : 1;
    takt_message *messages = takt_arena_alloc(arena, count + 1, sizeof *messages);
    const size_t capacity = cli_most_context_tokens(&serving->config.arguments);
    out->tokens = takt_arena_alloc(arena, capacity, sizeof(takt_token));
    if (!messages || !out->tokens)
        return takt_fail_memory(error, "tokenizing it");
    if (task)
        memcpy(messages, task->messages, count * sizeof *messages);
    else
        messages[0] = (takt_message){"system", serving->config.instructions[index]};
    messages[count] = (takt_message){"user", takt_text_of(text)};

    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = messages;
    chat.message_count = count + 1;
    chat.date = task ? NULL : serving->server.date;
    chat.variables_json = task ? "{\"enable_thinking\": false}" : NULL;
    chat.add_generation_prompt = false;
    TAKT_TRY(takt_chat_tokenize(tokenizer, &chat, out->tokens, capacity, &out->count, error));
    if (out->count > capacity)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the prompt has %zu tokens, but the context holds %zu", out->count,
                         capacity);
    return TAKT_OK;
}

/* What two conversations that start with it have in common. Some templates refuse a system message
 * alone, or write it only into the user's first. */
static takt_status find_opening(const cli_serving *serving, size_t index, takt_tokenizer *tokenizer,
                                takt_arena *arena, opening *out, takt_error *error) {
    opening other;
    TAKT_TRY(tokenize(serving, index, "A", tokenizer, arena, out, error));
    TAKT_TRY(tokenize(serving, index, "1", tokenizer, arena, &other, error));
    size_t count = 0;
    while (count < takt_min(out->count, other.count) && out->tokens[count] == other.tokens[count])
        count++;
    out->count = count;
    return TAKT_OK;
}

/* ---- Each of them ---- */

typedef takt_status use_fn(void *user, opening found, takt_error *error);

static takt_status use_each(const cli_serving *serving, bool has_tasks, takt_tokenizer *tokenizer,
                            use_fn *use, void *user, takt_error *error) {
    takt_budget budget = {.limit_bytes = cli_context_text_bytes(&serving->config.arguments)};
    for (size_t i = 0; i < cli_count_instructions(serving, has_tasks); i++) {
        takt_arena arena = {.budget = &budget};
        opening found;
        takt_status status = find_opening(serving, i, tokenizer, &arena, &found, error);
        if (status == TAKT_OK)
            status = use(user, found, error);
        takt_arena_release(&arena);

        const takt_task_info *task = task_of(serving, i);
        if (status != TAKT_OK && task)
            return takt_fail(error, status, "the task %s: %s", task->name, error->message);
        if (status != TAKT_OK)
            return takt_fail(error, status, "instruction %zu: %s", i + 1, error->message);
    }
    return TAKT_OK;
}

static takt_status add_room(void *options, opening found, takt_error *error) {
    (void)error;
    ((takt_model_options *)options)->pinned_tokens +=
        (uint32_t)takt_round_up(found.count, TAKT_PAGE_TOKENS);
    return TAKT_OK;
}

takt_status cli_reserve_instructions(const cli_serving *serving, bool has_tasks,
                                     cli_session *session, takt_error *error) {
    if (cli_count_instructions(serving, has_tasks) == 0)
        return TAKT_OK;
    takt_tokenizer *tokenizer = NULL;
    TAKT_TRY(takt_tokenizer_load(session->runtime, session->path.text, &tokenizer, error));
    const takt_status status =
        use_each(serving, has_tasks, tokenizer, add_room, &session->options, error);
    takt_tokenizer_free(tokenizer);
    return status;
}

static takt_status pin(void *model, opening found, takt_error *error) {
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, model);
    options.tokens = found.tokens;
    options.token_count = found.count;
    options.max_tokens = 0;
    options.pin = true;
    return cli_run_unread(model, &options, error);
}

takt_status cli_pin_instructions(const cli_serving *serving, bool has_tasks, takt_model *model,
                                 takt_error *error) {
    return use_each(serving, has_tasks, takt_model_tokenizer(model), pin, model, error);
}
