#include "engine/reply_cache.h"

#include <xxhash.h>

/* Hardly any prompt and reply together are shorter. */
enum { TOKENS_PER_REPLY = 16 };

void takt_reply_cache_lay_out(takt_reply_cache *cache, size_t token_capacity, takt_layout *layout) {
    cache->token_capacity = token_capacity;
    cache->tokens = takt_layout_take(layout, token_capacity, sizeof(takt_token));
    cache->reply_capacity = takt_divide_up(token_capacity, TOKENS_PER_REPLY);
    cache->replies = takt_layout_take(layout, cache->reply_capacity, sizeof(takt_reply));
}

uint64_t takt_reply_key(const takt_sequence *prompt, const takt_request_options *options) {
    const bool is_sampled = options->temperature > 0;
    const double settings[] = {
        options->max_tokens,
        options->ignore_eos,
        options->repetition_penalty,
        options->presence_penalty,
        options->frequency_penalty,
        options->temperature,
        options->top_k,
        options->top_p,
        options->min_p,
        is_sampled ? options->choice : 0,
        options->hash_logits,
        options->separate_reasoning,
        options->chat && !(options->chat->flags & TAKT_CHAT_CONTINUE),
        options->format,
    };
    uint64_t key = XXH3_64bits_withSeed(settings, sizeof settings, is_sampled ? options->seed : 0);
    key = XXH3_64bits_withSeed(prompt->tokens, prompt->token_count * sizeof(takt_token), key);
    key = XXH3_64bits_withSeed(options->logit_bias,
                               options->logit_bias_count * sizeof(takt_logit_bias), key);
    key = XXH3_64bits_withSeed(options->format_source.bytes, options->format_source.size, key);
    for (size_t i = 0; i < options->stop_count; i++)
        key = XXH3_64bits_withSeed(options->stop[i].bytes, options->stop[i].size, key);
    return key;
}

static takt_reply *reply_at(const takt_reply_cache *cache, size_t place) {
    return &cache->replies[place % cache->reply_capacity];
}

static takt_token *token_at(const takt_reply_cache *cache, const takt_reply *reply, size_t index) {
    return &cache->tokens[(reply->start + index) % cache->token_capacity];
}

static bool is_live(const takt_reply_cache *cache, const takt_reply *reply, uint64_t now_ns) {
    return reply->token_count > 0 && now_ns - reply->used_ns < cache->ttl_ns;
}

/* The prompt itself is compared, so that no colliding key can give away another's reply. */
static bool answers(const takt_reply_cache *cache, const takt_reply *reply,
                    const takt_sequence *sequence, size_t prompt_count) {
    if (reply->scope != sequence->scope || reply->prompt_count != prompt_count)
        return false;
    for (size_t i = 0; i < prompt_count; i++)
        if (*token_at(cache, reply, i) != sequence->tokens[i])
            return false;
    return true;
}

static takt_reply *find(const takt_reply_cache *cache, uint64_t key, const takt_sequence *sequence,
                        size_t prompt_count, uint64_t now_ns) {
    for (size_t place = cache->first_reply; place < cache->reply_end; place++) {
        takt_reply *reply = reply_at(cache, place);
        if (reply->key == key && is_live(cache, reply, now_ns) &&
            answers(cache, reply, sequence, prompt_count))
            return reply;
    }
    return NULL;
}

static bool is_overfull(const takt_reply_cache *cache) {
    const size_t count = cache->reply_end - cache->first_reply;
    if (count == 0)
        return false;
    return count == cache->reply_capacity ||
           cache->token_end - reply_at(cache, cache->first_reply)->start > cache->token_capacity;
}

static void append(takt_reply_cache *cache, takt_reply reply, const takt_token *tokens) {
    reply.start = cache->token_end;
    cache->token_end += reply.token_count;
    while (is_overfull(cache))
        cache->first_reply++;
    for (size_t i = 0; i < reply.token_count; i++)
        *token_at(cache, &reply, i) = tokens[i];
    *reply_at(cache, cache->reply_end++) = reply;
}

void takt_reply_keep(takt_reply_cache *cache, uint64_t key, const takt_sequence *sequence,
                     const takt_result *result, uint64_t now_ns) {
    if (sequence->token_count > cache->token_capacity ||
        find(cache, key, sequence, result->prompt_tokens, now_ns))
        return;
    const takt_reply reply = {
        .key = key,
        .scope = sequence->scope,
        .prompt_count = result->prompt_tokens,
        .token_count = sequence->token_count,
        .finish = result->finish,
        .logits_hash = result->logits_hash,
        .used_ns = now_ns,
    };
    append(cache, reply, sequence->tokens);
}

bool takt_reply_reuse(takt_reply_cache *cache, uint64_t key, takt_sequence *prompt,
                      takt_result *result, uint64_t now_ns) {
    takt_reply *reply = find(cache, key, prompt, prompt->token_count, now_ns);
    if (!reply)
        return false;
    for (; prompt->token_count < reply->token_count; prompt->token_count++)
        prompt->tokens[prompt->token_count] = *token_at(cache, reply, prompt->token_count);
    result->finish = reply->finish;
    result->logits_hash = reply->logits_hash;

    /* One that is in demand moves to the front, but not so often that it pushes out the rest. */
    reply->used_ns = now_ns;
    if (cache->token_end - reply->start > cache->token_capacity / 2) {
        const takt_reply moved = *reply;
        reply->token_count = 0;
        append(cache, moved, prompt->tokens);
    }
    return true;
}

size_t takt_reply_cache_held_tokens(const takt_reply_cache *cache, uint64_t now_ns) {
    size_t count = 0;
    for (size_t place = cache->first_reply; place < cache->reply_end; place++)
        if (is_live(cache, reply_at(cache, place), now_ns))
            count += reply_at(cache, place)->token_count;
    return count;
}
