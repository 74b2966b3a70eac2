// A product with a coded form, in rounds. All the threads read blocks and sum them in integers,
// which keeps memory busy. Then one thread for each output adds them up in the reference's order.
#version 460
#include "common.glsl"
#include "dot.glsl"
#include "product.glsl"

layout(local_size_x = GPU_THREADS) in;

const uint ROUND_BLOCKS = THREADS / 4;

shared int exact_sums[ROUND_BLOCKS][BATCH][LANES];
shared float scales[ROUND_BLOCKS][LANES];
shared float minimums[ROUND_BLOCKS][LANES];
shared int shares[ROUND_BLOCKS][LANES];
shared float input_scales[ROUND_BLOCKS][BATCH];
shared int input_sums[ROUND_BLOCKS][BATCH];

ivec4 dot_half(weight_block weights, uint half_index, uvec4 codes) {
    ivec4 sums = ivec4(0);
    [[unroll]] for (uint quad = 0; quad < 4; quad++) {
        [[unroll]] for (uint row = 0; row < 4; row++)
            sums[row] += dot_bytes(weights.levels[4 * half_index + quad][row], codes[quad]);
    }
    return sums * weights.subscales[half_index];
}

void multiply_block(uint block, uint quarter, uint row_count) {
    const weight_block weights = read_block(own_tile(), block, quarter);
    const uint slot = block % ROUND_BLOCKS;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        scales[slot][4 * quarter + i] = weights.scales[i];
        if (HAS_MINIMUM) {
            minimums[slot][4 * quarter + i] = weights.minimums[i];
            shares[slot][4 * quarter + i] = weights.shares[i];
        }
    }
    for (uint row = quarter; row < row_count; row += 4) {
        input_scales[slot][row] = Floats(scales_of(p.inputs, block)).at[FIRST_ROW + row];
        if (HAS_MINIMUM)
            input_sums[slot][row] = int(Words(sums_of(p.inputs, block)).at[FIRST_ROW + row]);
    }
    for (uint row = 0; row < row_count; row++) {
        Quads codes = Quads(codes_of(p.inputs, FIRST_ROW + row));
        const ivec4 sums = dot_half(weights, 0, codes.at[2 * block]) +
                           dot_half(weights, 1, codes.at[2 * block + 1]);
        [[unroll]] for (uint i = 0; i < 4; i++)
            exact_sums[slot][row][4 * quarter + i] = sums[i];
    }
}

void main() {
    if (FIRST_ROW >= Rows(p.rows).count)
        return;
    const uint row_count = min(BATCH, Rows(p.rows).count - FIRST_ROW);
    const uint blocks = p.columns / GROUP_COLUMNS * GROUP_BLOCKS;
    const uint thread = gl_LocalInvocationIndex;
    const uint row = thread / LANES;
    const uint lane = thread % LANES;

    float sum = row < row_count ? first_sum(FIRST_ROW + row, lane) : 0;
    int exact = 0;
    int exact_shares = 0;
    for (uint first = 0; first < blocks; first += ROUND_BLOCKS) {
        if (first + thread / 4 < blocks)
            multiply_block(first + thread / 4, thread % 4, row_count);
        barrier();

        const uint slots = row < row_count ? min(ROUND_BLOCKS, blocks - first) : 0;
        for (uint slot = 0; slot < slots; slot++) {
            exact += exact_sums[slot][row][lane];
            if (HAS_MINIMUM)
                exact_shares += shares[slot][lane] * input_sums[slot][row];
            if (SCALES_ROWS ? first + slot + 1 < blocks : (slot + 1) % GROUP_BLOCKS != 0)
                continue;
            const float scale = input_scales[slot][row];
            sum = add_group(sum, exact, scales[slot][lane], scale);
            if (HAS_MINIMUM)
                sum = add_group(sum, exact_shares, minimums[slot][lane], scale);
            exact = exact_shares = 0;
        }
        barrier();
    }
    if (row < row_count)
        finish(FIRST_ROW + row, lane, sum);
}
