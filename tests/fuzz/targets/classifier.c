/* Classifier files, loaded and predicting. Parts: the file, and a text. */
#include <xxhash.h>

#include "../fuzz.h"
#include "classic/linear_model.h"

/* These files pass from hand to hand, so a right checksum must earn them no trust. */
static takt_text with_checksum(takt_text file) {
    if (file.size < sizeof(uint64_t) || random_below(&fuzz_random, 64) == 0)
        return file;
    const size_t size = file.size - sizeof(uint64_t);
    const uint64_t checksum = XXH3_64bits(file.bytes, size);
    char *bytes = memcpy(fuzz_alloc(file.size, 1), file.bytes, size);
    memcpy(bytes + size, &checksum, sizeof checksum);
    return (takt_text){bytes, file.size};
}

static void predict(const takt_classifier *classifier, takt_text text) {
    const takt_classifier_info *info = takt_classifier_get_info(classifier);
    void *scratch = fuzz_alloc(takt_classifier_scratch_bytes(classifier, text.size), 1);
    const takt_prediction first = takt_classifier_predict(classifier, text, scratch);
    FUZZ_CHECK(first.label < info->label_count);
    FUZZ_CHECK(takt_is_classifier_label(takt_text_of(info->labels[first.label])));
    FUZZ_CHECK(first.confidence > 0 && first.confidence <= 1);
    FUZZ_CHECK(fuzz_is_utf8(takt_text_of(first.clue)) && !strchr(first.clue, '\n'));

    /* The first has left the scratch fit for use. */
    const takt_prediction second = takt_classifier_predict(classifier, text, scratch);
    FUZZ_CHECK(second.label == first.label && second.confidence == first.confidence);
}

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    const char *path = fuzz_write("classifier", with_checksum(parts[0]));
    takt_arena arena = {.budget = &fuzz_budget};
    takt_classifier *classifier = NULL;
    if (fuzz_ok(takt_classifier_load(path, &arena, &classifier, &fuzz_error)) &&
        fuzz_is_utf8(parts[1]))
        predict(classifier, parts[1]);
    takt_arena_release(&arena);
}
