#ifndef TAKT_CLI_SERVE_WARM_UP_H
#define TAKT_CLI_SERVE_WARM_UP_H

#include "takt.h"

/* Times the model for its scheduler, and pages in the code that requests will run. It refuses a
 * `date` that would be refused in every chat. */
takt_status cli_warm_up(takt_model *model, const char *date, takt_error *error);

#endif
