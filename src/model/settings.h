/* The members of one object in a model's JSON files. One that is absent or null has its default.
 * The first that has the wrong type is remembered, so that one check will do for many reads. */
#ifndef TAKT_MODEL_SETTINGS_H
#define TAKT_MODEL_SETTINGS_H

#include "backend/shape.h"
#include "base/json.h"

typedef struct takt_settings {
    const json_t *object;
    const char *folder;
    const char *file;
    const char *wrong;
} takt_settings;

/* It starts with what is wrong in `from`, so that its check covers the way to it. */
takt_settings takt_settings_within(takt_settings *from, const char *name);

bool takt_setting_is_given(const takt_settings *from, const char *name);
size_t takt_size_setting(takt_settings *from, const char *name, size_t otherwise);
float takt_float_setting(takt_settings *from, const char *name, float otherwise);
bool takt_bool_setting(takt_settings *from, const char *name, bool otherwise);
const char *takt_string_setting(takt_settings *from, const char *name, const char *otherwise);

/* From "layer_types", if that is given, in which the layers that are not "full_attention" have
 * this name and mixer. */
void takt_mixers_setting(takt_settings *from, const char *name, takt_mixer mixer,
                         takt_shape *shape);

takt_status takt_settings_check(const takt_settings *from, takt_error *error);

/* `what` reads like "caps its logits". */
#define takt_refuse_variant(error, path, what)                                                     \
    takt_fail(error, TAKT_ERR_UNSUPPORTED, "%s %s, which takt does not run", path, what)

#endif
