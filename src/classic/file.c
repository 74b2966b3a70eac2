/* A classifier's file: a header, arrays that each start on a cache line, and a checksum. */
#include <xxhash.h>

#include "base/os.h"
#include "base/utf8.h"
#include "classic/linear_model.h"

enum { VERSION = 1 };

static const char magic[8] = "takt-cl";

/* Far above anything that training gives, and low enough that no score overflows. */
static const float largest_number = 1e6F;

typedef struct header {
    char magic[8];
    uint32_t version;
    uint32_t label_count;
    uint32_t name_bytes;
    uint32_t feature_count;
    uint32_t length_count;
    uint32_t confidence_count;
    float unknown_rarity;
    float weight_unit;
    float sharpness;
} header;

typedef struct image {
    header *head;
    char *names; /* Of the labels, each ending in a NUL. */
    uint64_t *keys;
    float *rarities;
    int16_t *weights;
    float *biases;
    float *lengths;
    float *confidences;
    uint64_t *checksum; /* Of all before it. */
    size_t bytes;
} image;

/* With a NULL base, only the size is of use. */
static image lay_out(const header *head, void *base) {
    takt_layout layout = {.base = base};
    image m;
    m.head = takt_layout_take(&layout, 1, sizeof *m.head);
    m.names = takt_layout_take(&layout, head->name_bytes, 1);
    m.keys = takt_layout_take(&layout, head->feature_count, sizeof *m.keys);
    m.rarities = takt_layout_take(&layout, head->feature_count, sizeof *m.rarities);
    m.weights = takt_layout_take(&layout, (size_t)head->feature_count * head->label_count,
                                 sizeof *m.weights);
    m.biases = takt_layout_take(&layout, head->label_count, sizeof *m.biases);
    m.lengths = takt_layout_take(&layout, head->length_count, sizeof *m.lengths);
    m.confidences = takt_layout_take(&layout, head->confidence_count, sizeof *m.confidences);
    m.bytes = layout.bytes + sizeof *m.checksum;
    m.checksum = takt_layout_take(&layout, 1, sizeof *m.checksum);
    return m;
}

static uint64_t checksum_of(const image *m) {
    return XXH3_64bits(m->head, m->bytes - sizeof *m->checksum);
}

/* ---- Writing ---- */

static header header_of(const takt_classifier *classifier) {
    const takt_classifier_info *info = &classifier->info;
    header head = {
        .version = VERSION,
        .label_count = (uint32_t)info->label_count,
        .feature_count = (uint32_t)classifier->vocabulary.count,
        .length_count = (uint32_t)info->lengths.count,
        .confidence_count = (uint32_t)info->confidences.count,
        .unknown_rarity = classifier->vocabulary.unknown_rarity,
        .weight_unit = classifier->weight_unit,
        .sharpness = classifier->sharpness,
    };
    memcpy(head.magic, magic, sizeof magic);
    for (size_t i = 0; i < info->label_count; i++)
        head.name_bytes += (uint32_t)strlen(info->labels[i]) + 1;
    return head;
}

size_t takt_classifier_file_bytes(const takt_classifier *classifier) {
    const header head = header_of(classifier);
    return lay_out(&head, NULL).bytes;
}

takt_status takt_classifier_save(const takt_classifier *classifier, const char *path,
                                 takt_arena *arena, takt_error *error) {
    const header head = header_of(classifier);
    void *bytes = takt_arena_alloc(arena, lay_out(&head, NULL).bytes, 1);
    if (!bytes)
        return takt_fail_memory(error, "writing the classifier");

    const image m = lay_out(&head, bytes);
    const takt_classifier_info *info = &classifier->info;
    const size_t feature_count = head.feature_count;
    *m.head = head;
    for (size_t i = 0, at = 0; i < info->label_count; i++) {
        const size_t size = strlen(info->labels[i]) + 1;
        memcpy(m.names + at, info->labels[i], size);
        at += size;
    }
    memcpy(m.keys, classifier->vocabulary.keys, feature_count * sizeof *m.keys);
    memcpy(m.rarities, classifier->vocabulary.rarities, feature_count * sizeof *m.rarities);
    memcpy(m.weights, classifier->weights, feature_count * info->label_count * sizeof *m.weights);
    memcpy(m.biases, classifier->biases, info->label_count * sizeof *m.biases);
    memcpy(m.lengths, info->lengths.values, info->lengths.count * sizeof *m.lengths);
    memcpy(m.confidences, info->confidences.values, info->confidences.count * sizeof(float));
    *m.checksum = checksum_of(&m);
    return takt_write_new_file(path, bytes, m.bytes, error);
}

