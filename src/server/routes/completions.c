/* POST /v1/completions */
#include "base/limits.h"
#include "base/utf8.h"
#include "server/generation/envelope.h"
#include "server/request/choosing.h"
#include "server/routes/routes.h"

enum { DEFAULT_MAX_TOKENS = 16 }; /* OpenAI's, for this route alone. */

/* ---- The reply ---- */

enum { TEXT, TOKENS, OFFSETS, LOGPROBS, TOP_LOGPROBS };

static void put_token(server_choice *choice, takt_text text) {
    server_put_comma(&choice->parts[TOKENS]);
    server_put_string(&choice->parts[TOKENS], text);
    server_put_comma(&choice->parts[OFFSETS]);
    server_put_format(&choice->parts[OFFSETS], "%zu", choice->characters);
}

static void put_alternative(server_writer *out, const server_generation *generation,
                            takt_logprob alternative) {
    server_put_string(out, server_token_text(generation, alternative.token));
    server_put(out, ":");
    server_put_float(out, alternative.logprob);
}

/* The token itself is always among its alternatives. */
static void put_logprobs(const server_generation *generation, server_choice *choice,
                         const takt_event *event) {
    server_put_comma(&choice->parts[LOGPROBS]);
    server_put_float(&choice->parts[LOGPROBS], event->logprob);

    server_writer *top = &choice->parts[TOP_LOGPROBS];
    server_put_comma(top);
    server_put(top, "{");
    bool is_listed = false;
    for (size_t i = 0; i < event->top_count; i++) {
        server_put(top, i > 0 ? "," : "");
        put_alternative(top, generation, event->top[i]);
        is_listed |= event->top[i].token == event->token;
    }
    if (!is_listed) {
        server_put(top, event->top_count > 0 ? "," : "");
        put_alternative(top, generation, (takt_logprob){event->token, event->logprob});
    }
    server_put(top, "}");
}

/* The prompt's logprobs come later, as events. Its first token has none. */
static void echo(const server_generation *generation, server_choice *choice,
                 const server_prompt *prompt) {
    server_put_escaped(&choice->parts[TEXT], prompt->text);
    if (!generation->has_logprobs)
        return;
    size_t at = 0;
    for (size_t i = 0; i < prompt->token_count; i++) {
        const takt_text text = server_token_text(generation, prompt->tokens[i]);
        put_token(choice, text);
        /* The start token that a tokenizer adds is not in the text. */
        const takt_text there = {prompt->text.bytes + at,
                                 takt_min(text.size, prompt->text.size - at)};
        if (i > 0 || takt_text_equal(there, text)) {
            at += there.size;
            choice->characters += takt_utf8_count(there);
        }
    }
    choice->characters = takt_utf8_count(prompt->text);
    server_put(&choice->parts[LOGPROBS], "null");
    server_put(&choice->parts[TOP_LOGPROBS], "null");
}

static void begin(server_generation *generation, const server_call *call,
                  const server_order *order) {
    (void)call;
    for (size_t i = 0; order->echoes && i < generation->choice_count; i++)
        echo(generation, &generation->choices[i], &order->prompts[i / order->samples]);
}

static void put_part(server_writer *out, const char *opening, server_writer *part) {
    server_put(out, opening);
    server_put_moved(out, part);
}

static void put_choice(server_generation *generation, server_choice *choice) {
    server_writer *out = &generation->out;
    put_part(out, ",\"text\":\"", &choice->parts[TEXT]);
    if (!generation->has_logprobs) {
        server_put(out, "\",\"logprobs\":null");
        return;
    }
    put_part(out, "\",\"logprobs\":{\"tokens\":[", &choice->parts[TOKENS]);
    put_part(out, "],\"text_offset\":[", &choice->parts[OFFSETS]);
    put_part(out, "],\"token_logprobs\":[", &choice->parts[LOGPROBS]);
    put_part(out, "],\"top_logprobs\":[", &choice->parts[TOP_LOGPROBS]);
    server_put(out, "]}");
}

static const server_envelope envelope = {"cmpl-", "text_completion", "text_completion", put_choice};

