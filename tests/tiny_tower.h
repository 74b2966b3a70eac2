/* A small SmolVLM with random weights, as a folder. Its tensors come from takt's own tables. */
#ifndef TAKT_TESTS_TINY_TOWER_H
#define TAKT_TESTS_TINY_TOWER_H

#include "model/tensors.h"
#include "tiny_folder.h"

enum { TOWER_TILE_TOKENS = 16, TOWER_TILES = 3 };

/* Two pixels side by side. */
static const char red_png[] =
    "\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\0\2\0\0\0\1\b\2\0\0\0\x7B\x40\xE8\xDD\0\0\0\x0FIDAT"
    "\x78\xDA\x63\xFC\xCF\xC0\xC0\xC0\xC0\0\0\6\b\1\1\x72\x3C\xCA\x32\0\0\0\0IEND\xAE\x42\x60\x82";
static const char blue_png[] =
    "\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\0\2\0\0\0\1\b\2\0\0\0\x7B\x40\xE8\xDD\0\0\0\x0FIDAT"
    "\x78\xDA\x63\x64\x60\xF8\xCF\xC0\xC0\0\0\4\n\1\1\x77\x7A\x61\xA6\0\0\0\0IEND\xAE\x42\x60\x82";

static inline void declare_tensor(const takt_config *config, takt_tensor tensor, json_t *header,
                                  json_int_t *offset) {
    const takt_tensor_size size = takt_tensor_size_of(config, &tensor);
    const json_int_t end = *offset + (json_int_t)(size.rows * size.columns * sizeof(float));
    json_t *entry = json_pack("{ss s[II] s[II]}", "dtype", "F32", "shape", (json_int_t)size.rows,
                              (json_int_t)size.columns, "data_offsets", *offset, end);
    json_object_set_new(header, takt_safetensors_name(config, &tensor, NULL).text, entry);
    *offset = end;
}

static inline void write_tower_weights(const char *folder) {
    /* The configuration is read only from a folder that has some weights. */
    json_t *header = json_pack("{s{ss s[i] s[ii]}}", "model.text_model.embed_tokens.weight",
                               "dtype", "F32", "shape", 1, "data_offsets", 0, 4);
    write_safetensors(folder, header, 1);
    takt_budget budget = {16 * TAKT_MIB};
    takt_source source;
    takt_config config;
    assert_int_equal(takt_source_open(&source, folder, &budget, NULL), TAKT_OK);
    takt_error error;
    if (takt_config_read(&source, &config, &error) != TAKT_OK)
        fail_msg("%s", error.message);
    takt_source_close(&source);

    /* Each stack has one layer. */
    json_int_t offset = 0;
    for (size_t i = 0; i < 2 * (size_t)TAKT_TENSOR_ROLES; i++) {
        takt_tensor tensor = {.role = (takt_tensor_role)(i / 2), .in_tower = i % 2};
        if (!takt_tensor_is_needed(&config, &tensor))
            continue;
        declare_tensor(&config, tensor, header, &offset);
        tensor.is_bias = true;
        if (tensor.in_tower && takt_role_is_norm(tensor.role))
            declare_tensor(&config, tensor, header, &offset);
    }
    write_safetensors(folder, header, (size_t)offset / sizeof(float));
    json_decref(header);
}

static inline void write_tiny_tower(const char *folder) {
    write_in(folder, "config.json",
             "{\"model_type\": \"idefics3\", \"scale_factor\": 4, \"text_config\": {"
             " \"hidden_size\": 32, \"intermediate_size\": 32, \"num_hidden_layers\": 1,"
             " \"num_attention_heads\": 1, \"max_position_embeddings\": 1024, \"vocab_size\": 260},"
             " \"vision_config\": {\"hidden_size\": 16, \"intermediate_size\": 16,"
             " \"num_hidden_layers\": 1, \"num_attention_heads\": 1, \"image_size\": 32,"
             " \"patch_size\": 2}}");
    write_in(folder, "preprocessor_config.json",
             "{\"size\": {\"longest_edge\": 64}, \"max_image_size\": {\"longest_edge\": 32}}");
    write_in(folder, "tokenizer_config.json",
             "{\"added_tokens_decoder\": {\"258\": {\"content\": \"<image>\", \"special\": true},"
             " \"259\": {\"content\": \"<fake_token_around_image>\", \"special\": true}}}");
    write_in(folder, "chat_template.jinja",
             "{% for m in messages %}{% if m.content is string %}{{ m.content }}{% else %}"
             "{% for part in m.content %}{{ '<image>' if part.type == 'image' else part.text }}"
             "{% endfor %}{% endif %}{% endfor %}");
    write_folder_tokenizer(folder);
    write_tower_weights(folder);
}

#endif
