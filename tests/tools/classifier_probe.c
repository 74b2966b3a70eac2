/* Usage: classifier_probe CLASSIFIER TEXTS [PASSES]
 * TEXTS is a JSON array. Prints what the classifier holds and its answer to each text, as JSON.
 * With passes it goes through the texts so many times, and adds the time that each pass took. */
#include <stdlib.h>

#include "base/json.h"
#include "base/os.h"
#include "classic/classifier.h"

static json_t *list_values(takt_sample_values sample) {
    json_t *values = json_array();
    for (size_t i = 0; i < sample.count; i++)
        json_array_append_new(values, json_real(sample.values[i]));
    return values;
}

static json_t *list_answers(const takt_classifier *classifier, const json_t *texts, void *scratch) {
    const char *const *labels = takt_classifier_get_info(classifier)->labels;
    json_t *answers = json_array();
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const takt_prediction prediction =
            takt_classifier_predict(classifier, takt_json_text(json_array_get(texts, i)), scratch);
        json_array_append_new(answers, json_pack("{ss sf ss}", "label", labels[prediction.label],
                                                 "confidence", (double)prediction.confidence,
                                                 "clue", prediction.clue));
    }
    return answers;
}

static json_t *time_passes(const takt_classifier *classifier, const json_t *texts, void *scratch,
                           long pass_count) {
    json_t *times = json_array();
    for (long pass = 0; pass < pass_count; pass++) {
        const uint64_t start_ns = takt_os_now_ns();
        for (size_t i = 0; i < json_array_size(texts); i++)
            takt_classifier_predict(classifier, takt_json_text(json_array_get(texts, i)), scratch);
        json_array_append_new(times, json_integer((json_int_t)(takt_os_now_ns() - start_ns)));
    }
    return times;
}

static takt_status probe(const char *path, const json_t *texts, long pass_count, takt_arena *arena,
                         takt_error *error) {
    takt_classifier *classifier = NULL;
    TAKT_TRY(takt_classifier_load(path, arena, &classifier, error));
    void *scratch = takt_arena_alloc(
        arena, takt_classifier_scratch_bytes(classifier, TAKT_MAX_RECORD_BYTES), 1);
    if (!scratch)
        return takt_fail_memory(error, "predicting");

    const takt_classifier_info *info = takt_classifier_get_info(classifier);
    json_t *result = json_object();
    json_object_set_new(result, "lengths", list_values(info->lengths));
    json_object_set_new(result, "confidences", list_values(info->confidences));
    json_object_set_new(result, "answers", list_answers(classifier, texts, scratch));
    json_object_set_new(result, "pass_ns", time_passes(classifier, texts, scratch, pass_count));
    json_dumpf(result, stdout, 0);
    json_decref(result);
    return TAKT_OK;
}

int main(int argc, char **argv) {
    json_t *texts = argc > 2 ? json_load_file(argv[2], JSON_ALLOW_NUL, NULL) : NULL;
    if (!texts)
        return 2;
    const long pass_count = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    takt_budget budget = {.limit_bytes = SIZE_MAX};
    takt_arena arena = {.budget = &budget};
    takt_error error;
    const takt_status status = probe(argv[1], texts, pass_count, &arena, &error);
    if (status != TAKT_OK)
        fprintf(stderr, "%s\n", error.message);
    takt_arena_release(&arena);
    json_decref(texts);
    return status != TAKT_OK;
}
