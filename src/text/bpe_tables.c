#include "text/bpe_tables.h"

size_t takt_bpe_tables_lay_out(takt_bpe_tables *tables, void *base, const takt_bpe_counts *counts) {
    takt_layout layout = {.base = base};
    const size_t token_count = counts->tokens.strings;
    tables->header = takt_layout_take(&layout, 1, sizeof *tables->header);
    tables->texts = takt_string_table_lay_out(&layout, counts->tokens);
    tables->flags = takt_layout_take(&layout, token_count, sizeof *tables->flags);
    tables->first_merges = takt_layout_take(&layout, token_count + 1, sizeof(uint32_t));
    tables->merges = takt_layout_take(&layout, counts->merges, sizeof *tables->merges);
    for (size_t pass = 0; pass < TAKT_PASS_COUNT; pass++) {
        takt_added_table *added = &tables->added[pass];
        added->spellings = takt_string_table_lay_out(&layout, counts->added[pass]);
        added->tokens = takt_layout_take(&layout, counts->added[pass].strings, sizeof(takt_token));
        added->filter = takt_layout_take(&layout, 1, sizeof *added->filter);
    }
    tables->notes = takt_string_table_lay_out(&layout, counts->notes);
    return layout.bytes;
}

bool takt_bpe_tables_place(takt_bpe_tables *tables, takt_text block) {
    const takt_bpe_header *header = (const takt_bpe_header *)block.bytes;
    return block.size >= sizeof *header && header->version == TAKT_BPE_TABLES_VERSION &&
           takt_bpe_tables_lay_out(tables, NULL, &header->counts) == block.size &&
           takt_bpe_tables_lay_out(tables, (void *)block.bytes, &header->counts) == block.size;
}

takt_token takt_bpe_tables_find(const takt_bpe_tables *tables, takt_text text) {
    const int32_t found = takt_string_table_find(&tables->texts, text);
    if (found == TAKT_NO_STRING || (tables->flags[found] & TAKT_TOKEN_CONTROL))
        return TAKT_NO_TOKEN;
    return found;
}

const takt_merge *takt_bpe_tables_find_merge(const takt_bpe_tables *tables, takt_token left,
                                             takt_token right) {
    const takt_merge *merge = tables->merges + tables->first_merges[left];
    size_t count = tables->first_merges[left + 1] - tables->first_merges[left];
    if (count == 0)
        return NULL;
    /* Of a pair that is listed twice this finds the later, which is the one `tokenizers` keeps. */
    while (count > 1) {
        const size_t half = count / 2;
        merge += (takt_token)merge[half].right <= right ? half : 0;
        count -= half;
    }
    return (takt_token)merge->right == right ? merge : NULL;
}
