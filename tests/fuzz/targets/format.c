/* Schemas, regexes, choices and calls: compiled, masked and walked.
 * Parts: the source, a byte that picks the format, and the start of an answer. */
#include "../fuzz.h"
#include "base/json.h"
#include "text/grammar/grammar.h"

enum { PATIENT_TOKENS = 12, MOST_TOKENS = 24, CHECKED_TOKENS = 24, FORCED_BYTES = 64 };

static takt_bpe *bpe;
static takt_token_index *token_index;

static void open_tokenizer(void) {
    static takt_budget unlimited = {.limit_bytes = SIZE_MAX};
    static takt_arena arena = {.budget = &unlimited};
    takt_source source;
    takt_text tables;
    fuzz_must(takt_source_open(&source, FUZZ_PROP("model"), &unlimited, &fuzz_error));
    fuzz_must(takt_bpe_build(&source, &arena, &tables, &fuzz_error));
    takt_source_close(&source);
    fuzz_must(takt_bpe_open(tables, &arena, &bpe, &fuzz_error));
    fuzz_must(takt_token_index_build(bpe, &arena, &token_index, &fuzz_error));
}

typedef struct walk {
    takt_grammar *grammar;
    takt_grammar_state state;
    uint64_t *mask;
    takt_token *allowed;
    size_t allowed_count;
    char *text;
    size_t text_size;
} walk;

static bool is_allowed(const walk *w, takt_token token) {
    return w->mask[token / 64] >> token % 64 & 1;
}

static void find_allowed(walk *w) {
    takt_grammar_mask(w->grammar, &w->state, token_index, w->mask);
    w->allowed_count = 0;
    for (takt_token token = 0; (size_t)token < takt_bpe_token_count(bpe); token++)
        if (is_allowed(w, token))
            w->allowed[w->allowed_count++] = token;
}

/* The mask against the matcher, which comes to its answer in another way. */
static void check_mask(const walk *w) {
    for (size_t i = 0; i < CHECKED_TOKENS; i++) {
        const takt_token token = (takt_token)random_below(&fuzz_random, takt_bpe_token_count(bpe));
        takt_grammar_state trial = w->state;
        const bool is_taken =
            !takt_bpe_is_control(bpe, token) &&
            takt_grammar_accept(w->grammar, &trial, takt_bpe_token_text(bpe, token));
        FUZZ_CHECK(is_taken == is_allowed(w, token));
    }
    FUZZ_CHECK(takt_grammar_must_end(w->grammar, &w->state) == (w->allowed_count == 0));
    FUZZ_CHECK(w->allowed_count > 0 || takt_grammar_may_end(w->grammar, &w->state));
}

static bool take(walk *w, takt_text piece) {
    if (!takt_grammar_accept(w->grammar, &w->state, piece))
        return false;
    memcpy(w->text + w->text_size, piece.bytes, piece.size);
    w->text_size += piece.size;
    return true;
}

/* Once out of patience, one that closes something. */
static takt_token pick_token(const walk *w, bool is_impatient) {
    for (const char *closer = "\"]}"; *closer && is_impatient; closer++) {
        const takt_token token = takt_token_index_longest(token_index, (takt_text){closer, 1});
        if (is_allowed(w, token))
            return token;
    }
    return w->allowed[random_below(&fuzz_random, w->allowed_count)];
}

/* True if it came to an end. */
static bool go_on(walk *w) {
    for (size_t count = 0; count < MOST_TOKENS; count++) {
        char forced[FORCED_BYTES];
        const size_t size = takt_grammar_forced(w->grammar, &w->state, forced, sizeof forced);
        FUZZ_CHECK(take(w, (takt_text){forced, size}));
        find_allowed(w);
        check_mask(w);
        const bool is_impatient = count >= PATIENT_TOKENS;
        if (takt_grammar_may_end(w->grammar, &w->state) && (is_impatient || w->allowed_count == 0))
            return true;
        FUZZ_CHECK(take(w, takt_bpe_token_text(bpe, pick_token(w, is_impatient))));
    }
    return false;
}

static void check_answer(takt_format format, takt_text answer) {
    FUZZ_CHECK(format == TAKT_FORMAT_CALLS || fuzz_is_utf8(answer));
    if (format != TAKT_FORMAT_JSON_SCHEMA)
        return;
    json_error_t fault;
    const size_t flags = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    json_t *value = json_loadb(answer.bytes, answer.size, flags, &fault);
    /* That is valid JSON, though not to jansson. */
    FUZZ_CHECK(value || json_error_code(&fault) == json_error_null_byte_in_key);
    json_decref(value);
}

static void walk_from(takt_grammar *grammar, takt_format format, takt_text start) {
    const size_t token_count = takt_bpe_token_count(bpe);
    const size_t step_bytes = FORCED_BYTES + takt_bpe_longest_token_bytes(bpe);
    walk w = {
        .grammar = grammar,
        .mask = fuzz_alloc(takt_mask_words(token_count), sizeof *w.mask),
        .allowed = fuzz_alloc(token_count, sizeof *w.allowed),
        .text = fuzz_alloc(start.size + MOST_TOKENS * step_bytes, 1),
    };
    takt_grammar_begin(grammar, &w.state);
    for (size_t at = 0; at < start.size; at++)
        take(&w, (takt_text){start.bytes + at, 1});
    if (go_on(&w))
        check_answer(format, (takt_text){w.text, w.text_size});
}

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    static const takt_format formats[] = {TAKT_FORMAT_JSON_SCHEMA, TAKT_FORMAT_REGEX,
                                          TAKT_FORMAT_CHOICES, TAKT_FORMAT_CALLS};
    if (!bpe)
        open_tokenizer();
    const size_t pick = parts[1].size > 0 ? (uint8_t)*parts[1].bytes : 0;
    const takt_format format = formats[pick % TAKT_COUNT(formats)];
    takt_arena arena = {.budget = &fuzz_budget};
    takt_grammar *grammar = NULL;
    if (fuzz_ok(takt_grammar_compile(format, parts[0], &arena, &grammar, &fuzz_error)))
        walk_from(grammar, format, parts[2]);
    takt_arena_release(&arena);
}
