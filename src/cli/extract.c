#include "base/json.h"
#include "cli/commands.h"
#include "cli/records/verdicts.h"

#define USUAL_INSTRUCTION "Fill in the fields from the text."

static const cli_option schema_option = {
    "schema", "FILE", "With a MODEL in place of a task: the JSON Schema of its fields", CLI_PATH};

static takt_status read_schema(json_t **schema, const char *path, takt_error *error) {
    cli_buffer text = {0};
    takt_status status = cli_buffer_reserve(&text, TAKT_MAX_GRAMMAR_SOURCE_BYTES, error);
    if (status == TAKT_OK)
        status = cli_read_text(&text, path, error);

    takt_budget budget = {.limit_bytes = TAKT_MAX_ROW_JSON_BYTES};
    takt_json json = {0};
    if (status == TAKT_OK)
        status = takt_json_parse(&json, cli_buffer_text(&text), path, &budget, error);
    *schema = json_incref(json.root);
    takt_json_free(&json);
    cli_buffer_free(&text);
    return status;
}

static takt_status extract_command(const cli_arguments *arguments, takt_error *error) {
    cli_ladder_request request = {.arguments = arguments, .option = &schema_option};
    const char *path = cli_string(arguments, &schema_option, NULL);
    if (!path)
        return cli_give_verdicts(request, error);

    json_t *schema = NULL;
    TAKT_TRY(read_schema(&schema, path, error));
    request.question = json_pack("{s:o, s:s}", "schema", schema, "instruction", USUAL_INSTRUCTION);
    const takt_status status = cli_give_verdicts(request, error);
    json_decref(request.question);
    return status;
}

const cli_command cli_extract_command = {
    .name = "extract",
    .operands = {"MODEL_OR_TASK", "[FILE]"},
    .summary = "Fill in a schema's fields from each row of a table",
    .description =
        "Fills in fields from each row of FILE or stdin, which is CSV, JSON Lines or plain lines.\n"
        "MODEL_OR_TASK is a task file, or a language model with --schema. A task asks its rungs\n"
        "in turn, from rules to a remote endpoint, until one is sure. Each row is written with\n"
        "its fields and the columns confidence, sure, rung and why. If the rows have true fields,\n"
        "the summary on stderr has the accuracy.\n",
    .options =
        (const cli_option *const[]){CLI_BATCH_OPTIONS, &schema_option, CLI_VERDICT_OPTIONS, NULL},
    .examples = "  takt extract work-orders.json --text \"P-101 seal leaking, fix asap\"\n"
                "  takt extract model.gguf orders.csv --schema order.schema.json -o filled.csv\n",
    .run = extract_command,
};
