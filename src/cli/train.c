#include <stdlib.h>

#include "base/utf8.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/overwrite.h"
#include "cli/records/table.h"
#include "cli/session.h"
#include "cli/train/notes.h"
#include "cli/train/report.h"

enum {
    USUAL_FOLDS = 5,
    MOST_FOLDS = 20,
    /* For what is not in an arena: the labels' JSON objects, and code that has yet to run. */
    UNCOUNTED_BYTES = 1024 * 1024,
};

static const cli_option output_option = {"output", "FILE", "The classifier to write (required)",
                                         CLI_STRING, .letter = 'o'};
static const cli_option test_option = {
    "test", "FILE", "Report on these rows, which are not trained or tuned on", CLI_STRING};
static const cli_option folds_option = {
    "folds",     "N",        "Parts of the cross-validation (default: 5)",
    CLI_INTEGER, .least = 2, .most = MOST_FOLDS};
static const cli_option seed_option = {
    "seed", "N", "The same seed and rows give the same classifier (default: 0)", CLI_INTEGER,
    .most = UINT64_MAX};

typedef struct training {
    const cli_arguments *arguments;
    const char *path;
    const char *test_path; /* Or NULL. */
    const char *out_path;
    bool is_quiet;

    takt_arena arena;
    cli_label_set *labels;
    cli_examples examples;
    cli_examples test;
    size_t fold_count;
    cli_fitter fitter;
    cli_validation validation;
    takt_classifier classifier;
} training;

static takt_status read_files(training *t, takt_error *error) {
    t->labels = cli_label_set_create(&t->arena);
    if (!t->labels)
        return takt_fail_memory(error, "training");
    const cli_example_reader reader = {t->arguments, t->labels,
                                       cli_integer(t->arguments, &seed_option, 0), &t->arena};
    TAKT_TRY(cli_examples_read(&t->examples, &reader, t->path, error));

    size_t new_numbers[TAKT_MAX_LABELS];
    cli_label_set_settle(t->labels, new_numbers);
    for (size_t i = 0; i < t->examples.count; i++)
        t->examples.items[i].label = new_numbers[t->examples.items[i].label];
    if (t->labels->count == 1)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "every row of %s has the label \"%s\", and a classifier needs two",
                         t->path, t->labels->names[0]);
    return t->test_path ? cli_examples_read(&t->test, &reader, t->test_path, error) : TAKT_OK;
}

static takt_status deal_folds(training *t, takt_error *error) {
    /* qsort() may take as much again as it sorts. */
    if (!takt_budget_has_room(t->arena.budget, t->examples.count * sizeof(cli_example)))
        return takt_fail_memory(error, "training");
    const size_t wanted = cli_count(t->arguments, &folds_option, USUAL_FOLDS);
    const cli_repeats repeats = cli_deal_folds(&t->examples, wanted);
    if (repeats.distinct_texts == 1)
        return takt_fail(error, TAKT_ERR_FORMAT, "every row of %s has the same text", t->path);

    t->fold_count = takt_min(wanted, repeats.distinct_texts);
    if (t->is_quiet)
        return TAKT_OK;
    cli_note_oddities(t->labels, &t->examples, &repeats, &t->test);
    if (t->fold_count < wanted)
        cli_note("there are only %zu texts, so that is the number of folds", t->fold_count);
    return TAKT_OK;
}

static int compare_floats(const void *left, const void *right) {
    const float a = *(const float *)left;
    const float b = *(const float *)right;
    return (a > b) - (a < b);
}

/* Sorts the values, and keeps the middle one of each of so many equal parts. */
static takt_sample_values sample_evenly(float *values, size_t count) {
    qsort(values, count, sizeof *values, compare_floats);
    const size_t kept = takt_min(count, TAKT_MAX_CLASSIFIER_SAMPLES);
    for (size_t i = 0; i < kept; i++)
        values[i] = values[(2 * i + 1) * count / (2 * kept)];
    return (takt_sample_values){values, kept};
}

static takt_status take_drift_samples(training *t, takt_error *error) {
    const size_t count = t->examples.count;
    float *lengths = takt_arena_alloc(&t->arena, count, sizeof *lengths);
    float *confidences = takt_arena_alloc(&t->arena, count, sizeof *confidences);
    if (!lengths || !confidences)
        return takt_fail_memory(error, "training");
    for (size_t i = 0; i < count; i++) {
        lengths[i] = (float)takt_utf8_count(t->examples.items[i].text);
        confidences[i] = t->validation.outcomes[i].confidence;
    }
    t->classifier.info.lengths = sample_evenly(lengths, count);
    t->classifier.info.confidences = sample_evenly(confidences, count);
    return TAKT_OK;
}

