// The CPU's arithmetic, bit for bit. Vulkan rounds a sum or a product correctly, but lets a device
// split a multiply-add, miss a quotient by a few units, and drop the smallest halves.
//
// No shader says `precise`, since mark_arithmetic.cmake makes every operation so.

// ---- Multiply-adds ----

// The sum, and exactly what rounding took from it.
vec2 exact_sum(float a, float b) {
    const float sum = a + b;
    const float part_of_b = sum - a;
    const float lost = (a - (sum - part_of_b)) + (b - part_of_b);
    return vec2(sum, lost);
}

float top_12_bits(float value) {
    return uintBitsToFloat((floatBitsToUint(value) + 0x800) & 0xFFFFF000);
}

// The small terms are added to an odd neighbour, which no later rounding takes for a tie.
float fused_from_parts(float a, float b, float c) {
    const float a_high = top_12_bits(a);
    const float b_high = top_12_bits(b);
    const float a_low = a - a_high;
    const float b_low = b - b_high;
    const float product = a * b;
    const float lost = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;

    const vec2 large = exact_sum(c, product);
    const vec2 small = exact_sum(large.y, lost);
    uint bits = floatBitsToUint(small.x);
    if (small.y != 0 && bits % 2 == 0)
        bits = (small.y > 0) == (small.x > 0) ? bits + 1 : bits - 1;
    return isinf(large.x) || small.x == 0 ? large.x : large.x + uintBitsToFloat(bits);
}

// a * b + c, with one rounding if `fuses` and two if not.
float add_product(bool fuses, float a, float b, float c) {
    if (fuses && !DEVICE_FUSES)
        return fused_from_parts(a, b, c);
    return fuses ? fma(a, b, c) : a * b + c;
}

// As in the runtime's class of arithmetic.
float multiply_add(float a, float b, float c) {
    return add_product(FUSES, a, b, c);
}

vec2 multiply_add(vec2 a, float b, vec2 c) {
    return vec2(multiply_add(a.x, b, c.x), multiply_add(a.y, b, c.y));
}

// ---- Quotients and roots. The device's answer is corrected in integers, to 25 bits. ----

int exponent_field(float value) {
    return int(floatBitsToUint(value) >> 23 & 0xFF);
}

uint significand(float value) {
    return (floatBitsToUint(value) & 0x7FFFFF) | 0x800000;
}

bool is_normal(int field) {
    return field >= 1 && field <= 254;
}

// Neither a quotient nor a root can be a tie.
uint round_25_bits(int field, uint bits) {
    return (uint(field - 1) << 23) + (bits + 1) / 2;
}

float divide(float a, float b) {
    const uint top = significand(a);
    const uint bottom = significand(b);
    const uint shift = top < bottom ? 25 : 24;
    const int field = exponent_field(a) - exponent_field(b) + 151 - int(shift);
    if (!is_normal(exponent_field(a)) || !is_normal(exponent_field(b)) || !is_normal(field))
        return a / b;

    const uint too_low = uint(float(top) / float(bottom) * float(1 << shift)) - 16;
    const uint quotient = too_low + ((top << shift) - too_low * bottom) / bottom;
    const uint sign_bit = (floatBitsToUint(a) ^ floatBitsToUint(b)) & 0x80000000;
    return uintBitsToFloat(sign_bit | round_25_bits(field, quotient));
}

float square_root(float x) {
    if (x < 0 || !is_normal(exponent_field(x)))
        return sqrt(x);
    const int shift = 26 - exponent_field(x) % 2;
    uint root = uint(sqrt(float(significand(x)) * float(1 << shift))) - 16;
    for (uint rest = (significand(x) << shift) - root * root; rest > 2 * root; root++)
        rest -= 2 * root + 1;
    return uintBitsToFloat(round_25_bits((exponent_field(x) + 152 - shift) / 2, root));
}

// ---- The rest of kernels/scalar_math.h ----

