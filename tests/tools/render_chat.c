/* Renders chat templates for the tests: one JSON object a line on stdin, one on stdout.
 *
 * In:  template, messages (role, content, members), constants, variables, date,
 *      add_generation_prompt, continues, budget_bytes. Text that is not UTF-8 is an array of bytes.
 * Out: status, and then either message, or text, marks ('t' or 'u' for each byte) and held_bytes.
 */
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "text/chat_template.h"

/* A small stack proves that recursion is bounded. Sanitizers make frames several times larger. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { STACK_BYTES = 2048 * 1024 };
#else
enum { STACK_BYTES = 192 * 1024 };
#endif

static takt_text text_of(takt_arena *arena, const json_t *object, const char *key) {
    const json_t *json = json_object_get(object, key);
    if (!json_is_array(json))
        return takt_json_text(json);
    const size_t size = json_array_size(json);
    char *bytes = takt_arena_alloc(arena, size + 1, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)json_integer_value(json_array_get(json, i));
    return (takt_text){bytes, size};
}

static takt_chat_template read_template(takt_arena *arena, const json_t *request) {
    json_t *given = json_object_get(request, "constants");
    takt_template_constant *constants =
        takt_arena_alloc(arena, json_object_size(given), sizeof *constants);
    size_t count = 0;
    for (void *it = json_object_iter(given); it; it = json_object_iter_next(given, it)) {
        const char *name = json_object_iter_key(it);
        constants[count++] = (takt_template_constant){name, text_of(arena, given, name)};
    }
    return (takt_chat_template){text_of(arena, request, "template"), constants, count};
}

static takt_chat read_chat(takt_arena *arena, const json_t *request) {
    const json_t *given = json_object_get(request, "messages");
    const size_t count = json_array_size(given);
    takt_message *messages = takt_arena_alloc(arena, count, sizeof *messages);
    for (size_t i = 0; i < count; i++) {
        const json_t *message = json_array_get(given, i);
        messages[i] = (takt_message){.role = text_of(arena, message, "role").bytes,
                                     .content = text_of(arena, message, "content"),
                                     .members_json = text_of(arena, message, "members").bytes};
    }
    return (takt_chat){
        .struct_size = sizeof(takt_chat),
        .messages = messages,
        .message_count = count,
        .variables_json = text_of(arena, request, "variables").bytes,
        .date = text_of(arena, request, "date").bytes,
        .add_generation_prompt = json_is_true(json_object_get(request, "add_generation_prompt")),
        .flags = json_is_true(json_object_get(request, "continues")) ? TAKT_CHAT_CONTINUE : 0,
    };
}

static json_t *describe_prompt(takt_arena *arena, takt_marked_text prompt, size_t held_bytes) {
    char *marks = takt_arena_alloc(arena, prompt.size + 1, 1);
    for (size_t i = 0; i < prompt.size; i++) {
        const bool trusted = prompt.trusted ? prompt.trusted[i] : prompt.all_trusted;
        marks[i] = trusted ? 't' : 'u';
    }
    return json_pack("{s:i, s:s%, s:s, s:I}", "status", TAKT_OK, "text", prompt.bytes, prompt.size,
                     "marks", marks, "held_bytes", (json_int_t)held_bytes);
}

static json_t *answer(const json_t *request) {
    takt_budget unlimited = {.limit_bytes = SIZE_MAX};
    takt_arena own = {.budget = &unlimited};
    const takt_chat_template chat_template = read_template(&own, request);
    const takt_chat chat = read_chat(&own, request);

    const json_int_t budget_bytes = json_integer_value(json_object_get(request, "budget_bytes"));
    takt_budget budget = {.limit_bytes = (size_t)budget_bytes};
    takt_arena arena = {.budget = &budget};
    takt_marked_text prompt;
    takt_error error;
    const takt_status status =
        takt_chat_template_render(&chat_template, &chat, &arena, &prompt, &error);
    json_t *reply = status == TAKT_OK
                        ? describe_prompt(&own, prompt, arena.held_bytes)
                        : json_pack("{s:i, s:s}", "status", status, "message", error.message);
    takt_arena_release(&arena);
    takt_arena_release(&own);
    if (!reply || takt_budget_free(&budget) != budget.limit_bytes) {
        fputs("the prompt is not UTF-8, or memory is still charged to the budget\n", stderr);
        exit(EXIT_FAILURE);
    }
    return reply;
}

static void *answer_all(void *unused) {
    json_t *request = NULL;
    while ((request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL))) {
        json_t *reply = answer(request);
        json_dumpf(reply, stdout, JSON_ENSURE_ASCII);
        putchar('\n');
        json_decref(reply);
        json_decref(request);
    }
    return unused;
}

int main(void) {
    setlocale(LC_ALL, "");
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, answer_all, NULL) != 0)
        return EXIT_FAILURE;
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return EXIT_SUCCESS;
}
