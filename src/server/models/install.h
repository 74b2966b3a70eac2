/* Brings a model into service. If that fails, the slot keeps its old one, or says why not. */
#ifndef TAKT_SERVER_MODELS_INSTALL_H
#define TAKT_SERVER_MODELS_INSTALL_H

#include "server/models/change.h"
#include "server/models/roster.h"

/* For the keeper. Each loads the change's source, and gives the change its times. */

/* In a free slot, under the change's name. */
takt_status server_install(takt_server *server, server_slot *slot, server_change *change,
                           takt_error *error);
/* Beside the slot's model if both fit, and otherwise after it, while requests wait. */
takt_status server_replace(takt_server *server, server_slot *slot, server_change *change,
                           takt_error *error);

#endif
