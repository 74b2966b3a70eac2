/* Attention, in one order for prompts and decoding.
 *
 * Positions fall into spans of 256, fixed from the start of the sequence. Each span gives a result
 * of its own: its largest score, its sum of weights, and its weighted sum of values. A query's
 * results are merged from first to last. Nothing in that depends on which other queries run beside
 * it, or on which thread takes which span. */
#include <math.h>

#include "backend/cpu/scratch.h"
#include "base/os.h"
#include "kernels/scalar_math.h"

enum {
    SPAN_PAGES = 4,
    SPAN_TOKENS = SPAN_PAGES * TAKT_PAGE_TOKENS,
    SCORES_STRIDE = SPAN_TOKENS + 16,
    /* Queries that read a page together, if the heads of one row are not already more. */
    BATCH_QUERIES = 48,
};

/* A result is `head_size` weighted values, and then these. */
enum { RESULT_LARGEST, RESULT_TOTAL, RESULT_EXTRA = 16 };

/* Adjacent rows of one sequence. */
typedef struct batch {
    uint32_t first_row;
    uint32_t row_count;
} batch;

typedef struct attention_job {
    const takt_step *step;
    const takt_kv *kv;
    size_t layer;
    takt_vectors out;
    takt_vectors q;
    size_t group; /* Query heads for each KV head. */
    size_t batch_count;
    batch batches[TAKT_MAX_CHUNK_TOKENS];
} attention_job;

/* The queries of one batch that share one KV head. Query i is head i % group of row i / group. */
typedef struct queries {
    const attention_job *job;
    batch rows;
    size_t kv_head;
    size_t count;
    /* The thread's scratch. */
    float *values;
    takt_input_block *blocks;
    float *scores;
    float *result;
    float *merged;
} queries;

static size_t padded_head(const takt_shape *shape) {
    return takt_round_up(shape->head_size, TAKT_BLOCK_COLUMNS);
}

static size_t result_floats(const takt_shape *shape) {
    return shape->head_size + RESULT_EXTRA;
}

static void lay_out_scratch(queries *own, const takt_shape *shape, takt_layout *layout) {
    const size_t most = takt_max(BATCH_QUERIES, shape->heads / shape->kv_heads);
    const size_t blocks = padded_head(shape) / TAKT_BLOCK_COLUMNS;
    own->values = takt_layout_take(layout, most * padded_head(shape), sizeof(float));
    own->blocks = takt_layout_take(layout, most * blocks, sizeof(takt_input_block));
    own->scores = takt_layout_take(layout, most * SCORES_STRIDE, sizeof(float));
    own->result = takt_layout_take(layout, most * result_floats(shape), sizeof(float));
    own->merged = takt_layout_take(layout, most * result_floats(shape), sizeof(float));
}

size_t takt_attention_thread_bytes(const takt_shape *shape) {
    queries unused;
    takt_layout layout = {0};
    lay_out_scratch(&unused, shape, &layout);
    return layout.bytes;
}

size_t takt_attention_span_floats(const takt_shape *shape, size_t context_tokens) {
    return shape->heads * takt_divide_up(context_tokens, SPAN_TOKENS) * result_floats(shape);
}

static queries queries_of(const attention_job *job, size_t batch_index, size_t kv_head,
                          size_t thread) {
    const batch rows = job->batches[batch_index];
    queries own = {job, rows, kv_head, rows.row_count * job->group};
    takt_layout layout = {takt_thread_scratch(job->step, thread)};
    lay_out_scratch(&own, &job->step->shape, &layout);
    return own;
}

static float *query_head(const queries *own, takt_vectors vectors, size_t query) {
    const size_t group = own->job->group;
    const size_t head = own->kv_head * group + query % group;
    return takt_vector(vectors, own->rows.first_row + query / group) +
           head * own->job->step->shape.head_size;
}

static const takt_row *query_row(const queries *own, size_t query) {
    return &own->job->step->rows[own->rows.first_row + query / own->job->group];
}

/* Positions, from `start` up to `end`. Neither goes back from one query to the next. */
typedef struct sight {
    size_t start;
    size_t end;
} sight;

static sight sight_of(const takt_kv *kv, const takt_row *row) {
    const size_t end = kv->length ? kv->length : row->position + 1;
    return (sight){kv->window ? end - takt_min(end, kv->window) : kv->first, end};
}

static size_t within_span(size_t position, size_t span) {
    return takt_min(position - takt_min(position, span * SPAN_TOKENS), SPAN_TOKENS);
}

