/* Each of the backend's operations, as the dispatches that it adds to the recording at hand. */
#include <math.h>

#include "backend/vulkan/model.h"

/* A row's spans go to at most so many workgroups. */
enum { MOST_SPAN_GROUPS = 32 };

_Static_assert(sizeof(struct gpu_product) <= TAKT_VK_PARAMETER_BYTES &&
                   sizeof(struct gpu_delta) <= TAKT_VK_PARAMETER_BYTES,
               "the two largest");

#define DISPATCH(step, parameters, ...)                                                            \
    takt_vk_dispatch(&(step)->gpu->recorder, (takt_vk_job){__VA_ARGS__}, &(parameters),            \
                     sizeof(parameters))

static takt_vk_recording *recording_of(const takt_step *step) {
    return &step->gpu->recordings[step->gpu->recording_count];
}

static size_t most_rows(const takt_step *step) {
    return recording_of(step)->rows;
}

static gpu_address own(const takt_step *step, size_t offset) {
    return step->gpu->own.address + offset;
}

static gpu_address rows_of(const takt_step *step) {
    return own(step, recording_of(step)->drops_rows ? step->gpu->places.kept_rows : 0);
}

static gpu_address address(const takt_step *step, const void *pointer) {
    return takt_vk_address(step->gpu, pointer);
}

static gpu_vectors twin(const takt_step *step, takt_vectors vectors) {
    return takt_vk_vectors(step->gpu, vectors);
}

static size_t groups_for(size_t threads) {
    return takt_divide_up(threads, GPU_THREADS);
}

static gpu_curve curve_of(const takt_curve *curve) {
    gpu_curve result = {(uint32_t)curve->term_count, .most_square = curve->most_square};
    memcpy(result.terms, curve->terms, sizeof result.terms);
    return result;
}

/* ---- Each row on its own ---- */

static void embed(takt_step *step, takt_vectors out, const takt_matrix *table) {
    const takt_vk_constants form = takt_vk_constants_of(&step->gpu->recorder, table->form);
    const struct gpu_embed p = {rows_of(step), address(step, table->tiles), twin(step, out),
                                (uint32_t)table->tile_bytes, (uint32_t)table->columns};
    const size_t blocks = takt_divide_up(table->columns, TAKT_BLOCK_COLUMNS);
    DISPATCH(step, p, &takt_vk_embed_shader, {groups_for(blocks), most_rows(step)}, &form);
}

static void normalize(takt_step *step, takt_vectors out, takt_vectors in, const float *weights,
                      size_t size, takt_vectors gates) {
    const struct gpu_norm p = {rows_of(step),           address(step, weights), twin(step, out),
                               twin(step, in),          twin(step, gates),      (uint32_t)size,
                               step->shape.norm_epsilon};
    DISPATCH(step, p, &takt_vk_norm_shader, {in.width / size, most_rows(step)});
}

static void rmsnorm(takt_step *step, takt_vectors out, takt_vectors in, takt_norm norm,
                    size_t size) {
    normalize(step, out, in, norm.weights, size, (takt_vectors){0});
}

static void by_columns(takt_step *step, takt_vectors out, takt_vectors in, struct gpu_columns p) {
    p.rows = rows_of(step);
    p.to = twin(step, out);
    p.from = twin(step, in);
    DISPATCH(step, p, &takt_vk_columns_shader, {groups_for(out.width), most_rows(step)});
}

static void add(takt_step *step, takt_vectors out, takt_vectors in) {
    by_columns(step, out, in, (struct gpu_columns){.operation = GPU_ADD});
}

static void scale(takt_step *step, takt_vectors out, float factor) {
    by_columns(step, out, out, (struct gpu_columns){.operation = GPU_SCALE, .factor = factor});
}

static void gate(takt_step *step, takt_vectors out, takt_vectors gates, const takt_curve *curve) {
    by_columns(step, out, gates,
               (struct gpu_columns){.operation = GPU_GATE, .curve = curve_of(curve)});
}

static void split_gates(takt_step *step) {
    const size_t size = step->shape.head_size;
    const struct gpu_columns p = {.operation = GPU_SPLIT, .head_size = (uint32_t)size};
    by_columns(step, step->q, step->gated_q, p);
    by_columns(step, step->q_gates, takt_columns(step->gated_q, size, step->gated_q.width - size),
               p);
}

static void rope(takt_step *step, const takt_kv *kv, takt_vectors heads) {
    const takt_shape *shape = &step->shape;
    const struct gpu_rope p = {rows_of(step), twin(step, heads), (uint32_t)shape->head_size,
                               (uint32_t)shape->turned_size / 2, kv->window > 0};
    const size_t pairs = heads.width / shape->head_size * p.pairs;
    DISPATCH(step, p, &takt_vk_rope_shader, {groups_for(pairs), most_rows(step)});
}

