#include "engine/holdings.h"

#include "engine/picture.h"

enum {
    /* A kept state costs a copy and a step, and so must save more than a few tokens. */
    LEAST_SAVED_TOKENS = 32,
    MOST_OPENING_TOKENS = 16,
};

typedef struct reuse {
    size_t paged_count;    /* The tokens whose pages are cached. */
    takt_page_match pages; /* Of those, the ones that it can go on from. */
    takt_state *state;
} reuse;

/* A token whose logits are still wanted has to be computed. */
static size_t reusable_tokens(const takt_request *request) {
    if (!request->options.reuse_prefix && !request->shared.has_started)
        return 0;
    return request->shared.published_position - 1;
}

static reuse find_reuse(const takt_request *request) {
    const takt_model *model = request->model;
    const takt_sequence *sequence = &request->sequence;
    const takt_page_match matched =
        takt_pages_match(&model->pages, sequence, reusable_tokens(request));
    const size_t paged_count = takt_surely_same_tokens(sequence->tokens, matched.token_count);
    if (model->states.count == 0)
        return (reuse){paged_count, takt_page_match_cut(matched, paged_count)};
    takt_state *state = takt_states_find(&model->states, sequence, paged_count);
    const size_t count = state ? state->name.token_count : 0;
    return (reuse){paged_count, takt_page_match_cut(matched, count), state};
}

size_t takt_cached_tokens(const takt_request *request) {
    return find_reuse(request).pages.token_count;
}

/* ---- Marks: where a prompt's state is worth keeping ---- */

/* It is there only to leave its prompt in the cache. */
static bool is_preloading(const takt_request *request) {
    return request->options.pin ||
           (request->options.max_tokens == 0 && request->options.score_from == TAKT_UNLIMITED);
}

/* Some templates open an answer with words that they leave out once it is history. So the next
 * turn is sure to share the prompt only as far as its last control token. */
static size_t end_mark(const takt_request *request) {
    const size_t last = request->prompt_count - 1;
    if (is_preloading(request))
        return last;
    const takt_bpe *bpe = request->model->tokenizer.bpe;
    for (size_t end = last; end > 0 && last - end < MOST_OPENING_TOKENS; end--)
        if (takt_bpe_is_control(bpe, request->sequence.tokens[end - 1]))
            return end;
    return last;
}

/* Where a prompt leaves the cached pages, a third may well leave them too. */
static void set_marks(takt_request *request, reuse found) {
    const takt_model *model = request->model;
    size_t *marks = request->shared.marks;
    marks[0] = marks[1] = 0;
    const bool wants_marks = request->options.reuse_prefix || request->options.pin;
    if (model->states.count <= model->plan.streams || request->sequence.is_uncached || !wants_marks)
        return;
    const size_t end = end_mark(request);
    size_t last = found.pages.token_count;
    if (found.paged_count >= last + LEAST_SAVED_TOKENS && found.paged_count < end &&
        !request->options.pin)
        marks[0] = last = found.paged_count;
    if (end >= last + LEAST_SAVED_TOKENS || is_preloading(request))
        marks[1] = end;
}

static void order_copy(takt_model *model, takt_state *to, const takt_state *from) {
    to->unsettled_count = from ? from->unsettled_count : 0;
    to->is_pending = true;
    model->state_orders[model->state_order_count++] = (takt_state_order){to, from};
}

static takt_state_rank rank_at_mark(const takt_request *request) {
    if (request->options.pin)
        return TAKT_STATE_PINNING;
    const bool is_fork = request->sequence.computed_count == request->shared.marks[0];
    return is_fork || is_preloading(request) ? TAKT_STATE_SHARED : TAKT_STATE_PASSING;
}

static void keep_copy(takt_request *request) {
    takt_model *model = request->model;
    const takt_sequence *sequence = &request->sequence;
    const takt_state_name name = takt_state_name_of(sequence, sequence->computed_count);
    const takt_state_rank rank = rank_at_mark(request);
    if (takt_states_refresh(&model->states, name, rank, model->step_start_ns))
        return;
    takt_state *copy = takt_states_cheapest(&model->states);
    if (!copy)
        return;
    order_copy(model, copy, sequence->state);
    takt_states_keep(&model->states, copy, name, rank, model->step_start_ns);
}

static bool is_at_mark(const takt_request *request) {
    const size_t position = request->sequence.computed_count;
    const size_t *marks = request->shared.marks;
    return position > 0 && (position == marks[0] || position == marks[1]);
}

bool takt_will_copy_state(const takt_request *request) {
    return request->model->states.count > 0 && (!request->sequence.state || is_at_mark(request));
}

bool takt_pin_lacks_state(const takt_request *request) {
    return request->options.pin && is_at_mark(request) &&
           !takt_states_cheapest(&request->model->states);
}

size_t takt_holdings_pass_mark(takt_request *request) {
    if (is_at_mark(request))
        keep_copy(request);
    const size_t position = request->sequence.computed_count;
    for (size_t i = 0; i < TAKT_COUNT(request->shared.marks); i++)
        if (request->shared.marks[i] > position)
            return request->shared.marks[i] - position;
    return SIZE_MAX;
}

/* ---- Taking and releasing ---- */

/* If no other would be missed less, the kept state itself is taken. */
static void take_state(takt_request *request, reuse found) {
    takt_model *model = request->model;
    if (found.state)
        takt_states_refresh(&model->states, found.state->name, TAKT_STATE_PASSING,
                            model->step_start_ns);
    takt_state *state = takt_states_cheapest(&model->states);
    if (state != found.state)
        order_copy(model, state, found.state);
    takt_state_hold(state);
    request->sequence.state = state;
    set_marks(request, found);
}

bool takt_holdings_take(takt_request *request) {
    takt_model *model = request->model;
    const bool needs_state = model->states.count > 0;
    if (needs_state && !takt_states_cheapest(&model->states))
        return false;
    const reuse found = find_reuse(request);
    takt_page_copy *copy = &model->copies[model->copy_count];
    if (!takt_pages_start(&model->pages, &request->sequence, found.pages, copy))
        return false;
    model->copy_count += copy->from != copy->to;
    if (needs_state)
        take_state(request, found);
    return true;
}

void takt_holdings_pin(takt_request *request, uint64_t now_ns) {
    takt_model *model = request->model;
    const takt_sequence *sequence = &request->sequence;
    takt_pages_pin(&model->pages, sequence);
    takt_states_refresh(&model->states, takt_state_name_of(sequence, request->shared.marks[1]),
                        TAKT_STATE_PINNED, now_ns);
}

void takt_holdings_release(takt_request *request, uint64_t now_ns) {
    takt_model *model = request->model;
    takt_sequence *sequence = &request->sequence;
    /* A preloaded prompt's state is the one at its mark, from which it can be loaded again. */
    const bool is_spent = is_preloading(request) && request->shared.marks[1] > 0 &&
                          sequence->computed_count == sequence->token_count;
    if (sequence->state && (sequence->is_uncached || is_spent))
        takt_state_free(sequence->state);
    else if (sequence->state)
        takt_states_keep(&model->states, sequence->state,
                         takt_state_name_of(sequence, sequence->computed_count), TAKT_STATE_PASSING,
                         now_ns);
    sequence->state = NULL;
    takt_pages_release(&model->pages, sequence, now_ns);
    takt_encoding_forget(request);
}

void takt_caches_expire(takt_model *model, uint64_t now_ns) {
    takt_pages_expire(&model->pages, now_ns, model->cache_ttl_ns);
    takt_states_expire(&model->states, now_ns, model->cache_ttl_ns);
}
