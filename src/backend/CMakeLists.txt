target_sources(takt_core PRIVATE
    cpu/attention.c
    cpu/convolution.c
    cpu/copy.c
    cpu/delta_net.c
    cpu/kv_append.c
    cpu/matmul.c
    cpu/rows.c
    cpu/runs.c
    cpu/step.c
    state.c
)
