// coded_product.comp with cooperative matrices, for many rows. Integer sums are exact however they
// are made, so the two give the same bits. A workgroup is one subgroup.
//
// Only the driver knows which elements a thread holds. So a scale comes to its sums as a matrix of
// the same type, loaded with a stride of 0, and floats travel in such matrices as their bits.
#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#include "common.glsl"
#include "product.glsl"

layout(local_size_x_id = 13) in;
layout(constant_id = 14) const uint M = 16; // Of the tile's rows.
layout(constant_id = 15) const uint N = 16; // Of the step's rows.
layout(constant_id = 16) const uint K = 16;

#define Levels coopmat<int8_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define Codes  coopmat<int8_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define Sums   coopmat<int, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor;
const int BY_COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;
const uint ROUND_BLOCKS = 8;
const uint PATCHES = (LANES / M) * (BATCH / N);

// Each of these has a value for every row of the tile, in every block of the round.
const uint SCALES = 0;
const uint MINIMUMS = 1;
const uint SHARES = 2;
const uint SUBSCALES = 3;
shared int factors[5 * ROUND_BLOCKS * LANES];
shared uint levels[ROUND_BLOCKS * LANES * 8];
shared int outputs[BATCH * LANES];

uint factors_at(uint kind, uint slot) {
    return (kind * ROUND_BLOCKS + slot) * LANES;
}

void unpack_block(uint block, uint quarter) {
    const weight_block weights = read_block(own_tile(), block, quarter);
    const uint slot = block % ROUND_BLOCKS;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const uint lane = 4 * quarter + i;
        [[unroll]] for (uint quad = 0; quad < 8; quad++)
            levels[(slot * LANES + lane) * 8 + quad] = weights.levels[quad][i];
        factors[factors_at(SCALES, slot) + lane] = floatBitsToInt(weights.scales[i]);
        if (HAS_MINIMUM) {
            factors[factors_at(MINIMUMS, slot) + lane] = floatBitsToInt(weights.minimums[i]);
            factors[factors_at(SHARES, slot) + lane] = weights.shares[i];
        }
        if (SUBSCALE_BITS > 0) {
            factors[factors_at(SUBSCALES, slot) + lane] = weights.subscales[0][i];
            factors[factors_at(SUBSCALES + 1, slot) + lane] = weights.subscales[1][i];
        }
    }
}

// ---- A patch: M of the tile's rows from `corner.x` on, by N of the step's from `corner.y` ----

uvec2 corner_of(uint index) {
    return uvec2(index % (LANES / M) * M, index / (LANES / M) * N);
}

Sums weight_factors(uint kind, uint block, uvec2 corner) {
    Sums result;
    coopMatLoad(result, factors, factors_at(kind, block % ROUND_BLOCKS) + corner.x, 0, BY_COLUMNS);
    return result;
}

Sums input_factors(gpu_address values, uvec2 corner) {
    Sums result;
    coopMatLoad(result, Quads(values).at, (FIRST_ROW + corner.y) / 4, 0, BY_ROWS);
    return result;
}

Sums add_block(Sums exact, uint block, uvec2 corner) {
    Words input_words = Words(codes_of(p.inputs, FIRST_ROW + corner.y));
    [[unroll]] for (uint column = 0; column < 32; column += K) {
        Levels weights;
        Codes codes;
        const uint first_level = (block % ROUND_BLOCKS * LANES + corner.x) * 8 + column / 4;
        coopMatLoad(weights, levels, first_level, 8, BY_ROWS);
        coopMatLoad(codes, input_words.at, block * 8 + column / 4, p.inputs.blocks * 8, BY_COLUMNS);
        if (SUBSCALE_BITS == 0)
            exact = coopMatMulAdd(weights, codes, exact);
        else
            exact += coopMatMulAdd(weights, codes, Sums(0)) *
                     weight_factors(SUBSCALES + column / 16, block, corner);
    }
    return exact;
}

Sums add_groups(Sums sums, Sums exact, Sums weight_scales, Sums scales) {
    [[unroll]] for (int i = 0; i < sums.length(); i++)
        sums[i] = floatBitsToInt(add_group(intBitsToFloat(sums[i]), exact[i],
                                           intBitsToFloat(weight_scales[i]),
                                           intBitsToFloat(scales[i])));
    return sums;
}

void main() {
    if (FIRST_ROW >= Rows(p.rows).count)
        return;
    const uint output_count = min(BATCH, Rows(p.rows).count - FIRST_ROW) * LANES;
    const uint blocks = p.columns / GROUP_COLUMNS * GROUP_BLOCKS;
    const uint thread = gl_LocalInvocationIndex;
    for (uint i = thread; i < BATCH * LANES; i += gl_WorkGroupSize.x) {
        const float sum = i < output_count ? first_sum(FIRST_ROW + i / LANES, i % LANES) : 0;
        outputs[i] = floatBitsToInt(sum);
    }
    barrier();

    Sums sums[PATCHES];
    Sums exact[PATCHES];
    Sums exact_shares[PATCHES];
    [[unroll]] for (uint i = 0; i < PATCHES; i++) {
        const uvec2 corner = corner_of(i);
        coopMatLoad(sums[i], outputs, corner.y * LANES + corner.x, LANES, BY_COLUMNS);
        exact[i] = exact_shares[i] = Sums(0);
    }

    for (uint block = 0; block < blocks; block++) {
        if (block % ROUND_BLOCKS == 0) {
            const uint quarters = 4 * min(ROUND_BLOCKS, blocks - block);
            barrier();
            for (uint i = thread; i < quarters; i += gl_WorkGroupSize.x)
                unpack_block(block + i / 4, i % 4);
            barrier();
        }
        const bool ends_group = SCALES_ROWS ? block + 1 == blocks : (block + 1) % GROUP_BLOCKS == 0;
        [[unroll]] for (uint i = 0; i < PATCHES; i++) {
            const uvec2 corner = corner_of(i);
            exact[i] = add_block(exact[i], block, corner);
            if (HAS_MINIMUM)
                exact_shares[i] += weight_factors(SHARES, block, corner) *
                                   input_factors(sums_of(p.inputs, block), corner);
            if (!ends_group)
                continue;
            const Sums scales = input_factors(scales_of(p.inputs, block), corner);
            sums[i] = add_groups(sums[i], exact[i], weight_factors(SCALES, block, corner), scales);
            if (HAS_MINIMUM)
                sums[i] = add_groups(sums[i], exact_shares[i],
                                     weight_factors(MINIMUMS, block, corner), scales);
            exact[i] = exact_shares[i] = Sums(0);
        }
    }

    [[unroll]] for (uint i = 0; i < PATCHES; i++) {
        const uvec2 corner = corner_of(i);
        coopMatStore(sums[i], outputs, corner.y * LANES + corner.x, LANES, BY_COLUMNS);
    }
    barrier();
    for (uint i = thread; i < output_count; i += gl_WorkGroupSize.x)
        finish(FIRST_ROW + i / LANES, i % LANES, intBitsToFloat(outputs[i]));
}
