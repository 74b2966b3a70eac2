/* Clears away a folder that a test has made. */
#ifndef TAKT_TESTS_REMOVE_TREE_H
#define TAKT_TESTS_REMOVE_TREE_H

#include <ftw.h>
#include <stdio.h>

static inline int remove_tree_entry(const char *path, const struct stat *facts, int type,
                                    struct FTW *walk) {
    (void)facts;
    (void)type;
    (void)walk;
    return remove(path);
}

/* 0 if all of it has gone. */
static inline int remove_tree(const char *path) {
    return nftw(path, remove_tree_entry, 4, FTW_DEPTH | FTW_PHYS);
}

#endif
