/* The method is llama.cpp's, so that the two programs' figures compare: windows that do not
 * overlap, each scored on its second half, where every token has half a window before it. */
#include <math.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/generation.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/tokens.h"

enum { DEFAULT_WINDOW_TOKENS = 512, LEAST_WINDOW_TOKENS = 8 };

static const cli_option window_option = {"context",
                                         "N",
                                         "Tokens in a window (default: 512)",
                                         CLI_INTEGER,
                                         .least = LEAST_WINDOW_TOKENS,
                                         .most = TAKT_MAX_CONTEXT};
static const cli_option windows_option = {
    "windows",   "N",        "Score only the first N windows (default: all)",
    CLI_INTEGER, .least = 1, .most = UINT32_MAX};

typedef struct job {
    const cli_arguments *arguments;
    cli_buffer text;
    cli_tokens tokens;
    takt_token start_token; /* TAKT_NO_TOKEN if the tokenizer adds none. */
    uint32_t window_tokens;
    size_t windows;
    cli_session session;

    /* Of the scored tokens' negative logprobs. */
    size_t count;
    double sum;
    double sum_of_squares;
} job;

static takt_status tokenize_file(job *j, takt_error *error) {
    const char *path = j->arguments->operands[1];
    cli_tokens *tokens = &j->tokens;
    TAKT_TRY(cli_read_document(j->arguments, path, &j->text, error));
    TAKT_TRY(cli_tidy_text(&j->text, path, error));
    TAKT_TRY(cli_tokens_open(tokens, j->arguments, j->text.size, 0, error));

    /* An empty text shows the markers alone. One that also opens the file is a start token. */
    TAKT_TRY(cli_tokens_of_text(tokens, takt_text_of(""), TAKT_TOKENIZE_ADD_MARKERS, error));
    const takt_token marker = tokens->count > 0 ? tokens->ids[0] : TAKT_NO_TOKEN;
    TAKT_TRY(
        cli_tokens_of_text(tokens, cli_buffer_text(&j->text), TAKT_TOKENIZE_ADD_MARKERS, error));
    if (tokens->count < j->window_tokens)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "%s has %zu tokens, too few for a window of %u; see --context", path,
                         tokens->count, j->window_tokens);
    j->start_token = tokens->ids[0] == marker ? marker : TAKT_NO_TOKEN;
    j->windows = takt_min(tokens->count / j->window_tokens,
                          cli_count(j->arguments, &windows_option, UINT32_MAX));

    /* The model gets the budget that these had. */
    cli_tokens_unload(tokens);
    cli_buffer_free(&j->text);
    return TAKT_OK;
}

static takt_status add_scores(job *j, takt_request *request, takt_error *error) {
    for (;;) {
        const takt_event *event = NULL;
        TAKT_TRY(cli_next_event(request, &event, error));
        if (event->kind == TAKT_EVENT_END)
            return cli_interrupted() ? cli_fail_interrupted(error) : TAKT_OK;
        const double loss = -(double)event->logprob;
        j->count++;
        j->sum += loss;
        j->sum_of_squares += loss * loss;
    }
}

static takt_status score_window(job *j, size_t index, takt_error *error) {
    takt_token *window = j->tokens.ids + index * j->window_tokens;
    if (j->start_token != TAKT_NO_TOKEN)
        window[0] = j->start_token;

    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.tokens = window;
    options.token_count = j->window_tokens;
    options.score_from = j->window_tokens / 2 + 1;
    options.max_tokens = 0;
    takt_request *request = NULL;
    TAKT_TRY(takt_request_submit(j->session.model, &options, &request, error));
    const takt_status status = add_scores(j, request, error);
    takt_request_free(request);
    return status;
}

static takt_status score_windows(job *j, takt_error *error) {
    cli_progress progress = {.label = "scoring",
                             .unit = "windows",
                             .hidden = cli_given(j->arguments, &cli_quiet_option)};
    takt_status status = TAKT_OK;
    for (size_t index = 0; index < j->windows && status == TAKT_OK; index++) {
        cli_progress_report(&progress, index, j->windows);
        status = score_window(j, index, error);
    }
    cli_progress_clear(&progress);
    return status;
}

static takt_status report(const job *j, takt_error *error) {
    const double count = (double)j->count;
    const double mean = j->sum / count;
    const double variance = fmax(j->sum_of_squares / count - mean * mean, 0);
    const double perplexity = exp(mean);
    const double standard_error = perplexity * sqrt(variance / (count - 1));
    if (!isfinite(standard_error))
        return takt_fail(error, TAKT_ERR_NUMERIC, "the perplexity is not finite");

    cli_session_announce(&j->session, j->arguments);
    if (cli_given(j->arguments, &cli_json_option))
        printf("{\"perplexity\": %.17g, \"standard_error\": %.17g, \"tokens\": %zu, \"windows\": "
               "%zu}\n",
               perplexity, standard_error, j->count, j->windows);
    else
        printf("perplexity %.4f +/- %.4f (%zu tokens scored, in %zu window%s of %u)\n", perplexity,
               standard_error, j->count, j->windows, j->windows == 1 ? "" : "s", j->window_tokens);
    return TAKT_OK;
}

static takt_status measure(job *j, takt_error *error) {
    j->window_tokens = cli_count(j->arguments, &window_option, DEFAULT_WINDOW_TOKENS);
    TAKT_TRY(tokenize_file(j, error));
    TAKT_TRY(cli_session_open(&j->session, j->arguments, CLI_NEED_WEIGHTS, 0, error));
    j->session.options.context_tokens = j->window_tokens;
    TAKT_TRY(cli_session_load_for_text(&j->session, j->arguments, error));
    TAKT_TRY(score_windows(j, error));
    return report(j, error);
}

static takt_status perplexity_command(const cli_arguments *arguments, takt_error *error) {
    job j = {.arguments = arguments};
    const takt_status status = measure(&j, error);
    cli_session_close(&j.session);
    cli_tokens_free(&j.tokens);
    cli_buffer_free(&j.text);
    return status;
}

const cli_command cli_perplexity_command = {
    .name = "perplexity",
    .operands = {"MODEL", "FILE"},
    .summary = "Measure how well a model predicts a text",
    .description =
        "Cuts FILE, or stdin for -, into windows and scores the second half of each, as\n"
        "llama.cpp does. Prints the perplexity, where lower is better, and its standard error.\n"
        "FILE is UTF-8; a byte order mark and Windows line endings make no difference.\n",
    .options = (const cli_option *const[]){&window_option, &windows_option, CLI_MODEL_OPTIONS,
                                           &cli_json_option, &cli_quiet_option, NULL},
    .examples = "  takt perplexity model.gguf manual.txt\n"
                "  takt perplexity ./my-finetune manual.txt --weights q4_0 --windows 20 --json\n",
    .run = perplexity_command,
};
