/* The worker's own functions, which takt.h lacks. */
#include "worker/stubs/stubs.h"

#include "worker/parcel.h"
#include "worker/progress.h"

static void run_progress_answer(takt_call *call) {
    takt_progress_answer(POINTER(0), NUMBER(1) != 0);
}

static void run_parcel_create(takt_call *call) {
    RESULT.pointer = takt_parcel_create(SIZE(0));
}

static void run_parcel_add(takt_call *call) {
    RESULT.constant = takt_parcel_add(POINTER(0), TEXT(1));
}

static void run_parcel_free(takt_call *call) {
    takt_parcel_free(POINTER(0));
}

static const takt_stub stubs[] = {
    {"takt_progress_answer", run_progress_answer},
    {"takt_parcel_create", run_parcel_create},
    {"takt_parcel_add", run_parcel_add},
    {"takt_parcel_free", run_parcel_free},
};

const takt_stub_table takt_own_stubs = {stubs, TAKT_COUNT(stubs)};
