#ifndef TAKT_FORMATS_SAFETENSORS_H
#define TAKT_FORMATS_SAFETENSORS_H

#include "formats/source.h"

/* Opens a folder's model.safetensors, or the shards that its index names, and lists the tensors. */
takt_status takt_safetensors_open(takt_source *source, takt_error *error);

#endif
