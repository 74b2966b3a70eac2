/* The packed cache and the prefix file. Both are tied to a model, so an input holds not a whole one
 * but edits to one that takt has just written. Parts: the edits, a byte of choices, a prompt. */
#include <xxhash.h>

#include "../models.h"
#include "base/json.h"
#include "base/text_file.h"
#include "engine/prefix_file.h"

enum { EDITS, CHOICES, PROMPT };

enum {
    CHOOSES_SENTENCEPIECE = 1,
    CHOOSES_TO_SEAL = 2, /* To make the checksums right again. */
    CHOOSES_TO_CUT = 4,
    CHOOSES_PREFIXES = 8,
    CHOOSES_EXPIRY = 16,
};

/* ---- Edits ---- */

typedef enum edit_kind { EDIT_SETS, EDIT_ADDS, EDIT_LINKS, EDIT_COPIES, EDIT_KINDS } edit_kind;

typedef struct edit {
    int16_t offset; /* From the end if it is negative. */
    uint8_t size : 2;
    uint8_t slot : 6; /* Of the prefix file. */
    uint8_t kind;
    uint32_t value;
} edit;

static edit edit_at(takt_text edits, size_t index) {
    edit change;
    memcpy(&change, edits.bytes + index * sizeof change, sizeof change);
    change.kind %= EDIT_KINDS;
    return change;
}

static void apply(edit change, char *bytes, size_t size) {
    const size_t distance = (size_t)(change.offset < 0 ? -1 - change.offset : change.offset) % size;
    const size_t at = change.offset < 0 ? size - 1 - distance : distance;
    const size_t count = takt_min((size_t)change.size + 1, size - at);
    uint32_t value = 0;
    if (change.kind == EDIT_ADDS)
        memcpy(&value, bytes + at, count);
    value += change.value;
    memcpy(bytes + at, &value, count);
}

static char *copy_of(takt_text file) {
    return memcpy(fuzz_alloc(file.size, 1), file.bytes, file.size);
}

