/* What a request's generated tokens say: which are reasoning, and the text that each adds. */
#ifndef TAKT_ENGINE_ANSWER_H
#define TAKT_ENGINE_ANSWER_H

#include "engine/answer_text.h"
#include "text/bpe.h"

/* The most that a token's text may have, so that the plan can size pieces without the tokenizer. */
enum { TAKT_ANSWER_TOKEN_BYTES = 512 };

#define TAKT_THINK      "<think>"
#define TAKT_THINK_END  "</think>"
#define TAKT_BLANK_LINE "\n\n"

typedef enum takt_answer_part {
    TAKT_PART_OPENING, /* Nothing but space so far, and the model may yet begin to think. */
    TAKT_PART_REASONING,
    TAKT_PART_REPLY
} takt_answer_part;

typedef struct takt_answer {
    const takt_bpe *bpe;
    takt_answer_part part;
    bool is_verbatim; /* Its format may ask for space at its start. */
    bool drops_first_space;
    bool drops_blank_start;
    size_t reasoning_tokens;
    takt_answer_text reasoning;
    takt_answer_text reply;
} takt_answer;

typedef struct takt_piece {
    bool is_reasoning;
    size_t size;
    char text[TAKT_ANSWER_PIECE_BYTES(TAKT_ANSWER_TOKEN_BYTES)];
} takt_piece;

/* The options' stop strings outlive the answer. */
takt_answer takt_answer_after(const takt_bpe *bpe, const takt_token *prompt, size_t prompt_count,
                              const takt_request_options *options);

bool takt_is_blank(takt_text bytes);

void takt_answer_add(takt_answer *answer, takt_token token, takt_piece *piece);
/* Gives the text that was held back. */
void takt_answer_end(takt_answer *answer, takt_piece *piece);

#endif
