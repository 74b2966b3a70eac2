/* A hash table from the last few tokens to the one that has most often come next. */
#include <xxhash.h>

#include "engine/draft/drafters.h"

/* So many tokens, and then a gap that any may fill. Gaps are for the values in a format. */
typedef struct shape {
    size_t length;
    size_t gap;
} shape;

static const shape shapes[] = {{6, 0}, {3, 0}, {2, 0}, {3, 1}, {3, 2}, {3, 3}, {1, 0}};

_Static_assert(6 * TAKT_COUNT(shapes) <= TAKT_GUESS_GRADES, "each shape has six grades");

enum { MOST_VOTES = 15 };

typedef struct takt_phrase {
    uint64_t used_ns;
    uint32_t check; /* The hash's other half. The scope is in the hash. */
    uint32_t next : 24;
    uint32_t votes : 7; /* Its lead over all other tokens. 0 in an empty slot. */
    uint32_t was_wrong : 1;
} phrase;

void takt_phrases_lay_out(takt_drafting *drafting, size_t bytes, takt_layout *layout) {
    drafting->phrase_count = bytes / sizeof(phrase);
    drafting->phrases = takt_layout_take(layout, drafting->phrase_count, sizeof(phrase));
}

typedef struct lookup {
    phrase *slot;
    uint32_t check;
    bool is_live;
} lookup;

static bool applies(const takt_request *request, size_t end, shape of) {
    return request->model->drafting.phrase_count > 0 && of.length + of.gap <= end &&
           (of.gap == 0 || request->format);
}

static lookup look_up(const takt_request *request, size_t end, shape of) {
    const takt_model *model = request->model;
    const takt_token *tokens = request->sequence.tokens + end - of.gap - of.length;
    const uint64_t key[] = {request->sequence.scope, of.gap,
                            XXH3_64bits(tokens, of.length * sizeof(takt_token))};
    const uint64_t hash = XXH3_64bits(key, sizeof key);
    phrase *slot = &model->drafting.phrases[(uint32_t)hash % model->drafting.phrase_count];
    const bool is_fresh = model->step_start_ns - slot->used_ns < model->cache_ttl_ns;
    return (lookup){slot, (uint32_t)(hash >> 32), slot->votes > 0 && is_fresh};
}

takt_guess takt_guess_from_phrases(const takt_request *request) {
    /* A request that shuns the caches is to be as slow as if it had never been seen. */
    if (!request->options.reuse_prefix)
        return takt_no_guess;
    const size_t end = takt_draft_end(request);
    for (size_t i = 0; i < TAKT_COUNT(shapes); i++) {
        if (!applies(request, end, shapes[i]))
            continue;
        const lookup found = look_up(request, end, shapes[i]);
        const phrase *known = found.slot;
        if (!found.is_live || known->check != found.check)
            continue;
        const size_t strength = (size_t)(known->votes > 1) + (known->votes > 3);
        const size_t evidence =
            (shapes[i].gap ? 1 : takt_min(shapes[i].length, 3)) * (1 + strength);
        return (takt_guess){(takt_token)known->next,
                            (uint32_t)(6 * i + 2 * strength + known->was_wrong),
                            (float)evidence / (float)(evidence + (known->was_wrong ? 10 : 4))};
    }
    return takt_no_guess;
}

/* A majority vote: another token, or another phrase, has to wear the lead down to take the slot. */
static void vote(lookup found, uint32_t next, uint64_t now_ns) {
    phrase *slot = found.slot;
    const bool is_same_phrase = found.is_live && slot->check == found.check;
    if (is_same_phrase && slot->next == next) {
        if (slot->votes < MOST_VOTES)
            slot->votes++;
        slot->used_ns = now_ns;
    } else if (found.is_live && slot->votes > 1) {
        slot->votes--;
        slot->was_wrong |= is_same_phrase;
    } else {
        *slot = (phrase){now_ns, found.check, next & 0xFFFFFF, 1, is_same_phrase};
    }
}

void takt_phrases_learn(const takt_request *request, size_t position) {
    const takt_model *model = request->model;
    const uint32_t next = (uint32_t)request->sequence.tokens[position];
    for (size_t i = 0; i < TAKT_COUNT(shapes); i++)
        if (applies(request, position, shapes[i]))
            vote(look_up(request, position, shapes[i]), next, model->step_start_ns);
}
