#include "cli/records/columns.h"

#include <math.h>

static void find_properties(cli_columns *columns) {
    columns->schema = json_loads(columns->task->schema, JSON_ALLOW_NUL, NULL);
    json_t *properties = json_object_get(columns->schema, "properties");
    const char *name = NULL;
    json_t *property = NULL;
    json_object_foreach(properties, name, property) {
        if (columns->property_count < TAKT_COUNT(columns->properties))
            columns->properties[columns->property_count++] = takt_text_of(name);
    }
}

void cli_columns_begin(cli_columns *columns, const takt_task_info *task, cli_writer *writer,
                       const cli_table_info *table) {
    static const char *const last_names[CLI_VERDICT_COLUMNS] = {"confidence", "sure", "rung",
                                                                "why"};
    columns->task = task;
    for (size_t i = 0; i < task->label_count; i++)
        columns->labels[i] = takt_text_of(task->labels[i]);
    if (task->schema)
        find_properties(columns);

    columns->spreads_fields =
        columns->property_count > 0 && writer->layout != CLI_LAYOUT_JSON_LINES;
    columns->answer_count = columns->spreads_fields ? columns->property_count : 1;
    if (columns->spreads_fields)
        memcpy(columns->names, columns->properties, columns->property_count * sizeof(takt_text));
    else
        columns->names[0] = takt_text_of(task->schema ? "fields" : "label");
    for (size_t i = 0; i < CLI_VERDICT_COLUMNS; i++)
        columns->names[columns->answer_count + i] = takt_text_of(last_names[i]);
    cli_writer_begin(writer, table, columns->names, columns->answer_count + CLI_VERDICT_COLUMNS);
}

void cli_columns_free(cli_columns *columns) {
    json_decref(columns->schema);
    cli_members_free(&columns->fields);
}

/* A value keeps the verdict's spelling. One that has no column must not vanish in silence. */
static takt_status spread_fields(cli_columns *columns, takt_error *error) {
    const cli_members *fields = &columns->fields;
    takt_status status = TAKT_OK;
    for (size_t i = 0; i < fields->count; i++) {
        const size_t column =
            cli_find_name(columns->properties, columns->property_count, fields->names[i]);
        if (column != CLI_NO_COLUMN &&
            takt_text_equal(columns->properties[column], fields->names[i]))
            columns->cells[column].text = cli_members_text(fields, i);
        else
            status =
                takt_fail(error, TAKT_ERR_FORMAT, "got a field '%s' that has no column; see --json",
                          fields->names[i].bytes);
    }
    return status;
}

static takt_status fill_fields(cli_columns *columns, const cli_row *row, const char *fields,
                               cli_marks *marks, takt_error *error) {
    if (!columns->spreads_fields)
        columns->cells[0] = (cli_cell){takt_text_of(fields), .is_json = true};
    TAKT_TRY(cli_members_split(&columns->fields, takt_text_of(fields ? fields : "{}"), error));
    const takt_status status = columns->spreads_fields ? spread_fields(columns, error) : TAKT_OK;
    TAKT_TRY(cli_mark_fields(marks, row, columns->fields.object, columns->properties,
                             columns->property_count, error));
    return status;
}

takt_status cli_columns_write(cli_columns *columns, cli_writer *writer, const cli_row *row,
                              const takt_verdict *verdict, cli_marks *marks, takt_error *error) {
    *marks = (cli_marks){0};
    memset(columns->cells, 0, columns->answer_count * sizeof *columns->cells);
    takt_status status = TAKT_OK;
    if (columns->task->schema) {
        status = fill_fields(columns, row, verdict->fields, marks, error);
    } else {
        columns->cells[0].text = takt_text_of(verdict->label);
        *marks = cli_mark_label(row, verdict->label, columns->labels, columns->task->label_count);
    }

    char confidence[32];
    snprintf(confidence, sizeof confidence, "%.4f", (double)verdict->confidence);
    cli_cell *last = columns->cells + columns->answer_count;
    last[0] = (cli_cell){takt_text_of(isnan(verdict->confidence) ? NULL : confidence), true};
    last[1] = (cli_cell){takt_text_of(verdict->is_sure ? "true" : "false"), true};
    last[2] = (cli_cell){takt_text_of(takt_rung_name(verdict->rung))};
    last[3] = (cli_cell){takt_text_of(verdict->why)};
    cli_writer_row(writer, row, columns->cells);
    return status;
}
