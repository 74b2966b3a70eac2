/* Parses the header of one GGUF file. */
#ifndef TAKT_FORMATS_GGUF_READER_H
#define TAKT_FORMATS_GGUF_READER_H

#include "formats/source.h"

takt_status takt_gguf_read_values(const takt_file *file, takt_arena *arena, takt_gguf *gguf,
                                  takt_error *error);

/* Fills `gguf->tensor_count` tensors. */
takt_status takt_gguf_read_tensors(const takt_gguf *gguf, takt_arena *arena,
                                   takt_source_tensor *tensors, takt_error *error);

#endif
