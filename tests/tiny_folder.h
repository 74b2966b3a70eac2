/* A small Llama with random weights as a Hugging Face folder, with a byte-level tokenizer. Each of
 * its optional files changes the answer, so that a file which was passed over shows. */
#ifndef TAKT_TESTS_TINY_FOLDER_H
#define TAKT_TESTS_TINY_FOLDER_H

#include <jansson.h>
#include <sys/stat.h>

#include "base/os.h"
#include "random.h"
#include "unit_test.h"

enum { FOLDER_WIDTH = 32, FOLDER_VOCABULARY = 256 + 2 };

static inline FILE *create_in(const char *folder, const char *name) {
    takt_path path;
    assert_int_equal(takt_path_format(&path, NULL, "%s/%s", folder, name), TAKT_OK);
    FILE *file = fopen(path.text, "wb");
    assert_non_null(file);
    return file;
}

static inline void write_in(const char *folder, const char *name, const char *text) {
    FILE *file = create_in(folder, name);
    fputs(text, file);
    fclose(file);
}

static inline void write_folder_tokenizer(const char *folder) {
    FILE *file = create_in(folder, "tokenizer.json");
    fputs("{\"pre_tokenizer\": {\"type\": \"ByteLevel\", \"add_prefix_space\": false},"
          " \"decoder\": {\"type\": \"ByteLevel\"},"
          " \"added_tokens\": [{\"id\": 257, \"content\": \"<|end|>\", \"special\": true}],"
          " \"model\": {\"type\": \"BPE\", \"merges\": [\"o i\"], \"vocab\": {\"oi\": 256",
          file);
    /* Bytes that do not print are spelled with the characters from U+0100 on. */
    unsigned spare = 0x100;
    for (unsigned byte = 0; byte < 256; byte++) {
        const bool prints = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        fprintf(file, ", \"\\u%04x\": %u", prints ? byte : spare++, byte);
    }
    fputs("}}}", file);
    fclose(file);
}

/* With `count` random floats. */
static inline void write_safetensors(const char *folder, const json_t *header, size_t count) {
    FILE *file = create_in(folder, "model.safetensors");
    const uint64_t header_bytes = json_dumpb(header, NULL, 0, 0);
    fwrite(&header_bytes, sizeof header_bytes, 1, file);
    json_dumpf(header, file, 0);
    random_state chance = {11};
    for (size_t i = 0; i < count; i++) {
        const float value = random_between(&chance, -0.5F, 0.5F);
        fwrite(&value, sizeof value, 1, file);
    }
    fclose(file);
}

static inline void write_folder_weights(const char *folder) {
    static const struct {
        const char *name;
        size_t rows;
    } tensors[] = {
        {"embed_tokens", FOLDER_VOCABULARY},
        {"norm", 1},
        {"layers.0.input_layernorm", 1},
        {"layers.0.post_attention_layernorm", 1},
        {"layers.0.self_attn.q_proj", FOLDER_WIDTH},
        {"layers.0.self_attn.k_proj", FOLDER_WIDTH},
        {"layers.0.self_attn.v_proj", FOLDER_WIDTH},
        {"layers.0.self_attn.o_proj", FOLDER_WIDTH},
        {"layers.0.mlp.gate_proj", FOLDER_WIDTH},
        {"layers.0.mlp.up_proj", FOLDER_WIDTH},
        {"layers.0.mlp.down_proj", FOLDER_WIDTH},
    };
    json_t *header = json_object();
    int offset = 0;
    for (size_t i = 0; i < TAKT_COUNT(tensors); i++) {
        const int rows = (int)tensors[i].rows;
        const int end = offset + rows * FOLDER_WIDTH * (int)sizeof(float);
        json_t *shape =
            rows == 1 ? json_pack("[i]", FOLDER_WIDTH) : json_pack("[ii]", rows, FOLDER_WIDTH);
        char name[64];
        snprintf(name, sizeof name, "model.%s.weight", tensors[i].name);
        json_object_set_new(header, name,
                            json_pack("{ss so s[ii]}", "dtype", "F32", "shape", shape,
                                      "data_offsets", offset, end));
        offset = end;
    }
    write_safetensors(folder, header, (size_t)offset / sizeof(float));
    json_decref(header);
}

static inline void write_tiny_folder(const char *folder) {
    assert_int_equal(mkdir(folder, 0700), 0);
    write_in(folder, "config.json",
             "{\"architectures\": [\"LlamaForCausalLM\"], \"model_type\": \"llama\","
             " \"hidden_size\": 32, \"intermediate_size\": 32, \"num_hidden_layers\": 1,"
             " \"num_attention_heads\": 1, \"max_position_embeddings\": 256, \"vocab_size\": 258,"
             " \"rms_norm_eps\": 1e-5, \"tie_word_embeddings\": true}");
    write_in(folder, "generation_config.json", "{\"do_sample\": true, \"temperature\": 5}");
    write_in(folder, "tokenizer_config.json", "{\"eos_token\": \"<|end|>\"}");
    write_in(folder, "special_tokens_map.json", "{\"bos_token\": \"<|end|>\"}");
    write_in(folder, "chat_template.jinja",
             "{{ bos_token }}{{ place }}{% for m in messages %}"
             "{{ m.name }}: {{ m.content | upper }}{{ eos_token }}{% endfor %}");
    write_folder_tokenizer(folder);
    write_folder_weights(folder);
}

#endif