float exp_using(bool fuses, float x) {
    const float log2_e = uintBitsToFloat(0x3FB8AA3B);
    const float ln2_high = uintBitsToFloat(0x3F317200);
    const float ln2_low = uintBitsToFloat(0x35BFBE8E);
    const float rounder = 12582912.0 + 127;
    const float terms[] = {1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5, 1, 1};

    x = x < -88 ? -88 : x;
    x = x > 88 ? 88 : x;
    const float rounded = add_product(fuses, x, log2_e, rounder);
    const float n = rounded - rounder;
    const float r = add_product(fuses, n, -ln2_low, add_product(fuses, n, -ln2_high, x));
    float series = 1 / 720.0;
    [[unroll]] for (int i = 0; i < terms.length(); i++)
        series = add_product(fuses, series, r, terms[i]);
    return series * uintBitsToFloat(floatBitsToUint(rounded) << 23);
}

vec2 halves_of(uint word) {
    const vec2 values = unpackHalf2x16(word);
    if (DEVICE_KEEPS_HALVES)
        return values;
    const uvec2 halves = uvec2(word & 0xFFFF, word >> 16);
    const vec2 small = vec2(halves & 0x3FF) * (1.0 / (1 << 24));
    const vec2 signed_small = uintBitsToFloat(floatBitsToUint(small) | (halves & 0x8000) << 16);
    return mix(values, signed_small, equal(halves & 0x7C00, uvec2(0)));
}

uint half_from_float(float value) {
    const uint sign_bit = floatBitsToUint(value) >> 16 & 0x8000;
    const uint bits = floatBitsToUint(value) & 0x7FFFFFFF;
    if (bits > 0x7F800000)
        return sign_bit | 0x7E00 | (bits >> 13 & 0x3FF);
    if (abs(value) >= 65520)
        return sign_bit | 0x7C00;
    const float beside_half = abs(value) + 0.5;
    if (abs(value) < 1.0 / (1 << 14))
        return sign_bit | (floatBitsToUint(beside_half) - floatBitsToUint(0.5));
    return sign_bit | (bits + 0xFFF + (bits >> 13 & 1) - (112 << 23)) >> 13;
}

// ---- Parts of kernels/reference/definitions.h ----

float swiglu(float gate, float up) {
    return divide(gate, 1 + exp_using(FUSES, 0 - gate)) * up;
}

float gate_by_curve(float gate, float up, gpu_curve curve) {
    float square = gate * gate;
    square = square < curve.most_square ? square : curve.most_square;
    float series = curve.terms[0];
    [[unroll]] for (uint term = 1; term < curve.terms.length(); term++)
        if (term < curve.term_count)
            series = multiply_add(series, square, curve.terms[term]);
    const float divisor = 1 + exp_using(FUSES, 0 - gate * series);
    return divide(up, divisor);
}

float fold(float lanes[LANES]) {
    [[unroll]] for (uint width = LANES / 2; width >= 1; width /= 2) {
        [[unroll]] for (uint lane = 0; lane < width; lane++)
            lanes[lane] += lanes[lane + width];
    }
    return lanes[0];
}

// Magnitudes are compared as bits, so that a NaN is the largest of all.
uint largest_magnitude(vec4 values) {
    const uvec4 bits = floatBitsToUint(values) & 0x7FFFFFFF;
    return max(max(bits.x, bits.y), max(bits.z, bits.w));
}

float input_scale(uint largest) {
    return divide(uintBitsToFloat(largest), 127);
}

ivec4 quantize(vec4 values, uint largest) {
    const uint least_quantized = 27 << 23;
    if (largest < least_quantized || largest >= 0x7F800000)
        return ivec4(0);
    return ivec4(roundEven(values * divide(127, uintBitsToFloat(largest))));
}

uint pack_bytes(ivec4 codes) {
    const uvec4 bytes = uvec4(codes) & 0xFF;
    return bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
}

int signed_byte(uint word, uint index) {
    return bitfieldExtract(int(word), int(8 * index), 8);
}
