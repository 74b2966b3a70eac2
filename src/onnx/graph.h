/* A loaded model's inputs and outputs: tokens go in, and one tensor of floats comes out. */
#ifndef TAKT_ONNX_GRAPH_H
#define TAKT_ONNX_GRAPH_H

#include "onnx/session.h"

typedef enum takt_onnx_input {
    TAKT_ONNX_TOKENS,
    TAKT_ONNX_MASK,
    TAKT_ONNX_SEGMENTS,
    TAKT_ONNX_INPUT_COUNT
} takt_onnx_input;

typedef enum takt_onnx_output {
    TAKT_ONNX_LOGITS,    /* [1][labels] */
    TAKT_ONNX_EMBEDDING, /* [1][dimensions] */
    TAKT_ONNX_STATES,    /* [1][tokens][dimensions] */
} takt_onnx_output;

typedef struct takt_onnx_graph {
    const takt_onnx_session *session;
    struct {
        int element_type; /* 0 if the model has no such input. */
        void *values;
    } inputs[TAKT_ONNX_INPUT_COUNT];
    /* 0, unless the model takes only this many, as NPUs want. Shorter texts are padded. */
    size_t fixed_tokens;
    takt_onnx_output output;
    const char *output_name;
} takt_onnx_graph;

/* With `wants_states`, no other kind of output will do. */
takt_status takt_onnx_graph_open(takt_onnx_graph *graph, const takt_onnx_session *session,
                                 size_t most_tokens, bool wants_states, takt_arena *arena,
                                 takt_error *error);

typedef struct takt_onnx_result {
    const float *values; /* A row of `width`, or one for each token. */
    size_t width;
    ort_tensor *tensor;
} takt_onnx_result;

/* There is at least one token. Free the result whether or not this succeeds. */
takt_status takt_onnx_graph_run(takt_onnx_graph *graph, const takt_token *tokens, size_t count,
                                takt_onnx_result *result, takt_error *error);
void takt_onnx_result_free(const takt_onnx_graph *graph, takt_onnx_result *result);

#endif
