target_sources(takt_core PRIVATE
    activity.c
    attempt.c
    markers.c
    open.c
    prompt.c
    spectrogram.c
    steering.c
    transcription.c
    window.c
)
