#include "server/http/pool.h"

#include <event2/event.h>
#include <openssl/crypto.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    SMALL_BYTES = 16 * 1024,
    MALLOC_OVERHEAD_BYTES = 16,
};

/* Before each block, since free() is not told a size. */
typedef struct header {
    _Alignas(max_align_t) size_t counted_bytes;
} header;

/* The hooks take no argument of ours. */
static size_t limit;
static atomic_size_t used;
static takt_budget uploads;

static void *resize(void *memory, size_t bytes) {
    if (bytes > SIZE_MAX / 2)
        return NULL;
    header *old = memory ? (header *)memory - 1 : NULL;
    const size_t old_bytes = old ? old->counted_bytes : 0;
    header *block = realloc(old, sizeof(header) + bytes);
    if (!block)
        return NULL;
    block->counted_bytes = sizeof(header) + bytes + MALLOC_OVERHEAD_BYTES;
    used += block->counted_bytes - old_bytes;
    return block + 1;
}

static void *allocate(size_t bytes) {
    return resize(NULL, bytes);
}

void server_pool_free(void *memory) {
    if (!memory)
        return;
    header *block = (header *)memory - 1;
    used -= block->counted_bytes;
    free(block);
}

/* OpenSSL can be refused: it then ends that one connection. */
static void *resize_for_tls(void *memory, size_t bytes, const char *file, int line) {
    (void)file;
    (void)line;
    const size_t most = limit + uploads.used_bytes;
    return bytes <= most - takt_min(most, used) ? resize(memory, bytes) : NULL;
}

static void *allocate_for_tls(size_t bytes, const char *file, int line) {
    return resize_for_tls(NULL, bytes, file, line);
}

static void free_for_tls(void *memory, const char *file, int line) {
    (void)file;
    (void)line;
    server_pool_free(memory);
}

takt_status server_pool_install(size_t limit_bytes, size_t upload_room_bytes, takt_error *error) {
    uploads.limit_bytes = upload_room_bytes;
    limit = limit_bytes;
    if (!CRYPTO_set_mem_functions(allocate_for_tls, resize_for_tls, free_for_tls))
        return takt_fail(error, TAKT_ERR_SYSTEM,
                         "OpenSSL is already in use, so its memory cannot be counted");
    event_set_mem_functions(allocate, resize, server_pool_free);
    return TAKT_OK;
}

size_t server_pool_used_bytes(void) {
    return used;
}

bool server_pool_admits(size_t held_bytes, size_t more_bytes) {
    const bool is_small = held_bytes + more_bytes <= SMALL_BYTES;
    return used + more_bytes <= uploads.used_bytes + (is_small ? limit : limit - limit / 4);
}

bool server_pool_borrow(size_t bytes) {
    return takt_budget_reserve(&uploads, bytes);
}

void server_pool_repay(size_t bytes) {
    takt_budget_release(&uploads, bytes);
}

size_t server_pool_borrowed_bytes(void) {
    return uploads.used_bytes;
}

void *server_pool_take(size_t bytes) {
    void *memory = server_pool_admits(0, bytes) ? allocate(bytes) : NULL;
    return memory ? memset(memory, 0, bytes) : NULL;
}