static void gather(takt_step *step, takt_vectors to, takt_vectors from, bool is_beside_last) {
    const struct gpu_gather p = {rows_of(step), twin(step, to), twin(step, from)};
    DISPATCH(step, p, &takt_vk_gather_shader, {groups_for(to.stride)}, NULL, is_beside_last);
}

static void drop_unread_rows(takt_step *step) {
    if (recording_of(step)->drops_rows)
        return;
    recording_of(step)->drops_rows = true;
    const takt_vectors moved[] = {step->x, step->normed, step->q, step->q_gates};
    for (size_t i = 0; i < TAKT_COUNT(moved) && moved[i].values; i++)
        gather(step, moved[i], moved[i], i > 0);
}

/* ---- Products ---- */

/* Products of one input, which is quantised again only for a matrix that takes it differently. */
typedef struct product_run {
    takt_step *step;
    takt_vectors in;
    size_t span;   /* As it is quantised now, or 0. */
    bool is_apart; /* The next product does not depend on the last dispatch. */
} product_run;

static gpu_inputs inputs_of(const takt_step *step) {
    return takt_vk_inputs_of(step, step->gpu->limits, own(step, step->gpu->places.inputs));
}

static void quantize(const product_run *run) {
    const takt_step *step = run->step;
    const uint32_t span_blocks = (uint32_t)run->span / TAKT_BLOCK_COLUMNS;
    const struct gpu_quantize p = {rows_of(step), twin(step, run->in), inputs_of(step), span_blocks,
                                   GPU_THREADS % span_blocks == 0 ? GPU_THREADS : span_blocks};
    const size_t pieces =
        takt_divide_up(run->in.width, (size_t)p.piece_blocks * TAKT_BLOCK_COLUMNS);
    DISPATCH(step, p, &takt_vk_quantize_shader, {pieces, most_rows(step)});
}

static const takt_vk_shader *choose_product(const takt_step *step, takt_vk_constants *constants) {
    const size_t rows = most_rows(step);
    constants->batch = 1;
    while (constants->batch < takt_min(rows, GPU_MOST_INPUTS))
        constants->batch *= 2;
    if (constants->levels == TAKT_LEVELS_DENSE)
        return &takt_vk_dense_product_shader;
#if defined(TAKT_VK_MATRICES)
    /* A cooperative product must not reach across two subscales. */
    const takt_vk_matrices matrices = step->gpu->device->offer.matrices;
    const size_t most_columns = constants->subscale_bits == 8 ? 16 : TAKT_BLOCK_COLUMNS;
    if (rows > GPU_MATRIX_INPUTS / 2 && matrices.k > 0 && matrices.k <= most_columns) {
        constants->batch = GPU_MATRIX_INPUTS;
        constants->matrices = matrices;
        return &takt_vk_matrix_product_shader;
    }
#endif
    return &takt_vk_coded_product_shader;
}

static void add_product(product_run *run, gpu_vectors out, const takt_matrix *matrix,
                        uint32_t ending) {
    const takt_step *step = run->step;
    const size_t span = takt_input_span(matrix);
    if (span > 0 && span != run->span) {
        run->span = span;
        run->is_apart = false;
        quantize(run);
    }
    const struct gpu_product p = {
        .rows = rows_of(step),
        .tiles = address(step, matrix->tiles),
        .bias = address(step, matrix->bias),
        .to = out,
        .from = twin(step, run->in),
        .inputs = inputs_of(step),
        .tile_bytes = (uint32_t)matrix->tile_bytes,
        .columns = (uint32_t)matrix->columns,
        .ending = ending,
        .curve = curve_of(&takt_tanh_gelu_curve),
    };
    takt_vk_constants constants = takt_vk_constants_of(&step->gpu->recorder, matrix->form);
    const takt_vk_shader *shader = choose_product(step, &constants);
    /* The workgroups that share a tile start together, and so meet it in the cache. */
    const size_t batches = takt_divide_up(most_rows(step), constants.batch);
    DISPATCH(step, p, shader, {batches, takt_divide_up(matrix->rows, TAKT_TILE_ROWS)}, &constants,
             run->is_apart);
    run->is_apart = true;
}

static void multiply(takt_step *step, const takt_products *products) {
    static const uint32_t gates[] = {[TAKT_SILU] = GPU_SILU,
                                     [TAKT_SQUARED_RELU] = GPU_SQUARED_RELU,
                                     [TAKT_TANH_GELU] = GPU_CURVE};
    product_run run = {step, products->in};
    uint32_t ending = products->accumulate ? GPU_ACCUMULATE : GPU_STORE;
    if (products->up) {
        add_product(&run, twin(step, products->projections->out), products->up, GPU_STORE);
        run.is_apart = false;
        ending = gates[products->activation];
    }
    for (size_t i = 0; i < products->count; i++)
        add_product(&run, twin(step, products->projections[i].out), products->projections[i].matrix,
                    ending);
}

