#include "tasks/prompt.h"

/* With NULL bytes it only measures. */
typedef struct writer {
    char *bytes;
    size_t size;
} writer;

static void put(writer *out, const char *string) {
    const size_t size = strlen(string);
    if (out->bytes)
        memcpy(out->bytes + out->size, string, size);
    out->size += size;
}

/* takt adds no words of its own, so that a task can be wholly in any language. */
static void put_system_message(writer *out, const takt_spec *spec) {
    if (spec->instruction) {
        put(out, spec->instruction);
        put(out, "\n\n");
    }
    if (spec->label_count == 0)
        put(out, spec->check.source);
    for (size_t label = 0; label < spec->label_count; label++) {
        put(out, label > 0 ? "\n- " : "- ");
        put(out, spec->labels[label]);
        if (spec->descriptions && spec->descriptions[label]) {
            put(out, ": ");
            put(out, spec->descriptions[label]);
        }
    }
}

static void add_message(takt_prompt *prompt, const char *role, const char *content) {
    prompt->messages[prompt->count++] = (takt_message){role, takt_text_of(content)};
    prompt->bytes += strlen(content);
}

bool takt_prompt_build(takt_prompt *prompt, const takt_spec *spec, takt_arena *arena) {
    const size_t example_count = takt_min(spec->example_count, spec->prompt_examples);
    writer measure = {0};
    put_system_message(&measure, spec);
    writer system = {takt_arena_alloc(arena, measure.size + 1, 1)};
    *prompt = (takt_prompt){takt_arena_alloc(arena, 2 * example_count + 1, sizeof(takt_message))};
    if (!system.bytes || !prompt->messages)
        return false;

    put_system_message(&system, spec);
    add_message(prompt, "system", system.bytes);
    for (size_t i = 0; i < example_count; i++) {
        add_message(prompt, "user", spec->examples[i].text);
        add_message(prompt, "assistant", spec->examples[i].answer);
    }
    return true;
}
