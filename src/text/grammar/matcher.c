/* Nothing happens between bytes: a value is entered by its first byte, and left by the one after
 * its last. Every reading can be completed by itself, so dropping some at a limit allows less, and
 * does no other harm. */
#include "text/grammar/matcher.h"

#include "text/grammar/frames.h"
#include "text/grammar/prose.h"

typedef struct move {
    const takt_grammar *grammar;
    takt_frame *frames;
    takt_readings *to;
    uint8_t byte;
} move;

/* The phases of literals, arrays, objects and calls. */
enum {
    AT_START,
    IN_LITERAL,
    AFTER_BRACKET,
    AFTER_COMMA,
    BEFORE_MEMBER,
    AFTER_MEMBER,
    AFTER_EXTRA_KEY,
    AFTER_COLON,
    BEFORE_EXTRA_VALUE,
    CLOSED,
    IN_END,
    IN_SEPARATOR,
};

static void advance(const move *m, takt_reading reading);

static void keep(const move *m, const takt_reading *reading) {
    if (m->to->count < TAKT_MAX_GRAMMAR_READINGS)
        m->to->items[m->to->count++] = *reading;
}

static void expect(const move *m, takt_reading reading, char byte, uint8_t next_phase) {
    reading.phase = next_phase;
    if (m->byte == (uint8_t)byte)
        keep(m, &reading);
}

/* Gives the byte to a value inside `outer`, which goes on afterwards with this phase and count. */
static void enter(const move *m, const takt_reading *outer, uint8_t phase, size_t count,
                  const takt_node *value) {
    const uint16_t frame = m->to->frame_count++;
    const uint16_t count_before = m->to->count;
    m->frames[frame] = (takt_frame){
        .count = count & TAKT_MAX_GRAMMAR_COUNT,
        .phase = phase,
        .node = outer->node,
        .parent = outer->parent,
    };
    const uint8_t depth = (uint8_t)(outer->depth + 1);
    advance(m, (takt_reading){.node = value->id, .parent = frame, .depth = depth});
    if (m->to->count == count_before)
        m->to->frame_count--;
}

static takt_reading leave(const takt_frame *frames, const takt_reading *inner) {
    const takt_frame frame = frames[inner->parent];
    return (takt_reading){
        .count = frame.count,
        .node = frame.node,
        .parent = frame.parent,
        .depth = (uint8_t)(inner->depth - 1),
        .phase = frame.phase,
    };
}

static bool fits_inside(const takt_node *value, const takt_reading *outer) {
    return takt_node_fits(value, outer->depth + (size_t)1);
}

static void begin_literal(const takt_literals *literals, takt_reading *reading) {
    if (reading->literal.offset == 0)
        reading->literal = takt_literals_begin(literals);
    reading->phase = IN_LITERAL;
}

/* ---- Arrays ---- */

static bool takes_item(const takt_array_rule *array, const takt_reading *reading) {
    return reading->count < array->length.most &&
           fits_inside(takt_array_item(array, reading->count), reading);
}

static void enter_item(const move *m, const takt_array_rule *array, const takt_reading *reading) {
    /* Counting stops once it no longer matters, so that states repeat and masks can be kept. */
    const bool counts = array->length.most != TAKT_UNBOUNDED ||
                        reading->count < takt_max(array->length.least, array->prefix_count);
    enter(m, reading, AFTER_MEMBER, reading->count + counts,
          takt_array_item(array, reading->count));
}

static void advance_array(const move *m, const takt_array_rule *array, takt_reading reading) {
    const uint8_t phase = reading.phase;
    if (phase == AT_START)
        expect(m, reading, '[', AFTER_BRACKET);
    if ((phase == AFTER_BRACKET || phase == AFTER_MEMBER) && reading.count >= array->length.least)
        expect(m, reading, ']', CLOSED);
    if ((phase == AFTER_BRACKET || phase == BEFORE_MEMBER) && takes_item(array, &reading))
        enter_item(m, array, &reading);
    if (phase == AFTER_MEMBER && takes_item(array, &reading))
        expect(m, reading, ',', AFTER_COMMA);
    if (phase == AFTER_COMMA)
        expect(m, reading, ' ', BEFORE_MEMBER);
}

/* ---- Objects ----
 * The count is of the properties that have been written or passed over. */

static bool owes_nothing(const takt_object_rule *object, const takt_reading *reading) {
    return takt_next_required(object, reading->count) == object->keys.count;
}

static bool takes_property(const takt_object_rule *object, const takt_reading *reading,
                           size_t place) {
    return place >= reading->count && place <= takt_next_required(object, reading->count) &&
           fits_inside(object->properties[place].value, reading);
}

static bool takes_extra(const takt_object_rule *object, const takt_reading *reading) {
    return object->extra_key && owes_nothing(object, reading) &&
           fits_inside(object->extra_key, reading) && fits_inside(object->extra_value, reading);
}

