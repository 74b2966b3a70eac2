#include "engine/request_options.h"

#include <math.h>

#include "base/utf8.h"
#include "engine/options.h"
#include "engine/picture.h"
#include "engine/readout.h"

void takt_request_options_init(takt_request_options *options, size_t struct_size,
                               const takt_model *model) {
    const takt_sampling_defaults *sampling =
        model ? &model->config.sampling : &takt_greedy_sampling;
    const takt_request_options defaults = {
        .prompt_flags = TAKT_TOKENIZE_ADD_MARKERS,
        .max_tokens = TAKT_UNLIMITED,
        .repetition_penalty = sampling->repetition_penalty,
        .temperature = sampling->temperature,
        .top_k = sampling->top_k,
        .top_p = sampling->top_p,
        .min_p = sampling->min_p,
        /* Short enough to retype, and to survive any JSON reader. */
        .seed = takt_os_random() & INT32_MAX,
        .score_from = TAKT_UNLIMITED,
        .reuse_prefix = true,
        .deadline_ms = TAKT_UNLIMITED,
        .draft_depth = model ? model->draft_depth : TAKT_DRAFT_AUTO,
    };
    takt_struct_write(options, struct_size, &defaults, sizeof defaults);
}

static takt_status check_numbers(const takt_request_options *options, takt_error *error) {
    const struct {
        const char *name;
        double value;
        double least;
        double most;
    } numbers[] = {
        {"temperature", options->temperature, 0, TAKT_MAX_TEMPERATURE},
        {"top_p", options->top_p, 0, 1},
        {"min_p", options->min_p, 0, 1},
        {"repetition_penalty", options->repetition_penalty, 1.0F / (float)TAKT_MAX_PENALTY,
         TAKT_MAX_PENALTY},
        {"presence_penalty", options->presence_penalty, -TAKT_MAX_PENALTY, TAKT_MAX_PENALTY},
        {"frequency_penalty", options->frequency_penalty, -TAKT_MAX_PENALTY, TAKT_MAX_PENALTY},
        {"top_logprobs", options->top_logprobs, 0, TAKT_MAX_TOP_LOGPROBS},
        {"priority", options->priority, -TAKT_MAX_PRIORITY, TAKT_MAX_PRIORITY},
        {"pooling", options->pooling, TAKT_POOLING_NONE, TAKT_POOLING_FIRST},
        {"score_from", options->score_from, 1, TAKT_UNLIMITED},
        {"the number of stop strings", (double)options->stop_count, 0, TAKT_MAX_STOP_STRINGS},
        {"the number of logit biases", (double)options->logit_bias_count, 0, TAKT_MAX_LOGIT_BIASES},
    };
    for (size_t i = 0; i < TAKT_COUNT(numbers); i++)
        TAKT_TRY(takt_check_range(numbers[i].name, numbers[i].value, numbers[i].least,
                                  numbers[i].most, error));
    return TAKT_OK;
}

static takt_status check_stops(const takt_request_options *options, takt_error *error) {
    for (size_t i = 0; i < options->stop_count; i++) {
        TAKT_REQUIRE(options->stop, error);
        const takt_text stop = options->stop[i];
        TAKT_TRY(takt_check_range("a stop string's length in bytes", (double)stop.size, 1,
                                  TAKT_MAX_STOP_BYTES, error));
        TAKT_REQUIRE(stop.bytes, error);
        if (takt_utf8_valid_bytes(stop) < stop.size)
            return takt_fail(error, TAKT_ERR_ARGUMENT, "stop string %zu is not UTF-8", i + 1);
    }
    return TAKT_OK;
}

static takt_status check_biases(const takt_request_options *options, size_t vocabulary,
                                takt_error *error) {
    size_t bans = 0;
    for (size_t i = 0; i < options->logit_bias_count; i++) {
        TAKT_REQUIRE(options->logit_bias, error);
        const takt_logit_bias entry = options->logit_bias[i];
        TAKT_TRY(takt_check_range("a biased token", entry.token, 0, (double)vocabulary - 1, error));
        if (entry.bias == -INFINITY)
            bans++;
        else
            TAKT_TRY(takt_check_range("a logit bias", entry.bias, -TAKT_MAX_LOGIT_BIAS,
                                      TAKT_MAX_LOGIT_BIAS, error));
    }
    if (bans >= vocabulary)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the logit biases ban every token");
    return TAKT_OK;
}

static takt_status check_format(const takt_request_options *options, takt_error *error) {
    TAKT_TRY(takt_check_range("the format", options->format, TAKT_FORMAT_TEXT, TAKT_FORMAT_CALLS,
                              error));
    if ((options->format == TAKT_FORMAT_TEXT) != (options->format_source.bytes == NULL))
        return takt_fail(error, TAKT_ERR_ARGUMENT, "`format` and `format_source` go together");
    if (options->format != TAKT_FORMAT_TEXT && options->ignore_eos)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "ignore_eos cannot go with a format, which decides where the answer ends");
    return TAKT_OK;
}

static takt_status check_media(const takt_model *model, const takt_request_options *options,
                               takt_error *error) {
    if (model->info.takes_speech)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the model (%s) only transcribes speech, and takes no prompt",
                         model->info.architecture);
    if (options->picture_count == 0)
        return TAKT_OK;
    if (!model->info.takes_pictures)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, TAKT_NO_PICTURES, model->info.architecture);
    if (options->picture_count > TAKT_MAX_PICTURES)
        return takt_fail(error, TAKT_ERR_LIMIT, "the request has %zu pictures, and the limit is %d",
                         options->picture_count, TAKT_MAX_PICTURES);
    if (options->score_from != TAKT_UNLIMITED)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "a prompt with pictures cannot be scored");
    TAKT_REQUIRE(options->pictures, error);
    for (size_t i = 0; i < options->picture_count; i++)
        if (!options->pictures[i] || options->pictures[i]->model != model)
            return takt_fail(error, TAKT_ERR_ARGUMENT, "picture %zu was not loaded for this model",
                             i + 1);
    return TAKT_OK;
}

takt_status takt_request_options_read(const takt_model *model, const takt_request_options *given,
                                      takt_request_options *options, takt_chat *chat,
                                      takt_error *error) {
    takt_request_options_init(options, sizeof *options, model);
    TAKT_TRY(takt_struct_read(options, sizeof *options, given, "takt_request_options", error));
    const int prompts =
        (options->chat != NULL) + (options->prompt.bytes != NULL) + (options->tokens != NULL);
    if (prompts != 1)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "a request needs exactly one of a chat, a prompt and tokens");
    if (options->pin && options->max_tokens > 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "a request with `pin` needs `max_tokens` 0");
    if (options->chat) {
        TAKT_TRY(takt_chat_read(options->chat, chat, error));
        options->chat = chat;
    }
    TAKT_TRY(check_media(model, options, error));
    TAKT_TRY(check_numbers(options, error));
    TAKT_TRY(takt_check_draft_depth(options->draft_depth, error));
    TAKT_TRY(check_format(options, error));
    TAKT_TRY(check_stops(options, error));
    if (options->pooling != TAKT_POOLING_NONE)
        TAKT_TRY(takt_embedding_options(model, options, error));
    else if (model->config.lacks_head && !options->pin)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the model was saved without its output head, so it can only embed");
    return check_biases(options, model->config.shape.vocabulary, error);
}
