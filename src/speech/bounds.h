/* The limits of a transcription, beside those of its recording. */
#ifndef TAKT_SPEECH_BOUNDS_H
#define TAKT_SPEECH_BOUNDS_H

enum {
    /* Those of Whisper's models. */
    TAKT_MAX_WINDOW_FRAMES = 3000,
    TAKT_MAX_SPEECH_BANDS = 128,
    /* A prompt may also take no more than half of the context, less one token. */
    TAKT_MAX_SPEECH_PROMPT_BYTES = 4096,
};

#endif
