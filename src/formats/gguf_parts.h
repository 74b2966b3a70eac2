/* A source that is one GGUF file, or several that are the parts of a split one. */
#ifndef TAKT_FORMATS_GGUF_PARTS_H
#define TAKT_FORMATS_GGUF_PARTS_H

#include "formats/source.h"

/* Reads the metadata of the first part, whichever part the source's path names. */
takt_status takt_gguf_open_first_part(takt_source *source, takt_error *error);

/* Opens the other parts, and lists the tensors of them all. */
takt_status takt_gguf_list_tensors(takt_source *source, takt_error *error);

#endif
