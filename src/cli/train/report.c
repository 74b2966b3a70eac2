#include "cli/train/report.h"

#include <math.h>
#include <stdio.h>

#include "cli/output.h"

static const double thresholds[] = {0.5, 0.6, 0.7, 0.8, 0.9, 0.95};

typedef struct label_counts {
    size_t support;
    size_t answered;
    size_t right;
} label_counts;

typedef struct threshold_counts {
    size_t answered;
    size_t right;
} threshold_counts;

typedef struct counts {
    size_t rows;
    size_t right;
    label_counts labels[TAKT_MAX_LABELS];
    threshold_counts thresholds[TAKT_COUNT(thresholds)];
} counts;

static void count_outcomes(const cli_training_report *report, counts *c) {
    *c = (counts){.rows = report->judged->count};
    for (size_t i = 0; i < c->rows; i++) {
        const size_t truth = report->judged->items[i].label;
        const cli_outcome outcome = report->outcomes[i];
        const bool right = outcome.label == truth;
        c->right += right;
        c->labels[truth].support++;
        c->labels[truth].right += right;
        c->labels[outcome.label].answered++;
        for (size_t t = 0; t < TAKT_COUNT(thresholds); t++) {
            const bool sure = outcome.confidence >= (float)thresholds[t];
            c->thresholds[t].answered += sure;
            c->thresholds[t].right += sure && right;
        }
    }
}

/* NaN for a share of nothing. */
static double share(size_t part, size_t whole) {
    return whole > 0 ? (double)part / (double)whole : NAN;
}

static double f1_of(const label_counts *label) {
    return share(2 * label->right, label->support + label->answered);
}

/* Over the labels that are someone's truth or answer. */
static double macro_f1(const counts *c) {
    double sum = 0;
    size_t count = 0;
    for (const label_counts *label = c->labels; label < c->labels + TAKT_MAX_LABELS; label++) {
        if (label->support + label->answered > 0) {
            sum += f1_of(label);
            count++;
        }
    }
    return sum / (double)count;
}

static double commonest_share(const counts *c) {
    size_t most = 0;
    for (size_t label = 0; label < TAKT_MAX_LABELS; label++)
        most = takt_max(most, c->labels[label].support);
    return share(most, c->rows);
}

/* ---- For people ---- */

static void print_percent(double value) {
    if (isnan(value))
        printf("%10s", "-");
    else
        printf("%9.1f%%", 100 * value);
}

static void print_tables(const cli_training_report *report, const counts *c) {
    /* Names come last, where their width on a terminal does not matter. */
    printf("%10s%10s%10s%10s  %s\n", "precision", "recall", "F1", "support", "label");
    for (size_t i = 0; i < report->labels->count; i++) {
        const label_counts *label = &c->labels[i];
        print_percent(share(label->right, label->answered));
        print_percent(share(label->right, label->support));
        print_percent(f1_of(label));
        printf("%10zu  %s\n", label->support, report->labels->names[i]);
    }

    printf("\n%10s%10s%10s\n", "threshold", "coverage", "accuracy");
    for (size_t t = 0; t < TAKT_COUNT(thresholds); t++) {
        printf("%10.2f", thresholds[t]);
        print_percent(share(c->thresholds[t].answered, c->rows));
        print_percent(share(c->thresholds[t].right, c->thresholds[t].answered));
        printf("\n");
    }
}

static void print_text(const cli_training_report *report, const counts *c) {
    print_tables(report, c);
    printf("\nAccuracy %.1f%% (%zu of %zu) ", 100 * share(c->right, c->rows), c->right, c->rows);
    if (report->test_path) {
        printf("on ");
        cli_print_text(takt_text_of(report->test_path));
    } else {
        printf("by %zu-fold cross-validation", report->fold_count);
    }
    printf(", macro F1 %.1f%%\nThe commonest label alone would score %.1f%%\n", 100 * macro_f1(c),
           100 * commonest_share(c));
    cli_print_text(takt_text_of(report->path));
    printf(": %zu labels and %zu n-grams from %zu rows, C = %g, %zu KiB\n",
           report->labels->trained_count, report->feature_count, report->training->count,
           report->cost, takt_divide_up(report->file_bytes, TAKT_KIB));
}

/* ---- For programs ---- */

static void print_member(const char *name, double value) {
    printf(", \"%s\": ", name);
    cli_print_json_float((float)value);
}

static void print_json_lists(const cli_training_report *report, const counts *c) {
    printf(", \"labels\": [");
    for (size_t i = 0; i < report->labels->count; i++) {
        const label_counts *label = &c->labels[i];
        printf("%s{\"label\": ", i > 0 ? ", " : "");
        cli_print_json_string(takt_text_of(report->labels->names[i]));
        print_member("precision", share(label->right, label->answered));
        print_member("recall", share(label->right, label->support));
        print_member("f1", f1_of(label));
        printf(", \"support\": %zu}", label->support);
    }
    printf("], \"thresholds\": [");
    for (size_t t = 0; t < TAKT_COUNT(thresholds); t++) {
        printf("%s{\"threshold\": %g", t > 0 ? ", " : "", thresholds[t]);
        print_member("coverage", share(c->thresholds[t].answered, c->rows));
        print_member("accuracy", share(c->thresholds[t].right, c->thresholds[t].answered));
        printf("}");
    }
    printf("]");
}

static void print_json(const cli_training_report *report, const counts *c) {
    const size_t skipped_count =
        report->training->skipped_count + (report->test_path ? report->judged->skipped_count : 0);
    printf("{\"path\": ");
    cli_print_json_string(takt_text_of(report->path));
    printf(", \"file_bytes\": %zu, \"rows\": %zu, \"skipped_rows\": %zu, \"ngrams\": %zu",
           report->file_bytes, report->training->count, skipped_count, report->feature_count);
    printf(", \"cost\": %g, \"folds\": %zu, \"method\": \"%s\", \"held_out_rows\": %zu",
           report->cost, report->fold_count, report->test_path ? "test" : "cross-validation",
           c->rows);
    print_member("accuracy", share(c->right, c->rows));
    print_member("macro_f1", macro_f1(c));
    print_member("commonest_label_share", commonest_share(c));
    print_json_lists(report, c);
    printf("}\n");
}

void cli_print_training_report(const cli_training_report *report, bool as_json) {
    counts c;
    count_outcomes(report, &c);
    if (as_json)
        print_json(report, &c);
    else
        print_text(report, &c);
}
