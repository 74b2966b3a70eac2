#include "server/generation/order.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/limits.h"

void server_order_init(server_order *order, const server_call *call, const char *prompt_field) {
    *order = (server_order){.samples = 1, .uses_caches = true, .prompt_field = prompt_field};
    takt_request_options_init(&order->options, sizeof order->options, call->served->model);
    takt_chat_init(&order->conversation.chat, sizeof order->conversation.chat);
}

bool server_read_token_limit(server_call *call, const server_field *field, json_t *value,
                             void *slot) {
    server_order *order = slot;
    uint32_t limit = 0;
    if (!server_read_count(call, field, value, &limit))
        return false;
    order->options.max_tokens = (uint32_t)takt_min(order->options.max_tokens, limit);
    return true;
}

static bool read_seed(server_call *call, const server_field *field, json_t *value, void *slot) {
    server_order *order = slot;
    order->has_seed = true;
    return server_read_seed(call, field, value, &order->options.seed);
}

static bool read_stop(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    const takt_text stop = takt_json_text(value);
    *(takt_text *)slot = stop;
    if (stop.size == 0 || stop.size > TAKT_MAX_STOP_BYTES)
        return server_fail_value(call, "a string of 1 to %d bytes", TAKT_MAX_STOP_BYTES);
    return true;
}

static bool read_stops(server_call *call, const server_field *field, json_t *value, void *slot) {
    takt_request_options *options = slot;
    options->stop_count = json_is_array(value) ? json_array_size(value) : 1;
    if (options->stop_count > TAKT_MAX_STOP_STRINGS)
        return server_fail_value(call, "at most %d strings", TAKT_MAX_STOP_STRINGS);
    takt_text *stops = server_take(call, options->stop_count, sizeof *stops);
    options->stop = stops;
    if (!stops)
        return false;
    if (!json_is_array(value))
        return read_stop(call, field, value, stops);
    return server_read_items(call, field, value, read_stop, stops, sizeof *stops);
}

static bool read_bias(server_call *call, const char *key, const json_t *value,
                      takt_logit_bias *bias) {
    const uint32_t vocabulary = takt_model_get_info(call->served->model)->vocabulary_tokens;
    char *end = NULL;
    const unsigned long long token = strtoull(key, &end, 10);
    if (!isdigit((unsigned char)*key) || *end != '\0' || token >= vocabulary)
        return server_fail_value(call, "keyed by token ids from 0 to %u, not by '%.40s'",
                                 vocabulary - 1, key);
    if (!json_is_number(value) || fabs(json_number_value(value)) > (double)TAKT_MAX_LOGIT_BIAS)
        return server_fail_value(call, "a number from -%d to %d for the token %llu",
                                 TAKT_MAX_LOGIT_BIAS, TAKT_MAX_LOGIT_BIAS, token);
    *bias = (takt_logit_bias){(takt_token)token, (float)json_number_value(value)};
    return true;
}

static bool read_biases(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    takt_request_options *options = slot;
    if (!json_is_object(value) || json_object_size(value) > TAKT_MAX_LOGIT_BIASES)
        return server_fail_value(call, "an object of at most %d token ids", TAKT_MAX_LOGIT_BIASES);
    takt_logit_bias *biases = server_take(call, json_object_size(value), sizeof *biases);
    options->logit_bias = biases;
    if (!biases)
        return false;
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        takt_logit_bias *bias = &biases[options->logit_bias_count++];
        if (!read_bias(call, json_object_iter_key(at), json_object_iter_value(at), bias))
            return false;
    }
    return true;
}

static bool read_draft(server_call *call, const server_field *field, json_t *value, void *slot) {
    if (!json_is_string(value))
        return server_read_count(call, field, value, slot);
    const bool is_off = takt_text_is(takt_json_text(value), "off");
    *(uint32_t *)slot = is_off ? 0 : TAKT_DRAFT_AUTO;
    return is_off || takt_text_is(takt_json_text(value), "auto") ||
           server_fail_value(call, "'off', 'auto' or a number up to %d", TAKT_MAX_DRAFT_DEPTH);
}