void takt_vk_record_logits(takt_step *step, const takt_matrix *head) {
    const takt_gpu_model *model = step->gpu;
    const struct gpu_select p = {
        rows_of(step),
        model->host.address + model->places.shortlists,
        {own(step, model->places.logits), (uint32_t)step->logits.width,
         (uint32_t)step->logits.stride},
    };
    /* The residual stream has served its turn. */
    gather(step, step->x, step->normed, false);
    add_product(&(product_run){step, step->x}, p.logits, head, GPU_STORE);
    DISPATCH(step, p, &takt_vk_select_shader, {1, most_rows(step)});
}

/* ---- Mixers ---- */

static void note_time(const takt_step *step) {
    const takt_gpu_model *model = step->gpu;
    VkCommandBuffer commands = model->recorder.commands;
    if (model->recorder.fault.status != TAKT_OK)
        return;
    const uint32_t index = recording_of(step)->timestamp_count++;
    if (index == 0)
        model->device->vk.CmdResetQueryPool(commands, model->timestamps, 0,
                                            (uint32_t)(2 * step->shape.layers));
    model->device->vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                        model->timestamps, index);
}

/* A system resets a GPU that spends a few seconds on one submission, as a small one would on a
 * whole chunk of a prompt. So each layer of such a pass is a part of its own. */
static void begin_mixer(const takt_step *step) {
    takt_vk_recording *recording = recording_of(step);
    if (recording->rows > TAKT_VK_FEW_ROWS)
        recording->parts[recording->part_count++] = takt_vk_cut(&step->gpu->recorder);
    note_time(step);
}

static gpu_kv layer_of(const takt_kv *kv, size_t layer) {
    return (gpu_kv){
        .layer_offset = (uint32_t)takt_kv_offset(kv, 0, layer, 0),
        .head_bytes = (uint32_t)kv->head_bytes,
        .page_bytes = (uint32_t)kv->page_bytes,
        .state_pages = (uint32_t)kv->state_pages,
        .key_tile_bytes = (uint32_t)kv->key_tile_bytes,
        .value_tile_bytes = (uint32_t)kv->value_tile_bytes,
        .values_offset = (uint32_t)kv->values_offset,
        .scales_offset = (uint32_t)kv->scales_offset,
        .window = (uint32_t)kv->window,
        .first = (uint32_t)kv->first,
    };
}

static takt_vk_constants kv_constants(const takt_step *step, const takt_kv *kv) {
    takt_vk_constants constants = takt_vk_constants_of(&step->gpu->recorder, kv->key_form);
    constants.head_size = (uint32_t)step->shape.head_size;
    return constants;
}

static void kv_append(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors k,
                      takt_vectors v) {
    const takt_vk_constants constants = kv_constants(step, kv);
    const struct gpu_append p = {rows_of(step), twin(step, k), twin(step, v), layer_of(kv, layer)};
    DISPATCH(step, p, &takt_vk_kv_append_shader, {kv->heads, most_rows(step)}, &constants);
}

static void attention(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors out,
                      takt_vectors q) {
    const takt_shape *shape = &step->shape;
    const size_t spans = takt_divide_up(step->gpu->limits.context_tokens, GPU_SPAN_TOKENS);
    const bool shares_spans = most_rows(step) <= TAKT_VK_FEW_ROWS && spans > 1;
    const struct gpu_attention p = {
        .rows = rows_of(step),
        .spans = shares_spans ? own(step, step->gpu->places.span_results) : 0,
        .to = twin(step, out),
        .q = twin(step, q),
        .kv = layer_of(kv, layer),
        .group = (uint32_t)(shape->heads / shape->kv_heads),
        .most_spans = (uint32_t)spans,
        .factor = 1 / sqrtf((float)shape->score_size),
    };
    takt_vk_constants constants = kv_constants(step, kv);
    constants.batch = GPU_MOST_QUERIES;
    while (p.group % constants.batch != 0)
        constants.batch--;

    begin_mixer(step);
    const size_t span_groups = shares_spans ? takt_min(spans, MOST_SPAN_GROUPS) : 1;
    DISPATCH(step, p, &takt_vk_attention_shader,
             {shape->heads / constants.batch, most_rows(step), span_groups}, &constants);
    if (shares_spans)
        DISPATCH(step, p, &takt_vk_merge_shader, {shape->heads, most_rows(step)}, &constants);
    note_time(step);
}

