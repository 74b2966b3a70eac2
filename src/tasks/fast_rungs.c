#include "tasks/fast_rungs.h"

#include "base/utf8.h"

takt_status takt_classifier_rung_open(takt_fast_rungs *fast, const takt_spec *spec,
                                      size_t text_bytes, takt_arena *arena, takt_error *error) {
    const takt_classifier_info *info = takt_classifier_get_info(fast->classifier);
    const size_t scratch_bytes = takt_classifier_scratch_bytes(fast->classifier, text_bytes);
    fast->labels = takt_arena_alloc(arena, info->label_count, sizeof *fast->labels);
    fast->scratch = takt_arena_alloc(arena, scratch_bytes, 1);
    if (!fast->labels || !fast->scratch)
        return takt_fail_memory(error, "the classifier");
    for (size_t i = 0; i < info->label_count; i++) {
        fast->labels[i] = takt_spec_find_label(spec, takt_text_of(info->labels[i]));
        if (fast->labels[i] == TAKT_NO_LABEL)
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "%s lacks the label \"%s\", which its classifier gives",
                             spec->top.place, info->labels[i]);
    }
    return TAKT_OK;
}

void takt_classifier_rung_apply(takt_fast_rungs *fast, takt_text text, takt_finding *finding) {
    const takt_prediction prediction =
        takt_classifier_predict(fast->classifier, text, fast->scratch);
    takt_recent_add(&fast->lengths, (float)takt_utf8_count(text));
    takt_recent_add(&fast->confidences, prediction.confidence);

    *finding = (takt_finding){true, fast->labels[prediction.label], NULL, prediction.confidence};
    if (prediction.clue[0])
        takt_finding_note(finding, "for \"%s\"", prediction.clue);
    else
        takt_finding_note(finding, "knowing nothing in the text");
}
