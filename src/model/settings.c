#include "model/settings.h"

static void note_wrong(takt_settings *from, const char *name) {
    from->wrong = from->wrong ? from->wrong : name;
}

bool takt_setting_is_given(const takt_settings *from, const char *name) {
    return takt_json_is_set(json_object_get(from->object, name));
}

/* `types` has the bit of each json_type that will do. */
static const json_t *member(takt_settings *from, const char *name, unsigned types) {
    const json_t *value = json_object_get(from->object, name);
    if (!takt_json_is_set(value))
        return NULL;
    if (types >> json_typeof(value) & 1)
        return value;
    note_wrong(from, name);
    return NULL;
}

takt_settings takt_settings_within(takt_settings *from, const char *name) {
    const json_t *object = member(from, name, 1U << JSON_OBJECT);
    return (takt_settings){object, from->folder, from->file, from->wrong};
}

size_t takt_size_setting(takt_settings *from, const char *name, size_t otherwise) {
    const json_t *value = member(from, name, 1U << JSON_INTEGER);
    return value ? (size_t)json_integer_value(value) : otherwise;
}

float takt_float_setting(takt_settings *from, const char *name, float otherwise) {
    const json_t *value = member(from, name, 1U << JSON_INTEGER | 1U << JSON_REAL);
    return value ? (float)json_number_value(value) : otherwise;
}

bool takt_bool_setting(takt_settings *from, const char *name, bool otherwise) {
    const json_t *value = member(from, name, 1U << JSON_TRUE | 1U << JSON_FALSE);
    return value ? json_is_true(value) : otherwise;
}

const char *takt_string_setting(takt_settings *from, const char *name, const char *otherwise) {
    const json_t *value = member(from, name, 1U << JSON_STRING);
    return value ? json_string_value(value) : otherwise;
}

void takt_mixers_setting(takt_settings *from, const char *name, takt_mixer mixer,
                         takt_shape *shape) {
    const json_t *types = member(from, "layer_types", 1U << JSON_ARRAY);
    if (!types || shape->layers > TAKT_MAX_LAYERS)
        return;
    bool is_known = json_array_size(types) == shape->layers;
    for (size_t layer = 0; layer < shape->layers; layer++) {
        const takt_text type = takt_json_text(json_array_get(types, layer));
        shape->mixers[layer] = (uint8_t)(takt_text_is(type, name) ? mixer : TAKT_MIXER_ATTENTION);
        is_known &= takt_text_is(type, name) || takt_text_is(type, "full_attention");
    }
    if (!is_known)
        note_wrong(from, "layer_types");
}

takt_status takt_settings_check(const takt_settings *from, takt_error *error) {
    if (from->wrong)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s/%s: \"%s\" has the wrong type", from->folder,
                         from->file, from->wrong);
    return TAKT_OK;
}