static bool takes_member(const takt_object_rule *object, const takt_reading *reading) {
    for (size_t place = reading->count; place < object->keys.count; place++) {
        if (takes_property(object, reading, place))
            return true;
    }
    return takes_extra(object, reading);
}

static void advance_key(const move *m, const takt_object_rule *object, takt_reading reading) {
    const takt_literal *keys = object->keys.sorted;
    takt_literal_cursor *cursor = &reading.literal;
    begin_literal(&object->keys, &reading);
    if (takt_literals_complete(&object->keys, *cursor)) {
        const size_t place = keys[cursor->first].place;
        enter(m, &reading, AFTER_MEMBER, place + 1, object->properties[place].value);
        return;
    }
    if (!takt_literals_step(&object->keys, cursor, m->byte))
        return;
    while (cursor->first < cursor->end &&
           !takes_property(object, &reading, keys[cursor->first].place))
        cursor->first++;
    if (cursor->first == cursor->end)
        return;
    while (!takes_property(object, &reading, keys[cursor->end - 1].place))
        cursor->end--;
    keep(m, &reading);
}

static void advance_object(const move *m, const takt_object_rule *object, takt_reading reading) {
    const uint8_t phase = reading.phase;
    const bool starts_key = (phase == AFTER_BRACKET || phase == BEFORE_MEMBER) && m->byte == '"';
    if (phase == AT_START)
        expect(m, reading, '{', AFTER_BRACKET);
    if ((phase == AFTER_BRACKET || phase == AFTER_MEMBER) && owes_nothing(object, &reading))
        expect(m, reading, '}', CLOSED);
    if (starts_key || phase == IN_LITERAL)
        advance_key(m, object, reading);
    if (starts_key && takes_extra(object, &reading))
        enter(m, &reading, AFTER_EXTRA_KEY, object->keys.count, object->extra_key);
    if (phase == AFTER_EXTRA_KEY)
        expect(m, reading, ':', AFTER_COLON);
    if (phase == AFTER_COLON)
        expect(m, reading, ' ', BEFORE_EXTRA_VALUE);
    if (phase == BEFORE_EXTRA_VALUE)
        enter(m, &reading, AFTER_MEMBER, object->keys.count, object->extra_value);
    if (phase == AFTER_MEMBER && m->byte == ',' && takes_member(object, &reading))
        expect(m, reading, ',', AFTER_COMMA);
    if (phase == AFTER_COMMA)
        expect(m, reading, ' ', BEFORE_MEMBER);
}

/* ---- Calls ---- */

static void advance_start(const move *m, const takt_calls_rule *calls, takt_reading reading) {
    begin_literal(&calls->starts, &reading);
    /* One start may be a prefix of another, or equal to it. */
    for (; takt_literals_complete(&calls->starts, reading.literal); reading.literal.first++) {
        const size_t place = calls->starts.sorted[reading.literal.first].place;
        enter(m, &reading, IN_END, reading.count + (size_t)1, calls->values[place]);
    }
    if (takt_literals_step(&calls->starts, &reading.literal, m->byte))
        keep(m, &reading);
}

static void advance_calls(const move *m, const takt_calls_rule *calls, takt_reading reading) {
    if (reading.phase == IN_END && reading.literal.offset == calls->end.size) {
        if (reading.count == calls->most)
            return;
        reading.phase = IN_SEPARATOR;
        reading.literal.offset = 0;
    }
    if (reading.phase == IN_SEPARATOR && reading.literal.offset == calls->separator.size) {
        reading.phase = AT_START;
        reading.literal.offset = 0;
    }
    if (reading.phase == AT_START || reading.phase == IN_LITERAL) {
        advance_start(m, calls, reading);
        return;
    }
    const takt_text text = reading.phase == IN_END ? calls->end : calls->separator;
    const char byte = text.bytes[reading.literal.offset++];
    expect(m, reading, byte, reading.phase);
}

/* ---- Any node ---- */

static void advance_union(const move *m, const takt_union_rule *any, takt_reading reading) {
    for (size_t i = 0; i < any->count; i++) {
        reading.node = any->alternatives[i]->id;
        if (takt_node_fits(any->alternatives[i], reading.depth))
            advance(m, reading);
    }
}

