/* Which of a repository's files make up a model. The same rules choose what to download from the
 * hub's listing, and judge whether a snapshot in the cache is whole. */
#ifndef TAKT_CLI_HUB_SELECTION_H
#define TAKT_CLI_HUB_SELECTION_H

#include <jansson.h>

#include "cli/hub/hub.h"

#define HUB_WEIGHTS_FILE     "model.safetensors"
#define HUB_INDEX_FILE       "model.safetensors.index.json"
#define HUB_ONNX_FILE        "model.onnx"
#define HUB_NESTED_ONNX_FILE "onnx/model.onnx"

/* Files of a Hugging Face folder that takt reads if the model has them. Ends with NULL. */
extern const char *const hub_optional_files[];
/* The same, for an ONNX model. */
extern const char *const hub_pooling_files[];

static inline bool hub_names_a_file(const hub_model *model) {
    return model->file[0] || model->type[0];
}

/* True if the folder's config.json is that of BERT or its kin, which takt runs only as ONNX. */
bool hub_describes_encoder(const char *folder);

/* Where the files are: on the hub, or in a snapshot. */
typedef struct hub_shelf {
    json_t *files; /* An object with a member for each file's path. */
    /* Makes one of the files present in `folder`, or is NULL if they all are. */
    takt_status (*fetch)(void *user, const char *file, takt_error *error);
    void *user;
    const takt_path *folder; /* Valid after the first fetch. */
} hub_shelf;

/* Fetches each file of the model, and gives the path to load: the folder, or a GGUF or ONNX file
 * in it. Weights come last, so that a snapshot which has them all is whole. */
takt_status hub_gather(const hub_model *model, const hub_shelf *shelf, takt_path *path,
                       takt_error *error);

/* Of a path that hub_gather() gave. */
static inline bool hub_is_onnx(const takt_path *path) {
    return takt_ends_with(path->text, ".onnx");
}

#endif
