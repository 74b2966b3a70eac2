// Carries out an order that the host has left in memory, so that one recording serves every copy.
#version 460
#include "common.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_address order_address; };

MEMORY(8) Order { gpu_order order; };

void main() {
    const gpu_order order = Order(order_address).order;
    for (uint i = gl_GlobalInvocationID.x; i < order.quads; i += gl_NumWorkGroups.x * THREADS)
        Quads(order.to).at[i] = order.from == NOWHERE ? uvec4(0) : Quads(order.from).at[i];
}
