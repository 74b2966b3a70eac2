/* Guesses an answer's next tokens, so that one step can check them all.
 *
 * A guess is kept only if it is the token that sampling picks anyway. So nothing in this folder can
 * change an answer, only its speed. All of it belongs to the engine thread. */
#ifndef TAKT_ENGINE_DRAFT_DRAFT_H
#define TAKT_ENGINE_DRAFT_DRAFT_H

#include "base/limits.h"
#include "engine/format.h"

typedef enum takt_drafter_id {
    TAKT_DRAFTER_FORCED,
    TAKT_DRAFTER_HISTORY,
    TAKT_DRAFTER_QUOTE,
    TAKT_DRAFTER_PHRASES,
    TAKT_DRAFTER_MODEL,
    TAKT_DRAFTER_COUNT
} takt_drafter_id;

enum { TAKT_GUESS_GRADES = 42 };

typedef struct takt_guess {
    takt_token token; /* TAKT_NO_TOKEN if the drafter has none. */
    /* The kind of evidence, in the drafter's own terms. Acceptance is measured for each. */
    uint32_t grade;
    float first_chance; /* What to expect of that grade until then. */
} takt_guess;

static const takt_guess takt_no_guess = {TAKT_NO_TOKEN};

/* Every drafter's guess at one position. */
typedef struct takt_guesses {
    takt_guess of[TAKT_DRAFTER_COUNT];
} takt_guesses;

/* Recent guesses count for more than old ones. */
typedef struct takt_tally {
    float guesses;
    float hits;
    float expected_hits;
} takt_tally;

/* The answer was last seen copying just before `position`, from just before `source`. */
typedef struct takt_copying {
    size_t source; /* 0 if it has not been. */
    size_t position;
} takt_copying;

/* A request's. Its tokens follow the sequence's own, in the same array. */
typedef struct takt_draft {
    size_t room; /* The depth that the scheduler has pages for. */
    size_t depth;
    size_t head_depth; /* The guesses that a draft head has made. */
    bool is_open;
    double chance;             /* That all of it is accepted. */
    takt_format_cursor cursor; /* After its last token. */

    /* A guess that was not worth a row is judged too, and that costs nothing. */
    takt_guesses guesses[TAKT_MAX_DRAFT_DEPTH + 1];
    size_t guessed_count;
    takt_tally tallies[TAKT_DRAFTER_COUNT];
    takt_copying copying;
} takt_draft;

/* Whether another drafter made a guess too, and the same one. */
typedef enum takt_company { TAKT_ALONE, TAKT_DISPUTED, TAKT_AGREED, TAKT_COMPANIES } takt_company;

/* A model's. */
typedef struct takt_drafting {
    takt_tally tallies[TAKT_DRAFTER_COUNT][TAKT_GUESS_GRADES][TAKT_COMPANIES];
    takt_tally model_tally;
    /* Recent steps' tokens, and those that the same time would have given with no drafts. */
    double tokens;
    double undrafted_tokens;

    struct takt_phrase *phrases;
    size_t phrase_count;
} takt_drafting;

/* Before a step: drafts for each request of the batch that has room, and adds to the work. */
void takt_draft_step(takt_model *model);

/* Tells the drafters of the token that was just generated at `position`. */
void takt_draft_learn(takt_request *request, size_t position);

#endif
