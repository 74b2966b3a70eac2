/* The policy, against a simulated machine: no test here depends on a real clock. */
#include "../unit_test.h"
#include "base/parking.h"

static const uint64_t MS = 1000000;

typedef struct machine {
    takt_parking parking;
    double free_cores; /* Any further thread gets half of a busy core. */
    uint64_t now_ns;
} machine;

/* Runs steps of 10 ms, and returns the mean number of threads that worked on them. */
static double run_for(machine *m, uint64_t milliseconds) {
    double total = 0;
    for (uint64_t done = 0; done < milliseconds; done += 10) {
        takt_parking_retry(&m->parking, m->now_ns);
        const double working = (double)m->parking.working;
        const double cores = working <= m->free_cores ? 0.99 * working : m->free_cores + 0.5;
        m->now_ns += 10 * MS;
        takt_parking_observe(&m->parking, m->now_ns, 10 * MS,
                             (uint64_t)(cores * (double)(10 * MS)));
        total += working;
    }
    return total * 10 / (double)milliseconds;
}

static void an_idle_machine_keeps_every_thread(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 256; threads *= 2) {
        machine m = {takt_parking_of(threads), (double)threads};
        assert_true(run_for(&m, 1000) == (double)threads);
    }
}

static void a_passing_disturbance_parks_nobody(void **state) {
    (void)state;
    machine m = {takt_parking_of(2)};
    for (int i = 0; i < 10; i++) {
        m.free_cores = 1;
        assert_true(run_for(&m, 30) == 2);
        m.free_cores = 2;
        assert_true(run_for(&m, 60) == 2);
    }
}

static void busy_cores_are_left_and_later_taken_back(void **state) {
    (void)state;
    const size_t cases[][2] = {{2, 1}, {4, 3}, {8, 7}, {8, 2}};
    for (size_t i = 0; i < TAKT_COUNT(cases); i++) {
        const size_t threads = cases[i][0];
        const double free_cores = (double)cases[i][1];
        machine m = {takt_parking_of(threads), free_cores};
        run_for(&m, 100);
        assert_int_equal(m.parking.working, cases[i][1]);

        /* Retries grow rare. */
        run_for(&m, 10000);
        assert_true(run_for(&m, 60000) < free_cores + 0.01 * ((double)threads - free_cores));

        m.free_cores = (double)threads;
        run_for(&m, 4100);
        assert_true(run_for(&m, 1000) == (double)threads);
    }
}

static void the_last_thread_is_never_parked(void **state) {
    (void)state;
    machine m = {takt_parking_of(3), 0};
    run_for(&m, 200);
    assert_int_equal(m.parking.working, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_machine_keeps_every_thread),
        cmocka_unit_test(a_passing_disturbance_parks_nobody),
        cmocka_unit_test(busy_cores_are_left_and_later_taken_back),
        cmocka_unit_test(the_last_thread_is_never_parked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
