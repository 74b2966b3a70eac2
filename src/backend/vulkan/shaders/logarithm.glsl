// takt_log(), which the CPU works out in doubles. Many GPUs have none, so here they are made of
// integers. Only a DeltaNet's gates need this, and none of their numbers is huge, tiny or a NaN.

// ---- 64 bits, the low word first ----

uvec2 shift_left(uvec2 bits, int count) {
    if (count >= 32)
        return uvec2(0, bits.x << count - 32);
    return count == 0 ? bits : uvec2(bits.x << count, bits.y << count | bits.x >> 32 - count);
}

// If it loses any bit, it sets the lowest.
uvec2 shift_right(uvec2 bits, int count) {
    for (; count > 0; count -= 16) {
        const int part = min(count, 16);
        const uint lost = uint(bits.x << 32 - part != 0);
        bits = uvec2(bits.x >> part | bits.y << 32 - part | lost, bits.y >> part);
    }
    return bits;
}

uvec2 add_bits(uvec2 a, uvec2 b) {
    return past(a, b.x) + uvec2(0, b.y);
}

uvec2 subtract_bits(uvec2 a, uvec2 b) {
    return uvec2(a.x - b.x, a.y - b.y - uint(a.x < b.x));
}

bool is_less(uvec2 a, uvec2 b) {
    return a.y < b.y || (a.y == b.y && a.x < b.x);
}

uvec2 multiply_words(uint a, uint b) {
    uvec2 product;
    umulExtended(a, b, product.y, product.x);
    return product;
}

// ---- Doubles ----

// bits * 2^(exponent - 62). Its 53 bits end at the 62nd, unless it is zero.
struct wide {
    bool is_negative;
    int exponent;
    uvec2 bits;
};

const wide WIDE_ZERO = wide(false, -4096, uvec2(0));

wide normalised(wide x) {
    if (x.bits == uvec2(0))
        return WIDE_ZERO;
    const int top = x.bits.y != 0 ? 32 + findMSB(x.bits.y) : findMSB(x.bits.x);
    const uvec2 bits = top > 62 ? shift_right(x.bits, 1) : shift_left(x.bits, 62 - top);
    return wide(x.is_negative, x.exponent + top - 62, bits);
}

wide rounded(wide x) {
    x = normalised(x);
    x.bits = past(x.bits, 0x1FF + (x.bits.x >> 10 & 1));
    x.bits.x &= ~0x3FFu;
    return normalised(x);
}

// Of a positive double's two words.
wide wide_of_words(uvec2 words) {
    const uvec2 bits = uvec2(words.x, (words.y & 0xFFFFF) | 0x100000);
    return wide(false, int(words.y >> 20) - 1023, shift_left(bits, 10));
}

wide wide_of(float value) {
    if (exponent_field(value) == 0)
        return WIDE_ZERO;
    return wide(value < 0, exponent_field(value) - 127, uvec2(0, significand(value) << 7));
}

float float_of_positive(wide x) {
    const uint bits = x.bits.y | uint(x.bits.x != 0);
    const uint top_24 = (bits + 0x3F + (bits >> 7 & 1)) >> 7;
    return bits == 0 ? 0 : uintBitsToFloat((uint(x.exponent + 126) << 23) + top_24);
}

bool is_smaller(wide a, wide b) {
    return a.exponent < b.exponent || (a.exponent == b.exponent && is_less(a.bits, b.bits));
}

wide add(wide a, wide b) {
    wide large = is_smaller(a, b) ? b : a;
    const wide small = is_smaller(a, b) ? a : b;
    const uvec2 bits = shift_right(small.bits, min(large.exponent - small.exponent, 64));
    large.bits = a.is_negative == b.is_negative ? add_bits(large.bits, bits)
                                                : subtract_bits(large.bits, bits);
    return rounded(large);
}

wide multiply(wide a, wide b) {
    const uvec2 low = multiply_words(a.bits.x, b.bits.x);
    const uvec2 across =
        add_bits(multiply_words(a.bits.x, b.bits.y), multiply_words(a.bits.y, b.bits.x));
    const uvec2 middle = past(across, low.y);
    uvec2 high = past(multiply_words(a.bits.y, b.bits.y), middle.y);
    high.x |= uint((low.x | middle.x) != 0);
    return rounded(wide(a.is_negative != b.is_negative, a.exponent + b.exponent + 2, high));
}

wide divide(wide a, wide b) {
    uvec2 rest = a.bits;
    uvec2 quotient = uvec2(0);
    for (int i = 0; i < 58; i++) {
        const bool fits = !is_less(rest, b.bits);
        quotient = shift_left(quotient, 1) | uvec2(fits, 0);
        rest = shift_left(fits ? subtract_bits(rest, b.bits) : rest, 1);
    }
    quotient.x |= uint(rest != uvec2(0));
    return rounded(wide(a.is_negative != b.is_negative, a.exponent - b.exponent + 5, quotient));
}

// 1/21, 1/19 and so on, to 1.
const uvec2 INVERSE_ODDS[] = {
    uvec2(0x18618618, 0x3FA86186), uvec2(0xBCA1AF28, 0x3FAAF286), uvec2(0x1E1E1E1E, 0x3FAE1E1E),
    uvec2(0x11111111, 0x3FB11111), uvec2(0x13B13B14, 0x3FB3B13B), uvec2(0x745D1746, 0x3FB745D1),
    uvec2(0x1C71C71C, 0x3FBC71C7), uvec2(0x92492492, 0x3FC24924), uvec2(0x9999999A, 0x3FC99999),
    uvec2(0x55555555, 0x3FD55555), uvec2(0x00000000, 0x3FF00000),
};

// For x from 1 up.
wide logarithm(wide x) {
    const wide ln2 = wide_of_words(uvec2(0xFEFA39EF, 0x3FE62E42));
    const wide near_root_half = wide_of_words(uvec2(0x2DE00D1B, 0x3FE6A090)); // 0.7071
    wide mantissa = wide(false, -1, x.bits);
    if (is_smaller(mantissa, near_root_half))
        mantissa.exponent++;

    const wide s = divide(add(mantissa, wide_of(-1)), add(mantissa, wide_of(1)));
    wide series = WIDE_ZERO;
    for (int i = 0; i < INVERSE_ODDS.length(); i++)
        series = add(multiply(multiply(series, s), s), wide_of_words(INVERSE_ODDS[i]));
    const wide whole = multiply(wide_of(float(x.exponent - mantissa.exponent)), ln2);
    return add(whole, multiply(add(s, s), series));
}