static void advance(const move *m, takt_reading reading) {
    const takt_node *node = m->grammar->nodes[reading.node];
    bool goes_on = false;
    switch (node->kind) {
    case TAKT_NODE_UNION:
        advance_union(m, &node->any, reading);
        break;
    case TAKT_NODE_LITERALS:
        begin_literal(&node->literals, &reading);
        goes_on = takt_literals_step(&node->literals, &reading.literal, m->byte);
        break;
    case TAKT_NODE_NUMBER:
        goes_on = takt_number_step(node->number, &reading, m->byte);
        break;
    case TAKT_NODE_STRING:
        goes_on = takt_string_step(&node->string, &reading, m->byte);
        break;
    case TAKT_NODE_PROSE:
        goes_on = takt_prose_step(&node->prose, &reading, m->byte);
        break;
    case TAKT_NODE_ARRAY:
        advance_array(m, &node->array, reading);
        break;
    case TAKT_NODE_OBJECT:
        advance_object(m, &node->object, reading);
        break;
    case TAKT_NODE_CALLS:
        advance_calls(m, &node->calls, reading);
        break;
    }
    if (goes_on)
        keep(m, &reading);
}

static bool is_complete(const takt_grammar *grammar, const takt_reading *reading) {
    const takt_node *node = grammar->nodes[reading->node];
    switch (node->kind) {
    case TAKT_NODE_UNION: /* Of JSON values, and none is empty. */
        return false;
    case TAKT_NODE_LITERALS:
        return node->literals.sorted[reading->literal.first].size == reading->literal.offset;
    case TAKT_NODE_NUMBER:
        return takt_number_complete(node->number, reading);
    case TAKT_NODE_STRING:
        return takt_string_complete(&node->string, reading);
    case TAKT_NODE_PROSE:
        return takt_string_complete(&takt_any_text, reading);
    case TAKT_NODE_CALLS:
        return reading->phase == IN_END && reading->literal.offset == node->calls.end.size;
    default:
        return reading->phase == CLOSED;
    }
}

/* Readings that end the same value become one again. */
static bool is_first_to_leave(const takt_grammar *grammar, const takt_readings *readings,
                              size_t index) {
    const takt_reading *reading = &readings->items[index];
    if (reading->depth == 0 || !is_complete(grammar, reading))
        return false;
    for (const takt_reading *other = readings->items; other < reading; other++) {
        if (other->parent == reading->parent && other->depth > 0 && is_complete(grammar, other))
            return false;
    }
    return true;
}

/* The limit is applied after every byte, so it does not matter how the text is cut into tokens. */
static void drop_what_a_state_cannot_hold(const takt_frame *frames, takt_readings *readings) {
    takt_grammar_state packed;
    takt_state_pack(&packed, frames, readings);
    readings->count = packed.readings.count;
}

/* Most bytes of most masks come this way, so the reading is stepped where it is to stay. */
static bool advance_string(const move *m, const takt_string_rule *rule, const takt_reading *from) {
    if (m->to->count == TAKT_MAX_GRAMMAR_READINGS)
        return false;
    takt_reading *to = &m->to->items[m->to->count];
    *to = *from;
    const bool goes_on = takt_string_step(rule, to, m->byte);
    m->to->count += goes_on;
    return goes_on;
}

bool takt_match_byte(const takt_grammar *grammar, takt_frame *frames, const takt_readings *from,
                     uint8_t byte, takt_readings *to) {
    const move m = {.grammar = grammar, .frames = frames, .to = to, .byte = byte};
    to->count = 0;
    to->frame_count = from->frame_count;
    for (size_t i = 0; i < from->count; i++) {
        const takt_node *node = grammar->nodes[from->items[i].node];
        if (node->kind != TAKT_NODE_STRING)
            advance(&m, from->items[i]);
        else if (advance_string(&m, &node->string, &from->items[i]))
            continue;
        if (is_first_to_leave(grammar, from, i))
            advance(&m, leave(frames, &from->items[i]));
    }
    if (to->frame_count > takt_max(from->frame_count, TAKT_MAX_GRAMMAR_FRAMES))
        drop_what_a_state_cannot_hold(frames, to);
    return to->count > 0;
}

bool takt_match_may_end(const takt_grammar *grammar, const takt_frame *frames,
                        const takt_readings *readings) {
    for (size_t i = 0; i < readings->count; i++) {
        takt_reading reading = readings->items[i];
        while (is_complete(grammar, &reading)) {
            if (reading.depth == 0)
                return true;
            reading = leave(frames, &reading);
        }
    }
    return false;
}

int takt_match_obvious_byte(const takt_grammar *grammar, const takt_readings *readings) {
    int byte = -1;
    for (size_t i = 0; i < readings->count; i++) {
        const takt_reading *reading = &readings->items[i];
        const takt_node *node = grammar->nodes[reading->node];
        const takt_literals *literals = NULL;
        if (node->kind == TAKT_NODE_LITERALS)
            literals = &node->literals;
        else if (node->kind == TAKT_NODE_OBJECT)
            literals = &node->object.keys;
        else if (node->kind == TAKT_NODE_CALLS)
            literals = &node->calls.starts;
        if (!literals || reading->phase != IN_LITERAL)
            return -1;
        const int only = takt_literals_only_byte(literals, reading->literal);
        if (i > 0 && only != byte)
            return -1;
        byte = only;
    }
    return byte;
}
