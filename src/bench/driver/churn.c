#include "bench/driver/churn.h"

enum { PIECE_WORDS = BENCH_PIECE_BYTES / sizeof(uint64_t) };

static uint64_t read_piece(const uint64_t *words) {
    uint64_t sum = 0;
    for (size_t i = 0; i < PIECE_WORDS; i++)
        sum += words[i];
    return sum;
}

/* No thread ever waits for another, so a step is late only when the machine itself is. */
static void *work(void *argument) {
    bench_churn *churn = argument;
    const size_t pieces = churn->memory_bytes / BENCH_PIECE_BYTES;
    uint64_t sum = 0;
    while (!atomic_load(&churn->is_stopping)) {
        const size_t piece = atomic_fetch_add(&churn->claimed_pieces, 1) % pieces;
        sum += read_piece(churn->words + piece * PIECE_WORDS);
        const size_t done = atomic_fetch_add(&churn->done_pieces, 1) + 1;
        if (churn->step_pieces == 0 || done % churn->step_pieces != 0)
            continue;
        const size_t step = done / churn->step_pieces - 1;
        if (step < churn->most_steps)
            churn->step_ends_ns[step] = takt_os_now_ns();
    }
    /* Kept, so that the compiler keeps the reads. */
    atomic_store(&churn->sum, sum);
    return NULL;
}

takt_status bench_churn_start(bench_churn *churn, takt_error *error) {
    churn->memory_bytes = takt_round_up(takt_max(churn->memory_bytes, 1), BENCH_PIECE_BYTES);
    churn->words = takt_os_pages_take(churn->memory_bytes);
    if (!churn->words)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused %zu MiB of memory",
                         takt_mib(churn->memory_bytes));
    /* Pages that were never written would all be the system's one page of zeros. */
    memset(churn->words, 1, churn->memory_bytes);
    for (; churn->started_count < churn->thread_count; churn->started_count++)
        TAKT_TRY(takt_thread_start(&churn->threads[churn->started_count], work, churn, error));
    return TAKT_OK;
}

void bench_churn_stop(bench_churn *churn) {
    atomic_store(&churn->is_stopping, true);
    while (churn->started_count > 0)
        takt_thread_join(churn->threads[--churn->started_count]);
    takt_os_pages_free(churn->words, churn->memory_bytes);
    churn->words = NULL;
}
