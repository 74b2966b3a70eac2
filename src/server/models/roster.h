/* The models that are served, by name, and which of them a request gets.
 *
 * Whoever uses a model holds it. One that has been replaced is retired, and is unloaded once its
 * last holder has let go, so a swap is the exchange of one pointer. */
#ifndef TAKT_SERVER_MODELS_ROSTER_H
#define TAKT_SERVER_MODELS_ROSTER_H

#include <stdatomic.h>

#include "server/server.h"

typedef struct server_slot server_slot;

typedef enum server_input_kind { SERVER_TEXT, SERVER_PICTURES, SERVER_SPEECH } server_input_kind;

typedef struct server_model {
    takt_model *model;
    server_slot *slot;
    char name[SERVER_NAME_BYTES]; /* One line of UTF-8, with no control characters. */
    server_source source;
    const char *date;
    server_tool_syntax tool_syntax;
    size_t places;
    int64_t offered_at; /* Unix time. */
    takt_stats stats_when_offered;

    atomic_size_t holders;
    atomic_size_t open_shadows;
    atomic_bool is_leaving; /* It takes no new request, and its shadows let go of it. */
    bool is_retired;
    struct server_model *next_retired;
} server_model;

/* Some of a name's requests, for another model. */
typedef struct server_share {
    server_slot *to; /* NULL if there is none. */
    float percent;
    float owed_percent;
} server_share;

typedef enum server_shadow_outcome {
    SERVER_SHADOW_SAME,
    SERVER_SHADOW_DIFFERENT,
    SERVER_SHADOW_SKIPPED,
    SERVER_SHADOW_OUTCOMES
} server_shadow_outcome;

/* A name, which outlasts the models that go by it. */
struct server_slot {
    char name[SERVER_NAME_BYTES]; /* Empty while the slot is free. */
    server_model *served;         /* NULL while the next one loads, or if there is trouble. */
    bool is_changing;             /* Its requests wait for the next model. */
    bool is_speech;               /* So is each of its models. */
    takt_error trouble;
    server_source previous; /* With an empty path if there was none. */
    server_share canary;
    server_share shadow;

    uint64_t requests;
    uint64_t shadow_outcomes[SERVER_SHADOW_OUTCOMES];
    double shadow_agreement; /* The sum over the answers that were compared. */
};

/* Only the keeper changes which models there are, so it may read that without the mutex. */
typedef struct server_roster {
    takt_mutex mutex; /* Taken before the runtime's, and never held for long. */
    server_slot slots[SERVER_MAX_MODELS];
    server_model *retired;
    takt_stats past_work; /* Of the models that have been unloaded. */
} server_roster;

void server_roster_open(server_roster *roster);
/* Unloads every model. None is held. */
void server_roster_close(server_roster *roster);

/* A name goes into JSON and labels, and this makes it as safe to print as errors are. */
void server_keep_name(char kept[SERVER_NAME_BYTES], takt_text name);

server_model *server_model_hold(server_model *served);
/* Does nothing to NULL. */
void server_model_release(server_model *served);
takt_stats server_model_stats(const server_model *served);
/* What it takes of the budget. */
uint64_t server_model_bytes(const takt_plan *plan);

/* ---- Under the mutex, or for the keeper ---- */

/* NULL if no slot has the name. With an empty one, the first that is free. */
server_slot *server_roster_find(server_roster *roster, takt_text name);
/* The model after `served`, retired ones included, or with NULL the first. */
server_model *server_roster_next(const server_roster *roster, const server_model *served);
uint64_t server_roster_bytes(const server_roster *roster);
/* Adds what a model has done since it was offered to the running totals of `sum`. */
void server_add_work(takt_stats *sum, const takt_stats *now, const server_model *served);

/* ---- For any thread ---- */

typedef struct server_pick {
    server_model *served; /* Both are held. */
    server_model *shadow; /* Or NULL. */
    bool must_wait;       /* With no model. */
    bool is_misfit;       /* A speech model was asked for text, or another for speech. */
    takt_error trouble;   /* If there is none, and none is coming. */
} server_pick;

/* A name that no slot has stands for the main model's, or for speech the first speech model's. Only
 * a request that `may_divert` goes to a canary or has a shadow. Those of one `conversation` all go
 * the same way, unless it is 0. */
server_pick server_roster_pick(server_roster *roster, takt_text name, server_input_kind kind,
                               bool may_divert, uint64_t conversation);

bool server_roster_takes(server_roster *roster, server_input_kind kind);
bool server_roster_knows(server_roster *roster, takt_text name);
bool server_roster_serves_main(server_roster *roster);
/* TAKT_OK unless some name has lost its model. */
takt_status server_roster_check(server_roster *roster, takt_error *error);

/* ---- For the keeper ---- */

/* Gives the slot another model, or none, and retires the one that it had. */
void server_roster_switch(server_roster *roster, server_slot *slot, server_model *served);
/* Unloads the retired models that nobody holds. False if some are left. */
bool server_roster_reap(server_roster *roster);

#endif
