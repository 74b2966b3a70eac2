/* The labels' tokens as a tree, and the search for the likeliest label in it.
 *
 * A node is a label, or a fork where labels part. A label's probability is the product of its
 * turns' at the forks, so no label is likelier than a fork above it. The search therefore always
 * opens the likeliest node that it knows, and is done when that is a label. */
#ifndef TAKT_TASKS_LABEL_TREE_H
#define TAKT_TASKS_LABEL_TREE_H

#include "engine/readout.h"
#include "tasks/spec.h"

typedef struct takt_label_path {
    const takt_token *tokens;
    size_t count;
    size_t label;
} takt_label_path;

typedef struct takt_label_node {
    const takt_label_path *paths; /* Those through it, which are adjacent. */
    size_t path_count;            /* 1 for a label. */
    size_t depth;                 /* The tokens that they share. */
    size_t first_child;
    size_t child_count;
} takt_label_node;

typedef struct takt_label_tree {
    takt_token *tokens;
    size_t token_capacity;
    takt_label_path *paths;
    takt_label_node *nodes; /* The root is the first. */
    size_t node_count;
    /* Where one label is the start of another, these are its turn. */
    takt_token end_tokens[TAKT_MOST_END_TOKENS];
    size_t end_count;
} takt_label_tree;

static inline size_t takt_most_label_nodes(size_t label_count) {
    return 2 * label_count;
}

/* Takes room for the labels in any model's tokens. False if the arena is full. */
bool takt_label_tree_reserve(takt_label_tree *tree, const takt_spec *spec, takt_arena *arena);
takt_status takt_label_tree_build(takt_label_tree *tree, const takt_spec *spec,
                                  takt_tokenizer *tokenizer, takt_error *error);

/* Writes the tokens that lead on from a fork, and returns their number. */
size_t takt_label_tree_turns(const takt_label_tree *tree, size_t fork, takt_token *turns);

/* A search is a probability for each node. It is negative for those opened or not reached. */
void takt_label_search_begin(const takt_label_tree *tree, float *search);
size_t takt_label_search_best(const takt_label_tree *tree, const float *search);
/* `weights` are those of the fork's turns. */
void takt_label_search_open(const takt_label_tree *tree, float *search, size_t fork,
                            const takt_candidate_weight *weights);

#endif
