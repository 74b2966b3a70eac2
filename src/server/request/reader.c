#include "server/request/reader.h"

#include "server/http/pool.h"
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
    server_body body;
    server_call call;
    server_handler *handler;
    bool is_answered;
};

size_t server_reader_bytes(const server_options *options) {
    /* A body that is all one string takes six times its size, with its tokens ten. */
    return 10 * options->body_bytes + 8 * (size_t)TAKT_ARENA_CHUNK_BYTES;
}

/* ---- The reader's thread ---- */

static void let_go(server_job *job) {
    server_body_free(&job->body);
    server_media_release(job->call.media);
    job->call.media = NULL;
}

static bool check_media(server_call *call) {
    if (!call->media || !call->media->has_failed)
        return true;
    call->fault = call->media->fault;
    return false;
}

static void run_job(server_job *job, const server_options *options) {
    server_call *call = &job->call;
    takt_budget budget = {.limit_bytes = server_reader_bytes(options)};
    call->arena = (takt_arena){.budget = &budget};
    call->parked_until_ns = 0;
    call->awaits_media = false;
    server_writer_clear(&job->stand_in.logged_request);
    takt_json json = {0};
    if (server_body_parse(&job->body, call, &json)) {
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
    if (!server_is_put_off(call))
        let_go(job);
}

/* Those that are parked until then go back to waiting. Returns when the next one will. */
static uint64_t unpark(server_reader *reader, uint64_t until_ns) {
    uint64_t next_ns = TAKT_NEVER;
    for (server_job *job = reader->jobs; job; job = job->next) {
        if (job->state == JOB_DECODING && (job->call.media->is_done || reader->thread.is_stopping))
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
        if (!best || server_writer_size(&job->body.text) < server_writer_size(&best->body.text))
            best = job;
    }
    return best;
}

/* NULL once the reader is stopping, and has none left. */
static server_job *await_job(server_reader *reader) {
    for (;;) {
        const uint64_t next_ns =
            unpark(reader, reader->thread.is_stopping ? TAKT_NEVER : takt_os_now_ns());
        server_job *job = next_job(reader);
        if (job || reader->thread.is_stopping)
            return job;
        takt_condition_wait_until(&reader->thread.has_work, &reader->thread.mutex, next_ns);
    }
}

static void *run_jobs(void *argument) {
    server_reader *reader = argument;
    const takt_server *server = reader->server;
    takt_mutex_lock(&reader->thread.mutex);
    for (server_job *job = await_job(reader); job; job = await_job(reader)) {
        job->state = JOB_RUNNING;
        const bool is_stopping = reader->thread.is_stopping;
        const uint64_t resumptions = reader->resumptions;
        takt_mutex_unlock(&reader->thread.mutex);
        if (is_stopping)
            (void)server_fail_stopping(&job->call.fault);
        else
            run_job(job, server->options);
        takt_mutex_lock(&reader->thread.mutex);
        if (is_stopping || job->is_abandoned || !server_is_put_off(&job->call)) {
            job->state = JOB_DONE;
            takt_runtime_wake(server->runtime);
        } else if (job->call.awaits_media) {
            job->state = JOB_DECODING;
        } else {
            job->state = resumptions == reader->resumptions ? JOB_PARKED : JOB_WAITING;
        }
    }
    takt_mutex_unlock(&reader->thread.mutex);
    return NULL;
}

void server_reader_resume(server_reader *reader) {
    takt_mutex_lock(&reader->thread.mutex);
    reader->resumptions++;
    unpark(reader, TAKT_NEVER);
    takt_condition_wake_all(&reader->thread.has_work);
    takt_mutex_unlock(&reader->thread.mutex);
}

void server_reader_wake(server_reader *reader) {
    server_thread_wake(&reader->thread);
}

size_t server_reader_parked_count(server_reader *reader) {
    size_t count = 0;
    takt_mutex_lock(&reader->thread.mutex);
    for (const server_job *job = reader->jobs; job; job = job->next)
        count += job->state == JOB_PARKED;
    takt_mutex_unlock(&reader->thread.mutex);
    return count;
}

/* ---- The loop's side ---- */

bool server_reader_add(server_reader *reader, server_call *call, server_body_kind body_kind,
                       server_handler *handler) {
    server_exchange *exchange = call->exchange;
    server_body body;
    if (!server_body_take(&body, body_kind, call))
        return false;
    server_job *job = server_pool_take(sizeof *job);
    if (!job) {
        server_body_free(&body);
        return server_fail_buffers(&call->fault);
    }
    *job = (server_job){
        .reader = reader,
        .exchange = exchange,
        .stand_in = *exchange,
        .body = body,
        .call = {.exchange = &job->stand_in},
        .handler = handler,
    };
    job->stand_in.request = NULL;
    exchange->job = job;

    takt_mutex_lock(&reader->thread.mutex);
    if (reader->thread.is_stopping) {
        (void)server_fail_stopping(&job->call.fault);
        job->state = JOB_DONE;
    }
    server_job **last = &reader->jobs;
    while (*last)
        last = &(*last)->next;
    *last = job;
    takt_condition_wake_all(&reader->thread.has_work);
    takt_mutex_unlock(&reader->thread.mutex);
    return true;
}

void server_reader_abandon(server_exchange *exchange) {
    server_job *job = exchange->job;
    job->exchange = NULL;
    exchange->job = NULL;

    server_reader *reader = job->reader;
    takt_mutex_lock(&reader->thread.mutex);
    job->is_abandoned = true;
    if (job->state != JOB_RUNNING)
        job->state = JOB_DONE;
    takt_mutex_unlock(&reader->thread.mutex);
    takt_runtime_wake(exchange->server->runtime);
}

static server_job *take_done_job(server_reader *reader) {
    takt_mutex_lock(&reader->thread.mutex);
    server_job **link = &reader->jobs;
    while (*link && (*link)->state != JOB_DONE)
        link = &(*link)->next;
    server_job *job = *link;
    if (job)
        *link = job->next;
    takt_mutex_unlock(&reader->thread.mutex);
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
    server_thread_open(&reader->thread);
    return server_thread_start(&reader->thread, run_jobs, reader, error);
}

void server_reader_stop(server_reader *reader) {
    server_thread_stop(&reader->thread);
}

void server_reader_close(server_reader *reader) {
    server_reader_collect(reader);
    server_thread_close(&reader->thread);
}