static takt_text read_for_good(const char *path) {
    static takt_budget unlimited = {.limit_bytes = SIZE_MAX};
    static takt_arena arena = {.budget = &unlimited};
    takt_text text;
    fuzz_must(takt_read_text_file(path, TAKT_PACKED_PIECE_BYTES, &arena, &text, &fuzz_error));
    return text;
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

    char *bytes = copy_of(packed->cache);
    for (size_t i = 0; i < parts[EDITS].size / sizeof(edit); i++)
        apply(edit_at(parts[EDITS], i), bytes, packed->cache.size);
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

/* ---- The prefix file ---- */

enum { LONG_PROMPT_TOKENS = TAKT_PAGE_TOKENS + 6, POOL_PAGES = 6 };

static takt_model *load_with_pool(uint32_t cache_ttl_ms) {
    takt_model_options options = fuzz_model_options();
    options.context_tokens = 2 * TAKT_PAGE_TOKENS;
    options.kv_tokens = POOL_PAGES * TAKT_PAGE_TOKENS;
    options.touch_kv = true;
    options.cache_ttl_ms = cache_ttl_ms;
    takt_model *model = NULL;
    /* Not one of those above, whose packed files are left as their last input had them. */
    fuzz_must(takt_model_load(fuzz_runtime(true), FUZZ_PROP("qwen2.gguf"), &options, &model,
                              &fuzz_error));
    return model;
}

/* It takes a whole page and part of another. */
static uint64_t ask_long(takt_model *model, uint64_t scope) {
    takt_token tokens[LONG_PROMPT_TOKENS];
    for (size_t i = 0; i < TAKT_COUNT(tokens); i++)
        tokens[i] = (takt_token)(3 + i % 3);
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.tokens = tokens;
    options.token_count = TAKT_COUNT(tokens);
    options.cache_scope = scope;
    return fuzz_answer(model, options);
}

static takt_text save_prefixes(uint64_t *hash) {
    takt_model *model = load_with_pool(TAKT_UNLIMITED);
    *hash = ask_long(model, 0);
    FUZZ_CHECK(*hash != 0 && ask_long(model, 1) == *hash);
    fuzz_must(takt_model_save_prefixes(model, fuzz_path("prefixes"), UINT64_MAX, &fuzz_error));
    takt_model_free(model);
    return read_for_good(fuzz_path("prefixes"));
}

static takt_slot_label *label_in(const takt_model *model, char *file, size_t slot) {
    return (takt_slot_label *)(file + takt_slot_offset(model, slot));
}

/* Keys are hashes, which no change of bytes would hit on, so two kinds of edit copy them. */
static void apply_to_slots(edit change, const takt_model *model, char *file, size_t slot_count) {
    const size_t slot = change.slot % (slot_count + 1);
    if (slot == slot_count) {
        apply(change, file, sizeof(takt_prefix_header));
        return;
    }
    takt_slot_label *label = label_in(model, file, slot);
    const takt_slot_label *other = label_in(model, file, change.value % slot_count);
    if (change.kind == EDIT_LINKS && other->token_count <= TAKT_PAGE_TOKENS)
        label->parent_key = takt_label_key(other);
    else if (change.kind == EDIT_COPIES)
        memmove(label, other, takt_slot_offset(model, 1) - takt_slot_offset(model, 0));
    else /* The label, and a little of its page. */
        apply(change, (char *)label, sizeof *label + 32);
}

static void seal_slot(const takt_model *model, char *file, size_t slot) {
    const takt_kv *kv = &model->step.kv;
    const uint8_t *page = (uint8_t *)file + takt_slot_page_offset(model, slot);
    takt_slot_label *label = label_in(model, file, slot);
    label->page_checksum = 0;
    for (size_t at = 0; at < kv->page_bytes; at += kv->head_bytes)
        label->page_checksum = takt_page_checksum_add(kv, label->page_checksum, page + at);
    label->checksum = XXH3_64bits_withSeed(label, offsetof(takt_slot_label, checksum),
                                           XXH3_64bits(file, sizeof(takt_prefix_header)));
}

static void use_prefix_file(takt_text edits, unsigned choices) {
    static takt_text saved;
    static uint64_t known_hash;
    if (saved.size == 0)
        saved = save_prefixes(&known_hash);

    const uint32_t day_ms = 24 * 3600 * 1000;
    takt_model *model = load_with_pool(choices & CHOOSES_EXPIRY ? day_ms : TAKT_UNLIMITED);
    const size_t slot_count = takt_slots_within(model, saved.size);
    char *bytes = copy_of(saved);
    for (size_t i = 0; i < edits.size / sizeof(edit); i++)
        apply_to_slots(edit_at(edits, i), model, bytes, slot_count);
    for (size_t slot = 0; slot < slot_count && (choices & CHOOSES_TO_SEAL); slot++)
        seal_slot(model, bytes, slot);
    const size_t size =
        choices & CHOOSES_TO_CUT ? random_below(&fuzz_random, saved.size) : saved.size;
    const takt_text file = {bytes, size};
    const char *path = fuzz_write("prefixes", file);

    uint64_t restored_tokens = 0;
    fuzz_ok(takt_model_restore_prefixes(model, path, &restored_tokens, &fuzz_error));
    FUZZ_CHECK(restored_tokens <= slot_count * TAKT_PAGE_TOKENS);
    FUZZ_CHECK(restored_tokens > LONG_PROMPT_TOKENS || !takt_text_equal(file, saved));
    /* Damage may cost time, but never changes an answer. */
    FUZZ_CHECK(ask_long(model, 0) == known_hash || (choices & CHOOSES_TO_SEAL));
    fuzz_ok(takt_model_save_prefixes(model, path, UINT64_MAX, &fuzz_error));
    takt_model_free(model);
}

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    const unsigned choices = parts[CHOICES].size > 0 ? (uint8_t)*parts[CHOICES].bytes : 0;
    if (choices & CHOOSES_PREFIXES)
        use_prefix_file(parts[EDITS], choices);
    else
        use_packed_cache(parts, choices);
    fuzz_check_runtime_is_idle();
}
