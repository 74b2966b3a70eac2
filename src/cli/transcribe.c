#include <errno.h>

#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/session.h"
#include "cli/system.h"
#include "server/media/subtitles.h"

enum {
    MAX_STDIN_BYTES = 256 * 1024 * 1024,
    /* What a transcription takes of the media memory, beside its copy of a file. */
    WORKING_BYTES = 16 * 1024 * 1024,
    /* Four hours of fast talk are under half of this. */
    JSON_TEXT_BYTES = 2 * 1024 * 1024,
    BAR_FROM_SECONDS = 30,
    INTERRUPT_CHECK_MS = 50,
};

typedef enum output_form { FORM_TEXT, FORM_JSON, FORM_SRT, FORM_VTT } output_form;

static const cli_word forms[] = {
    {"text", FORM_TEXT}, {"json", FORM_JSON}, {"srt", FORM_SRT}, {"vtt", FORM_VTT}, {0}};

static const cli_option output_format_option = {
    "output-format", "FORM", "text (default), json, srt or vtt", CLI_WORD, .words = forms};
static const cli_option language_option = {
    "language", "CODE", "What is spoken, such as en or zh (default: detected)", CLI_STRING};
static const cli_option prompt_option = {
    "prompt", "TEXT", "Text that seems to come before, to suggest names and spellings", CLI_STRING};
static const cli_option translate_option = {"translate", NULL,
                                            "Translate what is said into English", CLI_FLAG};
static const cli_option temperature_option = {
    "temperature", "X", "The first to try; doubtful speech is retried higher (default: 0)",
    CLI_REAL};
static const cli_option seed_option = {
    "seed", "N", "The seed for temperatures above 0 (default: 0)", CLI_INTEGER, .most = UINT64_MAX};

typedef struct job {
    const cli_arguments *arguments;
    output_form form;
    cli_buffer file; /* Stdin's. */
    cli_session session;
    takt_transcription *transcription;
    const takt_transcription_info *info;
    uint64_t start_ns;
    cli_progress progress;

    server_subtitles subtitles;
    size_t segment_count;
    cli_buffer whole_text; /* For JSON, which has it after the segments. */
} job;

/* ---- The start ---- */

static takt_status read_form(job *j, takt_error *error) {
    const bool wants_json = cli_given(j->arguments, &cli_json_option);
    j->form = cli_count(j->arguments, &output_format_option, wants_json ? FORM_JSON : FORM_TEXT);
    if (wants_json && j->form != FORM_JSON)
        return cli_fail_usage(error, "--json does not apply with --output-format %s",
                              cli_string(j->arguments, &output_format_option, NULL));
    return TAKT_OK;
}

/* A recording's length is checked before it is decoded, so a pipe has to be read to its end. */
static takt_status read_stdin(job *j, takt_error *error) {
    if (cli_is_terminal(stdin))
        return cli_fail_usage(error, "stdin is a terminal; pipe a recording in, or name a FILE");
    /* The library takes a copy. */
    const size_t spare_bytes = takt_max(cli_spare_bytes(j->arguments) / 2, TAKT_OS_PAGE_BYTES);
    cli_buffer *file = &j->file;
    TAKT_TRY(cli_buffer_reserve(file, takt_min(spare_bytes, MAX_STDIN_BYTES), error));
    file->size = fread(file->bytes, 1, file->capacity, stdin);
    if (file->size == file->capacity && getchar() != EOF)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "stdin has more than the %.1f MiB that can be held; name the file "
                         "instead, and it is read a piece at a time",
                         cli_mib(file->capacity));
    if (ferror(stdin))
        return takt_fail(error, TAKT_ERR_IO, "cannot read stdin: %s", strerror(errno));
    return file->size > 0 ? TAKT_OK : takt_fail(error, TAKT_ERR_FORMAT, "stdin is empty");
}

