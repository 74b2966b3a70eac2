#include "bench/driver/load.h"

#include <math.h>

/* Without a pause, a stream would make thousands of failures of one outage. */
enum { PAUSE_AFTER_FAILURE_MS = 100, LONGEST_WAIT_MS = 100 };

typedef struct load_round {
    bench_load *load;
    uint64_t start_ns;
    size_t sent_count;
    size_t ended_count;
    bench_call *open_calls;
    /* In a closed loop, when each idle stream may send again. */
    uint64_t free_ns[BENCH_MAX_STREAMS];
    size_t free_count;
    uint64_t decoding_ns;
    size_t decoding_steps;
} load_round;

static size_t open_count(const load_round *turn) {
    return turn->sent_count - turn->ended_count;
}

/* ---- When requests are due ---- */

static size_t earliest_stream(const load_round *turn) {
    size_t earliest = 0;
    for (size_t i = 1; i < turn->free_count; i++)
        if (turn->free_ns[i] < turn->free_ns[earliest])
            earliest = i;
    return earliest;
}

/* TAKT_NEVER while every stream of a closed loop is busy. */
static uint64_t next_due_ns(const load_round *turn) {
    const double rate = turn->load->spec->rate;
    if (rate > 0)
        return turn->start_ns + (uint64_t)llround((double)turn->sent_count / rate * 1e9);
    return turn->free_count > 0 ? turn->free_ns[earliest_stream(turn)] : TAKT_NEVER;
}

static bool has_more(const load_round *turn, uint64_t due_ns) {
    const bench_case *spec = turn->load->spec;
    if (spec->requests > 0)
        return turn->sent_count < spec->requests;
    return due_ns - turn->start_ns < spec->duration_ns;
}

static double share_done(const load_round *turn, uint64_t now_ns) {
    const bench_case *spec = turn->load->spec;
    if (spec->requests > 0)
        return (double)turn->ended_count / (double)spec->requests;
    return fmin((double)(now_ns - turn->start_ns) / (double)spec->duration_ns, 1);
}

/* ---- Calls ---- */

static void time_out_if_late(bench_call *call, uint64_t now_ns) {
    const uint64_t timeout_ns = call->manner->timeout_ns;
    if (now_ns >= call->intended_ns + timeout_ns)
        bench_call_fail(call, TAKT_ERR_TIMEOUT, "no whole reply came within the timeout of %g s",
                        takt_milliseconds(timeout_ns) / 1000);
}

/* Spreads a share of the requests evenly among them all. */
static bool is_among(double share, size_t number) {
    return floor(share * (double)(number + 1)) > floor(share * (double)number);
}

static takt_status send_next(load_round *turn, uint64_t due_ns, takt_error *error) {
    bench_load *load = turn->load;
    bench_case *spec = load->spec;
    const size_t number = spec->sent_count;
    const bench_item *item = &spec->workload->items[number % spec->workload->count];
    bench_call *call = bench_call_create(load->manner, item, number);
    if (!call)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    spec->sent_count++;
    turn->sent_count++;
    call->next = turn->open_calls;
    turn->open_calls = call;
    call->draft_depth = spec->draft_depth;
    call->may_use_caches = is_among(spec->cache_share, number);

    const uint64_t now_ns = takt_os_now_ns();
    call->intended_ns = spec->rate > 0 ? due_ns : now_ns;
    if (spec->rate == 0) {
        const size_t stream = earliest_stream(turn);
        turn->free_ns[stream] = turn->free_ns[--turn->free_count];
    }
    time_out_if_late(call, now_ns);
    if (call->outcome == BENCH_OPEN) {
        call->sent_ns = now_ns;
        load->target->send(load->target, call);
    }
    return TAKT_OK;
}

static void retire(load_round *turn, bench_call *call) {
    bench_load *load = turn->load;
    load->target->release(load->target, call);
    turn->ended_count++;
    if (load->spec->rate == 0)
        turn->free_ns[turn->free_count++] = takt_time_after(
            call->end_ns, call->outcome == BENCH_FAILED ? PAUSE_AFTER_FAILURE_MS : 0);
    if (call->chunks.count > 1) {
        const bench_chunk *chunks = call->chunks.items;
        turn->decoding_ns += chunks[call->chunks.count - 1].at_ns - chunks[0].at_ns;
        turn->decoding_steps += call->chunks.count - 1;
    }
    bench_recorder_add(load->recorder, call);
}

static void retire_ended(load_round *turn) {
    const uint64_t now_ns = takt_os_now_ns();
    for (bench_call **link = &turn->open_calls; *link;) {
        bench_call *call = *link;
        time_out_if_late(call, now_ns);
        if (call->outcome == BENCH_OPEN) {
            link = &call->next;
        } else {
            *link = call->next;
            retire(turn, call);
        }
    }
}

/* ---- The loop ---- */

/* Targets wait in whole milliseconds, so the last part of a wait is slept. */
static void await_news(load_round *turn, uint64_t until_ns) {
    uint64_t limit_ns = takt_min(until_ns, takt_time_after(takt_os_now_ns(), LONGEST_WAIT_MS));
    for (const bench_call *call = turn->open_calls; call; call = call->next)
        limit_ns = takt_min(limit_ns, call->intended_ns + call->manner->timeout_ns);
    const uint64_t wait_ms = (limit_ns - takt_min(limit_ns, takt_os_now_ns())) / TAKT_NS_PER_MS;
    bench_target *target = turn->load->target;
    target->receive(target, turn->open_calls, (uint32_t)wait_ms);
    if (wait_ms == 0)
        bench_sleep_until(limit_ns);
}

static takt_status drive(load_round *turn, takt_error *error) {
    bench_load *load = turn->load;
    for (;; retire_ended(turn)) {
        const uint64_t now_ns = takt_os_now_ns();
        if (!load->watcher.report(load->watcher.user, share_done(turn, now_ns)) ||
            atomic_load(&load->recorder->has_failed))
            return takt_fail(error, TAKT_ERR_CANCELLED, "interrupted");

        const uint64_t due_ns = next_due_ns(turn);
        const bool has_room = open_count(turn) < load->target->most_open;
        /* At a fixed rate, the last request's interval is part of the round too. */
        const bool is_over = due_ns != TAKT_NEVER && !has_more(turn, due_ns) &&
                             (due_ns <= now_ns || load->spec->rate == 0);
        if (is_over) {
            load->full_until_ns = takt_min(load->full_until_ns, due_ns);
            if (open_count(turn) == 0)
                return TAKT_OK;
            await_news(turn, TAKT_NEVER);
        } else if (due_ns <= now_ns && has_room) {
            TAKT_TRY(send_next(turn, due_ns, error));
        } else {
            await_news(turn, has_room ? due_ns : TAKT_NEVER);
        }
    }
}

takt_status bench_load_run(bench_load *load, takt_error *error) {
    load_round turn = {.load = load, .start_ns = takt_os_now_ns()};
    while (load->spec->rate == 0 && turn.free_count < load->spec->streams)
        turn.free_ns[turn.free_count++] = turn.start_ns;
    load->full_until_ns = TAKT_NEVER;

    const takt_status status = drive(&turn, error);
    for (bench_call *call = turn.open_calls; call; call = call->next)
        bench_call_end(call, BENCH_INTERRUPTED);
    retire_ended(&turn);
    load->step_ms = turn.decoding_steps > 0
                        ? takt_milliseconds(turn.decoding_ns) / (double)turn.decoding_steps
                        : (double)NAN;
    return status;
}
