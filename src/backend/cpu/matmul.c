/* Products with weights. Threads share out a matrix's rows, and never a sum.
 *
 * Each thread has a region of each matrix, and works through it in pieces that an idle thread may
 * take over. A piece's tiles lie far apart, and the next piece has the tile after each of them, so
 * that a thread reads its region as a few long streams. */
#include "backend/cpu/scratch.h"

enum {
    MOST_MATRICES = 4,
    PIECE_ROWS = TAKT_READ_STREAMS * TAKT_TILE_ROWS,
    /* Beyond this many rows a step waits on arithmetic, not on memory. Pieces are then smaller, so
     * that threads finish together. */
    MOST_STREAMING_ROWS = 16,
    SMALL_PIECE_TILES = 2,
    LOOKAHEAD_BYTES = 768,
};

size_t takt_matmul_thread_bytes(size_t most_rows) {
    return 2 * most_rows * PIECE_ROWS * sizeof(float);
}

/* Products that take the same input in the same form, and so run as one job. */
typedef struct matmul_job {
    const takt_step *step;
    takt_vectors in;
    size_t row_count;
    size_t span; /* Inputs that share a scale. 0 for float inputs. */
    bool accumulate;
    size_t count;
    const takt_matrix *matrices[MOST_MATRICES];
    takt_vectors outs[MOST_MATRICES];

    /* A gated job's one matrix is the gate. `up` is NULL if `outs` holds its product already. */
    const takt_matrix *up;
    takt_activation activation;

    uint32_t piece_tiles;
    uint32_t pieces[MOST_MATRICES]; /* In a region of each matrix, and of all. */
    uint32_t region_pieces;
} matmul_job;

typedef struct piece {
    size_t matrix;
    size_t first_tile;
    size_t tile_step;
    size_t tile_count;
} piece;

static bool is_streaming(const matmul_job *job) {
    return job->row_count <= MOST_STREAMING_ROWS || job->span == 0;
}

static uint32_t tile_count(const takt_matrix *matrix) {
    return (uint32_t)takt_divide_up(matrix->rows, TAKT_TILE_ROWS);
}

static piece piece_of(const matmul_job *job, size_t item) {
    const uint32_t regions = (uint32_t)job->step->threads;
    const uint32_t region = (uint32_t)item / job->region_pieces;
    uint32_t index = (uint32_t)item % job->region_pieces;
    size_t matrix = 0;
    while (index >= job->pieces[matrix])
        index -= job->pieces[matrix++];

    const uint32_t first = tile_count(job->matrices[matrix]) * region / regions;
    const uint32_t tiles = tile_count(job->matrices[matrix]) * (region + 1) / regions - first;
    const uint32_t whole_pieces = tiles / job->piece_tiles;
    if (index < whole_pieces && is_streaming(job))
        return (piece){matrix, first + index, whole_pieces, job->piece_tiles};
    const size_t done = takt_min((size_t)index * job->piece_tiles, tiles);
    return (piece){matrix, first + done, 1, takt_min(job->piece_tiles, tiles - done)};
}

static void quantize_row(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const matmul_job *job = argument;
    job->step->kernels->quantize(takt_vector(job->in, row), job->in.width, job->span,
                                 job->step->quantized + row, job->row_count);
}

static void run(matmul_job *job, takt_pool_task task) {
    if (job->row_count == 0)
        return;
    const size_t regions = job->step->threads;
    job->piece_tiles = is_streaming(job) ? TAKT_READ_STREAMS : SMALL_PIECE_TILES;
    job->region_pieces = 0;
    for (size_t i = 0; i < job->count; i++) {
        const size_t tiles = tile_count(job->matrices[i]);
        job->pieces[i] = (uint32_t)takt_divide_up(tiles, regions * job->piece_tiles);
        job->region_pieces += job->pieces[i];
    }
    if (job->span)
        takt_for_each_row(job->step, job->row_count, quantize_row, job);
    takt_pool_run(job->step->pool, regions * job->region_pieces, task, job);
}

/* Where a piece's outputs are, for every row of the step. */
typedef struct piece_outputs {
    float *values;
    size_t row_stride;
    size_t tile_stride;
} piece_outputs;

static piece_outputs outputs_within(takt_vectors out, piece part) {
    return (piece_outputs){out.values + part.first_tile * TAKT_TILE_ROWS, out.stride,
                           part.tile_step * TAKT_TILE_ROWS};
}

static float *tile_outputs(piece_outputs outputs, size_t row, size_t tile) {
    return outputs.values + row * outputs.row_stride + tile * outputs.tile_stride;
}

static void add_bias(const matmul_job *job, const float *bias, piece part, piece_outputs out) {
    for (size_t tile = 0; tile < part.tile_count; tile++) {
        const float *terms = bias + (part.first_tile + tile * part.tile_step) * TAKT_TILE_ROWS;
        for (size_t row = 0; row < job->row_count; row++)
            for (size_t i = 0; i < TAKT_TILE_ROWS; i++)
                tile_outputs(out, row, tile)[i] += terms[i];
    }
}

static void multiply_piece(const matmul_job *job, const takt_matrix *matrix, piece part,
                           piece_outputs out) {
    const takt_product product = {
        .form = matrix->form,
        .tiles = matrix->tiles + part.first_tile * matrix->tile_bytes,
        .tile_stride = part.tile_step * matrix->tile_bytes,
        .tile_count = part.tile_count,
        .columns = matrix->columns,
        .values = job->in.values,
        .blocks = job->step->quantized,
        .input_stride = job->span ? job->row_count : job->in.stride,
        .input_count = job->row_count,
        .outputs = out.values,
        .output_stride = out.row_stride,
        .output_tile_stride = out.tile_stride,
        .accumulate = job->accumulate,
        .lookahead = LOOKAHEAD_BYTES,
    };
    job->step->kernels->multiply(&product);
    if (matrix->bias)
        add_bias(job, matrix->bias, part, out);
}

