/* takt: language-model inference for machines that have another job.
 *
 * Create a runtime, which owns the memory budget and the threads. Load a model into it, submit
 * requests to the model, and read each request's events. examples/answer.c does all of that.
 * To classify records or fill in their fields, load a task instead: see examples/classify.c.
 * A request may carry pictures, and a speech model makes transcriptions.
 *
 * Conventions
 * - A function that can fail returns a takt_status and, if `error` is not NULL, writes one line
 *   there that names the cause. On failure an `out` handle is NULL and nothing stays allocated.
 * - The library never prints, exits, aborts or opens a socket.
 * - Text and paths are UTF-8. Arguments are copied or consumed before a call returns.
 * - A struct that starts with `struct_size` is filled by its init function, which takes the size
 *   that the caller was compiled with. Such structs, and those that the library hands out, only
 *   ever grow at the end, so a program keeps working with a later library.
 * - Every function may be called from any thread. One request is read by one thread at a time.
 * - Handles may be freed in any order: each keeps alive what it needs. Freeing NULL does nothing.
 */
#ifndef TAKT_H
#define TAKT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && !defined(_WIN32)
#define TAKT_API __attribute__((visibility("default")))
#else
#define TAKT_API
#endif

#define TAKT_VERSION "0.1.0"

/* The version of the library that is running, which may be later than TAKT_VERSION. */
TAKT_API const char *takt_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum takt_status {
    TAKT_OK = 0,
    TAKT_ERR_ARGUMENT = 1,    /* An argument or option is missing or out of range. */
    TAKT_ERR_IO = 2,          /* A file could not be opened, read or written. */
    TAKT_ERR_FORMAT = 3,      /* A file is truncated, damaged or inconsistent. */
    TAKT_ERR_UNSUPPORTED = 4, /* The input is valid, but takt or this CPU cannot run it. */
    TAKT_ERR_BUDGET = 5,      /* The work does not fit in the memory budget. */
    TAKT_ERR_CONTEXT = 6,     /* The prompt does not fit in the context. */
    TAKT_ERR_TEMPLATE = 7,    /* The chat template is missing, wrong, or refused the messages. */
    TAKT_ERR_LIMIT = 8,       /* An input is past one of the limits in docs/limits.md. */
    TAKT_ERR_BUSY = 9,        /* The model's streams and queue are full, or the runtime is busy. */
    TAKT_ERR_TIMEOUT = 10,    /* No event came in the time given. The request goes on. */
    TAKT_ERR_CANCELLED = 11,  /* A progress function asked to stop. */
    TAKT_ERR_NUMERIC = 12,    /* The model's output is not finite. */
    TAKT_ERR_SYSTEM = 13,     /* The operating system refused memory, a thread or a setting. */
    TAKT_ERR_DEADLINE = 14,   /* The first token could not come by the request's deadline. */
    TAKT_ERR_CHECK = 15,      /* The self-check failed. The message names the part. */
    TAKT_ERR_DEVICE = 16      /* There is no usable GPU, or it has been lost. */
} takt_status;

typedef struct takt_error {
    takt_status status;
    char message[508]; /* One line of UTF-8, NUL-terminated. */
} takt_error;

/* A few words on a status, such as "over the memory budget". Never NULL. */
TAKT_API const char *takt_status_text(takt_status status);

/* ---- Shared types ---------------------------------------------------------------------------- */

/* Bytes with a length. They need no terminator and may contain NUL. */
typedef struct takt_text {
    const char *bytes;
    size_t size;
} takt_text;

static inline takt_text takt_text_of(const char *string) {
    const takt_text text = {string, string ? strlen(string) : 0};
    return text;
}

typedef int32_t takt_token;
#define TAKT_NO_TOKEN (-1)

#define TAKT_UNLIMITED UINT32_MAX

/* Reports slow work, on the thread that asked for it. Return false to stop that work. */
typedef bool (*takt_progress_fn)(void *user, uint64_t done_bytes, uint64_t total_bytes);

/* ---- Runtime --------------------------------------------------------------------------------- */

typedef struct takt_runtime takt_runtime;

/* How the system weighs takt's threads against others that want the same core. */
typedef enum takt_cpu_priority {
    TAKT_CPU_INHERITED = 0, /* As the thread that creates the runtime. */
    TAKT_CPU_IDLE = 1,      /* Only when nothing else would run. */
    TAKT_CPU_LOW = 2,
    TAKT_CPU_HIGH = 3 /* On Linux, needs a privilege. */
} takt_cpu_priority;

typedef struct takt_runtime_options {
    uint32_t struct_size;
    /* Threads that compute. 0, the default, is one for each core that the process may use. While
     * other processes keep some of those cores busy, as many threads rest. */
    uint32_t threads;
    /* The most resident memory that takt may add to the process, mapped weights included.
     * 0, the default, is the memory available now, within any cgroup or job limit. */
    uint64_t memory_bytes;
    /* The part of `memory_bytes` that is set aside for the caller's own use. Default 0. */
    uint64_t host_bytes;
    /* "avx512", "avxvnni", "avx2", Arm's "i8mm", "dotprod" and "neon", and "reference" give the
     * same bits. "sse4" and "reference-nofma" give those of CPUs without FMA. NULL, the default,
     * is the fastest that this CPU runs. */
    const char *isa;
    /* Where packed models are kept. NULL, the default, is $TAKT_CACHE, else $XDG_CACHE_HOME/takt,
     * else ~/.cache/takt; on Windows, %TAKT_CACHE%, else %LOCALAPPDATA%\takt. "" keeps none, so
     * that every load packs to memory. */
    const char *cache_folder;

    /* The CPUs that takt's threads may use, such as "2-3" or "0,2". NULL, the default, is those of
     * the thread that creates the runtime. */
    const char *cpus;
    takt_cpu_priority cpu_priority;
    /* Prompts are cut into chunks so that a step takes no longer than this. A step still has a
     * token of each answer and one of a prompt, however long those take. With 0, the default, a
     * prompt may make a step about three times as long as the answers in it do. */
    uint32_t step_ms;
    /* Keep every model's weights, KV and scratch in RAM, so that no step waits for a page. Default
     * false. */
    bool lock_memory;

    /* Where models run: "cpu", "gpu", or "gpu:" and a GPU's number or part of its name. A software
     * driver is used only if it is named. NULL, the default, is "cpu". */
    const char *device;
    /* The most of the GPU's memory that takt may take. It is apart from `memory_bytes`. 0, the
     * default, is all that is free now, and more than that counts as that. */
    uint64_t gpu_memory_bytes;
} takt_runtime_options;

