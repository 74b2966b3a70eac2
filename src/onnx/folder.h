/* What the files of a Hugging Face folder say about the ONNX model in it. */
#ifndef TAKT_ONNX_FOLDER_H
#define TAKT_ONNX_FOLDER_H

#include "base/json.h"
#include "base/os.h"

typedef struct takt_onnx_folder {
    takt_path path;
    takt_path model_path;
    takt_json config;

    size_t hidden_size;
    size_t inner_size; /* Of the feed-forward layer. */
    size_t heads;
    size_t most_tokens; /* 0 if no file says. */
} takt_onnx_folder;

/* `path` is the folder or its ONNX file. Close it whether or not this succeeds. */
takt_status takt_onnx_folder_open(takt_onnx_folder *folder, const char *path, takt_budget *budget,
                                  takt_error *error);
void takt_onnx_folder_close(takt_onnx_folder *folder);

/* The names of a classifier's `count` labels, and whether a text may have several of them. */
takt_status takt_onnx_folder_read_labels(const takt_onnx_folder *folder, size_t count,
                                         takt_arena *arena, const char *const **labels,
                                         bool *are_independent, takt_error *error);

#endif
