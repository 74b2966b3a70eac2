/* The CPU's entries in the table of backend/backend.h. */
#ifndef TAKT_BACKEND_CPU_OPERATIONS_H
#define TAKT_BACKEND_CPU_OPERATIONS_H

#include "backend/backend.h"

void takt_cpu_embed(takt_step *step, takt_vectors out, const takt_matrix *table);
void takt_cpu_rmsnorm(takt_step *step, takt_vectors out, takt_vectors in, takt_norm norm,
                      size_t size);
void takt_cpu_add(takt_step *step, takt_vectors out, takt_vectors in);
void takt_cpu_scale(takt_step *step, takt_vectors out, float factor);
void takt_cpu_gate(takt_step *step, takt_vectors out, takt_vectors gates, const takt_curve *curve);
void takt_cpu_split_gates(takt_step *step);
void takt_cpu_rope(takt_step *step, const takt_kv *kv, takt_vectors heads);
void takt_cpu_drop_unread_rows(takt_step *step);
void takt_cpu_multiply(takt_step *step, const takt_products *products);
void takt_cpu_kv_append(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors k,
                        takt_vectors v);
void takt_cpu_attention(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors out,
                        takt_vectors q);
void takt_cpu_gated_convolution(takt_step *step, size_t layer, takt_vectors out, takt_vectors in,
                                const float *weights);
void takt_cpu_delta_net(takt_step *step, size_t layer, takt_vectors out,
                        const takt_delta_weights *weights);
void takt_cpu_recall_hidden(takt_step *step, takt_vectors out, takt_vectors hidden);
void takt_cpu_keep_hidden(takt_step *step, takt_vectors hidden);
void takt_cpu_logits(takt_step *step, const size_t *rows, size_t row_count,
                     const takt_matrix *head);
void takt_cpu_some_logits(takt_step *step, size_t row, const uint64_t *mask,
                          const takt_matrix *head);

#endif
