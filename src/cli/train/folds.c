#include "cli/train/folds.h"

#include <stdlib.h>

static int compare_texts(const void *left, const void *right) {
    const cli_example *a = left;
    const cli_example *b = right;
    return (a->fingerprint > b->fingerprint) - (a->fingerprint < b->fingerprint);
}

static int compare_examples(const void *left, const void *right) {
    const cli_example *a = left;
    const cli_example *b = right;
    const int order = compare_texts(a, b);
    return order != 0 ? order : (a->label > b->label) - (a->label < b->label);
}

static size_t end_of_copies(const cli_examples *examples, size_t first) {
    size_t end = first + 1;
    while (end < examples->count &&
           compare_texts(&examples->items[first], &examples->items[end]) == 0)
        end++;
    return end;
}

/* Each label's deal starts where the one before will end, so that the folds are even too. */
static void find_first_turns(const cli_examples *examples, size_t turns[TAKT_MAX_LABELS + 1]) {
    for (size_t first = 0; first < examples->count; first = end_of_copies(examples, first))
        turns[examples->items[first].label + 1]++;
    for (size_t label = 0; label < TAKT_MAX_LABELS; label++)
        turns[label + 1] += turns[label];
}

cli_repeats cli_deal_folds(cli_examples *examples, size_t fold_count) {
    /* Fingerprints are seeded hashes, so this both shuffles the texts and gathers their copies. */
    cli_example *items = examples->items;
    qsort(items, examples->count, sizeof *items, compare_examples);
    size_t turns[TAKT_MAX_LABELS + 1] = {0};
    find_first_turns(examples, turns);

    cli_repeats repeats = {0};
    for (size_t first = 0, end = 0; first < examples->count; first = end) {
        end = end_of_copies(examples, first);
        const size_t fold = turns[items[first].label]++ % fold_count;
        for (size_t i = first; i < end; i++)
            items[i].fold = fold;

        repeats.distinct_texts++;
        if (items[first].label != items[end - 1].label) {
            repeats.disputed_texts++;
            repeats.disputed = items[first].text;
        }
    }
    return repeats;
}

size_t cli_count_seen(const cli_examples *examples, const cli_examples *others) {
    size_t count = 0;
    for (size_t i = 0; i < others->count; i++)
        count += bsearch(&others->items[i], examples->items, examples->count, sizeof(cli_example),
                         compare_texts) != NULL;
    return count;
}
