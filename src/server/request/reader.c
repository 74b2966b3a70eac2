#include "server/request/reader.h"

#include "base/json.h"
#include "server/http/pool.h"
#include "server/media/form.h"
#include "server/media/media_json.h"
#include "server/request/fields.h"
#include "server/state.h"

typedef enum job_state { JOB_WAITING, JOB_RUNNING, JOB_PARKED, JOB_DECODING, JOB_DONE } job_state;

struct server_job {
    /* Under the mutex. */
    server_job *next;
    job_state state;
    bool is_abandoned;

    server_reader *reader;
    server_exchange *exchange; /* The loop's. NULL once the client has left. */

    /* The reader's while the job runs. The handler gets a stand-in, with no request, since the
     * exchange itself may end at any time. */
    server_exchange stand_in;
    server_writer body;
    server_body_kind body_kind; /* Plain JSON, once any media have been lifted out. */
    server_delimiter delimiter;
    size_t borrowed_bytes;
    server_call call;
    server_handler *handler;
    bool is_answered;
};

size_t server_reader_bytes(const server_options *options) {
    /* A body that is all one string takes six times its size, with its tokens ten. */
    return 10 * options->body_bytes + 8 * (size_t)TAKT_ARENA_CHUNK_BYTES;
}

/* ---- The reader's thread ---- */

static bool lift(server_job *job, server_lifting *lifting) {
    takt_server *server = job->reader->server;
    const size_t most_bytes = server->options->body_bytes;
    server_fault *fault = &job->call.fault;
    if (!server_upload_fill(&lifting->upload, &job->body))
        return server_fail_buffers(fault);
    const bool is_lifted = job->body_kind == SERVER_FORM
                               ? server_lift_from_form(lifting, &job->delimiter, most_bytes, fault)
                               : server_lift_from_json(lifting, most_bytes, fault);
    if (!is_lifted)
        return false;
    if (server_writer_size(&lifting->json) > most_bytes)
        return server_fail_body_size(fault, server, NULL);
    if (lifting->count > 0)
        job->call.media = server_media_of(lifting);
    server_put_moved(&job->body, &lifting->json);
    return (!job->body.is_cut && (lifting->count == 0 || job->call.media)) ||
           server_fail_buffers(fault);
}

static bool lift_media(server_job *job) {
    if (job->body_kind == SERVER_JSON)
        return true;
    if (job->body_kind == SERVER_JSON_WITH_MEDIA && job->borrowed_bytes == 0 &&
        !server_may_have_media(job->body.bytes))
        return true;
    server_lifting lifting = {.upload = {.borrowed_bytes = job->borrowed_bytes}};
    job->borrowed_bytes = 0;
    const bool is_lifted = lift(job, &lifting);
    server_upload_free(&lifting.upload);
    server_writer_clear(&lifting.json);
    job->body_kind = SERVER_JSON;
    return is_lifted;
}

static void let_go(server_job *job) {
    server_writer_clear(&job->body);
    server_pool_repay(job->borrowed_bytes);
    job->borrowed_bytes = 0;
    server_media_release(job->call.media);
    job->call.media = NULL;
}

static bool check_media(server_call *call) {
    if (!call->media || !call->media->has_failed)
        return true;
    call->fault = call->media->fault;
    return false;
}

static bool parse_body(server_call *call, server_writer *body, takt_json *json) {
    const size_t size = server_writer_size(body);
    char *bytes = server_take(call, size, 1);
    if (!bytes)
        return false;
    evbuffer_copyout(body->bytes, bytes, size);

    const takt_text text = {bytes, size};
    if (takt_json_census_text(text).depth > SERVER_MAX_JSON_DEPTH)
        return server_fail(&call->fault, SERVER_INVALID_JSON, NULL,
                           "the body is nested more than %d deep", SERVER_MAX_JSON_DEPTH);
    takt_error error;
    /* A second "private" must not undo the first. */
    const size_t flags = call->exchange->server->remote ? JSON_REJECT_DUPLICATES : 0;
    const takt_status status =
        takt_json_parse_with(json, text, flags, "the body", call->arena.budget, &error);
    takt_arena_release(&call->arena);
    if (status == TAKT_ERR_BUDGET)
        return server_fail(&call->fault, SERVER_TOO_LARGE, NULL,
                           "the body has too many JSON values; see --max-body");
    if (status == TAKT_ERR_SYSTEM)
        return server_fail_library(&call->fault, NULL, &error);
    if (status != TAKT_OK)
        return server_fail(&call->fault, SERVER_INVALID_JSON, NULL, "%s", error.message);
    return true;
}

