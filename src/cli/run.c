#include <inttypes.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/format.h"
#include "cli/generation.h"
#include "cli/output.h"
#include "cli/pictures.h"
#include "cli/session.h"
#include "cli/system.h"

static const cli_option raw_option = {
    "raw", NULL, "Continue the prompt as it is, with no chat template", CLI_FLAG};
static const cli_option control_tokens_option = {
    "control-tokens", NULL, "With --raw: let the prompt spell control tokens", CLI_FLAG};
static const cli_option ignore_eos_option = {"ignore-eos", NULL,
                                             "Go on when the model ends its answer", CLI_FLAG};
static const cli_option logprobs_option = {"logprobs", "N",
                                           "With --json: each token's logprob, and N alternatives",
                                           CLI_INTEGER, .most = TAKT_MAX_TOP_LOGPROBS};
static const cli_option hash_option = {
    "hash", NULL, "With --json: a hash of all the logits, to compare runs", CLI_FLAG};

typedef struct run {
    const cli_arguments *arguments;
    bool json;
    cli_template template;
    cli_sampling sampling;
    cli_format format;
    cli_buffer prompt;
    cli_pictures pictures;
    cli_session session;
    takt_request *request;

    bool printed;   /* Stdout has some of the answer. */
    bool line_open; /* And it does not end with a newline. */

    /* For --json: each generated token with its logprob, followed by its alternatives. */
    cli_buffer records;
    size_t record_width;
    size_t record_count;
} run;

/* ---- The request ---- */

static takt_status check_usage(const cli_arguments *arguments, takt_error *error) {
    const cli_option *const chat_options[] = {&cli_system_option, CLI_TEMPLATE_OPTIONS};
    for (size_t i = 0; i < TAKT_COUNT(chat_options); i++)
        TAKT_TRY(cli_excludes(arguments, chat_options[i], &raw_option, error));
    TAKT_TRY(cli_needs(arguments, &control_tokens_option, &raw_option, error));
    TAKT_TRY(cli_needs(arguments, &logprobs_option, &cli_json_option, error));
    return cli_needs(arguments, &hash_option, &cli_json_option, error);
}

static takt_status reserve_records(run *r, takt_error *error) {
    const size_t most_tokens =
        takt_min(cli_most_context_tokens(r->arguments),
                 cli_count(r->arguments, &cli_max_tokens_option, UINT32_MAX));
    r->record_width = 1 + cli_count(r->arguments, &logprobs_option, 0);
    const size_t record_bytes = r->record_width * sizeof(takt_logprob);
    return cli_buffer_reserve(&r->records, (most_tokens + 1) * record_bytes, error);
}

static takt_status read_prompt(run *r, takt_text *prompt, takt_error *error) {
    *prompt = takt_text_of(r->arguments->operands[1]);
    if (prompt->bytes)
        return TAKT_OK;

    if (cli_is_terminal(stdin) && !cli_given(r->arguments, &cli_quiet_option))
        cli_note("type the prompt, then Enter and " CLI_END_OF_INPUT_KEY);
    TAKT_TRY(cli_buffer_reserve(&r->prompt, cli_context_text_bytes(r->arguments), error));
    const takt_status status = cli_read_text(&r->prompt, "-", error);
    if (status == TAKT_ERR_LIMIT)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the prompt has more than %zu bytes, too many for a context of %u tokens",
                         r->prompt.capacity,
                         takt_model_get_info(r->session.model)->plan->context_tokens);
    TAKT_TRY(status);
    if (!cli_given(r->arguments, &raw_option)) {
        TAKT_TRY(cli_tidy_text(&r->prompt, "-", error));
        if (r->prompt.size == 0)
            return cli_fail_usage(error, "there is no PROMPT, and stdin is empty");
    }
    *prompt = cli_buffer_text(&r->prompt);
    return TAKT_OK;
}

static takt_status submit(run *r, takt_text prompt, takt_error *error) {
    const cli_arguments *arguments = r->arguments;
    takt_request_options options = cli_sampling_options(&r->sampling, arguments, r->session.model);
    options.ignore_eos = cli_given(arguments, &ignore_eos_option);
    options.logprobs = cli_given(arguments, &logprobs_option);
    options.top_logprobs = cli_count(arguments, &logprobs_option, 0);
    options.hash_logits = cli_given(arguments, &hash_option);
    options.format = r->format.kind;
    options.format_source = r->format.source;
    options.pictures = r->pictures.pictures;
    options.picture_count = r->pictures.count;

    const char *system = cli_string(arguments, &cli_system_option, NULL);
    const takt_message messages[] = {{"system", takt_text_of(system)}, {"user", prompt}};
    takt_chat chat = r->template.chat;
    chat.messages = system ? &messages[0] : &messages[1];
    chat.message_count = system ? 2 : 1;

    if (cli_given(arguments, &raw_option))
        options.prompt = prompt;
    else
        options.chat = &chat;
    if (cli_given(arguments, &control_tokens_option))
        options.prompt_flags |= TAKT_TOKENIZE_CONTROL_TOKENS;
    return takt_request_submit(r->session.model, &options, &r->request, error);
}

