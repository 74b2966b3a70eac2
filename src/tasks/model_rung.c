#include "tasks/model_rung.h"

#include <math.h>

#include "engine/options.h"
#include "engine/submit.h"
#include "kernels/scalar_math.h"
#include "tasks/ladder.h"
#include "tasks/question.h"

enum {
    /* A place that another caller frees in the model's queue is no news, so it is looked for. */
    RETRY_MS = 5,
    READING_PAUSE_MS = 1000,
};

/* The rung's work on one job. Each place of the task has its own. */
typedef struct attempt {
    takt_ticket ticket;    /* With no job while it is idle. */
    takt_request *request; /* NULL while it waits for a place in the model's queue. */
    size_t request_count;

    float *search;
    size_t fork;

    takt_fields *fields;
    size_t fields_size;
    float least_logprob;
} attempt;

typedef struct takt_model_rung {
    takt_task *task;
    takt_thread thread;
    bool has_thread;
    takt_mutex setting_mutex; /* For `spare`. */
    takt_asker *spare;

    takt_mutex mutex; /* Guards the rest. The thread holds it except while it waits. */
    takt_asker *asker;
    attempt *attempts;
    size_t open_requests;
    char *text_room;
    takt_request *reading;
    uint64_t next_reading_ns;
} model_rung;

/* ---- One attempt ---- */

static void free_request(model_rung *rung, attempt *a) {
    rung->open_requests -= a->request != NULL;
    takt_request_free(a->request);
    a->request = NULL;
}

static void drop(model_rung *rung, attempt *a) {
    free_request(rung, a);
    a->ticket = (takt_ticket){0};
}

static void deliver(model_rung *rung, attempt *a, const takt_finding *finding) {
    const takt_ticket ticket = a->ticket;
    drop(rung, a);
    takt_mutex_lock(&rung->task->mutex);
    takt_ladder_deliver(ticket, finding);
    takt_mutex_unlock(&rung->task->mutex);
}

static void give_up(model_rung *rung, attempt *a, const char *reason) {
    takt_finding finding = {0};
    takt_finding_note(&finding, "%s", reason);
    deliver(rung, a, &finding);
}

/* A prefix that has left the cache may take longer than any job has, and then no job would bring it
 * back. So it is read on its own. */
static void read_prefix_again(model_rung *rung, const takt_job_options *job) {
    const uint64_t now_ns = takt_os_now_ns();
    if (rung->reading || now_ns < rung->next_reading_ns)
        return;
    rung->next_reading_ns = takt_time_after(now_ns, READING_PAUSE_MS);
    takt_ask_to_read(rung->asker, job, &rung->reading, NULL);
}

/* The job's options, with the time that it has left. False if its ticket has lapsed. */
static bool copy_job(model_rung *rung, takt_ticket ticket, takt_job_options *options) {
    takt_mutex_lock(&rung->task->mutex);
    const bool holds = takt_ticket_holds(ticket);
    if (holds) {
        const uint64_t ends_ns = ticket.job->rung_ends_ns;
        const uint64_t left_ns = ends_ns - takt_min(ends_ns, takt_os_now_ns());
        *options = ticket.job->options;
        options->text = takt_ticket_text(ticket, rung->text_room);
        options->deadline_ms = (uint32_t)takt_min(left_ns / TAKT_NS_PER_MS + 1, TAKT_UNLIMITED);
    }
    takt_mutex_unlock(&rung->task->mutex);
    return holds;
}

/* False if it has to wait for a place. It waits for the task's own requests, or to finish what it
 * has begun. A model that is full of others' work is passed over, so that a later rung has time. */
static bool ask(model_rung *rung, attempt *a) {
    takt_job_options job;
    if (!copy_job(rung, a->ticket, &job)) {
        drop(rung, a);
        return true;
    }
    const bool would_wait = rung->open_requests > 0 || rung->reading || a->request_count > 0;
    if (would_wait && !takt_model_has_place(rung->asker->model, job.priority))
        return false;
    takt_error error;
    const takt_status status = takt_ask(rung->asker, &job, a->fork, &a->request, &error);
    if (would_wait && status == TAKT_ERR_BUSY)
        return false;
    if (status == TAKT_ERR_DEADLINE && a->request_count == 0)
        read_prefix_again(rung, &job);
    if (status != TAKT_OK) {
        give_up(rung, a, error.message);
        return true;
    }
    rung->open_requests++;
    a->request_count++;
    return true;
}

static void take_weights(model_rung *rung, attempt *a) {
    const takt_label_tree *tree = &rung->asker->tree;
    takt_label_search_open(tree, a->search, a->fork, a->request->candidates);
    free_request(rung, a);
    a->fork = takt_label_search_best(tree, a->search);
    const takt_label_node *best = &tree->nodes[a->fork];
    if (best->path_count == 1)
        deliver(rung, a, &(takt_finding){true, best->paths->label, NULL, a->search[a->fork]});
}