/* The part of a span that a query may see, counted from the span's start. */
static sight visible(const queries *own, size_t query, size_t span) {
    const sight whole = sight_of(own->job->kv, query_row(own, query));
    return (sight){within_span(whole.start, span), within_span(whole.end, span)};
}

static size_t first_span(const queries *own, size_t query) {
    return sight_of(own->job->kv, query_row(own, query)).start / SPAN_TOKENS;
}

static size_t end_span(const queries *own) {
    return takt_divide_up(sight_of(own->job->kv, query_row(own, own->count - 1)).end, SPAN_TOKENS);
}

/* Queries, from `first` up to `end`. */
typedef struct audience {
    size_t first;
    size_t end;
} audience;

static audience audience_of(const queries *own, size_t span) {
    audience some = {0, own->count};
    while (visible(own, some.first, span).end == 0)
        some.first += own->job->group;
    while (visible(own, some.end - 1, span).start == SPAN_TOKENS)
        some.end -= own->job->group;
    return some;
}

static void gather_queries(const queries *own) {
    const takt_step *step = own->job->step;
    const size_t head_size = step->shape.head_size;
    const size_t stride = padded_head(&step->shape);
    const float factor = 1 / sqrtf((float)step->shape.score_size);
    for (size_t query = 0; query < own->count; query++) {
        const float *head = query_head(own, own->job->q, query);
        float *values = own->values + query * stride;
        for (size_t i = 0; i < head_size; i++)
            values[i] = head[i] * factor;
        memset(values + head_size, 0, (stride - head_size) * sizeof(float));
        if (own->job->kv->key_form == TAKT_FORM_Q8)
            step->kernels->quantize(values, stride, TAKT_BLOCK_COLUMNS, own->blocks + query,
                                    own->count);
    }
}

/* The keys of one of the sequence's pages. Past its last page, that page again. */
static const uint8_t *page_keys(const queries *own, size_t page) {
    const attention_job *job = own->job;
    const takt_row *last = query_row(own, own->count - 1);
    const size_t last_page = (sight_of(job->kv, last).end - 1) / TAKT_PAGE_TOKENS;
    return takt_row_kv(job->kv, last, takt_min(page, last_page), job->layer, own->kv_head);
}

static const uint8_t *page_values(const queries *own, size_t page) {
    return page_keys(own, page) + own->job->kv->values_offset;
}

/* Scores whole tiles. Those of positions that a query may not see are never read. */
static void score_span(const queries *own, audience some, size_t span) {
    const takt_step *step = own->job->step;
    const size_t stride = padded_head(&step->shape);
    takt_product product = {
        .form = own->job->kv->key_form,
        .tile_stride = own->job->kv->key_tile_bytes,
        .columns = step->shape.head_size,
        .values = own->values + some.first * stride,
        .blocks = own->blocks + some.first,
        .input_stride = stride,
        .input_count = some.end - some.first,
        .output_stride = SCORES_STRIDE,
        .output_tile_stride = TAKT_TILE_ROWS,
    };
    if (product.form == TAKT_FORM_Q8) {
        product.columns = stride;
        product.input_stride = own->count;
    }

    const size_t first_page = visible(own, some.first, span).start / TAKT_PAGE_TOKENS;
    const size_t end = visible(own, some.end - 1, span).end;
    for (size_t start = first_page * TAKT_PAGE_TOKENS; start < end; start += TAKT_PAGE_TOKENS) {
        const size_t page = span * SPAN_PAGES + start / TAKT_PAGE_TOKENS;
        const uint8_t *next = start + TAKT_PAGE_TOKENS < end
                                  ? page_keys(own, page + 1)
                                  : page_values(own, span * SPAN_PAGES + first_page);
        product.tiles = page_keys(own, page);
        product.tile_count =
            takt_divide_up(takt_min(end - start, TAKT_PAGE_TOKENS), TAKT_TILE_ROWS);
        product.outputs = own->scores + some.first * SCORES_STRIDE + start;
        product.lookahead = (size_t)(next - product.tiles);
        step->kernels->multiply(&product);
    }
}

/* A q8 value is its codes times one scale, which is cheaper to put on its weight. */
static void apply_value_scales(const queries *own, size_t span, float *restrict weights,
                               sight seen) {
    for (size_t start = seen.start; start < seen.end;) {
        const size_t page = start / TAKT_PAGE_TOKENS;
        const uint8_t *head = page_keys(own, span * SPAN_PAGES + page);
        const float *scales = (const float *)(head + own->job->kv->scales_offset);
        const size_t count = takt_min(seen.end, (page + 1) * TAKT_PAGE_TOKENS) - start;
        takt_multiply_by(weights + start, scales + start % TAKT_PAGE_TOKENS, count);
        start += count;
    }
}

