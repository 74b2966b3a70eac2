#include "model/config.h"

static const takt_architecture architectures[] = {
    {"llama", .gguf_pairs_adjacent = true, .forward = takt_llama_forward},
    {"qwen2", .has_qkv_bias = true, .forward = takt_llama_forward},
    {"qwen3", .has_head_norms = true, .forward = takt_llama_forward},
};

takt_status takt_architecture_find(const char *name, const char *path,
                                   const takt_architecture **architecture, takt_error *error) {
    char names[128] = "";
    for (size_t i = 0; i < TAKT_COUNT(architectures); i++) {
        *architecture = &architectures[i];
        if (strcmp(name, architectures[i].name) == 0)
            return TAKT_OK;
        takt_append_name(names, sizeof names, architectures[i].name);
    }
    return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                     "%s has the unknown architecture \"%.60s\"; takt runs %s", path, name, names);
}
