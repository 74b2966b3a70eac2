/* A classifier's file is refused unless it is sound, and no text or thread upsets a prediction. */
#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>
#include <utf8proc.h>
#include <xxhash.h>

#include "../random.h"
#include "../unit_test.h"
#include "base/os.h"
#include "classic/linear_model.h"
#include "classic/ngrams.h"

enum { LABELS = 3, FEATURES = 64, MOST_TEXT_BYTES = 64, MOST_FILE_BYTES = 4096, THREADS = 4 };

static const char known_text[] = "the pump is leaking oil, 水泵漏油";
static char path[] = "/tmp/takt-classifier-XXXXXX";
static takt_budget budget = {.limit_bytes = SIZE_MAX};
static takt_arena arena = {.budget = &budget};
static takt_error error;

/* All that a classifier points to. */
typedef struct parts {
    takt_classifier classifier;
    const char *labels[LABELS];
    uint64_t keys[FEATURES];
    float rarities[FEATURES];
    int16_t weights[FEATURES * LABELS];
    float biases[LABELS];
    float lengths[2];
    float confidences[2];
} parts;

/* Keeps the keys ascending, and each of them once. */
static void insert_key(void *user, const takt_ngram *ngram) {
    parts *p = user;
    size_t *count = &p->classifier.vocabulary.count;
    size_t at = 0;
    while (at < *count && p->keys[at] < ngram->key)
        at++;
    if (*count == FEATURES || p->keys[at] == ngram->key)
        return;
    memmove(p->keys + at + 1, p->keys + at, ((*count)++ - at) * sizeof *p->keys);
    p->keys[at] = ngram->key;
}

static parts *make_parts(void) {
    static parts p;
    p = (parts){.labels = {"a", "b", "c"}, .lengths = {3, 9}, .confidences = {0.5F, 1}};
    p.classifier = (takt_classifier){
        .info = {p.labels, LABELS, {p.lengths, 2}, {p.confidences, 2}},
        .vocabulary = {0, p.keys, p.rarities, .unknown_rarity = 5},
        .weights = p.weights,
        .weight_unit = 1e-3F,
        .biases = p.biases,
        .sharpness = 3,
    };
    takt_visit_ngrams(takt_text_of(known_text), insert_key, &p);
    random_state random = {1};
    for (size_t i = 0; i < FEATURES; i++)
        p.rarities[i] = random_between(&random, 1, 5);
    for (size_t i = 0; i < TAKT_COUNT(p.weights); i++)
        p.weights[i] = (int16_t)random_between(&random, -1000, 1000);
    return &p;
}

static takt_classifier *load(void) {
    takt_classifier *classifier = NULL;
    takt_arena_release(&arena);
    const takt_status status = takt_classifier_load(path, &arena, &classifier, &error);
    assert_int_equal(status == TAKT_OK, classifier != NULL);
    return classifier;
}

static takt_classifier *save_and_load(const parts *p) {
    assert_int_equal(takt_classifier_save(&p->classifier, path, &arena, &error), TAKT_OK);
    return load();
}

static size_t read_sound_file(uint8_t bytes[MOST_FILE_BYTES]) {
    assert_non_null(save_and_load(make_parts()));
    takt_file file;
    assert_int_equal(takt_file_open(&file, path, &error), TAKT_OK);
    const size_t size = file.size;
    assert_in_range(size, 1, MOST_FILE_BYTES - 1);
    assert_int_equal(takt_file_read(&file, 0, bytes, size, &error), TAKT_OK);
    takt_file_close(&file);
    return size;
}

static takt_classifier *load_bytes(const uint8_t *bytes, size_t size) {
    /* A new file, since emptying an old one can wait for the disk. */
    takt_path_remove(path);
    FILE *file = fopen(path, "wbx");
    if (file) {
        fwrite(bytes, 1, size, file);
        fclose(file);
    }
    assert_non_null(file);
    return load();
}

static void *make_scratch(const takt_classifier *classifier) {
    return takt_arena_alloc(&arena, takt_classifier_scratch_bytes(classifier, MOST_TEXT_BYTES), 1);
}

