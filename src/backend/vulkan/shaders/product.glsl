// What the three products share: a workgroup has one tile, and BATCH of the step's rows.
#include "math.glsl"
#include "forms.glsl"
#include "inputs.glsl"

layout(push_constant) uniform Parameters { gpu_product p; };

#define TILE      gl_WorkGroupID.y
#define FIRST_ROW (gl_WorkGroupID.x * BATCH)

gpu_address own_tile() {
    return past(p.tiles, TILE * p.tile_bytes);
}

float first_sum(uint row, uint tile_row) {
    return p.ending == GPU_ACCUMULATE ? vector(p.to, row).at[TILE * LANES + tile_row] : 0;
}

// One group's part of a sum.
float add_group(float sum, int exact, float weight_scale, float scale) {
    return multiply_add(float(exact), weight_scale * scale, sum);
}

void finish(uint row, uint tile_row, float result) {
    const uint column = TILE * LANES + tile_row;
    Floats outputs = vector(p.to, row);
    if (p.bias != NOWHERE)
        result += Floats(p.bias).at[column];

    const float positive = result < 0 ? 0 : result;
    if (p.ending == GPU_SILU)
        result = swiglu(result, outputs.at[column]);
    else if (p.ending == GPU_SQUARED_RELU)
        result = outputs.at[column] * (positive * positive);
    else if (p.ending == GPU_CURVE)
        result = outputs.at[column] * gate_by_curve(result, result, p.curve);
    outputs.at[column] = result;
}
