/* Task files with their rules, and tables, put together as `takt classify` and `takt extract` do.
 * Parts: the task, the table, its options one to a line, and a remote rung's answer. */
#include "../models.h"
#include "cli/records/columns.h"

enum { TASK, TABLE, OPTIONS, OFFER };

enum { MOST_WORDS = 16, MOST_ANSWERED_ROWS = 8 };

/* ---- The task ---- */

static takt_task *load_task(takt_text json) {
    takt_task_options options;
    takt_task_options_init(&options, sizeof options);
    options.jobs = 1;
    /* The others would open whatever paths the input names. */
    options.rungs = 1 << TAKT_RUNG_RULES | 1 << TAKT_RUNG_REMOTE;
    takt_task *task = NULL;
    const char *path = fuzz_write("task.json", json);
    fuzz_ok(takt_task_load(fuzz_runtime(false), path, &options, &task, &fuzz_error));
    return task;
}

static void check_verdict(const takt_task_info *task, const takt_verdict *verdict) {
    FUZZ_CHECK(fuzz_is_utf8(takt_text_of(verdict->why)) && !strchr(verdict->why, '\n'));
    FUZZ_CHECK(verdict->confidence >= 0 && verdict->confidence <= 1);
    bool is_known = !verdict->label;
    for (size_t i = 0; i < task->label_count && !is_known; i++)
        is_known = strcmp(verdict->label, task->labels[i]) == 0;
    FUZZ_CHECK(is_known);
    if (!verdict->fields)
        return;
    json_t *fields = json_loads(verdict->fields, JSON_ALLOW_NUL, NULL);
    FUZZ_CHECK(json_is_object(fields));
    json_decref(fields);
}

/* NULL if the task refuses the text. */
static takt_job *run_job(takt_task *task, takt_text text, takt_text offer,
                         const takt_verdict **verdict) {
    takt_job *job = NULL;
    if (!fuzz_ok(takt_task_run(task, text, &job, verdict, &fuzz_error)))
        return NULL;
    check_verdict(takt_task_get_info(task), *verdict);
    if (offer.size > 0 && fuzz_ok(takt_job_offer(job, offer, 0.9F, NULL, &fuzz_error)))
        check_verdict(takt_task_get_info(task), *verdict);
    return job;
}

/* ---- The table ---- */

static takt_status parse_options(cli_arguments *arguments, takt_text lines) {
    static const cli_option *const options[] = {CLI_TABLE_OPTIONS, &cli_label_column_option, NULL};
    static const cli_command command = {.name = "classify", .options = options};
    char *words[MOST_WORDS + 1] = {0};
    char *rest = (char *)fuzz_string(lines);
    for (size_t i = 0; i < MOST_WORDS; i++)
        words[i] = strsep(&rest, "\n");
    return cli_arguments_parse(arguments, &command, words, &fuzz_error);
}

static void check_row(const cli_row *row) {
    FUZZ_CHECK(fuzz_is_utf8(row->text) && fuzz_is_utf8(row->label));
    FUZZ_CHECK(row->cell_count > 0 && row->cell_count <= TAKT_MAX_COLUMNS);
    for (size_t i = 0; i < row->cell_count; i++)
        FUZZ_CHECK(fuzz_is_utf8(row->names[i]) && fuzz_is_utf8(row->cells[i]));
}

static cli_writer *open_writer(const cli_table_info *table) {
    cli_writer *writer = fuzz_alloc(1, sizeof *writer);
    const bool is_json = table->form == CLI_FORM_JSON_LINES || random_below(&fuzz_random, 2) == 0;
    writer->layout = is_json ? CLI_LAYOUT_JSON_LINES : CLI_LAYOUT_CSV;
    writer->delimiter = (char)(table->delimiter ? table->delimiter : ',');
    fuzz_must(cli_sink_open(&writer->sink, fuzz_path("output"), &fuzz_error));
    return writer;
}

/* Whatever the rows held, there is an object for each. */
static void check_json_lines(size_t row_count) {
    FILE *output = fopen(fuzz_path("output"), "rb");
    FUZZ_CHECK(output != NULL);
    for (size_t i = 0; i < row_count; i++) {
        const size_t flags = JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
        json_t *row = json_loadf(output, flags, NULL);
        FUZZ_CHECK(json_is_object(row) && fgetc(output) == '\n');
        json_decref(row);
    }
    FUZZ_CHECK(fgetc(output) == EOF);
    (void)fclose(output);
}

static void answer_rows(cli_table *table, takt_task *task, takt_text offer) {
    cli_writer *writer = open_writer(cli_table_get_info(table));
    cli_columns *columns = fuzz_alloc(1, sizeof *columns);
    cli_columns_begin(columns, takt_task_get_info(task), writer, cli_table_get_info(table));
    size_t count = 0;
    for (const cli_row *row; count < MOST_ANSWERED_ROWS && (row = cli_table_next(table));) {
        check_row(row);
        const takt_verdict *verdict = NULL;
        takt_job *job = run_job(task, row->text, offer, &verdict);
        if (!job)
            continue;
        cli_marks marks = {0};
        fuzz_ok(cli_columns_write(columns, writer, row, verdict, &marks, &fuzz_error));
        FUZZ_CHECK(marks.right <= marks.checked);
        takt_job_free(job);
        count++;
    }
    cli_columns_free(columns);
    fuzz_must(cli_sink_close(&writer->sink, TAKT_OK, &fuzz_error));
    if (writer->layout == CLI_LAYOUT_JSON_LINES)
        check_json_lines(count);
}

/* `task` may be NULL. */
static void read_table(const cli_arguments *arguments, takt_task *task,
                       const takt_text parts[FUZZ_PARTS]) {
    const char *path = fuzz_write("table", parts[TABLE]);
    cli_table *table = NULL;
    if (!fuzz_ok(cli_table_open(&table, arguments, path, CLI_LABELS_OPTIONAL, &fuzz_error)))
        return;
    if (task)
        answer_rows(table, task, parts[OFFER]);
    for (const cli_row *row; (row = cli_table_next(table));)
        check_row(row);
    fuzz_ok(cli_table_end(table, &fuzz_error));
    cli_table_close(table);
}

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    takt_task *task = load_task(parts[TASK]);
    cli_arguments arguments;
    if (fuzz_ok(parse_options(&arguments, parts[OPTIONS])))
        read_table(&arguments, task, parts);
    cli_arguments_free(&arguments);
    takt_task_free(task);
    fuzz_check_runtime_is_idle();
}
