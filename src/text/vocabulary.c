#include "text/vocabulary.h"

#include "base/utf8.h"
#include "text/normalize.h"

const takt_role_name takt_role_names[TAKT_ROLE_COUNT] = {
    [TAKT_ROLE_BOS] = {"bos_token", "tokenizer.ggml.bos_token_id"},
    [TAKT_ROLE_EOS] = {"eos_token", "tokenizer.ggml.eos_token_id"},
    [TAKT_ROLE_PAD] = {"pad_token", "tokenizer.ggml.padding_token_id"},
    [TAKT_ROLE_UNK] = {"unk_token", "tokenizer.ggml.unknown_token_id"},
};

/* Byte-level BPE spells a printable Latin-1 byte as that character, and the other bytes, in order,
 * as the characters from U+0100 on. Returns the byte, or -1. */
static int32_t byte_of_character(int32_t character) {
    static const struct {
        int32_t first, last, first_byte;
    } ranges[] = {
        {0x21, 0x7E, 0x21},   {0xA1, 0xAC, 0xA1},   {0xAE, 0xFF, 0xAE},
        {0x100, 0x120, 0x00}, {0x121, 0x142, 0x7F}, {0x143, 0x143, 0xAD},
    };
    for (size_t i = 0; i < TAKT_COUNT(ranges); i++) {
        if (character >= ranges[i].first && character <= ranges[i].last)
            return ranges[i].first_byte + character - ranges[i].first;
    }
    return -1;
}

bool takt_spelling_decode(const takt_bpe_rules *rules, takt_text spelling, char *out,
                          size_t *size) {
    *size = 0;
    if (spelling.size == 0)
        return false;
    if (!rules->byte_level) {
        *size = takt_unmark_spaces(spelling, out);
        return !memchr(spelling.bytes, ' ', spelling.size);
    }
    for (size_t at = 0; at < spelling.size;) {
        int32_t character;
        const size_t character_bytes = takt_utf8_read(spelling, at, &character);
        const int32_t byte = character_bytes > 0 ? byte_of_character(character) : -1;
        if (byte < 0)
            return false;
        out[(*size)++] = (char)byte;
        at += character_bytes;
    }
    return true;
}

/* -1 for anything but an upper-case hexadecimal digit. */
static int hex_value(char digit) {
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return digit >= 'A' && digit <= 'F' ? digit - 'A' + 10 : -1;
}

bool takt_spelling_is_byte(const takt_bpe_rules *rules, takt_text spelling, uint8_t *byte) {
    if (!rules->byte_fallback || spelling.size != strlen("<0x00>") ||
        memcmp(spelling.bytes, "<0x", 3) != 0 || spelling.bytes[5] != '>')
        return false;
    const int high = hex_value(spelling.bytes[3]);
    const int low = hex_value(spelling.bytes[4]);
    if (high < 0 || low < 0)
        return false;
    *byte = (uint8_t)(high * 16 + low);
    return true;
}

bool takt_spelling_ends_turn(takt_text spelling) {
    static const char *const endings[] = {
        "<|eot_id|>", "<|eom_id|>",    "<|end_of_text|>", "<|im_end|>", "<|endoftext|>",
        "<|end|>",    "<end_of_turn>", "<eos>",           "<turn|>",    "<end_of_utterance>",
    };
    for (size_t i = 0; i < TAKT_COUNT(endings); i++) {
        if (takt_text_is(spelling, endings[i]))
            return true;
    }
    return false;
}

takt_token takt_vocabulary_find(const takt_vocabulary *vocabulary, takt_text spelling) {
    for (size_t id = vocabulary->token_count; spelling.size > 0 && id > 0; id--) {
        if (takt_text_equal(vocabulary->spellings[id - 1], spelling))
            return (takt_token)(id - 1);
    }
    return TAKT_NO_TOKEN;
}

takt_status takt_vocabulary_reserve(takt_vocabulary *vocabulary, size_t tokens, size_t merges,
                                    takt_error *error) {
    if (tokens == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s has no tokens", vocabulary->path);
    if (tokens > TAKT_MAX_VOCABULARY)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s has %zu tokens, and the limit is %d",
                         vocabulary->path, tokens, TAKT_MAX_VOCABULARY);
    if (merges > TAKT_MAX_MERGES)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s has %zu merges, and the limit is %d",
                         vocabulary->path, merges, TAKT_MAX_MERGES);
    vocabulary->flags = takt_arena_alloc(&vocabulary->arena, tokens, sizeof *vocabulary->flags);
    vocabulary->merges = takt_arena_alloc(&vocabulary->arena, merges, sizeof *vocabulary->merges);
    return vocabulary->flags && vocabulary->merges ? TAKT_OK : takt_fail_vocabulary_memory(error);
}

