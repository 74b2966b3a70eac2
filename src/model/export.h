#ifndef TAKT_MODEL_EXPORT_H
#define TAKT_MODEL_EXPORT_H

#include "model/convert.h"

/* What takt_export_gguf() takes from its arena, apart from reading a folder's tokenizer. */
size_t takt_export_scratch_bytes(const takt_description *model);

/* Writes the converter's model as one GGUF file. */
takt_status takt_export_gguf(takt_converter *converter, const char *path, takt_arena *arena,
                             takt_error *error);

#endif