/* ---- Checking. A checksum shows only that a file is as someone wrote it. ---- */

static bool is_between(size_t value, size_t least, size_t most) {
    return value >= least && value <= most;
}

static bool has_sound_sizes(const header *head) {
    return is_between(head->label_count, 2, TAKT_MAX_LABELS) &&
           is_between(head->name_bytes, 1,
                      (size_t)head->label_count * (TAKT_MAX_LABEL_BYTES + 1)) &&
           is_between(head->feature_count, 1, TAKT_MAX_CLASSIFIER_FEATURES) &&
           (size_t)head->feature_count * head->label_count <= TAKT_MAX_CLASSIFIER_WEIGHTS &&
           is_between(head->length_count, 1, TAKT_MAX_CLASSIFIER_SAMPLES) &&
           is_between(head->confidence_count, 1, TAKT_MAX_CLASSIFIER_SAMPLES);
}

/* False for a NaN too. */
static bool are_within(const float *values, size_t count, float least, float most) {
    for (size_t i = 0; i < count; i++)
        if (!(values[i] >= least && values[i] <= most))
            return false;
    return true;
}

static bool is_sample(const float *values, size_t count, float most) {
    for (size_t i = 1; i < count; i++)
        if (values[i] < values[i - 1])
            return false;
    return are_within(values, count, 0, most);
}

static bool has_sound_numbers(const image *m) {
    const header *head = m->head;
    for (size_t i = 1; i < head->feature_count; i++)
        if (m->keys[i] <= m->keys[i - 1])
            return false;
    return are_within(&head->unknown_rarity, 1, 1, largest_number) &&
           are_within(&head->weight_unit, 1, 0, largest_number) &&
           are_within(&head->sharpness, 1, 0, largest_number) &&
           are_within(m->rarities, head->feature_count, 1, largest_number) &&
           are_within(m->biases, head->label_count, -largest_number, largest_number) &&
           is_sample(m->lengths, head->length_count, TAKT_MAX_RECORD_BYTES) &&
           is_sample(m->confidences, head->confidence_count, 1);
}

bool takt_is_classifier_label(takt_text label) {
    for (size_t at = 0; at < label.size;) {
        int32_t character;
        const size_t size = takt_utf8_read(label, at, &character);
        if (size == 0 || utf8proc_category(character) == UTF8PROC_CATEGORY_CC)
            return false;
        at += size;
    }
    return is_between(label.size, 1, TAKT_MAX_LABEL_BYTES);
}

/* They are in ascending order, which shows that none is there twice. */
static bool find_labels(const image *m, const char **labels) {
    const char *name = m->names;
    const char *end = m->names + m->head->name_bytes;
    if (end[-1] != '\0')
        return false;
    for (size_t i = 0; i < m->head->label_count; i++) {
        if (name == end || !takt_is_classifier_label(takt_text_of(name)))
            return false;
        if (i > 0 && strcmp(labels[i - 1], name) >= 0)
            return false;
        labels[i] = name;
        name += strlen(name) + 1;
    }
    return name == end;
}

/* ---- Reading ---- */

#define fail_damaged(error, path, cause)                                                           \
    takt_fail(error, TAKT_ERR_FORMAT, "%s is damaged: %s. Copy or train it again", path, cause)

