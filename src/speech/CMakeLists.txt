target_sources(takt_core PRIVATE
    activity.c
    markers.c
    prompt.c
    reading.c
    spectrogram.c
    steering.c
    window.c
)
