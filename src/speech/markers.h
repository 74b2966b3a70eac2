/* The tokens by which a Whisper model is told what to do, and tells the time. In its vocabulary
 * they follow the text's: the end, the start, the languages, the rest, and then the timestamps. */
#ifndef TAKT_SPEECH_MARKERS_H
#define TAKT_SPEECH_MARKERS_H

#include "text/bpe.h"

enum { TAKT_TIMESTAMP_FRAMES = 2 }; /* From one timestamp to the next. */

typedef struct takt_markers {
    takt_token end;
    takt_token start;
    takt_token translate;
    takt_token transcribe;
    takt_token earlier_text;
    takt_token no_speech;
    takt_token first_timestamp;
    takt_token vocabulary;
    bool is_multilingual; /* If not, it takes no token for the language or the task. */
} takt_markers;

takt_status takt_markers_find(takt_markers *markers, const takt_bpe *bpe, size_t vocabulary,
                              takt_error *error);

/* Such as "en" or "yue". */
typedef struct takt_language_code {
    char text[8];
} takt_language_code;

takt_language_code takt_markers_language_code(const takt_bpe *bpe, takt_token language);

/* Takes a code in either case. A model that is not multilingual knows only "en". */
takt_status takt_markers_find_language(const takt_markers *markers, const takt_bpe *bpe,
                                       const char *code, takt_token *language, takt_error *error);

#endif
