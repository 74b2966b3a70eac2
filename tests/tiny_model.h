/* A small Qwen3 with random weights and a token for each byte, for tests of the C interface. */
#ifndef TAKT_TESTS_TINY_MODEL_H
#define TAKT_TESTS_TINY_MODEL_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/gguf_writer.h"
#include "kernels/weight_types.h"
#include "random.h"
#include "unit_test.h"

enum { TINY_LAYERS = 2, TINY_WIDTH = 96, TINY_HEAD = 32, TINY_VOCABULARY = 3 + 256 + 1 };

static char tiny_model_path[] = "/tmp/takt-tiny-XXXXXX";

static inline void put_tiny_tokenizer(takt_gguf_writer *writer) {
    static const char *const specials[] = {"<unk>", "<s>", "</s>"};
    enum { NORMAL = 1, UNKNOWN = 2, CONTROL = 3, BYTE = 6 };
    takt_gguf_put_string(writer, "tokenizer.ggml.model", takt_text_of("llama"));
    takt_gguf_put_u32(writer, "tokenizer.ggml.bos_token_id", 1);
    takt_gguf_put_u32(writer, "tokenizer.ggml.eos_token_id", 2);

    takt_gguf_put_string(writer, "tokenizer.chat_template",
                         takt_text_of("{% for m in messages %}{{ m.content }}</s>{% endfor %}"));

    int32_t types[TINY_VOCABULARY] = {UNKNOWN, CONTROL, CONTROL};
    takt_gguf_put_array(writer, "tokenizer.ggml.tokens", TAKT_GGUF_STRING, TINY_VOCABULARY);
    for (size_t i = 0; i < TAKT_COUNT(specials); i++)
        takt_gguf_put_string_item(writer, takt_text_of(specials[i]));
    for (unsigned byte = 0; byte < 256; byte++) {
        char spelling[8];
        snprintf(spelling, sizeof spelling, "<0x%02X>", byte);
        takt_gguf_put_string_item(writer, takt_text_of(spelling));
        types[3 + byte] = BYTE;
    }
    takt_gguf_put_string_item(writer, takt_text_of("\xE2\x96\x81"));
    types[TINY_VOCABULARY - 1] = NORMAL;

    const float scores[TINY_VOCABULARY] = {0};
    takt_gguf_put_array(writer, "tokenizer.ggml.token_type", TAKT_GGUF_I32, TINY_VOCABULARY);
    takt_gguf_put_bytes(writer, types, sizeof types);
    takt_gguf_put_array(writer, "tokenizer.ggml.scores", TAKT_GGUF_F32, TINY_VOCABULARY);
    takt_gguf_put_bytes(writer, scores, sizeof scores);
}

/* Declares the tensors, or with `chance`, writes their data. */
static inline void put_tiny_tensors(takt_gguf_writer *writer, random_state *chance) {
    static const struct {
        const char *name;
        size_t rows;
        size_t columns;
    } tensors[] = {
        {"token_embd", TINY_VOCABULARY, TINY_WIDTH},
        {"output_norm", 1, TINY_WIDTH},
        {"attn_norm", 1, TINY_WIDTH},
        {"attn_q", TINY_WIDTH, TINY_WIDTH},
        {"attn_k", TINY_HEAD, TINY_WIDTH},
        {"attn_v", TINY_HEAD, TINY_WIDTH},
        {"attn_q_norm", 1, TINY_HEAD},
        {"attn_k_norm", 1, TINY_HEAD},
        {"attn_output", TINY_WIDTH, TINY_WIDTH},
        {"ffn_norm", 1, TINY_WIDTH},
        {"ffn_gate", TINY_WIDTH, TINY_WIDTH},
        {"ffn_up", TINY_WIDTH, TINY_WIDTH},
        {"ffn_down", TINY_WIDTH, TINY_WIDTH},
    };
    enum { GLOBAL = 2, IN_LAYER = TAKT_COUNT(tensors) - GLOBAL };
    for (size_t i = 0; i < GLOBAL + TINY_LAYERS * IN_LAYER; i++) {
        const size_t kind = i < GLOBAL ? i : GLOBAL + (i - GLOBAL) % IN_LAYER;
        const size_t rows = tensors[kind].rows;
        const size_t count = rows * tensors[kind].columns;
        char name[64];
        if (i < GLOBAL)
            snprintf(name, sizeof name, "%s.weight", tensors[kind].name);
        else
            snprintf(name, sizeof name, "blk.%zu.%s.weight", (i - GLOBAL) / IN_LAYER,
                     tensors[kind].name);
        if (!chance)
            takt_gguf_put_tensor(writer, name, TAKT_TYPE_F32, rows, count / rows,
                                 count * sizeof(float));
        for (size_t j = 0; j < count && chance; j++) {
            const float value = rows == 1 ? 1 : random_between(chance, -0.3F, 0.3F);
            takt_gguf_put_bytes(writer, &value, sizeof value);
        }
    }
    takt_gguf_put_padding(writer);
}

