/* A picture's or a recording's bytes, which the host sends in many small calls. In one frame they
 * would keep every other call off the pipes meanwhile. Isolation/Parcel.cs is the host's side. */
#ifndef TAKT_WORKER_PARCEL_H
#define TAKT_WORKER_PARCEL_H

#include "base/common.h"

typedef struct takt_parcel takt_parcel;

/* NULL if the system refuses the memory. */
takt_parcel *takt_parcel_create(size_t size);
/* Gives the address of the parcel's first byte, which is aligned for floats. */
const void *takt_parcel_add(takt_parcel *parcel, takt_text piece);
void takt_parcel_free(takt_parcel *parcel);

#endif
