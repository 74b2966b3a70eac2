/* The oracles are the C library and the compiler's own half-precision type. */
#include <math.h>

#include "../random.h"
#include "../unit_test.h"
#include "kernels/scalar_math.h"

__extension__ typedef _Float16 half;

static uint16_t bits_of_half(half value) {
    uint16_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void halves_convert_exactly(void **state) {
    (void)state;
    for (uint32_t i = 0; i <= UINT16_MAX; i++) {
        const uint16_t bits = (uint16_t)i;
        half value;
        memcpy(&value, &bits, sizeof value);
        if (isnan((float)value)) {
            assert_true(isnan(takt_f16_to_float(bits)));
            continue;
        }
        assert_int_equal(takt_float_bits(takt_f16_to_float(bits)), takt_float_bits((float)value));

        /* Around the tie between this half and the next. */
        const float tie = ((float)value + takt_f16_to_float((uint16_t)(bits + 1))) / 2;
        const float near[] = {(float)value, tie, nextafterf(tie, 0), nextafterf(tie, 2 * tie)};
        for (size_t j = 0; j < TAKT_COUNT(near) && !isnan(tie); j++)
            assert_int_equal(takt_f16_from_float(near[j]), bits_of_half((half)near[j]));
    }
}

static void bfloats_round_to_even(void **state) {
    (void)state;
    assert_int_equal(takt_bf16_from_float(1 + 0x1p-8F), 0x3F80);
    assert_int_equal(takt_bf16_from_float(1 + 0x3p-8F), 0x3F82);
    assert_int_equal(takt_bf16_from_float(-1 - 0x1.01p-8F), 0xBF81);
    assert_true(isnan(takt_bf16_to_float(takt_bf16_from_float(NAN))));
}

static void functions_match_the_c_library(void **state) {
    (void)state;
    random_state chance = {1};
    for (int i = 0; i < 100000; i++) {
        const float x = random_between(&chance, -87, 88);
        assert_true(fabs(takt_expf(x) / exp((double)x) - 1) < 3 * 0x1p-23);
        assert_true(fabs(takt_exp(x) / exp((double)x) - 1) < 2e-14);
        assert_true(fabs(takt_log(exp((double)x)) - log(exp((double)x))) < 2e-14);

        const double angle = random_between(&chance, 0, i % 2 ? 10 : 0x1p21F);
        double sine = 0;
        double cosine = 0;
        takt_sincos(angle, &sine, &cosine);
        assert_true(fabs(sine - sin(angle)) < 1e-15);
        assert_true(fabs(cosine - cos(angle)) < 1e-15);
    }
}

static void exp_is_exact_where_softmax_needs_it(void **state) {
    (void)state;
    assert_true(takt_expf(0) == 1);
    assert_true(takt_expf(-INFINITY) == 0);
    assert_true(isnan(takt_expf(NAN)));
}

static void assert_fused(float a, float b, float c) {
    const float expected = fmaf(a, b, c);
    const float actual = takt_fmaf_in_doubles(a, b, c);
    if (isnan(expected))
        assert_true(isnan(actual));
    else
        assert_int_equal(takt_float_bits(actual), takt_float_bits(expected));
}

static void a_multiply_add_in_doubles_rounds_once(void **state) {
    (void)state;
    random_state chance = {2};
    for (int i = 0; i < 200000; i++) {
        const float a = takt_float_of_bits(random_bits(&chance));
        const float b = takt_float_of_bits(random_bits(&chance));
        assert_fused(a, b, takt_float_of_bits(random_bits(&chance)));
        assert_fused(a, b, -a * b);
        /* The product is halfway between two floats, and only a tiny addend breaks the tie. */
        const float odd = (float)(0x800001 + 2 * random_below(&chance, 0x100000));
        assert_fused(odd, 1.5F, random_between(&chance, -0x1p-60F, 0x1p-60F));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_convert_exactly),
        cmocka_unit_test(bfloats_round_to_even),
        cmocka_unit_test(functions_match_the_c_library),
        cmocka_unit_test(exp_is_exact_where_softmax_needs_it),
        cmocka_unit_test(a_multiply_add_in_doubles_rounds_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
