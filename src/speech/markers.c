#include "speech/markers.h"

#include <stdio.h>

/* Nothing else tells such a model: its tokenizer has the languages too. */
enum { ENGLISH_ONLY_VOCABULARY = 51864 };

static takt_token find(const takt_bpe *bpe, const char *spelling) {
    return takt_bpe_find_added(bpe, takt_text_of(spelling));
}

takt_status takt_markers_find(takt_markers *markers, const takt_bpe *bpe, size_t vocabulary,
                              takt_error *error) {
    takt_token no_timestamps = TAKT_NO_TOKEN;
    const bool has_later_name = find(bpe, "<|nospeech|>") != TAKT_NO_TOKEN;
    const struct {
        const char *spelling;
        takt_token *token;
    } in_order[] = {
        {"<|endoftext|>", &markers->end},
        {"<|startoftranscript|>", &markers->start},
        {"<|translate|>", &markers->translate},
        {"<|transcribe|>", &markers->transcribe},
        {"<|startofprev|>", &markers->earlier_text},
        {has_later_name ? "<|nospeech|>" : "<|nocaptions|>", &markers->no_speech},
        {"<|notimestamps|>", &no_timestamps},
    };
    takt_token before = 0;
    for (size_t i = 0; i < TAKT_COUNT(in_order); i++) {
        const takt_token token = find(bpe, in_order[i].spelling);
        if (token == TAKT_NO_TOKEN || token <= before)
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "the model's tokenizer does not have %s where Whisper's has it",
                             in_order[i].spelling);
        *in_order[i].token = before = token;
    }

    markers->first_timestamp = no_timestamps + 1;
    markers->vocabulary = (takt_token)vocabulary;
    markers->is_multilingual =
        vocabulary != ENGLISH_ONLY_VOCABULARY && markers->translate > markers->start + 1;
    if (markers->first_timestamp >= markers->vocabulary)
        return takt_fail(error, TAKT_ERR_FORMAT, "the model's vocabulary has no timestamps");
    return TAKT_OK;
}

takt_language_code takt_markers_language_code(const takt_bpe *bpe, takt_token language) {
    const takt_text spelling = takt_bpe_token_text(bpe, language);
    takt_language_code code = {0};
    size_t size = 0;
    for (size_t i = 0; i < spelling.size && size + 1 < sizeof code.text; i++)
        if (spelling.bytes[i] >= 'a' && spelling.bytes[i] <= 'z')
            code.text[size++] = spelling.bytes[i];
    return code;
}

takt_status takt_markers_find_language(const takt_markers *markers, const takt_bpe *bpe,
                                       const char *code, takt_token *language, takt_error *error) {
    *language = TAKT_NO_TOKEN;
    if (!markers->is_multilingual && takt_equal_in_any_case(code, "en"))
        return TAKT_OK;
    if (!markers->is_multilingual)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the model knows only English, so the language cannot be '%.32s'", code);

    char codes[400] = "";
    for (takt_token token = markers->start + 1; token < markers->translate; token++) {
        const takt_language_code known = takt_markers_language_code(bpe, token);
        if (takt_equal_in_any_case(code, known.text)) {
            *language = token;
            return TAKT_OK;
        }
        const size_t size = strlen(codes);
        snprintf(codes + size, sizeof codes - size, " %s", known.text);
    }
    return takt_fail(error, TAKT_ERR_ARGUMENT,
                     "the model has no language '%.32s'; give one of these codes:%s", code, codes);
}
