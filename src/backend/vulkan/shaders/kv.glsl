// The pages of backend/kv.h. The form is that of the keys.

const bool IS_Q8 = BITS == 8;
const uint HEAD_BLOCKS = (HEAD_SIZE + 31) / 32;
const uint KEY_GROUP_BYTES = 32 + 512;

// Where one head keeps the page that has this position.
gpu_address head_of(gpu_kv kv, gpu_row row, uint position, uint head) {
    const uint page = position / PAGE_TOKENS;
    const gpu_address start = kv.state_pages == 0
                                  ? Pairs(row.pages).at[page]
                                  : past(row.state, page % kv.state_pages * kv.page_bytes);
    return past(start, kv.layer_offset + head * kv.head_bytes);
}

gpu_address key_tile_of(gpu_kv kv, gpu_address head, uint position) {
    return past(head, position % PAGE_TOKENS / LANES * kv.key_tile_bytes);
}

// The 16 of a value's dimensions that include this one.
gpu_address values_of(gpu_kv kv, gpu_address head, uint position, uint dimension) {
    const uint tile_offset = kv.values_offset + dimension / LANES * kv.value_tile_bytes;
    return past(head, tile_offset + position % PAGE_TOKENS * 2 * BITS);
}

Floats value_scales_of(gpu_kv kv, gpu_address head) {
    return Floats(past(head, kv.scales_offset));
}
