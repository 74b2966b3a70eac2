#include "remote/reply.h"

#include "base/json.h"
#include "remote/answer.h"

#define TOO_LARGE "a reply over the size limit"

static bool fail(remote_call *call, const char *what) {
    call->conclusion = remote_result_of(REMOTE_BAD_REPLY, "%s", what);
    call->is_concluded = true;
    return false;
}

static void succeed(remote_call *call) {
    call->conclusion.outcome = REMOTE_ANSWERED;
    call->is_concluded = true;
}

/* ---- Output ---- */

/* Adds all of the pieces or none, so that a reader never finds half an event. */
static bool put(remote_call *call, const takt_text *pieces, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].size;

    takt_mutex_lock(&call->client->mutex);
    if (call->output_start > 0) {
        call->output_end -= call->output_start;
        memmove(call->output, call->output + call->output_start, call->output_end);
        call->output_start = 0;
    }
    const bool fits = size <= REMOTE_OUTPUT_BYTES - call->output_end;
    for (size_t i = 0; i < count && fits && !call->has_ended; i++) {
        memcpy(call->output + call->output_end, pieces[i].bytes, pieces[i].size);
        call->output_end += pieces[i].size;
    }
    takt_runtime_wake(call->client->runtime);
    takt_mutex_unlock(&call->client->mutex);
    return fits || fail(call, TOO_LARGE);
}

static bool put_answer(remote_call *call, const json_t *completion, takt_arena *arena) {
    remote_answer answer;
    const bool is_label = call->request.product == REMOTE_LABEL;
    if (!remote_find_answer(completion, is_label, arena, &answer))
        return fail(call, "a reply with no answer in the format");
    if (answer.text.size > TAKT_MAX_FIELDS_BYTES)
        return fail(call, TOO_LARGE);
    call->conclusion.confidence = answer.confidence;
    return put(call, &answer.text, 1);
}

static bool put_relayed(remote_call *call, json_t *completion, takt_arena *arena) {
    json_object_del(completion, "takt");
    const size_t size = json_dumpb(completion, NULL, 0, JSON_COMPACT);
    char *bytes = takt_arena_alloc(arena, size, 1);
    if (!bytes)
        return fail(call, TOO_LARGE);
    json_dumpb(completion, bytes, size, JSON_COMPACT);
    const bool is_event = call->request.product == REMOTE_CHUNKS;
    const takt_text pieces[] = {
        takt_text_of(is_event ? "data: " : ""),
        {bytes, size - strlen("}")},
        takt_text_of(",\"takt\":"),
        takt_text_of(call->request.report),
        takt_text_of(is_event ? "}\n\n" : "}"),
    };
    return put(call, pieces, TAKT_COUNT(pieces));
}

/* ---- Input ---- */

static bool take_completion(remote_call *call, json_t *completion, takt_arena *arena) {
    if (!json_is_array(json_object_get(completion, "choices")))
        return fail(call, json_object_get(completion, "error") ? "an error in place of an answer"
                                                               : "a reply with no choices");
    if (call->request.product == REMOTE_LABEL || call->request.product == REMOTE_FIELDS)
        return put_answer(call, completion, arena);
    return put_relayed(call, completion, arena);
}

static bool take_json(remote_call *call, takt_text text) {
    takt_budget budget = {.limit_bytes = REMOTE_JSON_BYTES};
    takt_json json;
    const takt_status status = takt_json_parse(&json, text, "the reply", &budget, NULL);
    if (status != TAKT_OK)
        return fail(call, status == TAKT_ERR_BUDGET ? TOO_LARGE : "a reply that is not JSON");
    takt_arena arena = {.budget = &budget};
    const bool is_taken = take_completion(call, json.root, &arena);
    takt_arena_release(&arena);
    takt_json_free(&json);
    return is_taken;
}

/* Comments, names of events and the blank lines between them carry nothing of a chat. */
static bool take_line(remote_call *call) {
    const takt_text line = {call->input, call->input_size};
    const size_t name_size = strlen("data:");
    call->input_size = 0;
    if (line.size < name_size || memcmp(line.bytes, "data:", name_size) != 0)
        return true;
    const takt_text data = {line.bytes + name_size, line.size - name_size};
    if (!takt_text_is(data, " [DONE]") && !takt_text_is(data, "[DONE]"))
        return take_json(call, data);
    succeed(call);
    return true;
}

bool remote_reply_take(remote_call *call, takt_text piece) {
    const bool has_lines = call->request.product == REMOTE_CHUNKS;
    for (size_t i = 0; i < piece.size && !call->is_concluded; i++) {
        const char byte = piece.bytes[i];
        if (has_lines && (byte == '\n' || byte == '\r')) {
            if (!take_line(call))
                return false;
        } else if (call->input_size < REMOTE_MAX_REPLY_BYTES) {
            call->input[call->input_size++] = byte;
        } else {
            return fail(call, TOO_LARGE);
        }
    }
    return true;
}

void remote_reply_finish(remote_call *call) {
    if (call->request.product == REMOTE_CHUNKS)
        fail(call, "a stream that stopped before its end");
    else if (take_json(call, (takt_text){call->input, call->input_size}))
        succeed(call);
}
