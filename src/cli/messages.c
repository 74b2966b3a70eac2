#include "cli/messages.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/os.h"

#define READING "reading the messages"

/* Members that takt_message has no field for reach the template as JSON. */
static takt_status keep_other_members(takt_message *message, const json_t *object,
                                      takt_arena *arena, takt_error *error) {
    if (json_object_size(object) == 0)
        return TAKT_OK;
    const size_t size = json_dumpb(object, NULL, 0, JSON_COMPACT);
    char *members = takt_arena_alloc(arena, size + 1, 1);
    if (!members)
        return takt_fail_memory(error, READING);
    json_dumpb(object, members, size, JSON_COMPACT);
    message->members_json = members;
    return TAKT_OK;
}

static takt_status read_message(takt_message *message, json_t *object, size_t number,
                                takt_arena *arena, takt_error *error) {
    const json_t *role = json_object_get(object, "role");
    if (!json_is_string(role))
        return takt_fail(error, TAKT_ERR_FORMAT, "message %zu needs a \"role\" that is a string",
                         number);
    message->role = takt_arena_copy(arena, takt_json_text(role));
    json_object_del(object, "role");

    /* Content that is null, or a list of parts, is left for the template to make sense of. */
    const json_t *content = json_object_get(object, "content");
    if (!content && json_object_size(object) == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "message %zu has no \"content\"", number);
    message->content = takt_text_of("");
    if (json_is_string(content)) {
        message->content = takt_json_text(content);
        message->content.bytes = takt_arena_copy(arena, message->content);
        json_object_del(object, "content");
    }
    if (!message->role || !message->content.bytes)
        return takt_fail_memory(error, READING);
    return keep_other_members(message, object, arena, error);
}

/* The counted parser takes only objects, so the array goes in as a member of one. Its name is
 * random, since text that went on to give the same member again would pass for an array. */
static takt_status parse_array(cli_messages *messages, takt_text text, json_t **array,
                               takt_error *error) {
    char name[sizeof "0123456789abcdef"];
    snprintf(name, sizeof name, "%016" PRIx64, takt_os_random());
    const size_t size = strlen("{\"\":}") + strlen(name) + text.size;
    char *wrapped = takt_arena_alloc(&messages->arena, size + 1, 1);
    if (!wrapped)
        return takt_fail_memory(error, READING);
    snprintf(wrapped, size + 1, "{\"%s\":%.*s}", name, (int)text.size, text.bytes);
    TAKT_TRY(takt_json_parse(&messages->json, (takt_text){wrapped, size}, "the list of messages",
                             messages->arena.budget, error));
    *array = json_object_get(messages->json.root, name);
    if (!json_is_array(*array) || json_object_size(messages->json.root) != 1)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "the messages must be a JSON array, such as [{\"role\": \"user\", "
                         "\"content\": \"Hi\"}]");
    return TAKT_OK;
}

takt_status cli_messages_parse(cli_messages *messages, takt_text text, takt_budget *budget,
                               takt_error *error) {
    *messages = (cli_messages){.arena = {.budget = budget}};
    json_t *array = NULL;
    TAKT_TRY(parse_array(messages, text, &array, error));
    messages->count = json_array_size(array);
    messages->items = takt_arena_alloc(&messages->arena, messages->count, sizeof(takt_message));
    if (!messages->items)
        return takt_fail_memory(error, READING);
    for (size_t i = 0; i < messages->count; i++)
        TAKT_TRY(read_message(&messages->items[i], json_array_get(array, i), i + 1,
                              &messages->arena, error));
    return TAKT_OK;
}

void cli_messages_free(cli_messages *messages) {
    takt_json_free(&messages->json);
    takt_arena_release(&messages->arena);
}
