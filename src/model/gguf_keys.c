#include "model/gguf_keys.h"

#include <stdio.h>

takt_key takt_key_of(const takt_config *config, const char *name) {
    takt_key full;
    snprintf(full.text, sizeof full.text, "%s.%s", config->architecture->name, name);
    return full;
}

const takt_gguf_value *takt_key_find(const takt_keys *keys, const char *name) {
    return takt_gguf_find(&keys->source->gguf, takt_key_of(keys->config, name).text);
}

takt_status takt_key_size(const takt_keys *keys, const char *name, size_t *size) {
    int64_t value = (int64_t)*size;
    TAKT_TRY(takt_gguf_get_integer(&keys->source->gguf, takt_key_of(keys->config, name).text,
                                   &value, keys->error));
    *size = (size_t)value;
    return TAKT_OK;
}

takt_status takt_get_float(const takt_gguf *gguf, const char *key, float *number,
                           takt_error *error) {
    double value = *number;
    TAKT_TRY(takt_gguf_get_real(gguf, key, &value, error));
    *number = (float)value;
    return TAKT_OK;
}

takt_status takt_key_float(const takt_keys *keys, const char *name, float *number) {
    return takt_get_float(&keys->source->gguf, takt_key_of(keys->config, name).text, number,
                          keys->error);
}

takt_status takt_key_string(const takt_keys *keys, const char *name, takt_text *text) {
    return takt_gguf_get_string(&keys->source->gguf, takt_key_of(keys->config, name).text,
                                &keys->source->arena, text, keys->error);
}

takt_status takt_key_by_layer(const takt_keys *keys, const char *name, size_t count,
                              uint32_t *values) {
    const takt_gguf_value *array = takt_key_find(keys, name);
    if (!array)
        return TAKT_OK;
    const takt_gguf_type type = array->item_type;
    const bool is_whole = type == TAKT_GGUF_BOOL || type <= TAKT_GGUF_I32;
    if (array->type != TAKT_GGUF_ARRAY || !is_whole || array->count != count ||
        count > TAKT_MAX_LAYERS)
        return takt_fail(keys->error, TAKT_ERR_FORMAT,
                         "%s is inconsistent: %s is not a number for each layer",
                         keys->source->path, array->key);
    const size_t item_bytes = takt_gguf_scalar_bytes(type);
    for (size_t i = 0; i < count; i++) {
        values[i] = 0;
        TAKT_TRY(takt_file_read(keys->source->gguf.file, array->offset + i * item_bytes, &values[i],
                                item_bytes, keys->error));
    }
    return TAKT_OK;
}

takt_status takt_key_mixers(const takt_keys *keys, const char *name, takt_mixer mixer) {
    takt_shape *shape = &keys->config->shape;
    if (!takt_key_find(keys, name))
        return TAKT_OK;
    uint32_t flags[TAKT_MAX_LAYERS] = {0};
    TAKT_TRY(takt_key_by_layer(keys, name, shape->layers + shape->has_draft_head, flags));
    for (size_t layer = 0; layer < takt_min(shape->layers, TAKT_MAX_LAYERS); layer++)
        shape->mixers[layer] = (uint8_t)(flags[layer] ? mixer : TAKT_MIXER_ATTENTION);
    return TAKT_OK;
}

void takt_put_size(const takt_config *config, takt_gguf_writer *writer, const char *name,
                   size_t size) {
    takt_gguf_put_u32(writer, takt_key_of(config, name).text, (uint32_t)size);
}

void takt_put_float(const takt_config *config, takt_gguf_writer *writer, const char *name,
                    float number) {
    takt_gguf_put_f32(writer, takt_key_of(config, name).text, number);
}

void takt_put_mixers(const takt_config *config, takt_gguf_writer *writer, const char *name,
                     takt_mixer mixer) {
    const takt_shape *shape = &config->shape;
    const size_t count = shape->layers + shape->has_draft_head;
    takt_gguf_put_array(writer, takt_key_of(config, name).text, TAKT_GGUF_BOOL, count);
    for (size_t layer = 0; layer < count; layer++) {
        const uint8_t flag = layer < shape->layers && shape->mixers[layer] == mixer;
        takt_gguf_put_bytes(writer, &flag, 1);
    }
}