static void run_job(server_job *job, const server_options *options) {
    server_call *call = &job->call;
    takt_budget budget = {.limit_bytes = server_reader_bytes(options)};
    call->arena = (takt_arena){.budget = &budget};
    call->parked_until_ns = 0;
    call->awaits_media = false;
    server_writer_clear(&job->stand_in.logged_request);
    takt_json json = {0};
    if (lift_media(job) && parse_body(call, &job->body, &json)) {
        call->body = json.root;
        if (options->logs_prompts) {
            server_put(&job->stand_in.logged_request, ",\"request\":");
            server_put_json(&job->stand_in.logged_request, call->body);
        }
        job->is_answered = check_media(call) && job->handler(call);
    }
    takt_json_free(&json);
    takt_arena_release(&call->arena);
    call->arena.budget = NULL;
    server_model_release(call->served);
    server_model_release(call->shadow);
    call->served = call->shadow = NULL;
    if (call->parked_until_ns == 0 && !call->awaits_media)
        let_go(job);
}

/* Those that are parked until then go back to waiting. Returns when the next one will. */
static uint64_t unpark(server_reader *reader, uint64_t until_ns) {
    uint64_t next_ns = TAKT_NEVER;
    for (server_job *job = reader->jobs; job; job = job->next) {
        if (job->state == JOB_DECODING && (job->call.media->is_done || reader->is_stopping))
            job->state = JOB_WAITING;
        if (job->state != JOB_PARKED)
            continue;
        if (job->call.parked_until_ns <= until_ns)
            job->state = JOB_WAITING;
        else
            next_ns = takt_min(next_ns, job->call.parked_until_ns);
    }
    return next_ns;
}

/* The smallest, so that a brief and urgent request waits for at most one that is long. */
static server_job *next_job(const server_reader *reader) {
    server_job *best = NULL;
    for (server_job *job = reader->jobs; job; job = job->next) {
        if (job->state != JOB_WAITING)
            continue;
        if (!best || server_writer_size(&job->body) < server_writer_size(&best->body))
            best = job;
    }
    return best;
}

/* NULL once the reader is stopping, and has none left. */
static server_job *await_job(server_reader *reader) {
    for (;;) {
        const uint64_t next_ns =
            unpark(reader, reader->is_stopping ? TAKT_NEVER : takt_os_now_ns());
        server_job *job = next_job(reader);
        if (job || reader->is_stopping)
            return job;
        takt_condition_wait_until(&reader->has_work, &reader->mutex, next_ns);
    }
}

static void *run_jobs(void *argument) {
    server_reader *reader = argument;
    const takt_server *server = reader->server;
    takt_mutex_lock(&reader->mutex);
    for (server_job *job = await_job(reader); job; job = await_job(reader)) {
        job->state = JOB_RUNNING;
        const bool is_stopping = reader->is_stopping;
        const uint64_t resumptions = reader->resumptions;
        takt_mutex_unlock(&reader->mutex);
        if (is_stopping)
            (void)server_fail_stopping(&job->call.fault);
        else
            run_job(job, server->options);
        takt_mutex_lock(&reader->mutex);
        if (!is_stopping && job->call.parked_until_ns != 0) {
            job->state = resumptions == reader->resumptions ? JOB_PARKED : JOB_WAITING;
            continue;
        }
        if (!is_stopping && job->call.awaits_media && !job->is_abandoned) {
            job->state = JOB_DECODING;
            continue;
        }
        job->state = JOB_DONE;
        takt_runtime_wake(server->runtime);
    }
    takt_mutex_unlock(&reader->mutex);
    return NULL;
}

void server_reader_resume(server_reader *reader) {
    takt_mutex_lock(&reader->mutex);
    reader->resumptions++;
    unpark(reader, TAKT_NEVER);
    takt_condition_wake_all(&reader->has_work);
    takt_mutex_unlock(&reader->mutex);
}

void server_reader_wake(server_reader *reader) {
    takt_mutex_lock(&reader->mutex);
    takt_condition_wake_all(&reader->has_work);
    takt_mutex_unlock(&reader->mutex);
}

size_t server_reader_parked_count(server_reader *reader) {
    size_t count = 0;
    takt_mutex_lock(&reader->mutex);
    for (const server_job *job = reader->jobs; job; job = job->next)
        count += job->state == JOB_PARKED;
    takt_mutex_unlock(&reader->mutex);
    return count;
}

/* ---- The loop's side ---- */

