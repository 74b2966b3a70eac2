#include "text/grammar/memo.h"

#include <xxhash.h>

enum { LOOKUP_STEPS = 16 };

takt_status takt_memo_find(takt_builder *builder, takt_memo *memo, takt_memo_topic topic,
                           takt_text key, takt_memo_entry **out) {
    /* Keys hold addresses, so the charge must not depend on where they fall. */
    TAKT_TRY(takt_builder_spend(builder, LOOKUP_STEPS + key.size / 8));
    const uint64_t hash = XXH3_64bits(key.bytes, key.size);
    takt_memo_entry **bucket = &memo->buckets[hash % TAKT_COUNT(memo->buckets)];
    for (*out = *bucket; *out; *out = (*out)->next) {
        if ((*out)->topic == topic && takt_text_equal((*out)->key, key))
            return TAKT_OK;
    }

    char *bytes;
    TAKT_NEW_SCRATCH(builder, bytes, key.size);
    memcpy(bytes, key.bytes, key.size);
    TAKT_NEW_SCRATCH(builder, *out, 1);
    **out = (takt_memo_entry){.next = *bucket, .topic = topic, .key = {bytes, key.size}};
    *bucket = *out;
    return TAKT_OK;
}