TAKT_API void takt_runtime_options_init(takt_runtime_options *options, size_t struct_size);

/* `options` may be NULL for the defaults. */
TAKT_API takt_status takt_runtime_create(const takt_runtime_options *options, takt_runtime **out,
                                         takt_error *error);
TAKT_API void takt_runtime_free(takt_runtime *runtime);

typedef struct takt_runtime_info {
    const char *isa;
    uint32_t threads;
    uint64_t memory_bytes;
    const char *cache_folder; /* "" if there is none. */
    const char *gpu;          /* Its name, or NULL. */
    uint64_t gpu_memory_bytes;
    uint64_t runtime_bytes; /* Its own share of `memory_bytes`, as in every plan. */
} takt_runtime_info;

/* What the options came to. Valid as long as the runtime. */
TAKT_API const takt_runtime_info *takt_runtime_get_info(const takt_runtime *runtime);

/* For a caller that serves many requests from one thread. Waits until some request of the runtime
 * has a new event, after which takt_request_next() with no timeout finds it. `*seen` starts at 0
 * and is the caller's place in the news, so that none is missed between calls. False if
 * `timeout_ms` passed first. */
TAKT_API bool takt_runtime_wait(takt_runtime *runtime, uint64_t *seen, uint32_t timeout_ms);
/* Counts as news, and so ends such a wait. */
TAKT_API void takt_runtime_wake(takt_runtime *runtime);

/* For a watchdog: how long the engine has had work without finishing a step, or 0 while it is idle.
 * It takes no lock, so it answers whatever has gone wrong. */
TAKT_API uint32_t takt_runtime_stalled_ms(const takt_runtime *runtime);

/* ---- GPUs ------------------------------------------------------------------------------------ */

/* "gpu" takes the first kind that the machine has. */
typedef enum takt_gpu_kind {
    TAKT_GPU_DISCRETE = 0,
    TAKT_GPU_INTEGRATED = 1,
    TAKT_GPU_VIRTUAL = 2,
    TAKT_GPU_SOFTWARE = 3
} takt_gpu_kind;

typedef struct takt_gpu_info {
    uint32_t struct_size;
    takt_gpu_kind kind;
    char name[256];
    char driver[256];
    uint64_t memory_bytes;
    uint64_t free_bytes; /* All of it, if the driver does not say. */
    const char *lacks;   /* What keeps takt from using it, such as "Vulkan 1.3", or NULL. */
    bool uses_matrices;  /* It and this build both have cooperative matrices. */
} takt_gpu_info;

TAKT_API void takt_gpu_info_init(takt_gpu_info *info, size_t struct_size);

/* GPUs are numbered from 0. Past the last it gives TAKT_ERR_DEVICE, and for 0 says why there is
 * none. A driver that fails gives TAKT_ERR_SYSTEM. It loads the system's drivers, whose memory is
 * in no plan. */
TAKT_API takt_status takt_gpu_describe(uint32_t index, takt_gpu_info *info, takt_error *error);

/* TAKT_ERR_DEVICE once the runtime's GPU has been lost. Its models' requests then end with that
 * status, and only a new runtime can use the GPU again. It takes no lock. */
TAKT_API takt_status takt_runtime_device_status(const takt_runtime *runtime, takt_error *error);

/* ---- Models ---------------------------------------------------------------------------------- */

typedef struct takt_model takt_model;

typedef enum takt_kv_type { TAKT_KV_F16 = 0, TAKT_KV_Q8 = 1 } takt_kv_type;

/* Keys and values are kept, shared and pinned in pages of this many tokens. */
#define TAKT_PAGE_TOKENS 64

/* Each step drafts as deep as measured acceptance and cost make worthwhile, which may be not at
 * all. */
#define TAKT_DRAFT_AUTO TAKT_UNLIMITED

typedef struct takt_model_options {
    uint32_t struct_size;
    /* The longest prompt plus answer. 0, the default, leaves it to the plan: 4,096 tokens, or
     * fewer if the model or the budget allows no more. */
    uint32_t context_tokens;
    /* Requests that are computed at once. Default 1. */
    uint32_t streams;
    /* The most tokens in one step; longer prompts are cut into chunks. Default 64. */
    uint32_t chunk_tokens;
    /* How keys and values are stored. Default TAKT_KV_F16. */
    takt_kv_type kv_type;
    /* "f16", "bf16", "q8_0", "q4_k_m", "q4_0" or "tq2_0". NULL, the default, packs float weights to
     * q8_0 and leaves quantised ones as they are. A ternary model's projections stay ternary. */
    const char *weights;
    /* Called while a model is packed, which only its first load does. Default NULL. */
    takt_progress_fn progress;
    void *progress_user;

    /* Requests that can be open beyond the streams, waiting for one. Default 0. */
    uint32_t queue_requests;
    /* The pool of keys and values that all requests and the prefix cache share. At least one
     * context. 0, the default, is a whole context for each stream. */
    uint32_t kv_tokens;
    /* Room in the pool beyond that, for pinned prompts. Each takes whole pages. Default 0. */
    uint32_t pinned_tokens;
    /* Room for whole replies and their prompts: see `reuse_reply`. Default 0. */
    uint32_t reply_cache_tokens;
    /* A cached prefix or reply is dropped this long after its last use. Default TAKT_UNLIMITED. */
    uint32_t cache_ttl_ms;
    /* A request that more urgent ones have kept waiting this long becomes as urgent as any, one
     * such request at a time. Default 5,000. */
    uint32_t ageing_ms;
    /* To fit, the plan may shrink the pool to one context before it shortens an open context.
     * Default false. */
    bool shrink_kv;
    /* Make the whole pool resident at load, which takes a while. Otherwise, the default, it grows
     * as running requests need it to, and the prefix cache has only the pages that they leave. */
    bool touch_kv;

    /* A smaller model with the same vocabulary, to draft for this one. Default NULL. */
    const char *draft_model;
    /* The requests' default `draft_depth`. A number here also makes room in a step for drafts that
     * deep on every stream. Default TAKT_DRAFT_AUTO. */
    uint32_t draft_depth;
    /* Room for earlier replies' phrases, from which later ones are drafted. Default 256 KiB. */
    uint32_t phrase_bytes;
    /* Room for compiled formats and their index of the vocabulary. 8 MiB is ample. With 0, the
     * default, the plan has none, and they take what the runtime's budget has free. */
    uint64_t format_bytes;

    /* For a model that takes pictures or speech: room for all that are open, and for decoding one.
     * 0, the default, is 160 MiB for pictures and 64 MiB for speech. */
    uint64_t media_bytes;
    /* A model with recurrent layers or sliding windows can go on from a cached prefix only where it
     * has kept its state. This is how many it keeps beside the streams' own. TAKT_UNLIMITED, the
     * default, leaves it to the plan: two more than the streams, or as many as fit. */
    uint32_t kept_states;

    /* "cpu" keeps this model off the runtime's GPU, as one that takes pictures or speech must be.
     * NULL, the default, is the runtime's device. */
    const char *device;
} takt_model_options;

