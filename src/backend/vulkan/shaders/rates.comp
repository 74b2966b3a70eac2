// For measuring the device: does nothing but read, or multiply bytes in registers. The result means
// nothing, but keeps the work from being skipped.
#version 460
#include "common.glsl"
#include "dot.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_rates p; };

void main() {
    uvec4 seen = Quads(p.bytes).at[0] + gl_GlobalInvocationID.x;
    for (uint i = gl_GlobalInvocationID.x; i < p.quads; i += gl_NumWorkGroups.x * THREADS)
        seen ^= Quads(p.bytes).at[i];
    for (uint done = 0; done < GPU_FLAT_OUT_DOTS && p.quads == 0; done += 4) {
        [[unroll]] for (uint i = 0; i < 4; i++)
            seen[i] += dot_bytes(seen[i], done);
    }
    if (seen == uvec4(1, 2, 3, 4))
        Quads(p.result).at[0] = seen;
}
