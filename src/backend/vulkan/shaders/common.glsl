// What every shader starts with: its constants, and the ways to memory.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require

#include "backend/vulkan/parameters.h"

// RoundingModeRTE and SignedZeroInfNanPreserve, for floats. Without them a device may round either
// way, and its compiler may assume that there are no infinities, NaNs or negative zeros.
spirv_execution_mode(capabilities = [4467], 4462, 32);
spirv_execution_mode(capabilities = [4466], 4461, 32);

// The members of takt_vk_constants, in order.
layout(constant_id = 0) const bool FUSES = true;
layout(constant_id = 1) const bool DEVICE_FUSES = true;
layout(constant_id = 2) const bool DEVICE_KEEPS_HALVES = true;
layout(constant_id = 3) const uint LEVELS = 1;
layout(constant_id = 4) const uint BITS = 4;
layout(constant_id = 5) const uint GROUP_COLUMNS = 32;
layout(constant_id = 6) const uint OFFSET = 0;
layout(constant_id = 7) const bool HAS_MINIMUM = false;
layout(constant_id = 8) const bool SCALES_ROWS = false;
layout(constant_id = 9) const uint SUBSCALE_BITS = 0;
layout(constant_id = 10) const bool IS_BF16 = false;
layout(constant_id = 11) const uint BATCH = 1;
layout(constant_id = 12) const uint HEAD_SIZE = 32;

const uint THREADS = GPU_THREADS;
const uint LANES = 16; // Of a float sum, and the rows of a tile.
const uint PAGE_TOKENS = 64;
const gpu_address NOWHERE = gpu_address(0);

#define MEMORY(aligned) layout(buffer_reference, std430, buffer_reference_align = aligned) buffer
MEMORY(4) Words { uint at[]; };
MEMORY(8) Pairs { uvec2 at[]; };
MEMORY(16) Quads { uvec4 at[]; };
MEMORY(4) Floats { float at[]; };
MEMORY(16) FloatQuads { vec4 at[]; };
MEMORY(16) Rows {
    uint count;
    layout(offset = 16) gpu_row at[];
};

gpu_address past(gpu_address address, uint bytes) {
    uint carry;
    const uint low = uaddCarry(address.x, bytes, carry);
    return gpu_address(low, address.y + carry);
}

gpu_address row_address(gpu_vectors vectors, uint row) {
    return past(vectors.values, row * vectors.stride * 4);
}

Floats vector(gpu_vectors vectors, uint row) {
    return Floats(row_address(vectors, row));
}

uint divide_up(uint value, uint divisor) {
    return (value + divisor - 1) / divisor;
}
