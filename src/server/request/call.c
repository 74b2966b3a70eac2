#include "server/request/call.h"

void *server_take(server_call *call, size_t count, size_t item_size) {
    void *memory = takt_arena_alloc(&call->arena, takt_max(count, 1), item_size);
    if (!memory)
        server_fault_set(&call->fault, SERVER_TOO_LARGE, call->field,
                         "the request takes too much memory to read; see --max-body");
    return memory;
}

const char *server_dump(server_call *call, const json_t *value) {
    const size_t size = json_dumpb(value, NULL, 0, JSON_COMPACT);
    char *text = server_take(call, size + 1, 1);
    if (text)
        json_dumpb(value, text, size, JSON_COMPACT);
    return text;
}

bool server_keep(server_call *call, server_writer *writer, takt_text *text) {
    const size_t size = server_writer_size(writer);
    const bool is_whole = !writer->is_cut || server_fail_buffers(&call->fault);
    char *bytes = is_whole ? server_take(call, size + 1, 1) : NULL;
    if (bytes && size > 0)
        evbuffer_remove(writer->bytes, bytes, size);
    server_writer_clear(writer);
    *text = (takt_text){bytes, size};
    return bytes != NULL;
}

bool server_keep_object(server_call *call, server_writer *members, const char **json) {
    *json = NULL;
    if (!members->bytes && !members->is_cut)
        return true;
    server_writer object = {0};
    server_put(&object, "{");
    server_put_moved(&object, members);
    server_put(&object, "}");
    takt_text text;
    const bool is_kept = server_keep(call, &object, &text);
    *json = text.bytes;
    return is_kept;
}
