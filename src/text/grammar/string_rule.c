#include "text/grammar/string_rule.h"

#include "base/utf8.h"
#include "text/ascii.h"

const takt_string_rule takt_any_text = {.length = {0, TAKT_UNBOUNDED}};

/* ---- Lengths ---- */

static void fill_surplus_row(const takt_automaton *automaton, const uint16_t *previous,
                             uint16_t *row) {
    for (size_t state = 0; state < automaton->state_count; state++) {
        const uint16_t *next = takt_automaton_row(automaton, state);
        row[state] = TAKT_NO_DISTANCE;
        for (size_t i = 0; i < automaton->alphabet.class_count; i++)
            row[state] = (uint16_t)takt_min(row[state], previous[next[i]]);
    }
}

takt_status takt_string_rule_finish(takt_builder *builder, takt_string_rule *rule) {
    const takt_automaton *automaton = rule->automaton;
    rule->surplus = automaton->distances;
    rule->surplus_rows = 1;
    if (rule->length.least == 0)
        return TAKT_OK;

    const size_t states = automaton->state_count;
    const size_t row_bytes = states * sizeof(uint16_t);
    uint16_t *rows;
    uint16_t *kept;
    TAKT_NEW_WORK(builder, rows, (rule->length.least + (size_t)1) * states);
    memcpy(rows, automaton->distances, row_bytes);
    for (uint16_t *row = rows + states; rule->surplus_rows <= rule->length.least; row += states) {
        TAKT_TRY(takt_builder_spend(builder, states * automaton->alphabet.class_count));
        fill_surplus_row(automaton, row - states, row);
        if (memcmp(row, row - states, row_bytes) == 0)
            break;
        rule->surplus_rows++;
    }
    TAKT_NEW_KEPT(builder, kept, rule->surplus_rows * states);
    memcpy(kept, rows, rule->surplus_rows * row_bytes);
    rule->surplus = kept;
    takt_arena_release(&builder->workspace);
    return TAKT_OK;
}

/* ---- Characters ---- */

enum { AT_START, BETWEEN, IN_CHARACTER, AFTER_BACKSLASH, IN_HEX, IN_LOW_SURROGATE, CLOSED };

static size_t state_of(const takt_reading *reading) {
    return reading->string.state == TAKT_DEAD_STATE ? TAKT_START_STATE : reading->string.state;
}

static bool may_stop(const takt_string_rule *rule, const takt_reading *reading) {
    return reading->count >= rule->length.least &&
           (!rule->automaton || rule->automaton->distances[state_of(reading)] == 0);
}

/* Whether some character from `first` to `last` may come next. */
static bool takes_any_of(const takt_string_rule *rule, const takt_reading *reading, uint32_t first,
                         uint32_t last) {
    const size_t count = reading->count + (size_t)1;
    if (!rule->automaton)
        return takt_string_viable(rule, TAKT_START_STATE, count);
    const takt_alphabet *alphabet = &rule->automaton->alphabet;
    const uint16_t *next = takt_automaton_row(rule->automaton, state_of(reading));
    for (size_t i = takt_alphabet_span(alphabet, first); alphabet->span_firsts[i] <= last; i++) {
        if (takt_string_viable(rule, next[alphabet->span_classes[i]], count))
            return true;
    }
    return false;
}

static bool take_character(const takt_string_rule *rule, takt_reading *reading,
                           uint32_t character) {
    uint16_t state = reading->string.state;
    if (rule->automaton) {
        const size_t char_class = takt_alphabet_class(&rule->automaton->alphabet, character);
        state = takt_automaton_row(rule->automaton, state_of(reading))[char_class];
    }
    reading->phase = BETWEEN;
    reading->string = (takt_string_cursor){.state = state};
    /* Counting stops once it no longer matters, so that states repeat and masks can be kept. */
    if (reading->count < rule->length.least || rule->length.most != TAKT_UNBOUNDED)
        reading->count++;
    return takt_string_viable(rule, state, reading->count);
}

bool takt_string_matches(const takt_string_rule *rule, takt_text text) {
    takt_reading reading = {0};
    for (size_t at = 0; at < text.size;) {
        int32_t character;
        at += takt_utf8_read(text, at, &character);
        if (!take_character(rule, &reading, (uint32_t)character))
            return false;
    }
    return may_stop(rule, &reading);
}

/* ---- UTF-8 ---- */

