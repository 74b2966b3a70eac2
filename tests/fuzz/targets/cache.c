/* The packed cache. An input cannot hold a whole one, which is tied to its source's files, so it
 * holds edits to one that takt has just written. Parts: the edits, a byte of choices, a prompt. */
#include <xxhash.h>

#include "../models.h"
#include "base/json.h"
#include "formats/packed_cache.h"

enum { EDITS, CHOICES, PROMPT };

enum { CHOOSES_SENTENCEPIECE = 1, CHOOSES_TO_SEAL = 2, CHOOSES_TO_CUT = 4 };

/* ---- Edits ---- */

typedef struct edit {
    int16_t offset; /* From the end if it is negative. */
    uint8_t size;
    uint8_t adds; /* To what is there, if it is odd. */
    uint32_t value;
} edit;

static void apply(edit change, char *bytes, size_t size) {
    const size_t distance = (size_t)(change.offset < 0 ? -1 - change.offset : change.offset) % size;
    const size_t at = change.offset < 0 ? size - 1 - distance : distance;
    const size_t count = takt_min(1 + change.size % sizeof change.value, size - at);
    uint32_t value = 0;
    if (change.adds % 2 == 1)
        memcpy(&value, bytes + at, count);
    value += change.value;
    memcpy(bytes + at, &value, count);
}

static char *edited(takt_text file, takt_text edits) {
    char *bytes = memcpy(fuzz_alloc(file.size, 1), file.bytes, file.size);
    for (size_t at = 0; at + sizeof(edit) <= edits.size; at += sizeof(edit)) {
        edit change;
        memcpy(&change, edits.bytes + at, sizeof change);
        apply(change, bytes, file.size);
    }
    return bytes;
}

/* ---- The packed cache ---- */

typedef struct packed_model {
    const char *path;
    takt_path cache_path;
    takt_text cache;
    uint64_t hash;
} packed_model;

static uint64_t ask(takt_model *model, takt_text prompt) {
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.prompt = prompt;
    options.prompt_flags |= TAKT_TOKENIZE_CONTROL_TOKENS;
    return fuzz_answer(model, options);
}

static uint64_t known_answer(takt_model *model) {
    return ask(model, takt_text_of("ab a"));
}

static takt_text read_for_good(const char *path) {
    static takt_budget unlimited = {.limit_bytes = SIZE_MAX};
    static takt_arena arena = {.budget = &unlimited};
    takt_text text;
    fuzz_must(takt_read_text_file(path, TAKT_PACKED_PIECE_BYTES, &arena, &text, &fuzz_error));
    return text;
}

static takt_status load(const char *path, takt_model **model) {
    const takt_model_options options = fuzz_model_options();
    return takt_model_load(fuzz_runtime(true), path, &options, model, &fuzz_error);
}

static void pack(packed_model *packed) {
    takt_model *model = NULL;
    fuzz_must(load(packed->path, &model));
    const char *cache_path = takt_model_get_info(model)->cache_note;
    fuzz_must(takt_path_format(&packed->cache_path, &fuzz_error, "%s", cache_path));
    packed->cache = read_for_good(cache_path);
    packed->hash = known_answer(model);
    FUZZ_CHECK(packed->hash != 0);
    takt_model_free(model);
}

/* The trailer has five words, and ends with the size of the tables and the checksum. */
static void seal_packed(char *bytes, size_t size) {
    uint64_t trailer[5];
    char *body_end = bytes + size - sizeof trailer;
    memcpy(trailer, body_end, sizeof trailer);
    trailer[4] = XXH3_64bits_withSeed(bytes, size - sizeof trailer, trailer[3]);
    memcpy(body_end, trailer, sizeof trailer);
}

/* With a wrong checksum the damage is noticed, and changes nothing. */
static void load_damaged(const packed_model *packed, takt_text file) {
    takt_model *model = NULL;
    fuzz_must(load(packed->path, &model));
    const bool is_mapped = takt_model_get_info(model)->cache_use == TAKT_CACHE_MAPPED;
    FUZZ_CHECK(is_mapped == takt_text_equal(file, packed->cache));
    FUZZ_CHECK(known_answer(model) == packed->hash);
    takt_model_free(model);
}

/* With a right one the answers may be any, but nothing may go out of bounds. */
static void load_sealed(const packed_model *packed, takt_text prompt) {
    takt_model *model = NULL;
    if (!fuzz_ok(load(packed->path, &model)))
        return;
    ask(model, prompt);
    const takt_message message = {"user", prompt};
    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = &message;
    chat.message_count = 1;
    size_t count = 0;
    fuzz_ok(takt_chat_tokenize(takt_model_tokenizer(model), &chat, NULL, 0, &count, &fuzz_error));
    takt_model_free(model);
}

static void use_packed_cache(const takt_text parts[FUZZ_PARTS], unsigned choices) {
    static packed_model models[] = {{FUZZ_PROP("qwen3.gguf")}, {FUZZ_PROP("llama.gguf")}};
    packed_model *packed = &models[choices & CHOOSES_SENTENCEPIECE];
    if (packed->cache.size == 0)
        pack(packed);

    char *bytes = edited(packed->cache, parts[EDITS]);
    takt_text file = {bytes, packed->cache.size};
    if (choices & CHOOSES_TO_SEAL)
        seal_packed(bytes, file.size);
    if (choices & CHOOSES_TO_CUT)
        file.size = random_below(&fuzz_random, file.size);
    fuzz_write(takt_path_name(packed->cache_path.text), file);
    if (choices & CHOOSES_TO_SEAL)
        load_sealed(packed, parts[PROMPT]);
    else
        load_damaged(packed, file);
}

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    const unsigned choices = parts[CHOICES].size > 0 ? (uint8_t)*parts[CHOICES].bytes : 0;
    use_packed_cache(parts, choices);
    fuzz_check_runtime_is_idle();
}
