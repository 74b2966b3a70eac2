#include "server/tools/splitter.h"

#include "server/search.h"

/* One event's work. Each step takes what it can from `rest`, and is true if it moved on to another
 * place. */
typedef struct cutting {
    server_splitter *splitter;
    const takt_result *result; /* At the end. */
    takt_text rest;
    server_piece_fn *take;
    void *user;
} cutting;

static void skip(cutting *cut, size_t size) {
    cut->rest = (takt_text){cut->rest.bytes + size, cut->rest.size - size};
}

static void give(cutting *cut, server_piece_kind kind, size_t size) {
    if (size > 0)
        cut->take(cut->user, (server_piece){kind, {cut->rest.bytes, size}});
    skip(cut, size);
}

static bool move_to(cutting *cut, server_split_place place) {
    cut->splitter->place = place;
    return true;
}

/* Half a marker is text if the model ends there, but not if a limit does. */
static bool is_finished(const cutting *cut) {
    return cut->result && cut->result->finish == TAKT_FINISH_END_OF_TURN;
}

static bool cut_start(cutting *cut) {
    const takt_text trigger = takt_text_of(cut->splitter->syntax->trigger);
    const size_t size = takt_min(cut->rest.size, trigger.size);
    if (memcmp(cut->rest.bytes, trigger.bytes, size) != 0)
        return move_to(cut, SERVER_IN_PLAIN_TEXT);
    if (size == trigger.size)
        return move_to(cut, SERVER_BEFORE_NAME);
    return is_finished(cut) && move_to(cut, SERVER_IN_PLAIN_TEXT);
}

/* The space before a call is the template's, which writes it again in later turns. */
static bool cut_prose(cutting *cut) {
    const char *trigger = cut->splitter->syntax->trigger;
    takt_text after = cut->rest;
    takt_text prose = cut->rest;
    if (server_cut_through(&after, trigger, &prose)) {
        const size_t kept = server_trim_end(prose).size;
        give(cut, SERVER_PIECE_TEXT, kept);
        skip(cut, prose.size - kept);
        return move_to(cut, SERVER_BEFORE_NAME);
    }
    if (!is_finished(cut))
        prose.size -= server_begun_size(prose, trigger);
    give(cut, SERVER_PIECE_TEXT, cut->result ? prose.size : server_trim_end(prose).size);
    return false;
}

static bool cut_name(cutting *cut) {
    server_splitter *splitter = cut->splitter;
    const server_tool_syntax *syntax = splitter->syntax;
    size_t marker_size = strlen(syntax->before_name);
    if (splitter->call_count > 0)
        marker_size += strlen(syntax->end) + strlen(syntax->separator);
    if (cut->rest.size < marker_size)
        return false;
    takt_text after = {cut->rest.bytes + marker_size, cut->rest.size - marker_size};
    takt_text name;
    if (!server_cut_through(&after, syntax->before_arguments, &name))
        return false;
    splitter->call_count++;
    cut->take(cut->user, (server_piece){SERVER_PIECE_CALL, name});
    cut->rest = after;
    return move_to(cut, SERVER_IN_ARGUMENTS);
}

static bool closes_arguments(server_splitter *splitter, char byte) {
    if (splitter->is_in_string) {
        splitter->is_in_string = splitter->is_escaped || byte != '"';
        splitter->is_escaped = !splitter->is_escaped && byte == '\\';
        return false;
    }
    splitter->is_in_string = byte == '"';
    splitter->depth += byte == '{';
    return byte == '}' && --splitter->depth == 0;
}

static bool cut_arguments(cutting *cut) {
    size_t size = 0;
    bool is_closed = false;
    while (size < cut->rest.size && !is_closed)
        is_closed = closes_arguments(cut->splitter, cut->rest.bytes[size++]);
    give(cut, SERVER_PIECE_ARGUMENTS, size);
    return is_closed && move_to(cut, SERVER_BEFORE_NAME);
}

static bool cut_plain_text(cutting *cut) {
    give(cut, SERVER_PIECE_TEXT, cut->rest.size);
    return false;
}

void server_split(server_splitter *splitter, const takt_event *event, server_piece_fn *take,
                  void *user) {
    static bool (*const steps[])(cutting *) = {
        [SERVER_IN_PLAIN_TEXT] = cut_plain_text, [SERVER_AT_START] = cut_start,
        [SERVER_IN_PROSE] = cut_prose,           [SERVER_BEFORE_NAME] = cut_name,
        [SERVER_IN_ARGUMENTS] = cut_arguments,
    };
    cutting cut = {splitter, event->result, event->text, take, user};
    if (event->is_reasoning || splitter->place == SERVER_IN_PLAIN_TEXT) {
        give(&cut, event->is_reasoning ? SERVER_PIECE_REASONING : SERVER_PIECE_TEXT, cut.rest.size);
        return;
    }
    server_put_bytes(&splitter->held, event->text);
    cut.rest = server_writer_text(&splitter->held);
    if (splitter->held.is_cut)
        return;
    for (bool has_moved = true; has_moved;)
        has_moved = steps[splitter->place](&cut);
    server_writer_keep_last(&splitter->held, cut.rest.size);
}