TAKT_API void takt_model_options_init(takt_model_options *options, size_t struct_size);

/* Where the bytes go. The parts, the other members that count bytes, add up to the total; the GPU's
 * are apart. */
typedef struct takt_plan {
    uint32_t struct_size;
    uint32_t context_tokens;
    uint32_t streams;
    uint64_t total_bytes;
    uint64_t weight_bytes;
    uint64_t kv_bytes;
    uint64_t scratch_bytes;   /* Activations, logits and the sampler's tables. */
    uint64_t tokenizer_bytes; /* Its tables, and the model's description. */
    uint64_t request_bytes;   /* Prompts being rendered, open requests, kept replies and phrases. */
    uint64_t runtime_bytes;   /* Thread stacks and the library's own code. */
    uint64_t host_bytes;      /* As given in the runtime's options. */
    uint64_t first_load_bytes; /* What packing needs beyond all the above. Usually 0. */
    uint64_t kv_tokens;        /* What `kv_bytes` holds, pinned prompts included. */
    uint64_t draft_bytes;      /* All of a draft model. */
    uint64_t format_bytes;     /* As given in the model's options. */
    uint64_t state_bytes;      /* Recurrent state, sliding windows, or what has been heard. */
    uint64_t media_bytes;      /* Pictures and recordings. */
    uint64_t states;           /* What `state_bytes` holds: each stream's, and the kept ones. */

    /* On a GPU, the sum of the next three, a draft model's included. `weight_bytes` is then only
     * those on their way there, and `kv_bytes` and `state_bytes` are 0. */
    uint64_t gpu_bytes;
    uint64_t gpu_weight_bytes;
    uint64_t gpu_kv_bytes; /* With the states. */
    uint64_t gpu_scratch_bytes;
} takt_plan;

TAKT_API void takt_plan_init(takt_plan *plan, size_t struct_size);

/* Plans a model from its headers, without loading it. `path` is a GGUF file (any part of a split
 * one) or a Hugging Face folder; `options` may be NULL. A model that does not fit gives
 * TAKT_ERR_BUDGET, and `plan` then holds what it would need. */
TAKT_API takt_status takt_model_plan(takt_runtime *runtime, const char *path,
                                     const takt_model_options *options, takt_plan *plan,
                                     takt_error *error);

/* Plans a model, and loads it if it fits. All that its requests will use is reserved here. */
TAKT_API takt_status takt_model_load(takt_runtime *runtime, const char *path,
                                     const takt_model_options *options, takt_model **out,
                                     takt_error *error);
TAKT_API void takt_model_free(takt_model *model);

typedef enum takt_cache_use {
    TAKT_CACHE_MAPPED = 0,  /* An earlier load had packed the model. */
    TAKT_CACHE_WRITTEN = 1, /* This load packed it. */
    TAKT_CACHE_REBUILT = 2, /* The cache file was stale or damaged, so this load packed it again. */
    TAKT_CACHE_NONE = 3     /* It was packed to memory; `cache_note` says why. */
} takt_cache_use;

typedef struct takt_model_info {
    const char *architecture; /* As GGUF names it, such as "qwen3". */
    const char *weights;      /* The type that most of the weights have, such as "q8_0". */
    uint64_t parameters;
    uint32_t vocabulary_tokens;
    uint32_t trained_context_tokens;
    takt_kv_type kv_type;
    takt_cache_use cache_use;
    const char *cache_note; /* The cache file's path, or why there is none. */
    const takt_plan *plan;

    /* The work in a step. */
    uint64_t layer_weights;     /* Each takes one multiply-add for a token. */
    uint64_t head_weights;      /* The same, for a token whose logits are wanted. */
    uint64_t step_weight_bytes; /* Read once, however many tokens the step has. */
    uint64_t kv_token_bytes;    /* Read for each token of a context. */

    uint32_t dimensions; /* Of an embedding. */

    /* Of the packed weights, the tokenizer, and all of the configuration that bears on the logits.
     * The same on every machine, wherever the model's files are. The KV type is not in it. */
    uint64_t weights_hash;

    bool takes_pictures;
    bool takes_speech;   /* It makes transcriptions, and takes no requests. */
    bool has_draft_head; /* Its own files have a layer that guesses ahead. */
} takt_model_info;

/* Valid as long as the model. */
TAKT_API const takt_model_info *takt_model_get_info(const takt_model *model);

/* What a model's scheduler is doing, and has done since the load. */
typedef struct takt_stats {
    uint32_t struct_size;

    uint32_t running_requests;
    uint32_t waiting_requests; /* Not yet started, or paused. */
    /* In whole pages. The rest of the plan's `kv_tokens` is free. */
    uint64_t used_kv_tokens;
    uint64_t cached_kv_tokens;
    uint64_t pinned_kv_tokens;
    uint64_t reply_cache_tokens;
    /* Estimates: how long a new request of priority 0 would wait to start, and how long until a
     * running one ends. */
    double start_wait_ms;
    double end_wait_ms;

    uint64_t steps;
    uint64_t late_steps; /* Longer than the runtime's `step_ms`. */
    double step_ms;      /* Of all the steps together. */
    uint64_t pauses;
    uint64_t prompt_tokens; /* Of the requests that have started. */
    uint64_t cached_tokens; /* Of those, the ones that a cache gave. */
    uint64_t generated_tokens;
    uint64_t reused_replies;
    uint64_t drafted_tokens;
    uint64_t accepted_tokens;
    double mask_ms; /* The part of `step_ms` that went into finding and applying formats' masks. */
    uint64_t format_bytes;       /* In use now, of the plan's. */
    uint64_t saved_prefix_bytes; /* Of the pages that takt_model_save_prefixes() has written. */
} takt_stats;

