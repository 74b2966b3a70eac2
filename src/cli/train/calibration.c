#include "cli/train/calibration.h"

#include <math.h>

#include "classic/linear_model.h"
#include "cli/interrupt.h"

enum { MOST_SHARPNESS = 64, SEARCH_STEPS = 20 };

double cli_held_out_confidence(const cli_held_out *held_out, size_t example, double sharpness) {
    return takt_top_probability(held_out->scores + example * held_out->label_count,
                                held_out->label_count, held_out->best_labels[example],
                                sharpness * held_out->known_shares[example]);
}

/* As in Platt's scaling, a little of each example's weight goes to the other labels, as if two
 * more had been seen and one was wrong. A few easy examples then cannot teach certainty. */
static double target_score(const cli_held_out *held_out, size_t example) {
    const float *scores = held_out->scores + example * held_out->label_count;
    const double own = scores[held_out->examples->items[example].label];
    double others = -own;
    for (size_t label = 0; label < held_out->label_count; label++)
        others += scores[label];
    const double doubt = 1 / (double)(held_out->examples->count + 2);
    return (1 - doubt) * own + doubt * others / (double)(held_out->label_count - 1);
}

static double loss_at(const cli_held_out *held_out, double sharpness) {
    double sum = 0;
    for (size_t i = 0; i < held_out->examples->count; i++) {
        const double best = held_out->scores[i * held_out->label_count + held_out->best_labels[i]];
        sum += sharpness * held_out->known_shares[i] * (best - target_score(held_out, i));
        sum -= log(cli_held_out_confidence(held_out, i, sharpness));
    }
    return sum;
}

/* The loss is convex in the sharpness, so each step can rule out a third of the range. */
float cli_calibrate(const cli_held_out *held_out) {
    double low = 0;
    double high = MOST_SHARPNESS;
    for (int step = 0; step < SEARCH_STEPS && !cli_interrupted(); step++) {
        const double third = (high - low) / 3;
        if (loss_at(held_out, low + third) <= loss_at(held_out, high - third))
            high -= third;
        else
            low += third;
    }
    return (float)low;
}