/* A mistyped path is better reported before a download. */
static takt_status find_recording(job *j, const char *path, takt_error *error) {
    if (strcmp(path, "-") == 0)
        return read_stdin(j, error);
    takt_file file;
    TAKT_TRY(takt_file_open(&file, path, error));
    takt_file_close(&file);
    return TAKT_OK;
}

static takt_status start(job *j, takt_error *error) {
    const cli_arguments *arguments = j->arguments;
    TAKT_TRY(find_recording(j, arguments->operands[1], error));
    if (j->form == FORM_JSON)
        TAKT_TRY(cli_buffer_reserve(&j->whole_text, JSON_TEXT_BYTES, error));
    TAKT_TRY(
        cli_session_open(&j->session, arguments, CLI_NEED_WEIGHTS, j->whole_text.capacity, error));
    if (j->file.bytes && !cli_given(arguments, &cli_media_memory_option))
        j->session.options.media_bytes = j->file.size + WORKING_BYTES;
    TAKT_TRY(cli_session_load(&j->session, arguments, error));

    takt_transcription_options options;
    takt_transcription_options_init(&options, sizeof options);
    options.path = j->file.bytes ? NULL : arguments->operands[1];
    options.file = cli_buffer_text(&j->file);
    options.language = cli_string(arguments, &language_option, NULL);
    options.prompt = takt_text_of(cli_string(arguments, &prompt_option, NULL));
    options.translate = cli_given(arguments, &translate_option);
    options.temperature = cli_real(arguments, &temperature_option, options.temperature);
    options.seed = cli_integer(arguments, &seed_option, options.seed);
    j->start_ns = takt_os_now_ns();
    TAKT_TRY(takt_transcription_start(j->session.model, &options, &j->transcription, error));
    cli_buffer_free(&j->file);

    j->info = takt_transcription_get_info(j->transcription);
    j->progress = (cli_progress){
        .label = "transcribing",
        .unit = "s",
        .hidden =
            cli_given(arguments, &cli_quiet_option) || j->info->seconds <= (double)BAR_FROM_SECONDS,
    };
    return TAKT_OK;
}

/* ---- Output ---- */

static void print_piece(void *user, takt_text text) {
    (void)user;
    cli_print_text(text);
}

static takt_text without_first_spaces(takt_text text) {
    while (text.size > 0 && text.bytes[0] == ' ')
        text = (takt_text){text.bytes + 1, text.size - 1};
    return text;
}

static void print_start(job *j) {
    j->subtitles = (server_subtitles){j->form == FORM_VTT ? SERVER_VTT : SERVER_SRT, print_piece};
    server_subtitles_begin(&j->subtitles);
    if (j->form == FORM_JSON)
        printf("{\"segments\": [");
}

static takt_status print_json_segment(job *j, const takt_segment *segment, takt_error *error) {
    cli_buffer *whole = &j->whole_text;
    if (segment->text.size > whole->capacity - whole->size)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "the text is past %.0f MiB, the limit for JSON; ask for another form",
                         cli_mib(whole->capacity));
    memcpy(whole->bytes + whole->size, segment->text.bytes, segment->text.size);
    whole->size += segment->text.size;

    printf("%s{\"start\": %.3f, \"end\": %.3f, \"text\": ", j->segment_count > 0 ? ", " : "",
           segment->start_seconds, segment->end_seconds);
    cli_print_json_string(segment->text);
    printf(", \"mean_logprob\": ");
    cli_print_json_float(segment->mean_logprob);
    printf(", \"no_speech_probability\": ");
    cli_print_json_float(segment->no_speech_probability);
    printf(", \"temperature\": %g}", (double)segment->temperature);
    return TAKT_OK;
}

static takt_status print_segment(job *j, const takt_segment *segment, takt_error *error) {
    cli_progress_clear(&j->progress);
    if (j->form == FORM_JSON) {
        TAKT_TRY(print_json_segment(j, segment, error));
    } else if (j->form == FORM_TEXT) {
        cli_print_text(without_first_spaces(segment->text));
        putchar('\n');
    } else {
        server_subtitles_add(&j->subtitles, segment->start_seconds, segment->end_seconds,
                             segment->text);
    }
    j->segment_count++;
    return cli_flush(error);
}

