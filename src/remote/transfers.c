/* The client's thread, which alone drives libcurl. It never holds the mutex meanwhile. */
#include "remote/reply.h"

enum { LONGEST_SLEEP_MS = 60000 };

static long status_of(const remote_call *call) {
    long status = 0;
    curl_easy_getinfo(call->transfer, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t on_body(const char *bytes, size_t item_size, size_t count, void *argument) {
    remote_call *call = argument;
    if (status_of(call) != 200)
        return 0;
    takt_mutex_lock(&call->client->mutex);
    call->is_paused = !call->is_concluded && remote_call_is_behind(call);
    takt_mutex_unlock(&call->client->mutex);
    if (call->is_paused)
        return CURL_WRITEFUNC_PAUSE;
    const takt_text piece = {bytes, item_size * count};
    return remote_reply_take(call, piece) ? piece.size : 0;
}

static void describe(CURL *transfer, remote_call *call) {
    const remote_client *client = call->client;
    curl_easy_setopt(transfer, CURLOPT_PRIVATE, call);
    curl_easy_setopt(transfer, CURLOPT_URL, client->url);
    curl_easy_setopt(transfer, CURLOPT_USERAGENT, "takt/" TAKT_VERSION);
    curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, call->body);
    curl_easy_setopt(transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body_size);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT_MS, (long)client->options.connect_ms);
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    /* Under HTTP/2, libcurl keeps megabytes of a stream that is paused. */
    curl_easy_setopt(transfer, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    /* With a folder of certificates too, each connection would load its own copy of the file. */
    curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
    /* Windows would refuse a private authority that publishes no revocation list. */
    curl_easy_setopt(transfer, CURLOPT_SSL_OPTIONS, (long)CURLSSLOPT_REVOKE_BEST_EFFORT);
    if (client->options.ca_file)
        curl_easy_setopt(transfer, CURLOPT_CAINFO, client->options.ca_file);
}

/* `result` is NULL for a call that has ended already. */
static void give_back(remote_call *call, const remote_result *result) {
    remote_client *client = call->client;
    curl_multi_remove_handle(client->transfers, call->transfer);
    curl_easy_cleanup(call->transfer);
    call->transfer = NULL;

    takt_mutex_lock(&client->mutex);
    call->thread_has_it = false;
    if (result)
        remote_call_end(call, result);
    takt_runtime_wake(client->runtime);
    takt_mutex_unlock(&client->mutex);
}

static void start(remote_call *call) {
    call->is_paused = false;
    call->is_concluded = false;
    call->conclusion = remote_result_of(REMOTE_ANSWERED, "%s", "");
    call->input_size = 0;
    call->transfer = curl_easy_init();
    if (call->transfer)
        describe(call->transfer, call);
    if (curl_multi_add_handle(call->client->transfers, call->transfer) == CURLM_OK)
        return;
    const remote_result result = remote_result_of(REMOTE_UNREACHABLE, "libcurl did not start");
    give_back(call, &result);
}

static remote_result conclude(remote_call *call, CURLcode code) {
    const long status = status_of(call);
    if (status > 200) {
        const bool is_of_request = status == 400 || status == 413 || status == 422;
        return remote_result_of(is_of_request ? REMOTE_REJECTED : REMOTE_HTTP_ERROR, "HTTP %ld",
                                status);
    }
    if (code == CURLE_OK && !call->is_concluded)
        remote_reply_finish(call);
    if (call->is_concluded)
        return call->conclusion;
    return remote_result_of(REMOTE_UNREACHABLE, "%s", curl_easy_strerror(code));
}

static void collect(remote_client *client) {
    int left = 0;
    for (CURLMsg *message; (message = curl_multi_info_read(client->transfers, &left));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        remote_call *call = (remote_call *)owner;
        const remote_result result = conclude(call, message->data.result);
        give_back(call, &result);
    }
}

/* Does what the call's state asks for, and returns when its time is up. */
static uint64_t tend(remote_call *call) {
    takt_mutex_lock(&call->client->mutex);
    const bool is_ours = call->thread_has_it;
    /* A stream is whole at its [DONE], whenever the endpoint closes it. */
    if (is_ours && call->transfer && call->is_concluded)
        remote_call_end(call, &call->conclusion);
    const uint64_t due_ns = is_ours ? remote_call_keep_time(call) : TAKT_NEVER;
    const bool has_ended = call->has_ended;
    const bool is_behind = remote_call_is_behind(call);
    takt_mutex_unlock(&call->client->mutex);

    if (!is_ours)
        return TAKT_NEVER;
    if (has_ended) {
        give_back(call, NULL);
    } else if (!call->transfer) {
        start(call);
    } else if (call->is_paused && !is_behind) {
        call->is_paused = false;
        curl_easy_pause(call->transfer, CURLPAUSE_CONT);
        /* That gives what libcurl had kept, which may be the stream's end. */
        return 0;
    }
    return due_ns;
}

static bool is_closing(remote_client *client) {
    takt_mutex_lock(&client->mutex);
    const bool has_no_runtime = !client->runtime;
    takt_mutex_unlock(&client->mutex);
    return has_no_runtime;
}

static uint64_t tend_all(remote_client *client) {
    uint64_t due_ns = TAKT_NEVER;
    for (size_t i = 0; i < client->options.calls; i++)
        due_ns = takt_min(due_ns, tend(&client->calls[i]));
    return due_ns;
}

void *remote_run_transfers(void *argument) {
    remote_client *client = argument;
    while (!is_closing(client)) {
        int running = 0;
        curl_multi_perform(client->transfers, &running);
        collect(client);
        const uint64_t due_ns = tend_all(client);
        const uint64_t sleep_ns = due_ns - takt_min(due_ns, takt_os_now_ns());
        const size_t sleep_ms = takt_min(sleep_ns / TAKT_NS_PER_MS, LONGEST_SLEEP_MS);
        curl_multi_poll(client->transfers, NULL, 0, (int)sleep_ms + (sleep_ns > 0), NULL);
    }
    tend_all(client);

    takt_mutex_lock(&client->mutex);
    client->has_stopped = true;
    takt_condition_wake_all(&client->stopped);
    takt_mutex_unlock(&client->mutex);
    return NULL;
}
