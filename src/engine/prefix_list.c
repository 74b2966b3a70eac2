#include "engine/prefix_list.h"

void takt_prefix_list_lay_out(takt_prefix_list *list, size_t capacity, takt_layout *layout) {
    list->capacity = capacity;
    list->items = takt_layout_take(layout, capacity, sizeof(takt_prefix));
    list->buckets = takt_layout_take(layout, 2 * capacity, sizeof(takt_prefix *));
    list->slot_uses = takt_layout_take(layout, capacity, sizeof(takt_slot_use));
}

void takt_prefix_list_clear(takt_prefix_list *list) {
    list->count = 0;
    for (size_t i = 0; i < 2 * list->capacity; i++)
        list->buckets[i] = NULL;
}

static takt_prefix **bucket_for(const takt_prefix_list *list, uint64_t key) {
    const size_t bucket_count = 2 * list->capacity;
    size_t index = key % bucket_count;
    while (list->buckets[index] && list->buckets[index]->key != key)
        index = (index + 1) % bucket_count;
    return &list->buckets[index];
}

void takt_prefix_list_add(takt_prefix_list *list, takt_prefix prefix) {
    takt_prefix **bucket = bucket_for(list, prefix.key);
    if (*bucket)
        return;
    *bucket = &list->items[list->count++];
    **bucket = prefix;
}

takt_prefix *takt_prefix_list_find(const takt_prefix_list *list, uint64_t key) {
    return *bucket_for(list, key);
}
