// A product with F16 or BF16 weights, in rounds. All the threads read columns, and then one thread
// for each output adds them up in order.
#version 460
#include "common.glsl"
#include "product.glsl"

layout(local_size_x = GPU_THREADS) in;

const uint ROUND_COLUMNS = 256;

shared uint weights[ROUND_COLUMNS * LANES / 2];
shared float values[BATCH][ROUND_COLUMNS];

void read_round(uint first, uint columns, uint row_count) {
    for (uint i = gl_LocalInvocationIndex; i < 2 * columns; i += THREADS) {
        const uvec4 words = Quads(own_tile()).at[2 * first + i];
        [[unroll]] for (uint word = 0; word < 4; word++)
            weights[4 * i + word] = words[word];
    }
    for (uint row = 0; row < row_count; row++)
        for (uint i = gl_LocalInvocationIndex; i < columns; i += THREADS)
            values[row][i] = vector(p.from, FIRST_ROW + row).at[first + i];
}

void main() {
    if (FIRST_ROW >= Rows(p.rows).count)
        return;
    const uint row_count = min(BATCH, Rows(p.rows).count - FIRST_ROW);
    const uint row = gl_LocalInvocationIndex / LANES;
    const uint lane = gl_LocalInvocationIndex % LANES;

    float sum = row < row_count ? first_sum(FIRST_ROW + row, lane) : 0;
    for (uint first = 0; first < p.columns; first += ROUND_COLUMNS) {
        const uint columns = min(ROUND_COLUMNS, p.columns - first);
        read_round(first, columns, row_count);
        barrier();
        for (uint i = 0; i < columns && row < row_count; i++)
            sum = multiply_add(dense_value(weights[8 * i + lane / 2], lane), values[row][i], sum);
        barrier();
    }
    if (row < row_count)
        finish(FIRST_ROW + row, lane, sum);
}
