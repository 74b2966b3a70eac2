target_sources(takt_core PRIVATE
    drift.c
    fast_rungs.c
    fields.c
    job.c
    keywords.c
    label_tree.c
    ladder.c
    members.c
    model_rung.c
    onnx_rung.c
    prompt.c
    question.c
    rules.c
    spec.c
    task.c
)