static bool append_fields(attempt *a, const takt_event *event) {
    if (event->text.size > TAKT_MAX_FIELDS_BYTES - a->fields_size)
        return false;
    memcpy(a->fields->text + a->fields_size, event->text.bytes, event->text.size + 1);
    a->fields_size += event->text.size;
    if (event->kind == TAKT_EVENT_TOKEN)
        a->least_logprob = fminf(a->least_logprob, event->logprob);
    return true;
}

static void take_event(model_rung *rung, attempt *a, const takt_event *event) {
    const takt_finish finish = event->result ? event->result->finish : TAKT_FINISH_NONE;
    if (finish == TAKT_FINISH_DEADLINE) {
        give_up(rung, a, "no answer in its time");
    } else if (!a->fields) {
        take_weights(rung, a);
    } else if (!append_fields(a, event)) {
        give_up(rung, a, "its fields grew too long");
    } else if (finish == TAKT_FINISH_END_OF_TURN) {
        const float confidence = takt_expf(a->least_logprob);
        deliver(rung, a, &(takt_finding){true, TAKT_NO_LABEL, a->fields->text, confidence});
    } else if (finish != TAKT_FINISH_NONE) {
        give_up(rung, a, "the context filled before the fields were whole");
    }
}

static void read_events(model_rung *rung, attempt *a) {
    while (a->request) {
        const takt_event *event = NULL;
        takt_error error;
        const takt_status status = takt_request_next(a->request, 0, &event, &error);
        if (status == TAKT_ERR_TIMEOUT)
            return;
        if (status == TAKT_OK)
            take_event(rung, a, event);
        else
            give_up(rung, a, error.message);
    }
}

/* ---- All of them ---- */

static bool still_holds(takt_task *task, takt_ticket ticket) {
    takt_mutex_lock(&task->mutex);
    const bool holds = takt_ticket_holds(ticket);
    takt_mutex_unlock(&task->mutex);
    return holds;
}

static void collect(model_rung *rung) {
    const takt_event *end = NULL;
    if (rung->reading && takt_request_next(rung->reading, 0, &end, NULL) != TAKT_ERR_TIMEOUT) {
        takt_request_free(rung->reading);
        rung->reading = NULL;
    }
    for (size_t i = 0; i < rung->task->job_count; i++) {
        attempt *a = &rung->attempts[i];
        if (a->ticket.job && !still_holds(rung->task, a->ticket))
            drop(rung, a);
        read_events(rung, a);
    }
}

static attempt *begin_next(model_rung *rung) {
    takt_task *task = rung->task;
    takt_mutex_lock(&task->mutex);
    const takt_ticket ticket = takt_ladder_take(task, TAKT_RUNG_MODEL);
    takt_mutex_unlock(&task->mutex);
    if (!ticket.job)
        return NULL;
    attempt *a = &rung->attempts[ticket.job - task->jobs];
    drop(rung, a);
    *a = (attempt){.ticket = ticket, .search = a->search, .fields = a->fields};
    if (rung->asker->model && !a->fields)
        takt_label_search_begin(&rung->asker->tree, a->search);
    return a;
}

static void put_back(model_rung *rung, attempt *a) {
    takt_mutex_lock(&rung->task->mutex);
    if (takt_ticket_holds(a->ticket))
        a->ticket.job->is_taken = false;
    takt_mutex_unlock(&rung->task->mutex);
    drop(rung, a);
}

/* Searches that have begun go first. False if some job has to wait for a place. */
static bool submit(model_rung *rung) {
    for (size_t i = 0; i < rung->task->job_count; i++) {
        attempt *a = &rung->attempts[i];
        if (a->ticket.job && !a->request && !ask(rung, a))
            return false;
    }
    for (attempt *a = begin_next(rung); a; a = begin_next(rung)) {
        if (!rung->asker->model) {
            give_up(rung, a, "none is loaded");
        } else if (!ask(rung, a)) {
            put_back(rung, a);
            return false;
        }
    }
    return true;
}

static bool has_job(const takt_task *task) {
    for (size_t i = 0; i < task->job_count; i++)
        if (task->jobs[i].state == TAKT_JOB_CLIMBING && task->jobs[i].rung == TAKT_RUNG_MODEL)
            return true;
    return false;
}

/* An idle rung sleeps through the news of other requests. False once the task is stopping. */
static bool wait_for_work(takt_task *task, bool is_idle, uint64_t *seen, uint32_t timeout_ms) {
    if (!is_idle)
        takt_runtime_wait(task->runtime, seen, timeout_ms);
    takt_mutex_lock(&task->mutex);
    while (is_idle && !task->is_stopping) {
        const uint64_t next_ns = takt_ladder_keep_time(task);
        if (has_job(task))
            break;
        takt_condition_wait_until(&task->changed, &task->mutex, next_ns);
    }
    const bool goes_on = !task->is_stopping;
    takt_mutex_unlock(&task->mutex);
    return goes_on;
}

