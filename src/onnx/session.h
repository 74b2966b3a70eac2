/* A model that ONNX Runtime has loaded: on one provider, with our threads and a capped arena. */
#ifndef TAKT_ONNX_SESSION_H
#define TAKT_ONNX_SESSION_H

#include "onnx/memory_plan.h"
#include "onnx/provider.h"

typedef struct takt_onnx_session {
    takt_ort ort;
    takt_provider provider;
    ort_session *handle;
} takt_onnx_session;

/* The caller has reserved the plan. The session's threads take after the calling one, and the arena
 * holds their records. Close it whether or not this succeeds. */
takt_status takt_onnx_session_open(takt_onnx_session *session, const char *path,
                                   const takt_encoder_options *options, const takt_onnx_plan *plan,
                                   takt_arena *arena, takt_error *error);
/* Does nothing to one that is zeroed. */
void takt_onnx_session_close(takt_onnx_session *session);

#endif
