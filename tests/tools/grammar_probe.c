/* Drives grammars for the test_grammar*.py files.
 *
 *   grammar_probe [MODEL]
 *
 * Each line of stdin is a JSON object, and is answered by one. Bytes travel as hexadecimal.
 *
 *   compile  format, source, budget   makes the grammar that the other commands use
 *   feed     text, piece              gives it a text, in pieces of that many bytes
 *   walk     seed, patience           writes a random text, a byte at a time
 *   masks    text, check              finds the mask before each of the text's tokens
 *   longest  text                     the longest token that the text starts with
 *   index                             what the model's index cost */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../random.h"
#include "base/json.h"
#include "text/ascii.h"
#include "text/grammar/grammar.h"

enum { MOST_TEXT_BYTES = 1024 * 1024, MOST_WALK_BYTES = 20000 };

static takt_budget unlimited = {.limit_bytes = SIZE_MAX};

typedef struct probe {
    takt_budget budget;
    takt_arena arena;
    takt_grammar *grammar;
    takt_bpe *bpe;
    takt_token_index *index;
    uint64_t *mask;
    double index_us;
    size_t index_bytes;
} probe;

static double thread_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static size_t size_in(const json_t *command, const char *key) {
    return (size_t)json_integer_value(json_object_get(command, key));
}

/* Valid until the next call. */
static takt_text bytes_in(const json_t *command, const char *key) {
    static char bytes[MOST_TEXT_BYTES];
    const takt_text hex = takt_json_member_text(command, key);
    const size_t size = takt_min(hex.size / 2, sizeof bytes);
    for (size_t i = 0; i < size; i++) {
        const char *pair = hex.bytes + 2 * i;
        bytes[i] = (char)(takt_hex_digit(pair[0]) * 16 + takt_hex_digit(pair[1]));
    }
    return (takt_text){bytes, size};
}

static json_t *hex_of(const char *bytes, size_t size) {
    static char hex[2 * MOST_WALK_BYTES + 1];
    for (size_t i = 0; i < size; i++)
        (void)snprintf(hex + 2 * i, 3, "%02x", (uint8_t)bytes[i]);
    return json_stringn(hex, 2 * size);
}

/* ---- Bytes ---- */

static json_t *compile(probe *p, const json_t *command) {
    takt_arena_release(&p->arena);
    p->budget.limit_bytes = size_in(command, "budget");
    const takt_format format = (takt_format)size_in(command, "format");
    const takt_text source = bytes_in(command, "source");
    takt_error error = {0};
    const double start = thread_us();
    const takt_status status = takt_grammar_compile(format, source, &p->arena, &p->grammar, &error);
    const double elapsed = thread_us() - start;
    const size_t charged_bytes = p->budget.limit_bytes - takt_budget_free(&p->budget);
    return json_pack("{si ss sf sI sI}", "status", status, "message", error.message, "us", elapsed,
                     "bytes", (json_int_t)p->arena.held_bytes, "charged_bytes",
                     (json_int_t)charged_bytes);
}

static json_t *feed(probe *p, const json_t *command) {
    const takt_text text = bytes_in(command, "text");
    takt_grammar_state state;
    takt_grammar_begin(p->grammar, &state);
    size_t taken = 0;
    while (taken < text.size) {
        const size_t size = takt_min(size_in(command, "piece"), text.size - taken);
        if (!takt_grammar_accept(p->grammar, &state, (takt_text){text.bytes + taken, size}))
            break;
        taken += size;
    }
    char forced[256];
    const size_t forced_size = takt_grammar_forced(p->grammar, &state, forced, sizeof forced);
    return json_pack("{sI sb sb so}", "taken", (json_int_t)taken, "may_end",
                     takt_grammar_may_end(p->grammar, &state), "must_end",
                     takt_grammar_must_end(p->grammar, &state), "forced",
                     hex_of(forced, forced_size));
}

static size_t list_next_bytes(const takt_grammar *grammar, const takt_grammar_state *state,
                              char *bytes) {
    size_t count = 0;
    takt_grammar_state trial = *state;
    for (size_t byte = 0; byte <= UINT8_MAX; byte++) {
        bytes[count] = (char)byte;
        if (takt_grammar_accept(grammar, &trial, (takt_text){&bytes[count], 1})) {
            count++;
            trial = *state;
        }
    }
    return count;
}

/* Leans to what is structural or at an edge, and once out of patience to what closes. */
static char pick_byte(const char *bytes, size_t count, bool impatient, random_state *random) {
    const char *liked = impatient ? "\"]}" : "\"]},\\u.-09dDe";
    for (size_t tries = impatient ? 6 : 2; tries > 0; tries--) {
        const char byte = liked[random_below(random, strlen(liked))];
        if (memchr(bytes, byte, count))
            return byte;
    }
    return bytes[random_below(random, count)];
}

/* What is wrong with a state that may go on with these bytes, or NULL. */
static const char *fault_in(const takt_grammar *grammar, const takt_grammar_state *state,
                            const char *bytes, size_t count) {
    const bool may_end = takt_grammar_may_end(grammar, state);
    if (count == 0 && !may_end)
        return "dead end";
    if (takt_grammar_must_end(grammar, state) != (count == 0))
        return "wrong about having to end";
    char forced;
    const bool is_forced = takt_grammar_forced(grammar, state, &forced, 1) == 1;
    if (is_forced != (count == 1 && !may_end) || (is_forced && forced != bytes[0]))
        return "wrong about forced text";
    return NULL;
}

