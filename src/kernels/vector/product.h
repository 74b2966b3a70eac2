/* Gives each form its own compiled product. */
#ifndef TAKT_KERNELS_VECTOR_PRODUCT_H
#define TAKT_KERNELS_VECTOR_PRODUCT_H

#include "kernels/vector/coded_product.h"
#include "kernels/vector/dense_product.h"

TAKT_INLINE void multiply_form(takt_form_id form, const takt_product *product) {
    if (takt_form_is_dense(&takt_forms[form]))
        multiply_dense(form, product);
    else
        multiply_coded(&takt_forms[form], product);
}

#define SPECIALISE(function, form)                                                                 \
    static void function(const takt_product *product) {                                            \
        multiply_form(form, product);                                                              \
    }

SPECIALISE(multiply_f16, TAKT_FORM_F16)
SPECIALISE(multiply_bf16, TAKT_FORM_BF16)
SPECIALISE(multiply_i8, TAKT_FORM_I8)
SPECIALISE(multiply_q8, TAKT_FORM_Q8)
SPECIALISE(multiply_q6_k, TAKT_FORM_Q6_K)
SPECIALISE(multiply_q5, TAKT_FORM_Q5)
SPECIALISE(multiply_q5_min, TAKT_FORM_Q5_MIN)
SPECIALISE(multiply_q5_k, TAKT_FORM_Q5_K)
SPECIALISE(multiply_q4, TAKT_FORM_Q4)
SPECIALISE(multiply_q4_min, TAKT_FORM_Q4_MIN)
SPECIALISE(multiply_q4_table, TAKT_FORM_Q4_TABLE)
SPECIALISE(multiply_q4_k, TAKT_FORM_Q4_K)
SPECIALISE(multiply_q2_64, TAKT_FORM_Q2_64)
SPECIALISE(multiply_q2_256, TAKT_FORM_Q2_256)
SPECIALISE(multiply_q1, TAKT_FORM_Q1)
SPECIALISE(multiply_ternary, TAKT_FORM_TERNARY)

static void (*const multiply_by_form[TAKT_FORM_COUNT])(const takt_product *product) = {
    [TAKT_FORM_F16] = multiply_f16,
    [TAKT_FORM_BF16] = multiply_bf16,
    [TAKT_FORM_I8] = multiply_i8,
    [TAKT_FORM_Q8] = multiply_q8,
    [TAKT_FORM_Q6_K] = multiply_q6_k,
    [TAKT_FORM_Q5] = multiply_q5,
    [TAKT_FORM_Q5_MIN] = multiply_q5_min,
    [TAKT_FORM_Q5_K] = multiply_q5_k,
    [TAKT_FORM_Q4] = multiply_q4,
    [TAKT_FORM_Q4_MIN] = multiply_q4_min,
    [TAKT_FORM_Q4_TABLE] = multiply_q4_table,
    [TAKT_FORM_Q4_K] = multiply_q4_k,
    [TAKT_FORM_Q2_64] = multiply_q2_64,
    [TAKT_FORM_Q2_256] = multiply_q2_256,
    [TAKT_FORM_Q1] = multiply_q1,
    [TAKT_FORM_TERNARY] = multiply_ternary,
};

static void multiply(const takt_product *product) {
    multiply_by_form[product->form](product);
}

#endif
