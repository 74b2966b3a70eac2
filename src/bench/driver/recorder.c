#include "bench/driver/recorder.h"

#include <math.h>

/* A commit disturbs the machine a little, so there is one only every five seconds. */
enum { READING_MS = 200, CALLS_PER_COMMIT = 256, MOST_WAITING_CALLS = 512, PROMPT_BYTES = 512 };

/* ---- Rows ---- */

static takt_text start_of(takt_text text, size_t most_bytes) {
    if (text.size <= most_bytes)
        return text;
    size_t size = most_bytes;
    while (size > 0 && (text.bytes[size] & 0xC0) == 0x80)
        size--;
    return (takt_text){text.bytes, size};
}

/* A mean that left out an answer would be wrong, so one that cannot be scored fails the store. */
static double score_of(const bench_call *call, bench_store *store) {
    if (call->manner->is_unscored || call->item->match == BENCH_MATCH_NONE)
        return NAN;
    if (call->outcome != BENCH_ANSWERED)
        return call->outcome == BENCH_FAILED ? 0 : (double)NAN;
    const double score = bench_score(call->item, bench_call_answer(call));
    if (isnan(score) && bench_store_status(store, NULL) == TAKT_OK)
        takt_error_set(&store->error, TAKT_ERR_SYSTEM, "there is no memory for scoring an answer");
    return score;
}

static int64_t store_request(const bench_recorder *recorder, const bench_call *call) {
    const bench_item *item = call->item;
    const bench_usage *usage = &call->usage;
    const takt_text prompt = item->messages[item->message_count - 1].content;
    return bench_execute(
        recorder->store,
        "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
        " nullif(?, ''), ?, ?, ?)",
        "izzssffffffffffsttt", recorder->span, call->number, item->line,
        bench_outcome_names[call->outcome],
        call->error.status == TAKT_OK ? NULL : call->error.message,
        bench_run_ms(recorder, call->intended_ns),
        call->sent_ns ? bench_run_ms(recorder, call->sent_ns) : (double)NAN,
        bench_run_ms(recorder, call->end_ns), usage->prefill_ms, usage->input_tokens,
        usage->cached_tokens, usage->output_tokens, usage->drafted_tokens, usage->accepted_tokens,
        score_of(call, recorder->store), call->logits_hash, start_of(prompt, PROMPT_BYTES),
        item->expected_count > 0 ? item->expected[0] : (takt_text){0}, bench_call_answer(call));
}

static void store_call(const bench_recorder *recorder, const bench_call *call) {
    const int64_t request = store_request(recorder, call);
    const bench_chunk *chunks = call->chunks.items;
    for (size_t i = 0; i < call->chunks.count; i++)
        bench_execute(recorder->store, "INSERT INTO chunks VALUES (?, ?, ?, ?)", "izff", request, i,
                      bench_run_ms(recorder, chunks[i].at_ns), chunks[i].tokens);
    const bench_logprob *logprobs = call->logprobs.items;
    for (size_t i = 0; i < call->logprobs.count; i++)
        bench_execute(recorder->store, "INSERT INTO logprobs VALUES (?, ?, ?, ?)", "izif", request,
                      i, logprobs[i].token, logprobs[i].logprob);
}

static void store_readings(bench_recorder *recorder) {
    for (size_t i = 0; i < recorder->reading_count; i++) {
        const bench_reading *reading = &recorder->readings[i].reading;
        bench_execute(recorder->store, "INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?)",
                      "iffffff", recorder->span, recorder->readings[i].at_ms, reading->resident_mib,
                      reading->peak_mib, reading->watts, reading->celsius, reading->megahertz);
    }
    recorder->reading_count = 0;
}

static void store_wakeups(bench_recorder *recorder) {
    for (size_t bin = 0; bin < BENCH_LATENESS_BINS; bin++) {
        const size_t ticks = atomic_exchange(&recorder->neighbour.ticks[bin], 0);
        if (ticks > 0)
            bench_execute(
                recorder->store,
                "INSERT INTO wakeups VALUES (?, ?, ?)"
                " ON CONFLICT (span, late_ms) DO UPDATE SET count = count + excluded.count",
                "ifz", recorder->span, bench_lateness_ms(bin), ticks);
    }
}

/* Leaves the span whole as of `end_ns`, in case this is the last commit that it gets. */
static void commit(bench_recorder *recorder, bench_call *calls, uint64_t full_until_ns,
                   uint64_t end_ns) {
    bench_store *store = recorder->store;
    bench_execute(store, "BEGIN IMMEDIATE", "");
    while (calls) {
        bench_call *next = calls->next;
        store_call(recorder, calls);
        bench_call_free(calls);
        calls = next;
    }
    store_readings(recorder);
    store_wakeups(recorder);
    bench_execute(
        store, "UPDATE spans SET start_ms = ?, full_until_ms = ?, end_ms = ? WHERE id = ?", "fffi",
        bench_run_ms(recorder, recorder->start_ns), bench_run_ms(recorder, full_until_ns),
        bench_run_ms(recorder, end_ns), recorder->span);
    bench_execute(store, "COMMIT", "");
    atomic_store(&recorder->has_failed, bench_store_status(store, NULL) != TAKT_OK);
}

