/* Writes a vocabulary as the tokenizer.* values of a GGUF file. GGUF can say less than
 * tokenizer.json can, and a tokenizer that would change on the way is refused. */
#include "text/bpe.h"

#include <stdio.h>

#include "text/bpe_tables.h"
#include "text/gguf_keys.h"
#include "text/splitter.h"
#include "text/vocabulary.h"

typedef struct exporter {
    takt_vocabulary *vocabulary;
    takt_bpe_tables tables;
    size_t padded_count;
    takt_gguf_writer *writer;
    takt_error *error;
} exporter;

/* ---- What GGUF cannot hold ---- */

static bool has_every_byte(const exporter *e) {
    /* UTF-8 has no other bytes, and Gemma has a plain tab where its fallback would be. */
    for (size_t byte = 0; byte <= 0xF4; byte++) {
        const char character = (char)byte;
        if (byte != 0xC0 && byte != 0xC1 && e->tables.header->byte_tokens[byte] == TAKT_NO_TOKEN &&
            takt_bpe_tables_find(&e->tables, (takt_text){&character, 1}) == TAKT_NO_TOKEN)
            return false;
    }
    return true;
}

/* LFM2 has Llama 3's pattern and may always merge, which its name in GGUF does not say. */
static bool is_like_lfm2(const takt_bpe_rules *rules) {
    return rules->byte_level && rules->splitter == TAKT_SPLITTER_LLAMA3 && !rules->whole_pieces;
}

/* The next four name what GGUF has no way to say, or return NULL. */
static const char *lost_from_byte_level(const exporter *e) {
    const takt_bpe_rules *rules = &e->vocabulary->rules;
    const takt_splitter *splitter = &takt_splitters[rules->splitter];
    if (rules->lead != TAKT_LEAD_NEVER)
        return "a ByteLevel pre-tokenizer with add_prefix_space";
    if (rules->nfc != splitter->nfc)
        return rules->nfc ? "this pre-tokenizer with NFC" : "this pre-tokenizer without NFC";
    if (rules->whole_pieces != splitter->whole_pieces && !is_like_lfm2(rules))
        return "this pre-tokenizer with ignore_merges";
    if (e->vocabulary->markers.unknown != TAKT_NO_TOKEN && !has_every_byte(e))
        return "an unk_token for bytes that have no token";
    return NULL;
}

static const char *lost_from_sentencepiece(const exporter *e) {
    const takt_bpe_rules *rules = &e->vocabulary->rules;
    if (rules->lead != TAKT_LEAD_NEVER)
        return "a Metaspace pre-tokenizer that prepends a space";
    if (rules->split_at_spaces)
        return "a Metaspace pre-tokenizer that splits";
    if (rules->nfc)
        return "SentencePiece with NFC";
    return has_every_byte(e) ? NULL : "SentencePiece without byte_fallback for every byte";
}

static const char *lost_from_added_token(const exporter *e, size_t id) {
    const takt_vocabulary *vocabulary = e->vocabulary;
    const uint8_t flags = vocabulary->flags[id];
    const takt_text spelling = vocabulary->spellings[id];
    if (flags & (TAKT_TOKEN_STRIP_LEFT | TAKT_TOKEN_STRIP_RIGHT | TAKT_TOKEN_WHOLE_WORD))
        return "an added token with lstrip, rstrip or single_word";
    if ((flags & TAKT_TOKEN_ADDED) && vocabulary->rules.byte_level &&
        !takt_text_equal(takt_string_table_get(&e->tables.texts, id), spelling))
        return "an added token that is also the byte-level spelling of another text";
    if (!(flags & TAKT_TOKEN_NORMALIZED) || !vocabulary->rules.mark_spaces)
        return NULL;
    if (vocabulary->rules.prepend_mark || memchr(spelling.bytes, ' ', spelling.size) ||
        takt_text_contains(spelling, TAKT_SPACE_MARK))
        return "an added token whose spaces are normalized";
    return NULL;
}

