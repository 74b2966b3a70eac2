/* The byte interface of grammar.h, over the matcher. */
#include "text/grammar/grammar.h"

#include "text/grammar/frames.h"
#include "text/grammar/matcher.h"

/* A state, with room to move on. */
typedef struct position {
    const takt_grammar *grammar;
    takt_readings *now;
    takt_readings *next;
    takt_readings buffers[2];
    takt_frame frames[TAKT_MAX_GRAMMAR_FRAMES + 2 * TAKT_FRAMES_PER_BYTE];
} position;

static void open_position(position *p, const takt_grammar *grammar,
                          const takt_grammar_state *state) {
    p->grammar = grammar;
    p->now = &p->buffers[0];
    p->next = &p->buffers[1];
    takt_state_unpack(state, p->frames, p->now);
}

static bool allows(position *p, uint8_t byte) {
    return takt_match_byte(p->grammar, p->frames, p->now, byte, p->next);
}

static bool move_on(position *p, uint8_t byte) {
    if (!allows(p, byte))
        return false;
    takt_readings *previous = p->now;
    p->now = p->next;
    p->next = previous;
    if (p->now->frame_count + (size_t)TAKT_FRAMES_PER_BYTE > TAKT_COUNT(p->frames)) {
        takt_grammar_state packed;
        takt_state_pack(&packed, p->frames, p->now);
        takt_state_unpack(&packed, p->frames, p->now);
    }
    return true;
}

/* Counts the bytes that may come next, stopping at `enough`, and gives the last that it found. */
static size_t count_next_bytes(position *p, size_t enough, uint8_t *found) {
    const int obvious = takt_match_obvious_byte(p->grammar, p->now);
    if (obvious >= 0) {
        *found = (uint8_t)obvious;
        return 1;
    }
    size_t count = 0;
    for (size_t i = 0; i <= UINT8_MAX && count < enough; i++) {
        const uint8_t byte = (uint8_t)(' ' + i); /* Control characters are the least likely. */
        if (allows(p, byte)) {
            *found = byte;
            count++;
        }
    }
    return count;
}

void takt_grammar_begin(const takt_grammar *grammar, takt_grammar_state *state) {
    *state = (takt_grammar_state){.readings.count = 1};
    state->readings.items[0].node = grammar->root->id;
}

bool takt_grammar_accept(const takt_grammar *grammar, takt_grammar_state *state, takt_text bytes) {
    position p;
    open_position(&p, grammar, state);
    for (size_t i = 0; i < bytes.size; i++) {
        if (!move_on(&p, (uint8_t)bytes.bytes[i]))
            return false;
    }
    takt_state_pack(state, p.frames, p.now);
    return true;
}

bool takt_grammar_may_end(const takt_grammar *grammar, const takt_grammar_state *state) {
    return takt_match_may_end(grammar, state->frames, &state->readings);
}

bool takt_grammar_must_end(const takt_grammar *grammar, const takt_grammar_state *state) {
    if (!takt_grammar_may_end(grammar, state))
        return false;
    position p;
    uint8_t byte;
    open_position(&p, grammar, state);
    return count_next_bytes(&p, 1, &byte) == 0;
}

size_t takt_grammar_forced(const takt_grammar *grammar, const takt_grammar_state *state,
                           char *bytes, size_t capacity) {
    position p;
    open_position(&p, grammar, state);
    size_t size = 0;
    uint8_t byte;
    while (size < capacity && !takt_match_may_end(grammar, p.frames, p.now) &&
           count_next_bytes(&p, 2, &byte) == 1 && move_on(&p, byte))
        bytes[size++] = (char)byte;
    return size;
}
