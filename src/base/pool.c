#include "base/pool.h"

#include "base/os.h"
#include "base/parking.h"

enum {
    /* Longer than the gap between two steps, so that workers sleep only when the engine idles. */
    SPIN_NS = 1000 * 1000,
    /* A few microseconds. After that a waiting thread offers its core to others. */
    SPINS_BEFORE_YIELD = 512,
    OFFER_NS = 250 * 1000,
    /* Two cache lines, since CPUs fetch them in pairs. */
    APART = 2 * TAKT_CACHE_LINE_BYTES,
};

/* Each thread starts on its own run of items, so that it streams through adjacent memory, and
 * then takes what is left of the others'. */
typedef struct share {
    /* The run's end in the high half, and its next item in the low. One addition claims an item. */
    _Alignas(APART) atomic_uint_least64_t range;
    /* Stable for whoever holds an item, since the job cannot end without it. */
    takt_pool_task task;
    const void *job;

    _Alignas(APART) takt_pool *pool;
    takt_thread thread;
    uint64_t offered_ns;
} share;

struct takt_pool {
    _Alignas(APART) atomic_size_t done_by_workers;
    _Alignas(APART) atomic_bool has_sleepers;
    atomic_bool stopping;
    size_t threads;
    size_t started_workers;
    takt_mutex mutex;
    takt_condition wake;
    takt_condition unpark;
    size_t working; /* The first so many threads. The caller changes it, under the mutex. */

    /* The caller writes these. */
    _Alignas(APART) takt_parking parking;
    atomic_size_t in_stretch; /* So many threads stay awake, or sleep would pass for crowding. */
    uint64_t stretch_start_ns;
    uint64_t stretch_start_processor_ns;

    share shares[];
};

