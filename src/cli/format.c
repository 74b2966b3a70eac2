#include "cli/format.h"

#include <jansson.h>
#include <stdlib.h>

/* More than a schema may have, since tidying shortens a file. */
enum { MOST_FILE_BYTES = 4 * TAKT_MAX_GRAMMAR_SOURCE_BYTES };

const cli_option cli_schema_option = {"schema", "FILE", "Answer in JSON that fits this JSON Schema",
                                      CLI_STRING};
const cli_option cli_regex_option = {"regex", "PATTERN", "Answer with text that matches this",
                                     CLI_STRING};
const cli_option cli_choice_option = {
    "choice", "TEXT", "Answer with one of these texts; may be repeated", CLI_STRING};

bool cli_format_is_given(const cli_arguments *arguments) {
    return cli_given(arguments, &cli_schema_option) || cli_given(arguments, &cli_regex_option) ||
           cli_given(arguments, &cli_choice_option);
}

static takt_status read_schema(cli_format *format, const char *path, takt_error *error) {
    TAKT_TRY(cli_buffer_reserve(&format->file, MOST_FILE_BYTES, error));
    const takt_status status = cli_read_text(&format->file, path, error);
    if (status == TAKT_ERR_LIMIT)
        return takt_fail(error, status, "the schema has more than %d bytes",
                         TAKT_MAX_GRAMMAR_SOURCE_BYTES);
    TAKT_TRY(status);
    TAKT_TRY(cli_tidy_text(&format->file, path, error));
    format->kind = TAKT_FORMAT_JSON_SCHEMA;
    format->source = cli_buffer_text(&format->file);
    return TAKT_OK;
}

static takt_status read_choices(cli_format *format, const cli_arguments *arguments,
                                takt_error *error) {
    json_t *list = json_array();
    int failed = 0;
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, &cli_choice_option, use));)
        failed |= json_array_append_new(list, json_string(use->string));
    format->choices = failed ? NULL : json_dumps(list, JSON_COMPACT);
    json_decref(list);
    format->kind = TAKT_FORMAT_CHOICES;
    format->source = takt_text_of(format->choices);
    return format->choices ? TAKT_OK : cli_fail_usage(error, "a --choice is not valid UTF-8");
}

takt_status cli_format_read(cli_format *format, const cli_arguments *arguments, takt_error *error) {
    *format = (cli_format){0};
    TAKT_TRY(cli_excludes(arguments, &cli_regex_option, &cli_schema_option, error));
    TAKT_TRY(cli_excludes(arguments, &cli_choice_option, &cli_schema_option, error));
    TAKT_TRY(cli_excludes(arguments, &cli_choice_option, &cli_regex_option, error));
    if (cli_given(arguments, &cli_schema_option))
        return read_schema(format, cli_string(arguments, &cli_schema_option, NULL), error);
    if (cli_given(arguments, &cli_choice_option))
        return read_choices(format, arguments, error);
    format->source = takt_text_of(cli_string(arguments, &cli_regex_option, NULL));
    format->kind = format->source.bytes ? TAKT_FORMAT_REGEX : TAKT_FORMAT_TEXT;
    return TAKT_OK;
}

void cli_format_free(cli_format *format) {
    cli_buffer_free(&format->file);
    free(format->choices);
}