static bool are_equal(takt_prediction a, takt_prediction b) {
    return a.label == b.label && a.confidence == b.confidence && strcmp(a.clue, b.clue) == 0;
}

static void assert_sane(const takt_classifier *classifier, takt_text text, void *scratch) {
    const takt_prediction prediction = takt_classifier_predict(classifier, text, scratch);
    const size_t label_count = classifier->info.label_count;
    assert_in_range(prediction.label, 0, label_count - 1);
    assert_true(prediction.confidence >= 1 / (float)label_count && prediction.confidence <= 1);
    assert_true(!*prediction.clue || takt_is_classifier_label(takt_text_of(prediction.clue)));
}

/* ---- Files ---- */

static void any_changed_byte_or_size_is_refused(void **state) {
    (void)state;
    uint8_t bytes[MOST_FILE_BYTES] = {0};
    const size_t size = read_sound_file(bytes);
    for (size_t at = 0; at < size; at++) {
        assert_null(load_bytes(bytes, at));
        bytes[at] ^= (uint8_t)(1U << at % 8);
        assert_null(load_bytes(bytes, size));
        assert_int_equal(takt_is_classifier_file(path), at >= sizeof "takt-cl");
        bytes[at] ^= (uint8_t)(1U << at % 8);
    }
    assert_null(load_bytes(bytes, size + 1));
    assert_non_null(load_bytes(bytes, size));
}

static void a_later_version_is_named(void **state) {
    (void)state;
    uint8_t bytes[MOST_FILE_BYTES];
    const size_t size = read_sound_file(bytes);
    bytes[sizeof "takt-cl"] = 2;
    assert_null(load_bytes(bytes, size));
    assert_int_equal(error.status, TAKT_ERR_UNSUPPORTED);
    assert_non_null(strstr(error.message, "version 2"));
}

#define assert_refused_with(change)                                                                \
    do {                                                                                           \
        parts *p = make_parts();                                                                   \
        (change);                                                                                  \
        assert_null(save_and_load(p));                                                             \
        assert_int_equal(error.status, TAKT_ERR_FORMAT);                                           \
    } while (0)

static void nonsense_with_a_true_checksum_is_refused(void **state) {
    (void)state;
    assert_refused_with(p->labels[1] = "a");
    assert_refused_with(p->labels[0] = "");
    assert_refused_with(p->labels[2] = "c\n");
    assert_refused_with(p->labels[2] = "c\xFF");
    assert_refused_with(p->keys[1] = p->keys[0]);
    assert_refused_with(p->rarities[7] = 0);
    assert_refused_with(p->biases[2] = NAN);
    assert_refused_with(p->lengths[0] = 10);
    assert_refused_with(p->confidences[1] = 2);
    assert_refused_with(p->classifier.sharpness = -1);
    assert_refused_with(p->classifier.weight_unit = INFINITY);
    assert_refused_with(p->classifier.info.label_count = 1);
    assert_refused_with(p->classifier.info.lengths.count = 0);
    assert_refused_with(p->classifier.vocabulary.count = 0);
}

static void whatever_loads_gives_sane_answers(void **state) {
    (void)state;
    uint8_t sound[MOST_FILE_BYTES];
    const size_t size = read_sound_file(sound);
    const size_t body_size = size - sizeof(uint64_t);
    random_state random = {2};
    size_t loaded_count = 0;
    for (size_t round = 0; round < 2 * body_size; round++) {
        uint8_t bytes[MOST_FILE_BYTES];
        memcpy(bytes, sound, size);
        bytes[round % body_size] = (uint8_t)random_bits(&random);
        const uint64_t checksum = XXH3_64bits(bytes, body_size);
        memcpy(bytes + body_size, &checksum, sizeof checksum);
        const takt_classifier *classifier = load_bytes(bytes, size);
        if (classifier)
            assert_sane(classifier, takt_text_of(known_text), make_scratch(classifier));
        loaded_count += classifier != NULL;
    }
    assert_in_range(loaded_count, body_size / 2, 2 * body_size - 1);
}