static void weigh_scores(const queries *own, size_t query, size_t span, float *result) {
    const takt_step *step = own->job->step;
    const sight seen = visible(own, query, span);
    const size_t start = seen.start / TAKT_SUM_LANES * TAKT_SUM_LANES;
    const size_t end = takt_round_up(seen.end, TAKT_SUM_LANES);
    float *scores = own->scores + query * SCORES_STRIDE;
    for (size_t i = start; i < seen.start; i++)
        scores[i] = -INFINITY;
    for (size_t i = seen.end; i < end; i++)
        scores[i] = -INFINITY;

    float *extra = result + step->shape.head_size;
    extra[RESULT_TOTAL] =
        step->kernels->exponentiate(scores + start, end - start, &extra[RESULT_LARGEST]);
    if (own->job->kv->value_form == TAKT_FORM_I8)
        apply_value_scales(own, span, scores, seen);
    memset(result, 0, step->shape.head_size * sizeof *result);
}

/* Adds some of a span's weighted values to some queries' results. */
static void mix_values(const queries *own, audience some, size_t span, sight part, float *results) {
    const takt_step *step = own->job->step;
    const takt_kv *kv = own->job->kv;
    const size_t column_bytes = kv->value_tile_bytes / TAKT_PAGE_TOKENS;
    takt_product product = {
        .form = kv->value_form,
        .tile_stride = kv->value_tile_bytes,
        .tile_count = step->shape.head_size / TAKT_TILE_ROWS,
        .input_stride = SCORES_STRIDE,
        .input_count = some.end - some.first,
        .output_stride = result_floats(&step->shape),
        .output_tile_stride = TAKT_TILE_ROWS,
        .accumulate = true,
    };
    product.outputs = results + some.first * product.output_stride;

    for (size_t start = part.start; start < part.end; start += product.columns) {
        const size_t page = span * SPAN_PAGES + start / TAKT_PAGE_TOKENS;
        const size_t column = start % TAKT_PAGE_TOKENS;
        product.columns = takt_min(part.end - start, TAKT_PAGE_TOKENS - column);
        const uint8_t *next = start + product.columns < part.end ? page_values(own, page + 1)
                                                                 : page_keys(own, page + 1);
        product.tiles = page_values(own, page) + column * column_bytes;
        product.values = own->scores + some.first * SCORES_STRIDE + start;
        product.lookahead = (size_t)(next - product.tiles);
        step->kernels->multiply(&product);
    }
}

/* Each row's own part of `part`. */
static void mix_by_rows(const queries *own, audience some, size_t span, sight part,
                        float *results) {
    const size_t group = own->job->group;
    for (size_t query = some.first; query < some.end && part.start < part.end; query += group) {
        const sight seen = visible(own, query, span);
        const sight own_part = {takt_max(seen.start, part.start), takt_min(seen.end, part.end)};
        mix_values(own, (audience){query, query + group}, span, own_part, results);
    }
}

/* Writes the result of each query that sees some of this span, and returns those queries. */
static audience attend_to_span(const queries *own, size_t span, float *results) {
    const audience some = audience_of(own, span);
    score_span(own, some, span);
    for (size_t query = some.first; query < some.end; query++)
        weigh_scores(own, query, span, results + query * result_floats(&own->job->step->shape));

    /* What all of them see is mixed together, between what only some do. Slots that a row does not
     * see are left out, not weighted by zero: they may hold anything. */
    const sight first = visible(own, some.first, span);
    const sight last = visible(own, some.end - 1, span);
    const sight common = {last.start, takt_max(last.start, first.end)};
    mix_by_rows(own, some, span, (sight){first.start, common.start}, results);
    mix_values(own, some, span, common, results);
    mix_by_rows(own, some, span, (sight){common.end, last.end}, results);
    return some;
}

static void merge(float *restrict merged, const float *restrict result, size_t head_size) {
    float *merged_extra = merged + head_size;
    const float *result_extra = result + head_size;
    const float rise = result_extra[RESULT_LARGEST] - merged_extra[RESULT_LARGEST];
    const float old_factor = rise > 0 ? takt_expf(-rise) : 1;
    const float new_factor = rise > 0 ? 1 : takt_expf(rise);
    for (size_t i = 0; i < head_size; i++)
        merged[i] = merged[i] * old_factor + result[i] * new_factor;
    merged_extra[RESULT_TOTAL] =
        merged_extra[RESULT_TOTAL] * old_factor + result_extra[RESULT_TOTAL] * new_factor;
    if (rise > 0)
        merged_extra[RESULT_LARGEST] = result_extra[RESULT_LARGEST];
}

