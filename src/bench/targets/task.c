#include "bench/targets/task.h"

#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/os.h"

enum { NAMES_BYTES = 256 };

bool bench_task_has_labels(const bench_task *task) {
    return json_object_get(task->entry, "labels") != NULL;
}

takt_status bench_task_find(bench_task *task, const char *name, takt_text listing, const char *url,
                            takt_error *error) {
    json_t *root = json_loadb(listing.bytes, listing.size, JSON_ALLOW_NUL, NULL);
    const json_t *entries = json_object_get(root, "data");
    char names[NAMES_BYTES] = "";
    for (size_t i = 0; i < json_array_size(entries) && !task->entry; i++) {
        json_t *entry = json_array_get(entries, i);
        const takt_text listed = takt_json_member_text(entry, "name");
        if (takt_text_is(listed, name))
            task->entry = json_incref(entry);
        else if (listed.size > 0)
            takt_append_name(names, sizeof names, listed.bytes);
    }
    json_decref(root);
    if (!task->entry)
        return takt_fail(error, TAKT_ERR_IO, "%s has no task named '%s'; it lists %s", url, name,
                         *names ? names : "none");
    return TAKT_OK;
}

void bench_task_free(bench_task *task) {
    json_decref(task->entry);
    task->entry = NULL;
}

const char *bench_task_route(const bench_task *task) {
    return bench_task_has_labels(task) ? "/classify" : "/extract";
}

json_t *bench_task_request(const bench_task *task, const bench_call *call) {
    const takt_text text = call->item->messages[0].content;
    return json_pack("{sO ss%}", "task", json_object_get(task->entry, "name"), "input", text.bytes,
                     text.size);
}

static void add_answer(bench_call *call, const json_t *answer) {
    char *fields = json_is_object(answer) ? json_dumps(answer, JSON_COMPACT) : NULL;
    bench_call_add_text(call, fields ? takt_text_of(fields) : takt_json_text(answer));
    free(fields);
}

void bench_task_read_verdict(const bench_task *task, bench_call *call, takt_text body) {
    const uint64_t now_ns = takt_os_now_ns();
    json_t *verdict = json_loadb(body.bytes, body.size, JSON_ALLOW_NUL, NULL);
    const json_t *answer =
        json_object_get(verdict, bench_task_has_labels(task) ? "label" : "fields");
    if (answer) {
        add_answer(call, answer);
        bench_call_add_chunk(call, now_ns, NAN);
        bench_call_end(call, BENCH_ANSWERED);
    } else {
        bench_call_fail(call, TAKT_ERR_FORMAT, "the reply is not a verdict");
    }
    json_decref(verdict);
}

json_t *bench_task_describe(const bench_task *task) {
    const json_t *rungs = json_object_get(task->entry, "rungs");
    char names[NAMES_BYTES] = "";
    for (size_t i = 0; i < json_array_size(rungs); i++)
        if (json_is_string(json_array_get(rungs, i)))
            takt_append_name(names, sizeof names, json_string_value(json_array_get(rungs, i)));
    return json_pack("{sO ss}", "task", json_object_get(task->entry, "name"), "rungs", names);
}
