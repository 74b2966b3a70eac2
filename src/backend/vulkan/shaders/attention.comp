// A workgroup has one row, and BATCH query heads that share their keys. It takes all the row's
// spans, or if the rows are too few to fill a GPU, only some, and leaves them to merge.comp.
#version 460
#include "common.glsl"
#include "dot.glsl"
#include "attention.glsl"
#include "kv.glsl"

#define ROW        gl_WorkGroupID.y
#define FIRST_HEAD (gl_WorkGroupID.x * BATCH)
#define THREAD     gl_LocalInvocationIndex

const uint HEAD_QUADS = 8 * HEAD_BLOCKS;
const uint READS = 8; // That a thread starts before it waits for any.

shared uint queries[BATCH][IS_Q8 ? HEAD_QUADS : HEAD_SIZE]; // Codes, or the bits of floats.
shared float query_scales[BATCH][HEAD_BLOCKS];
shared float scores[BATCH][SPAN_TOKENS]; // And then the weights.
shared float lane_largest[BATCH][LANES];
shared float lane_totals[BATCH][LANES];
shared vec2 merged_values[BATCH][HEAD_PAIRS];
shared vec2 merged_extras[2][BATCH]; // Largest and total, for even spans and for odd ones.
shared gpu_address span_heads[SPAN_TOKENS / PAGE_TOKENS];

gpu_address head_at(uint position) {
    return span_heads[position % SPAN_TOKENS / PAGE_TOKENS];
}

// ---- Queries ----

vec4 query_quad(uint query, uint quad) {
    if (4 * quad >= HEAD_SIZE)
        return vec4(0);
    const uint index = (FIRST_HEAD + query) * HEAD_SIZE / 4 + quad;
    return FloatQuads(row_address(p.q, ROW)).at[index] * p.factor;
}

void gather_query(uint query, uint quad) {
    const vec4 values = query_quad(query, quad);
    if (!IS_Q8) {
        for (uint i = 0; i < 4 && 4 * quad < HEAD_SIZE; i++)
            queries[query][4 * quad + i] = floatBitsToUint(values[i]);
        return;
    }
    uint largest = 0;
    for (uint i = 0; i < 8; i++)
        largest = max(largest, largest_magnitude(query_quad(query, quad / 8 * 8 + i)));
    queries[query][quad] = pack_bytes(quantize(values, largest));
    if (quad % 8 == 0)
        query_scales[query][quad / 8] = input_scale(largest);
}

// ---- Scores. A thread has two neighbouring positions, whose keys share their words. ----

void add_f16_scores(inout vec2 sums[BATCH], gpu_address tile, uint pair) {
    for (uint first = 0; first < HEAD_SIZE; first += READS) {
        uint words[READS];
        [[unroll]] for (uint i = 0; i < READS; i++)
            words[i] = Words(tile).at[8 * (first + i) + pair];
        [[unroll]] for (uint i = 0; i < READS; i++) {
            [[unroll]] for (uint query = 0; query < BATCH; query++) {
                const float factor = uintBitsToFloat(queries[query][first + i]);
                sums[query] = multiply_add(halves_of(words[i]), factor, sums[query]);
            }
        }
    }
}

void add_q8_scores(inout vec2 sums[BATCH], gpu_address tile, uint pair, uint block) {
    const gpu_address group = past(tile, block * KEY_GROUP_BYTES);
    const vec2 key_scales = halves_of(Words(group).at[pair]);
    uvec2 keys[8];
    [[unroll]] for (uint quad = 0; quad < 8; quad++)
        keys[quad] = Pairs(past(group, 32)).at[8 * quad + pair];

    [[unroll]] for (uint query = 0; query < BATCH; query++) {
        ivec2 exact = ivec2(0);
        [[unroll]] for (uint quad = 0; quad < 8; quad++) {
            const uint codes = queries[query][8 * block + quad];
            exact += ivec2(dot_bytes(keys[quad].x, codes), dot_bytes(keys[quad].y, codes));
        }
        const vec2 scales = key_scales * query_scales[query][block];
        sums[query].x = multiply_add(float(exact.x), scales.x, sums[query].x);
        sums[query].y = multiply_add(float(exact.y), scales.y, sums[query].y);
    }
}

void score_pair(uint position) {
    vec2 sums[BATCH];
    [[unroll]] for (uint query = 0; query < BATCH; query++)
        sums[query] = vec2(0);
    const gpu_address tile = key_tile_of(p.kv, head_at(position), position);
    const uint pair = position % LANES / 2;
    if (IS_Q8)
        for (uint block = 0; block < HEAD_BLOCKS; block++)
            add_q8_scores(sums, tile, pair, block);
    else
        add_f16_scores(sums, tile, pair);
    [[unroll]] for (uint query = 0; query < BATCH; query++) {
        scores[query][position % SPAN_TOKENS] = sums[query].x;
        scores[query][position % SPAN_TOKENS + 1] = sums[query].y;
    }
}

// ---- Weights. A thread has one lane of one query. `seen` is within one span. ----

