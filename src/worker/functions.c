#include "worker/functions.h"

#include "worker/stubs/stubs.h"

static const takt_stub_table *const tables[] = {
    &takt_runtime_stubs, &takt_model_stubs, &takt_request_stubs, &takt_task_stubs, &takt_own_stubs,
};

/* NULL past the last. */
static const takt_stub *stub_at(size_t number) {
    for (size_t i = 0; i < TAKT_COUNT(tables); i++) {
        if (number < tables[i]->count)
            return &tables[i]->stubs[number];
        number -= tables[i]->count;
    }
    return NULL;
}

void takt_functions_list(takt_buffer *names) {
    for (size_t i = 0; stub_at(i); i++)
        takt_buffer_append(names, stub_at(i)->name, strlen(stub_at(i)->name) + 1);
}

void takt_functions_run(takt_call *call) {
    const takt_stub *stub = stub_at(call->function);
    if (!stub)
        takt_worker_quit("a call names no function");
    stub->run(call);
}