TAKT_API void takt_stats_init(takt_stats *stats, size_t struct_size);

/* Never waits for a step. */
TAKT_API takt_status takt_model_get_stats(takt_model *model, takt_stats *stats, takt_error *error);

/* The next two keep the prefix cache across restarts, in a file that only its owner can read.
 * Both give TAKT_ERR_IO, and leave it alone, if `path` is a link, another user's, open to others or
 * not a prefix file; and TAKT_ERR_BUSY if another model is saving or restoring it just then. */

/* Writes the cached pages that the file lacks, as far as `most_bytes` allows: pinned ones first,
 * and then the most recently used. Requests run on meanwhile. With nothing new it writes nothing,
 * so it may be called every second. */
TAKT_API takt_status takt_model_save_prefixes(takt_model *model, const char *path,
                                              uint64_t most_bytes, takt_error *error);

/* Fills the free resident part of the pool, so it needs `touch_kv`. Call it before pinning: what
 * was pinned comes back as cached, for its own scope. Damaged and expired pages are left out, and
 * a missing file is an empty one. A file of another model, KV type, class of arithmetic or version
 * gives TAKT_ERR_FORMAT, and the next save starts it afresh. TAKT_ERR_BUSY if the model has a
 * request running or waiting; new ones wait until it returns. `restored_tokens` may be NULL. */
TAKT_API takt_status takt_model_restore_prefixes(takt_model *model, const char *path,
                                                 uint64_t *restored_tokens, takt_error *error);

/* The most that the runtime's threads, or the GPU that the model is on, can do at this moment. */
typedef struct takt_rates {
    uint32_t struct_size;
    double read_bytes_per_second;    /* Reading the model's weights, and doing nothing with them. */
    double multiply_adds_per_second; /* On bytes in registers, with the runtime's instructions. */
} takt_rates;

TAKT_API void takt_rates_init(takt_rates *rates, size_t struct_size);

/* Takes about as long as ten steps, and holds up the runtime's other calls meanwhile. Gives
 * TAKT_ERR_BUSY if the runtime is computing a step. */
TAKT_API takt_status takt_model_measure_rates(takt_model *model, takt_rates *rates,
                                              takt_error *error);

typedef struct takt_quantize_options {
    uint32_t struct_size;
    const char *weights; /* As in takt_model_options. Default "q8_0". */
    takt_progress_fn progress;
    void *progress_user;
} takt_quantize_options;

TAKT_API void takt_quantize_options_init(takt_quantize_options *options, size_t struct_size);

/* Writes the model at `path` as one standard GGUF file, a piece at a time and within the budget.
 * `out_path` appears, or is replaced, only when the file is whole. */
TAKT_API takt_status takt_quantize(takt_runtime *runtime, const char *path, const char *out_path,
                                   const takt_quantize_options *options, takt_error *error);

/* ---- The self-check -------------------------------------------------------------------------- */

/* The instruction sets that this CPU runs, fastest first, and NULL after the last. */
TAKT_API const char *takt_isa_name(uint32_t index);

/* Holds every kernel of the runtime's instruction set against its reference, and that against a
 * built-in hash. It takes a few milliseconds of the calling thread. */
TAKT_API takt_status takt_runtime_check(takt_runtime *runtime, takt_error *error);

/* The token and hashes are the same on every machine of a class of arithmetic, for one model,
 * weight type and KV type. */
typedef struct takt_checkup {
    uint32_t struct_size;
    takt_token token;      /* The engine's answer. TAKT_NO_TOKEN if the check ended before it. */
    uint64_t weights_hash; /* As in takt_model_info. */
    uint64_t logits_hash;  /* Of the logits behind the token. */
    bool ran_reference;    /* No earlier check's answer was at hand. */
} takt_checkup;

TAKT_API void takt_checkup_init(takt_checkup *checkup, size_t struct_size);

/* Checks the kernels; that the weights in memory are as they were packed, and not blank as after a
 * half-finished copy; and that the engine gives the reference kernels' answer to a few fixed
 * tokens, or on a GPU the CPU's. A fault gives TAKT_ERR_CHECK. `checkup` may be NULL, and is filled
 * in either way.
 *
 * It stays within the plan, adds nothing to any cache of prompts or replies, and holds up no other
 * model. The answer is a request like any other, and needs a place: TAKT_ERR_BUSY if none is free.
 * The first check runs the reference on the calling thread, which takes seconds, and remembers the
 * result in the model and the cache folder. That one gives TAKT_ERR_BUSY while the model has
 * unfinished requests, and those that are submitted meanwhile wait for it. */
TAKT_API takt_status takt_model_check(takt_model *model, takt_checkup *checkup, takt_error *error);

/* ---- Text ------------------------------------------------------------------------------------ */

typedef struct takt_tokenizer takt_tokenizer;

/* Loads a model's tokenizer and chat template without its weights. */
TAKT_API takt_status takt_tokenizer_load(takt_runtime *runtime, const char *path,
                                         takt_tokenizer **out, takt_error *error);
/* Only for a tokenizer that came from takt_tokenizer_load(). */
TAKT_API void takt_tokenizer_free(takt_tokenizer *tokenizer);

/* The model's own tokenizer, valid as long as the model. It works within the model's plan, so it
 * may refuse a text that is many times longer than the context. */
TAKT_API takt_tokenizer *takt_model_tokenizer(takt_model *model);

enum {
    /* Put the tokens that the model expects around a plain text, such as its start token. */
    TAKT_TOKENIZE_ADD_MARKERS = 1,
    /* Turn text that spells a control token into that token. Never set it for a user's text. */
    TAKT_TOKENIZE_CONTROL_TOKENS = 2
};

/* The next three functions write at most `capacity` items and set `*count` or `*size` to the
 * length of the whole result. If that is more than `capacity`, call again with more room. */

/* Text that is not valid UTF-8 gives TAKT_ERR_ARGUMENT, with the offset of the first bad byte. */
TAKT_API takt_status takt_tokenize(takt_tokenizer *tokenizer, takt_text text, uint32_t flags,
                                   takt_token *tokens, size_t capacity, size_t *count,
                                   takt_error *error);