/* A cmocka group's set-up and tear-down. */
static inline int write_tiny_model(void **state) {
    (void)state;
    static takt_gguf_writer writer;
    const int handle = mkstemp(tiny_model_path);
    if (handle < 0 || close(handle) != 0 || takt_gguf_writer_begin(&writer, tiny_model_path, NULL))
        return -1;
    takt_gguf_put_string(&writer, "general.architecture", takt_text_of("qwen3"));
    takt_gguf_put_u32(&writer, "qwen3.block_count", TINY_LAYERS);
    takt_gguf_put_u32(&writer, "qwen3.context_length", 1024);
    takt_gguf_put_u32(&writer, "qwen3.embedding_length", TINY_WIDTH);
    takt_gguf_put_u32(&writer, "qwen3.feed_forward_length", TINY_WIDTH);
    takt_gguf_put_u32(&writer, "qwen3.attention.head_count", TINY_WIDTH / TINY_HEAD);
    takt_gguf_put_u32(&writer, "qwen3.attention.head_count_kv", 1);
    takt_gguf_put_f32(&writer, "qwen3.attention.layer_norm_rms_epsilon", 1e-6F);
    put_tiny_tokenizer(&writer);
    put_tiny_tensors(&writer, NULL);
    put_tiny_tensors(&writer, &(random_state){7});
    return takt_gguf_writer_end(&writer, TAKT_OK) == TAKT_OK ? 0 : -1;
}

static inline int remove_tiny_model(void **state) {
    (void)state;
    return unlink(tiny_model_path);
}

/* With no cache files. */
static inline takt_runtime_options tiny_runtime_options(uint32_t threads) {
    takt_runtime_options options;
    takt_runtime_options_init(&options, sizeof options);
    options.threads = threads;
    options.cache_folder = "";
    return options;
}

static inline takt_runtime *start_runtime(uint32_t threads, uint64_t memory_bytes) {
    takt_runtime_options options = tiny_runtime_options(threads);
    options.memory_bytes = memory_bytes;
    takt_runtime *runtime = NULL;
    assert_int_equal(takt_runtime_create(&options, &runtime, NULL), TAKT_OK);
    return runtime;
}

static inline takt_model *load_or_fail(takt_runtime *runtime, const char *path,
                                       const takt_model_options *options) {
    takt_model *model = NULL;
    takt_error error;
    if (takt_model_load(runtime, path, options, &model, &error) != TAKT_OK)
        fail_msg("%s", error.message);
    return model;
}

/* The model holds the only reference to its runtime. */
static inline takt_model *load_tiny_model_with(const takt_runtime_options *runtime_options,
                                               const takt_model_options *options) {
    takt_runtime *runtime = NULL;
    assert_int_equal(takt_runtime_create(runtime_options, &runtime, NULL), TAKT_OK);
    takt_model *model = load_or_fail(runtime, tiny_model_path, options);
    takt_runtime_free(runtime);
    return model;
}

static inline takt_model *load_tiny_model(uint32_t threads, uint32_t streams,
                                          takt_kv_type kv_type) {
    const takt_runtime_options runtime_options = tiny_runtime_options(threads);
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.streams = streams;
    options.kv_type = kv_type;
    return load_tiny_model_with(&runtime_options, &options);
}

/* Sampled, with a hash of the logits, and going on to `max_tokens` whatever comes. */
static inline takt_request_options tiny_request(const char *prompt, uint32_t max_tokens) {
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.prompt = takt_text_of(prompt);
    options.max_tokens = max_tokens;
    options.ignore_eos = true;
    options.temperature = 1;
    options.seed = 42;
    options.hash_logits = true;
    return options;
}

static inline takt_request *submit(takt_model *model, const takt_request_options *options) {
    takt_request *request = NULL;
    takt_error error;
    if (takt_request_submit(model, options, &request, &error) != TAKT_OK)
        fail_msg("%s", error.message);
    return request;
}

/* Reads a request to its end, and frees it. */
static inline takt_result finish(takt_request *request) {
    const takt_event *event = NULL;
    while (takt_request_next(request, TAKT_UNLIMITED, &event, NULL) == TAKT_OK) {
        if (event->kind == TAKT_EVENT_END) {
            const takt_result result = *event->result;
            takt_request_free(request);
            return result;
        }
    }
    fail_msg("the request failed");
    return (takt_result){0};
}

#endif
