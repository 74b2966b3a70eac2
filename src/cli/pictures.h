/* The pictures that go with a prompt. */
#ifndef TAKT_CLI_PICTURES_H
#define TAKT_CLI_PICTURES_H

#include "base/limits.h"
#include "cli/arguments.h"

extern const cli_option cli_image_option;
extern const cli_option cli_detail_option;

typedef struct cli_pictures {
    const char *paths[TAKT_MAX_PICTURES];
    takt_picture *pictures[TAKT_MAX_PICTURES];
    size_t count;
    takt_detail detail;
    size_t largest_file_bytes; /* The program holds one file at a time. */
} cli_pictures;

/* Needs no model, so that a mistake is reported before a download or a load. */
takt_status cli_pictures_find(cli_pictures *pictures, const cli_arguments *arguments,
                              takt_error *error);
takt_status cli_pictures_load(cli_pictures *pictures, takt_model *model, takt_error *error);
/* Takes any that are zeroed, or on which either of the above has been tried. */
void cli_pictures_free(cli_pictures *pictures);

#endif
