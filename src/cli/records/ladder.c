#include "cli/records/ladder.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text_file.h"
#include "classic/classifier.h"
#include "cli/encoder.h"
#include "cli/format.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/overwrite.h"

enum {
    /* With a model alone, a late answer is better than none. */
    QUESTION_DEADLINE_MS = 60000,
    MODEL_BIT = 1 << TAKT_RUNG_MODEL,
    REMOTE_BIT = 1 << TAKT_RUNG_REMOTE,
};

const cli_option cli_task_model_option = {
    "model", "MODEL", "The task's language model (default: the one that it names)", CLI_MODEL};
const cli_option cli_instruction_option = {
    "instruction", "TEXT", "With a MODEL in place of a task: what it is to do", CLI_STRING};
const cli_option cli_task_classifier_option = {
    "classifier", "FILE", "A classifier from 'takt train' (default: the one that the task names)",
    CLI_PATH};
const cli_option cli_rungs_option = {
    "rungs", "LIST", "Use only these rungs, of rules,classifier,onnx,model,remote", CLI_STRING};
const cli_option cli_max_text_option = {"max-text", "SIZE", "The longest text (default: 8KiB)",
                                        CLI_SIZE};

typedef struct opening {
    cli_ladder *ladder;
    const cli_ladder_request *request;
    const cli_arguments *arguments;
    const char *path;
    takt_task_options options;
    char *json;
    remote_options remote;

    takt_path model_name; /* Empty if no model is wanted. */
    takt_error model_fault;
} opening;

/* ---- Options ---- */

static takt_status read_rungs(uint32_t *rungs, const char *list, takt_error *error) {
    *rungs = 0;
    for (const char *next = list;; next++) {
        const takt_text word = {next, strcspn(next, ",")};
        takt_rung rung = TAKT_RUNG_RULES;
        while (rung < TAKT_RUNG_COUNT && !takt_text_is(cli_trim(word), takt_rung_name(rung)))
            rung++;
        if (rung == TAKT_RUNG_COUNT)
            return cli_fail_usage(
                error, "--rungs takes some of rules,classifier,onnx,model,remote, not '%s'", list);
        *rungs |= 1U << rung;
        next += word.size;
        if (*next == '\0')
            return TAKT_OK;
    }
}

static takt_status compose_task(opening *o, takt_error *error) {
    json_t *task = o->request->question;
    const char *instruction = cli_string(o->arguments, &cli_instruction_option, NULL);
    if (instruction && json_object_set_new(task, "instruction", json_string(instruction)) != 0)
        return cli_fail_usage(error, "--instruction is not valid UTF-8");
    json_object_set_new(task, "version", json_integer(1));
    json_object_set_new(task, "deadline_ms", json_integer(QUESTION_DEADLINE_MS));
    o->options.json = o->json = json_dumps(task, JSON_COMPACT);
    o->path = o->request->option->name;
    return o->json ? TAKT_OK : takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
}

static takt_status check_operand(const opening *o, takt_error *error) {
    const cli_option *option = o->request->option;
    if (o->request->question && takt_ends_with(o->path, ".json"))
        return cli_fail_usage(error, "--%s is for a language model, and %s is a task", option->name,
                              o->path);
    if (o->request->question)
        return cli_excludes(o->arguments, &cli_task_model_option, option, error);
    if (takt_ends_with(o->path, ".gguf") || takt_path_is_folder(o->path))
        return cli_fail_usage(error, "%s is not a task file; a language model needs --%s %s",
                              o->path, option->name, option->value_name);
    if (!takt_path_exists(o->path))
        return takt_fail(error, TAKT_ERR_IO,
                         "there is no task file %s; a language model needs --%s %s", o->path,
                         option->name, option->value_name);
    return cli_needs(o->arguments, &cli_instruction_option, option, error);
}

