// Merges the results that attention.comp left for one head of one row.
#version 460
#include "common.glsl"
#include "attention.glsl"

result read_result(uint row, uint head, uint span, uint pair) {
    Pairs kept = span_result(row, head, span);
    const vec2 extras = uintBitsToFloat(kept.at[HEAD_PAIRS]);
    return result(uintBitsToFloat(kept.at[pair]), extras.x, extras.y);
}

void main() {
    const uint head = gl_WorkGroupID.x;
    const uint row = gl_WorkGroupID.y;
    const uint pair = gl_LocalInvocationIndex;
    if (row >= Rows(p.rows).count || pair >= HEAD_PAIRS)
        return;
    const uvec2 spans = spans_of(sight_of(Rows(p.rows).at[row]));
    result merged = read_result(row, head, spans.x, pair);
    for (uint span = spans.x + 1; span < spans.y; span++)
        merged = merge(merged, read_result(row, head, span, pair));
    write_output(row, head, pair, merged);
}
