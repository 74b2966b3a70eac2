#include "engine/prompt.h"

#include "base/json.h"
#include "engine/options.h"
#include "engine/picture.h"

static takt_status copy_tokens(takt_model *model, const takt_request_options *options,
                               size_t *count, takt_error *error) {
    const double last_token = (double)model->config.shape.vocabulary - 1;
    *count = options->token_count;
    for (size_t i = 0; i < takt_min(*count, model->plan.context_tokens); i++) {
        TAKT_TRY(takt_check_range("a prompt token", options->tokens[i], 0, last_token, error));
        model->prompt[i] = options->tokens[i];
    }
    return TAKT_OK;
}

static takt_status tokenize_text(takt_model *model, const takt_request_options *options,
                                 size_t *count, takt_error *error) {
    takt_tokenizer *tokenizer = &model->tokenizer;
    const size_t context = model->plan.context_tokens;
    if (options->tokens)
        return copy_tokens(model, options, count, error);
    if (options->chat)
        return takt_chat_tokenize(tokenizer, options->chat, model->prompt, context, count, error);
    return takt_tokenize(tokenizer, options->prompt, options->prompt_flags, model->prompt, context,
                         count, error);
}

/* ---- Pictures ---- */

static size_t count_marks(const takt_model *model, size_t count) {
    const takt_token mark = takt_picture_mark(model);
    size_t marks = 0;
    for (size_t i = 0; i < count; i++)
        marks += model->prompt[i] == mark;
    return marks;
}

/* The members of a message that has this text after so many pictures. NULL if there is no room. */
static char *write_parts(takt_text text, size_t picture_count, takt_arena *scratch) {
    json_t *parts = json_array();
    int failed = 0;
    for (size_t i = 0; i < picture_count; i++)
        failed |= json_array_append_new(parts, json_pack("{s:s}", "type", "image"));
    failed |= json_array_append_new(parts, json_pack("{s:s,s:s%}", "type", "text", "text",
                                                     text.size ? text.bytes : "", text.size));
    json_t *members = json_pack("{s:o}", "content", parts);
    const size_t size = failed || !members ? 0 : json_dumpb(members, NULL, 0, 0);
    char *json = size > 0 ? takt_arena_alloc(scratch, size + 1, 1) : NULL;
    if (json && json_dumpb(members, json, size, 0) != size)
        json = NULL;
    json_decref(members);
    return json;
}

static takt_status tokenize_with_parts(takt_model *model, const takt_request_options *options,
                                       takt_arena *scratch, size_t *count, takt_error *error) {
    takt_chat chat = *options->chat;
    takt_message *messages = takt_arena_alloc(scratch, chat.message_count, sizeof *messages);
    if (!messages)
        return takt_fail_memory(error, "placing the pictures");
    memcpy(messages, chat.messages, chat.message_count * sizeof *messages);
    takt_message *last = &messages[chat.message_count - 1];
    *last = (takt_message){
        last->role, .members_json = write_parts(last->content, options->picture_count, scratch)};
    if (!last->members_json)
        return takt_fail_memory(error, "placing the pictures");
    chat.messages = messages;
    return takt_chat_tokenize(&model->tokenizer, &chat, model->prompt, model->plan.context_tokens,
                              count, error);
}

static bool leaves_pictures_to_us(const takt_chat *chat) {
    return chat && chat->message_count > 0 && !chat->messages[chat->message_count - 1].members_json;
}

/* From the end, so that each token moves once. */
static void expand_marks(takt_model *model, const takt_request_options *options, size_t count,
                         size_t whole_count) {
    const takt_token mark = takt_picture_mark(model);
    takt_picture *const *picture = options->pictures + options->picture_count;
    takt_token *to = model->prompt + whole_count;
    while (count-- > 0) {
        if (model->prompt[count] != mark) {
            *--to = model->prompt[count];
            continue;
        }
        picture--;
        to -= (*picture)->info.tokens;
        memcpy(to, (*picture)->tokens, (*picture)->info.tokens * sizeof *to);
    }
}

/* A prompt that is too long is only counted. */
static takt_status place_pictures(takt_model *model, const takt_request_options *options,
                                  size_t *count, takt_error *error) {
    const size_t context = model->plan.context_tokens;
    if (*count <= context && options->picture_count > 0 && count_marks(model, *count) == 0 &&
        leaves_pictures_to_us(options->chat)) {
        takt_arena scratch = {.budget = &model->text_budget};
        const takt_status status = tokenize_with_parts(model, options, &scratch, count, error);
        takt_arena_release(&scratch);
        TAKT_TRY(status);
    }
    if (*count <= context && count_marks(model, *count) != options->picture_count)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the prompt has places for %zu pictures, but the request has %zu",
                         count_marks(model, *count), options->picture_count);
    size_t whole_count = *count;
    for (size_t i = 0; i < options->picture_count; i++)
        whole_count += options->pictures[i]->info.tokens - 1;
    if (whole_count <= context && options->picture_count > 0)
        expand_marks(model, options, *count, whole_count);
    *count = whole_count;
    return TAKT_OK;
}

/* ---- The whole ---- */

takt_status takt_prompt_tokenize(takt_model *model, const takt_request_options *options,
                                 size_t *count, takt_error *error) {
    const size_t context = model->plan.context_tokens;
    takt_status status = tokenize_text(model, options, count, error);
    if (status == TAKT_OK && model->info.takes_pictures &&
        (options->chat || options->picture_count))
        status = place_pictures(model, options, count, error);

    /* The scratch is sized by the context, and generously. */
    if (status == TAKT_ERR_BUDGET)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the prompt is too long for the context of %zu tokens: preparing it "
                         "takes more than the %zu KiB planned for that",
                         context, model->text_budget.limit_bytes / TAKT_KIB);
    TAKT_TRY(status);
    if (*count == 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the prompt is empty");
    if (*count > context)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the prompt has %zu tokens, but the context holds %zu", *count, context);
    if (*count == context && options->max_tokens > 0 && options->pooling == TAKT_POOLING_NONE)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the prompt has %zu tokens, which fill the context and leave no room for "
                         "an answer",
                         *count);
    return TAKT_OK;
}
