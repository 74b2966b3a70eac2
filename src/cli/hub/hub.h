/* Models from the Hugging Face hub, kept in the cache that its other clients use. */
#ifndef TAKT_CLI_HUB_HUB_H
#define TAKT_CLI_HUB_HUB_H

#include "base/os.h"

enum { HUB_NAME_BYTES = 512 };

/* What a hub name asks for. Every part is safe to put in a path. */
typedef struct hub_model {
    char owner[HUB_NAME_BYTES];
    char name[HUB_NAME_BYTES];
    char revision[HUB_NAME_BYTES];
    char file[HUB_NAME_BYTES]; /* A GGUF or ONNX file in the repository, or "". */
    char type[HUB_NAME_BYTES]; /* How a GGUF file's name ends, such as "Q4_0", or "". */
    bool tokenizer_only;       /* Leave out weights that are in files of their own. */
} hub_model;

/* Reads OWNER/NAME[/FILE.gguf|/FILE.onnx|:TYPE][@REVISION]. False if the text is no such name. */
bool hub_model_parse(hub_model *model, const char *text);

/* Finds a model that is whole in the cache, without the network. */
bool hub_find_cached(const hub_model *model, takt_path *path);

/* Brings the cache's copy up to date with the hub's. */
takt_status hub_pull(const hub_model *model, bool quiet, takt_path *path, takt_error *error);

#endif
