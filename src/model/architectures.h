/* What an architecture's file offers, and what it may use to read its configuration. */
#ifndef TAKT_MODEL_ARCHITECTURES_H
#define TAKT_MODEL_ARCHITECTURES_H

#include "model/gguf_keys.h"
#include "model/settings.h"
#include "model/weights.h"

void takt_llama_forward(takt_step *step, const takt_weights *weights);
void takt_bitnet_forward(takt_step *step, const takt_weights *weights);

extern const takt_architecture takt_gemma3;
extern const takt_architecture takt_lfm2;
extern const takt_architecture takt_qwen35;
extern const takt_architecture takt_whisper;

/* Gives a language model the picture encoder that `top` describes. */
takt_status takt_smolvlm_read(takt_settings *top, const takt_source *source, takt_config *config,
                              takt_error *error);

#endif