static void run_piece(const void *argument, size_t item, size_t thread) {
    (void)thread;
    const matmul_job *job = argument;
    const piece part = piece_of(job, item);
    multiply_piece(job, job->matrices[part.matrix], part,
                   outputs_within(job->outs[part.matrix], part));
}

/* Adjacent matrices share a job if they can. Files that mix types need more than one. */
static void multiply_all(matmul_job job, const takt_projection *projections, size_t count) {
    for (const takt_projection *next = projections; next < projections + count;) {
        job.span = takt_input_span(next->matrix);
        for (job.count = 0; next < projections + count && takt_input_span(next->matrix) == job.span;
             next++) {
            job.matrices[job.count] = next->matrix;
            job.outs[job.count++] = next->out;
        }
        run(&job, run_piece);
    }
}

static void multiply_one(matmul_job job, takt_vectors out, const takt_matrix *matrix) {
    const takt_projection projection = {out, matrix};
    multiply_all(job, &projection, 1);
}

void takt_cpu_logits(takt_step *step, const size_t *rows, size_t row_count,
                     const takt_matrix *head) {
    /* The residual stream has served its turn. */
    for (size_t i = 0; i < row_count; i++)
        memcpy(takt_vector(step->x, i), takt_vector(step->normed, rows[i]),
               step->x.stride * sizeof(float));
    multiply_one((matmul_job){step, step->x, row_count}, step->logits, head);
}

enum { MASKED_ITEM_TILES = 256 };

typedef struct masked_job {
    matmul_job product;
    const uint64_t *mask;
} masked_job;

static void run_masked_tiles(const void *argument, size_t item, size_t thread) {
    (void)thread;
    const masked_job *job = argument;
    const takt_matrix *head = job->product.matrices[0];
    const size_t end = takt_min((item + 1) * MASKED_ITEM_TILES, tile_count(head));
    for (size_t tile = item * MASKED_ITEM_TILES; tile < end; tile++) {
        const piece part = {0, tile, 1, 1};
        if (takt_mask_has_tile(job->mask, tile))
            multiply_piece(&job->product, head, part, outputs_within(job->product.outs[0], part));
    }
}

void takt_cpu_some_logits(takt_step *step, size_t row, const uint64_t *mask,
                          const takt_matrix *head) {
    masked_job job = {
        .product = {step, step->normed, 1, takt_input_span(head), .matrices = {head},
                    .outs = {step->logits}},
        .mask = mask,
    };
    job.product.in.values = takt_vector(step->normed, row);
    if (job.product.span)
        quantize_row(&job.product, 0, 0);
    takt_pool_run(step->pool, takt_divide_up(tile_count(head), MASKED_ITEM_TILES), run_masked_tiles,
                  &job);
}

static void copy_outputs(const matmul_job *job, piece part, piece_outputs to, piece_outputs from) {
    for (size_t row = 0; row < job->row_count; row++)
        for (size_t tile = 0; tile < part.tile_count; tile++)
            memcpy(tile_outputs(to, row, tile), tile_outputs(from, row, tile),
                   TAKT_TILE_ROWS * sizeof(float));
}

/* As one loop it is not vectorised, and branches on every sign. */
static void gate_by_squared_relu(float *restrict up, float *restrict gate, size_t count) {
    for (size_t i = 0; i < count; i++)
        gate[i] = gate[i] < 0 ? 0 : gate[i];
    for (size_t i = 0; i < count; i++)
        up[i] *= gate[i] * gate[i];
}

static void activate(const matmul_job *job, float *up, float *gate, size_t count) {
    const takt_kernels *kernels = job->step->kernels;
    switch (job->activation) {
    case TAKT_SILU:
        kernels->swiglu(up, gate, up, count);
        break;
    case TAKT_SQUARED_RELU:
        gate_by_squared_relu(up, gate, count);
        break;
    case TAKT_TANH_GELU:
        kernels->gate(gate, gate, gate, count, &takt_tanh_gelu_curve);
        takt_multiply_by(up, gate, count);
        break;
    }
}

static void run_gated_piece(const void *argument, size_t item, size_t thread) {
    const matmul_job *job = argument;
    const piece part = piece_of(job, item);
    const size_t width = part.tile_count * TAKT_TILE_ROWS;
    const size_t count = job->row_count * width;
    const piece_outputs out = outputs_within(job->outs[0], part);
    const piece_outputs gate = {takt_thread_scratch(job->step, thread), width, TAKT_TILE_ROWS};
    const piece_outputs up = {gate.values + count, width, TAKT_TILE_ROWS};

    multiply_piece(job, job->matrices[0], part, gate);
    if (job->up)
        multiply_piece(job, job->up, part, up);
    else
        copy_outputs(job, part, up, out);

    activate(job, up.values, gate.values, count);
    copy_outputs(job, part, out, up);
}

static void multiply_gated(matmul_job job, const takt_products *products) {
    const takt_projection gate = products->projections[0];
    if (takt_input_span(products->up) == takt_input_span(gate.matrix))
        job.up = products->up;
    else
        multiply_one(job, gate.out, products->up);
    job.span = takt_input_span(gate.matrix);
    job.count = 1;
    job.matrices[0] = gate.matrix;
    job.outs[0] = gate.out;
    job.activation = products->activation;
    run(&job, run_gated_piece);
}

void takt_cpu_multiply(takt_step *step, const takt_products *products) {
    const matmul_job job = {step, products->in, step->row_count,
                            .accumulate = products->accumulate};
    if (products->up)
        multiply_gated(job, products);
    else
        multiply_all(job, products->projections, products->count);
}
