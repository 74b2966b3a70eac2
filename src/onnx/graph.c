#include "onnx/graph.h"

static const char *const input_names[TAKT_ONNX_INPUT_COUNT] = {
    [TAKT_ONNX_TOKENS] = "input_ids",
    [TAKT_ONNX_MASK] = "attention_mask",
    [TAKT_ONNX_SEGMENTS] = "token_type_ids",
};

/* Of those that a model has, the first is used. */
static const struct {
    const char *name;
    takt_onnx_output output;
} known_outputs[] = {
    {"logits", TAKT_ONNX_LOGITS},
    {"sentence_embedding", TAKT_ONNX_EMBEDDING},
    {"last_hidden_state", TAKT_ONNX_STATES},
    {"token_embeddings", TAKT_ONNX_STATES},
};

typedef struct port_name {
    char text[64];
} port_name;

static takt_status read_name(const takt_onnx_session *session, ort_name_fn *get, size_t index,
                             port_name *name, takt_error *error) {
    const takt_ort *ort = &session->ort;
    ort_allocator *allocator = NULL;
    char *text = NULL;
    TAKT_ORT_TRY(ort, GetAllocatorWithDefaultOptions(&allocator), error);
    TAKT_TRY(takt_ort_check(ort, get(session->handle, index, allocator, &text), "go on", error));
    (void)snprintf(name->text, sizeof name->text, "%s", text);
    TAKT_ORT_TRY(ort, AllocatorFree(allocator, text), error);
    return TAKT_OK;
}

typedef struct tensor_form {
    int element_type;
    size_t rank;
    int64_t lengths[3]; /* Negative where the model leaves one open. */
} tensor_form;

/* `shape` is NULL for what is not a tensor. */
static takt_status read_form(const takt_ort *ort, const ort_shape *shape, tensor_form *form,
                             takt_error *error) {
    *form = (tensor_form){0};
    if (!shape)
        return TAKT_OK;
    TAKT_ORT_TRY(ort, GetTensorElementType(shape, &form->element_type), error);
    TAKT_ORT_TRY(ort, GetDimensionsCount(shape, &form->rank), error);
    if (form->rank <= TAKT_COUNT(form->lengths))
        TAKT_ORT_TRY(ort, GetDimensions(shape, form->lengths, form->rank), error);
    return TAKT_OK;
}

/* ---- Opening ---- */

static takt_status read_input_form(const takt_onnx_session *session, size_t index,
                                   tensor_form *form, takt_error *error) {
    const takt_ort *ort = &session->ort;
    ort_type *type = NULL;
    const ort_shape *shape = NULL;
    TAKT_ORT_TRY(ort, SessionGetInputTypeInfo(session->handle, index, &type), error);
    ort->call->ReleaseStatus(ort->call->CastTypeInfoToTensorInfo(type, &shape));
    const takt_status status = read_form(ort, shape, form, error);
    ort->call->ReleaseTypeInfo(type);
    return status;
}

static takt_status read_input(takt_onnx_graph *graph, size_t index, takt_error *error) {
    const takt_onnx_session *session = graph->session;
    port_name name;
    TAKT_TRY(read_name(session, session->ort.call->SessionGetInputName, index, &name, error));
    size_t input = 0;
    while (input < TAKT_ONNX_INPUT_COUNT && strcmp(name.text, input_names[input]) != 0)
        input++;
    if (input == TAKT_ONNX_INPUT_COUNT)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the ONNX model has the input \"%s\", but takt gives only input_ids, "
                         "attention_mask and token_type_ids",
                         name.text);

    tensor_form form;
    TAKT_TRY(read_input_form(session, index, &form, error));
    const bool is_whole =
        form.element_type == TAKT_ORT_INT32 || form.element_type == TAKT_ORT_INT64;
    if (!is_whole || form.rank != 2 || form.lengths[0] > 1)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the ONNX model's %s does not take one row of 32-bit or 64-bit integers",
                         name.text);
    graph->inputs[input].element_type = form.element_type;
    if (form.lengths[1] > 0)
        graph->fixed_tokens = (size_t)form.lengths[1];
    return TAKT_OK;
}

static takt_status read_inputs(takt_onnx_graph *graph, size_t most_tokens, takt_error *error) {
    size_t count = 0;
    TAKT_ORT_TRY(&graph->session->ort, SessionGetInputCount(graph->session->handle, &count), error);
    for (size_t i = 0; i < count; i++)
        TAKT_TRY(read_input(graph, i, error));

    if (!graph->inputs[TAKT_ONNX_TOKENS].element_type)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, "the ONNX model has no input_ids");
    if (graph->fixed_tokens > 0 && !graph->inputs[TAKT_ONNX_MASK].element_type)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the ONNX model has a fixed length, but no attention_mask for padding");
    if (graph->fixed_tokens > most_tokens)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the ONNX model always reads %zu tokens, so its limit cannot be %zu",
                         graph->fixed_tokens, most_tokens);
    return TAKT_OK;
}

