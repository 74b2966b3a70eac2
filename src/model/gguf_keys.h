/* A GGUF file's values under its architecture's prefix. One that is absent leaves its result. */
#ifndef TAKT_MODEL_GGUF_KEYS_H
#define TAKT_MODEL_GGUF_KEYS_H

#include "model/config.h"

#define TAKT_KV_HEADS_KEY "attention.head_count_kv"

typedef struct takt_key {
    char text[TAKT_MAX_NAME_BYTES];
} takt_key;

takt_key takt_key_of(const takt_config *config, const char *name);

typedef struct takt_keys {
    takt_source *source;
    takt_config *config;
    takt_error *error;
} takt_keys;

const takt_gguf_value *takt_key_find(const takt_keys *keys, const char *name);
takt_status takt_key_size(const takt_keys *keys, const char *name, size_t *size);
takt_status takt_key_float(const takt_keys *keys, const char *name, float *number);
takt_status takt_key_string(const takt_keys *keys, const char *name, takt_text *text);

/* By its whole key, with no prefix. */
takt_status takt_get_float(const takt_gguf *gguf, const char *key, float *number,
                           takt_error *error);

/* An array with a number or a boolean for each of `count` layers. */
takt_status takt_key_by_layer(const takt_keys *keys, const char *name, size_t count,
                              uint32_t *values);
/* Such an array that is true where a layer has this mixer, and not attention. */
takt_status takt_key_mixers(const takt_keys *keys, const char *name, takt_mixer mixer);

void takt_put_size(const takt_config *config, takt_gguf_writer *writer, const char *name,
                   size_t size);
void takt_put_float(const takt_config *config, takt_gguf_writer *writer, const char *name,
                    float number);
void takt_put_mixers(const takt_config *config, takt_gguf_writer *writer, const char *name,
                     takt_mixer mixer);

#endif
