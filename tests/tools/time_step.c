/* Times steps of a given shape in which every row wants logits, as when drafts are checked. No
 * request can ask for such a step, since how far it is drafted depends on its text.
 *
 * usage: time_step MODEL DEVICE GPU_BYTES DEPTH ROUNDS STREAMSxROWS...
 *
 * Each stream has DEPTH tokens before its rows, whose keys and values are zeros. For each shape it
 * prints a line with each round's milliseconds. */
#include <stdio.h>
#include <stdlib.h>

#include "engine/model.h"

enum { MOST_STREAMS = 16, MOST_ROWS = 16, MOST_PAGES = 512, FIRST_SHAPE = 6 };

typedef struct step_shape {
    size_t streams;
    size_t rows;
} step_shape;

static step_shape shape_of(const char *text) {
    char *end = NULL;
    const size_t streams = strtoul(text, &end, 10);
    return (step_shape){streams, *end ? strtoul(end + 1, NULL, 10) : 0};
}

static double time_step(takt_model *model, step_shape shape, size_t depth) {
    static uint32_t pages[MOST_STREAMS][MOST_PAGES];
    const size_t page_count = takt_pages_for(model->plan.context_tokens);
    takt_step *step = &model->step;
    step->row_count = 0;
    for (size_t stream = 0; stream < shape.streams; stream++) {
        for (size_t page = 0; page < page_count; page++)
            pages[stream][page] = (uint32_t)(stream * page_count + page);
        uint8_t *state = model->states.count > 0 ? model->states.states[stream].bytes : NULL;
        for (size_t row = 0; row < shape.rows; row++) {
            const takt_token token = (takt_token)(step->row_count * 7919 % step->shape.vocabulary);
            step->rows[step->row_count++] =
                (takt_row){token, (uint32_t)(depth + row), pages[stream], true, .state = state};
        }
    }

    const uint64_t start_ns = takt_os_now_ns();
    takt_run_pass(step, model->config.architecture->forward, &model->weights);
    for (size_t first = 0; first < step->row_count; first += step->logit_rows)
        takt_matmul_logits_from(step, first, takt_min(step->logit_rows, step->row_count - first),
                                &model->weights.head);
    return (double)(takt_os_now_ns() - start_ns) / 1e6;
}

static takt_status load(char **words, step_shape most, size_t depth, takt_model **model,
                        takt_error *error) {
    if (most.streams > MOST_STREAMS || most.rows > MOST_ROWS ||
        takt_pages_for(depth + most.rows) > MOST_PAGES)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "too many streams, rows or tokens");
    takt_runtime_options placement;
    takt_runtime_options_init(&placement, sizeof placement);
    placement.device = words[2];
    placement.gpu_memory_bytes = strtoull(words[3], NULL, 10);
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.streams = (uint32_t)most.streams;
    options.draft_depth = (uint32_t)most.rows - 1;
    options.context_tokens = (uint32_t)(depth + most.rows);
    options.kept_states = 0;

    takt_runtime *runtime = NULL;
    TAKT_TRY(takt_runtime_create(&placement, &runtime, error));
    const takt_status status = takt_model_load(runtime, words[1], &options, model, error);
    takt_runtime_free(runtime);
    return status;
}

int main(int argc, char **argv) {
    if (argc <= FIRST_SHAPE)
        return 2;
    const size_t depth = strtoul(argv[4], NULL, 10);
    const size_t rounds = strtoul(argv[5], NULL, 10);
    step_shape most = {1, 1};
    for (int i = FIRST_SHAPE; i < argc; i++)
        most = (step_shape){takt_max(most.streams, shape_of(argv[i]).streams),
                            takt_max(most.rows, shape_of(argv[i]).rows)};

    takt_model *model = NULL;
    takt_error error;
    takt_status status = load(argv, most, depth, &model, &error);
    if (status == TAKT_OK) {
        /* With the engine thread locked out, the step is ours to drive. */
        takt_mutex_lock(&model->runtime->mutex);
        for (int i = FIRST_SHAPE; i < argc; i++)
            for (size_t round = 0; round < rounds; round++)
                printf("%.3f%c", time_step(model, shape_of(argv[i]), depth),
                       round + 1 < rounds ? ' ' : '\n');
        takt_mutex_unlock(&model->runtime->mutex);
        status = takt_runtime_device_status(model->runtime, &error);
    }
    if (status != TAKT_OK)
        fprintf(stderr, "%s\n", error.message);
    takt_model_free(model);
    return status != TAKT_OK;
}