static const char *lost_feature(const exporter *e) {
    const takt_vocabulary *vocabulary = e->vocabulary;
    const char *lost =
        vocabulary->rules.byte_level ? lost_from_byte_level(e) : lost_from_sentencepiece(e);
    for (size_t id = 0; !lost && id < vocabulary->token_count; id++)
        lost = lost_from_added_token(e, id);
    return lost;
}

static takt_status refuse(const exporter *e, const char *feature) {
    return takt_fail(e->error, TAKT_ERR_UNSUPPORTED, "%s: GGUF cannot describe %s",
                     e->vocabulary->path, feature);
}

/* ---- Tokens and merges ---- */

/* Gemma adds tokens for runs of U+2581, which spaces reach by merging. llama.cpp prints a
 * user-defined token as it is spelled, so these are written as normal ones. */
static bool is_run_of_spaces(const takt_vocabulary *vocabulary, size_t id) {
    if (vocabulary->rules.byte_level || !(vocabulary->flags[id] & TAKT_TOKEN_IN_MODEL))
        return false;
    const takt_text spelling = vocabulary->spellings[id];
    size_t at = 0;
    while (spelling.size - at >= TAKT_SPACE_MARK_BYTES &&
           memcmp(spelling.bytes + at, TAKT_SPACE_MARK, TAKT_SPACE_MARK_BYTES) == 0)
        at += TAKT_SPACE_MARK_BYTES;
    return at == spelling.size;
}

static int32_t type_of(const takt_vocabulary *vocabulary, size_t id) {
    if (id >= vocabulary->token_count)
        return TAKT_GGUF_TOKEN_UNUSED;
    const uint8_t flags = vocabulary->flags[id];
    uint8_t byte;
    if (takt_spelling_is_byte(&vocabulary->rules, vocabulary->spellings[id], &byte))
        return TAKT_GGUF_TOKEN_BYTE;
    if (flags & TAKT_TOKEN_CONTROL)
        return TAKT_GGUF_TOKEN_CONTROL;
    if ((flags & TAKT_TOKEN_ADDED) && !is_run_of_spaces(vocabulary, id))
        return TAKT_GGUF_TOKEN_USER_DEFINED;
    return flags & TAKT_TOKEN_IN_MODEL ? TAKT_GGUF_TOKEN_NORMAL : TAKT_GGUF_TOKEN_UNUSED;
}

static void put_tokens(const exporter *e) {
    const takt_vocabulary *vocabulary = e->vocabulary;
    takt_gguf_put_array(e->writer, TAKT_GGUF_TOKENS_KEY, TAKT_GGUF_STRING, e->padded_count);
    for (size_t id = 0; id < vocabulary->token_count; id++)
        takt_gguf_put_string_item(e->writer, vocabulary->spellings[id]);
    for (size_t id = vocabulary->token_count; id < e->padded_count; id++) {
        char filler[32];
        (void)snprintf(filler, sizeof filler, "[PAD%zu]", id);
        takt_gguf_put_string_item(e->writer, takt_text_of(filler));
    }

    takt_gguf_put_array(e->writer, TAKT_GGUF_TYPES_KEY, TAKT_GGUF_I32, e->padded_count);
    for (size_t id = 0; id < e->padded_count; id++) {
        const int32_t type = type_of(vocabulary, id);
        takt_gguf_put_bytes(e->writer, &type, sizeof type);
    }
}

static takt_status put_merges(const exporter *e) {
    const takt_vocabulary *vocabulary = e->vocabulary;
    takt_gguf_put_array(e->writer, TAKT_GGUF_MERGES_KEY, TAKT_GGUF_STRING, vocabulary->merge_count);
    for (size_t i = 0; i < vocabulary->merge_count; i++) {
        const takt_text left = vocabulary->merges[i].left;
        const takt_text right = vocabulary->merges[i].right;
        if (memchr(left.bytes, ' ', left.size) || memchr(right.bytes, ' ', right.size))
            return refuse(e, "a merge of tokens that hold plain spaces");
        char pair[2 * TAKT_MAX_TOKEN_BYTES + 1];
        memcpy(pair, left.bytes, left.size);
        pair[left.size] = ' ';
        memcpy(pair + left.size + 1, right.bytes, right.size);
        takt_gguf_put_string_item(e->writer, (takt_text){pair, left.size + 1 + right.size});
    }
    return TAKT_OK;
}