bool server_reader_add(server_reader *reader, server_call *call, server_body_kind body_kind,
                       server_handler *handler) {
    server_exchange *exchange = call->exchange;
    struct evbuffer *input = evhttp_request_get_input_buffer(exchange->request);
    const server_options *options = exchange->server->options;
    if (evbuffer_get_length(input) >
        (body_kind == SERVER_JSON ? options->body_bytes : server_largest_body_bytes(options)))
        return server_fail_body_size(&call->fault, exchange->server, input);
    server_delimiter delimiter = {""};
    if (body_kind == SERVER_FORM &&
        !server_read_delimiter(server_header(exchange, "Content-Type"), &delimiter, &call->fault))
        return false;
    server_job *job = server_pool_take(sizeof *job);
    struct evbuffer *body = job ? evbuffer_new() : NULL;
    if (!body) {
        server_pool_free(job);
        return server_fail_buffers(&call->fault);
    }
    evbuffer_add_buffer(body, input);
    *job = (server_job){
        .reader = reader,
        .exchange = exchange,
        .stand_in = *exchange,
        .body = {body},
        .body_kind = body_kind,
        .delimiter = delimiter,
        .borrowed_bytes = exchange->borrowed_bytes,
        .call = {.exchange = &job->stand_in},
        .handler = handler,
    };
    job->stand_in.request = NULL;
    exchange->job = job;
    exchange->borrowed_bytes = 0;

    takt_mutex_lock(&reader->mutex);
    if (reader->is_stopping) {
        (void)server_fail_stopping(&job->call.fault);
        job->state = JOB_DONE;
    }
    server_job **last = &reader->jobs;
    while (*last)
        last = &(*last)->next;
    *last = job;
    takt_condition_wake_all(&reader->has_work);
    takt_mutex_unlock(&reader->mutex);
    return true;
}

void server_reader_abandon(server_exchange *exchange) {
    server_job *job = exchange->job;
    job->exchange = NULL;
    exchange->job = NULL;

    server_reader *reader = job->reader;
    takt_mutex_lock(&reader->mutex);
    job->is_abandoned = true;
    if (job->state != JOB_RUNNING)
        job->state = JOB_DONE;
    takt_mutex_unlock(&reader->mutex);
    takt_runtime_wake(exchange->server->runtime);
}

static server_job *take_done_job(server_reader *reader) {
    takt_mutex_lock(&reader->mutex);
    server_job **link = &reader->jobs;
    while (*link && (*link)->state != JOB_DONE)
        link = &(*link)->next;
    server_job *job = *link;
    if (job)
        *link = job->next;
    takt_mutex_unlock(&reader->mutex);
    return job;
}

static void hand_over(server_job *job, server_exchange *exchange) {
    exchange->job = NULL;
    server_put_moved(&exchange->logged_request, &job->stand_in.logged_request);
    server_put_moved(&exchange->notes, &job->stand_in.notes);
    exchange->work = job->stand_in.work;
    if (!job->is_answered)
        server_send_fault(exchange, &job->call.fault);
    else if (exchange->work.kind)
        exchange->work.kind->advance(exchange);
    else if (job->call.content_type)
        server_send(exchange, job->call.content_type, &job->call.reply);
    else
        server_send_json(exchange, &job->call.reply);
}

void server_reader_collect(server_reader *reader) {
    if (!reader->server)
        return;
    for (server_job *job = take_done_job(reader); job; job = take_done_job(reader)) {
        if (job->exchange)
            hand_over(job, job->exchange);
        else
            server_work_cancel(&job->stand_in);
        server_writer_clear(&job->stand_in.notes);
        server_writer_clear(&job->stand_in.logged_request);
        server_writer_clear(&job->call.reply);
        let_go(job);
        server_pool_free(job);
    }
}

/* ---- Starting and stopping ---- */

takt_status server_reader_open(server_reader *reader, takt_server *server, takt_error *error) {
    reader->server = server;
    takt_mutex_init(&reader->mutex);
    takt_condition_init(&reader->has_work);
    TAKT_TRY(takt_thread_start(&reader->thread, run_jobs, reader, error));
    reader->has_thread = true;
    return TAKT_OK;
}

void server_reader_stop(server_reader *reader) {
    if (!reader->has_thread)
        return;
    takt_mutex_lock(&reader->mutex);
    reader->is_stopping = true;
    takt_condition_wake_all(&reader->has_work);
    takt_mutex_unlock(&reader->mutex);
    takt_thread_join(reader->thread);
}

void server_reader_close(server_reader *reader) {
    if (!reader->server)
        return;
    server_reader_collect(reader);
    takt_condition_destroy(&reader->has_work);
    takt_mutex_destroy(&reader->mutex);
}
