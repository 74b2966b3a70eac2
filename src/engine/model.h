/* A loaded model, and all the memory that its requests will use. */
#ifndef TAKT_ENGINE_MODEL_H
#define TAKT_ENGINE_MODEL_H

#include "engine/encoding.h"
#include "engine/prefix_list.h"
#include "engine/reply_cache.h"
#include "engine/request.h"
#include "engine/runtime.h"
#include "engine/sampler.h"
#include "engine/step_cost.h"
#include "engine/tokenizer.h"
#include "formats/known_answer.h"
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
    size_t queue_requests;
    size_t most_rows;
    size_t most_undrafted_rows;
    uint32_t draft_depth;
    takt_model *draft_model; /* Or NULL. It has no requests, and lives within this one's plan. */
    uint64_t ageing_ns;
    uint64_t cache_ttl_ns;

    takt_budget budget; /* The model's share of the runtime's. */
    takt_budget text_budget;
    takt_budget format_budget;
    takt_budget media_budget;
    takt_mutex media_mutex; /* Pictures are decoded in turn, so that each can count on its room. */
    atomic_size_t open_transcriptions;
    takt_arena arena;
    takt_packed packed;
    size_t unplanned_bytes; /* Of the runtime's budget: see model_cache.c. */
    takt_tokenizer tokenizer;
    takt_weights weights;
    takt_error blanks; /* For the self-check: only the load knows the order of the files. */

    /* One block holds all of the below, but for the KV pages and the states. */
    void *buffers;
    size_t buffer_bytes;
    size_t sequence_bytes; /* Of the pages, and the states that follow them. */

    takt_mutex submit_mutex; /* Guards `prompt`, where a request is tokenized, and `formats`. */
    takt_token *prompt;
    takt_format_cache formats;

    /* Guards the next two, and copies to and from a GPU. It is taken before any other mutex. */
    takt_mutex prefix_mutex;
    takt_prefix_list prefixes;
    uint8_t *prefix_piece; /* One head of a page, on its way to the file. */

    /* Under the runtime's mutex. */
    takt_request *places;
    size_t place_count;
    size_t open_count;
    uint64_t arrivals;
    takt_request **line;
    size_t line_count;
    takt_page_pool pages;
    takt_state_pool states;
    size_t pages_to_pin;
    takt_reply_cache replies;
    takt_step_cost cost;
    takt_step_cost calm_cost;   /* As it was before a prompt joined the answers. */
    uint64_t refusing_since_ns; /* The first deadline refused since the last step, or 0. */
    double usual_answer_tokens;
    takt_stats stats; /* Its running totals. */
    bool is_borrowed; /* The self-check has its scratch, so it takes no step. */
    bool has_known_answer;
    takt_known_answer known_answer;

    /* The step at hand, which the engine thread sets under that mutex. */
    uint64_t step_start_ns;
    takt_work answer_work; /* The part of `planned_work` that is not prompts. */
    takt_work planned_work;
    bool has_prompt_beside_answer;
    double draft_limit_ns;
    takt_request **batch;
    size_t batch_count;
    takt_page_copy *copies;
    size_t copy_count;
    takt_state_order *state_orders;
    size_t state_order_count;
    takt_encoding encoding;

    /* The engine thread's alone. */
    takt_step step;
    takt_sampler sampler;
    takt_drafting drafting;
    takt_step_cost head_cost; /* Of a draft head. */
    takt_work work;           /* The step's, with its drafts. */
    uint64_t forward_start_ns;
    uint64_t mask_ns;
};

#endif
