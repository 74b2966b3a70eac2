// Ranks a row's likeliest tokens, so that the host need not read all its logits.
//
// Each thread finds the largest of its share. The 64th of those is a bar that at least 64 logits
// reach, and seldom many more. If too many do, or one is not finite, the shortlist is left empty.
#version 460
#include "common.glsl"

const uint SHARES = 256;

layout(local_size_x = SHARES) in;
layout(push_constant) uniform Parameters { gpu_select p; };

struct candidate {
    uint token;
    float logit;
};

// A takt_shortlist.
MEMORY(4) Shortlist {
    uint count;
    candidate best[];
};

shared candidate found[SHARES];
shared uint found_count;
shared float bar;

bool ranks_above(candidate a, candidate b) {
    return a.logit > b.logit || (a.logit == b.logit && a.token < b.token);
}

uint rank_among(uint count, candidate own) {
    uint rank = 0;
    for (uint i = 0; i < count; i++)
        rank += uint(ranks_above(found[i], own));
    return rank;
}

void main() {
    const uint row = gl_WorkGroupID.y;
    if (row >= Rows(p.rows).count)
        return;
    const uint thread = gl_LocalInvocationIndex;
    Floats logits = vector(p.logits, row);

    float largest = uintBitsToFloat(0xFF800000);
    bool are_finite = true;
    for (uint token = thread; token < p.logits.width; token += SHARES) {
        const float logit = logits.at[token];
        are_finite = are_finite && (floatBitsToUint(logit) & 0x7FFFFFFF) <= floatBitsToUint(1e30);
        largest = logit > largest ? logit : largest;
    }
    found[thread] = candidate(thread, largest);
    if (thread == 0)
        found_count = 0;
    barrier();
    if (rank_among(SHARES, found[thread]) == GPU_SHORTLIST - 1)
        bar = largest;
    if (!are_finite)
        atomicAdd(found_count, SHARES + 1);
    barrier();

    for (uint token = thread; token < p.logits.width && largest >= bar; token += SHARES) {
        const float logit = logits.at[token];
        const uint slot = logit >= bar ? atomicAdd(found_count, 1) : SHARES;
        if (slot < SHARES)
            found[slot] = candidate(token, logit);
    }
    barrier();

    const uint count = found_count <= SHARES ? found_count : 0;
    Shortlist shortlist = Shortlist(past(p.shortlists, row * (4 + 8 * GPU_SHORTLIST)));
    if (thread == 0)
        shortlist.count = min(count, GPU_SHORTLIST);
    const uint rank = thread < count ? rank_among(count, found[thread]) : GPU_SHORTLIST;
    if (rank < GPU_SHORTLIST)
        shortlist.best[rank] = found[thread];
}
