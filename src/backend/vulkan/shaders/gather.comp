// Moves each row from its source, with its padding. A thread has a column of every row and goes in
// order, so rows can move up within one buffer.
#version 460
#include "common.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_gather p; };

void main() {
    const uint column = gl_GlobalInvocationID.x;
    for (uint row = 0; row < Rows(p.rows).count && column < p.to.stride; row++) {
        const uint source = Rows(p.rows).at[row].source;
        if (source != row || p.to.values != p.from.values)
            vector(p.to, row).at[column] = vector(p.from, source).at[column];
    }
}
