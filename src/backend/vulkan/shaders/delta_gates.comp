// Turns each value head's time into its decay, and squashes its rate, both in place.
#version 460
#include "common.glsl"
#include "math.glsl"
#include "logarithm.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_delta_gates p; };

float softplus(float x) {
    if (!(x < 20))
        return x;
    return float_of_positive(logarithm(add(wide_of(1), wide_of(exp_using(true, x)))));
}

void main() {
    const uint row = gl_WorkGroupID.y;
    const uint head = gl_GlobalInvocationID.x;
    if (row >= Rows(p.rows).count || head >= p.times.width)
        return;
    const float time = vector(p.times, row).at[head] + Floats(p.added_times).at[head];
    const float fading = Floats(p.fades).at[head] * softplus(time);
    const float divisor = 1 + exp_using(true, -vector(p.rates, row).at[head]);
    vector(p.times, row).at[head] = exp_using(true, fading);
    vector(p.rates, row).at[head] = divide(1, divisor);
}
