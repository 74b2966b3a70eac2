/* The report for a spreadsheet, in long form: one figure a row. */
#include <csv.h>
#include <float.h>

#include "bench/figure_names.h"
#include "bench/report/formula.h"
#include "bench/report/report.h"
#include "bench/report/shown.h"

/* Without it, Excel reads the file in the system's code page. */
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define END_OF_ROW      "\r\n"

static void write_text(FILE *stream, const char *text) {
    char cell[BENCH_SHOWN_BYTES + 1];
    const char *guard = bench_looks_like_formula(takt_text_of(text)) ? "'" : "";
    snprintf(cell, sizeof cell, "%s%s", guard, text);
    if (*cell)
        csv_fwrite(stream, cell, strlen(cell));
}

/* Null leaves the cell empty. */
static void write_value(FILE *stream, const json_t *value) {
    if (json_is_number(value))
        fprintf(stream, "%.*g", DBL_DIG, json_number_value(value));
    else
        write_text(stream, bench_show(value, SIZE_MAX).text);
}

static void write_member(FILE *stream, const json_t *object, const char *key) {
    write_value(stream, json_object_get(object, key));
    fputc(',', stream);
}

static void write_unit(FILE *stream, const char *figure) {
    write_text(stream, bench_unit_name(bench_figure_unit(figure)));
    fputc(',', stream);
}

/* `one` is a case, or NULL for the run's own figures. */
static void write_place(FILE *stream, const json_t *run, const json_t *one) {
    static const char *const keys[] = {"name",         "workload", "streams", "rate",
                                       "input_tokens", "draft",    "cache"};
    write_member(stream, run, "id");
    write_member(stream, run, "label");
    for (size_t i = 0; i < TAKT_COUNT(keys); i++)
        write_member(stream, one, keys[i]);
}

static void write_figures(FILE *stream, const json_t *run, const json_t *one) {
    json_t *figures = json_object_get(one ? one : run, "figures");
    const char *group_name = NULL;
    const char *member_name = NULL;
    json_t *group = NULL;
    json_t *value = NULL;
    json_object_foreach(figures, group_name, group) {
        json_object_foreach(group, member_name, value) {
            if (json_is_array(value))
                continue;
            bench_shown name = {""};
            bench_append(&name, "%s.%s", group_name, member_name);
            write_place(stream, run, one);
            write_text(stream, name.text);
            fputc(',', stream);
            write_member(stream, group, member_name);
            write_unit(stream, name.text);
            write_member(stream, group, "count");
            fprintf(stream, "%d" END_OF_ROW, bench_figure_is_thin(figures, name.text));
        }
    }
}

static void write_runs(FILE *stream, const json_t *runs) {
    fputs("run,label,case,workload,streams,rate,input_tokens,draft,cache,"
          "figure,value,unit,samples,too_few" END_OF_ROW,
          stream);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        const json_t *warm_up = json_object_get(run, "warm_up");
        const json_t *cases = json_object_get(run, "cases");
        write_figures(stream, run, NULL);
        if (json_is_object(warm_up))
            write_figures(stream, run, warm_up);
        for (size_t at = 0; at < json_array_size(cases); at++)
            write_figures(stream, run, json_array_get(cases, at));
    }
}

static void write_comparison(FILE *stream, const json_t *rows) {
    static const char *const numbers[] = {"baseline", "candidate", "change", "low", "high"};
    fputs("case,figure,unit,baseline,candidate,change,low,high,finding" END_OF_ROW, stream);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        write_member(stream, row, "case");
        write_member(stream, row, "figure");
        write_unit(stream, bench_show_member(row, "figure").text);
        for (size_t at = 0; at < TAKT_COUNT(numbers); at++)
            write_member(stream, row, numbers[at]);
        write_value(stream, json_object_get(row, "finding"));
        fputs(END_OF_ROW, stream);
    }
}

takt_status bench_write_csv(FILE *stream, const json_t *report, takt_error *error) {
    (void)error;
    const json_t *comparison = json_object_get(report, "comparison");
    fputs(BYTE_ORDER_MARK, stream);
    if (json_is_object(comparison))
        write_comparison(stream, json_object_get(comparison, "rows"));
    else
        write_runs(stream, json_object_get(report, "runs"));
    return TAKT_OK;
}