static void take(server_generation *generation, server_choice *choice, const takt_event *event) {
    if (event->kind == TAKT_EVENT_PROMPT_TOKEN) {
        put_logprobs(generation, choice, event);
        return;
    }
    const bool is_last = event->kind == TAKT_EVENT_END;
    if (generation->has_logprobs && !is_last) {
        put_token(choice, server_token_text(generation, event->token));
        put_logprobs(generation, choice, event);
    }
    server_put_escaped(&choice->parts[TEXT], event->text);
    choice->characters += takt_utf8_count(event->text);
    if (generation->is_streamed && (is_last || generation->has_logprobs || event->text.size > 0))
        server_put_chunk(generation, &envelope, choice, is_last);
}

static void finish(server_generation *generation) {
    server_put_ending(generation, &envelope);
}

static const server_dialect dialect = {
    .begin = begin, .take = take, .finish = finish, .break_off = server_put_fault_chunk};

/* ---- The request ---- */

static bool read_prompt(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    server_prompt *prompt = slot;
    if (json_is_array(value))
        return server_read_token_ids(call, value, prompt);
    if (!json_is_string(value))
        return server_fail_value(call, "a string or a list of token ids");
    prompt->text = takt_json_text(value);
    return server_tokenize(call, NULL, TAKT_TOKENIZE_ADD_MARKERS, prompt);
}

static bool read_prompts(server_call *call, const server_field *field, json_t *value, void *slot) {
    server_order *order = slot;
    const json_t *first = json_array_get(value, 0);
    if (!json_is_string(first) && !json_is_array(first)) {
        order->prompt_count = 1;
        return read_prompt(call, field, value, order->prompts);
    }
    order->prompt_count = json_array_size(value);
    if (order->prompt_count > SERVER_MAX_CHOICES)
        return server_fail_value(call, "at most %d prompts", SERVER_MAX_CHOICES);
    return server_read_items(call, field, value, read_prompt, order->prompts,
                             sizeof(server_prompt));
}

static bool read_logprobs(server_call *call, const server_field *field, json_t *value, void *slot) {
    takt_request_options *options = slot;
    options->logprobs = true;
    return server_read_count(call, field, value, &options->top_logprobs);
}

static const server_field fields[] = {
    {"prompt", read_prompts, .is_required = true},
    SERVER_TOKEN_LIMIT("max_tokens"),
    {"n", server_read_count, SERVER_IN_ORDER(samples), 1, SERVER_MAX_CHOICES},
    {"logprobs", read_logprobs, SERVER_IN_ORDER(options), 0, TAKT_MAX_TOP_LOGPROBS},
    {"echo", server_read_flag, SERVER_IN_ORDER(echoes)},
    SERVER_RESPONSE_FORMAT,
    SERVER_ONLY("best_of", "ask for 'n' answers with logprobs, and pick one", "1"),
    SERVER_ONLY("suffix", "the model cannot fill in a middle", ""),
    {.more = server_sampling_fields},
};

/* Gives a prompt that came as tokens its text. */
static bool spell(server_call *call, server_prompt *prompt) {
    const takt_tokenizer *tokenizer = takt_model_tokenizer(call->served->model);
    size_t size = 0;
    for (size_t i = 0; i < prompt->token_count; i++)
        size += takt_token_text(tokenizer, prompt->tokens[i]).size;
    char *bytes = server_take(call, size, 1);
    if (!bytes)
        return false;
    prompt->text = (takt_text){bytes, size};
    for (size_t i = 0; i < prompt->token_count; i++) {
        const takt_text text = takt_token_text(tokenizer, prompt->tokens[i]);
        if (text.size > 0)
            memcpy(bytes, text.bytes, text.size);
        bytes += text.size;
    }
    return true;
}

bool server_answer_completions(server_call *call) {
    if (!server_choose_model(call, true))
        return false;
    server_order order;
    server_order_init(&order, call, "prompt");
    if (!server_read_object(call, fields, call->body, &order))
        return false;
    if (order.options.max_tokens == TAKT_UNLIMITED)
        order.options.max_tokens = DEFAULT_MAX_TOKENS;
    if (order.echoes && order.options.logprobs)
        order.options.score_from = 1;
    for (size_t i = 0; order.echoes && i < order.prompt_count; i++)
        if (order.prompts[i].came_as_tokens && !spell(call, &order.prompts[i]))
            return false;
    return server_generate(call, &order, &dialect);
}
