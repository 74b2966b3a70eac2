// Turns a pair of each head's dimensions for each thread, by the angles that the host worked out.
#version 460
#include "common.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_rope p; };

void main() {
    const uint row = gl_WorkGroupID.y;
    const uint pair = gl_GlobalInvocationID.x % p.pairs;
    const uint first = gl_GlobalInvocationID.x / p.pairs * p.head_size + pair;
    if (row >= Rows(p.rows).count || first >= p.heads.width)
        return;
    Floats turns = Floats(Rows(p.rows).at[row].turns);
    const float cosine = turns.at[2 * p.rope * p.pairs + pair];
    const float sine = turns.at[(2 * p.rope + 1) * p.pairs + pair];

    Floats values = vector(p.heads, row);
    const float a = values.at[first];
    const float b = values.at[first + p.pairs];
    values.at[first] = a * cosine - b * sine;
    values.at[first + p.pairs] = b * cosine + a * sine;
}
