#include "cli/train/notes.h"

#include "cli/output.h"

static void note_spellings(const cli_label_set *labels) {
    for (size_t i = 0; i < labels->spelling_count; i++) {
        const cli_label_spelling *spelling = &labels->spellings[i];
        const char *name = labels->names[spelling->label];
        if (spelling->text != name)
            cli_note("the label \"%s\" is taken for \"%s\", in %zu row%s", spelling->text, name,
                     spelling->rows, spelling->rows == 1 ? "" : "s");
    }
}

static void note_rare_labels(const cli_label_set *labels, const cli_examples *training) {
    size_t rows[TAKT_MAX_LABELS] = {0};
    for (size_t i = 0; i < training->count; i++)
        rows[training->items[i].label]++;
    for (size_t label = 0; label < labels->count; label++) {
        if (rows[label] == 0)
            cli_note("\"%s\" is only in the test file, so its rows count as wrong",
                     labels->names[label]);
        else if (rows[label] == 1)
            cli_note("\"%s\" has one row: it is learned, but cannot be cross-validated",
                     labels->names[label]);
    }
}

static void note_repeats(const cli_examples *training, const cli_repeats *repeats) {
    if (repeats->distinct_texts < training->count)
        cli_note("%zu of the %zu rows repeat another's text; a text is held out with its copies",
                 training->count - repeats->distinct_texts, training->count);
    if (repeats->disputed_texts > 0)
        cli_note("%zu of the %zu texts have more than one label, such as \"%s\"",
                 repeats->disputed_texts, repeats->distinct_texts, repeats->disputed.bytes);
}

void cli_note_oddities(const cli_label_set *labels, const cli_examples *training,
                       const cli_repeats *repeats, const cli_examples *test) {
    const size_t skipped_count = training->skipped_count + test->skipped_count;
    if (skipped_count > 0)
        cli_note("%zu row%s left out", skipped_count, skipped_count == 1 ? " is" : "s are");
    note_spellings(labels);
    note_rare_labels(labels, training);
    note_repeats(training, repeats);

    const size_t seen_count = cli_count_seen(training, test);
    if (seen_count > 0)
        cli_note("%zu of the %zu test rows have a text that is also trained on", seen_count,
                 test->count);
}