static void a_small_budget_is_a_refusal(void **state) {
    (void)state;
    assert_non_null(save_and_load(make_parts()));
    takt_budget small = {.limit_bytes = TAKT_KIB};
    takt_classifier *classifier = NULL;
    assert_int_equal(takt_classifier_load(path, &(takt_arena){&small}, &classifier, &error),
                     TAKT_ERR_BUDGET);
}

/* ---- Predictions ---- */

static void count_ngram(void *user, const takt_ngram *ngram) {
    (void)ngram;
    ++*(size_t *)user;
}

static void no_character_has_more_ngrams_than_there_is_room_for(void **state) {
    (void)state;
    for (int32_t character = 0; character < 0x30000; character++) {
        uint8_t bytes[8];
        const size_t size = (size_t)utf8proc_encode_char(character, bytes);
        memcpy(bytes + size, bytes, size);
        size_t count = 0;
        takt_visit_ngrams((takt_text){(char *)bytes, 2 * size}, count_ngram, &count);
        assert_in_range(count, 0, takt_most_ngrams(2 * size));
    }
}

static void one_text_leaves_nothing_behind_for_the_next(void **state) {
    (void)state;
    const takt_classifier *classifier = save_and_load(make_parts());
    void *scratch = make_scratch(classifier);
    const takt_text known = takt_text_of(known_text);
    const takt_prediction first = takt_classifier_predict(classifier, known, scratch);
    assert_string_not_equal(first.clue, "");

    random_state random = {3};
    for (size_t round = 0; round < 2000; round++) {
        char bytes[MOST_TEXT_BYTES];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = known_text[random_below(&random, sizeof known_text)];
        assert_sane(classifier, (takt_text){bytes, random_below(&random, sizeof bytes + 1)},
                    scratch);
        assert_true(are_equal(takt_classifier_predict(classifier, known, scratch), first));
    }
}

typedef struct caller {
    const takt_classifier *classifier;
    void *scratch;
    int rounding;
    takt_prediction predictions[sizeof known_text];
} caller;

static void *predict_each_prefix(void *argument) {
    caller *c = argument;
    fesetround(c->rounding);
    for (size_t size = 0; size < sizeof known_text; size++)
        c->predictions[size] =
            takt_classifier_predict(c->classifier, (takt_text){known_text, size}, c->scratch);
    c->rounding = fegetround();
    return NULL;
}

static void threads_agree_whatever_their_rounding(void **state) {
    (void)state;
    const int roundings[THREADS] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const takt_classifier *classifier = save_and_load(make_parts());
    caller callers[THREADS];
    takt_thread threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        callers[i] = (caller){classifier, make_scratch(classifier), roundings[i]};
        assert_int_equal(takt_thread_start(&threads[i], predict_each_prefix, &callers[i], &error),
                         TAKT_OK);
    }
    for (size_t i = 0; i < THREADS; i++) {
        takt_thread_join(threads[i]);
        assert_int_equal(callers[i].rounding, roundings[i]);
        for (size_t size = 0; size < sizeof known_text; size++)
            assert_true(are_equal(callers[i].predictions[size], callers[0].predictions[size]));
    }
}

static int choose_path(void **state) {
    (void)state;
    const int file = mkstemp(path);
    return file < 0 ? file : close(file);
}

static int clean_up(void **state) {
    (void)state;
    takt_arena_release(&arena);
    return remove(path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_changed_byte_or_size_is_refused),
        cmocka_unit_test(a_later_version_is_named),
        cmocka_unit_test(nonsense_with_a_true_checksum_is_refused),
        cmocka_unit_test(whatever_loads_gives_sane_answers),
        cmocka_unit_test(a_small_budget_is_a_refusal),
        cmocka_unit_test(no_character_has_more_ngrams_than_there_is_room_for),
        cmocka_unit_test(one_text_leaves_nothing_behind_for_the_next),
        cmocka_unit_test(threads_agree_whatever_their_rounding),
    };
    return cmocka_run_group_tests(tests, choose_path, clean_up);
}
