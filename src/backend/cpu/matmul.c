/* Products with weights. Threads share out a matrix's rows, a piece at a time, and never a sum. */
#include "backend/cpu/scratch.h"

enum {
    /* Small, so that threads finish together. Dense kernels need more rows in flight. */
    CODED_PIECE_ROWS = 2 * TAKT_TILE_ROWS,
    DENSE_PIECE_ROWS = 4 * TAKT_TILE_ROWS,
    MOST_MATRICES = 3,
};

size_t takt_matmul_thread_bytes(size_t most_rows) {
    return most_rows * DENSE_PIECE_ROWS * sizeof(float);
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
    takt_activation activation;
} matmul_job;

static size_t input_span(const takt_matrix *matrix) {
    const takt_form *form = &takt_forms[matrix->form];
    if (takt_form_is_dense(form))
        return 0;
    return matrix->one_input_scale ? matrix->columns : form->group_columns;
}

static size_t piece_rows(const matmul_job *job) {
    return job->span ? CODED_PIECE_ROWS : DENSE_PIECE_ROWS;
}

static size_t piece_count(const matmul_job *job, size_t index) {
    return takt_divide_up(job->matrices[index]->rows, piece_rows(job));
}

static void quantize_row(const void *argument, size_t row, size_t thread) {
    (void)thread;
    const matmul_job *job = argument;
    job->step->kernels->quantize(takt_vector(job->in, row), job->in.width, job->span,
                                 job->step->quantized + row, job->row_count);
}

static void run(matmul_job *job, size_t pieces, takt_task task) {
    if (job->row_count == 0)
        return;
    if (job->span)
        takt_for_each_row(job->step, job->row_count, quantize_row, job);
    takt_pool_run(job->step->pool, pieces, task, job);
}

/* Returns the number of outputs, padding included, that it wrote for each row of the step. */
static size_t multiply_piece(const matmul_job *job, const takt_matrix *matrix, size_t piece,
                             takt_vectors out) {
    const size_t first_row = piece * piece_rows(job);
    const size_t rows =
        takt_round_up(takt_min(piece_rows(job), matrix->rows - first_row), TAKT_TILE_ROWS);
    const size_t tile_bytes = takt_tile_bytes(&takt_forms[matrix->form], matrix->columns);
    const takt_product product = {
        .form = matrix->form,
        .tiles = matrix->tiles + first_row / TAKT_TILE_ROWS * tile_bytes,
        .tile_stride = tile_bytes,
        .tile_count = rows / TAKT_TILE_ROWS,
        .columns = matrix->columns,
        .values = job->in.values,
        .blocks = job->step->quantized,
        .input_stride = job->span ? job->row_count : job->in.stride,
        .input_count = job->row_count,
        .outputs = out.values,
        .output_stride = out.stride,
        .accumulate = job->accumulate,
        .lookahead = TAKT_LOOKAHEAD_BYTES,
    };
    job->step->kernels->multiply(&product);

    for (size_t row = 0; row < job->row_count && matrix->bias; row++)
        for (size_t i = 0; i < rows; i++)
            takt_vector(out, row)[i] += matrix->bias[first_row + i];
    return rows;
}

static takt_vectors piece_of(const matmul_job *job, takt_vectors out, size_t piece) {
    out.values += piece * piece_rows(job);
    return out;
}

static void run_piece(const void *argument, size_t piece, size_t thread) {
    (void)thread;
    const matmul_job *job = argument;
    size_t index = 0;
    while (piece >= piece_count(job, index))
        piece -= piece_count(job, index++);
    multiply_piece(job, job->matrices[index], piece, piece_of(job, job->outs[index], piece));
}

/* Adjacent matrices share a job if they can. Files that mix types need more than one. */
static void multiply_all(matmul_job job, size_t count, const takt_matrix *const *matrices,
                         const takt_vectors *outs) {
    for (size_t next = 0; next < count;) {
        size_t pieces = 0;
        job.span = input_span(matrices[next]);
        for (job.count = 0; next < count && input_span(matrices[next]) == job.span; next++) {
            job.matrices[job.count] = matrices[next];
            job.outs[job.count] = outs[next];
            pieces += piece_count(&job, job.count++);
        }
        run(&job, pieces, run_piece);
    }
}

void takt_matmul_add(takt_step *step, takt_vectors out, takt_vectors in,
                     const takt_matrix *matrix) {
    const matmul_job job = {step, in, step->row_count, .accumulate = true};
    multiply_all(job, 1, &matrix, &out);
}

void takt_matmul_qkv(takt_step *step, takt_vectors in, const takt_matrix *q, const takt_matrix *k,
                     const takt_matrix *v) {
    const takt_matrix *matrices[] = {q, k, v};
    const takt_vectors outs[] = {step->q, step->k, step->v};
    multiply_all((matmul_job){step, in, step->row_count}, 3, matrices, outs);
}

void takt_matmul_logits(takt_step *step, takt_vectors in, size_t first_row, size_t row_count,
                        const takt_matrix *head) {
    in.values = takt_vector(in, first_row);
    multiply_all((matmul_job){step, in, row_count}, 1, &head, &step->logits);
}

static void gate_by_squared_relu(float *restrict up, const float *restrict gate, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float positive = gate[i] < 0 ? 0 : gate[i];
        up[i] *= positive * positive;
    }
}

/* The job's first matrix is the gate. With a second, that is `up`; else `out` holds it already. */
static void run_gated_piece(const void *argument, size_t piece, size_t thread) {
    const matmul_job *job = argument;
    const takt_vectors gate = {takt_thread_scratch(job->step, thread), 0, piece_rows(job)};
    const takt_vectors out = piece_of(job, job->outs[0], piece);
    const size_t count = multiply_piece(job, job->matrices[0], piece, gate);
    if (job->count == 2)
        multiply_piece(job, job->matrices[1], piece, out);
    for (size_t row = 0; row < job->row_count; row++) {
        float *up = takt_vector(out, row);
        if (job->activation == TAKT_SILU)
            job->step->kernels->swiglu(up, takt_vector(gate, row), up, count);
        else
            gate_by_squared_relu(up, takt_vector(gate, row), count);
    }
}

void takt_matmul_gated(takt_step *step, takt_vectors out, takt_vectors in, const takt_matrix *gate,
                       const takt_matrix *up, takt_activation activation) {
    matmul_job job = {
        .step = step,
        .in = in,
        .row_count = step->row_count,
        .span = input_span(gate),
        .count = 2,
        .matrices = {gate, up},
        .outs = {out},
        .activation = activation,
    };
    if (input_span(up) != job.span) {
        multiply_all(job, 1, &up, &out);
        job.count = 1;
    }
    run(&job, piece_count(&job, 0), run_gated_piece);
}
