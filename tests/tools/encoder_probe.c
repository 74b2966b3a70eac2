/* Drives an encoder for the tests. Usage: encoder_probe PATH OPTIONS, with the options as JSON.
 * It prints a line of JSON on the load, and then one for each line of its input, which is a text in
 * hexadecimal. With the option "tokens", it only tokenizes. */
#include <stdlib.h>

#include "engine/runtime.h"
#include "onnx/text_reader.h"

enum { MOST_BYTES = 256 * 1024, MOST_VALUES = 4096 };

static void print(json_t *object) {
    json_dumpf(object, stdout, JSON_COMPACT);
    json_decref(object);
    printf("\n");
    (void)fflush(stdout);
}

static json_t *describe_error(const takt_error *error) {
    return json_pack("{s:s, s:s}", "status", takt_status_text(error->status), "error",
                     error->message);
}

static bool read_text(takt_text *text) {
    static char line[2 * MOST_BYTES + 2];
    if (!fgets(line, sizeof line, stdin))
        return false;
    *text = (takt_text){line, strcspn(line, "\r\n") / 2};
    for (size_t i = 0; i < text->size; i++) {
        const char digits[] = {line[2 * i], line[2 * i + 1], '\0'};
        line[i] = (char)strtol(digits, NULL, 16);
    }
    return true;
}

static json_t *tokenize(const takt_text_reader *reader, takt_text text) {
    static takt_token tokens[MOST_BYTES];
    takt_token_list list = {.tokens = tokens, .capacity = TAKT_COUNT(tokens)};
    takt_budget budget = {.limit_bytes = takt_text_reader_scratch_bytes(text.size)};
    takt_arena scratch = {.budget = &budget};
    takt_error error;
    const takt_status status = takt_text_reader_encode(reader, text, &scratch, &list, &error);
    takt_arena_release(&scratch);
    if (status != TAKT_OK)
        return describe_error(&error);
    json_t *ids = json_array();
    for (size_t i = 0; i < takt_min(list.count, list.capacity); i++)
        json_array_append_new(ids, json_integer(tokens[i]));
    return ids;
}

static void run_tokenizer(takt_runtime *runtime, const char *folder) {
    takt_arena arena = {.budget = &runtime->budget};
    takt_text_reader reader;
    takt_error error;
    const bool is_open = takt_text_reader_open(&reader, folder, &arena, &error) == TAKT_OK;
    print(is_open ? json_object() : describe_error(&error));
    for (takt_text text; is_open && read_text(&text);)
        print(tokenize(&reader, text));
    takt_text_reader_close(&reader);
    takt_arena_release(&arena);
}

static json_t *describe(const takt_encoder_info *info) {
    json_t *labels = info->labels ? json_array() : json_null();
    for (size_t i = 0; info->labels && i < info->dimensions; i++)
        json_array_append_new(labels, json_string(info->labels[i]));
    return json_pack("{s:s, s:s, s:o, s:i, s:i, s:I}", "provider", info->provider, "version",
                     info->runtime_version, "labels", labels, "dimensions", (int)info->dimensions,
                     "max_tokens", (int)info->max_tokens, "memory_bytes",
                     (json_int_t)info->memory_bytes);
}

static json_t *encode(takt_encoder *encoder, takt_text text) {
    static float values[MOST_VALUES];
    uint32_t tokens = 0;
    takt_error error;
    const uint64_t start_ns = takt_os_now_ns();
    if (takt_encoder_run(encoder, text, values, MOST_VALUES, &tokens, &error) != TAKT_OK)
        return describe_error(&error);
    const double ms = takt_milliseconds(takt_os_now_ns() - start_ns);
    json_t *list = json_array();
    for (size_t i = 0; i < takt_encoder_get_info(encoder)->dimensions; i++)
        json_array_append_new(list, json_real(values[i]));
    return json_pack("{s:o, s:i, s:f, s:I}", "values", list, "tokens", (int)tokens, "ms", ms,
                     "resident_bytes", (json_int_t)takt_os_resident_bytes());
}

static uint64_t number_in(const json_t *given, const char *key, uint64_t otherwise) {
    const json_t *value = json_object_get(given, key);
    return value ? (uint64_t)json_integer_value(value) : otherwise;
}

static void run_encoder(takt_runtime *runtime, const char *path, const json_t *given) {
    takt_encoder_options options;
    takt_encoder_options_init(&options, sizeof options);
    options.max_tokens = (uint32_t)number_in(given, "max_tokens", options.max_tokens);
    options.threads = (uint32_t)number_in(given, "threads", options.threads);
    options.pooling = (takt_pooling)number_in(given, "pooling", options.pooling);
    options.provider = json_string_value(json_object_get(given, "provider"));
    options.provider_options_json = json_string_value(json_object_get(given, "provider_options"));
    options.library = json_string_value(json_object_get(given, "library"));

    takt_encoder *encoder = NULL;
    takt_error error;
    takt_encoder_load(runtime, path, &options, &encoder, &error);
    print(encoder ? describe(takt_encoder_get_info(encoder)) : describe_error(&error));
    for (takt_text text; encoder && read_text(&text);)
        print(encode(encoder, text));
    takt_encoder_free(encoder);
}

int main(int argc, char **argv) {
    json_t *given = argc == 3 ? json_loads(argv[2], 0, NULL) : NULL;
    takt_runtime_options options;
    takt_runtime_options_init(&options, sizeof options);
    options.threads = 1;
    options.memory_bytes = number_in(given, "memory_bytes", 0);
    options.host_bytes = takt_os_resident_bytes();
    options.cpus = json_string_value(json_object_get(given, "cpus"));
    options.cpu_priority = (takt_cpu_priority)number_in(given, "cpu_priority", 0);
    takt_runtime *runtime = NULL;
    if (!given || takt_runtime_create(&options, &runtime, NULL) != TAKT_OK)
        return 2;

    if (json_object_get(given, "tokens"))
        run_tokenizer(runtime, argv[1]);
    else
        run_encoder(runtime, argv[1], given);
    const bool gave_all_back = runtime->budget.used_bytes == 0;
    takt_runtime_free(runtime);
    json_decref(given);
    return gave_all_back ? 0 : 3;
}
