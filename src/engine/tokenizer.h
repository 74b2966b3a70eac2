#ifndef TAKT_ENGINE_TOKENIZER_H
#define TAKT_ENGINE_TOKENIZER_H

#include "base/os.h"
#include "text/bpe.h"

struct takt_tokenizer {
    takt_bpe *bpe;
    takt_budget *scratch_budget;
    takt_mutex mutex; /* Calls take turns, so that each can count on the whole scratch budget. */

    /* Only in one that was loaded on its own. */
    takt_runtime *runtime;
    takt_arena arena;
};

takt_status takt_tokenizer_open(takt_tokenizer *tokenizer, takt_text tables, takt_arena *arena,
                                takt_budget *scratch_budget, takt_error *error);
/* Does nothing to one that is zeroed. */
void takt_tokenizer_close(takt_tokenizer *tokenizer);

/* Widens a caller's chat to our version of the struct. */
takt_status takt_chat_read(const takt_chat *chat, takt_chat *known, takt_error *error);

#endif
