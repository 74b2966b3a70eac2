/* A loaded model, and all the memory that its requests will use. */
#ifndef TAKT_ENGINE_MODEL_H
#define TAKT_ENGINE_MODEL_H

#include "engine/runtime.h"
#include "engine/sampler.h"
#include "engine/stream.h"
#include "engine/tokenizer.h"
#include "formats/packed_cache.h"
#include "model/weights.h"

struct takt_model {
    takt_runtime *runtime;
    takt_model *next; /* In the runtime's list. */
    atomic_size_t references;

    takt_config config;
    takt_plan plan;
    takt_model_info info;
    takt_path cache_note;

    takt_budget budget; /* The model's share of the runtime's. */
    takt_budget text_budget;
    takt_arena arena;
    takt_packed packed;
    takt_tokenizer tokenizer;
    takt_weights weights;
    float rope_frequencies[TAKT_MAX_HEAD_SIZE / 2];

    /* One block holds all of the below, but for the KV pages. */
    void *buffers;
    size_t buffer_bytes;

    takt_mutex submit_mutex; /* Guards `prompt`, where a request is tokenized. */
    takt_token *prompt;
    takt_request *streams;
    uint64_t arrivals; /* Under the runtime's mutex. */

    /* The engine thread's. */
    size_t most_rows;
    takt_step step;
    takt_sampler sampler;
    uint32_t *free_pages;
    size_t free_page_count;
    takt_request **running;
    size_t running_count;
};

#endif
