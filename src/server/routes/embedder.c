#include "server/routes/embedder.h"

#include <math.h>
#include <openssl/evp.h>

#include "server/http/pool.h"

/* A place that comes free in the model is no news, so a request that lacks one looks again. */
enum { RETRY_MS = 10 };

/* ---- Writing ---- */

static void put_base64(server_writer *out, const float *values, size_t count) {
    enum { PIECE_VALUES = 96 }; /* A multiple of three, so that only the last piece is padded. */
    unsigned char digits[PIECE_VALUES * sizeof(float) * 4 / 3 + 1];
    server_put(out, "\"");
    for (size_t at = 0; at < count; at += PIECE_VALUES) {
        const size_t size = takt_min(PIECE_VALUES, count - at) * sizeof(float);
        EVP_EncodeBlock(digits, (const unsigned char *)(values + at), (int)size);
        server_put(out, (const char *)digits);
    }
    server_put(out, "\"");
}

static void put_numbers(server_writer *out, const float *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        server_put(out, i > 0 ? "," : "[");
        server_put_float(out, values[i]);
    }
    server_put(out, "]");
}

static void normalize(float *values, size_t count) {
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)values[i] * (double)values[i];
    for (size_t i = 0; i < count && squares > 0; i++)
        values[i] = (float)((double)values[i] / sqrt(squares));
}

static void put_item(server_embeddings *work, float *values, size_t count) {
    server_writer *out = &work->items;
    if (work->dimensions < count)
        normalize(values, work->dimensions);
    server_put_comma(out);
    server_put_format(
        out, "{\"object\":\"embedding\",\"index\":%zu,\"embedding\":", work->written_count++);
    if (work->is_base64)
        put_base64(out, values, work->dimensions);
    else
        put_numbers(out, values, work->dimensions);
    server_put(out, "}");
}

/* ---- Computing. Each of these returns whether it got any further. ---- */

static bool fail_input(server_embeddings *work, size_t index, const takt_error *error) {
    char param[SERVER_PARAM_BYTES] = "input";
    if (work->is_list)
        snprintf(param, sizeof param, "input[%zu]", index);
    server_fail_library(&work->fault, param, error);
    work->has_failed = true;
    return true;
}

static float *take_values(server_embeddings *work, size_t count) {
    float *values = server_pool_take(count * sizeof(float));
    work->items.is_cut |= !values;
    return values;
}

static bool run_encoder(server_embeddings *work) {
    const size_t count = takt_encoder_get_info(work->encoder)->dimensions;
    float *values = take_values(work, count);
    if (!values)
        return true;
    const takt_text text = work->inputs[work->written_count].text;
    uint32_t token_count = 0;
    takt_error error;
    if (takt_encoder_run(work->encoder, text, values, count, &token_count, &error) == TAKT_OK)
        put_item(work, values, count);
    else
        fail_input(work, work->written_count, &error);
    work->token_count += token_count;
    server_pool_free(values);
    return true;
}

static bool submit(server_embeddings *work) {
    const size_t index = work->submitted_count;
    const size_t streams = takt_model_get_info(work->served->model)->plan->streams;
    if (index == work->count ||
        index - work->written_count == takt_min(streams, SERVER_EMBEDDINGS_AT_ONCE))
        return false;
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.prompt = work->inputs[index].text;
    options.tokens = work->inputs[index].tokens;
    options.token_count = work->inputs[index].token_count;
    options.max_tokens = 0;
    options.pooling = work->pooling;
    options.cache_scope = work->cache_scope;
    options.priority = work->priority;

    takt_error error;
    takt_request **request = &work->requests[index % SERVER_EMBEDDINGS_AT_ONCE];
    const takt_status status = takt_request_submit(work->served->model, &options, request, &error);
    /* A list that has been let in waits for the places that it needs later. */
    if (status == TAKT_ERR_BUSY && index > 0)
        return false;
    if (status != TAKT_OK)
        return fail_input(work, index, &error);
    work->submitted_count++;
    return true;
}

