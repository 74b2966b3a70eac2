/* A short convolution between two gates. Threads share out sequences and channels. */
#include "backend/cpu/rings.h"
#include "backend/cpu/scratch.h"
#include "base/os.h"

enum { ITEM_CHANNELS = 256 };

typedef struct convolution_job {
    const takt_step *step;
    size_t layer;
    takt_vectors out;
    takt_vectors in;
    const float *weights;
    size_t run_items;
    takt_run *runs;
} convolution_job;

static void convolve_channels(const void *argument, size_t item, size_t thread) {
    (void)thread;
    const convolution_job *job = argument;
    const takt_run run = job->runs[item / job->run_items];
    const size_t width = job->out.width;
    const size_t first = item % job->run_items * ITEM_CHANNELS;
    const size_t count = takt_min(ITEM_CHANNELS, width - first);
    const takt_inputs inputs =
        takt_inputs_of(job->step, run, job->layer, takt_columns(job->in, 0, width));

    for (size_t position = run.start; position < run.end; position++) {
        float *gated = takt_run_vector(run, job->in, position) + first;
        const float *out_gate = gated + width;
        const float *values = gated + 2 * width;
        float *out = takt_run_vector(run, job->out, position) + first;
        takt_multiply_by(gated, values, count);
        takt_convolve(&inputs, job->weights, position, first, count, out);
        takt_multiply_by(out, out_gate, count);
    }
    takt_keep_inputs(&inputs, first, count);
}

void takt_cpu_gated_convolution(takt_step *step, size_t layer, takt_vectors out, takt_vectors in,
                                const float *weights) {
    const uint64_t start_ns = takt_os_now_ns();
    takt_run runs[TAKT_MAX_STREAMS];
    const size_t run_items = takt_divide_up(out.width, ITEM_CHANNELS);
    const convolution_job job = {step, layer, out, in, weights, run_items, runs};
    takt_pool_run(step->pool, takt_list_runs(step, runs) * run_items, convolve_channels, &job);
    step->attention_ns += takt_os_now_ns() - start_ns;
}
