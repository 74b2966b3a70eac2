#include "model/blanks.h"

/* A trained norm may have a few zeros, but not so many in a row. */
enum { NORM_TAIL = 32 };

typedef struct search {
    const takt_description *model;
    takt_weights *weights;
    size_t trained_tokens;
    float *row;
} search;

static bool all_equal(const float *values, size_t count, float value) {
    for (size_t i = 0; i < count; i++)
        if (values[i] != value)
            return false;
    return true;
}

/* One value throughout, since zero bytes are -1 in packed ternary weights. */
static bool is_blank_row(const search *s, const takt_matrix *matrix, size_t row) {
    const uint8_t *tile = matrix->tiles + row / TAKT_TILE_ROWS * matrix->tile_bytes;
    takt_tile_row_to_floats(matrix->form, tile, row % TAKT_TILE_ROWS, matrix->columns, s->row);
    return all_equal(s->row, matrix->columns, s->row[0]);
}

static bool has_blank_last_row(const search *s, const takt_matrix *matrix) {
    return is_blank_row(s, matrix, matrix->rows - 1);
}

static bool norm_ends_in_zeros(const search *s, const takt_tensor *tensor, size_t most) {
    const float *norm = *(const float **)takt_tensor_place(tensor, s->weights);
    const size_t columns = tensor->source->columns;
    const size_t count = takt_min(columns, most);
    return all_equal(norm + columns - count, count, 0);
}

/* A projection of zeros is how a block is switched off, so only the others tell of a hole. */
static bool is_blank(const search *s, const takt_tensor *tensor) {
    if (tensor->is_bias || takt_tensor_is_projection(tensor))
        return false;
    if (!tensor->is_matrix)
        return takt_role_is_norm(tensor->role) && norm_ends_in_zeros(s, tensor, SIZE_MAX);
    const takt_matrix *matrix = takt_tensor_place(tensor, s->weights);
    for (size_t row = 0; row < matrix->rows; row++)
        if (!is_blank_row(s, matrix, row))
            return false;
    return true;
}

static bool has_blank_tail(const search *s, const takt_tensor *tensor) {
    if (!tensor->is_matrix)
        return takt_role_is_norm(tensor->role) && norm_ends_in_zeros(s, tensor, NORM_TAIL);
    const takt_matrix *matrix = takt_tensor_place(tensor, s->weights);
    if (tensor->role == TAKT_ROLE_EMBEDDING || tensor->role == TAKT_ROLE_HEAD)
        return is_blank_row(s, matrix, s->trained_tokens - 1);
    const bool is_half = tensor->role == TAKT_ROLE_GATE || tensor->role == TAKT_ROLE_UP;
    if (!is_half || takt_tensor_is_plain(&s->model->config, tensor))
        return has_blank_last_row(s, matrix);
    /* A feed-forward layer that was padded to a round width has zeros in both. */
    const takt_layer *layer = &s->weights->layers[tensor->layer];
    const takt_matrix *partner = tensor->role == TAKT_ROLE_GATE ? &layer->up : &layer->gate;
    return has_blank_last_row(s, matrix) &&
           (!has_blank_last_row(s, partner) || is_blank_row(s, matrix, 0));
}

/* Writers order their tensors as they like. Biases are left out, since they may be all zeros. */
static const takt_tensor *last_tensor_in(const takt_description *model, const takt_file *file) {
    const takt_tensor *last = NULL;
    for (size_t i = 0; i < model->tensor_count; i++) {
        const takt_tensor *tensor = &model->tensors[i];
        if (tensor->source->file == file && !tensor->is_bias &&
            (!last || tensor->source->offset > last->source->offset))
            last = tensor;
    }
    return last;
}

static takt_status fail_blank(const takt_tensor *tensor, const char *part, takt_error *error) {
    return takt_fail_check(error, "weights", "%s tensor %s is blank; was %s copied to its end?",
                           part, tensor->source->name, tensor->source->file->path);
}

takt_status takt_refuse_blanks(const takt_description *model, const takt_packed *packed,
                               takt_weights *weights, size_t trained_tokens, float *row,
                               takt_error *error) {
    const search s = {model, weights, trained_tokens, row};
    for (size_t i = 0; i < model->tensor_count; i++) {
        takt_packed_forget(packed);
        if (is_blank(&s, &model->tensors[i]))
            return fail_blank(&model->tensors[i], "all of", error);
    }
    for (size_t i = 0; i < model->source.file_count; i++) {
        takt_packed_forget(packed);
        const takt_tensor *last = last_tensor_in(model, &model->source.files[i]);
        if (last && has_blank_tail(&s, last))
            return fail_blank(last, "the end of", error);
    }
    return TAKT_OK;
}