/* The bits so far leave a range of characters, of which one must be both valid and wanted. */
static bool take_bits(const takt_string_rule *rule, takt_reading *reading, uint32_t bits) {
    static const uint32_t first_of_size[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    takt_string_cursor *cursor = &reading->string;
    if (--cursor->bytes_left == 0)
        return take_character(rule, reading, bits);
    const unsigned shift = 6U * cursor->bytes_left;
    const size_t first = takt_max(bits << shift, first_of_size[cursor->character_bytes]);
    const size_t last = takt_min(((bits + 1) << shift) - 1, TAKT_LAST_CHARACTER);
    if (first > last || (first >= TAKT_FIRST_SURROGATE && last <= TAKT_LAST_SURROGATE))
        return false;
    cursor->bits = (uint16_t)bits;
    return takes_any_of(rule, reading, (uint32_t)first, (uint32_t)last);
}

static bool begin_character(const takt_string_rule *rule, takt_reading *reading, uint8_t byte) {
    if (byte < 0x80)
        return take_character(rule, reading, byte);
    if (byte < 0xC0 || byte >= 0xF8)
        return false;
    const uint8_t size = (uint8_t)(2 + (byte >= 0xE0) + (byte >= 0xF0));
    reading->phase = IN_CHARACTER;
    reading->string.character_bytes = size;
    reading->string.bytes_left = size;
    return take_bits(rule, reading, byte & (0x7FU >> size));
}

/* ---- Escapes ----
 * Under a pattern only what must be escaped may be. Each text then has one spelling, in effect, so
 * what the pattern fixes is forced. */

enum { LAST_CONTROL = 0x1F, HEX_DIGITS = 4, LOW_SURROGATE_BYTES = 6 };

static bool takes_escape(const takt_string_rule *rule, const takt_reading *reading) {
    return takes_any_of(rule, reading, '"', '"') || takes_any_of(rule, reading, '\\', '\\') ||
           takes_any_of(rule, reading, 0, LAST_CONTROL);
}

static bool step_escape(const takt_string_rule *rule, takt_reading *reading, uint8_t byte) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    if (byte == 'u') {
        reading->phase = IN_HEX;
        reading->string.bytes_left = HEX_DIGITS;
        return takes_any_of(rule, reading, 0, LAST_CONTROL);
    }
    const char *letter = takt_find_byte(letters, byte);
    if (!letter || (byte == '/' && rule->automaton))
        return false;
    return take_character(rule, reading, (uint8_t)meanings[letter - letters]);
}

static bool step_hex(const takt_string_rule *rule, takt_reading *reading, uint8_t byte) {
    takt_string_cursor *cursor = &reading->string;
    const int digit = takt_hex_digit(byte);
    if (digit < 0)
        return false;
    cursor->bits = (uint16_t)(cursor->bits << 4 | digit);
    const unsigned shift = 4U * --cursor->bytes_left;
    const uint32_t first = (uint32_t)cursor->bits << shift;
    const uint32_t last = first + (1U << shift) - 1;
    if (rule->automaton && first > LAST_CONTROL)
        return false;
    if (first >= TAKT_FIRST_LOW_SURROGATE && last <= TAKT_LAST_SURROGATE)
        return false;
    if (cursor->bytes_left > 0)
        return takes_any_of(rule, reading, first, (uint32_t)takt_min(last, LAST_CONTROL));
    if (first < TAKT_FIRST_SURROGATE || first > TAKT_LAST_SURROGATE)
        return take_character(rule, reading, first);
    reading->phase = IN_LOW_SURROGATE;
    cursor->bytes_left = LOW_SURROGATE_BYTES;
    return true;
}

/* Only strings with no pattern come here, so it does not matter which character the pair is. */
static bool step_low_surrogate(const takt_string_rule *rule, takt_reading *reading, uint8_t byte) {
    static const char hex[] = "0123456789abcdefABCDEF";
    static const char *const allowed[] = {"\\", "u", "dD", "cdefCDEF", hex, hex};
    const char *bytes = allowed[LOW_SURROGATE_BYTES - reading->string.bytes_left];
    if (!takt_is_one_of(byte, bytes))
        return false;
    return --reading->string.bytes_left > 0 || take_character(rule, reading, TAKT_LAST_CHARACTER);
}

/* ---- Strings ---- */

static bool step_between(const takt_string_rule *rule, takt_reading *reading, uint8_t byte) {
    if (!rule->quoted)
        return begin_character(rule, reading, byte);
    if (byte == '"') {
        const bool complete = may_stop(rule, reading);
        reading->phase = CLOSED;
        reading->count = 0;
        reading->string = (takt_string_cursor){0};
        return complete;
    }
    if (byte == '\\') {
        reading->phase = AFTER_BACKSLASH;
        return takes_escape(rule, reading);
    }
    return byte > LAST_CONTROL && begin_character(rule, reading, byte);
}

bool takt_string_step(const takt_string_rule *rule, takt_reading *reading, uint8_t byte) {
    switch (reading->phase) {
    case AT_START:
        reading->phase = BETWEEN;
        return rule->quoted ? byte == '"' : begin_character(rule, reading, byte);
    case BETWEEN:
        return step_between(rule, reading, byte);
    case IN_CHARACTER:
        return (byte & 0xC0) == 0x80 &&
               take_bits(rule, reading, (uint32_t)reading->string.bits << 6 | (byte & 0x3FU));
    case AFTER_BACKSLASH:
        return step_escape(rule, reading, byte);
    case IN_HEX:
        return step_hex(rule, reading, byte);
    case IN_LOW_SURROGATE:
        return step_low_surrogate(rule, reading, byte);
    default:
        return false;
    }
}

bool takt_string_complete(const takt_string_rule *rule, const takt_reading *reading) {
    if (rule->quoted)
        return reading->phase == CLOSED;
    return reading->phase <= BETWEEN && may_stop(rule, reading);
}

bool takt_string_between_characters(const takt_string_rule *rule, const takt_reading *reading,
                                    size_t *state) {
    *state = state_of(reading);
    return reading->phase == BETWEEN || (reading->phase == AT_START && !rule->quoted);
}
