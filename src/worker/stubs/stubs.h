/* Each function of takt.h has a stub, and a row in the table that ends the stub's file, both in the
 * header's order. A stub passes on the arguments, and attaches any memory of the library's that the
 * host will read. */
#ifndef TAKT_WORKER_STUBS_STUBS_H
#define TAKT_WORKER_STUBS_STUBS_H

#include "worker/wire.h"

typedef struct takt_stub {
    const char *name;
    void (*run)(takt_call *call);
} takt_stub;

typedef struct takt_stub_table {
    const takt_stub *stubs;
    size_t count;
} takt_stub_table;

extern const takt_stub_table takt_runtime_stubs;
extern const takt_stub_table takt_model_stubs;
extern const takt_stub_table takt_request_stubs;
extern const takt_stub_table takt_task_stubs;
extern const takt_stub_table takt_own_stubs;

#define POINTER(at) (call->block->arguments[at].pointer)
#define SIZE(at)    (call->block->arguments[at].size)
#define NUMBER(at)  (call->block->arguments[at].number)
#define INTEGER(at) (call->block->arguments[at].integer)
#define REAL(at)    (call->block->arguments[at].real)
#define TEXT(at)    (call->block->arguments[at].text)
#define RESULT      (call->block->result)

static inline void attach_string(takt_call *call, const char *string) {
    if (string)
        takt_wire_attach(call, string, strlen(string) + 1);
}

#endif
