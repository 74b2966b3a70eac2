#include "worker/parcel.h"

#include <stdlib.h>

#include "worker/wire.h"

struct takt_parcel {
    size_t size;
    size_t filled;
    char bytes[];
};

takt_parcel *takt_parcel_create(size_t size) {
    if (size > TAKT_WIRE_MAX_CALL_BYTES)
        takt_worker_quit("a parcel has an impossible size");
    takt_parcel *parcel = malloc(sizeof *parcel + size);
    if (!parcel)
        return NULL;
    parcel->size = size;
    parcel->filled = 0;
    return parcel;
}

const void *takt_parcel_add(takt_parcel *parcel, takt_text piece) {
    if (piece.size > parcel->size - parcel->filled)
        takt_worker_quit("a piece does not fit its parcel");
    memcpy(parcel->bytes + parcel->filled, piece.bytes, piece.size);
    parcel->filled += piece.size;
    return parcel->bytes;
}

void takt_parcel_free(takt_parcel *parcel) {
    free(parcel);
}