static takt_status read_options(opening *o, takt_error *error) {
    const cli_arguments *arguments = o->arguments;
    takt_task_options *options = &o->options;
    takt_task_options_init(options, sizeof *options);
    options->jobs = CLI_MOST_FLIGHTS;
    options->classifier = cli_string(arguments, &cli_task_classifier_option, NULL);
    options->onnx_library = cli_string(arguments, &cli_onnx_library_option, NULL);
    if (cli_given(arguments, &cli_rungs_option))
        TAKT_TRY(read_rungs(&options->rungs, cli_string(arguments, &cli_rungs_option, ""), error));

    const uint64_t text_bytes = cli_integer(arguments, &cli_max_text_option, options->text_bytes);
    if (text_bytes > TAKT_MAX_ROW_BYTES)
        return cli_fail_usage(error, "--max-text is at most %dKiB, as a row is",
                              TAKT_MAX_ROW_BYTES / 1024);
    options->text_bytes = (uint32_t)text_bytes;

    TAKT_TRY(cli_remote_read(&o->remote, arguments, error));
    if (!(options->rungs & REMOTE_BIT))
        o->remote.url = NULL;
    TAKT_TRY(check_operand(o, error));
    return o->request->question ? compose_task(o, error) : TAKT_OK;
}

/* ---- The files that a task names ---- */

static bool would_replace_named(const char *output, const char *task_path, const json_t *name) {
    const char *named = json_string_value(name);
    takt_path path;
    return named && takt_path_named_in(&path, task_path, named, NULL) == TAKT_OK &&
           cli_would_replace(output, path.text);
}

/* Outputs are begun before the task is loaded, so this reads it too. Loading reports faults. */
static bool would_replace_rung(const cli_arguments *arguments, const char *output) {
    const char *path = arguments->operands[0];
    takt_budget budget = {.limit_bytes = cli_spare_bytes(arguments)};
    takt_arena arena = {.budget = &budget};
    takt_text text;
    takt_json task = {0};
    if (takt_read_text_file(path, TAKT_MAX_TASK_BYTES, &arena, &text, NULL) == TAKT_OK)
        takt_json_parse(&task, text, path, &budget, NULL);
    const json_t *onnx = json_object_get(task.root, "onnx");
    const bool would =
        would_replace_named(output, path, json_object_get(task.root, "classifier")) ||
        would_replace_named(output, path, json_object_get(onnx, "path")) ||
        would_replace_named(output, path, json_object_get(task.root, "model"));
    takt_json_free(&task);
    takt_arena_release(&arena);
    return would;
}

takt_status cli_ladder_check_output(const cli_arguments *arguments, const cli_option *option,
                                    takt_error *error) {
    const char *output = cli_string(arguments, option, "-");
    if (strcmp(output, "-") != 0 && would_replace_rung(arguments, output))
        return cli_fail_usage(error, "--%s %s would replace a file that the task uses",
                              option->name, output);
    return TAKT_OK;
}

/* ---- The model ---- */

/* A pull must come before the runtime's threads, so the task is first read in a runtime that is
 * thrown away, with none of its other rungs. */
static takt_status read_suggestion(opening *o, takt_error *error) {
    takt_runtime *runtime = NULL;
    TAKT_TRY(cli_create_side_runtime(NULL, &runtime, error));

    takt_task_options options;
    takt_task_options_init(&options, sizeof options);
    options.jobs = 1;
    options.rungs = MODEL_BIT;
    takt_task *task = NULL;
    takt_status status = takt_task_load(runtime, o->path, &options, &task, error);
    if (status == TAKT_OK && takt_task_get_info(task)->model)
        status = takt_path_format(&o->model_name, error, "%s", takt_task_get_info(task)->model);
    takt_task_free(task);
    takt_runtime_free(runtime);
    return status;
}

static takt_status find_model(opening *o, takt_error *error) {
    if (!(o->options.rungs & MODEL_BIT))
        return TAKT_OK;
    const char *name = cli_string(o->arguments, &cli_task_model_option, NULL);
    if (o->request->question)
        name = o->arguments->operands[0];
    if (name)
        TAKT_TRY(takt_path_format(&o->model_name, error, "%s", name));
    else if (!takt_is_classifier_file(o->path))
        TAKT_TRY(read_suggestion(o, error));
    if (*o->model_name.text)
        o->model_fault.status =
            cli_session_find(&o->ladder->session, o->arguments, o->model_name.text,
                             CLI_NEED_WEIGHTS, &o->model_fault);
    return TAKT_OK;
}

