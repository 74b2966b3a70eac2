#include "cli/records/row.h"

#include <stdlib.h>

#include "base/utf8.h"

enum { REPLACEMENT_CHARACTER = 0xFFFD };

static int32_t take_character(takt_text *text) {
    int32_t character = 0;
    const size_t size = takt_utf8_read(*text, 0, &character);
    const size_t taken = takt_max(size, 1);
    *text = (takt_text){text->bytes + taken, text->size - taken};
    return size > 0 ? character : REPLACEMENT_CHARACTER;
}

static bool is_space(int32_t character) {
    return character == '\t' || character == '\n' || character == '\r' ||
           utf8proc_category(character) == UTF8PROC_CATEGORY_ZS;
}

takt_text cli_trim(takt_text text) {
    takt_text kept = {"", 0};
    while (text.size > 0) {
        const char *start = text.bytes;
        if (is_space(take_character(&text)))
            continue;
        if (kept.size == 0)
            kept.bytes = start;
        kept.size = (size_t)(text.bytes - kept.bytes);
    }
    return kept;
}

bool cli_names_match(takt_text name, takt_text other) {
    name = cli_trim(name);
    other = cli_trim(other);
    while (name.size > 0 && other.size > 0)
        if (utf8proc_tolower(take_character(&name)) != utf8proc_tolower(take_character(&other)))
            return false;
    return name.size == other.size;
}

size_t cli_find_name(const takt_text *names, size_t count, takt_text name) {
    for (size_t i = 0; i < count; i++)
        if (takt_text_equal(names[i], name))
            return i;
    for (size_t i = 0; i < count; i++)
        if (cli_names_match(names[i], name))
            return i;
    return CLI_NO_COLUMN;
}

size_t cli_row_bytes(const cli_row *row) {
    size_t bytes = sizeof *row + row->text.size + row->label.size;
    for (size_t i = 0; i < row->cell_count; i++)
        bytes += 2 * sizeof(takt_text) + row->names[i].size + row->cells[i].size;
    return bytes;
}

static takt_text copy_text(char **next, takt_text text) {
    const takt_text copy = {*next, text.size};
    if (text.size > 0)
        memcpy(*next, text.bytes, text.size);
    *next += text.size;
    return copy;
}

cli_row *cli_row_copy(const cli_row *row) {
    cli_row *copy = malloc(cli_row_bytes(row));
    if (!copy)
        return NULL;
    takt_text *names = (takt_text *)(copy + 1);
    takt_text *cells = names + row->cell_count;
    char *next = (char *)(cells + row->cell_count);

    *copy = *row;
    copy->names = names;
    copy->cells = cells;
    copy->text = copy_text(&next, row->text);
    copy->label = copy_text(&next, row->label);
    for (size_t i = 0; i < row->cell_count; i++) {
        names[i] = copy_text(&next, row->names[i]);
        cells[i] = copy_text(&next, row->cells[i]);
    }
    return copy;
}
