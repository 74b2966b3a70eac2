target_sources(takt_core PRIVATE
    architectures.c
    bitnet.c
    blanks.c
    config.c
    config_gguf.c
    config_json.c
    convert.c
    export.c
    llama.c
    pack.c
    pooling.c
    recipe.c
    tensors.c
    ternary.c
)