#define OPTION(member) SERVER_IN_ORDER(options.member)
#define LEAST_PENALTY  (1 / (double)TAKT_MAX_PENALTY)

static const server_field stream_fields[] = {
    {"include_usage", server_read_flag, SERVER_IN_ORDER(streams_usage)},
    SERVER_ONLY("include_obfuscation", "chunks are not padded", "false"),
    {0},
};

const server_field server_sampling_fields[] = {
    SERVER_CHECKED("model", server_read_text),
    {"stream", server_read_flag, SERVER_IN_ORDER(is_streamed)},
    {"stream_options", server_read_nested, .more = stream_fields},
    {"stop", read_stops, SERVER_IN_ORDER(options)},
    {"seed", read_seed},
    {"logit_bias", read_biases, SERVER_IN_ORDER(options)},
    {"temperature", server_read_real, OPTION(temperature), 0, TAKT_MAX_TEMPERATURE},
    {"top_p", server_read_real, OPTION(top_p), 0, 1},
    {"presence_penalty", server_read_real, OPTION(presence_penalty), -TAKT_MAX_PENALTY,
     TAKT_MAX_PENALTY},
    {"frequency_penalty", server_read_real, OPTION(frequency_penalty), -TAKT_MAX_PENALTY,
     TAKT_MAX_PENALTY},
    SERVER_HARMLESS("user"),

    /* As other local servers have them. */
    {"top_k", server_read_count, OPTION(top_k), 0, INT32_MAX},
    {"min_p", server_read_real, OPTION(min_p), 0, 1},
    {"repeat_penalty", server_read_real, OPTION(repetition_penalty), LEAST_PENALTY,
     TAKT_MAX_PENALTY},
    {"repetition_penalty", server_read_real, OPTION(repetition_penalty), LEAST_PENALTY,
     TAKT_MAX_PENALTY},
    {"cache_prompt", server_read_flag, SERVER_IN_ORDER(uses_caches)},

    /* Ours. */
    {"ignore_eos", server_read_flag, OPTION(ignore_eos)},
    {"draft", read_draft, OPTION(draft_depth), 0, TAKT_MAX_DRAFT_DEPTH},
    SERVER_PRIORITY_FIELD(OPTION(priority)),
    SERVER_DEADLINE_FIELD(OPTION(deadline_ms)),
    {"private", server_read_flag, SERVER_IN_ORDER(is_private)},
    {0},
};

const server_field server_conversation_fields[] = {
    {"top_logprobs", server_read_count, OPTION(top_logprobs), 0, TAKT_MAX_TOP_LOGPROBS},
    {"truncation", server_read_word, SERVER_IN_ORDER(conversation.truncation),
     .words = SERVER_WORDS("auto", "disabled")},
    {"chat_template_kwargs", server_read_map, SERVER_IN_ORDER(conversation.variables)},
    {"enable_thinking", server_read_switch, SERVER_IN_ORDER(conversation.thinks)},
    {"continue_final_message", server_read_switch, SERVER_IN_ORDER(conversation.continues)},
    {"add_generation_prompt", server_read_switch, SERVER_IN_ORDER(conversation.opens_turn)},
    {"tools", server_read_tools, SERVER_IN_ORDER(tools)},
    {"tool_choice", server_read_tool_choice, SERVER_IN_ORDER(tools),
     .words = SERVER_WORDS("none", "auto", "required")},
    {"parallel_tool_calls", server_read_switch, SERVER_IN_ORDER(tools.allows_parallel)},

    SERVER_ONLY("store", "nothing is stored", "false"),
    SERVER_ONLY("service_tier", "use 'priority' to go first", "auto", "default"),
    SERVER_REFUSED("moderation", "nothing is moderated"),
    SERVER_HARMLESS("safety_identifier"),
    SERVER_HARMLESS("prompt_cache_key"),
    SERVER_HARMLESS("prompt_cache_options"),
    SERVER_HARMLESS("prompt_cache_retention"),
    {.more = server_sampling_fields},
};
