/* Names a file by its first bytes, so that a refusal can say what was sent. */
#ifndef TAKT_MEDIA_FILE_KIND_H
#define TAKT_MEDIA_FILE_KIND_H

#include "base/common.h"

enum { TAKT_FILE_KIND_BYTES = 16 };

/* Such as "WebP", or NULL. It looks at no more than TAKT_FILE_KIND_BYTES. */
const char *takt_file_kind(const uint8_t *bytes, size_t size);

#endif