static void pause_briefly(size_t spins) {
    if (spins % SPINS_BEFORE_YIELD == 0)
        takt_thread_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* A thread that wakes on a core where one of ours computes, such as the reader of a token, can be
 * left waiting for the rest of a time slice. So between jobs ours offer their cores. */
static void offer_core(share *own) {
    const uint64_t now_ns = takt_os_now_ns();
    if (now_ns - own->offered_ns < OFFER_NS)
        return;
    own->offered_ns = now_ns;
    takt_thread_yield();
}

static bool has_items(uint64_t range) {
    return (uint32_t)range < range >> 32;
}

static bool is_open(share *from) {
    return has_items(atomic_load_explicit(&from->range, memory_order_relaxed));
}

static size_t work(takt_pool *pool, size_t thread) {
    size_t done = 0;
    for (size_t i = 0; i < pool->threads; i++) {
        share *from = &pool->shares[(thread + i) % pool->threads];
        while (is_open(from)) {
            const uint64_t range = atomic_fetch_add_explicit(&from->range, 1, memory_order_acquire);
            if (!has_items(range))
                break;
            from->task(from->job, (uint32_t)range, thread);
            done++;
        }
    }
    return done;
}

static void sleep_until_woken(takt_pool *pool, size_t thread) {
    takt_mutex_lock(&pool->mutex);
    if (thread < pool->working && !atomic_load(&pool->stopping)) {
        atomic_store(&pool->has_sleepers, true);
        takt_condition_wait(&pool->wake, &pool->mutex);
    }
    while (thread >= pool->working)
        takt_condition_wait(&pool->unpark, &pool->mutex);
    takt_mutex_unlock(&pool->mutex);
}

static void wake_sleepers(takt_pool *pool) {
    takt_mutex_lock(&pool->mutex);
    atomic_store(&pool->has_sleepers, false);
    takt_condition_wake_all(&pool->wake);
    takt_mutex_unlock(&pool->mutex);
}

/* False if no work came in time. */
static bool spin_for_work(share *own, size_t thread) {
    uint64_t deadline_ns = 0;
    for (size_t spins = 1; !is_open(own); spins++) {
        if (spins == SPINS_BEFORE_YIELD)
            deadline_ns = takt_os_now_ns() + SPIN_NS;
        if (spins % SPINS_BEFORE_YIELD == 0 && takt_os_now_ns() > deadline_ns &&
            thread >= atomic_load_explicit(&own->pool->in_stretch, memory_order_relaxed))
            return false;
        pause_briefly(spins);
    }
    return true;
}

static void *run_worker(void *argument) {
    share *own = argument;
    takt_pool *pool = own->pool;
    const size_t thread = (size_t)(own - pool->shares);
    /* A thread inherits its creator's rounding and flush-to-zero modes. */
    takt_float_modes_reset();

    sleep_until_woken(pool, thread);
    while (!atomic_load_explicit(&pool->stopping, memory_order_relaxed)) {
        if (!spin_for_work(own, thread)) {
            sleep_until_woken(pool, thread);
            continue;
        }
        const size_t done = work(pool, thread);
        atomic_fetch_add_explicit(&pool->done_by_workers, done, memory_order_release);
        offer_core(own);
    }
    return NULL;
}

void takt_pool_run(takt_pool *pool, size_t item_count, takt_pool_task task, const void *job) {
    if (!pool || pool->working == 1 || item_count <= 1) {
        for (size_t item = 0; item < item_count; item++)
            task(job, item, 0);
        return;
    }

    const size_t done_before = atomic_load_explicit(&pool->done_by_workers, memory_order_relaxed);
    for (size_t i = pool->working; i-- > 0;) {
        share *to = &pool->shares[i];
        const uint64_t first = takt_divide_up(item_count * i, pool->working);
        const uint64_t end = takt_divide_up(item_count * (i + 1), pool->working);
        to->task = task;
        to->job = job;
        atomic_store_explicit(&to->range, end << 32 | first, memory_order_release);
    }
    /* A worker that falls asleep just after this look misses one job, and the next wakes it. */
    if (atomic_load_explicit(&pool->has_sleepers, memory_order_relaxed))
        wake_sleepers(pool);

    const size_t awaited = done_before + item_count - work(pool, 0);
    for (size_t spins = 1;
         atomic_load_explicit(&pool->done_by_workers, memory_order_acquire) != awaited; spins++)
        pause_briefly(spins);
    offer_core(&pool->shares[0]);
}

/* A worker that is left out gets no more items, and so falls asleep. */
static void follow_parking(takt_pool *pool) {
    if (pool->working == pool->parking.working)
        return;
    takt_mutex_lock(&pool->mutex);
    pool->working = pool->parking.working;
    takt_condition_wake_all(&pool->unpark);
    takt_mutex_unlock(&pool->mutex);
}

static uint64_t working_processor_ns(const takt_pool *pool) {
    uint64_t total_ns = takt_thread_processor_ns(takt_thread_self());
    for (size_t i = 1; i < pool->working; i++)
        total_ns += takt_thread_processor_ns(pool->shares[i].thread);
    return total_ns;
}

void takt_pool_begin_stretch(takt_pool *pool) {
    takt_parking_retry(&pool->parking, takt_os_now_ns());
    follow_parking(pool);
    atomic_store_explicit(&pool->in_stretch, pool->working, memory_order_relaxed);
    pool->stretch_start_processor_ns = working_processor_ns(pool);
    pool->stretch_start_ns = takt_os_now_ns();
}

void takt_pool_end_stretch(takt_pool *pool) {
    atomic_store_explicit(&pool->in_stretch, 0, memory_order_relaxed);
    const uint64_t now_ns = takt_os_now_ns();
    takt_parking_observe(&pool->parking, now_ns, now_ns - pool->stretch_start_ns,
                         working_processor_ns(pool) - pool->stretch_start_processor_ns);
    follow_parking(pool);
}

void takt_pool_unpark(takt_pool *pool) {
    pool->parking = takt_parking_of(pool->threads);
    follow_parking(pool);
}

takt_status takt_pool_create(size_t threads, takt_arena *arena, takt_pool **out,
                             takt_error *error) {
    uint8_t *room = takt_arena_alloc(arena, APART + sizeof(takt_pool) + threads * sizeof(share), 1);
    if (!room)
        return takt_fail_memory(error, "starting the threads");
    takt_pool *pool = (takt_pool *)(room + APART - (uintptr_t)room % APART);
    pool->threads = threads;
    pool->working = threads;
    pool->parking = takt_parking_of(threads);
    takt_mutex_init(&pool->mutex);
    takt_condition_init(&pool->unpark);
    takt_condition_init(&pool->wake);

    for (size_t i = 1; i < threads; i++) {
        share *own = &pool->shares[i];
        own->pool = pool;
        const takt_status status = takt_thread_start(&own->thread, run_worker, own, error);
        if (status != TAKT_OK) {
            takt_pool_destroy(pool);
            return status;
        }
        pool->started_workers++;
    }
    *out = pool;
    return TAKT_OK;
}

void takt_pool_destroy(takt_pool *pool) {
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    takt_pool_unpark(pool);
    wake_sleepers(pool);
    for (size_t i = 1; i <= pool->started_workers; i++)
        takt_thread_join(pool->shares[i].thread);
    takt_condition_destroy(&pool->wake);
    takt_condition_destroy(&pool->unpark);
    takt_mutex_destroy(&pool->mutex);
}