typedef struct takt_message {
    const char *role; /* "system", "user", "assistant" or another that the template knows. */
    takt_text content;
    /* NULL, or a JSON object with more members for the template, such as "tool_calls". If
     * `content` is empty it may hold a "content" that is not text: null, or a list of parts. */
    const char *members_json;
} takt_message;

/* A conversation. Nothing in it can become a control token: only the template writes those. */
typedef struct takt_chat {
    uint32_t struct_size;
    const takt_message *messages;
    size_t message_count;
    /* NULL, or a JSON object of template variables, such as {"enable_thinking": false}. */
    const char *variables_json;
    /* Today, as "2026-03-31" or "2026-03-31T14:05:00", for templates that print it. takt never
     * reads the clock for a prompt. With NULL, the default, templates use their own fixed date. */
    const char *date;
    /* End with the opening of the assistant's turn. Default true. */
    bool add_generation_prompt;
    /* TAKT_CHAT_CONTINUE, or 0, the default. */
    uint64_t flags;
} takt_chat;

enum {
    /* Leave the last message open, so that the answer goes on from its text. The assistant's turn
     * is then not opened again, whatever `add_generation_prompt` says. */
    TAKT_CHAT_CONTINUE = 1
};

TAKT_API void takt_chat_init(takt_chat *chat, size_t struct_size);

/* Runs the model's chat template. The text is not NUL-terminated. */
TAKT_API takt_status takt_chat_render(takt_tokenizer *tokenizer, const takt_chat *chat, char *text,
                                      size_t capacity, size_t *size, takt_error *error);
/* The tokens that a request with this chat starts from. */
TAKT_API takt_status takt_chat_tokenize(takt_tokenizer *tokenizer, const takt_chat *chat,
                                        takt_token *tokens, size_t capacity, size_t *count,
                                        takt_error *error);

/* The bytes that a token stands for, which may be part of a character; for a control token, its
 * spelling. Empty for an id outside the vocabulary. Valid as long as the tokenizer. */
TAKT_API takt_text takt_token_text(const takt_tokenizer *tokenizer, takt_token token);

/* ---- Pictures -------------------------------------------------------------------------------- */

/* A picture, decoded and cut up as one model wants it. Any number of its requests may share one. */
typedef struct takt_picture takt_picture;

typedef enum takt_detail {
    TAKT_DETAIL_HIGH = 0, /* As the model's files say, which is usually in several tiles. */
    TAKT_DETAIL_LOW = 1   /* One tile: many times faster. */
} takt_detail;

/* `file` is the bytes of a PNG or JPEG file. Decoding takes the calling thread up to a second, and
 * calls take turns. TAKT_ERR_UNSUPPORTED if the model takes no pictures, TAKT_ERR_BUDGET if this
 * one is too large for its `media_bytes`, and TAKT_ERR_BUSY if others have that room just now. */
TAKT_API takt_status takt_picture_load(takt_model *model, takt_text file, takt_detail detail,
                                       takt_picture **out, takt_error *error);
/* It may be freed as soon as its requests have been submitted. */
TAKT_API void takt_picture_free(takt_picture *picture);

typedef struct takt_picture_info {
    uint32_t width; /* The right way up, and before any scaling. */
    uint32_t height;
    uint32_t tiles;
    uint32_t tokens; /* What it takes of a context. */
} takt_picture_info;

/* Valid as long as the picture. */
TAKT_API const takt_picture_info *takt_picture_get_info(const takt_picture *picture);

/* ---- Requests -------------------------------------------------------------------------------- */

typedef struct takt_request takt_request;

typedef struct takt_logit_bias {
    takt_token token;
    float bias; /* Added to the token's logit. -INFINITY bans the token. */
} takt_logit_bias;

/* The shape that an answer is held to. docs/structured-output.md describes each one's source. */
typedef enum takt_format {
    TAKT_FORMAT_TEXT = 0,        /* Any, with no source. */
    TAKT_FORMAT_JSON_SCHEMA = 1, /* {"type": "object"} is any JSON object. */
    TAKT_FORMAT_REGEX = 2,       /* The whole answer matches. */
    TAKT_FORMAT_CHOICES = 3,     /* One string of a JSON array. */
    TAKT_FORMAT_CALLS = 4        /* Calls of tools, each with its own schema. */
} takt_format;

/* Compiles a format and keeps it for later requests, or refuses it as takt_request_submit() would.
 * No request needs this first: it tells a format's fault from a prompt's, and does so early. */
TAKT_API takt_status takt_model_prepare_format(takt_model *model, takt_format format,
                                               takt_text source, takt_error *error);

/* Which of a text's hidden states make its embedding. */
typedef enum takt_pooling {
    TAKT_POOLING_NONE = 0,
    /* As the model's files say. If they do not: a language model's last, and an encoder's mean. */
    TAKT_POOLING_MODEL = 1,
    TAKT_POOLING_LAST = 2,
    TAKT_POOLING_MEAN = 3,
    TAKT_POOLING_FIRST = 4
} takt_pooling;

