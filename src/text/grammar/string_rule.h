/* Text that is held to an automaton and a length: a JSON string, or a bare answer. */
#ifndef TAKT_TEXT_GRAMMAR_STRING_RULE_H
#define TAKT_TEXT_GRAMMAR_STRING_RULE_H

#include "text/grammar/automaton.h"
#include "text/grammar/state.h"

typedef struct takt_string_rule {
    const takt_automaton *automaton; /* NULL for any text. */
    /* [owed][state]: when `owed` more characters are needed to reach the least length, the fewest
     * beyond those with which a match can be reached. Rows past the last are equal to it. */
    const uint16_t *surplus;
    uint32_t surplus_rows;
    takt_count_range length;
    bool quoted;
} takt_string_rule;

/* Fills in the surplus of a rule that has an automaton, once its length is set. */
takt_status takt_string_rule_finish(takt_builder *builder, takt_string_rule *rule);

/* Whether a text that has come to this state with this many characters can still match. */
static inline bool takt_string_viable(const takt_string_rule *rule, size_t state, size_t count) {
    const size_t least = takt_max(count, rule->length.least);
    if (!rule->automaton)
        return least <= rule->length.most;
    const size_t row = takt_min(least - count, rule->surplus_rows - 1);
    const size_t surplus = rule->surplus[row * rule->automaton->state_count + state];
    return surplus != TAKT_NO_DISTANCE && least + surplus <= rule->length.most;
}

/* For a whole text in valid UTF-8, without quotes or escapes. */
bool takt_string_matches(const takt_string_rule *rule, takt_text text);

/* False if the string cannot go on with this byte. */
bool takt_string_step(const takt_string_rule *rule, takt_reading *reading, uint8_t byte);
bool takt_string_complete(const takt_string_rule *rule, const takt_reading *reading);

/* Whether the next byte may start a character; and if so, in which state. */
bool takt_string_between_characters(const takt_string_rule *rule, const takt_reading *reading,
                                    size_t *state);

/* Any valid UTF-8. It leaves the cursor's state to the caller. */
extern const takt_string_rule takt_any_text;

#endif
