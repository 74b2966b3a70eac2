// The rings of backend/state.h.

Floats ring_vector(gpu_ring ring, gpu_row row, uint position) {
    return Floats(past(row.state, ring.offset + position % ring.rows * ring.width * 4));
}

// Of any position in the step that has the same sequence as the row at `index`.
Floats run_vector(gpu_vectors vectors, gpu_row row, uint index, uint position) {
    return vector(vectors, index + position - row.position);
}

// One channel. Before the sequence's start the ring still has its first zeros.
float convolve(gpu_ring ring, gpu_vectors fresh, gpu_address weights, gpu_row row, uint index,
               uint position, uint channel) {
    float sum = 0;
    for (uint tap = 0; tap < ring.taps; tap++) {
        const uint back = ring.taps - 1 - tap;
        const float value = position >= row.start + back
                                ? run_vector(fresh, row, index, position - back).at[channel]
                                : ring_vector(ring, row, position + ring.rows - back).at[channel];
        sum += value * Floats(weights).at[tap * fresh.width + channel];
    }
    return sum;
}
