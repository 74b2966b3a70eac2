#include <signal.h>
#include <unistd.h>

#include "../random.h"
#include "../unit_test.h"
#include "base/os.h"
#include "base/pool.h"

enum { MOST_ITEMS = 100 };

/* Plain integers, so that ThreadSanitizer sees any item that two threads run. */
static int runs[MOST_ITEMS];

static size_t last_thread;

/* The last worker is parked for the last jobs, so a run by it does not count. */
static void count_run(const void *job, size_t item, size_t thread) {
    const int number = *(const int *)job;
    runs[item] += thread > 0 && thread == last_thread && number > 2501 ? 0 : number;
}

static void every_item_runs_once(void **state) {
    (void)state;
    random_state chance = {4};
    for (size_t threads = 1; threads <= 5; threads++) {
        takt_arena arena = {.budget = &(takt_budget){TAKT_MIB}};
        takt_pool *pool = NULL;
        last_thread = threads - 1;
        assert_int_equal(takt_pool_create(threads, &arena, &pool, NULL), TAKT_OK);
        for (int job = 1; job <= 3000; job++) {
            /* Long enough for the workers to fall asleep. */
            if (job % 500 == 0)
                usleep(5000);
            /* A stretch that is spent asleep looks like a crowded machine, and parks workers. */
            if (job == 1100 || job == 1101 || job == 2500 || job == 2501) {
                takt_pool_begin_stretch(pool);
                usleep(35000);
                takt_pool_end_stretch(pool);
            }
            if (job == 2000)
                takt_pool_unpark(pool);
            const size_t items = random_below(&chance, MOST_ITEMS);
            memset(runs, 0, sizeof runs);
            takt_pool_run(pool, items, count_run, &job);
            for (size_t i = 0; i < MOST_ITEMS; i++)
                assert_int_equal(runs[i], i < items ? job : 0);
        }
        takt_pool_destroy(pool);
        takt_arena_release(&arena);
    }
}

static void *read_blocked_signals(void *blocked) {
    pthread_sigmask(SIG_SETMASK, NULL, blocked);
    return NULL;
}

static void a_thread_takes_no_signal_but_its_own_faults(void **state) {
    (void)state;
    sigset_t blocked;
    takt_thread thread;
    assert_int_equal(takt_thread_start(&thread, read_blocked_signals, &blocked, NULL), TAKT_OK);
    takt_thread_join(thread);
    assert_true(sigismember(&blocked, SIGTERM));
    assert_false(sigismember(&blocked, SIGSEGV));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_runs_once),
        cmocka_unit_test(a_thread_takes_no_signal_but_its_own_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
