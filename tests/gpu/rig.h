/* One step that the GPU and the reference kernels both run, from the same seeded bytes. */
#ifndef TAKT_TESTS_GPU_RIG_H
#define TAKT_TESTS_GPU_RIG_H

#include "../random.h"
#include "../unit_test.h"
#include "backend/vulkan/model.h"

enum { RIG_CONTEXT = 1024, RIG_SEQUENCES = 3, RIG_SEQUENCE_PAGES = RIG_CONTEXT / TAKT_PAGE_TOKENS };

typedef struct rig {
    takt_step step; /* The GPU's, once it has started. */
    takt_step reference;
    size_t most_rows;
    random_state chance;
    uint8_t *memory;
    takt_layout layout;
    size_t weights_offset;
    uint32_t pages[RIG_SEQUENCES][RIG_SEQUENCE_PAGES];
    uint8_t *states[RIG_SEQUENCES];
} rig;

/* Set before the tests run. */
extern takt_gpu *rig_gpu;
extern const takt_kernels *rig_kernels;
/* Makes the shaders do without a fused multiply-add and small halves, whatever the device has. */
extern bool rig_distrusts_device;

void rig_open(rig *r, takt_shape shape, takt_kv_type kv_type, size_t most_rows);

/* Random weights, to be made before the start. */
const float *rig_floats(rig *r, size_t count, float least, float most);
takt_matrix rig_matrix(rig *r, takt_form_id form, size_t rows, size_t columns);

/* Gives the GPU its twins, and records a pass. */
void rig_start(rig *r, takt_model_pass pass);

/* Adds rows of a sequence to the next step. The last `draft_count` are drafts. */
takt_row *rig_add_rows(rig *r, size_t sequence, size_t position, size_t count, size_t draft_count);

/* Fills every vector with values up to this size. */
void rig_fill(rig *r, float magnitude);
/* Gives the GPU the host's vectors. */
void rig_send(rig *r);

/* Runs the step on both, and expects the same bits in every vector, page and state. */
void rig_expect_agreement(rig *r, takt_model_pass pass);

/* The GPU's copy of some floats. */
const float *rig_read(rig *r, const float *values, size_t count);

void rig_expect_bits(const float *found, const float *expected, size_t count);

/* Prints the shaders that it used, so that the caller can tell that none goes untried. */
void rig_close(rig *r);

#endif