static void *run(void *argument) {
    model_rung *rung = argument;
    uint64_t seen = 0;
    bool is_idle = true;
    bool all_have_places = true;
    while (wait_for_work(rung->task, is_idle, &seen, all_have_places ? TAKT_UNLIMITED : RETRY_MS)) {
        takt_mutex_lock(&rung->mutex);
        collect(rung);
        all_have_places = submit(rung);
        is_idle = all_have_places && rung->open_requests == 0 && !rung->reading;
        takt_mutex_unlock(&rung->mutex);
    }
    return NULL;
}

/* ---- The rung's life ---- */

/* Returns the model that was in use, whose reference is now the caller's. */
static takt_model *swap_askers(model_rung *rung) {
    takt_task *task = rung->task;
    takt_mutex_lock(&rung->mutex);
    for (size_t i = 0; i < task->job_count; i++)
        put_back(rung, &rung->attempts[i]);
    takt_request_free(rung->reading);
    rung->reading = NULL;
    takt_asker *old = rung->asker;
    rung->asker = rung->spare;
    rung->spare = old;

    takt_mutex_lock(&task->mutex);
    task->has_model = rung->asker->model != NULL;
    takt_mutex_unlock(&task->mutex);
    takt_mutex_unlock(&rung->mutex);
    takt_runtime_wake(task->runtime);
    return old->model;
}

static takt_status replace_model(model_rung *rung, takt_model *model, takt_error *error) {
    rung->spare->model = NULL;
    if (model) {
        TAKT_TRY(takt_asker_prepare(rung->spare, model, error));
        atomic_fetch_add(&model->references, 1);
    }
    takt_model_free(swap_askers(rung));
    return TAKT_OK;
}

takt_status takt_task_set_model(takt_task *task, takt_model *model, takt_error *error) {
    TAKT_REQUIRE(task, error);
    if (model && model->runtime != task->runtime)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the model is of another runtime than the task");
    if (model && !task->model)
        return takt_fail(
            error, TAKT_ERR_ARGUMENT, "the task %s has no rung for a model: %s", task->info.name,
            task->spec.instruction ? "`rungs` leaves it out" : "it has no instruction");
    if (!task->model)
        return TAKT_OK;
    takt_mutex_lock(&task->model->setting_mutex);
    takt_error cause;
    const takt_status status = replace_model(task->model, model, &cause);
    takt_mutex_unlock(&task->model->setting_mutex);
    if (status != TAKT_OK)
        return takt_fail(error, status, "the model cannot do the task %s: %s", task->info.name,
                         cause.message);
    return TAKT_OK;
}

static bool reserve(model_rung *rung, takt_task *task) {
    takt_arena *arena = &task->arena;
    takt_asker *askers = takt_arena_alloc(arena, 2, sizeof *askers);
    rung->text_room = takt_arena_alloc(arena, task->info.text_bytes, 1);
    rung->attempts = takt_arena_alloc(arena, task->job_count, sizeof *rung->attempts);
    if (!askers || !rung->text_room || !rung->attempts)
        return false;
    rung->asker = &askers[0];
    rung->spare = &askers[1];
    const size_t node_count = takt_most_label_nodes(task->spec.label_count);
    for (size_t i = 0; i < task->job_count; i++) {
        attempt *a = &rung->attempts[i];
        if (task->spec.labels)
            a->search = takt_arena_alloc(arena, node_count, sizeof *a->search);
        else
            a->fields = takt_arena_alloc(arena, 1, sizeof *a->fields);
        if (!a->search && !a->fields)
            return false;
    }
    return takt_asker_reserve(&askers[0], task, arena) &&
           takt_asker_reserve(&askers[1], task, arena);
}

takt_status takt_model_rung_open(takt_task *task, takt_error *error) {
    model_rung *rung = takt_arena_alloc(&task->arena, 1, sizeof *rung);
    if (!rung || !reserve(rung, task))
        return takt_fail_memory(error, "the task");
    rung->task = task;
    takt_mutex_init(&rung->setting_mutex);
    takt_mutex_init(&rung->mutex);
    task->model = rung;
    TAKT_TRY(takt_runtime_start_thread(task->runtime, &rung->thread, run, rung, error));
    rung->has_thread = true;
    return TAKT_OK;
}

void takt_model_rung_close(takt_task *task) {
    model_rung *rung = task->model;
    if (!rung)
        return;
    if (rung->has_thread)
        takt_thread_join(rung->thread);
    replace_model(rung, NULL, NULL);
    takt_mutex_destroy(&rung->mutex);
    takt_mutex_destroy(&rung->setting_mutex);
}
