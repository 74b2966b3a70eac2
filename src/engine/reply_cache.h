/* Whole replies, each with its prompt, in a ring of tokens that overwrites its oldest. */
#ifndef TAKT_ENGINE_REPLY_CACHE_H
#define TAKT_ENGINE_REPLY_CACHE_H

#include "engine/page_pool.h"

typedef struct takt_reply {
    uint64_t key; /* Of the prompt and the options. */
    uint64_t scope;
    size_t prompt_count;
    size_t token_count; /* 0 once a newer entry has taken its place. */
    takt_finish finish;
    uint64_t logits_hash;

    size_t start;
    uint64_t used_ns;
} takt_reply;

/* Places in both rings only grow, and are taken modulo the capacity. */
typedef struct takt_reply_cache {
    uint64_t ttl_ns;
    takt_token *tokens;
    size_t token_capacity;
    size_t token_end;
    takt_reply *replies;
    size_t reply_capacity;
    size_t first_reply;
    size_t reply_end;
} takt_reply_cache;

void takt_reply_cache_lay_out(takt_reply_cache *cache, size_t token_capacity, takt_layout *layout);

/* A hash of all that a reply depends on. */
uint64_t takt_reply_key(const takt_sequence *prompt, const takt_request_options *options);

/* Keeps a finished sequence, unless it is larger than the whole cache. */
void takt_reply_keep(takt_reply_cache *cache, uint64_t key, const takt_sequence *sequence,
                     const takt_result *result, uint64_t now_ns);

/* Adds the prompt's kept reply to it, and fills in what `result` says of that. False if none. */
bool takt_reply_reuse(takt_reply_cache *cache, uint64_t key, takt_sequence *prompt,
                      takt_result *result, uint64_t now_ns);

size_t takt_reply_cache_held_tokens(const takt_reply_cache *cache, uint64_t now_ns);

#endif
