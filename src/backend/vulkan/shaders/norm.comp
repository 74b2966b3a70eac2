// RMSNorm of a row or of a head, for each workgroup. All the threads read, and 16 of them sum.
#version 460
#include "common.glsl"
#include "math.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_norm p; };

const uint ROUND_COLUMNS = 2048;

shared float values[ROUND_COLUMNS];
shared float squares[LANES];
shared float factor;

void main() {
    const uint row = gl_WorkGroupID.y;
    if (row >= Rows(p.rows).count)
        return;
    const uint thread = gl_LocalInvocationIndex;
    const uint start = gl_WorkGroupID.x * p.size;
    const uint count = divide_up(p.size, LANES) * LANES;
    Floats from = vector(p.from, row);

    float sum = 0;
    for (uint first = 0; first < count; first += ROUND_COLUMNS) {
        const uint columns = min(ROUND_COLUMNS, count - first);
        for (uint i = thread; i < columns; i += THREADS)
            values[i] = from.at[start + first + i];
        barrier();
        if (thread < LANES) {
            for (uint i = thread; i < columns; i += LANES)
                sum = multiply_add(values[i], values[i], sum);
            squares[thread] = sum;
        }
        barrier();
    }
    if (thread == 0) {
        const float mean = divide(fold(squares), float(p.size)) + p.epsilon;
        factor = divide(1, square_root(mean));
    }
    barrier();

    for (uint i = thread; i < count; i += THREADS) {
        float result = from.at[start + i] * factor * Floats(p.weights).at[i];
        if (p.gates.values != NOWHERE)
            result = swiglu(vector(p.gates, row).at[start + i], result);
        vector(p.to, row).at[start + i] = result;
    }
}
