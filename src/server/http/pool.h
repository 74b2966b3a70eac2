/* The memory that all connections share: what libevent and OpenSSL allocate, and the state of
 * open replies. libevent's HTTP code does not recover from a failed allocation, so it is never
 * refused one. Instead the server asks here before it reads or writes anything more. */
#ifndef TAKT_SERVER_HTTP_POOL_H
#define TAKT_SERVER_HTTP_POOL_H

#include "base/error.h"

takt_status server_pool_install(size_t limit_bytes, size_t upload_room_bytes, takt_error *error);
size_t server_pool_used_bytes(void);

/* Whether a request or a reply of `held_bytes` may grow by `more_bytes`. The last quarter is kept
 * for small ones, so that large ones cannot shut out a health check. */
bool server_pool_admits(size_t held_bytes, size_t more_bytes);

/* An upload raises the limit by its own size, so that it takes nothing from other requests. False
 * if the uploads' room is short. */
bool server_pool_borrow(size_t bytes);
void server_pool_repay(size_t bytes);
size_t server_pool_borrowed_bytes(void);

/* Zeroed memory, or NULL if the pool is short. */
void *server_pool_take(size_t bytes);
void server_pool_free(void *memory);

#endif
