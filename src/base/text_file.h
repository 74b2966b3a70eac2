/* Files that are read whole, and so have a limit. */
#ifndef TAKT_BASE_TEXT_FILE_H
#define TAKT_BASE_TEXT_FILE_H

#include "base/memory.h"
#include "base/os.h"

/* A file of more than `max_bytes` gives TAKT_ERR_LIMIT. */
takt_status takt_file_open_within(takt_file *file, const char *path, size_t max_bytes,
                                  takt_error *error);

/* Reads a whole file of at most `max_bytes` into the arena, followed by a NUL. */
takt_status takt_read_text_file(const char *path, size_t max_bytes, takt_arena *arena,
                                takt_text *text, takt_error *error);

#endif
