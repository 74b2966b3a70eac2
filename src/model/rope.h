/* The angles by which RoPE turns a head's pairs. */
#ifndef TAKT_MODEL_ROPE_H
#define TAKT_MODEL_ROPE_H

#include "model/config.h"

/* Before scaling. */
double takt_rope_frequency(const takt_config *config, float base, size_t pair);

void takt_find_ropes(const takt_config *config, takt_rope_angles ropes[TAKT_ROPES]);

#endif
