/* Runs the output head for as much of a step as turns out to be needed. A row after a rejected
 * draft needs nothing, and one whose format allows few tokens needs only theirs. */
#include "engine/logits.h"

#include "engine/readout.h"

/* With more of the head than one part in so many, it is better shared with other rows. */
enum { FEW_TILES_IN = 8 };

typedef struct head_run {
    takt_model *model;
    /* The rows whose logits are at hand, in order. */
    size_t rows[TAKT_MOST_GPU_LOGIT_ROWS];
    size_t count;
} head_run;

static takt_request *const *owner_of(const takt_row *row, takt_request *const *from) {
    while ((*from)->sequence.pages != row->pages)
        from++;
    return from;
}

static bool may_skip_tokens(const takt_request *request, const takt_row *row) {
    return request->progress.cursor.format && !request->options.hash_logits &&
           row->position + 1 >= request->prompt_count;
}

/* Known from drafting, before the row's turn has come for a mask. */
static bool is_forced(const takt_request *request, const takt_row *row) {
    const takt_draft *draft = &request->draft;
    const size_t index = row->position + 1 - request->sequence.token_count;
    return may_skip_tokens(request, row) && index < draft->guessed_count &&
           draft->guesses[index].of[TAKT_DRAFTER_FORCED].token != TAKT_NO_TOKEN;
}

/* Takes the later rows along that will probably need the whole head too. */
static void run_whole_head(head_run *run, size_t first, takt_request *const *owner) {
    takt_step *step = &run->model->step;
    run->rows[0] = first;
    run->count = 1;
    for (size_t row = first + 1; row < step->row_count && run->count < step->logit_rows; row++) {
        owner = owner_of(&step->rows[row], owner);
        if (!takt_is_readout(*owner) && !is_forced(*owner, &step->rows[row]))
            run->rows[run->count++] = row;
    }
    takt_matmul_logits(step, run->rows, run->count, &run->model->weights.head);
    run->model->work.logit_rows += run->count;
}

static bool allows_few(const takt_sampler *sampler) {
    const size_t tile_count = takt_divide_up(sampler->vocabulary, TAKT_TILE_ROWS);
    size_t allowed_tiles = 0;
    for (size_t tile = 0; tile < tile_count; tile++)
        allowed_tiles += takt_mask_has_tile(sampler->mask, tile);
    return allowed_tiles * FEW_TILES_IN <= tile_count;
}

static void deliver_row(head_run *run, size_t row, takt_request *const *owner) {
    takt_model *model = run->model;
    takt_step *step = &model->step;
    takt_request *request = *owner;
    bool is_partial = false;
    if (takt_is_masked(request)) {
        const uint64_t start_ns = takt_os_now_ns();
        takt_format_mask(&request->progress.cursor, model->sampler.vocabulary, model->sampler.mask);
        is_partial = may_skip_tokens(request, &step->rows[row]) && allows_few(&model->sampler);
        model->mask_ns += takt_os_now_ns() - start_ns;
    }

    for (size_t slot = 0; slot < run->count; slot++) {
        if (run->rows[slot] == row) {
            takt_request_take_logits(request, slot);
            return;
        }
    }
    /* The first slot's row has had its turn, so that slot is free. */
    if (is_partial)
        takt_matmul_some_logits(step, row, model->sampler.mask, &model->weights.head);
    else
        run_whole_head(run, row, owner);
    takt_request_take_logits(request, 0);
}

/* A drafted row counts only if its token is the one that has just been generated. */
static bool wants_row(const takt_request *request, const takt_row *row) {
    const takt_request_progress *progress = &request->progress;
    return progress->finish == TAKT_FINISH_NONE && progress->failure == TAKT_OK &&
           progress->position == row->position + 1 &&
           request->sequence.tokens[row->position] == row->token;
}

void takt_deliver_logits(takt_model *model) {
    head_run run = {model};
    takt_request *const *owner = model->batch;
    model->work.logit_rows = 0;
    for (size_t row = 0; row < model->step.row_count; row++) {
        owner = owner_of(&model->step.rows[row], owner);
        if (!wants_row(*owner, &model->step.rows[row]))
            continue;
        if (takt_is_readout(*owner))
            takt_readout_take_row(*owner, row);
        else
            deliver_row(&run, row, owner);
    }
}