typedef struct takt_request_options {
    uint32_t struct_size;

    /* The prompt is exactly one of `chat`, `prompt` and `tokens`. */
    const takt_chat *chat;
    takt_text prompt;      /* Plain text to continue, with no chat template. */
    uint32_t prompt_flags; /* For `prompt`. Default TAKT_TOKENIZE_ADD_MARKERS. */
    const takt_token *tokens;
    size_t token_count;

    /* When to stop. */
    uint32_t max_tokens;   /* Default TAKT_UNLIMITED: until the context is full. */
    bool ignore_eos;       /* Go on past the model's end-of-turn tokens. */
    const takt_text *stop; /* The answer ends before the first of these strings to appear. */
    size_t stop_count;

    /* Sampling, in the order applied. The defaults are the model's own. */
    const takt_logit_bias *logit_bias;
    size_t logit_bias_count;
    float repetition_penalty; /* Scales down tokens of the prompt and the answer. 1 is off. */
    float presence_penalty;   /* Subtracted once from each token of the answer so far. */
    float frequency_penalty;  /* Subtracted for each time that a token is in the answer. */
    float temperature;        /* 0 always takes the likeliest token. */
    uint32_t top_k;           /* 0 is off. */
    float top_p;              /* 1 is off. */
    float min_p;              /* 0 is off. */
    uint64_t seed;            /* Init draws a random one. The result reports it. */

    /* What to report. Logprobs are the model's own, after a format's mask and before any sampling
     * option. */
    bool logprobs;
    uint32_t top_logprobs; /* Alternatives for each token, at most 20. Implies `logprobs`. */
    /* Report the logprob of each prompt token from this index on; the first token has none, so
     * the least is 1. Default TAKT_UNLIMITED: of none. */
    uint32_t score_from;
    bool hash_logits; /* Fill in the result's `logits_hash`. */

    /* Caches. A request finds only what was pinned, or left by one of the same scope. Default 0. */
    uint64_t cache_scope;
    bool reuse_prefix; /* Default true. False also drafts nothing from earlier replies. */
    /* Take the whole reply from an earlier request with the same prompt and options, and keep this
     * one for later ones. Replies with logprobs are not kept. Default false. */
    bool reuse_reply;
    /* Keep the prompt cached, for every scope, as long as the model. `max_tokens` must be 0.
     * TAKT_ERR_BUDGET if that would leave the pool less than one context, or if the model has
     * states and all of its `kept_states` are pinned. */
    bool pin;

    /* For a model that thinks between <think> and </think> tokens: mark that text as reasoning,
     * drop the two tokens and the space after each, and look for stop strings only in the rest. */
    bool separate_reasoning;
    /* Requests that differ only in this get independent samples. Default 0. */
    uint32_t choice;

    /* Higher goes first, and pauses lower work if it needs the stream or the pages. Default 0. */
    int32_t priority;
    /* From submission. A request whose first token is not expected in time is refused, with
     * TAKT_ERR_DEADLINE, and one that runs out ends then. Default TAKT_UNLIMITED. */
    uint32_t deadline_ms;

    /* Holds the answer, after any separate reasoning, to a format. An answer that finishes with
     * TAKT_FINISH_END_OF_TURN is valid. A source that takt cannot honour is refused. */
    takt_text format_source;
    takt_format format;

    /* The most tokens to guess ahead and check in one step, up to 15. It changes only the speed.
     * The default is the model's. */
    uint32_t draft_depth;

    /* Embed the prompt, and generate nothing: the only event is the end, whose result has the
     * embedding. Default TAKT_POOLING_NONE. */
    takt_pooling pooling;

    /* They take the places of the chat's parts of the type "image", in order, or of the model's
     * control token for one. In a chat that has none they go before the last message's text. */
    takt_picture *const *pictures;
    size_t picture_count;
} takt_request_options;

/* Takes the sampling defaults from the model's generation config. With a NULL `model`, or one
 * that has no such config, decoding is greedy. */
TAKT_API void takt_request_options_init(takt_request_options *options, size_t struct_size,
                                        const takt_model *model);

/* Checks the request, tokenizes its prompt and hands it to the engine. It holds a place among the
 * model's streams and queue until it is freed. With none left it gets TAKT_ERR_BUSY, unless its
 * priority would start it at once: there are as many places again as streams for those. */
TAKT_API takt_status takt_request_submit(takt_model *model, const takt_request_options *options,
                                         takt_request **out, takt_error *error);

typedef enum takt_finish {
    TAKT_FINISH_NONE = 0,        /* Never in an event. */
    TAKT_FINISH_END_OF_TURN = 1, /* The model ended its answer, or its format did. */
    TAKT_FINISH_STOP_STRING = 2,
    TAKT_FINISH_MAX_TOKENS = 3,
    TAKT_FINISH_CONTEXT_FULL = 4,
    TAKT_FINISH_CANCELLED = 5,
    TAKT_FINISH_DEADLINE = 6
} takt_finish;

typedef struct takt_result {
    takt_finish finish;
    uint32_t prompt_tokens;
    uint32_t cached_tokens;    /* Of the prompt: those kept from an earlier request. */
    uint32_t generated_tokens; /* An end-of-turn token counts. */
    uint64_t seed;
    uint64_t logits_hash; /* XXH3 chained over the full logits behind each generated token. */
    double prefill_ms;    /* From submission to the first generated token. */
    double decode_ms;     /* From the first generated token to the last. */

    double queue_ms;           /* The part of `prefill_ms` before its first step began. */
    uint32_t queue_steps;      /* Steps that ran without it in that time, wholly or in part. */
    uint32_t pauses;           /* Times that it gave up its stream or its pages. */
    uint32_t reasoning_tokens; /* Of the generated ones. */
    bool reused_reply;
    uint32_t drafted_tokens;
    uint32_t accepted_tokens; /* Of those. */

    /* With `pooling`, unless the request was cut short: a vector of length 1. Otherwise NULL. */
    const float *embedding;
    uint32_t dimensions;
} takt_result;

typedef struct takt_logprob {
    takt_token token;
    float logprob;
} takt_logprob;

typedef enum takt_event_kind {
    TAKT_EVENT_TOKEN = 1,        /* A generated token. */
    TAKT_EVENT_PROMPT_TOKEN = 2, /* A prompt token that `score_from` asked for. */
    TAKT_EVENT_END = 3           /* The last event. */
} takt_event_kind;

typedef struct takt_event {
    takt_event_kind kind;
    takt_token token; /* TAKT_NO_TOKEN at the end. */
    /* The next piece of the answer: always whole UTF-8, and followed by a NUL. Half a character,
     * or what may be the start of a stop string, waits for a later event, the end included. */
    takt_text text;
    float logprob;
    uint32_t top_count;
    const takt_logprob *top;   /* Likeliest first. */
    const takt_result *result; /* At the end; otherwise NULL. */
    bool is_reasoning;         /* Of the text and the token: see `separate_reasoning`. */
} takt_event;

/* Waits up to `timeout_ms` (0 polls, TAKT_UNLIMITED has no limit) for the next event, which is
 * valid until the next call or until the request is freed. After the end, it gives the end again,
 * with no text. A request whose events go unread is paused; it holds up no other. */
TAKT_API takt_status takt_request_next(takt_request *request, uint32_t timeout_ms,
                                       const takt_event **event, takt_error *error);

/* Ends the request. Its remaining events, and its end, can still be read. */
TAKT_API void takt_request_cancel(takt_request *request);

/* Cancels the request if it is still running, and gives its place back. It does not wait for a
 * step, unless it holds the last reference to the model. */
