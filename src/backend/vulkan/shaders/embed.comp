// Looks up each row's token. A thread has a block of its columns.
#version 460
#include "common.glsl"
#include "math.glsl"
#include "forms.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_embed p; };

void read_coded(gpu_address tile, uint lane, uint block, Floats values) {
    const weight_block weights = read_block(tile, block, lane / 4);
    const uint own = lane % 4;
    [[unroll]] for (uint quad = 0; quad < 8; quad++) {
        const int subscale = weights.subscales[quad / 4][own];
        for (uint i = 0; i < 4; i++) {
            const int level = signed_byte(weights.levels[quad][own], i) * subscale;
            float value = weights.scales[own] * float(level);
            if (!SCALES_ROWS)
                value += weights.minimums[own] * float(weights.shares[own]);
            values.at[32 * block + 4 * quad + i] = value;
        }
    }
}

void main() {
    const uint row = gl_WorkGroupID.y;
    const uint block = gl_GlobalInvocationID.x;
    if (row >= Rows(p.rows).count || 32 * block >= p.columns)
        return;
    const uint token = Rows(p.rows).at[row].token;
    const gpu_address tile = past(p.tiles, token / LANES * p.tile_bytes);
    const uint lane = token % LANES;
    if (BITS < 16) {
        read_coded(tile, lane, block, vector(p.to, row));
        return;
    }
    for (uint column = 32 * block; column < 32 * block + 32; column++)
        vector(p.to, row).at[column] = dense_value(Words(tile).at[8 * column + lane / 2], lane);
}
