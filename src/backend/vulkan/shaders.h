/* The SPIR-V that the build makes of shaders/. */
#ifndef TAKT_BACKEND_VULKAN_SHADERS_H
#define TAKT_BACKEND_VULKAN_SHADERS_H

#include <stddef.h>
#include <stdint.h>

typedef struct takt_vk_shader {
    const char *name;
    const uint32_t *words;
    size_t bytes;
} takt_vk_shader;

extern const takt_vk_shader takt_vk_attention_shader;
extern const takt_vk_shader takt_vk_coded_product_shader;
extern const takt_vk_shader takt_vk_columns_shader;
extern const takt_vk_shader takt_vk_convolution_shader;
extern const takt_vk_shader takt_vk_copy_shader;
extern const takt_vk_shader takt_vk_delta_gates_shader;
extern const takt_vk_shader takt_vk_delta_net_shader;
extern const takt_vk_shader takt_vk_dense_product_shader;
extern const takt_vk_shader takt_vk_embed_shader;
extern const takt_vk_shader takt_vk_gather_shader;
extern const takt_vk_shader takt_vk_hidden_shader;
extern const takt_vk_shader takt_vk_keep_inputs_shader;
extern const takt_vk_shader takt_vk_kv_append_shader;
extern const takt_vk_shader takt_vk_matrix_product_shader;
extern const takt_vk_shader takt_vk_merge_shader;
extern const takt_vk_shader takt_vk_norm_shader;
extern const takt_vk_shader takt_vk_quantize_shader;
extern const takt_vk_shader takt_vk_rates_shader;
extern const takt_vk_shader takt_vk_rope_shader;
extern const takt_vk_shader takt_vk_select_shader;
extern const takt_vk_shader takt_vk_traits_shader;

#endif