/* A token scores by its first merge. With scores any two tokens that spell a third will merge, so
 * this is false unless all those merges are listed, as they are in a converted SentencePiece. */
static bool score_token(const exporter *e, size_t id, float *score) {
    const takt_text text = takt_string_table_get(&e->tables.texts, id);
    uint32_t rank = TAKT_MAX_MERGES;
    const bool merges = takt_bpe_tables_find(&e->tables, text) == (takt_token)id;
    for (size_t cut = 1; merges && cut < text.size; cut++) {
        const takt_token left = takt_bpe_tables_find(&e->tables, (takt_text){text.bytes, cut});
        const takt_token right =
            takt_bpe_tables_find(&e->tables, (takt_text){text.bytes + cut, text.size - cut});
        if (left == TAKT_NO_TOKEN || right == TAKT_NO_TOKEN)
            continue;
        const takt_merge *merge = takt_bpe_tables_find_merge(&e->tables, left, right);
        if (merge)
            rank = (uint32_t)takt_min(rank, merge->rank);
        else if (!(e->tables.flags[id] & TAKT_TOKEN_ADDED))
            return false;
    }
    *score = -(float)rank;
    return true;
}

static takt_status put_scores(const exporter *e) {
    takt_gguf_put_array(e->writer, TAKT_GGUF_SCORES_KEY, TAKT_GGUF_F32, e->padded_count);
    for (size_t id = 0; id < e->padded_count; id++) {
        float score = -(float)TAKT_MAX_MERGES;
        if (id < e->vocabulary->token_count && !score_token(e, id, &score))
            return refuse(e, "SentencePiece-style merges that do not follow from scores");
        takt_gguf_put_bytes(e->writer, &score, sizeof score);
    }
    return TAKT_OK;
}

/* ---- Special tokens ---- */

/* GGUF has one id for a role and for the marker that goes with it. */
static bool share_id(takt_token *role, takt_token marker) {
    if (*role == TAKT_NO_TOKEN)
        *role = marker;
    return marker == TAKT_NO_TOKEN || marker == *role;
}

static bool ends_turn_by_id(const takt_vocabulary *vocabulary, size_t id) {
    const uint8_t flags = vocabulary->flags[id];
    const bool by_spelling =
        (flags & TAKT_TOKEN_ADDED) && takt_spelling_ends_turn(vocabulary->spellings[id]);
    return (flags & TAKT_TOKEN_ENDS_TURN) && !by_spelling;
}

/* Readers know the usual endings by their spelling, which leaves these keys for the others. */
static takt_status put_turn_endings(const exporter *e, takt_token eos) {
    const char *const keys[] = {
        takt_role_names[TAKT_ROLE_EOS].gguf_key,
        TAKT_GGUF_EOT_KEY,
        TAKT_GGUF_EOM_KEY,
    };
    size_t used = eos == TAKT_NO_TOKEN ? 0 : 1;
    for (size_t id = 0; id < e->vocabulary->token_count; id++) {
        if ((takt_token)id == eos || !ends_turn_by_id(e->vocabulary, id))
            continue;
        if (used == TAKT_COUNT(keys))
            return refuse(e, "more than three unusual end-of-turn tokens");
        takt_gguf_put_u32(e->writer, keys[used++], (uint32_t)id);
    }
    return TAKT_OK;
}