static json_t *walk(probe *p, const json_t *command) {
    static char text[MOST_WALK_BYTES];
    const size_t patience = size_in(command, "patience");
    random_state random = {size_in(command, "seed")};
    takt_grammar_state state;
    takt_grammar_begin(p->grammar, &state);
    const char *outcome = "too long";
    size_t size = 0;
    for (; size < takt_min(sizeof text, 20 * patience); size++) {
        char bytes[UINT8_MAX + 1];
        const size_t count = list_next_bytes(p->grammar, &state, bytes);
        const char *fault = fault_in(p->grammar, &state, bytes, count);
        const bool stops = count == 0 || size >= patience || random_below(&random, 8) == 0;
        if (fault || (stops && takt_grammar_may_end(p->grammar, &state))) {
            outcome = fault ? fault : "finished";
            break;
        }
        text[size] = pick_byte(bytes, count, size >= patience, &random);
        (void)takt_grammar_accept(p->grammar, &state, (takt_text){&text[size], 1});
    }
    return json_pack("{ss so}", "outcome", outcome, "text", hex_of(text, size));
}

/* ---- Tokens ---- */

/* `long_missing` counts the wrong bits that only leave out a token of several bytes. */
static size_t count_wrong_bits(const probe *p, const takt_grammar_state *state,
                               size_t *long_missing) {
    size_t wrong = 0;
    takt_grammar_state trial = *state;
    for (size_t id = 0; id < takt_mask_words(takt_bpe_token_count(p->bpe)) * 64; id++) {
        const takt_token token = (takt_token)id;
        const takt_text text = takt_bpe_token_text(p->bpe, token);
        const bool accepted = text.size > 0 && !takt_bpe_is_control(p->bpe, token) &&
                              !takt_bpe_ends_turn(p->bpe, token) &&
                              takt_grammar_accept(p->grammar, &trial, text);
        const bool is_in_mask = p->mask[id / 64] >> id % 64 & 1;
        wrong += accepted != is_in_mask;
        *long_missing += accepted && !is_in_mask && text.size > 1;
        if (accepted)
            trial = *state;
    }
    return wrong;
}

static json_t *masks(probe *p, const json_t *command) {
    takt_text text = bytes_in(command, "text");
    json_t *times = json_array();
    size_t wrong = 0;
    size_t long_missing = 0;
    takt_grammar_state state;
    takt_grammar_begin(p->grammar, &state);
    for (;;) {
        memset(p->mask, 0x5A, takt_mask_words(takt_bpe_token_count(p->bpe)) * sizeof *p->mask);
        const double start = thread_us();
        takt_grammar_mask(p->grammar, &state, p->index, p->mask);
        json_array_append_new(times, json_real(thread_us() - start));
        if (json_is_true(json_object_get(command, "check")))
            wrong += count_wrong_bits(p, &state, &long_missing);
        const takt_token token = takt_token_index_longest(p->index, text);
        const takt_text piece = takt_bpe_token_text(p->bpe, token);
        if (piece.size == 0 || !takt_grammar_accept(p->grammar, &state, piece))
            break;
        text = (takt_text){text.bytes + piece.size, text.size - piece.size};
    }
    return json_pack("{sI sI sI so}", "wrong", (json_int_t)wrong, "long_missing",
                     (json_int_t)long_missing, "left", (json_int_t)text.size, "us", times);
}

static takt_status open_model(probe *p, const char *path, takt_arena *arena, takt_error *error) {
    takt_source source;
    takt_text tables;
    takt_status status = takt_source_open(&source, path, &unlimited, error);
    if (status == TAKT_OK)
        status = takt_bpe_build(&source, arena, &tables, error);
    takt_source_close(&source);
    TAKT_TRY(status);
    TAKT_TRY(takt_bpe_open(tables, arena, &p->bpe, error));
    const size_t words = takt_mask_words(takt_bpe_token_count(p->bpe));
    p->mask = takt_arena_alloc(arena, words, sizeof *p->mask);
    if (!p->mask)
        return takt_fail_memory(error, "a mask");

    const size_t bytes_before = arena->held_bytes;
    const double start = thread_us();
    status = takt_token_index_build(p->bpe, arena, &p->index, error);
    p->index_us = thread_us() - start;
    p->index_bytes = arena->held_bytes - bytes_before;
    return status;
}

/* ---- Commands ---- */

static json_t *answer(probe *p, const json_t *command) {
    const takt_text verb = takt_json_member_text(command, "do");
    if (takt_text_is(verb, "compile"))
        return compile(p, command);
    if (takt_text_is(verb, "feed") && p->grammar)
        return feed(p, command);
    if (takt_text_is(verb, "walk") && p->grammar)
        return walk(p, command);
    if (takt_text_is(verb, "masks") && p->grammar && p->index)
        return masks(p, command);
    if (takt_text_is(verb, "longest") && p->index)
        return json_pack("{si}", "token",
                         takt_token_index_longest(p->index, bytes_in(command, "text")));
    if (takt_text_is(verb, "index"))
        return json_pack("{sf sI}", "us", p->index_us, "bytes", (json_int_t)p->index_bytes);
    return json_object();
}

static void serve(probe *p) {
    json_t *command;
    while ((command = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL)) != NULL) {
        json_t *reply = answer(p, command);
        json_dumpf(reply, stdout, 0);
        printf("\n");
        (void)fflush(stdout);
        json_decref(reply);
        json_decref(command);
    }
}

int main(int argc, char **argv) {
    probe p = {.arena.budget = &p.budget};
    takt_arena model_arena = {.budget = &unlimited};
    takt_error error;
    const takt_status status = argc > 1 ? open_model(&p, argv[1], &model_arena, &error) : TAKT_OK;
    if (status == TAKT_OK)
        serve(&p);
    else
        (void)fprintf(stderr, "%s\n", error.message);
    takt_arena_release(&p.arena);
    takt_bpe_close(p.bpe);
    takt_arena_release(&model_arena);
    return status == TAKT_OK ? 0 : 1;
}
