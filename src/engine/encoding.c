#include "engine/encoding.h"

#include <math.h>

#include "engine/picture.h"

/* A step ends even if the clock stands still. */
enum { MOST_STEP_SLICES = 1024 };

static size_t tile_tokens(const takt_model *model) {
    return takt_tower_outputs(&model->config.tower);
}

static size_t count_picture_tokens(const takt_sequence *sequence, size_t start, size_t end) {
    size_t count = 0;
    for (size_t position = start; position < end; position++)
        count += takt_is_picture_token(sequence->tokens[position]);
    return count;
}

static bool has_tile(const takt_request *request, size_t tile) {
    const takt_encoding *encoding = &request->model->encoding;
    return encoding->owner == request && encoding->tile == tile &&
           takt_tower_is_done(&encoding->tower);
}

size_t takt_encoded_rows(const takt_request *request) {
    if (request->hearing.spectrogram)
        return request->shared.has_heard ? SIZE_MAX : 0;
    const takt_sequence *sequence = &request->sequence;
    if (request->options.picture_count == 0)
        return SIZE_MAX;
    size_t passed = count_picture_tokens(sequence, 0, sequence->computed_count);
    for (size_t position = sequence->computed_count; position < request->prompt_count; position++)
        if (takt_is_picture_token(sequence->tokens[position]) &&
            !has_tile(request, passed++ / tile_tokens(request->model)))
            return position - sequence->computed_count;
    return SIZE_MAX;
}

static takt_tower_input input_of(const takt_request *request, size_t tile) {
    if (request->hearing.spectrogram)
        return (takt_tower_input){.spectrogram = request->hearing.spectrogram,
                                  .state = request->sequence.state->bytes};
    takt_picture *const *picture = request->pictures;
    for (; tile >= (*picture)->info.tiles; picture++)
        tile -= (*picture)->info.tiles;
    return takt_picture_tile(*picture, tile);
}

void takt_encoding_plan(takt_request *request, double limit_ns) {
    takt_model *model = request->model;
    takt_encoding *encoding = &model->encoding;
    const takt_sequence *sequence = &request->sequence;
    const size_t tile =
        count_picture_tokens(sequence, 0, sequence->computed_count) / tile_tokens(model);
    if (encoding->owner != request || encoding->tile != tile) {
        encoding->owner = request;
        encoding->tile = tile;
        encoding->tower.input = input_of(request, tile);
        takt_tower_restart(&encoding->tower);
    }
    encoding->request = request;
    encoding->until_ns = model->step_start_ns + (uint64_t)fmax(limit_ns, 0);
    request->shared.is_encoding = true;
    request->shared.has_stream = true;
}

void takt_encoding_run(takt_model *model) {
    takt_encoding *encoding = &model->encoding;
    const uint64_t start_ns = model->runtime->now_ns();
    uint64_t now_ns = start_ns;
    do {
        const uint64_t before_ns = now_ns;
        takt_tower_run_slice(&encoding->tower);
        now_ns = model->runtime->now_ns();
        encoding->slices++;
        encoding->longest_ns = takt_max(encoding->longest_ns, now_ns - before_ns);
    } while (!takt_tower_is_done(&encoding->tower) && encoding->slices < MOST_STEP_SLICES &&
             now_ns + takt_max(encoding->longest_ns, (uint64_t)encoding->longest_slice_ns) <=
                 encoding->until_ns);
    encoding->spent_ns = now_ns - start_ns;
}

void takt_encoding_publish(takt_model *model) {
    takt_encoding *encoding = &model->encoding;
    encoding->was_at_work = encoding->request != NULL;
    if (!encoding->request)
        return;
    /* A layer's two stages take turns, and the second's slices are much the longer. */
    const double fading = pow(0.98, (double)encoding->slices);
    encoding->longest_slice_ns =
        fmax((double)encoding->longest_ns, fading * encoding->longest_slice_ns);
    const double mean_ns = (double)encoding->spent_ns / (double)encoding->slices;
    const double kept = encoding->mean_slice_ns > 0 ? fading : 0;
    encoding->mean_slice_ns = kept * encoding->mean_slice_ns + (1 - kept) * mean_ns;

    encoding->request->shared.has_heard = takt_tower_is_done(&encoding->tower);
    encoding->request->shared.is_encoding = false;
    encoding->request = NULL;
    encoding->slices = 0;
    encoding->spent_ns = 0;
    encoding->longest_ns = 0;
}

void takt_encoding_forget(takt_request *request) {
    takt_encoding *encoding = &request->model->encoding;
    request->shared.has_heard = false;
    if (encoding->owner == request)
        encoding->owner = NULL;
}

double takt_encoding_left_ns(const takt_request *request, size_t position) {
    const takt_model *model = request->model;
    size_t jobs = request->hearing.spectrogram && !request->shared.has_heard;
    if (request->options.picture_count > 0)
        jobs = takt_divide_up(
            count_picture_tokens(&request->sequence, position, request->prompt_count),
            tile_tokens(model));
    if (jobs == 0)
        return 0;
    return (double)(jobs * takt_tower_slice_count(&model->config.tower)) *
           model->encoding.mean_slice_ns;
}

void takt_encoding_fill_rows(const takt_request *request, takt_row *rows, size_t row_count) {
    if (request->options.picture_count == 0 || rows->position >= request->prompt_count)
        return;
    const takt_model *model = request->model;
    size_t passed = count_picture_tokens(&request->sequence, 0, rows->position);
    for (takt_row *row = rows; row < rows + row_count; row++)
        if (takt_is_picture_token(row->token))
            row->embedding =
                takt_vector(model->encoding.tower.embeddings, passed++ % tile_tokens(model));
}
