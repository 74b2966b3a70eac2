// A short convolution and its second gate, with a thread for each channel of each row.
#version 460
#include "common.glsl"
#include "ring.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_convolution p; };

void main() {
    const uint index = gl_WorkGroupID.y;
    const uint channel = gl_GlobalInvocationID.x;
    if (index >= Rows(p.rows).count || channel >= p.to.width)
        return;
    const gpu_row row = Rows(p.rows).at[index];
    const float sum = convolve(p.ring, p.fresh, p.weights, row, index, row.position, channel);
    vector(p.to, index).at[channel] = sum * vector(p.gates, index).at[channel];
}
