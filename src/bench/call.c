#include "bench/call.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/os.h"

enum { MOST_CHUNKS = 256 * 1024, MOST_ANSWER_BYTES = 4 * 1024 * 1024 };

const char *const bench_outcome_names[BENCH_OUTCOMES] = {
    [BENCH_OPEN] = "open",     [BENCH_ANSWERED] = "answered",       [BENCH_REFUSED] = "refused",
    [BENCH_FAILED] = "failed", [BENCH_INTERRUPTED] = "interrupted",
};

bool bench_list_append(bench_list *list, const void *items, size_t count, size_t item_size,
                       size_t most) {
    if (count > most - list->count)
        return false;
    if (!list->items || list->count + count > list->capacity) {
        const size_t capacity = takt_max(2 * (list->count + count), 128);
        void *grown = realloc(list->items, capacity * item_size);
        if (!grown)
            return false;
        list->items = grown;
        list->capacity = capacity;
    }
    if (count > 0)
        memcpy((char *)list->items + list->count * item_size, items, count * item_size);
    list->count += count;
    return true;
}

takt_text bench_list_text(const bench_list *bytes) {
    return (takt_text){bytes->items ? bytes->items : "", bytes->count};
}

bench_call *bench_call_create(const bench_manner *manner, const bench_item *item, size_t number) {
    bench_call *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    *call = (bench_call){
        .manner = manner,
        .item = item,
        .number = number,
        .draft_depth = BENCH_OWN_DRAFT,
        .usage = {NAN, NAN, NAN, NAN, NAN, NAN},
    };
    return call;
}

void bench_call_free(bench_call *call) {
    if (!call)
        return;
    free(call->chunks.items);
    free(call->logprobs.items);
    free(call->answer.items);
    free(call);
}

uint32_t bench_call_max_tokens(const bench_call *call) {
    return call->manner->max_tokens ? call->manner->max_tokens : call->item->max_tokens;
}

takt_text bench_call_answer(const bench_call *call) {
    return bench_list_text(&call->answer);
}

bool bench_call_raw_prompt(const bench_call *call, bench_list *prompt) {
    for (size_t i = 0; i < call->item->message_count; i++) {
        const takt_text content = call->item->messages[i].content;
        if (!bench_list_append(prompt, "\n\n", i > 0 ? 2 : 0, 1, SIZE_MAX) ||
            !bench_list_append(prompt, content.bytes, content.size, 1, SIZE_MAX))
            return false;
    }
    return true;
}

static void keep(bench_call *call, bench_list *list, const void *items, size_t count,
                 size_t item_size, size_t most) {
    if (!bench_list_append(list, items, count, item_size, most))
        bench_call_fail(call, TAKT_ERR_LIMIT, "the reply has more than %d chunks or %d bytes",
                        MOST_CHUNKS, MOST_ANSWER_BYTES);
}

void bench_call_add_chunk(bench_call *call, uint64_t at_ns, double tokens) {
    keep(call, &call->chunks, &(bench_chunk){at_ns, tokens}, 1, sizeof(bench_chunk), MOST_CHUNKS);
}

void bench_call_add_text(bench_call *call, takt_text text) {
    keep(call, &call->answer, text.bytes, text.size, 1, MOST_ANSWER_BYTES);
}

void bench_call_add_logprob(bench_call *call, int64_t token, double logprob) {
    keep(call, &call->logprobs, &(bench_logprob){token, logprob}, 1, sizeof(bench_logprob),
         MOST_CHUNKS);
}

void bench_call_end(bench_call *call, bench_outcome outcome) {
    if (call->outcome != BENCH_OPEN)
        return;
    call->outcome = outcome;
    call->end_ns = takt_os_now_ns();
}

void bench_call_fail(bench_call *call, takt_status status, const char *format, ...) {
    if (call->outcome != BENCH_OPEN)
        return;
    va_list arguments;
    va_start(arguments, format);
    takt_error_vset(&call->error, status, format, arguments);
    va_end(arguments);
    const bool is_allowed = status == TAKT_ERR_ARGUMENT && call->item->may_refuse;
    bench_call_end(call, is_allowed ? BENCH_REFUSED : BENCH_FAILED);
}