uint first_in_lane(uvec2 seen, uint lane) {
    return seen.x + (lane - seen.x) % LANES;
}

float largest_score(uint query) {
    float largest = lane_largest[query][0];
    for (uint lane = 1; lane < LANES; lane++)
        largest = lane_largest[query][lane] > largest ? lane_largest[query][lane] : largest;
    return largest;
}

void find_largest(uvec2 seen, uint query, uint lane) {
    float largest = uintBitsToFloat(0xFF800000);
    for (uint position = first_in_lane(seen, lane); position < seen.y; position += LANES) {
        const float score = scores[query][position % SPAN_TOKENS];
        largest = score > largest ? score : largest;
    }
    lane_largest[query][lane] = largest;
}

void weigh_scores(uvec2 seen, uint query, uint lane) {
    const float largest = largest_score(query);
    float total = 0;
    for (uint position = first_in_lane(seen, lane); position < seen.y; position += LANES) {
        float weight = exp_using(FUSES, scores[query][position % SPAN_TOKENS] - largest);
        total += weight;
        if (IS_Q8)
            weight *= value_scales_of(p.kv, head_at(position)).at[position % PAGE_TOKENS];
        scores[query][position % SPAN_TOKENS] = weight;
    }
    lane_totals[query][lane] = total;
}

// ---- Values. A thread has two dimensions of one query. ----

vec2 value_pair(Words tile, uint column, uint pair) {
    if (!IS_Q8)
        return halves_of(tile.at[8 * column + pair % 8]);
    const uint word = tile.at[4 * column + pair % 8 / 2];
    return vec2(signed_byte(word, pair % 2 * 2), signed_byte(word, pair % 2 * 2 + 1));
}

result mix_values(uvec2 seen, uint query, uint pair) {
    vec2 sums = vec2(0);
    for (uint first = seen.x / READS * READS; first < seen.y; first += READS) {
        Words tile = Words(values_of(p.kv, head_at(first), first, 2 * pair));
        vec2 values[READS];
        [[unroll]] for (uint i = 0; i < READS; i++)
            values[i] = value_pair(tile, i, pair);
        // Slots that the row does not see may hold anything.
        [[unroll]] for (uint i = 0; i < READS; i++) {
            const vec2 more = multiply_add(values[i], scores[query][first % SPAN_TOKENS + i], sums);
            sums = first + i >= seen.x && first + i < seen.y ? more : sums;
        }
    }
    return result(sums, largest_score(query), fold(lane_totals[query]));
}

void keep_result(result next, uint span, uvec2 spans, uint query, uint pair) {
    if (p.spans != NOWHERE) {
        Pairs kept = span_result(ROW, FIRST_HEAD + query, span);
        kept.at[pair] = floatBitsToUint(next.values);
        if (pair == 0)
            kept.at[HEAD_PAIRS] = floatBitsToUint(vec2(next.largest, next.total));
        return;
    }
    if (span > spans.x) {
        const vec2 extras = merged_extras[(span - 1) % 2][query];
        next = merge(result(merged_values[query][pair], extras.x, extras.y), next);
    }
    merged_values[query][pair] = next.values;
    if (pair == 0)
        merged_extras[span % 2][query] = vec2(next.largest, next.total);
    if (span + 1 == spans.y)
        write_output(ROW, FIRST_HEAD + query, pair, next);
}

void main() {
    if (ROW >= Rows(p.rows).count)
        return;
    const gpu_row row = Rows(p.rows).at[ROW];
    const uvec2 sight = sight_of(row);
    const uvec2 spans = spans_of(sight);
    if (spans.x + gl_WorkGroupID.z >= spans.y)
        return;
    for (uint i = THREAD; i < BATCH * HEAD_QUADS; i += THREADS)
        gather_query(i / HEAD_QUADS, i % HEAD_QUADS);

    for (uint span = spans.x + gl_WorkGroupID.z; span < spans.y; span += gl_NumWorkGroups.z) {
        const uvec2 seen = clamp(sight, span * SPAN_TOKENS, (span + 1) * SPAN_TOKENS);
        const uint position = span * SPAN_TOKENS + 2 * THREAD;
        const uint page_start = span * SPAN_TOKENS + THREAD * PAGE_TOKENS;
        barrier();
        if (page_start < seen.y)
            span_heads[THREAD] = head_of(p.kv, row, page_start, FIRST_HEAD / p.group);
        barrier();
        if (position + 1 >= seen.x && position < seen.y)
            score_pair(position);
        barrier();
        if (THREAD < BATCH * LANES)
            find_largest(seen, THREAD / LANES, THREAD % LANES);
        barrier();
        if (THREAD < BATCH * LANES)
            weigh_scores(seen, THREAD / LANES, THREAD % LANES);
        barrier();
        for (uint i = THREAD; i < BATCH * HEAD_PAIRS; i += THREADS) {
            const result next = mix_values(seen, i / HEAD_PAIRS, i % HEAD_PAIRS);
            keep_result(next, span, spans, i / HEAD_PAIRS, i % HEAD_PAIRS);
        }
    }
}
