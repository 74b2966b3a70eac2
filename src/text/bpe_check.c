/* Checks tables that come from a file, so that no size or number in them leads outside them. */
#include "base/utf8.h"
#include "text/bpe_tables.h"
#include "text/splitter.h"

static bool are_booleans(const void *items, size_t count) {
    const uint8_t *bytes = items;
    for (size_t i = 0; i < count; i++)
        if (bytes[i] > 1)
            return false;
    return true;
}

static bool are_between(const takt_token *tokens, size_t count, takt_token least, size_t end) {
    for (size_t i = 0; i < count; i++)
        if (tokens[i] < least || tokens[i] >= (int64_t)end)
            return false;
    return true;
}

/* Of `count` ranges, which follow each other, none is longer than `longest` or goes past `end`. */
static bool are_ranges(const uint32_t *starts, size_t count, size_t longest, size_t end) {
    for (size_t i = 0; i < count; i++)
        if (starts[i + 1] < starts[i] || starts[i + 1] - starts[i] > longest)
            return false;
    return starts[count] <= end;
}

static bool has_sound_strings(const takt_string_table *table, takt_string_counts counts,
                              size_t longest_bytes) {
    for (size_t slot = 0; slot < table->slot_count; slot++)
        if (table->slots[slot] > counts.strings)
            return false;
    return are_ranges(table->starts, counts.strings, longest_bytes, counts.bytes);
}

static bool has_sound_rules(takt_bpe_rules rules) {
    if (rules.splitter >= TAKT_SPLITTER_COUNT || rules.lead > TAKT_LEAD_ALWAYS)
        return false;
    /* All the others are flags. */
    rules.splitter = 0;
    rules.lead = 0;
    return are_booleans(&rules, sizeof rules);
}

static bool has_sound_header(const takt_bpe_header *header) {
    const size_t token_count = header->counts.tokens.strings;
    const takt_bpe_markers markers = header->markers;
    const takt_token marker_tokens[] = {markers.start, header->second_start, markers.end,
                                        markers.unknown};
    return has_sound_rules(header->rules) && header->counts.notes.strings == TAKT_NOTE_COUNT &&
           are_booleans(&header->has_second_start, 1) &&
           are_booleans(header->joins_space, TAKT_BYTE_VALUES) &&
           are_between(marker_tokens, TAKT_COUNT(marker_tokens), TAKT_NO_TOKEN, token_count) &&
           are_between(header->byte_tokens, TAKT_BYTE_VALUES, TAKT_NO_TOKEN, token_count);
}

static bool has_sound_merges(const takt_bpe_tables *tables, const takt_bpe_counts *counts) {
    if (tables->header->rules.scored)
        return true;
    for (size_t i = 0; i < counts->merges; i++)
        if (tables->merges[i].merged >= counts->tokens.strings)
            return false;
    return are_ranges(tables->first_merges, counts->tokens.strings, SIZE_MAX, counts->merges);
}

static bool has_sound_added(const takt_added_table *added, takt_string_counts counts,
                            size_t token_count) {
    if (!has_sound_strings(&added->spellings, counts, TAKT_MAX_ADDED_TOKEN_BYTES))
        return false;
    /* Half a character would leave the other half in the text. */
    for (size_t i = 0; i < counts.strings; i++) {
        const takt_text spelling = takt_string_table_get(&added->spellings, i);
        if (takt_utf8_valid_bytes(spelling) < spelling.size)
            return false;
    }
    for (size_t byte = 0; byte < TAKT_BYTE_VALUES; byte++)
        if (added->filter->longest_by_first_byte[byte] > TAKT_MAX_ADDED_TOKEN_BYTES)
            return false;
    return are_booleans(added->filter->has_size, sizeof added->filter->has_size) &&
           are_between(added->tokens, counts.strings, 0, token_count);
}

bool takt_bpe_tables_are_sound(takt_text block) {
    takt_bpe_tables tables;
    if (!takt_bpe_tables_place(&tables, block) || !has_sound_header(tables.header))
        return false;
    const takt_bpe_counts *counts = &tables.header->counts;
    for (size_t pass = 0; pass < TAKT_PASS_COUNT; pass++)
        if (!has_sound_added(&tables.added[pass], counts->added[pass], counts->tokens.strings))
            return false;
    return has_sound_strings(&tables.texts, counts->tokens, tables.header->longest_token_bytes) &&
           has_sound_strings(&tables.notes, counts->notes, SIZE_MAX) &&
           has_sound_merges(&tables, counts);
}
