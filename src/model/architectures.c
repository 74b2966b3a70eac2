#include "model/architectures.h"

/* Those that need nothing but a forward pass. */
static const takt_architecture simple[] = {
    {"llama", "llama", "silu", .gguf_pairs_adjacent = true, .forward = takt_llama_forward},
    {"qwen2", "qwen2", "silu", .has_qkv_bias = true, .forward = takt_llama_forward},
    {"qwen3", "qwen3", "silu", .has_head_norms = true, .forward = takt_llama_forward},
    {"bitnet-b1.58", "bitnet", "relu2", .is_bitnet = true, .forward = takt_bitnet_forward},
    {"bitnet-25", .is_bitnet = true, .forward = takt_bitnet_forward},
    {"bitnet", .is_bitnet = true, .forward = takt_bitnet_forward},
};

static const takt_architecture *const others[] = {&takt_qwen35, &takt_lfm2, &takt_gemma3,
                                                  &takt_whisper};

static const char *name_in(const takt_source *source, const takt_architecture *architecture) {
    if (!source->is_gguf)
        return architecture->model_type;
    return architecture->is_plain ? NULL : architecture->name;
}

takt_status takt_architecture_find(const char *name, const takt_source *source,
                                   const takt_architecture **architecture, takt_error *error) {
    if (!*name)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s names no architecture in %s", source->path,
                         source->is_gguf ? "general.architecture" : "config.json's model_type");
    char names[128] = "";
    for (size_t i = 0; i < TAKT_COUNT(simple) + TAKT_COUNT(others); i++) {
        *architecture = i < TAKT_COUNT(simple) ? &simple[i] : others[i - TAKT_COUNT(simple)];
        const char *known = name_in(source, *architecture);
        if (!known)
            continue;
        if (strcmp(name, known) == 0)
            return TAKT_OK;
        takt_append_name(names, sizeof names, known);
    }
    return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                     "%s has the unknown architecture \"%.60s\"; takt runs %s", source->path, name,
                     names);
}