static takt_status make_classifier(training *t, takt_error *error) {
    cli_fitter *fitter = &t->fitter;
    *fitter = (cli_fitter){t->labels, .progress = {.unit = "", .hidden = t->is_quiet}};
    TAKT_TRY(
        cli_cross_validate(fitter, &t->examples, t->fold_count, &t->arena, &t->validation, error));

    cli_fitter_begin(fitter, t->validation.cost, 1, "training on every row");
    TAKT_TRY(cli_fit(fitter, &t->examples, &t->arena, &t->classifier, error));
    cli_progress_clear(&fitter->progress);
    if (fitter->ngram_count > t->classifier.vocabulary.count && !t->is_quiet)
        cli_note("the texts have %zu n-grams, of which the classifier keeps the %zu commonest",
                 fitter->ngram_count, t->classifier.vocabulary.count);
    t->classifier.sharpness = t->validation.sharpness;
    return take_drift_samples(t, error);
}

static takt_status run_test(training *t, cli_training_report *report, takt_error *error) {
    const size_t scratch_bytes =
        takt_classifier_scratch_bytes(&t->classifier, TAKT_MAX_RECORD_BYTES);
    void *scratch = takt_arena_alloc(&t->arena, scratch_bytes, 1);
    cli_outcome *outcomes = takt_arena_alloc(&t->arena, t->test.count, sizeof *outcomes);
    if (!scratch || !outcomes)
        return takt_fail_memory(error, "testing");
    for (size_t i = 0; i < t->test.count && !cli_interrupted(); i++) {
        const takt_prediction prediction =
            takt_classifier_predict(&t->classifier, t->test.items[i].text, scratch);
        outcomes[i] = (cli_outcome){prediction.label, prediction.confidence};
    }
    report->test_path = t->test_path;
    report->judged = &t->test;
    report->outcomes = outcomes;
    return TAKT_OK;
}

static takt_status run_training(training *t, takt_error *error) {
    TAKT_TRY(read_files(t, error));
    TAKT_TRY(deal_folds(t, error));
    TAKT_TRY(make_classifier(t, error));

    cli_training_report report = {
        .path = t->out_path,
        .file_bytes = takt_classifier_file_bytes(&t->classifier),
        .labels = t->labels,
        .training = &t->examples,
        .feature_count = t->classifier.vocabulary.count,
        .fold_count = t->fold_count,
        .cost = t->validation.cost,
        .judged = &t->examples,
        .outcomes = t->validation.outcomes,
    };
    if (t->test_path)
        TAKT_TRY(run_test(t, &report, error));
    if (cli_interrupted())
        return cli_fail_interrupted(error);
    TAKT_TRY(takt_classifier_save(&t->classifier, t->out_path, &t->arena, error));
    cli_print_training_report(&report, cli_given(t->arguments, &cli_json_option));
    return TAKT_OK;
}

/* Before the work, so that none is lost to a mistyped name, and no data to a swapped one. */
static takt_status check_output(const training *t, takt_error *error) {
    if (!t->out_path || !*t->out_path)
        return cli_fail_usage(error, "train needs a file to write: -o OUT.classifier");
    if (takt_path_is_folder(t->out_path))
        return cli_fail_usage(error, "%s is a folder; name a file to write", t->out_path);
    if (cli_would_replace(t->out_path, t->path) ||
        (t->test_path && cli_would_replace(t->out_path, t->test_path)))
        return cli_fail_usage(error, "%s is an input; choose another output", t->out_path);

    takt_new_file trial;
    TAKT_TRY(takt_new_file_begin(&trial, t->out_path, error));
    takt_new_file_end(&trial, TAKT_ERR_CANCELLED, NULL);
    return TAKT_OK;
}

static takt_status train_command(const cli_arguments *arguments, takt_error *error) {
    const size_t spare_bytes = takt_min(cli_spare_bytes(arguments), takt_os_available_bytes());
    takt_budget budget = {.limit_bytes = spare_bytes - takt_min(spare_bytes, UNCOUNTED_BYTES)};
    training t = {
        .arguments = arguments,
        .path = arguments->operands[0],
        .test_path = cli_string(arguments, &test_option, NULL),
        .out_path = cli_string(arguments, &output_option, NULL),
        .is_quiet = cli_given(arguments, &cli_quiet_option),
        .arena.budget = &budget,
    };
    TAKT_TRY(check_output(&t, error));

    const takt_status status = run_training(&t, error);
    cli_progress_clear(&t.fitter.progress);
    cli_label_set_free(t.labels);
    takt_arena_release(&t.arena);
    return status;
}

const cli_command cli_train_command = {
    .name = "train",
    .operands = {"FILE"},
    .summary = "Train a classifier on labelled texts",
    .description =
        "Learns the label column of a table from the word and character n-grams of its text\n"
        "column, and writes a classifier for 'takt classify' or a task. Prints its accuracy on\n"
        "held-out rows, each label's figures, and what each confidence threshold would give.\n"
        "FILE is CSV or JSON Lines, with up to 1,000,000 rows, 64 MiB of text and 1,000 labels.\n",
    .options =
        (const cli_option *const[]){&output_option, &test_option, &folds_option, &seed_option,
                                    CLI_TABLE_OPTIONS, &cli_label_column_option, &cli_memory_option,
                                    &cli_json_option, &cli_quiet_option, NULL},
    .examples = "  takt train alarms.csv -o alarms.classifier\n"
                "  takt train 2024.csv --test 2025.csv --label-column cause -o causes.classifier\n",
    .run = train_command,
};
