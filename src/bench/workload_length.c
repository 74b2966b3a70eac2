/* Prompts of a given number of tokens, made with no tokenizer, so that every target gets the same
 * text. Each piece below is one token in the vocabularies of SmolLM2, Qwen2 and Llama 3. */
#include "bench/workload.h"

#include <stdio.h>
#include <xxhash.h>

#include "base/limits.h"

enum {
    MOST_PROMPTS = 16,
    MOST_TOTAL_BYTES = 8 * 1024 * 1024,
    MOST_PIECE_BYTES = 7,
    ANSWER_TOKENS = 32,
};

/* One for each prompt, so that no prompt finds another's start in a cache. */
static const char *const first_words[MOST_PROMPTS] = {
    "Water", "Power", "Light", "Time", "Air",  "Fire", "Work",  "Line",
    "Test",  "Heat",  "Oil",   "Food", "Wind", "Iron", "Night", "Road",
};

static const char *const words[] = {
    " pump",  " valve", " motor",  " belt",   " tank",  " pipe",  " steam", " filter",
    " gear",  " wheel", " cable",  " switch", " panel", " meter", " alarm", " sensor",
    " shift", " floor", " door",   " truck",  " box",   " tool",  " steel", " glass",
    " paper", " sand",  " dust",   " smoke",  " rain",  " river", " field", " bridge",
    " hot",   " cold",  " dry",    " wet",    " fast",  " slow",  " loud",  " quiet",
    " heavy", " clean", " old",    " new",    " red",   " green", " blue",  " empty",
    " start", " stop",  " open",   " close",  " turn",  " lift",  " drop",  " check",
    " fill",  " cut",   " repair", " move",   " wait",  " watch", " count", " signal",
};

/* Keeps a chat model writing until it is stopped. */
static const char *const instruction[] = {
    ".", " Write", " a", " long", " story", " with", " these", " words", ".",
};

static const char *choose_piece(size_t prompt, size_t position, size_t tokens) {
    if (position == 0)
        return first_words[prompt];
    const size_t left = tokens - position;
    const bool instruction_fits = tokens > TAKT_COUNT(instruction);
    if (instruction_fits && left <= TAKT_COUNT(instruction))
        return instruction[TAKT_COUNT(instruction) - left];
    const uint64_t seed[] = {prompt, position, tokens};
    return words[XXH3_64bits(seed, sizeof seed) % TAKT_COUNT(words)];
}

static takt_text write_prompt(char *bytes, size_t prompt, size_t tokens) {
    size_t size = 0;
    for (size_t position = 0; position < tokens; position++) {
        const takt_text piece = takt_text_of(choose_piece(prompt, position, tokens));
        memcpy(bytes + size, piece.bytes, piece.size);
        size += piece.size;
    }
    return (takt_text){bytes, size};
}

takt_status bench_workload_of_length(bench_workload *workload, size_t tokens, takt_arena *arena,
                                     takt_error *error) {
    *workload = (bench_workload){0};
    if (tokens < 1 || tokens > TAKT_MAX_WORKLOAD_INPUT_TOKENS)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "an input has from 1 to %d tokens, not %zu",
                         TAKT_MAX_WORKLOAD_INPUT_TOKENS, tokens);

    char label[32];
    snprintf(label, sizeof label, "input-%zu", tokens);
    const size_t prompt_bytes = tokens * MOST_PIECE_BYTES + 1;
    const size_t count = takt_min(MOST_PROMPTS, MOST_TOTAL_BYTES / prompt_bytes);
    const char *name = takt_arena_copy(arena, takt_text_of(label));
    bench_item *items = takt_arena_alloc(arena, count, sizeof *items);
    takt_message *messages = takt_arena_alloc(arena, count, sizeof *messages);
    char *bytes = takt_arena_alloc(arena, count, prompt_bytes);
    if (!name || !items || !messages || !bytes)
        return takt_fail_memory(error, label);

    uint64_t hash = ANSWER_TOKENS;
    for (size_t i = 0; i < count; i++) {
        const takt_text prompt = write_prompt(bytes + i * prompt_bytes, i, tokens);
        messages[i] = (takt_message){.role = "user", .content = prompt};
        items[i] = (bench_item){
            .line = i + 1,
            .messages = &messages[i],
            .message_count = 1,
            .max_tokens = ANSWER_TOKENS,
            .schema = takt_text_of(""),
        };
        hash = XXH3_64bits_withSeed(prompt.bytes, prompt.size, hash);
    }
    *workload = (bench_workload){.name = name, .hash = hash, .items = items, .count = count};
    return TAKT_OK;
}
