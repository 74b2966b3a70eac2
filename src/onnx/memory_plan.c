#include "onnx/memory_plan.h"

#include "onnx/provider.h"

enum {
    LIBRARY_BYTES = 40 * 1024 * 1024,
    PROVIDER_BYTES = 128 * 1024 * 1024,
    NODE_BYTES = 8 * 1024,
    THREAD_BYTES = 1024 * 1024,
    LEAST_WORK_BYTES = 1024 * 1024,
};

/* ---- A census of the file, which is a protocol buffer. It reads no weights. ---- */

/* The numbers of the fields that we look at, and of the types that they name. */
enum {
    MODEL_GRAPH = 7,
    GRAPH_NODE = 1,
    GRAPH_WEIGHT = 5,
    TENSOR_LENGTHS = 1,
    TENSOR_TYPE = 2,
    TYPE_UINT8 = 2,
    TYPE_INT8 = 3,
    TYPE_INT64 = 7,
    TYPE_DOUBLE = 11,
};

enum { WIRE_NUMBER = 0, WIRE_8_BYTES = 1, WIRE_SIZED = 2, WIRE_4_BYTES = 5 };

/* More than any encoder has, and small enough that no sum or product here overflows. */
static const uint64_t most_elements = UINT64_C(1) << 31;
static const size_t most_fields = 1000000;

typedef struct census {
    const takt_file *file;
    size_t fields;
    size_t nodes;
    size_t weight_bytes;
} census;

typedef struct span {
    size_t at;
    size_t end;
} span;

typedef struct field {
    uint64_t number;
    bool is_sized;
    uint64_t value;
    span content;
} field;

static bool read_number(census *counts, span *rest, uint64_t *value) {
    uint8_t bytes[10];
    const size_t size = takt_min(sizeof bytes, rest->end - rest->at);
    if (++counts->fields > most_fields ||
        takt_file_read(counts->file, rest->at, bytes, size, NULL) != TAKT_OK)
        return false;
    *value = 0;
    for (size_t i = 0; i < size; i++) {
        *value |= (uint64_t)(bytes[i] & 0x7F) << 7 * i;
        rest->at++;
        if (bytes[i] < 0x80)
            return true;
    }
    return false;
}

static bool read_field(census *counts, span *rest, field *found) {
    uint64_t tag = 0;
    if (!read_number(counts, rest, &tag))
        return false;
    const uint64_t wire = tag & 7;
    *found = (field){.number = tag >> 3, .is_sized = wire == WIRE_SIZED};
    if (wire == WIRE_NUMBER)
        return read_number(counts, rest, &found->value);

    uint64_t size = wire == WIRE_8_BYTES ? 8 : 4;
    const bool is_known = found->is_sized ? read_number(counts, rest, &size)
                                          : wire == WIRE_8_BYTES || wire == WIRE_4_BYTES;
    if (!is_known || size > rest->end - rest->at)
        return false;
    found->content = (span){rest->at, rest->at + size};
    rest->at += size;
    return true;
}

static bool multiply(uint64_t *elements, uint64_t length) {
    *elements *= length;
    return length <= most_elements && *elements <= most_elements;
}

/* A writer gives each length a field of its own, or packs them into one. */
static bool multiply_lengths(census *counts, field lengths, uint64_t *elements) {
    if (!lengths.is_sized)
        return multiply(elements, lengths.value);
    while (lengths.content.at < lengths.content.end)
        if (!read_number(counts, &lengths.content, &lengths.value) ||
            !multiply(elements, lengths.value))
            return false;
    return true;
}

/* The CPU widens half floats before it computes with them. */
static size_t element_bytes(uint64_t type) {
    if (type == TYPE_UINT8 || type == TYPE_INT8)
        return 1;
    return type == TYPE_INT64 || type == TYPE_DOUBLE ? 8 : 4;
}

/* By its shape, since its values may lie in another file. */
static bool count_weight(census *counts, span rest) {
    uint64_t elements = 1;
    uint64_t type = 0;
    while (rest.at < rest.end) {
        field found;
        if (!read_field(counts, &rest, &found))
            return false;
        if (found.number == TENSOR_LENGTHS && !multiply_lengths(counts, found, &elements))
            return false;
        if (found.number == TENSOR_TYPE)
            type = found.value;
    }
    counts->weight_bytes += elements * element_bytes(type);
    return true;
}

static bool count_graph(census *counts, span rest) {
    while (rest.at < rest.end) {
        field found;
        if (!read_field(counts, &rest, &found))
            return false;
        if (found.number == GRAPH_WEIGHT && !count_weight(counts, found.content))
            return false;
        if (found.number == GRAPH_NODE) {
            counts->nodes++;
            /* It may hold a constant. */
            counts->weight_bytes += found.content.end - found.content.at;
        }
    }
    return true;
}

static bool count_model(census *counts) {
    span rest = {0, counts->file->size};
    while (rest.at < rest.end) {
        field found;
        if (!read_field(counts, &rest, &found))
            return false;
        if (found.number == MODEL_GRAPH && !count_graph(counts, found.content))
            return false;
    }
    return counts->nodes > 0;
}

/* ---- The plan ---- */

/* A layer's tensors are freed before the next layer's are made. These counts of each kind cover
 * graphs whose attention is not fused, and the gaps between tensors. */
static size_t work_bytes(const takt_onnx_folder *folder, size_t tokens) {
    const size_t scores = folder->heads * tokens * tokens;
    const size_t values = 4 * scores + tokens * (4 * folder->inner_size + 12 * folder->hidden_size);
    return takt_round_up(values * sizeof(float) + LEAST_WORK_BYTES, TAKT_MIB);
}

takt_status takt_onnx_plan_memory(takt_onnx_plan *plan, const takt_onnx_folder *folder,
                                  size_t tokens, const takt_encoder_options *options,
                                  takt_error *error) {
    takt_file file;
    TAKT_TRY(takt_file_open(&file, folder->model_path.text, error));
    census counts = {.file = &file};
    const bool is_whole = count_model(&counts);
    const size_t file_bytes = file.size;
    takt_file_close(&file);
    if (!is_whole)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is not an ONNX model, or is cut short",
                         folder->model_path.text);

    /* Repacking pads a matrix, and for a moment holds it twice. */
    const size_t weights = takt_max(counts.weight_bytes, file_bytes);
    plan->weight_bytes = weights + weights / 8;
    plan->work_bytes = work_bytes(folder, tokens);
    plan->library_bytes =
        LIBRARY_BYTES + counts.nodes * NODE_BYTES + options->threads * THREAD_BYTES;
    size_t loading_bytes = weights;
    /* Another provider is a large library too, and converts the model to a form of its own. */
    if (!takt_provider_is_cpu(options->provider)) {
        plan->library_bytes += PROVIDER_BYTES;
        loading_bytes += 3 * weights;
    }
    plan->steady_bytes = plan->library_bytes + plan->weight_bytes + plan->work_bytes;
    plan->peak_bytes =
        plan->library_bytes + plan->weight_bytes + takt_max(plan->work_bytes, loading_bytes);
    return TAKT_OK;
}