TAKT_API void takt_request_free(takt_request *request);

/* ---- Speech ---------------------------------------------------------------------------------- */

/* A recording on its way to text, 30 seconds at a time. It is read by one thread at a time. */
typedef struct takt_transcription takt_transcription;

typedef struct takt_transcription_options {
    uint32_t struct_size;

    /* The recording is exactly one of `path`, `file` and `samples`. The first two are WAV, FLAC,
     * Ogg or MP3. A path is read as the work goes on; the others are copied, into `media_bytes`. */
    const char *path;
    takt_text file;
    const float *samples; /* From -1 to 1, with the channels interleaved. */
    size_t sample_count;  /* Of all the channels together. */
    uint32_t sample_rate; /* For `samples`. Default 16,000. */
    uint32_t channels;    /* For `samples`. Default 1. */

    /* Such as "en" or "zh". With NULL, the default, it is detected from the first speech. */
    const char *language;
    takt_text prompt; /* Text that seems to come before, to suggest names and spellings. */
    bool translate;   /* Into English. */
    /* Default 0. A stretch whose text loops or is unlikely is tried again at higher ones. */
    float temperature;
    uint64_t seed;    /* Default 0. */
    int32_t priority; /* As in takt_request_options. */
    /* A longer recording gives TAKT_ERR_LIMIT. Default TAKT_UNLIMITED: takt's own limit. */
    uint32_t most_seconds;
} takt_transcription_options;

TAKT_API void takt_transcription_options_init(takt_transcription_options *options,
                                              size_t struct_size);

/* Checks the recording's header, and decodes nothing yet. A model has as many transcriptions open
 * as it has streams and queue; another gets TAKT_ERR_BUSY. */
TAKT_API takt_status takt_transcription_start(takt_model *model,
                                              const takt_transcription_options *options,
                                              takt_transcription **out, takt_error *error);

typedef struct takt_segment {
    /* Whole UTF-8, followed by a NUL. It may start with a space, so that they can be joined. */
    takt_text text;
    double start_seconds;
    double end_seconds;
    /* Of the 30 seconds that it came from. */
    float mean_logprob;
    float no_speech_probability;
    float temperature;
} takt_segment;

/* Waits up to `timeout_ms` (0 polls) for the next segment, which is valid until the next call, or
 * NULL after the last. Silence has none. The recording is decoded within these calls, which may so
 * pass their timeout by tens of milliseconds. TAKT_ERR_CANCELLED after a cancel. */
TAKT_API takt_status takt_transcription_next(takt_transcription *transcription, uint32_t timeout_ms,
                                             const takt_segment **segment, takt_error *error);

typedef struct takt_transcription_info {
    const char *language; /* NULL until it is known. */
    double seconds;       /* Of the whole recording. */
    double done_seconds;
} takt_transcription_info;

/* For the thread that reads. Valid as long as the transcription, and changed by each segment. */
TAKT_API const takt_transcription_info *
takt_transcription_get_info(const takt_transcription *transcription);

TAKT_API void takt_transcription_cancel(takt_transcription *transcription);
/* It may wait for a step. */
TAKT_API void takt_transcription_free(takt_transcription *transcription);

/* ---- ONNX encoders --------------------------------------------------------------------------- */

/* A text classifier or encoder such as BERT, run by ONNX Runtime, which the first one loads. Before
 * that it sets ORT_DISABLE_TELEMETRY=1 in the process, unless the host has. */
typedef struct takt_encoder takt_encoder;

typedef struct takt_encoder_options {
    uint32_t struct_size;
    /* The longest text. 0, the default, is the model's own limit. */
    uint32_t max_tokens;
    /* The execution provider, such as "DirectML" or "OpenVINO". If it is missing, or cannot run
     * the whole model, the load fails. NULL, the default, is "CPU". */
    const char *provider;
    /* NULL, or a JSON object of strings for the provider, such as {"device_id": "1"}. */
    const char *provider_options_json;
    /* ONNX Runtime's shared library. NULL, the default, is $TAKT_ONNXRUNTIME, else the system's. */
    const char *library;
    takt_pooling pooling; /* Default TAKT_POOLING_MODEL. */
    uint32_t threads;     /* Default 1. */
} takt_encoder_options;

TAKT_API void takt_encoder_options_init(takt_encoder_options *options, size_t struct_size);

/* `path` is a Hugging Face folder with tokenizer.json and an ONNX file, or that file. Its memory is
 * reserved from the runtime's budget. `options` may be NULL. */
TAKT_API takt_status takt_encoder_load(takt_runtime *runtime, const char *path,
                                       const takt_encoder_options *options, takt_encoder **out,
                                       takt_error *error);
TAKT_API void takt_encoder_free(takt_encoder *encoder);

/* Loads ONNX Runtime as an encoder would, and gives its version, which stays valid. `library` is as
 * in the options. */
TAKT_API takt_status takt_onnxruntime_version(const char *library, const char **version,
                                              takt_error *error);

typedef struct takt_encoder_info {
    const char *provider;
    const char *runtime_version;
    const char *const *labels; /* A classifier's, one for each dimension. NULL for an encoder. */
    uint32_t dimensions;
    uint32_t max_tokens;
    uint64_t memory_bytes; /* What it has reserved. */
} takt_encoder_info;

/* Valid as long as the encoder. */
TAKT_API const takt_encoder_info *takt_encoder_get_info(const takt_encoder *encoder);

/* Writes `dimensions` values: an embedding of length 1, or each label's probability. A text of more
 * than `max_tokens` gives TAKT_ERR_CONTEXT. `token_count` may be NULL. Calls take turns. */
TAKT_API takt_status takt_encoder_run(takt_encoder *encoder, takt_text text, float *values,
                                      size_t capacity, uint32_t *token_count, takt_error *error);

/* ---- Tasks ----------------------------------------------------------------------------------- */

/* Gives a text one of some labels, or fills in a schema's fields from it, by a deadline. It tries
 * the cheapest way first, and climbs while it is unsure. docs/tasks.md describes the file. */
typedef struct takt_task takt_task;

typedef enum takt_rung {
    TAKT_RUNG_NONE = 0, /* No rung had an answer, so the task's default stands. */
    TAKT_RUNG_RULES = 1,
    TAKT_RUNG_CLASSIFIER = 2,
    TAKT_RUNG_ONNX = 3,
    TAKT_RUNG_MODEL = 4,
    TAKT_RUNG_REMOTE = 5 /* The caller's own: see takt_job_offer(). */
} takt_rung;

