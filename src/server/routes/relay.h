/* A chat that the model cannot take, passed on to the remote endpoint. */
#ifndef TAKT_SERVER_ROUTES_RELAY_H
#define TAKT_SERVER_ROUTES_RELAY_H

#include "server/generation/order.h"

/* For a chat completion that has just been refused. Starts the relay if the fault is a reason for
 * it and the order may leave. Otherwise returns false with that fault. */
bool server_relay(server_call *call, const server_order *order);

#endif
