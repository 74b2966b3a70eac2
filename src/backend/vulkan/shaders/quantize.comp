// Rounds a product's inputs to bytes. A workgroup has a piece of one row, and a thread a block.
#version 460
#include "common.glsl"
#include "math.glsl"
#include "inputs.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_quantize p; };

shared uint largest[THREADS]; // Of each span.

void quantize_block(FloatQuads values, uint row, uint block, uint magnitude) {
    int sum = 0;
    [[unroll]] for (uint quad = 8 * block; quad < 8 * block + 8; quad++) {
        const ivec4 codes = quantize(values.at[quad], magnitude);
        Words(codes_of(p.to, row)).at[quad] = pack_bytes(codes);
        sum += codes.x + codes.y + codes.z + codes.w;
    }
    Floats(scales_of(p.to, block)).at[row] = input_scale(magnitude);
    Words(sums_of(p.to, block)).at[row] = uint(sum);
}

void main() {
    const uint row = gl_WorkGroupID.y;
    if (row >= Rows(p.rows).count)
        return;
    FloatQuads values = FloatQuads(row_address(p.from, row));
    const uint first = gl_WorkGroupID.x * p.piece_blocks;
    const uint count = min(p.piece_blocks, divide_up(p.from.width, 32) - first);
    largest[gl_LocalInvocationIndex] = 0;
    barrier();

    for (uint i = gl_LocalInvocationIndex; i < count; i += THREADS) {
        uint magnitude = 0;
        [[unroll]] for (uint quad = 0; quad < 8; quad++)
            magnitude = max(magnitude, largest_magnitude(values.at[8 * (first + i) + quad]));
        atomicMax(largest[i / p.span_blocks], magnitude);
    }
    barrier();
    for (uint i = gl_LocalInvocationIndex; i < count; i += THREADS)
        quantize_block(values, row, first + i, largest[i / p.span_blocks]);
}
