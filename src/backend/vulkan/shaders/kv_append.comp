// Rounds a row's key and value for one head into their page. A thread has four dimensions.
#version 460
#extension GL_EXT_shader_16bit_storage : require
#include "common.glsl"
#include "math.glsl"
#include "kv.glsl"

layout(local_size_x = 64) in;
layout(push_constant) uniform Parameters { gpu_append p; };

// Neighbouring positions share a word.
MEMORY(2) Halves { uint16_t at[]; };

shared uint largest_keys[HEAD_BLOCKS];
shared uint largest_value;

void append_f16(gpu_address head, uint position, uint quad, vec4 key, vec4 value) {
    Halves keys = Halves(key_tile_of(p.kv, head, position));
    Halves values = Halves(values_of(p.kv, head, position, 4 * quad));
    [[unroll]] for (uint i = 0; i < 4; i++) {
        keys.at[(4 * quad + i) * LANES + position % LANES] = uint16_t(half_from_float(key[i]));
        values.at[quad % 4 * 4 + i] = uint16_t(half_from_float(value[i]));
    }
}

void append_q8(gpu_address head, uint position, uint quad, vec4 key, vec4 value) {
    const uint lane = position % LANES;
    const uint largest_key = largest_keys[quad / 8];
    const gpu_address group = past(key_tile_of(p.kv, head, position), quad / 8 * KEY_GROUP_BYTES);
    Words(past(group, 32)).at[quad % 8 * LANES + lane] = pack_bytes(quantize(key, largest_key));
    if (quad % 8 == 0)
        Halves(group).at[lane] = uint16_t(half_from_float(input_scale(largest_key)));

    if (4 * quad < HEAD_SIZE)
        Words(values_of(p.kv, head, position, 4 * quad)).at[quad % 4] =
            pack_bytes(quantize(value, largest_value));
    if (quad == 0)
        value_scales_of(p.kv, head).at[position % PAGE_TOKENS] = input_scale(largest_value);
}

void main() {
    const uint index = gl_WorkGroupID.y;
    if (index >= Rows(p.rows).count)
        return;
    const gpu_row row = Rows(p.rows).at[index];
    const gpu_address head = head_of(p.kv, row, row.position, gl_WorkGroupID.x);
    const uint quad = gl_LocalInvocationIndex;
    const bool is_within = 4 * quad < HEAD_SIZE;
    const uint source = gl_WorkGroupID.x * HEAD_SIZE / 4 + quad;
    const vec4 key = is_within ? FloatQuads(row_address(p.k, index)).at[source] : vec4(0);
    const vec4 value = is_within ? FloatQuads(row_address(p.v, index)).at[source] : vec4(0);
    if (!IS_Q8) {
        if (is_within)
            append_f16(head, row.position, quad, key, value);
        return;
    }

    if (quad < HEAD_BLOCKS)
        largest_keys[quad] = 0;
    if (quad == 0)
        largest_value = 0;
    barrier();
    if (is_within) {
        atomicMax(largest_keys[quad / 8], largest_magnitude(key));
        atomicMax(largest_value, largest_magnitude(value));
    }
    barrier();
    if (quad < 8 * HEAD_BLOCKS)
        append_q8(head, row.position, quad, key, value);
}
