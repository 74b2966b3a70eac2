#include "base/os.h"
#include "base/utf8.h"
#include "classic/linear_model.h"
#include "kernels/scalar_math.h"

/* A power of e below this adds nothing to a sum that already holds 1. */
static const double negligible_exponent = -40;

const takt_classifier_info *takt_classifier_get_info(const takt_classifier *classifier) {
    return &classifier->info;
}

static size_t scores_bytes(const takt_classifier *classifier) {
    return takt_round_up(classifier->info.label_count * sizeof(float), TAKT_CACHE_LINE_BYTES);
}

size_t takt_classifier_scratch_bytes(const takt_classifier *classifier, size_t text_bytes) {
    return scores_bytes(classifier) +
           takt_vector_scratch_bytes(&classifier->vocabulary, text_bytes);
}

static const int16_t *weights_of(const takt_classifier *classifier, const takt_term *term) {
    return classifier->weights + term->feature * classifier->info.label_count;
}

size_t takt_classifier_score(const takt_classifier *classifier, const takt_text_vector *vector,
                             float *scores) {
    const size_t label_count = classifier->info.label_count;
    memset(scores, 0, label_count * sizeof *scores);
    for (size_t i = 0; i < vector->count; i++) {
        const int16_t *weights = weights_of(classifier, &vector->terms[i]);
        const float value = vector->terms[i].value;
        for (size_t label = 0; label < label_count; label++)
            scores[label] += value * (float)weights[label];
    }

    size_t best = 0;
    for (size_t label = 0; label < label_count; label++) {
        scores[label] = scores[label] * classifier->weight_unit + classifier->biases[label];
        if (scores[label] > scores[best])
            best = label;
    }
    return best;
}

double takt_top_probability(const float *scores, size_t count, size_t best, double sharpness) {
    double sum = 0;
    for (size_t label = 0; label < count; label++) {
        const double exponent = sharpness * (scores[label] - scores[best]);
        if (exponent > negligible_exponent)
            sum += takt_exp(exponent);
    }
    return 1 / sum;
}

/* The word or pair whose n-grams together add most to the label's score. */
static takt_text find_clue(const takt_classifier *classifier, const takt_text_vector *vector,
                           size_t label) {
    takt_text clue = {0};
    float most = -INFINITY;
    const takt_term *end = vector->terms + vector->count;
    for (const takt_term *term = vector->terms; term < end;) {
        const takt_text words = term->words;
        float sum = 0;
        for (; term < end && term->words.bytes == words.bytes && term->words.size == words.size;
             term++)
            sum += term->value * (float)weights_of(classifier, term)[label];
        if (sum > most) {
            most = sum;
            clue = words;
        }
    }
    return clue;
}

/* As many whole characters as fit, on one line. */
static void copy_clue(takt_text clue, char *out, size_t capacity) {
    size_t used = 0;
    for (size_t at = 0; at < clue.size;) {
        int32_t character;
        const size_t size = takt_utf8_read(clue, at, &character);
        if (size == 0 || used + size >= capacity)
            break;
        if (utf8proc_category(character) == UTF8PROC_CATEGORY_CC)
            character = ' ';
        used += (size_t)utf8proc_encode_char(character, (uint8_t *)out + used);
        at += size;
    }
    out[used] = '\0';
}

takt_prediction takt_classifier_predict(const takt_classifier *classifier, takt_text text,
                                        void *scratch) {
    const takt_float_modes callers_modes = takt_float_modes_reset();
    float *scores = scratch;
    const takt_text_vector vector =
        takt_vectorize(&classifier->vocabulary, text, (char *)scratch + scores_bytes(classifier));

    takt_prediction prediction = {.label = takt_classifier_score(classifier, &vector, scores)};
    /* The less of a text is known, the closer its labels come to being equally likely. */
    const double sharpness = (double)classifier->sharpness * vector.known_share;
    prediction.confidence = (float)takt_top_probability(scores, classifier->info.label_count,
                                                        prediction.label, sharpness);
    if (vector.count > 0)
        copy_clue(find_clue(classifier, &vector, prediction.label), prediction.clue,
                  sizeof prediction.clue);
    takt_float_modes_restore(callers_modes);
    return prediction;
}