static void finish_json(const job *j, takt_status status, double elapsed_ms) {
    printf("], \"text\": ");
    cli_print_json_string(without_first_spaces(cli_buffer_text(&j->whole_text)));
    printf(", \"language\": ");
    if (j->info->language)
        cli_print_json_string(takt_text_of(j->info->language));
    else
        printf("null");
    const char *early_reason = status == TAKT_ERR_CANCELLED ? "cancelled" : "error";
    printf(", \"seconds\": %.3f, \"finish_reason\": \"%s\"", j->info->seconds,
           status == TAKT_OK ? "stop" : early_reason);
    printf(", \"timings\": {\"load_ms\": %.3f, \"transcribe_ms\": %.3f}}\n", j->session.load_ms,
           elapsed_ms);
}

/* ---- The command ---- */

static takt_status stream_segments(job *j, takt_error *error) {
    for (;;) {
        const bool goes_on = cli_progress_report(&j->progress, (uint64_t)j->info->done_seconds,
                                                 (uint64_t)j->info->seconds);
        if (!goes_on)
            return cli_fail_interrupted(error);
        const takt_segment *segment = NULL;
        const takt_status status =
            takt_transcription_next(j->transcription, INTERRUPT_CHECK_MS, &segment, error);
        if (status == TAKT_ERR_TIMEOUT)
            continue;
        if (!segment)
            return status;
        TAKT_TRY(print_segment(j, segment, error));
    }
}

static takt_status transcribe(job *j, takt_error *error) {
    TAKT_TRY(read_form(j, error));
    TAKT_TRY(start(j, error));
    cli_session_announce(&j->session, j->arguments);
    print_start(j);

    const takt_status status = stream_segments(j, error);
    const double elapsed_ms = takt_milliseconds(takt_os_now_ns() - j->start_ns);
    cli_progress_clear(&j->progress);
    if (j->form == FORM_JSON)
        finish_json(j, status, elapsed_ms);
    TAKT_TRY(status);
    TAKT_TRY(cli_flush(error));
    if (!cli_given(j->arguments, &cli_quiet_option))
        cli_note("load %.0f ms; %.1f s of sound in %.0f ms; %s%s", j->session.load_ms,
                 j->info->seconds, elapsed_ms, j->segment_count > 0 ? "language " : "no speech",
                 j->segment_count > 0 ? j->info->language : "");
    return TAKT_OK;
}

static takt_status transcribe_command(const cli_arguments *arguments, takt_error *error) {
    job j = {.arguments = arguments};
    const takt_status status = transcribe(&j, error);
    fflush(stdout);
    takt_transcription_free(j.transcription);
    cli_session_close(&j.session);
    cli_buffer_free(&j.whole_text);
    cli_buffer_free(&j.file);
    return status;
}

const cli_command cli_transcribe_command = {
    .name = "transcribe",
    .operands = {"MODEL", "FILE"},
    .summary = "Turn a recording into text",
    .description =
        "Prints what is said in FILE, a line for each segment. FILE is WAV, FLAC, Ogg or MP3 at\n"
        "any rate, or - for stdin. MODEL is a Whisper folder or hub name. Silence gives no text.\n",
    .options =
        (const cli_option *const[]){&output_format_option, &language_option, &prompt_option,
                                    &translate_option, &temperature_option, &seed_option,
                                    CLI_MODEL_OPTIONS, &cli_json_option, &cli_quiet_option, NULL},
    .examples = "  takt transcribe openai/whisper-tiny handover.wav\n"
                "  takt transcribe openai/whisper-small training.mp3 --output-format srt\n"
                "  takt transcribe openai/whisper-base - --language zh --json < note.ogg\n",
    .run = transcribe_command,
};
