/* Runs an order, and turns its events into a reply. The routes differ only in their dialect. */
#ifndef TAKT_SERVER_GENERATION_GENERATION_H
#define TAKT_SERVER_GENERATION_GENERATION_H

#include "server/generation/order.h"
#include "server/generation/shadow.h"
#include "server/metrics/metrics.h"
#include "server/tools/splitter.h"

enum { SERVER_PARTS = 6 };

/* One request to the library. */
typedef struct server_choice {
    takt_request *request; /* NULL once it has ended. */
    takt_result result;    /* From then on. */
    uint32_t index;
    uint64_t last_token_ns;
    server_splitter splitter;

    /* The dialect's own. A reply that is not streamed grows in the parts. */
    server_writer parts[SERVER_PARTS];
    bool has_begun;
    size_t characters;
} server_choice;

typedef struct server_generation server_generation;

/* Each writes to the generation's `out`: whole server-sent events, or in the end a body. */
typedef struct server_dialect {
    size_t state_bytes;
    /* May be NULL. This is the last look at the call and the order. */
    void (*begin)(server_generation *generation, const server_call *call,
                  const server_order *order);
    void (*take)(server_generation *generation, server_choice *choice, const takt_event *event);
    /* After the end of every choice. */
    void (*finish)(server_generation *generation);
    /* For a stream that has begun, and so can no longer have another status. */
    void (*break_off)(server_generation *generation, const server_fault *fault);
} server_dialect;

struct server_generation {
    server_exchange *exchange;
    const server_dialect *dialect;
    server_model *served;
    server_shadow *shadow; /* Of the first choice, or NULL. */
    void *state;           /* The dialect's own, zeroed at first. */
    server_writer out;

    int64_t created_at; /* Unix time. */
    uint32_t samples;
    bool is_streamed;
    bool streams_usage;
    bool has_logprobs;
    bool involves_tools;
    size_t dropped_messages;

    bool is_held;          /* Its client is behind, so its events are left unread. */
    double first_token_ms; /* From the request's arrival. 0 until then. */
    size_t turns;
    size_t open_count;
    size_t choice_count;
    server_choice choices[];
};

extern const char *const server_finish_names[SERVER_FINISHES];

/* Submits every choice of the order, or none, and leaves the generation in the call's exchange. */
bool server_generate(server_call *call, const server_order *order, const server_dialect *dialect);

#endif