static gpu_ring recent_ring(const takt_step *step, size_t layer) {
    const takt_state_layout *state = &step->state;
    const size_t offset =
        state->recent_offset + layer * state->recent_rows * state->recent_width * sizeof(float);
    return (gpu_ring){(uint32_t)offset, (uint32_t)state->recent_rows, (uint32_t)state->recent_width,
                      (uint32_t)step->shape.taps};
}

/* A model with no DeltaNet has no times or rates. */
static void keep_inputs(takt_step *step, size_t layer, takt_vectors fresh) {
    const struct gpu_keep_inputs p = {rows_of(step), twin(step, fresh), twin(step, step->times),
                                      twin(step, step->rates), recent_ring(step, layer)};
    DISPATCH(step, p, &takt_vk_keep_inputs_shader, {groups_for(fresh.width), most_rows(step)});
}

static void gated_convolution(takt_step *step, size_t layer, takt_vectors out, takt_vectors in,
                              const float *weights) {
    const takt_vectors fresh = takt_columns(in, 0, out.width);
    const struct gpu_convolution p = {rows_of(step),
                                      address(step, weights),
                                      twin(step, out),
                                      twin(step, fresh),
                                      twin(step, takt_columns(in, out.width, out.width)),
                                      recent_ring(step, layer)};
    begin_mixer(step);
    by_columns(step, fresh, takt_columns(in, 2 * out.width, out.width),
               (struct gpu_columns){.operation = GPU_MULTIPLY});
    DISPATCH(step, p, &takt_vk_convolution_shader, {groups_for(out.width), most_rows(step)});
    keep_inputs(step, layer, fresh);
    note_time(step);
}

static void delta_net(takt_step *step, size_t layer, takt_vectors out,
                      const takt_delta_weights *weights) {
    const size_t size = step->shape.delta_head_size;
    const struct gpu_delta_gates gates = {rows_of(step), address(step, weights->fades),
                                          address(step, weights->times), twin(step, step->times),
                                          twin(step, step->rates)};
    const struct gpu_delta p = {
        .rows = rows_of(step),
        .weights = address(step, weights->taps),
        .to = twin(step, out),
        .fresh = twin(step, step->delta_inputs),
        .decays = gates.times,
        .rates = gates.rates,
        .ring = recent_ring(step, layer),
        .memories_offset =
            (uint32_t)(step->state.memories_offset + layer * out.width * size * sizeof(float)),
        .key_heads = (uint32_t)step->shape.delta_key_heads,
        .query_length = 1 / sqrtf((float)size),
    };
    takt_vk_constants constants = step->gpu->recorder.arithmetic;
    constants.head_size = (uint32_t)size;

    begin_mixer(step);
    DISPATCH(step, gates, &takt_vk_delta_gates_shader,
             {groups_for(step->times.width), most_rows(step)});
    DISPATCH(step, p, &takt_vk_delta_net_shader, {out.width / GPU_DELTA_COLUMNS, most_rows(step)},
             &constants);
    keep_inputs(step, layer, step->delta_inputs);
    normalize(step, out, out, weights->norm, size, step->delta_gates);
    note_time(step);
}

static void recall_hidden(takt_step *step, takt_vectors out, takt_vectors hidden) {
    const gpu_ring ring = {(uint32_t)step->state.hidden_offset, (uint32_t)step->state.hidden_rows,
                           (uint32_t)hidden.width};
    const struct gpu_hidden p = {rows_of(step), twin(step, hidden), twin(step, out), ring};
    DISPATCH(step, p, &takt_vk_hidden_shader, {groups_for(hidden.width), most_rows(step)});
}

static void keep_hidden(takt_step *step, takt_vectors hidden) {
    recall_hidden(step, (takt_vectors){0}, hidden);
}

const takt_backend takt_vk_backend = {
    .embed = embed,
    .rmsnorm = rmsnorm,
    .add = add,
    .scale = scale,
    .gate = gate,
    .split_gates = split_gates,
    .rope = rope,
    .drop_unread_rows = drop_unread_rows,
    .multiply = multiply,
    .kv_append = kv_append,
    .attention = attention,
    .gated_convolution = gated_convolution,
    .delta_net = delta_net,
    .recall_hidden = recall_hidden,
    .keep_hidden = keep_hidden,
    .run = takt_vk_run_pass,
    .logits = takt_vk_logits,
    .some_logits = takt_vk_some_logits,
    .logits_of = takt_vk_logits_of,
    .shortlist_of = takt_vk_shortlist_of,
    .hidden_of = takt_vk_hidden_of,
    .copy = takt_vk_copy_twin,
};
