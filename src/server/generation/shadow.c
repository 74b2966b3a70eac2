#include "server/generation/shadow.h"

#include "server/http/pool.h"
#include "server/state.h"

/* An answer without its reasoning. */
typedef struct shadow_answer {
    server_writer text;
    takt_finish finish;
} shadow_answer;

struct server_shadow {
    server_shadow *next;
    takt_server *server;
    server_model *served; /* NULL once the outcome has been counted. */
    takt_request *request;
    shadow_answer real;
    shadow_answer own;
};

static void count(takt_server *server, const server_model *served, server_shadow_outcome outcome,
                  double agreement) {
    takt_mutex_lock(&server->roster.mutex);
    if (!served->is_retired) {
        served->slot->shadow_outcomes[outcome]++;
        served->slot->shadow_agreement += agreement;
    }
    takt_mutex_unlock(&server->roster.mutex);
}

/* ---- Starting ---- */

static bool write_calls_alike(const server_tool_syntax *a, const server_tool_syntax *b) {
    return a->origin == b->origin && strcmp(a->before_name, b->before_name) == 0 &&
           strcmp(a->before_arguments, b->before_arguments) == 0 && strcmp(a->end, b->end) == 0;
}

/* Token ids, calls of tools and pictures were made for the real model. */
static bool means_the_same(const server_call *call, const server_order *order) {
    if (order->options.picture_count > 0)
        return false;
    const bool has_token_ids =
        order->options.logit_bias_count > 0 || order->prompts[0].came_as_tokens;
    if (has_token_ids && takt_model_get_info(call->served->model)->vocabulary_tokens !=
                             takt_model_get_info(call->shadow->model)->vocabulary_tokens)
        return false;
    return !order->conversation.involves_tools ||
           write_calls_alike(&call->served->tool_syntax, &call->shadow->tool_syntax);
}

static takt_request *submit(const server_call *call, const server_order *order,
                            takt_request_options options) {
    /* No more than its streams, so that its own clients always find a place. */
    const takt_plan *plan = takt_model_get_info(call->shadow->model)->plan;
    if (call->shadow->open_shadows >= plan->streams || !means_the_same(call, order))
        return NULL;
    options.priority = -TAKT_MAX_PRIORITY;
    options.deadline_ms = TAKT_UNLIMITED;
    options.score_from = TAKT_UNLIMITED;
    if (!options.chat && !order->prompts[0].came_as_tokens) {
        options.prompt = order->prompts[0].text;
        options.tokens = NULL;
        options.token_count = 0;
    }
    takt_request *request = NULL;
    takt_request_submit(call->shadow->model, &options, &request, NULL);
    return request;
}

server_shadow *server_shadow_start(const server_call *call, const server_order *order,
                                   takt_request_options options) {
    if (!call->shadow)
        return NULL;
    server_shadow *shadow = server_pool_take(sizeof *shadow);
    if (shadow)
        shadow->request = submit(call, order, options);
    if (!shadow || !shadow->request) {
        server_pool_free(shadow);
        count(call->exchange->server, call->shadow, SERVER_SHADOW_SKIPPED, 0);
        return NULL;
    }
    shadow->server = call->exchange->server;
    shadow->served = server_model_hold(call->shadow);
    shadow->served->open_shadows++;
    return shadow;
}

/* ---- Comparing ---- */

static void take_event(shadow_answer *answer, const takt_event *event) {
    if (event->kind != TAKT_EVENT_PROMPT_TOKEN && !event->is_reasoning)
        server_put_bytes(&answer->text, event->text);
    if (event->result)
        answer->finish = event->result->finish;
}

static bool is_whole(const shadow_answer *answer) {
    return answer->finish != TAKT_FINISH_NONE && answer->finish != TAKT_FINISH_DEADLINE &&
           !answer->text.is_cut;
}

/* How much of the longer answer the two have in common before they part. */
static double agreement_of(server_shadow *shadow) {
    const takt_text real = server_writer_text(&shadow->real.text);
    const takt_text own = server_writer_text(&shadow->own.text);
    size_t common = 0;
    while (common < takt_min(real.size, own.size) && real.bytes[common] == own.bytes[common])
        common++;
    const size_t longer = takt_max(real.size, own.size);
    return longer > 0 ? (double)common / (double)longer : 1;
}

static void conclude(server_shadow *shadow) {
    if (!shadow->served)
        return;
    if (is_whole(&shadow->real) && is_whole(&shadow->own)) {
        const double agreement = agreement_of(shadow);
        count(shadow->server, shadow->served,
              agreement < 1 ? SERVER_SHADOW_DIFFERENT : SERVER_SHADOW_SAME, agreement);
    } else {
        count(shadow->server, shadow->served, SERVER_SHADOW_SKIPPED, 0);
    }
    takt_request_free(shadow->request);
    shadow->served->open_shadows--;
    server_model_release(shadow->served);
    shadow->served = NULL;
}

static bool is_wanted(const server_shadow *shadow) {
    return shadow->served && !shadow->served->is_leaving;
}

void server_shadow_observe(server_shadow *shadow, const takt_event *event) {
    if (shadow && is_wanted(shadow))
        take_event(&shadow->real, event);
    else if (shadow)
        conclude(shadow);
}

static void end(server_shadow *shadow) {
    conclude(shadow);
    server_writer_clear(&shadow->real.text);
    server_writer_clear(&shadow->own.text);
    server_pool_free(shadow);
}

/* False while there is more to come. */
static bool read_events(server_shadow *shadow) {
    while (is_wanted(shadow) && is_whole(&shadow->real) && shadow->own.finish == TAKT_FINISH_NONE) {
        const takt_event *event = NULL;
        const takt_status status = takt_request_next(shadow->request, 0, &event, NULL);
        if (status != TAKT_OK)
            return status != TAKT_ERR_TIMEOUT;
        take_event(&shadow->own, event);
    }
    return true;
}

void server_shadow_leave(server_shadow *shadow) {
    if (!shadow)
        return;
    if (read_events(shadow)) {
        end(shadow);
        return;
    }
    shadow->next = shadow->server->shadows;
    shadow->server->shadows = shadow;
}

void server_shadows_advance(takt_server *server) {
    for (server_shadow **link = &server->shadows; *link;) {
        server_shadow *shadow = *link;
        if (read_events(shadow)) {
            *link = shadow->next;
            end(shadow);
        } else {
            link = &shadow->next;
        }
    }
}

void server_shadows_close(takt_server *server) {
    while (server->shadows) {
        server_shadow *shadow = server->shadows;
        server->shadows = shadow->next;
        end(shadow);
    }
}
