// The parts of quantised inputs.

gpu_address codes_of(gpu_inputs inputs, uint row) {
    return past(inputs.codes, row * inputs.blocks * 32);
}

// Of one block, for each row.
gpu_address scales_of(gpu_inputs inputs, uint block) {
    return past(codes_of(inputs, inputs.rows), block * inputs.rows * 4);
}

gpu_address sums_of(gpu_inputs inputs, uint block) {
    return scales_of(inputs, inputs.blocks + block);
}
