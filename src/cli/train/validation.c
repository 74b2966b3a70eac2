#include "cli/train/validation.h"

#include <math.h>

#include "cli/train/calibration.h"

/* The first suits files of a few thousand clean rows. More rows, or noisier ones, want less. */
static const struct {
    double cost;
    const char *activity;
} trials[] = {
    {4, "validating C = 4"},
    {1, "validating C = 1"},
    {0.25, "validating C = 0.25"},
    {0.0625, "validating C = 0.0625"},
};

static takt_status score_fold(cli_fitter *fitter, size_t fold, takt_arena *arena,
                              cli_held_out *held_out, takt_error *error) {
    const cli_examples *examples = held_out->examples;
    cli_examples others = {takt_arena_alloc(arena, examples->count, sizeof(cli_example))};
    if (!others.items)
        return takt_fail_memory(error, "cross-validating");
    for (size_t i = 0; i < examples->count; i++)
        if (examples->items[i].fold != fold)
            others.items[others.count++] = examples->items[i];

    takt_classifier classifier;
    TAKT_TRY(cli_fit(fitter, &others, arena, &classifier, error));
    const takt_ngram_vocabulary *vocabulary = &classifier.vocabulary;
    void *scratch =
        takt_arena_alloc(arena, takt_vector_scratch_bytes(vocabulary, TAKT_MAX_RECORD_BYTES), 1);
    if (!scratch)
        return takt_fail_memory(error, "cross-validating");

    for (size_t i = 0; i < examples->count; i++) {
        if (examples->items[i].fold != fold)
            continue;
        const takt_text_vector vector =
            takt_vectorize(vocabulary, examples->items[i].text, scratch);
        float *scores = held_out->scores + i * held_out->label_count;
        held_out->best_labels[i] = takt_classifier_score(&classifier, &vector, scores);
        held_out->known_shares[i] = vector.known_share;
    }
    return TAKT_OK;
}

static takt_status score_folds(cli_fitter *fitter, size_t fold_count, takt_budget *budget,
                               cli_held_out *held_out, takt_error *error) {
    for (size_t fold = 0; fold < fold_count; fold++) {
        takt_arena arena = {.budget = budget};
        const takt_status status = score_fold(fitter, fold, &arena, held_out, error);
        takt_arena_release(&arena);
        TAKT_TRY(status);
    }
    return TAKT_OK;
}

/* By more than one standard error: on a small file, accuracy moves mostly by chance. */
static bool is_more_accurate(const cli_held_out *held_out, const cli_outcome *before) {
    double gained = 0;
    double lost = 0;
    for (size_t i = 0; i < held_out->examples->count; i++) {
        const size_t truth = held_out->examples->items[i].label;
        gained += held_out->best_labels[i] == truth && before[i].label != truth;
        lost += held_out->best_labels[i] != truth && before[i].label == truth;
    }
    return gained - lost > sqrt(gained + lost);
}

static takt_status search(cli_fitter *fitter, const cli_examples *examples, size_t fold_count,
                          takt_arena *work, cli_validation *validation, takt_error *error) {
    const size_t label_count = fitter->labels->trained_count;
    cli_held_out held_out = {
        .examples = examples,
        .label_count = label_count,
        .scores = takt_arena_alloc(work, examples->count * label_count, sizeof(float)),
        .best_labels = takt_arena_alloc(work, examples->count, sizeof(size_t)),
        .known_shares = takt_arena_alloc(work, examples->count, sizeof(float)),
    };
    if (!validation->outcomes || !held_out.scores || !held_out.best_labels ||
        !held_out.known_shares)
        return takt_fail_memory(error, "cross-validating");

    for (size_t trial = 0; trial < TAKT_COUNT(trials); trial++) {
        cli_fitter_begin(fitter, trials[trial].cost, fold_count, trials[trial].activity);
        TAKT_TRY(score_folds(fitter, fold_count, work->budget, &held_out, error));
        if (trial > 0 && !is_more_accurate(&held_out, validation->outcomes))
            break;

        validation->cost = fitter->cost;
        validation->sharpness = cli_calibrate(&held_out);
        for (size_t i = 0; i < examples->count; i++) {
            const double confidence = cli_held_out_confidence(&held_out, i, validation->sharpness);
            validation->outcomes[i] = (cli_outcome){held_out.best_labels[i], (float)confidence};
        }
    }
    return TAKT_OK;
}

takt_status cli_cross_validate(cli_fitter *fitter, const cli_examples *examples, size_t fold_count,
                               takt_arena *arena, cli_validation *validation, takt_error *error) {
    validation->outcomes = takt_arena_alloc(arena, examples->count, sizeof(cli_outcome));
    takt_arena work = {.budget = arena->budget};
    const takt_status status = search(fitter, examples, fold_count, &work, validation, error);
    takt_arena_release(&work);
    return status;
}