/* ---- The answer as JSON ---- */

static takt_logprob *record_at(const run *r, size_t index) {
    return (takt_logprob *)r->records.bytes + index * r->record_width;
}

static void keep_record(run *r, const takt_event *event) {
    takt_logprob *record = record_at(r, r->record_count++);
    record[0] = (takt_logprob){event->token, event->logprob};
    for (size_t i = 1; i < r->record_width; i++)
        record[i] = i <= event->top_count ? event->top[i - 1] : (takt_logprob){TAKT_NO_TOKEN, 0};
}

static void print_logprob_members(takt_logprob entry) {
    printf("\"token\": %d, \"logprob\": ", entry.token);
    cli_print_json_float(entry.logprob);
}

static void print_logprobs(const run *r) {
    printf(", \"logprobs\": [");
    for (size_t index = 0; index < r->record_count; index++) {
        const takt_logprob *record = record_at(r, index);
        printf("%s{", index > 0 ? ", " : "");
        print_logprob_members(record[0]);
        printf(", \"top\": [");
        for (size_t i = 1; i < r->record_width && record[i].token != TAKT_NO_TOKEN; i++) {
            printf("%s{", i > 1 ? ", " : "");
            print_logprob_members(record[i]);
            printf("}");
        }
        printf("]}");
    }
    printf("]");
}

static const char *const finish_reasons[] = {
    [TAKT_FINISH_END_OF_TURN] = "stop",    [TAKT_FINISH_STOP_STRING] = "stop",
    [TAKT_FINISH_MAX_TOKENS] = "length",   [TAKT_FINISH_CONTEXT_FULL] = "length",
    [TAKT_FINISH_CANCELLED] = "cancelled",
};

/* The object's first member, "text", has been streaming out, and is still open. */
static void finish_json(const run *r, const takt_result *result) {
    printf("\", \"tokens\": [");
    for (size_t index = 0; index < r->record_count; index++)
        printf("%s%d", index > 0 ? ", " : "", record_at(r, index)->token);
    printf("], \"prompt_tokens\": %u, \"finish_reason\": \"%s\", \"seed\": %" PRIu64,
           result->prompt_tokens, finish_reasons[result->finish], result->seed);
    printf(", \"timings\": {\"load_ms\": %.3f, \"prefill_ms\": %.3f, \"decode_ms\": %.3f}",
           r->session.load_ms, result->prefill_ms, result->decode_ms);
    printf(", \"drafted_tokens\": %u, \"accepted_tokens\": %u", result->drafted_tokens,
           result->accepted_tokens);
    if (cli_given(r->arguments, &logprobs_option))
        print_logprobs(r);
    if (cli_given(r->arguments, &hash_option))
        printf(", \"logits_hash\": \"%016" PRIx64 "\"", result->logits_hash);

    const takt_runtime_info *runtime = takt_runtime_get_info(r->session.runtime);
    cli_print_gpu_member(r->session.runtime);
    printf(", \"isa\": \"%s\", \"threads\": %u, \"context_tokens\": %u}\n", runtime->isa,
           runtime->threads, takt_model_get_info(r->session.model)->plan->context_tokens);
}

/* ---- The answer ---- */

static void print_event(run *r, const takt_event *event) {
    if (r->json) {
        if (!r->printed)
            printf("{\"text\": \"");
        cli_print_escaped(event->text);
        if (event->kind == TAKT_EVENT_TOKEN)
            keep_record(r, event);
    } else if (event->text.size > 0) {
        cli_print_text(event->text);
        r->line_open = event->text.bytes[event->text.size - 1] != '\n';
    }
    r->printed = true;
}

static takt_status stream_answer(run *r, takt_result *result, takt_error *error) {
    const takt_event *event = NULL;
    do {
        TAKT_TRY(cli_next_event(r->request, &event, error));
        /* Only now is it certain that the model works, and a refusal must be the only line. */
        if (!r->printed)
            cli_session_announce(&r->session, r->arguments);
        print_event(r, event);
        if (!r->json)
            TAKT_TRY(cli_flush(error));
    } while (event->kind != TAKT_EVENT_END);
    *result = *event->result;
    return TAKT_OK;
}

static double per_second(uint32_t tokens, double ms) {
    return ms > 0 ? 1000.0 * tokens / ms : 0;
}

