/* The threads that compute. The thread that calls takt_pool_run() is one of them. */
#ifndef TAKT_BASE_POOL_H
#define TAKT_BASE_POOL_H

#include "base/memory.h"

typedef struct takt_pool takt_pool;

/* `thread` is below the pool's thread count, and 0 for the caller: an index for private scratch. */
typedef void (*takt_pool_task)(const void *job, size_t item, size_t thread);

takt_status takt_pool_create(size_t threads, takt_arena *arena, takt_pool **out, takt_error *error);
void takt_pool_destroy(takt_pool *pool);

/* Runs the task once for each item, and returns when all are done. It never waits for a worker
 * that has not started on one, so a late or sleeping worker costs only its share of the speed.
 * With a NULL pool the caller does it all. */
void takt_pool_run(takt_pool *pool, size_t item_count, takt_pool_task task, const void *job);

/* Go around a stretch of jobs with little between them. From such stretches the pool learns when
 * other processes want its cores, and parks workers for a while: see parking.h. */
void takt_pool_begin_stretch(takt_pool *pool);
void takt_pool_end_stretch(takt_pool *pool);

/* Forgets what it has learnt, and uses every thread. */
void takt_pool_unpark(takt_pool *pool);

#endif
