target_sources(takt_core PRIVATE
    answer_text.c
    model.c
    model_cache.c
    options.c
    plan.c
    quantize.c
    rates.c
    request.c
    request_options.c
    runtime.c
    sampler.c
    scheduler.c
    stream.c
    tokenizer.c
)
