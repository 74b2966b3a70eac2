/* Hugging Face folders: a language model's safetensors, or an encoder's ONNX file. */
#include "../models.h"
#include "onnx/memory_plan.h"

enum { CONFIG, TENSORS, DATA, TOKENIZER, GENERATION, POOLING, INDEX, ONNX };

/* The file starts with its header's length, which few changes to the header would keep right. */
static takt_text with_length(takt_text header) {
    if (header.size == 0 || *header.bytes != '{')
        return header;
    char *bytes = fuzz_alloc(sizeof header.size + header.size, 1);
    memcpy(bytes, &header.size, sizeof header.size);
    memcpy(bytes + sizeof header.size, header.bytes, header.size);
    return (takt_text){bytes, sizeof header.size + header.size};
}

static void use_language_model(const takt_text parts[FUZZ_PARTS]) {
    fuzz_write("tokenizer.json", parts[TOKENIZER]);
    fuzz_write("generation_config.json", parts[GENERATION]);
    fuzz_write("preprocessor_config.json", parts[GENERATION]);
    fuzz_must(takt_path_make_folders(fuzz_path("1_Pooling"), &fuzz_error));
    fuzz_write("1_Pooling/config.json", parts[POOLING]);
    fuzz_write("model.safetensors.index.json", parts[INDEX]);
    const char *name = parts[INDEX].size > 0 ? "shard.safetensors" : "model.safetensors";
    const char *path = fuzz_write_with_tail(name, with_length(parts[TENSORS]), parts[DATA]);
    fuzz_use_model(fuzz_folder());
    takt_path_remove(path);
}

/* All that takt itself reads of one. The rest is ONNX Runtime's to parse. */
static void plan_encoder(const takt_onnx_folder *folder) {
    enum { LABELS = 3 };
    takt_encoder_options options;
    takt_encoder_options_init(&options, sizeof options);
    takt_onnx_plan plan;
    if (fuzz_ok(takt_onnx_plan_memory(&plan, folder, folder->most_tokens, &options, &fuzz_error)))
        FUZZ_CHECK(plan.weight_bytes < plan.steady_bytes && plan.steady_bytes <= plan.peak_bytes);

    takt_arena arena = {.budget = &fuzz_budget};
    const char *const *labels = NULL;
    bool are_independent = false;
    if (fuzz_ok(takt_onnx_folder_read_labels(folder, LABELS, &arena, &labels, &are_independent,
                                             &fuzz_error)))
        for (size_t i = 0; i < LABELS; i++)
            FUZZ_CHECK(*labels[i] && fuzz_is_utf8(takt_text_of(labels[i])));
    takt_arena_release(&arena);
}

static void use_encoder(takt_text model) {
    fuzz_write("model.onnx", model);
    takt_onnx_folder folder;
    if (fuzz_ok(takt_onnx_folder_open(&folder, fuzz_folder(), &fuzz_budget, &fuzz_error)))
        plan_encoder(&folder);
    takt_onnx_folder_close(&folder);
}

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    fuzz_write("config.json", parts[CONFIG]);
    if (parts[ONNX].size > 0)
        use_encoder(parts[ONNX]);
    else
        use_language_model(parts);
}
