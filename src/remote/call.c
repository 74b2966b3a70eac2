/* Callers keep a call's time themselves, so that it ends when it should even while the client's
 * thread is stuck in the system's resolver. */
#include "remote/call.h"

#include <math.h>
#include <stdarg.h>

#include "remote/state.h"

/* Running out of less time than this says more of the deadline than of the endpoint. */
enum { FAIR_TIME_MS = 100 };

remote_result remote_result_of(remote_outcome outcome, const char *format, ...) {
    remote_result result = {.outcome = outcome, .confidence = NAN};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.note, sizeof result.note, format, arguments);
    va_end(arguments);
    return result;
}

/* ---- Under the mutex ---- */

static size_t unread_bytes(const remote_call *call) {
    return call->output_end - call->output_start;
}

bool remote_call_is_behind(const remote_call *call) {
    return unread_bytes(call) >= REMOTE_HELD_BYTES;
}

static remote_evidence evidence_of(const remote_call *call, uint64_t now_ns) {
    const uint32_t fair_ms = (uint32_t)takt_min(FAIR_TIME_MS, call->client->options.timeout_ms);
    const bool has_streamed = call->progress_ns != call->opened_ns;
    switch (call->result.outcome) {
    case REMOTE_ANSWERED:
        return REMOTE_WORKS;
    case REMOTE_REJECTED:
    case REMOTE_CANCELLED:
        return REMOTE_NO_EVIDENCE;
    case REMOTE_TIMED_OUT:
        if (has_streamed && now_ns >= call->request.deadline_ns)
            return REMOTE_WORKS;
        return now_ns >= takt_time_after(call->opened_ns, fair_ms) ? REMOTE_FAILS
                                                                   : REMOTE_NO_EVIDENCE;
    default:
        return REMOTE_FAILS;
    }
}

void remote_call_end(remote_call *call, const remote_result *result) {
    if (call->has_ended)
        return;
    remote_client *client = call->client;
    const uint64_t now_ns = takt_os_now_ns();
    call->has_ended = true;
    call->result = *result;
    client->outcomes[result->outcome]++;
    remote_breaker_learn(&client->breaker, call->is_trial, evidence_of(call, now_ns), now_ns);
    if (call->thread_has_it)
        curl_multi_wakeup(client->transfers);
    takt_runtime_wake(client->runtime);
}

uint64_t remote_call_keep_time(remote_call *call) {
    if (call->has_ended)
        return TAKT_NEVER;
    uint64_t due_ns = call->request.deadline_ns;
    /* The endpoint is not to blame for a slow reader. */
    if (unread_bytes(call) == 0)
        due_ns =
            takt_min(due_ns, takt_time_after(call->progress_ns, call->client->options.timeout_ms));
    const uint64_t now_ns = takt_os_now_ns();
    if (now_ns < due_ns)
        return due_ns;
    const remote_result result = remote_result_of(REMOTE_TIMED_OUT, "timed out after %.0f ms",
                                                  takt_milliseconds(now_ns - call->opened_ns));
    remote_call_end(call, &result);
    return TAKT_NEVER;
}

static remote_call *claim(remote_client *client, const remote_request *request, uint64_t now_ns) {
    for (size_t i = 0; i < client->options.calls; i++) {
        remote_call *call = &client->calls[i];
        if (call->caller_has_it || call->thread_has_it)
            continue;
        call->request = *request;
        call->opened_ns = call->progress_ns = now_ns;
        call->caller_has_it = true;
        call->is_trial = remote_breaker_pass(&client->breaker);
        call->has_ended = false;
        call->output_start = call->output_end = 0;
        return call;
    }
    return NULL;
}

/* ---- For callers ---- */

remote_call *remote_call_open(remote_client *client, const remote_request *request,
                              remote_result *refusal) {
    const uint64_t now_ns = takt_os_now_ns();
    takt_mutex_lock(&client->mutex);
    const bool is_allowed = remote_breaker_allows(&client->breaker, now_ns);
    remote_call *call = is_allowed ? claim(client, request, now_ns) : NULL;
    takt_mutex_unlock(&client->mutex);
    if (!is_allowed)
        *refusal = remote_result_of(REMOTE_BLOCKED, "not asked, the circuit breaker is open");
    else if (!call)
        *refusal = remote_result_of(REMOTE_BUSY, "not asked, all %u calls were in use",
                                    client->options.calls);
    return call;
}

void remote_count_refusal(remote_client *client, const remote_result *refusal) {
    takt_mutex_lock(&client->mutex);
    client->outcomes[refusal->outcome]++;
    takt_mutex_unlock(&client->mutex);
}

void remote_call_send(remote_call *call, json_t *body) {
    remote_client *client = call->client;
    const size_t capacity = client->options.request_bytes;
    const bool is_made =
        json_object_set_new(body, "model", json_string(client->options.model)) == 0;
    call->body_size = is_made ? json_dumpb(body, call->body, capacity, JSON_COMPACT) : 0;

    takt_mutex_lock(&client->mutex);
    if (call->body_size > 0 && call->body_size <= capacity) {
        call->thread_has_it = true;
        curl_multi_wakeup(client->transfers);
    } else {
        const remote_result result = remote_result_of(
            REMOTE_REJECTED, "not asked, the request does not fit in %zu bytes of JSON", capacity);
        remote_call_end(call, &result);
    }
    takt_mutex_unlock(&client->mutex);
}

const remote_result *remote_call_whole(remote_call *call, takt_text *output) {
    takt_mutex_lock(&call->client->mutex);
    remote_call_keep_time(call);
    const bool has_ended = call->has_ended;
    *output = (takt_text){call->output, call->output_end};
    takt_mutex_unlock(&call->client->mutex);
    return has_ended ? &call->result : NULL;
}

size_t remote_call_read(remote_call *call, char *bytes, size_t capacity) {
    takt_mutex_lock(&call->client->mutex);
    const bool was_behind = remote_call_is_behind(call);
    const size_t size = takt_min(capacity, unread_bytes(call));
    memcpy(bytes, call->output + call->output_start, size);
    call->output_start += size;
    if (size > 0)
        call->progress_ns = takt_os_now_ns();
    if (was_behind && !remote_call_is_behind(call))
        curl_multi_wakeup(call->client->transfers);
    takt_mutex_unlock(&call->client->mutex);
    return size;
}

const remote_result *remote_call_result(remote_call *call) {
    takt_mutex_lock(&call->client->mutex);
    remote_call_keep_time(call);
    const bool is_over = call->has_ended && unread_bytes(call) == 0;
    takt_mutex_unlock(&call->client->mutex);
    return is_over ? &call->result : NULL;
}

uint64_t remote_call_due_ns(remote_call *call) {
    takt_mutex_lock(&call->client->mutex);
    const uint64_t due_ns = remote_call_keep_time(call);
    takt_mutex_unlock(&call->client->mutex);
    return due_ns;
}

void remote_call_free(remote_call *call) {
    if (!call)
        return;
    const remote_result result = remote_result_of(REMOTE_CANCELLED, "cancelled");
    remote_client *client = call->client;
    takt_mutex_lock(&client->mutex);
    remote_call_end(call, &result);
    call->caller_has_it = false;
    /* Another may be waiting for a free call. */
    takt_runtime_wake(client->runtime);
    takt_mutex_unlock(&client->mutex);
}
