// The operations that treat each value on its own.
#version 460
#include "common.glsl"
#include "math.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_columns p; };

void main() {
    const uint row = gl_WorkGroupID.y;
    const uint column = gl_GlobalInvocationID.x;
    if (row >= Rows(p.rows).count || column >= p.to.width)
        return;
    Floats from = vector(p.from, row);
    float value = vector(p.to, row).at[column];
    if (p.operation == GPU_ADD)
        value += from.at[column];
    else if (p.operation == GPU_MULTIPLY)
        value *= from.at[column];
    else if (p.operation == GPU_SCALE)
        value *= p.factor;
    else if (p.operation == GPU_GATE)
        value = gate_by_curve(from.at[column], value, p.curve);
    else
        value = from.at[column + column / p.head_size * p.head_size];
    vector(p.to, row).at[column] = value;
}
