/* takt-worker: runs the library for a host on the other end of stdin and stdout, so that a crash
 * in it is not the host's. It ends when either pipe closes, and so never outlives the host. */
#include <stdatomic.h>
#include <stdlib.h>

#include "worker/functions.h"
#include "worker/heartbeat.h"
#include "worker/progress.h"
#include "worker/system.h"

enum { MAX_HEARTBEAT_MS = 60 * 60 * 1000 };

static atomic_int idle_threads;

static void add_thread(void (*run)(void)) {
    atomic_fetch_add(&idle_threads, 1);
    if (!takt_system_start_thread(run))
        takt_worker_quit("the system refused a thread");
}

/* Threads take turns to read, and each runs the call that it read. A call may block for long, so
 * one thread is always left to hear the next, which may be the one that cancels it. */
static void serve(void) {
    takt_call call = {0};
    for (;;) {
        takt_system_lock(TAKT_INPUT_LOCK);
        takt_wire_receive(&call);
        if (atomic_fetch_sub(&idle_threads, 1) == 1)
            add_thread(serve);
        takt_system_unlock(TAKT_INPUT_LOCK);

        takt_functions_run(&call);
        /* Before the reply, so that whoever hears of the loss makes its next call elsewhere. */
        takt_heartbeat_quit_if_gpu_is_lost();
        atomic_fetch_add(&idle_threads, 1);
        takt_wire_reply(&call);
    }
}

static void serve_first(void) {
    takt_wire_skip_byte_order_mark();
    serve();
}

static void say_hello(void) {
    const takt_progress_fn progress = takt_progress_ask;
    takt_buffer hello = {0};
    takt_buffer_append(&hello, (const void *)&progress, sizeof progress);
    takt_functions_list(&hello);
    takt_buffer_pad(&hello);
    takt_wire_send(TAKT_FRAME_HELLO, 0, hello.bytes, hello.size);
    free(hello.bytes);
}

static uint32_t read_heartbeat_ms(const char *text) {
    char *end = NULL;
    const unsigned long milliseconds = strtoul(text, &end, 10);
    if (*end != '\0' || milliseconds < 1 || milliseconds > MAX_HEARTBEAT_MS)
        takt_worker_quit("the heartbeat must be from 1 ms to an hour");
    return (uint32_t)milliseconds;
}

int main(int argc, char **argv) {
    takt_system_prepare();
    takt_wire_open();
    if (argc != 3)
        takt_worker_quit("the .NET package starts this, as: takt-worker VERSION HEARTBEAT_MS");
    if (strcmp(argv[1], TAKT_WIRE_VERSION) != 0)
        takt_worker_quit("this is version " TAKT_WIRE_VERSION ", and the host is another");
    const uint32_t heartbeat_ms = read_heartbeat_ms(argv[2]);

    say_hello();
    add_thread(serve_first);
    for (;;) {
        takt_system_sleep(heartbeat_ms);
        takt_heartbeat_quit_if_gpu_is_lost();
        takt_heartbeat_send();
    }
}
