#include "text/grammar/prose.h"

/* The longest start of the trigger that ends the text, once this byte follows `spelt` of it. */
static size_t spelt_after(takt_text trigger, size_t spelt, uint8_t byte) {
    for (size_t size = spelt + 1; size > 0; size--) {
        if ((uint8_t)trigger.bytes[size - 1] == byte &&
            memcmp(trigger.bytes, trigger.bytes + spelt + 1 - size, size - 1) == 0)
            return size;
    }
    return 0;
}

bool takt_prose_step(const takt_prose_rule *prose, takt_reading *reading, uint8_t byte) {
    if (!takt_string_step(&takt_any_text, reading, byte))
        return false;
    const uint16_t spelt = (uint16_t)spelt_after(prose->trigger, reading->string.state, byte);
    reading->string.state = spelt;
    if (spelt == prose->trigger.size) {
        *reading = (takt_reading){.node = prose->calls->id};
        reading->literal = takt_literals_begin(&prose->calls->calls.starts);
        reading->literal.offset = spelt;
    }
    return true;
}