#define TAKT_RUNG_COUNT 6

/* "none", "rules", "classifier", "onnx", "model" or "remote". Never NULL. */
TAKT_API const char *takt_rung_name(takt_rung rung);

typedef struct takt_task_options {
    uint32_t struct_size;
    uint32_t jobs; /* That can be open at once. Default 16. */
    /* The task's JSON, in place of the file's. `path` then only names it, and is where its relative
     * paths start. Default NULL. */
    const char *json;
    /* A file from `takt train`, in place of any that the task names. Default NULL. */
    const char *classifier;
    const char *onnx_library; /* As `library` in takt_encoder_options. */
    /* The rungs that may be used: bit 1 << rung for each. Default all. */
    uint32_t rungs;
    uint32_t text_bytes; /* The longest text. Default 8,192. */
} takt_task_options;

TAKT_API void takt_task_options_init(takt_task_options *options, size_t struct_size);

/* `path` is a task file, or a classifier from `takt train`, which makes a task of one rung. All
 * that its jobs will use is reserved here, from the runtime's budget. `options` may be NULL. */
TAKT_API takt_status takt_task_load(takt_runtime *runtime, const char *path,
                                    const takt_task_options *options, takt_task **out,
                                    takt_error *error);
TAKT_API void takt_task_free(takt_task *task);

/* Gives the task its language model, of the same runtime, or with NULL takes it away. Without one,
 * jobs pass over that rung and say so. The model first reads the instruction and the examples,
 * which takes as long as such a prompt does. Jobs that are on the rung then start it again. */
TAKT_API takt_status takt_task_set_model(takt_task *task, takt_model *model, takt_error *error);

typedef struct takt_task_info {
    const char *name;
    const char *const *labels; /* NULL if the task has a schema. */
    uint32_t label_count;
    uint32_t rungs;     /* Those that it has and may use: bit 1 << rung for each. */
    const char *schema; /* JSON, or NULL if the task has labels. */
    /* The language model that the file suggests, a path or a hub name, or NULL. */
    const char *model;
    /* What a language model is told before the text: the instruction, and the examples as turns. */
    const takt_message *messages;
    uint32_t message_count;
    uint32_t deadline_ms;
    uint32_t text_bytes;
    bool is_private; /* Its texts must not leave the machine. */
    uint64_t memory_bytes;
} takt_task_info;

/* Valid as long as the task. */
TAKT_API const takt_task_info *takt_task_get_info(const takt_task *task);

/* A two-sample Kolmogorov-Smirnov test of recent values against those that the classifier was
 * trained on. Both are NaN without a classifier, or before 30 jobs. */
typedef struct takt_drift {
    double distance; /* From 0, the same distribution, to 1. */
    double p_value;  /* The chance of such a distance if nothing had changed. */
} takt_drift;

typedef struct takt_task_stats {
    uint32_t struct_size;
    uint32_t open_jobs;
    uint64_t answers[TAKT_RUNG_COUNT]; /* Of jobs that have been freed, by their verdict's rung. */
    uint64_t unsure_answers;
    uint64_t deadlines; /* Jobs that were still climbing when their time ran out. */
    takt_drift length_drift;
    takt_drift confidence_drift; /* The classifier's confidence. */
} takt_task_stats;

TAKT_API void takt_task_stats_init(takt_task_stats *stats, size_t struct_size);
TAKT_API takt_status takt_task_get_stats(takt_task *task, takt_task_stats *stats,
                                         takt_error *error);

/* One text on its way up the ladder. It is used by one thread at a time. */
typedef struct takt_job takt_job;

typedef struct takt_job_options {
    uint32_t struct_size;
    /* From submission. Init takes the task's. With 0, only rules and the classifier run. */
    uint32_t deadline_ms;
    takt_text text;
    /* These two are as in takt_request_options. */
    uint64_t cache_scope;
    int32_t priority;
} takt_job_options;

TAKT_API void takt_job_options_init(takt_job_options *options, size_t struct_size,
                                    const takt_task *task);

typedef struct takt_verdict {
    const char *label;  /* One of the task's. NULL with a schema, or with no answer or default. */
    const char *fields; /* JSON that meets the schema. NULL with labels, or as above. */
    takt_rung rung;
    float confidence;  /* From 0 to 1. NaN if an offered answer came with none. */
    bool is_sure;      /* The confidence reached its rung's threshold. */
    bool met_deadline; /* False if time ran out while a rung was at work. */
    const char *why;   /* One line, with what each rung made of the text. */
    double elapsed_ms;
} takt_verdict;

/* Runs the rules and the classifier, and leaves slower rungs to the task's own threads. A rung that
 * is missing, busy, slow or broken is no failure: the verdict tells of it. The failures are a text
 * that is too long or not UTF-8, and TAKT_ERR_BUSY if all of the task's jobs are open. */
TAKT_API takt_status takt_job_submit(takt_task *task, const takt_job_options *options,
                                     takt_job **out, takt_error *error);

/* Waits up to `timeout_ms` (0 polls) for the verdict, which comes by the job's deadline and is
 * valid until the job is freed. A verdict that was not ready at submission is news to
 * takt_runtime_wait(). */
TAKT_API takt_status takt_job_wait(takt_job *job, uint32_t timeout_ms, const takt_verdict **verdict,
                                   takt_error *error);

/* All in one call: submits a text with the task's defaults, and waits. Free the job after. */
TAKT_API takt_status takt_task_run(takt_task *task, takt_text text, takt_job **job,
                                   const takt_verdict **verdict, takt_error *error);

/* For a rung of the caller's own above the others, once the verdict has come. `answer` is a label
 * or JSON, and replaces the verdict's if it is valid and the surer of the two, or if `confidence`
 * is NaN, for unknown. With no bytes, the rung had no answer. Either way `note`, which may be NULL,
 * is added to `why`. The verdict changes in place, and an invalid answer is no failure. */
TAKT_API takt_status takt_job_offer(takt_job *job, takt_text answer, float confidence,
                                    const char *note, takt_error *error);

/* Stops the job if it is still climbing. It does not wait for a rung, unless it holds the last
 * reference to the task. */
TAKT_API void takt_job_free(takt_job *job);

#ifdef __cplusplus
}
#endif

#endif