takt_status takt_vocabulary_check_id(const takt_vocabulary *vocabulary, const char *name,
                                     int64_t id, takt_error *error) {
    if (id >= 0 && (size_t)id < vocabulary->token_count)
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_FORMAT, "%s has %zu tokens, but %s is %lld", vocabulary->path,
                     vocabulary->token_count, name, (long long)id);
}

takt_status takt_vocabulary_add_merge(takt_vocabulary *vocabulary, takt_text pair,
                                      takt_error *error) {
    const char *space = pair.size > 0 ? memchr(pair.bytes, ' ', pair.size) : NULL;
    const size_t left_bytes = space ? (size_t)(space - pair.bytes) : 0;
    if (!space || memchr(space + 1, ' ', pair.size - left_bytes - 1))
        return takt_fail(error, TAKT_ERR_FORMAT, "%s: merge %zu is not a pair of tokens",
                         vocabulary->path, vocabulary->merge_count);
    vocabulary->merges[vocabulary->merge_count++] = (takt_merge_spelling){
        .left = {pair.bytes, left_bytes},
        .right = {space + 1, pair.size - left_bytes - 1},
    };
    return TAKT_OK;
}

takt_status takt_vocabulary_measure(const takt_source *source, takt_vocabulary_bounds *bounds,
                                    takt_error *error) {
    *bounds = (takt_vocabulary_bounds){0};
    TAKT_TRY(source->is_gguf ? takt_vocabulary_measure_gguf(&source->gguf, bounds, error)
                             : takt_vocabulary_measure_folder(source->path, bounds, error));
    bounds->tokens = takt_min(bounds->tokens, TAKT_MAX_VOCABULARY);
    bounds->added_tokens = takt_min(bounds->added_tokens, bounds->tokens);
    bounds->merges = takt_min(bounds->merges, TAKT_MAX_MERGES);
    bounds->read_bytes += bounds->tokens + bounds->merges * sizeof(takt_merge_spelling);
    return TAKT_OK;
}

static takt_status check_spellings(const takt_vocabulary *vocabulary, takt_error *error) {
    for (size_t id = 0; id < vocabulary->token_count; id++) {
        const takt_text spelling = vocabulary->spellings[id];
        if (spelling.size > TAKT_MAX_TOKEN_BYTES)
            return takt_fail(error, TAKT_ERR_LIMIT,
                             "%s: token %zu has %zu bytes, and the limit is %d", vocabulary->path,
                             id, spelling.size, TAKT_MAX_TOKEN_BYTES);
        if ((vocabulary->flags[id] & TAKT_TOKEN_ADDED) &&
            takt_utf8_valid_bytes(spelling) < spelling.size)
            return takt_fail(error, TAKT_ERR_FORMAT, "%s: added token %zu is not valid UTF-8",
                             vocabulary->path, id);
    }
    for (size_t role = 0; role < TAKT_ROLE_COUNT; role++) {
        if (vocabulary->roles[role].size > TAKT_MAX_TOKEN_BYTES)
            return takt_fail(error, TAKT_ERR_LIMIT, "%s: %s is longer than the limit of %d bytes",
                             vocabulary->path, takt_role_names[role].constant,
                             TAKT_MAX_TOKEN_BYTES);
    }
    return TAKT_OK;
}

takt_status takt_vocabulary_read(takt_vocabulary *vocabulary, const takt_source *source,
                                 takt_budget *budget, takt_error *error) {
    *vocabulary = (takt_vocabulary){
        .path = source->path,
        .markers = {.start = TAKT_NO_TOKEN, .end = TAKT_NO_TOKEN, .unknown = TAKT_NO_TOKEN},
        .second_start = TAKT_NO_TOKEN,
        .arena = {.budget = budget},
    };
    TAKT_TRY(source->is_gguf ? takt_vocabulary_read_gguf(vocabulary, &source->gguf, error)
                             : takt_vocabulary_read_folder(vocabulary, source->path, error));
    for (size_t id = 0; id < vocabulary->token_count; id++) {
        if ((vocabulary->flags[id] & TAKT_TOKEN_ADDED) &&
            takt_spelling_ends_turn(vocabulary->spellings[id]))
            vocabulary->flags[id] |= TAKT_TOKEN_ENDS_TURN;
    }
    return check_spellings(vocabulary, error);
}

void takt_vocabulary_free(takt_vocabulary *vocabulary) {
    for (size_t i = 0; i < TAKT_DOCUMENT_COUNT; i++)
        takt_json_free(&vocabulary->documents[i]);
    takt_arena_release(&vocabulary->arena);
}
