target_sources(takt_core PRIVATE
    encoder.c
    folder.c
    graph.c
    memory_plan.c
    ort.c
    outputs.c
    provider.c
    session.c
    text_reader.c
    wordpiece.c
    wordpiece_text.c
)
