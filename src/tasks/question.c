#include "tasks/question.h"

#include "engine/submit.h"

/* More than any chat template puts around a message, or before the first. */
enum { MESSAGE_TOKENS = 32, PREAMBLE_TOKENS = 1024 };

bool takt_asker_reserve(takt_asker *asker, const takt_task *task, takt_arena *arena) {
    const takt_prompt *prompt = &task->prompt;
    asker->task = task;
    asker->token_capacity = prompt->bytes + task->info.text_bytes + 3 * TAKT_MAX_LABEL_BYTES +
                            (prompt->count + 1) * MESSAGE_TOKENS + PREAMBLE_TOKENS;
    asker->tokens = takt_arena_alloc(arena, asker->token_capacity, sizeof(takt_token));
    asker->turns =
        takt_arena_alloc(arena, task->spec.label_count + TAKT_MOST_END_TOKENS, sizeof(takt_token));
    asker->messages = takt_arena_alloc(arena, prompt->count + 1, sizeof(takt_message));
    if (!asker->tokens || !asker->turns || !asker->messages)
        return false;
    memcpy(asker->messages, prompt->messages, prompt->count * sizeof(takt_message));
    return takt_label_tree_reserve(&asker->tree, &task->spec, arena);
}

/* Greedy, whatever the model's own defaults. The prompt is the text's, and then `path`. */
static takt_status compose(takt_asker *asker, const takt_job_options *job, takt_label_path path,
                           takt_request_options *options, takt_error *error) {
    const size_t message_count = asker->task->prompt.count;
    asker->messages[message_count] = (takt_message){"user", job->text};
    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = asker->messages;
    chat.message_count = message_count + 1;
    chat.variables_json = "{\"enable_thinking\": false}";

    size_t count = 0;
    TAKT_TRY(takt_chat_tokenize(takt_model_tokenizer(asker->model), &chat, asker->tokens,
                                asker->token_capacity, &count, error));
    if (count + path.count > asker->token_capacity)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "the prompt has %zu tokens, and the task room for %zu", count + path.count,
                         asker->token_capacity);
    for (size_t i = 0; i < path.count; i++)
        asker->tokens[count++] = path.tokens[i];

    takt_request_options_init(options, sizeof *options, NULL);
    options->tokens = asker->tokens;
    options->token_count = count;
    options->seed = 0;
    options->draft_depth = asker->model->draft_depth;
    options->cache_scope = job->cache_scope;
    options->priority = job->priority;
    return TAKT_OK;
}

/* Only as far as two texts' prompts agree: a hybrid model cannot go back from further on. */
takt_status takt_ask_to_read(takt_asker *asker, const takt_job_options *job, takt_request **out,
                             takt_error *error) {
    takt_job_options sample = *job;
    takt_request_options options;
    sample.text = takt_text_of("A");
    TAKT_TRY(compose(asker, &sample, (takt_label_path){0}, &options, error));
    takt_token ending[MESSAGE_TOKENS];
    const size_t count = takt_min(options.token_count, MESSAGE_TOKENS);
    const size_t start = options.token_count - count;
    memcpy(ending, asker->tokens + start, count * sizeof *ending);

    sample.text = takt_text_of("1");
    TAKT_TRY(compose(asker, &sample, (takt_label_path){0}, &options, error));
    size_t same = 0;
    while (same < count && asker->tokens[start + same] == ending[same])
        same++;
    options.token_count = takt_min(options.token_count, takt_max(start + same, 1));
    options.max_tokens = 0;
    return takt_request_submit(asker->model, &options, out, error);
}

takt_status takt_ask(takt_asker *asker, const takt_job_options *job, size_t fork,
                     takt_request **out, takt_error *error) {
    const takt_spec *spec = &asker->task->spec;
    takt_request_options options;
    if (!spec->labels) {
        TAKT_TRY(compose(asker, job, (takt_label_path){0}, &options, error));
        options.deadline_ms = job->deadline_ms;
        options.format = TAKT_FORMAT_JSON_SCHEMA;
        options.format_source = takt_text_of(spec->check.source);
        options.logprobs = true;
        return takt_request_submit(asker->model, &options, out, error);
    }
    const takt_label_node *node = &asker->tree.nodes[fork];
    TAKT_TRY(
        compose(asker, job, (takt_label_path){node->paths->tokens, node->depth}, &options, error));
    options.deadline_ms = job->deadline_ms;
    const takt_candidates turns = {asker->turns,
                                   takt_label_tree_turns(&asker->tree, fork, asker->turns)};
    return takt_request_submit_among(asker->model, &options, turns, out, error);
}

/* Its labels would be weighed as the first word of its thoughts. */
static takt_status refuse_thinker(takt_asker *asker, takt_error *error) {
    takt_request_options options;
    const takt_job_options blank = {.text = takt_text_of("")};
    TAKT_TRY(compose(asker, &blank, (takt_label_path){0}, &options, error));
    options.separate_reasoning = true;
    const takt_bpe *bpe = asker->model->tokenizer.bpe;
    if (takt_answer_after(bpe, options.tokens, options.token_count, &options).part ==
        TAKT_PART_REASONING)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "its chat template makes it think before every answer");
    return TAKT_OK;
}

takt_status takt_asker_prepare(takt_asker *asker, takt_model *model, takt_error *error) {
    const takt_spec *spec = &asker->task->spec;
    asker->model = model;
    TAKT_TRY(refuse_thinker(asker, error));
    if (spec->labels)
        TAKT_TRY(takt_label_tree_build(&asker->tree, spec, takt_model_tokenizer(model), error));
    else
        TAKT_TRY(takt_model_prepare_format(model, TAKT_FORMAT_JSON_SCHEMA,
                                           takt_text_of(spec->check.source), error));

    takt_request *request = NULL;
    takt_status status = takt_ask_to_read(asker, &(takt_job_options){0}, &request, error);
    /* The prompt has passed its checks by then, and the first job will bring it into the cache. */
    if (status == TAKT_ERR_BUSY)
        return TAKT_OK;
    const takt_event *end = NULL;
    if (status == TAKT_OK)
        status = takt_request_next(request, TAKT_UNLIMITED, &end, error);
    takt_request_free(request);
    return status;
}
