/* A request that is also put to another model, whose answer is compared and sent to nobody. It has
 * the lowest priority, so it takes no step from the real model. */
#ifndef TAKT_SERVER_GENERATION_SHADOW_H
#define TAKT_SERVER_GENERATION_SHADOW_H

#include "server/generation/order.h"

typedef struct server_shadow server_shadow;

/* `options` are those that the real request was submitted with. NULL if the call has no shadow, or
 * if that model cannot take the request. */
server_shadow *server_shadow_start(const server_call *call, const server_order *order,
                                   takt_request_options options);

/* The rest is for the loop, and does nothing to NULL. */

/* An event of the real request. */
void server_shadow_observe(server_shadow *shadow, const takt_event *event);
/* The real request is over, in whatever way. The shadow is then the server's. */
void server_shadow_leave(server_shadow *shadow);

void server_shadows_advance(takt_server *server);
void server_shadows_close(takt_server *server);

#endif