static void merge_queries(const queries *own, audience some, size_t span, float *merged,
                          const float *results) {
    const takt_shape *shape = &own->job->step->shape;
    const size_t stride = result_floats(shape);
    for (size_t query = some.first; query < some.end; query++) {
        if (span == first_span(own, query))
            memcpy(merged + query * stride, results + query * stride, stride * sizeof(float));
        else
            merge(merged + query * stride, results + query * stride, shape->head_size);
    }
}

static void write_outputs(const queries *own, const float *merged) {
    const takt_shape *shape = &own->job->step->shape;
    for (size_t query = 0; query < own->count; query++, merged += result_floats(shape)) {
        const float factor = 1 / merged[shape->head_size + RESULT_TOTAL];
        float *out = query_head(own, own->job->out, query);
        for (size_t i = 0; i < shape->head_size; i++)
            out[i] = merged[i] * factor;
    }
}

/* An item is one batch and one KV head. A head's batches are adjacent, so it stays in cache. */
static void attend_to_all_spans(const void *argument, size_t item, size_t thread) {
    const attention_job *job = argument;
    const queries own = queries_of(job, item % job->batch_count, item / job->batch_count, thread);
    gather_queries(&own);
    attend_to_span(&own, first_span(&own, 0), own.merged);
    for (size_t span = first_span(&own, 0) + 1; span < end_span(&own); span++) {
        const audience some = attend_to_span(&own, span, own.result);
        merge_queries(&own, some, span, own.merged, own.result);
    }
    write_outputs(&own, own.merged);
}

/* ---- One row, with too few KV heads to share out evenly: threads take spans instead. ---- */

static size_t row_span_count(const attention_job *job) {
    const sight seen = sight_of(job->kv, &job->step->rows[0]);
    return takt_divide_up(seen.end, SPAN_TOKENS) - seen.start / SPAN_TOKENS;
}

static float *span_results(const queries *own, size_t span) {
    const takt_step *step = own->job->step;
    const size_t index = own->kv_head * row_span_count(own->job) + span - first_span(own, 0);
    return step->span_results + index * own->count * result_floats(&step->shape);
}

static void attend_to_one_span(const void *argument, size_t item, size_t thread) {
    const attention_job *job = argument;
    const queries own = queries_of(job, 0, item / row_span_count(job), thread);
    const size_t span = first_span(&own, 0) + item % row_span_count(job);
    gather_queries(&own);
    attend_to_span(&own, span, span_results(&own, span));
}

static void attend_by_spans(const attention_job *job) {
    const takt_step *step = job->step;
    takt_pool_run(step->pool, step->shape.kv_heads * row_span_count(job), attend_to_one_span, job);
    for (size_t kv_head = 0; kv_head < step->shape.kv_heads; kv_head++) {
        const queries own = queries_of(job, 0, kv_head, 0);
        float *merged = span_results(&own, first_span(&own, 0));
        for (size_t span = first_span(&own, 0) + 1; span < end_span(&own); span++)
            merge_queries(&own, (audience){0, own.count}, span, merged, span_results(&own, span));
        write_outputs(&own, merged);
    }
}

static void list_batches(attention_job *job) {
    const takt_row *rows = job->step->rows;
    const size_t most_rows = takt_max(1, BATCH_QUERIES / job->group);
    job->batch_count = 0;
    for (uint32_t row = 0; row < job->step->row_count; row++) {
        const bool continues = row > 0 && rows[row].pages == rows[row - 1].pages;
        if (continues && job->batches[job->batch_count - 1].row_count < most_rows)
            job->batches[job->batch_count - 1].row_count++;
        else
            job->batches[job->batch_count++] = (batch){row, 1};
    }
}

void takt_cpu_attention(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors out,
                        takt_vectors q) {
    const uint64_t start_ns = takt_os_now_ns();
    /* Field by field: an initializer would clear the whole list of batches. */
    attention_job job;
    job.step = step;
    job.kv = kv;
    job.layer = layer;
    job.out = out;
    job.q = q;
    job.group = step->shape.heads / step->shape.kv_heads;
    list_batches(&job);

    if (step->row_count == 1 && step->shape.kv_heads % step->threads != 0)
        attend_by_spans(&job);
    else
        takt_pool_run(step->pool, job.batch_count * step->shape.kv_heads, attend_to_all_spans,
                      &job);
    step->attention_ns += takt_os_now_ns() - start_ns;
}
