#include "cli/records/truth.h"

cli_marks cli_mark_label(const cli_row *row, const char *answer, const takt_text *labels,
                         size_t label_count) {
    if (row->label.size == 0)
        return (cli_marks){0};
    const size_t index = cli_find_name(labels, label_count, row->label);
    if (index == CLI_NO_COLUMN)
        return (cli_marks){.checked = 1, .is_unknown = true};
    return (cli_marks){.checked = 1, .right = answer && takt_text_is(labels[index], answer)};
}

/* Empty if the row has no such column, or has null there. */
static takt_text find_cell(const cli_row *row, takt_text name) {
    const size_t index = cli_find_name(row->names, row->cell_count, name);
    const takt_text cell = cli_trim(index == CLI_NO_COLUMN ? takt_text_of("") : row->cells[index]);
    return row->has_json_cells && takt_text_is(cell, "null") ? takt_text_of("") : cell;
}

static bool agrees(const json_t *answer, const json_t *truth) {
    return answer ? json_equal(answer, truth) : json_is_null(truth);
}

static bool agrees_with_cell(const json_t *answer, takt_text cell, bool is_json) {
    if (json_is_string(answer) && !is_json)
        return takt_text_is(cell, json_string_value(answer));
    /* A spreadsheet writes TRUE. */
    if (json_is_boolean(answer) && !is_json)
        return cli_names_match(cell, takt_text_of(json_is_true(answer) ? "true" : "false"));
    json_t *truth = NULL;
    const bool is_right = cli_parse_value(&truth, cell, NULL) == TAKT_OK && agrees(answer, truth);
    json_decref(truth);
    return is_right;
}

static takt_status mark_object(cli_marks *marks, takt_text cell, const json_t *answer,
                               takt_error *error) {
    json_t *truth = NULL;
    cli_parse_value(&truth, cell, NULL);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(truth, name, value) {
        marks->checked++;
        marks->right += agrees(json_object_get(answer, name), value);
    }
    const bool is_object = json_is_object(truth);
    json_decref(truth);
    if (!is_object)
        return takt_fail(error, TAKT_ERR_FORMAT, "has true 'fields' that are not a JSON object");
    return TAKT_OK;
}

takt_status cli_mark_fields(cli_marks *marks, const cli_row *row, const json_t *answer,
                            const takt_text *properties, size_t property_count, takt_error *error) {
    *marks = (cli_marks){0};
    const takt_text object = find_cell(row, takt_text_of("fields"));
    if (object.size > 0)
        return mark_object(marks, object, answer, error);

    for (size_t i = 0; i < property_count; i++) {
        const takt_text cell = find_cell(row, properties[i]);
        /* The text's own column is no truth, even if a property has its name. */
        if (cell.size == 0 || takt_text_equal(cell, row->text))
            continue;
        const json_t *value = json_object_getn(answer, properties[i].bytes, properties[i].size);
        marks->checked++;
        marks->right += agrees_with_cell(value, cell, row->has_json_cells);
    }
    return TAKT_OK;
}
