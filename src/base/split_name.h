/* A split model's files are named STEM-00001-of-00003.gguf and so on. */
#ifndef TAKT_BASE_SPLIT_NAME_H
#define TAKT_BASE_SPLIT_NAME_H

#include "base/os.h"

typedef struct takt_split_name {
    int stem_size;
    size_t part;
    size_t part_count; /* 0 if the name is not that of a part. */
} takt_split_name;

takt_split_name takt_split_name_of(const char *path);

/* The path of another part of the model at `path`. Parts count from 1. */
takt_status takt_split_name_format(takt_path *sibling, const char *path, size_t part,
                                   size_t part_count, takt_error *error);

#endif
