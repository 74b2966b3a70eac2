// For a draft head: keeps each row's final state, or recalls that of the position before it.
#version 460
#include "common.glsl"
#include "ring.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_hidden p; };

void main() {
    const uint index = gl_WorkGroupID.y;
    const uint column = gl_GlobalInvocationID.x;
    if (index >= Rows(p.rows).count || column >= p.ring.width)
        return;
    const gpu_row row = Rows(p.rows).at[index];
    if (p.recalled.values != NOWHERE) {
        vector(p.recalled, index).at[column] =
            row.position > row.start
                ? vector(p.hidden, index - 1).at[column]
                : ring_vector(p.ring, row, row.position + p.ring.rows - 1).at[column];
    } else if (row.position + p.ring.rows >= row.end) {
        ring_vector(p.ring, row, row.position).at[column] = vector(p.hidden, index).at[column];
    }
}
