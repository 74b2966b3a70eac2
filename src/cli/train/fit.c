#include "cli/train/fit.h"

#include <linear.h>
#include <math.h>
#include <stdlib.h>

#include "base/os.h"
#include "cli/interrupt.h"
#include "cli/train/features.h"

/* By LIBLINEAR's source, train() and its solver take 57 bytes for a row with malloc. */
enum { SOLVER_BYTES_PER_ROW = 64, END_OF_ROW = -1 };

/* LIBLINEAR's default for this solver. */
static const double tolerance = 0.1;

void cli_fitter_begin(cli_fitter *fitter, double cost, size_t fit_count, const char *activity) {
    fitter->cost = cost;
    fitter->progress.label = activity;
    fitter->labels_done = 0;
    fitter->labels_due = fit_count * fitter->labels->trained_count;
}

/* Features count from 1. The bias is one more, which every row has. */
static struct feature_node *make_row(const takt_text_vector *vector, int bias_index,
                                     takt_arena *arena) {
    struct feature_node *row = takt_arena_alloc(arena, vector->count + 2, sizeof *row);
    if (!row)
        return NULL;
    for (size_t i = 0; i < vector->count; i++)
        row[i] = (struct feature_node){(int)vector->terms[i].feature + 1, vector->terms[i].value};
    row[vector->count] = (struct feature_node){bias_index, 1};
    row[vector->count + 1].index = END_OF_ROW;
    return row;
}

static takt_status make_problem(const cli_examples *examples,
                                const takt_ngram_vocabulary *vocabulary, takt_arena *arena,
                                struct problem *problem, takt_error *error) {
    *problem = (struct problem){
        .l = (int)examples->count,
        .n = (int)vocabulary->count + 1,
        .y = takt_arena_alloc(arena, examples->count, sizeof(double)),
        .x = takt_arena_alloc(arena, examples->count, sizeof(struct feature_node *)),
        .bias = 1,
    };
    void *scratch =
        takt_arena_alloc(arena, takt_vector_scratch_bytes(vocabulary, TAKT_MAX_RECORD_BYTES), 1);
    if (!problem->x || !problem->y || !scratch)
        return takt_fail_memory(error, "training");

    for (size_t i = 0; i < examples->count; i++) {
        if (cli_interrupted())
            return cli_fail_interrupted(error);
        const takt_text_vector vector =
            takt_vectorize(vocabulary, examples->items[i].text, scratch);
        problem->x[i] = make_row(&vector, problem->n, arena);
        if (!problem->x[i])
            return takt_fail_memory(error, "training");
    }
    return TAKT_OK;
}

static void print_nothing(const char *text) {
    (void)text;
}

/* Fills in the label's column of `weights`, which start as zeros, and returns its bias. */
static float fit_label(const cli_fitter *fitter, const cli_examples *examples,
                       const struct problem *problem, size_t label, float *weights) {
    size_t members = 0;
    for (size_t i = 0; i < examples->count; i++) {
        const bool is_member = examples->items[i].label == label;
        problem->y[i] = is_member ? 1 : -1;
        members += is_member;
    }
    /* A fold can hold every example of a label, and leave nothing to tell apart. */
    if (members == 0 || members == examples->count)
        return (float)problem->y[0];

    const struct parameter parameter = {L2R_L2LOSS_SVC_DUAL, .eps = tolerance, .C = fitter->cost};
    set_print_string_function(print_nothing);
    srand(1); /* The solver shuffles with rand(). */
    struct model *model = train(problem, &parameter);

    const int side = model->label[0] == 1 ? 0 : 1;
    for (int feature = 1; feature < problem->n; feature++)
        weights[(size_t)(feature - 1) * fitter->labels->trained_count + label] =
            (float)get_decfun_coef(model, feature, side);
    const float bias = (float)get_decfun_bias(model, side);
    free_and_destroy_model(&model);
    return bias;
}

/* Returns the unit. */
static float round_weights(const float *weights, size_t count, int16_t *rounded) {
    float largest = 1;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(weights[i]));
    const float unit = largest / INT16_MAX;
    for (size_t i = 0; i < count; i++)
        rounded[i] = (int16_t)lroundf(weights[i] / unit);
    return unit;
}

static takt_status fit_weights(cli_fitter *fitter, const cli_examples *examples, takt_arena *arena,
                               takt_arena *work, takt_classifier *classifier, takt_error *error) {
    struct problem problem;
    TAKT_TRY(make_problem(examples, &classifier->vocabulary, work, &problem, error));

    const size_t label_count = classifier->info.label_count;
    const size_t weight_count = classifier->vocabulary.count * label_count;
    float *weights = takt_arena_alloc(work, weight_count, sizeof *weights);
    int16_t *rounded = takt_arena_alloc(arena, weight_count, sizeof *rounded);
    float *biases = takt_arena_alloc(arena, label_count, sizeof *biases);
    const size_t solver_bytes =
        examples->count * SOLVER_BYTES_PER_ROW + (size_t)problem.n * sizeof(double);
    if (!weights || !rounded || !biases || !takt_budget_has_room(work->budget, solver_bytes))
        return takt_fail_memory(error, "training");

    for (size_t label = 0; label < label_count; label++) {
        if (!cli_progress_report(&fitter->progress, fitter->labels_done++, fitter->labels_due))
            return cli_fail_interrupted(error);
        biases[label] = fit_label(fitter, examples, &problem, label, weights);
    }
    classifier->weight_unit = round_weights(weights, weight_count, rounded);
    classifier->weights = rounded;
    classifier->biases = biases;
    return TAKT_OK;
}

takt_status cli_fit(cli_fitter *fitter, const cli_examples *examples, takt_arena *arena,
                    takt_classifier *classifier, takt_error *error) {
    const size_t label_count = fitter->labels->trained_count;
    *classifier = (takt_classifier){.info = {fitter->labels->names, label_count}};
    const size_t most_features =
        takt_min(TAKT_MAX_CLASSIFIER_FEATURES, TAKT_MAX_CLASSIFIER_WEIGHTS / label_count);
    TAKT_TRY(cli_choose_features(examples, most_features, arena, &classifier->vocabulary,
                                 &fitter->ngram_count, error));

    takt_arena work = {.budget = arena->budget};
    const takt_status status = fit_weights(fitter, examples, arena, &work, classifier, error);
    takt_arena_release(&work);
    /* Or the solver's memory would stay resident beside what the budget gives out next. */
    takt_os_trim_heap();
    return status;
}
