// Reads any coded form of kernels/forms.h, four of a tile's rows at a time. The constants are that
// form's row of the table, so the driver's compiler leaves only its own few shifts and masks.

const uint LEVELS_TABLE = 3;
const uint LEVELS_SIGN = 4;

const uint GROUP_BLOCKS = GROUP_COLUMNS / 32;
const uint GROUPS_OFFSET = SCALES_ROWS ? 64 : 0;
const uint SUBSCALES_OFFSET = HAS_MINIMUM ? 64 : 32;
const uint CODES_OFFSET = SCALES_ROWS ? 0 : SUBSCALES_OFFSET + 32 * SUBSCALE_BITS;
const uint BLOCK_BYTES = 64 * BITS;
const uint GROUP_BYTES = CODES_OFFSET + GROUP_BLOCKS * BLOCK_BYTES;
const uint EACH_BYTE = 0x01010101;

// 32 columns of four rows. A component of each vector is a row.
struct weight_block {
    uvec4 levels[8]; // Four signed bytes each.
    ivec4 subscales[2]; // For each half of the columns.
    ivec4 shares;       // Of the minimum.
    vec4 scales;
    vec4 minimums;
};

uvec4 low_bits(uvec4 words, uint width) {
    return words & ((1u << width) - 1) * EACH_BYTE;
}

// takt_field_of() says where the bits are.
uvec4 quad_of(uvec4 planes[8], uint bits, uint quad_count, uint quad) {
    const uint plane_count = quad_count * bits / 8;
    if ((bits & (bits - 1)) == 0)
        return low_bits(planes[quad * bits / 8] >> quad * bits % 8, bits);
    if (quad < plane_count)
        return low_bits(planes[quad], bits);

    const uint spare = 8 - bits;
    const uint start = (quad - plane_count) * bits;
    uvec4 codes = uvec4(0);
    [[unroll]] for (uint field = 0; field < 3; field++) {
        const uint plane = start / spare + field;
        const uint first = max(start, plane * spare);
        const uint end = min(start + bits, (plane + 1) * spare);
        if (first < end)
            codes |= low_bits(planes[plane] >> bits + first % spare, end - first) << first - start;
    }
    return codes;
}

uvec4[8] read_planes(gpu_address start, uint count, uint quarter) {
    uvec4 planes[8];
    [[unroll]] for (uint plane = 0; plane < 8; plane++)
        planes[plane] = plane < count ? Quads(start).at[4 * plane + quarter] : uvec4(0);
    return planes;
}

// takt_level_table, four levels to a word.
uvec4 levels_from_table(uvec4 codes) {
    uvec4 levels = uvec4(0);
    [[unroll]] for (uint shift = 0; shift < 32; shift += 8) {
        const uvec4 code = codes >> shift;
        const bvec4 is_odd_word = notEqual(code & 4, uvec4(0));
        const uvec4 negative = mix(uvec4(0xBFAD9881), uvec4(0xF6EADDCF), is_odd_word);
        const uvec4 positive = mix(uvec4(0x26190D01), uvec4(0x71594535), is_odd_word);
        const uvec4 word = mix(negative, positive, notEqual(code & 8, uvec4(0)));
        levels |= (word >> (code & 3) * 8 & 0xFF) << shift;
    }
    return levels;
}

uvec4 levels_of(uvec4 codes) {
    if (LEVELS == LEVELS_TABLE)
        return levels_from_table(codes);
    if (LEVELS == LEVELS_SIGN)
        codes *= 2;
    // The top bit of each byte keeps a borrow from its neighbour.
    return OFFSET == 0 ? codes : (codes + (128 - OFFSET) * EACH_BYTE) ^ 128 * EACH_BYTE;
}

ivec4 subscale_of(uvec4 planes[8], uint index) {
    uvec4 words = uvec4(0);
    [[unroll]] for (uint quad = 0; quad < 4; quad++)
        words = index / 4 == quad ? quad_of(planes, SUBSCALE_BITS, 4, quad) : words;
    return bitfieldExtract(ivec4(words), int(index % 4 * 8), 8);
}

vec4 read_halves(gpu_address start, uint quarter) {
    const uvec2 words = Pairs(start).at[quarter];
    return vec4(halves_of(words.x), halves_of(words.y));
}

// Of the tile's rows from 4 * quarter on.
weight_block read_block(gpu_address tile, uint block, uint quarter) {
    const uint within = block % GROUP_BLOCKS;
    const gpu_address group = past(tile, GROUPS_OFFSET + block / GROUP_BLOCKS * GROUP_BYTES);
    const gpu_address codes = past(group, CODES_OFFSET + within * BLOCK_BYTES);
    const uvec4 planes[8] = read_planes(codes, BITS, quarter);

    weight_block weights;
    [[unroll]] for (uint quad = 0; quad < 8; quad++)
        weights.levels[quad] = levels_of(quad_of(planes, BITS, 8, quad));
    weights.scales = SCALES_ROWS ? FloatQuads(tile).at[quarter] : read_halves(group, quarter);
    weights.minimums = HAS_MINIMUM ? read_halves(past(group, 32), quarter) : vec4(0);
    weights.subscales[0] = weights.subscales[1] = ivec4(1);
    weights.shares = ivec4(HAS_MINIMUM);
    if (SUBSCALE_BITS == 0)
        return weights;

    const uvec4 subscales[8] =
        read_planes(past(group, SUBSCALES_OFFSET), SUBSCALE_BITS / 2, quarter);
    if (SUBSCALE_BITS == 8) {
        weights.subscales[0] = subscale_of(subscales, 2 * within);
        weights.subscales[1] = subscale_of(subscales, 2 * within + 1);
    } else {
        weights.subscales[0] = weights.subscales[1] = subscale_of(subscales, within);
        weights.shares = subscale_of(subscales, 8 + within);
    }
    return weights;
}

// Of a dense tile, whose every word is two rows of a column.
float dense_value(uint word, uint row) {
    const uint bits = word >> row % 2 * 16;
    return IS_BF16 ? uintBitsToFloat(bits << 16) : halves_of(bits).x;
}