/* ---- The thread ---- */

static void take_reading(bench_recorder *recorder) {
    recorder->readings[recorder->reading_count++] = (bench_timed_reading){
        bench_run_ms(recorder, takt_os_now_ns()), bench_probes_read(recorder->probes)};
}

static bench_call *take_ended_calls(bench_recorder *recorder) {
    takt_mutex_lock(&recorder->mutex);
    bench_call *calls = recorder->ended_calls;
    recorder->ended_calls = NULL;
    recorder->ended_count = 0;
    takt_condition_wake_all(&recorder->changed);
    takt_mutex_unlock(&recorder->mutex);
    return calls;
}

typedef enum chore { TAKE_READING, STORE_CALLS, STOP } chore;

static chore await_chore(bench_recorder *recorder, uint64_t reading_due_ns) {
    takt_mutex_lock(&recorder->mutex);
    while (!recorder->is_stopping && recorder->ended_count < CALLS_PER_COMMIT &&
           takt_os_now_ns() < reading_due_ns)
        takt_condition_wait_until(&recorder->changed, &recorder->mutex, reading_due_ns);
    const bool is_stopping = recorder->is_stopping;
    takt_mutex_unlock(&recorder->mutex);
    if (is_stopping)
        return STOP;
    return takt_os_now_ns() < reading_due_ns ? STORE_CALLS : TAKE_READING;
}

static void *record(void *argument) {
    bench_recorder *recorder = argument;
    uint64_t due_ns = takt_time_after(takt_os_now_ns(), READING_MS);
    for (chore next; (next = await_chore(recorder, due_ns)) != STOP;) {
        if (next == TAKE_READING) {
            take_reading(recorder);
            due_ns = takt_time_after(takt_os_now_ns(), READING_MS);
        }
        if (next == STORE_CALLS || recorder->reading_count == BENCH_READINGS_PER_COMMIT) {
            bench_call *calls = take_ended_calls(recorder);
            const uint64_t now_ns = takt_os_now_ns();
            commit(recorder, calls, now_ns, now_ns);
        }
    }
    return NULL;
}

static void stop_threads(bench_recorder *recorder, bool has_neighbour) {
    if (has_neighbour)
        bench_neighbour_stop(&recorder->neighbour);
    takt_mutex_lock(&recorder->mutex);
    recorder->is_stopping = true;
    takt_condition_wake_all(&recorder->changed);
    takt_mutex_unlock(&recorder->mutex);
    takt_thread_join(recorder->thread);
}

static takt_status start_threads(bench_recorder *recorder, takt_error *error) {
    TAKT_TRY(takt_thread_start(&recorder->thread, record, recorder, error));
    if (!recorder->has_neighbour || bench_neighbour_start(&recorder->neighbour, error) == TAKT_OK)
        return TAKT_OK;
    stop_threads(recorder, false);
    return TAKT_ERR_SYSTEM;
}

static void destroy_locks(bench_recorder *recorder) {
    takt_condition_destroy(&recorder->changed);
    takt_mutex_destroy(&recorder->mutex);
}

takt_status bench_recorder_start(bench_recorder *recorder, int64_t case_id, takt_error *error) {
    recorder->span =
        bench_execute(recorder->store, "INSERT INTO spans VALUES (NULL, ?1, ?2, ?2, ?2)", "if",
                      case_id, bench_run_ms(recorder, takt_os_now_ns()));
    TAKT_TRY(bench_store_status(recorder->store, error));
    recorder->start_ns = takt_os_now_ns();
    take_reading(recorder);
    /* Power is a mean over the time before, which was not this span's. */
    recorder->readings[0].reading.watts = NAN;

    recorder->is_stopping = false;
    takt_mutex_init(&recorder->mutex);
    takt_condition_init(&recorder->changed);
    const takt_status status = start_threads(recorder, error);
    if (status != TAKT_OK)
        destroy_locks(recorder);
    return status;
}

void bench_recorder_add(bench_recorder *recorder, bench_call *call) {
    takt_mutex_lock(&recorder->mutex);
    while (recorder->ended_count == MOST_WAITING_CALLS) {
        recorder->has_held_up_load = true;
        takt_condition_wait(&recorder->changed, &recorder->mutex);
    }
    call->next = recorder->ended_calls;
    recorder->ended_calls = call;
    if (++recorder->ended_count == CALLS_PER_COMMIT)
        takt_condition_wake_all(&recorder->changed);
    takt_mutex_unlock(&recorder->mutex);
}

takt_status bench_recorder_stop(bench_recorder *recorder, uint64_t full_until_ns,
                                takt_error *error) {
    const uint64_t end_ns = takt_os_now_ns();
    stop_threads(recorder, recorder->has_neighbour);
    take_reading(recorder);
    commit(recorder, take_ended_calls(recorder), takt_min(full_until_ns, end_ns), end_ns);
    destroy_locks(recorder);
    return bench_store_status(recorder->store, error);
}
