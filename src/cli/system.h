/* What the program asks of the operating system, beyond base/os.h. A port is a folder that
 * implements this, interrupt.h, line_editor.h, service.h and records/encoding.h. */
#ifndef TAKT_CLI_SYSTEM_H
#define TAKT_CLI_SYSTEM_H

#include "cli/hub/hub.h"

#if defined(_WIN32)
#define CLI_END_OF_INPUT_KEY "Ctrl-Z"
#else
#define CLI_END_OF_INPUT_KEY "Ctrl-D"
#endif

/* Makes the arguments and the standard streams UTF-8, with no translation of line endings. */
takt_status cli_system_start(int *argc, char ***argv, takt_error *error);

bool cli_is_terminal(FILE *stream);
/* getc(), which also gives what is typed at a terminal as UTF-8. */
int cli_read_byte(FILE *stream);

/* hub_pull(), after which no more is resident than before. TLS would leave megabytes, and a
 * model's plan should be the same on the run that downloads it as on every later one. */
takt_status cli_pull_without_trace(const hub_model *model, bool quiet, takt_path *path,
                                   takt_error *error);

/* Gives a file a second name. `target` is its path from the folder where `link` will end up. */
takt_status cli_link_file(const char *file, const char *target, const char *link,
                          takt_error *error);

#endif
