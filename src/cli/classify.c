#include "cli/commands.h"
#include "cli/encoder.h"
#include "cli/records/verdicts.h"

#define USUAL_INSTRUCTION "Classify the text."

static const cli_option labels_option = {
    "labels", "LIST", "With a MODEL in place of a task: its choices, such as leak,noise,other",
    CLI_STRING};

static takt_status read_labels(json_t *labels, const char *list, takt_error *error) {
    for (const char *next = list;; next++) {
        const size_t size = strcspn(next, ",");
        const takt_text label = cli_trim((takt_text){next, size});
        if (json_array_append_new(labels, json_stringn(label.bytes, label.size)) != 0)
            return cli_fail_usage(error, "--labels is not valid UTF-8");
        if (label.size == 0)
            return cli_fail_usage(error, "--labels has an empty label: '%s'", list);
        next += size;
        if (*next == '\0')
            break;
    }
    if (json_array_size(labels) < 2)
        return cli_fail_usage(error, "--labels takes two or more, with commas between: a,b,c");
    return TAKT_OK;
}

static takt_status classify_command(const cli_arguments *arguments, takt_error *error) {
    cli_ladder_request request = {
        .arguments = arguments, .wants_labels = true, .option = &labels_option};
    const char *list = cli_string(arguments, &labels_option, NULL);
    if (!list)
        return cli_give_verdicts(request, error);

    request.question = json_pack("{s:[], s:s}", "labels", "instruction", USUAL_INSTRUCTION);
    takt_status status = read_labels(json_object_get(request.question, "labels"), list, error);
    if (status == TAKT_OK)
        status = cli_give_verdicts(request, error);
    json_decref(request.question);
    return status;
}

const cli_command cli_classify_command = {
    .name = "classify",
    .operands = {"MODEL_OR_TASK", "[FILE]"},
    .summary = "Give each row of a table a label",
    .description =
        "Labels each row of FILE or stdin, which is CSV, JSON Lines or plain lines.\n"
        "MODEL_OR_TASK is a task file, a classifier from 'takt train', or a language model with\n"
        "--labels. A task asks its rungs in turn, from rules to a remote endpoint, until one is\n"
        "sure. Each row is written with the columns label, confidence, sure, rung and why. If\n"
        "the rows have true labels, the summary on stderr has the accuracy.\n",
    .options = (const cli_option *const[]){CLI_BATCH_OPTIONS, &cli_label_column_option,
                                           &labels_option, &cli_task_classifier_option,
                                           &cli_onnx_library_option, CLI_VERDICT_OPTIONS, NULL},
    .examples = "  takt classify alarms.json --text \"pump leaking\"\n"
                "  takt classify alarms.classifier alarms.csv -o labelled.csv\n"
                "  takt classify model.gguf notes.txt --labels leak,noise,other --json\n",
    .run = classify_command,
};
