/* For the targets that go through a runtime. */
#ifndef TAKT_TESTS_FUZZ_MODELS_H
#define TAKT_TESTS_FUZZ_MODELS_H

#include "fuzz.h"

/* The process's one runtime, which the first call makes. It keeps packed models in fuzz_folder()
 * if that call says so. */
takt_runtime *fuzz_runtime(bool keeps_cache);
/* Nothing that the input opened may still be charged to it. */
void fuzz_check_runtime_is_idle(void);

/* Small, so that a load takes little time. */
takt_model_options fuzz_model_options(void);

/* Asks for two tokens and returns the hash of their logits, or 0 if the request fails. */
uint64_t fuzz_answer(takt_model *model, takt_request_options options);

/* Plans the model, and then loads and asks it, or quantises it, with options drawn by chance. */
void fuzz_use_model(const char *path);

#endif
