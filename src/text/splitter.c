#include "text/splitter.h"

/* Oniguruma's \s and \S. PCRE2's own also count U+180E as a space. */
#define SPACES    "\\t-\\r\\x{85}\\p{Z}"
#define SPACE     "[" SPACES "]"
#define NOT_SPACE "[^" SPACES "]"

#define CONTRACTION "'s|'t|'re|'ve|'m|'ll|'d"

/* clang-format off */
#define GPT2_PATTERN(number, not_space)                                                            \
    CONTRACTION                                                                                    \
    "| ?\\p{L}+"                                                                                   \
    "|" number                                                                                     \
    "| ?[^" SPACES "\\p{L}\\p{N}]+"                                                                \
    "|" SPACE "+(?!" not_space ")"                                                                 \
    "|" SPACE "+"

#define LLAMA3_PATTERN(letter, letters, number, space, spaces, not_space)                          \
    "(?i:" CONTRACTION ")"                                                                         \
    "|[^\\r\\n\\p{L}\\p{N}]?" letter "+"                                                           \
    "|" number                                                                                     \
    "| ?[^" spaces letters "\\p{N}]+[\\r\\n]*"                                                     \
    "|" space "*[\\r\\n]+"                                                                         \
    "|" space "+(?!" not_space ")"                                                                 \
    "|" space "+"
/* clang-format on */

#define IN_BOTH_DIALECTS(letter, letters, number)                                                  \
    .json_pattern = LLAMA3_PATTERN(letter, letters, number, "\\s", "\\s", "\\S"),                  \
    .pattern = LLAMA3_PATTERN(letter, letters, number, SPACE, SPACES, NOT_SPACE)

const takt_splitter takt_splitters[TAKT_SPLITTER_COUNT] = {
    [TAKT_SPLITTER_GPT2] =
        {
            .gguf_names = {"gpt-2", "phi-2"},
            .pattern = GPT2_PATTERN(" ?\\p{N}+", NOT_SPACE),
        },
    /* Digits are cut out singly before GPT-2's pattern runs, so to a run of spaces a digit looks
     * like the end of the text. */
    [TAKT_SPLITTER_SMOLLM] =
        {
            .gguf_names = {"smollm", "starcoder", "refact"},
            .pattern = GPT2_PATTERN("\\p{N}", "[^" SPACES "\\p{N}]"),
        },
    [TAKT_SPLITTER_LLAMA3] =
        {
            .gguf_names = {"llama-bpe", "llama3", "llama-v3", "lfm2"},
            IN_BOTH_DIALECTS("\\p{L}", "\\p{L}", "\\p{N}{1,3}"),
            .whole_pieces = true,
            .start_marker = true,
        },
    [TAKT_SPLITTER_QWEN2] =
        {
            .gguf_names = {"qwen2", "deepseek-r1-qwen"},
            IN_BOTH_DIALECTS("\\p{L}", "\\p{L}", "\\p{N}"),
            .nfc = true,
        },
    [TAKT_SPLITTER_QWEN35] =
        {
            .gguf_names = {"qwen35"},
            IN_BOTH_DIALECTS("[\\p{L}\\p{M}]", "\\p{L}\\p{M}", "\\p{N}"),
            .nfc = true,
        },
};

static void *arena_malloc(size_t bytes, void *arena) {
    return takt_arena_alloc(arena, bytes, 1);
}

static void arena_free(void *room, void *arena) {
    (void)room;
    (void)arena;
}

pcre2_general_context *takt_pcre2_memory(takt_arena *arena) {
    return pcre2_general_context_create(arena_malloc, arena_free, arena);
}

pcre2_code *takt_splitter_compile(const takt_splitter *splitter, takt_arena *arena) {
    pcre2_general_context *memory = takt_pcre2_memory(arena);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    if (!context)
        return NULL;
    int fault;
    size_t fault_offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)splitter->pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_ANCHORED, &fault, &fault_offset, context);
    /* Where the system forbids generated code, PCRE2 interprets, with the same results. */
    if (code)
        (void)pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return code;
}

bool takt_split_begin(takt_split_state *state, const pcre2_code *code, takt_arena *arena) {
    pcre2_general_context *memory = takt_pcre2_memory(arena);
    if (!memory)
        return false;
    *state = (takt_split_state){
        .code = code,
        .match = pcre2_match_data_create(1, memory),
        .context = pcre2_match_context_create(memory),
    };
    if (!state->match || !state->context)
        return false;
    /* The patterns repeat only single characters, so they need no stack and their time is linear.
     * The default limit would only refuse a very long run of spaces. */
    pcre2_set_match_limit(state->context, UINT32_MAX);
    return true;
}

bool takt_split_next(takt_split_state *state, takt_text text, size_t start, size_t *end) {
    if (pcre2_match(state->code, (PCRE2_SPTR)text.bytes, text.size, start, PCRE2_NO_UTF_CHECK,
                    state->match, state->context) < 0)
        return false;
    *end = pcre2_get_ovector_pointer(state->match)[1];
    return true;
}
