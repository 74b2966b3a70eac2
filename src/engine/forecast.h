/* How long a request will wait, at the pace of recent steps. Under the runtime's mutex. */
#ifndef TAKT_ENGINE_FORECAST_H
#define TAKT_ENGINE_FORECAST_H

#include "engine/model.h"

/* Until a new request would have its first rows computed. */
double takt_forecast_start_ns(const takt_model *model, int32_t priority, size_t page_count,
                              uint64_t now_ns);

/* Until a request that is about to join the line would have its first token. */
double takt_forecast_first_token_ns(const takt_request *request, uint64_t now_ns);

/* Until one of the running requests ends. */
double takt_forecast_end_ns(const takt_model *model);

#endif