static takt_status put_roles(const exporter *e) {
    const takt_vocabulary *vocabulary = e->vocabulary;
    const takt_bpe_markers *markers = &vocabulary->markers;
    takt_token ids[TAKT_ROLE_COUNT];
    for (size_t role = 0; role < TAKT_ROLE_COUNT; role++)
        ids[role] = takt_vocabulary_find(vocabulary, vocabulary->roles[role]);
    takt_token start = markers->start;
    if (vocabulary->second_start != TAKT_NO_TOKEN) {
        takt_gguf_put_u32(e->writer, TAKT_GGUF_FIRST_START_KEY, (uint32_t)start);
        takt_gguf_put_u32(e->writer, TAKT_GGUF_SECOND_START_KEY,
                          (uint32_t)vocabulary->second_start);
        start = TAKT_NO_TOKEN;
    }
    if (!share_id(&ids[TAKT_ROLE_BOS], start) || !share_id(&ids[TAKT_ROLE_EOS], markers->end))
        return refuse(e, "a post-processor that adds other tokens than bos_token and eos_token");
    if (ids[TAKT_ROLE_UNK] == TAKT_NO_TOKEN)
        ids[TAKT_ROLE_UNK] = markers->unknown;

    for (size_t role = 0; role < TAKT_ROLE_COUNT; role++) {
        if (ids[role] != TAKT_NO_TOKEN)
            takt_gguf_put_u32(e->writer, takt_role_names[role].gguf_key, (uint32_t)ids[role]);
    }
    takt_gguf_put_bool(e->writer, TAKT_GGUF_ADD_BOS_KEY, start != TAKT_NO_TOKEN);
    takt_gguf_put_bool(e->writer, TAKT_GGUF_ADD_EOS_KEY, markers->end != TAKT_NO_TOKEN);
    return put_turn_endings(e, ids[TAKT_ROLE_EOS]);
}

static const char *pre_name(const takt_bpe_rules *rules) {
    if (is_like_lfm2(rules))
        return "lfm2";
    return rules->byte_level ? takt_splitters[rules->splitter].gguf_names[0] : "default";
}

static takt_status put_vocabulary(exporter *e) {
    takt_vocabulary *vocabulary = e->vocabulary;
    const takt_bpe_rules *rules = &vocabulary->rules;
    if (vocabulary->token_count > e->padded_count)
        return takt_fail(e->error, TAKT_ERR_FORMAT, "%s has %zu tokens, but the model has only %zu",
                         vocabulary->path, vocabulary->token_count, e->padded_count);

    /* Building the tables checks the vocabulary, and lets us look tokens up. */
    takt_text block;
    TAKT_TRY(takt_vocabulary_build(vocabulary, &vocabulary->arena, &block, e->error));
    const takt_bpe_header *header = (const takt_bpe_header *)block.bytes;
    takt_bpe_tables_lay_out(&e->tables, (void *)block.bytes, &header->counts);
    const char *lost = lost_feature(e);
    if (lost)
        return refuse(e, lost);

    const char *model = rules->byte_level ? "gpt2" : "llama";
    takt_gguf_put_string(e->writer, TAKT_GGUF_MODEL_KEY, takt_text_of(model));
    takt_gguf_put_string(e->writer, TAKT_GGUF_PRE_KEY, takt_text_of(pre_name(rules)));
    if (is_like_lfm2(rules))
        takt_gguf_put_bool(e->writer, TAKT_GGUF_WHOLE_PIECES_KEY, false);
    takt_gguf_put_bool(e->writer, TAKT_GGUF_SPACE_PREFIX_KEY, rules->prepend_mark);
    put_tokens(e);
    TAKT_TRY(rules->byte_level ? put_merges(e) : put_scores(e));
    if (vocabulary->chat_template.size > 0)
        takt_gguf_put_string(e->writer, TAKT_GGUF_TEMPLATE_KEY, vocabulary->chat_template);
    return put_roles(e);
}

takt_status takt_bpe_write_gguf(const takt_source *source, size_t vocabulary_tokens,
                                takt_budget *budget, takt_gguf_writer *writer, takt_error *error) {
    if (source->is_gguf)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "%s already has its tokenizer in GGUF form",
                         source->path);
    takt_vocabulary vocabulary;
    exporter e = {
        .vocabulary = &vocabulary,
        .padded_count = vocabulary_tokens,
        .writer = writer,
        .error = error,
    };
    takt_status status = takt_vocabulary_read(&vocabulary, source, budget, error);
    if (status == TAKT_OK)
        status = put_vocabulary(&e);
    takt_vocabulary_free(&vocabulary);
    return status;
}
