/* GGUF files, planned, loaded and run.
 * Parts: the header, a pattern for the tensors' data, the header of a split model's second file. */
#include "../models.h"

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    const bool is_split = parts[2].size > 0;
    if (is_split)
        fuzz_write_with_tail("model-00002-of-00002.gguf", parts[2], parts[1]);
    const char *name = is_split ? "model-00001-of-00002.gguf" : "model.gguf";
    fuzz_use_model(fuzz_write_with_tail(name, parts[0], parts[1]));
}
