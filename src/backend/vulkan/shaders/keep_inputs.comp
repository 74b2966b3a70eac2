// Puts in the ring those of a convolution's inputs that a later step may need, and a draft's gates.
#version 460
#include "common.glsl"
#include "ring.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_keep_inputs p; };

void main() {
    const uint index = gl_WorkGroupID.y;
    const uint channel = gl_GlobalInvocationID.x;
    if (index >= Rows(p.rows).count || channel >= p.fresh.width)
        return;
    const gpu_row row = Rows(p.rows).at[index];
    Floats kept = ring_vector(p.ring, row, row.position);
    if (row.position + p.ring.taps > row.drafts_start)
        kept.at[channel] = vector(p.fresh, index).at[channel];
    if (row.position >= row.drafts_start && channel < p.decays.width) {
        kept.at[p.fresh.width + 2 * channel] = vector(p.decays, index).at[channel];
        kept.at[p.fresh.width + 2 * channel + 1] = vector(p.rates, index).at[channel];
    }
}
