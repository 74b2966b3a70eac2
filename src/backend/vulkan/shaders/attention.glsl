// Attention has the CPU's order: each span gives a result, and those are merged first to last.
#include "math.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_attention p; };

const uint SPAN_TOKENS = GPU_SPAN_TOKENS;
const uint HEAD_PAIRS = HEAD_SIZE / 2;

// For two of a head's dimensions.
struct result {
    vec2 values;
    float largest;
    float total;
};

// The positions that a row sees: from x up to y.
uvec2 sight_of(gpu_row row) {
    const uint end = row.position + 1;
    return uvec2(p.kv.window > 0 ? end - min(end, p.kv.window) : p.kv.first, end);
}

uvec2 spans_of(uvec2 sight) {
    return uvec2(sight.x / SPAN_TOKENS, divide_up(sight.y, SPAN_TOKENS));
}

result merge(result merged, result next) {
    const float rise = next.largest - merged.largest;
    const float fading = exp_using(true, rise > 0 ? -rise : rise);
    const float old_factor = rise > 0 ? fading : 1;
    const float new_factor = rise > 0 ? 1 : fading;
    const vec2 values = merged.values * old_factor + next.values * new_factor;
    const float total = merged.total * old_factor + next.total * new_factor;
    return result(values, rise > 0 ? next.largest : merged.largest, total);
}

// Each pair's values, and then the largest score and the total.
Pairs span_result(uint row, uint head, uint span) {
    const uint index = (row * (p.q.width / HEAD_SIZE) + head) * p.most_spans + span;
    return Pairs(past(p.spans, index * (HEAD_PAIRS + 1) * 8));
}

void write_output(uint row, uint head, uint pair, result merged) {
    const vec2 values = merged.values * divide(1, merged.total);
    Pairs(row_address(p.to, row)).at[head * HEAD_PAIRS + pair] = floatBitsToUint(values);
}