static void report_figures(const run *r, const takt_result *result) {
    if (result->finish == TAKT_FINISH_CONTEXT_FULL)
        cli_note("the answer was cut short: the context of %u tokens is full (see --context)",
                 takt_model_get_info(r->session.model)->plan->context_tokens);
    if (result->finish == TAKT_FINISH_MAX_TOKENS && r->format.kind != TAKT_FORMAT_TEXT)
        cli_note("the answer was cut short by --max-tokens, and may not fit its format");
    /* The first token comes with the prompt's last step. */
    const uint32_t decoded = result->generated_tokens > 0 ? result->generated_tokens - 1 : 0;
    cli_note("load %.0f ms; prompt %u tokens, %.0f/s; answer %u tokens, %.1f/s; "
             "%u of %u drafts kept; seed %" PRIu64,
             r->session.load_ms, result->prompt_tokens,
             per_second(result->prompt_tokens, result->prefill_ms), result->generated_tokens,
             per_second(decoded, result->decode_ms), result->accepted_tokens,
             result->drafted_tokens, result->seed);
}

static takt_status answer(run *r, takt_error *error) {
    const cli_arguments *arguments = r->arguments;
    TAKT_TRY(check_usage(arguments, error));
    TAKT_TRY(cli_template_read(&r->template, arguments, error));
    TAKT_TRY(cli_sampling_read(&r->sampling, arguments, error));
    TAKT_TRY(cli_format_read(&r->format, arguments, error));
    TAKT_TRY(cli_pictures_find(&r->pictures, arguments, error));
    if (r->json)
        TAKT_TRY(reserve_records(r, error));
    const size_t buffer_bytes = r->records.capacity + r->pictures.largest_file_bytes;
    TAKT_TRY(cli_session_open(&r->session, arguments, CLI_NEED_WEIGHTS, buffer_bytes, error));
    /* No other prompt will come to go on from this one. */
    if (!cli_given(arguments, &cli_kept_states_option))
        r->session.options.kept_states = 0;
    TAKT_TRY(cli_session_load_for_text(&r->session, arguments, error));
    TAKT_TRY(cli_pictures_load(&r->pictures, r->session.model, error));

    takt_text prompt;
    TAKT_TRY(read_prompt(r, &prompt, error));
    TAKT_TRY(submit(r, prompt, error));

    takt_result result;
    const takt_status status = stream_answer(r, &result, error);
    if (r->line_open)
        putchar('\n');
    if (status == TAKT_OK && r->json)
        finish_json(r, &result);
    TAKT_TRY(status);
    TAKT_TRY(cli_flush(error));
    if (!cli_given(arguments, &cli_quiet_option))
        report_figures(r, &result);
    return TAKT_OK;
}

static takt_status run_command(const cli_arguments *arguments, takt_error *error) {
    run r = {.arguments = arguments, .json = cli_given(arguments, &cli_json_option)};
    const takt_status status = answer(&r, error);
    fflush(stdout);
    takt_request_free(r.request);
    cli_pictures_free(&r.pictures);
    cli_session_close(&r.session);
    cli_buffer_free(&r.records);
    cli_buffer_free(&r.prompt);
    cli_format_free(&r.format);
    cli_template_free(&r.template);
    return status;
}

const cli_command cli_run_command = {
    .name = "run",
    .operands = {"MODEL", "[PROMPT]"},
    .summary = "Answer one prompt",
    .description =
        "Streams the model's answer to PROMPT, or to stdin if there is none. MODEL is a GGUF\n"
        "file, a Hugging Face folder or a hub name. Sampling defaults are the model's own.\n",
    .options =
        (const cli_option *const[]){
            &cli_system_option, &cli_image_option, &cli_detail_option, CLI_TEMPLATE_OPTIONS,
            &raw_option, &control_tokens_option, CLI_SAMPLING_OPTIONS, &ignore_eos_option,
            CLI_FORMAT_OPTIONS, CLI_DRAFT_OPTIONS, &cli_context_option, CLI_MODEL_OPTIONS,
            &cli_json_option, &logprobs_option, &hash_option, &cli_quiet_option, NULL},
    .examples =
        "  takt run HuggingFaceTB/SmolLM2-360M-Instruct \"Why do bearings overheat?\"\n"
        "  takt run model.gguf --system \"Summarise this log.\" --memory 512MiB < pump.log\n"
        "  takt run model.gguf \"Pump 7 is leaking oil\" --schema work-order.json\n"
        "  takt run HuggingFaceTB/SmolVLM-256M-Instruct \"What is this?\" --image valve.jpg\n"
        "  takt run model.gguf \"Once upon a\" --raw --temperature 0.8 --seed 42 --json\n",
    .run = run_command,
};
