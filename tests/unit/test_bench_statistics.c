#include <math.h>

#include "../random.h"
#include "../unit_test.h"
#include "bench/analysis/change.h"
#include "bench/driver/neighbour.h"

static void assert_near(double value, double expected, double tolerance) {
    assert_true(fabs(value - expected) <= tolerance);
}

static void student_t_is_as_tabled(void **state) {
    (void)state;
    static const struct {
        size_t degrees;
        double at_95;
        double at_99;
    } table[] = {{1, 12.706, 63.657}, {2, 4.303, 9.925},  {3, 3.182, 5.841},
                 {7, 2.365, 3.499},   {18, 2.101, 2.878}, {60, 2.000, 2.660}};
    for (size_t i = 0; i < TAKT_COUNT(table); i++) {
        assert_near(bench_student_t(table[i].degrees, 0.95), table[i].at_95, 1e-3);
        assert_near(bench_student_t(table[i].degrees, 0.99), table[i].at_99, 1e-3);
    }
}

/* The first of Anscombe's quartet, whose slope is 0.5001 with a standard error of 0.1179. */
static void a_slope_has_its_published_interval(void **state) {
    (void)state;
    const double x[] = {10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5};
    const double y[] = {8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68};
    const bench_interval slope = bench_slope(x, y, TAKT_COUNT(x));
    assert_near(slope.estimate, 0.5001, 1e-4);
    assert_near(slope.high - slope.estimate, 2.262 * 0.1179, 1e-3);
    assert_true(isnan(bench_slope(x, y, 2).estimate));
}

static void a_percentile_is_the_least_sample_that_covers_its_share(void **state) {
    (void)state;
    random_state random = {1};
    for (size_t size = 1; size <= 200; size++) {
        bench_sample samples[200];
        bench_distribution values = {.samples = samples, .capacity = size};
        for (size_t i = 0; i < size; i++)
            bench_distribution_add(&values, (double)random_below(&random, 1000),
                                   (double)(1 + random_below(&random, 3)));
        const double percent = (double)(1 + random_below(&random, 100));
        const double found = bench_quantile(&values, percent / 100);
        double below = 0;
        double up_to = 0;
        for (size_t i = 0; i < size; i++) {
            below += samples[i].value < found ? samples[i].count : 0;
            up_to += samples[i].value <= found ? samples[i].count : 0;
        }
        assert_true(100 * below < percent * values.count);
        assert_true(100 * up_to >= percent * values.count);
    }
}

static void a_range_has_the_middle_and_both_ends(void **state) {
    (void)state;
    const bench_range odd = bench_range_of((double[]){9, 1, 4}, 3);
    assert_true(odd.median == 4 && odd.least == 1 && odd.most == 9);
    assert_true(bench_range_of((double[]){9, 1, 4, 2}, 4).median == 3);
    assert_true(bench_range_of((double[]){7}, 1).median == 7);
}

static void lateness_keeps_three_digits(void **state) {
    (void)state;
    random_state random = {2};
    for (uint64_t most_us = 10; most_us <= 1000000000; most_us *= 10) {
        for (int i = 0; i < 100; i++) {
            const uint64_t late_us = random_below(&random, most_us);
            const double kept_us = 1000 * bench_lateness_ms(bench_lateness_bin(1000 * late_us));
            assert_true(kept_us <= (double)late_us + 1e-3 && kept_us >= 0.99 * (double)late_us);
        }
    }
    assert_int_equal(bench_lateness_bin(UINT64_MAX), BENCH_LATENESS_BINS - 1);
}

static double noise(random_state *random, double size) {
    return 1 + size * ((double)random_below(random, 2001) / 1000 - 1);
}

/* Each block has prompts of its own cost, and each run a mood of the machine's. */
static bench_side simulate(random_state *random, size_t runs, double level, double mood_size) {
    bench_side side = {.run_count = runs};
    for (size_t run = 0; run < runs; run++) {
        const double mood = noise(random, mood_size);
        for (size_t block = 0; block < BENCH_MAX_BLOCKS; block++) {
            side.blocks[block][run] = level * mood * (double)(4 + block) * noise(random, 0.1);
            side.wholes[run] += side.blocks[block][run];
        }
    }
    return side;
}

static int count_covered(size_t runs, double mood_size, int *found) {
    random_state random = {3};
    int covered = 0;
    for (int trial = 0; trial < 1000; trial++) {
        const bench_side before = simulate(&random, runs, 1, mood_size);
        const bench_side after = simulate(&random, runs, 1.5, mood_size);
        const bench_interval change = bench_change(&before, &after, BENCH_MAX_BLOCKS, true);
        covered += change.low <= 0.5 && 0.5 <= change.high;
        *found += change.low > 0.05;
    }
    return covered;
}

static void a_change_is_within_its_interval(void **state) {
    (void)state;
    int found = 0;
    assert_true(count_covered(1, 0, &found) >= 975);
    assert_true(count_covered(5, 0.1, &found) >= 975);
    assert_true(found >= 1950);
    /* One run a side cannot see a mood that lasts the whole run. */
    assert_true(count_covered(1, 0.3, &found) < 500);
}

static void one_hiccup_is_not_a_change(void **state) {
    (void)state;
    bench_side before = {.run_count = 1, .wholes = {40}};
    for (size_t block = 0; block < BENCH_MAX_BLOCKS; block++)
        before.blocks[block][0] = 40;
    bench_side after = before;
    after.wholes[0] = 100;
    after.blocks[3][0] = 100;
    assert_true(bench_change(&before, &after, BENCH_MAX_BLOCKS, true).low < 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(student_t_is_as_tabled),
        cmocka_unit_test(a_slope_has_its_published_interval),
        cmocka_unit_test(a_percentile_is_the_least_sample_that_covers_its_share),
        cmocka_unit_test(a_range_has_the_middle_and_both_ends),
        cmocka_unit_test(lateness_keeps_three_digits),
        cmocka_unit_test(a_change_is_within_its_interval),
        cmocka_unit_test(one_hiccup_is_not_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
