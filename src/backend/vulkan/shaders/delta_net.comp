// Gated DeltaNet. A workgroup has a few columns of one value head's memory in one sequence, and
// takes them through that sequence's tokens in order. It writes them back before the drafts.
#version 460
#include "common.glsl"
#include "math.glsl"
#include "ring.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform Parameters { gpu_delta p; };

#define THREAD gl_LocalInvocationIndex
#define INDEX  gl_WorkGroupID.y

const uint COLUMNS = GPU_DELTA_COLUMNS;
const uint STRIP_COLUMNS = 32;
const uint QUERY = 0;
const uint KEY = 1;

shared float memory[HEAD_SIZE][COLUMNS];
shared float vectors[2][HEAD_SIZE];
shared float lanes[2][LANES];
shared float factors[2];
shared float readings[2][COLUMNS]; // What the memory gives for each of the two.
shared float changes[COLUMNS];

gpu_row row;
uint head;
uint first_column;

// Heads are numbered through the queries, the keys and the values.
float convolved(uint input_head, uint i, uint position) {
    const uint channel = input_head * HEAD_SIZE + i;
    return swiglu(convolve(p.ring, p.fresh, p.weights, row, INDEX, position, channel), 1);
}

float lane_of_dot(uint a, uint b, uint lane) {
    float sum = 0;
    for (uint i = lane; i < HEAD_SIZE; i += LANES)
        sum += vectors[a][i] * vectors[b][i];
    return sum;
}

void prepare_query_and_key(uint position) {
    for (uint i = THREAD; i < 2 * HEAD_SIZE; i += THREADS) {
        const uint input_head = i / HEAD_SIZE * p.key_heads + head % p.key_heads;
        vectors[i / HEAD_SIZE][i % HEAD_SIZE] = convolved(input_head, i % HEAD_SIZE, position);
    }
    barrier();
    const uint which = THREAD / LANES;
    if (which < 2)
        lanes[which][THREAD % LANES] = lane_of_dot(which, which, THREAD % LANES);
    barrier();
    if (THREAD < 2) {
        const float squares = fold(lanes[THREAD]) + 1e-6;
        factors[THREAD] = divide(THREAD == QUERY ? p.query_length : 1, square_root(squares));
    }
    barrier();
    for (uint i = THREAD; i < 2 * HEAD_SIZE; i += THREADS)
        vectors[i / HEAD_SIZE][i % HEAD_SIZE] *= factors[i / HEAD_SIZE];
    barrier();
}

// The decay and the rate. Those of a replayed token are in the ring.
vec2 gates_at(uint position) {
    if (position >= row.start)
        return vec2(run_vector(p.decays, row, INDEX, position).at[head],
                    run_vector(p.rates, row, INDEX, position).at[head]);
    Floats kept = ring_vector(p.ring, row, position);
    return vec2(kept.at[p.fresh.width + 2 * head], kept.at[p.fresh.width + 2 * head + 1]);
}

void read_memory(uint which, uint column) {
    float sum = 0;
    for (uint i = 0; i < HEAD_SIZE; i++)
        sum = multiply_add(memory[i][column], vectors[which][i], sum);
    readings[which][column] = sum;
}

void find_change(uint position, uint column, vec2 gates) {
    const float value = convolved(2 * p.key_heads + head, first_column + column, position);
    const float change = (value - readings[KEY][column] * gates.x) * gates.y;
    const float faded = readings[QUERY][column] * gates.x;
    changes[column] = change;
    if (position >= row.start)
        run_vector(p.to, row, INDEX, position).at[head * HEAD_SIZE + first_column + column] =
            multiply_add(change, fold(lanes[0]), faded);
}

void take_token(uint position) {
    const vec2 gates = gates_at(position);
    prepare_query_and_key(position);
    if (THREAD < 2 * COLUMNS)
        read_memory(THREAD / COLUMNS, THREAD % COLUMNS);
    else if (THREAD >= THREADS - LANES)
        lanes[0][THREAD % LANES] = lane_of_dot(QUERY, KEY, THREAD % LANES);
    barrier();
    if (THREAD < COLUMNS)
        find_change(position, THREAD, gates);
    barrier();

    const uint column = THREAD % COLUMNS;
    for (uint i = THREAD / COLUMNS; i < HEAD_SIZE; i += THREADS / COLUMNS) {
        const float faded = memory[i][column] * gates.x;
        memory[i][column] = multiply_add(changes[column], vectors[KEY][i], faded);
    }
    barrier();
}

// A thread moves the same entries that it updates.
void move_memory(bool to_state) {
    const uint strip = head * HEAD_SIZE + first_column / STRIP_COLUMNS * STRIP_COLUMNS;
    Floats entries = Floats(past(row.state, p.memories_offset + strip * HEAD_SIZE * 4));
    const uint column = THREAD % COLUMNS;
    for (uint i = THREAD / COLUMNS; i < HEAD_SIZE; i += THREADS / COLUMNS) {
        const uint entry = i * STRIP_COLUMNS + first_column % STRIP_COLUMNS + column;
        if (to_state)
            entries.at[entry] = memory[i][column];
        else
            memory[i][column] = entries.at[entry];
    }
}

void main() {
    if (INDEX >= Rows(p.rows).count)
        return;
    row = Rows(p.rows).at[INDEX];
    if (row.position != row.start)
        return;
    head = gl_WorkGroupID.x * COLUMNS / HEAD_SIZE;
    first_column = gl_WorkGroupID.x * COLUMNS % HEAD_SIZE;

    move_memory(false);
    for (uint position = row.start - row.unsettled_count; position < row.end; position++) {
        take_token(position);
        if (position + 1 == row.drafts_start)
            move_memory(true);
    }
}
