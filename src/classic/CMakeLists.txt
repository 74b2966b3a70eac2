target_sources(takt_core PRIVATE
    file.c
    ngrams.c
    predict.c
    vocabulary.c
)