static bool collect(server_embeddings *work) {
    takt_request **request = &work->requests[work->written_count % SERVER_EMBEDDINGS_AT_ONCE];
    const takt_event *event = NULL;
    takt_error error;
    const takt_status status =
        *request ? takt_request_next(*request, 0, &event, &error) : TAKT_ERR_TIMEOUT;
    if (status == TAKT_ERR_TIMEOUT)
        return false;
    if (status != TAKT_OK)
        return fail_input(work, work->written_count, &error);

    const takt_result *result = event->result;
    float *values = take_values(work, result->dimensions);
    if (values) {
        memcpy(values, result->embedding, result->dimensions * sizeof(float));
        put_item(work, values, result->dimensions);
    }
    server_pool_free(values);
    work->token_count += result->prompt_tokens;
    takt_request_free(*request);
    *request = NULL;
    return true;
}

/* ---- The thread ---- */

void server_embeddings_release(server_embeddings *embeddings) {
    if (atomic_fetch_sub(&embeddings->holders, 1) > 1)
        return;
    server_model_release(embeddings->served);
    server_writer_clear(&embeddings->items);
    server_pool_free(embeddings);
}

static bool is_over(const server_embeddings *work) {
    const bool is_abandoned = work->holders == 1;
    return is_abandoned || work->has_failed || work->items.is_cut ||
           work->written_count == work->count;
}

static void finish(server_embedder *embedder, server_embeddings *work) {
    for (size_t i = 0; i < SERVER_EMBEDDINGS_AT_ONCE; i++)
        takt_request_free(work->requests[i]);
    work->is_done = true;
    server_embeddings_release(work);
    takt_runtime_wake(embedder->runtime);
}

/* Gives each request of the list a turn, and then the new ones theirs. */
static bool take_turns(server_embedder *embedder, server_embeddings **link) {
    bool got_further = false;
    for (bool took_arrivals = false; *link || !took_arrivals;) {
        server_embeddings *work = *link;
        if (!work) {
            *link = atomic_exchange(&embedder->arrivals, NULL);
            took_arrivals = true;
            continue;
        }
        if (!is_over(work))
            got_further |= work->encoder ? run_encoder(work) : submit(work) || collect(work);
        if (is_over(work)) {
            *link = work->next;
            finish(embedder, work);
        } else {
            link = &work->next;
        }
    }
    return got_further;
}

static void *run_embedder(void *argument) {
    server_embedder *embedder = argument;
    server_embeddings *open = NULL;
    uint64_t seen = 0;
    for (bool is_stopping = false; !is_stopping;) {
        /* By then every exchange has let go, so one more round ends them all. */
        is_stopping = embedder->is_stopping;
        if (!take_turns(embedder, &open) && !is_stopping)
            takt_runtime_wait(embedder->runtime, &seen, open ? RETRY_MS : TAKT_UNLIMITED);
    }
    return NULL;
}

void server_embedder_add(server_embedder *embedder, server_embeddings *embeddings) {
    embeddings->holders = 2;
    embeddings->next = embedder->arrivals;
    while (!atomic_compare_exchange_weak(&embedder->arrivals, &embeddings->next, embeddings))
        continue;
    takt_runtime_wake(embedder->runtime);
}

takt_status server_embedder_open(server_embedder *embedder, takt_runtime *runtime,
                                 takt_error *error) {
    embedder->runtime = runtime;
    TAKT_TRY(takt_thread_start(&embedder->thread, run_embedder, embedder, error));
    embedder->has_thread = true;
    return TAKT_OK;
}

void server_embedder_close(server_embedder *embedder) {
    if (!embedder->has_thread)
        return;
    embedder->is_stopping = true;
    takt_runtime_wake(embedder->runtime);
    takt_thread_join(embedder->thread);
}