static takt_status choose_output(takt_onnx_graph *graph, bool wants_states, takt_error *error) {
    const takt_onnx_session *session = graph->session;
    size_t count = 0;
    TAKT_ORT_TRY(&session->ort, SessionGetOutputCount(session->handle, &count), error);

    char offered[200] = "";
    size_t best = TAKT_COUNT(known_outputs);
    for (size_t i = 0; i < count; i++) {
        port_name name;
        TAKT_TRY(read_name(session, session->ort.call->SessionGetOutputName, i, &name, error));
        takt_append_name(offered, sizeof offered, name.text);
        for (size_t row = 0; row < best; row++) {
            const bool will_do = !wants_states || known_outputs[row].output == TAKT_ONNX_STATES;
            if (will_do && strcmp(name.text, known_outputs[row].name) == 0)
                best = row;
        }
    }
    if (best == TAKT_COUNT(known_outputs))
        return takt_fail(
            error, TAKT_ERR_UNSUPPORTED,
            "the ONNX model gives %s, but %s last_hidden_state or token_embeddings", offered,
            wants_states ? "a choice of pooling needs" : "takt needs logits, sentence_embedding,");
    graph->output = known_outputs[best].output;
    graph->output_name = known_outputs[best].name;
    return TAKT_OK;
}

takt_status takt_onnx_graph_open(takt_onnx_graph *graph, const takt_onnx_session *session,
                                 size_t most_tokens, bool wants_states, takt_arena *arena,
                                 takt_error *error) {
    *graph = (takt_onnx_graph){.session = session};
    TAKT_TRY(read_inputs(graph, most_tokens, error));
    for (size_t input = 0; input < TAKT_ONNX_INPUT_COUNT; input++) {
        graph->inputs[input].values = takt_arena_alloc(arena, most_tokens, sizeof(int64_t));
        if (!graph->inputs[input].values)
            return takt_fail_memory(error, "loading the ONNX model");
    }
    return choose_output(graph, wants_states, error);
}

/* ---- Running ---- */

static void set_input(takt_onnx_graph *graph, takt_onnx_input input, size_t at, int32_t value) {
    if (graph->inputs[input].element_type == TAKT_ORT_INT32)
        ((int32_t *)graph->inputs[input].values)[at] = value;
    else
        ((int64_t *)graph->inputs[input].values)[at] = value;
}

static ort_fault *run(const takt_onnx_graph *graph, size_t length, ort_tensor **output) {
    const takt_ort *ort = &graph->session->ort;
    const int64_t lengths[] = {1, (int64_t)length};
    const char *names[TAKT_ONNX_INPUT_COUNT];
    ort_tensor *tensors[TAKT_ONNX_INPUT_COUNT] = {0};
    size_t count = 0;
    ort_fault *fault = NULL;
    for (size_t input = 0; input < TAKT_ONNX_INPUT_COUNT && !fault; input++) {
        if (!graph->inputs[input].element_type)
            continue;
        names[count] = input_names[input];
        fault = ort->call->CreateTensorWithDataAsOrtValue(
            ort->main_memory, graph->inputs[input].values, length * sizeof(int64_t), lengths,
            TAKT_COUNT(lengths), graph->inputs[input].element_type, &tensors[count++]);
    }
    if (!fault)
        fault =
            ort->call->Run(graph->session->handle, NULL, names, (const ort_tensor *const *)tensors,
                           count, &graph->output_name, 1, output);
    for (size_t i = 0; i < count; i++)
        ort->call->ReleaseValue(tensors[i]);
    return fault;
}

static takt_status read_result(const takt_onnx_graph *graph, size_t length,
                               takt_onnx_result *result, takt_error *error) {
    const takt_ort *ort = &graph->session->ort;
    ort_shape *shape = NULL;
    tensor_form form;
    TAKT_ORT_TRY(ort, GetTensorTypeAndShape(result->tensor, &shape), error);
    const takt_status status = read_form(ort, shape, &form, error);
    ort->call->ReleaseTensorTypeAndShapeInfo(shape);
    TAKT_TRY(status);

    const bool by_token = graph->output == TAKT_ONNX_STATES;
    const size_t rank = by_token ? 3 : 2;
    const int64_t width = form.lengths[rank - 1];
    const bool has_rows = form.lengths[0] == 1 && (!by_token || form.lengths[1] == (int64_t)length);
    if (form.element_type != TAKT_ORT_FLOAT || form.rank != rank || !has_rows || width < 1 ||
        width > TAKT_MAX_WIDTH)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the ONNX model's %s is not a row of 32-bit floats for each %s",
                         graph->output_name, by_token ? "token" : "text");
    void *values = NULL;
    TAKT_ORT_TRY(ort, GetTensorMutableData(result->tensor, &values), error);
    result->values = values;
    result->width = (size_t)width;
    return TAKT_OK;
}

takt_status takt_onnx_graph_run(takt_onnx_graph *graph, const takt_token *tokens, size_t count,
                                takt_onnx_result *result, takt_error *error) {
    *result = (takt_onnx_result){0};
    const size_t length = takt_max(count, graph->fixed_tokens);
    /* The mask hides the padding, so any token will do for it. One text is all segment 0. */
    for (size_t at = 0; at < length; at++) {
        set_input(graph, TAKT_ONNX_TOKENS, at, at < count ? tokens[at] : 0);
        set_input(graph, TAKT_ONNX_MASK, at, at < count);
    }
    ort_fault *fault = run(graph, length, &result->tensor);
    TAKT_TRY(takt_ort_check(&graph->session->ort, fault, "run the model", error));
    return read_result(graph, length, result, error);
}

void takt_onnx_result_free(const takt_onnx_graph *graph, takt_onnx_result *result) {
    graph->session->ort.call->ReleaseValue(result->tensor);
    *result = (takt_onnx_result){0};
}