static takt_status load_model(opening *o, takt_error *error) {
    cli_session *session = &o->ladder->session;
    session->options.streams = o->request->streams;
    /* A job that is cut short may hold its place a moment longer than the next one takes. */
    session->options.queue_requests = o->request->streams;
    session->options.shrink_kv = true;
    session->options.format_bytes =
        takt_task_get_info(o->ladder->task)->schema ? CLI_FORMAT_BYTES : 0;
    TAKT_TRY(cli_session_load_for_text(session, o->arguments, error));
    cli_session_announce(session, o->arguments);
    return takt_task_set_model(o->ladder->task, session->model, error);
}

/* Without its model a task goes on, if it has any other rung. */
static takt_status add_model(opening *o, takt_error *error) {
    const takt_task_info *info = takt_task_get_info(o->ladder->task);
    takt_error *fault = &o->model_fault;
    if (cli_names_gpu(o->arguments) && !(info->rungs & MODEL_BIT))
        return cli_fail_usage(error, "only a language model runs on a GPU, and %s asks none",
                              o->path);
    if (!*o->model_name.text && !(info->rungs & MODEL_BIT))
        return TAKT_OK;
    if (!(info->rungs & MODEL_BIT))
        return cli_fail_usage(
            error, "--model is for a task with an \"instruction\", and %s has none", o->path);

    const bool is_wanted = *o->model_name.text != '\0';
    if (!is_wanted)
        takt_error_set(fault, TAKT_ERR_ARGUMENT, "%s names no model; see --model", o->path);
    else if (fault->status == TAKT_OK)
        fault->status = load_model(o, fault);
    if (fault->status == TAKT_OK)
        return TAKT_OK;

    const uint32_t others = info->rungs & ~(uint32_t)(MODEL_BIT | REMOTE_BIT);
    const bool is_misuse = is_wanted && fault->status == TAKT_ERR_ARGUMENT;
    if ((others == 0 && !o->ladder->remote) || is_misuse || cli_interrupted())
        return takt_fail(error, fault->status, "%s", fault->message);
    if (is_wanted || !cli_given(o->arguments, &cli_quiet_option))
        cli_note("%sgoing on without the language model: %s", is_wanted ? "warning: " : "",
                 fault->message);
    takt_model_free(o->ladder->session.model);
    o->ladder->session.model = NULL;
    return TAKT_OK;
}

/* ---- The whole ---- */

static takt_status add_remote(opening *o, takt_error *error) {
    const takt_task_info *info = takt_task_get_info(o->ladder->task);
    if (o->remote.url && info->is_private)
        cli_note("%s is private, so --remote is never asked", o->path);
    else
        TAKT_TRY(remote_open(&o->remote, o->ladder->session.runtime, &o->ladder->remote, error));

    if ((info->rungs & ~(uint32_t)REMOTE_BIT) == 0 && !o->ladder->remote)
        return cli_fail_usage(error, "%s has no rung to answer with%s", o->path,
                              cli_given(o->arguments, &cli_rungs_option) ? " among --rungs" : "");
    return TAKT_OK;
}

static takt_status open_ladder(opening *o, takt_error *error) {
    cli_ladder *ladder = o->ladder;
    TAKT_TRY(read_options(o, error));
    TAKT_TRY(cli_session_begin(&ladder->session, o->arguments, error));
    TAKT_TRY(find_model(o, error));
    const size_t other_bytes = o->request->other_bytes + remote_planned_bytes(&o->remote);
    TAKT_TRY(cli_session_start(&ladder->session, o->arguments, other_bytes, error));
    TAKT_TRY(takt_task_load(ladder->session.runtime, o->path, &o->options, &ladder->task, error));

    const bool has_labels = takt_task_get_info(ladder->task)->labels != NULL;
    if (has_labels != o->request->wants_labels)
        return cli_fail_usage(error, "%s has %s, so it is for 'takt %s'", o->path,
                              has_labels ? "labels" : "a schema",
                              has_labels ? "classify" : "extract");
    TAKT_TRY(add_remote(o, error));
    return add_model(o, error);
}

takt_status cli_ladder_open(cli_ladder *ladder, const cli_ladder_request *request,
                            takt_error *error) {
    *ladder = (cli_ladder){0};
    opening o = {.ladder = ladder,
                 .request = request,
                 .arguments = request->arguments,
                 .path = request->arguments->operands[0]};
    const takt_status status = open_ladder(&o, error);
    free(o.json);
    return status;
}

void cli_ladder_close(cli_ladder *ladder) {
    remote_close(ladder->remote);
    takt_task_free(ladder->task);
    cli_session_close(&ladder->session);
}
