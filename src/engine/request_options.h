#ifndef TAKT_ENGINE_REQUEST_OPTIONS_H
#define TAKT_ENGINE_REQUEST_OPTIONS_H

#include "engine/model.h"

/* Widens a caller's options to our version of the struct, and checks all but the prompt's text.
 * If they have a chat, that is widened into `chat`. */
takt_status takt_request_options_read(const takt_model *model, const takt_request_options *given,
                                      takt_request_options *options, takt_chat *chat,
                                      takt_error *error);

#endif