static takt_status find_magic(const takt_file *file, bool *is_there, takt_error *error) {
    char found[sizeof magic];
    *is_there = false;
    if (file->size < sizeof found)
        return TAKT_OK;
    TAKT_TRY(takt_file_read(file, 0, found, sizeof found, error));
    *is_there = memcmp(found, magic, sizeof magic) == 0;
    return TAKT_OK;
}

takt_status takt_classifier_recognize(const char *path, bool *is_one, takt_error *error) {
    takt_file file;
    TAKT_TRY(takt_file_open(&file, path, error));
    const takt_status status = find_magic(&file, is_one, error);
    takt_file_close(&file);
    return status;
}

bool takt_is_classifier_file(const char *path) {
    bool is_one = false;
    return takt_classifier_recognize(path, &is_one, NULL) == TAKT_OK && is_one;
}

static takt_status read_image(const takt_file *file, takt_arena *arena, image *m,
                              takt_error *error) {
    bool has_magic = false;
    TAKT_TRY(find_magic(file, &has_magic, error));
    if (!has_magic)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is not a classifier from `takt train`",
                         file->path);
    header head;
    TAKT_TRY(takt_file_read(file, 0, &head, sizeof head, error));
    if (head.version != VERSION)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s is a classifier of version %u, and this takt reads version %d",
                         file->path, (unsigned)head.version, VERSION);
    if (!has_sound_sizes(&head))
        return fail_damaged(error, file->path, "its sizes are out of range");
    const size_t size = lay_out(&head, NULL).bytes;
    if (file->size < size)
        return takt_fail_truncated(error, file, size, file->size);
    if (file->size > size)
        return fail_damaged(error, file->path, "it is longer than its header says");

    char *bytes = takt_arena_alloc(arena, size, 1);
    if (!bytes)
        return takt_fail_memory(error, "loading the classifier");
    /* The header is not read twice, since the file could change in between. */
    memcpy(bytes, &head, sizeof head);
    *m = lay_out(&head, bytes);
    return takt_file_read(file, sizeof head, bytes + sizeof head, size - sizeof head, error);
}

static takt_classifier classifier_of(const image *m, const char *const *labels) {
    const header *head = m->head;
    return (takt_classifier){
        .info.labels = labels,
        .info.label_count = head->label_count,
        .info.lengths = {m->lengths, head->length_count},
        .info.confidences = {m->confidences, head->confidence_count},
        .vocabulary = {head->feature_count, m->keys, m->rarities, head->unknown_rarity},
        .weights = m->weights,
        .weight_unit = head->weight_unit,
        .biases = m->biases,
        .sharpness = head->sharpness,
    };
}

takt_status takt_classifier_load(const char *path, takt_arena *arena, takt_classifier **out,
                                 takt_error *error) {
    *out = NULL;
    takt_file file;
    TAKT_TRY(takt_file_open(&file, path, error));
    image m;
    const takt_status status = read_image(&file, arena, &m, error);
    takt_file_close(&file);
    TAKT_TRY(status);
    if (*m.checksum != checksum_of(&m))
        return fail_damaged(error, path, "its checksum is wrong");
    if (!has_sound_numbers(&m))
        return fail_damaged(error, path, "its numbers are out of range or out of order");

    takt_classifier *classifier = takt_arena_alloc(arena, 1, sizeof *classifier);
    const char **labels = takt_arena_alloc(arena, m.head->label_count, sizeof *labels);
    if (!classifier || !labels)
        return takt_fail_memory(error, "loading the classifier");
    if (!find_labels(&m, labels))
        return fail_damaged(error, path, "its labels are not distinct lines of text");
    *classifier = classifier_of(&m, labels);
    if (!takt_ngram_vocabulary_index(&classifier->vocabulary, arena))
        return takt_fail_memory(error, "loading the classifier");
    *out = classifier;
    return TAKT_OK;
}
