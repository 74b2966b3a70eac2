/* What BERT's tokenizer does to a text before it looks up any word. */
#ifndef TAKT_ONNX_WORDPIECE_TEXT_H
#define TAKT_ONNX_WORDPIECE_TEXT_H

#include "base/memory.h"

typedef struct takt_bert_rules {
    bool cleans;         /* Drops control characters, and turns white space into spaces. */
    bool isolates_hanzi; /* Puts spaces around each Chinese character. */
    bool strips_accents;
    bool lowers_case;
} takt_bert_rules;

/* `text` is valid UTF-8. False if memory is short. */
bool takt_bert_normalize(const takt_bert_rules *rules, takt_text text, takt_arena *arena,
                         takt_text *result);

/* Takes the next word or punctuation mark off a text. It is empty if there is none. */
takt_text takt_bert_next_word(takt_text *rest);

#endif
