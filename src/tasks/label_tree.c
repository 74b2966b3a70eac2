#include "tasks/label_tree.h"

#include <stdlib.h>

_Static_assert(TAKT_MAX_LABELS + TAKT_MOST_END_TOKENS <= TAKT_MOST_CANDIDATES,
               "a request can weigh all the turns at a fork");

/* ---- Building ---- */

bool takt_label_tree_reserve(takt_label_tree *tree, const takt_spec *spec, takt_arena *arena) {
    /* A token for each byte, with room for a leading space and for normalising to lengthen it. */
    for (size_t label = 0; label < spec->label_count; label++)
        tree->token_capacity += 3 * (strlen(spec->labels[label]) + 1);
    tree->tokens = takt_arena_alloc(arena, tree->token_capacity, sizeof *tree->tokens);
    tree->paths = takt_arena_alloc(arena, spec->label_count, sizeof *tree->paths);
    tree->nodes =
        takt_arena_alloc(arena, takt_most_label_nodes(spec->label_count), sizeof *tree->nodes);
    return tree->tokens && tree->paths && tree->nodes;
}

/* TAKT_NO_TOKEN past the end, which sorts a label before those that it is the start of. */
static takt_token token_at(const takt_label_path *path, size_t depth) {
    return depth < path->count ? path->tokens[depth] : TAKT_NO_TOKEN;
}

static size_t shared_tokens(const takt_label_path *a, const takt_label_path *b) {
    size_t depth = 0;
    while (depth < a->count && token_at(a, depth) == token_at(b, depth))
        depth++;
    return depth;
}

static int by_tokens(const void *a, const void *b) {
    const size_t depth = shared_tokens(a, b);
    return token_at(a, depth) - token_at(b, depth);
}

static void add_node(takt_label_tree *tree, const takt_label_path *paths, size_t count) {
    const size_t depth = shared_tokens(&paths[0], &paths[count - 1]);
    tree->nodes[tree->node_count++] = (takt_label_node){paths, count, depth};
}

static void add_children(takt_label_tree *tree, takt_label_node *fork) {
    fork->first_child = tree->node_count;
    size_t first = 0;
    for (size_t end = 1; end <= fork->path_count; end++) {
        const takt_token turn = token_at(&fork->paths[first], fork->depth);
        if (end < fork->path_count && token_at(&fork->paths[end], fork->depth) == turn)
            continue;
        add_node(tree, fork->paths + first, end - first);
        first = end;
    }
    fork->child_count = tree->node_count - fork->first_child;
}

static takt_status tokenize_labels(takt_label_tree *tree, const takt_spec *spec,
                                   takt_tokenizer *tokenizer, takt_error *error) {
    size_t used = 0;
    for (size_t label = 0; label < spec->label_count; label++) {
        takt_label_path *path = &tree->paths[label];
        *path = (takt_label_path){.tokens = tree->tokens + used, .label = label};
        TAKT_TRY(takt_tokenize(tokenizer, takt_text_of(spec->labels[label]), 0, tree->tokens + used,
                               tree->token_capacity - used, &path->count, error));
        used += path->count;
        if (used > tree->token_capacity)
            return takt_fail(error, TAKT_ERR_LIMIT,
                             "the labels take too many of the model's tokens");
    }
    return TAKT_OK;
}

takt_status takt_label_tree_build(takt_label_tree *tree, const takt_spec *spec,
                                  takt_tokenizer *tokenizer, takt_error *error) {
    TAKT_TRY(tokenize_labels(tree, spec, tokenizer, error));
    tree->end_count = takt_bpe_end_tokens(tokenizer->bpe, tree->end_tokens);
    qsort(tree->paths, spec->label_count, sizeof *tree->paths, by_tokens);
    for (size_t i = 1; i < spec->label_count; i++) {
        const takt_label_path *pair = &tree->paths[i - 1];
        const bool is_start = shared_tokens(&pair[0], &pair[1]) == pair[0].count;
        if (is_start && (pair[0].count == pair[1].count || tree->end_count == 0))
            return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                             "the model cannot tell the label \"%s\" from \"%s\"",
                             spec->labels[pair[0].label], spec->labels[pair[1].label]);
    }

    tree->node_count = 0;
    add_node(tree, tree->paths, spec->label_count);
    for (size_t node = 0; node < tree->node_count; node++)
        if (tree->nodes[node].path_count > 1)
            add_children(tree, &tree->nodes[node]);
    return TAKT_OK;
}

/* ---- Searching ---- */

static takt_token turn_to(const takt_label_tree *tree, const takt_label_node *fork, size_t child) {
    return token_at(tree->nodes[fork->first_child + child].paths, fork->depth);
}

size_t takt_label_tree_turns(const takt_label_tree *tree, size_t fork, takt_token *turns) {
    const takt_label_node *node = &tree->nodes[fork];
    size_t count = 0;
    for (size_t child = 0; child < node->child_count; child++) {
        const takt_token turn = turn_to(tree, node, child);
        if (turn != TAKT_NO_TOKEN) {
            turns[count++] = turn;
            continue;
        }
        memcpy(turns + count, tree->end_tokens, tree->end_count * sizeof *turns);
        count += tree->end_count;
    }
    return count;
}

void takt_label_search_begin(const takt_label_tree *tree, float *search) {
    search[0] = 1;
    for (size_t node = 1; node < tree->node_count; node++)
        search[node] = -1;
}

size_t takt_label_search_best(const takt_label_tree *tree, const float *search) {
    size_t best = 0;
    for (size_t node = 1; node < tree->node_count; node++)
        if (search[node] > search[best])
            best = node;
    return best;
}

void takt_label_search_open(const takt_label_tree *tree, float *search, size_t fork,
                            const takt_candidate_weight *weights) {
    const takt_label_node *node = &tree->nodes[fork];
    for (size_t child = 0; child < node->child_count; child++) {
        const size_t count = turn_to(tree, node, child) == TAKT_NO_TOKEN ? tree->end_count : 1;
        float probability = 0;
        for (size_t i = 0; i < count; i++)
            probability += (weights++)->probability;
        search[node->first_child + child] = search[fork] * (probability < 1 ? probability : 1);
    }
    search[fork] = -1;
}
