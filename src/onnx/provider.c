#include "onnx/provider.h"

#include "base/json.h"

#define LONG_NAME_END "ExecutionProvider"

/* A provider has up to three spellings. One that is not here goes by its long name. */
typedef struct spelling {
    const char *shown;
    const char *listed; /* Before LONG_NAME_END. */
    const char *appended;
} spelling;

static const spelling spellings[] = {
    {"Azure", "Azure", "AZURE"},
    {"DirectML", "Dml", "DML"},
    {"OpenVINO", "OpenVINO", "OpenVINO"},
    {"QNN", "QNN", "QNN"},
    {"SNPE", "SNPE", "SNPE"},
    {"TensorRT", "Tensorrt", NULL},
    {"VitisAI", "VitisAI", "VitisAI"},
    {"WebGPU", "WebGpu", "WebGPU"},
    {"XNNPACK", "Xnnpack", "XNNPACK"},
};

static const spelling *find_spelling(const char *name) {
    for (size_t i = 0; i < TAKT_COUNT(spellings); i++)
        if (takt_equal_in_any_case(name, spellings[i].listed) ||
            takt_equal_in_any_case(name, spellings[i].shown))
            return &spellings[i];
    return NULL;
}

static void shorten(char *name, size_t capacity, const char *given) {
    size_t size = strlen(given);
    const size_t end_size = strlen(LONG_NAME_END);
    if (size > end_size && takt_equal_in_any_case(given + size - end_size, LONG_NAME_END))
        size -= end_size;
    (void)snprintf(name, capacity, "%.*s", (int)takt_min(size, capacity - 1), given);
    const spelling *known = find_spelling(name);
    if (known)
        (void)snprintf(name, capacity, "%s", known->shown);
}

takt_status takt_provider_choose(takt_provider *provider, const takt_ort *ort, const char *wanted,
                                 takt_error *error) {
    *provider = (takt_provider){0};
    char wanted_name[sizeof provider->name];
    shorten(wanted_name, sizeof wanted_name, wanted ? wanted : "CPU");

    char **listed = NULL;
    int count = 0;
    TAKT_ORT_TRY(ort, GetAvailableProviders(&listed, &count), error);
    for (int i = 0; i < count; i++) {
        char name[sizeof provider->name];
        shorten(name, sizeof name, listed[i]);
        takt_append_name(provider->choices, sizeof provider->choices, name);
        if (takt_equal_in_any_case(name, wanted_name))
            memcpy(provider->name, name, strlen(name) + 1);
    }
    TAKT_ORT_TRY(ort, ReleaseAvailableProviders(listed, count), error);

    if (!provider->name[0])
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "this build of ONNX Runtime %s has no execution provider \"%s\", only %s",
                         ort->version, wanted_name, provider->choices);
    return TAKT_OK;
}

bool takt_provider_is_cpu(const char *name) {
    return !name || takt_equal_in_any_case(name, "CPU") ||
           takt_equal_in_any_case(name, "CPU" LONG_NAME_END);
}

typedef struct setting_list {
    const char *keys[TAKT_MAX_PROVIDER_OPTIONS];
    const char *values[TAKT_MAX_PROVIDER_OPTIONS];
    size_t count;
} setting_list;

static takt_status list_settings(setting_list *list, json_t *object, takt_error *error) {
    if (json_object_size(object) > TAKT_MAX_PROVIDER_OPTIONS)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "there are %zu provider options, and the limit is %d",
                         json_object_size(object), TAKT_MAX_PROVIDER_OPTIONS);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        if (!json_is_string(value))
            return takt_fail(error, TAKT_ERR_ARGUMENT, "the provider option \"%s\" is not a string",
                             key);
        list->keys[list->count] = key;
        list->values[list->count++] = json_string_value(value);
    }
    return TAKT_OK;
}

static ort_fault *append_with_object(const ort_provider_calls *calls, const setting_list *list,
                                     ort_options *options) {
    ort_provider_settings *settings = NULL;
    ort_fault *fault = calls->create(&settings);
    if (fault)
        return fault;
    fault = calls->update(settings, list->keys, list->values, list->count);
    if (!fault)
        fault = calls->append(options, settings);
    calls->release(settings);
    return fault;
}

static ort_fault *append(const takt_provider *provider, const ort_table *call,
                         const setting_list *list, ort_options *options) {
    if (strcmp(provider->name, "CUDA") == 0)
        return append_with_object(&call->cuda, list, options);
    if (strcmp(provider->name, "TensorRT") == 0)
        return append_with_object(&call->tensorrt, list, options);

    char long_name[sizeof provider->name + sizeof LONG_NAME_END];
    (void)snprintf(long_name, sizeof long_name, "%s" LONG_NAME_END, provider->name);
    const spelling *known = find_spelling(provider->name);
    return call->SessionOptionsAppendExecutionProvider(options, known ? known->appended : long_name,
                                                       list->keys, list->values, list->count);
}

static takt_status apply(const takt_provider *provider, const takt_ort *ort, json_t *settings,
                         ort_options *options, takt_error *error) {
    setting_list list = {0};
    TAKT_TRY(list_settings(&list, settings, error));
    if (takt_provider_is_cpu(provider->name) && list.count > 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the CPU provider takes no options, but was given \"%s\"", list.keys[0]);
    if (takt_provider_is_cpu(provider->name))
        return TAKT_OK;

    TAKT_ORT_TRY(ort, AddSessionConfigEntry(options, "session.disable_cpu_ep_fallback", "1"),
                 error);
    char doing[sizeof provider->name + 8];
    (void)snprintf(doing, sizeof doing, "use %s", provider->name);
    return takt_ort_check(ort, append(provider, ort->call, &list, options), doing, error);
}

takt_status takt_provider_apply(const takt_provider *provider, const takt_ort *ort,
                                const char *settings_json, takt_budget *budget,
                                ort_options *options, takt_error *error) {
    takt_json settings = {0};
    if (settings_json)
        TAKT_TRY(takt_json_parse(&settings, takt_text_of(settings_json),
                                 "the text of the provider options", budget, error));
    const takt_status status = apply(provider, ort, settings.root, options, error);
    takt_json_free(&settings);
    return status;
}
