target_sources(takt_core PRIVATE
    cpu/attention.c
    cpu/convolution.c
    cpu/delta_net.c
    cpu/kv_append.c
    cpu/matmul.c
    cpu/rings.c
    cpu/rows.c
    cpu/table.c
    state.c
    step.c
)
add_subdirectory(vulkan)
