/* Reads 32-bit token ids from stdin, and writes each position's logits to a file as floats.
 *
 * usage: dump_logits MODEL WEIGHTS KV OUTPUT [guesses]
 *
 * WEIGHTS may be "default"; KV is f16 or q8. With "guesses", the logits are the draft head's, for
 * each token but the first. $DUMP_DEVICE may name a GPU. */
#include <stdio.h>
#include <stdlib.h>

#include "engine/model.h"

enum { CONTEXT = 1024, PAGES = CONTEXT / TAKT_PAGE_TOKENS };

static void write_logits(takt_model *model, FILE *output) {
    takt_step *step = &model->step;
    for (size_t first = 0; first < step->row_count; first += step->logit_rows) {
        const size_t count = takt_min(step->logit_rows, step->row_count - first);
        takt_matmul_logits_from(step, first, count, &model->weights.head);
        for (size_t i = 0; i < count; i++)
            fwrite(takt_logits_of(step, i), sizeof(float), step->shape.vocabulary, output);
    }
}

static void run_tokens(takt_model *model, const takt_token *tokens, size_t count, bool guesses,
                       FILE *output) {
    /* The pages are out of order, and full of NaNs where nothing has been stored. */
    uint32_t pages[PAGES];
    for (uint32_t i = 0; i < PAGES; i++)
        pages[i] = i * 7 % PAGES;
    memset(model->step.kv.pages, 0xFF, model->plan.kv_bytes);

    takt_step *step = &model->step;
    uint8_t *state = model->states.count > 0 ? model->states.states[0].bytes : NULL;
    const size_t most_rows = guesses ? 1 : 50;
    for (uint32_t position = 0; position < count;) {
        for (step->row_count = 0; step->row_count < most_rows && position < count; position++)
            step->rows[step->row_count++] =
                (takt_row){tokens[position], position, pages, true, .state = state};
        if (guesses && position > 1) {
            takt_run_pass(step, model->config.architecture->guess, &model->weights);
            write_logits(model, output);
        }
        takt_run_pass(step, model->config.architecture->forward, &model->weights);
        if (!guesses)
            write_logits(model, output);
    }
}

int main(int argc, char **argv) {
    if (argc < 5)
        return 2;
    takt_token tokens[CONTEXT];
    const size_t count = fread(tokens, sizeof tokens[0], CONTEXT, stdin);
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.context_tokens = CONTEXT;
    options.weights = strcmp(argv[2], "default") == 0 ? NULL : argv[2];
    options.kv_type = strcmp(argv[3], "q8") == 0 ? TAKT_KV_Q8 : TAKT_KV_F16;

    takt_runtime_options placement;
    takt_runtime_options_init(&placement, sizeof placement);
    placement.device = getenv("DUMP_DEVICE");
    takt_runtime *runtime = NULL;
    takt_model *model = NULL;
    takt_error error = {0};
    if (takt_runtime_create(&placement, &runtime, &error) == TAKT_OK)
        takt_model_load(runtime, argv[1], &options, &model, &error);
    takt_runtime_free(runtime);
    if (!model) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    FILE *output = fopen(argv[4], "wb");
    /* With the engine thread locked out, the step is ours to drive. */
    takt_mutex_lock(&model->runtime->mutex);
    if (output)
        run_tokens(model, tokens, count, argc > 5, output);
    takt_mutex_unlock(&model->runtime->mutex);
    takt_model_free(model);
    return !output || fclose(output) != 0;
}
