target_sources(takt_core PRIVATE
    cpu/attention.c
    cpu/kv_append.c
    cpu/matmul.c
    cpu/step.c
)
