/* The prefix cache's file: a header that names the model, and then slots of one size, in any order.
 * A slot is a label and the bytes of a page. Each is checked on its own, so slots are rewritten in
 * place, and it does not matter which writes a crash or a power cut lets through. */
#ifndef TAKT_ENGINE_PREFIX_FILE_H
#define TAKT_ENGINE_PREFIX_FILE_H

#include "engine/model.h"

typedef struct takt_prefix_header {
    char magic[16];
    uint64_t version;
    char release[16]; /* Another may compute other bits. */
    uint64_t weights_hash;
    uint32_t kv_type;
    uint32_t window_pages;
    char arithmetic[24]; /* The name of the reference kernels. */
} takt_prefix_header;

/* All zeros only if the rest of its slot is too. */
typedef struct takt_slot_label {
    uint64_t parent_key;
    uint64_t scope;
    uint64_t used_ms; /* By the calendar. It may have been used since. */
    uint16_t is_pinned;
    uint16_t is_state; /* See prefix_states.h. */
    uint32_t token_count;
    takt_token tokens[TAKT_PAGE_TOKENS];
    uint64_t page_checksum;
    uint64_t checksum; /* Of the file's header and the above. */
} takt_slot_label;

typedef struct takt_prefix_file {
    takt_model *model;
    takt_file file;
    takt_prefix_header header; /* As it should be. */
    uint64_t calendar_ms;      /* When it was opened. */
} takt_prefix_file;

/* As takt_file_open_private(). */
takt_status takt_prefix_file_open(takt_prefix_file *prefixes, takt_model *model, const char *path,
                                  bool creates, takt_error *error);
/* TAKT_ERR_FORMAT for a prefix file that is of no use to this model, and so may be replaced. */
takt_status takt_prefix_file_check(const takt_prefix_file *prefixes, takt_error *error);
/* Leaves only a new header. */
takt_status takt_prefix_file_start(takt_prefix_file *prefixes, takt_error *error);

/* The whole slots in a file of this size, but no more than the pools could fill. */
size_t takt_slots_within(const takt_model *model, size_t file_bytes);
size_t takt_slot_offset(const takt_model *model, size_t slot);

static inline size_t takt_slot_page_offset(const takt_model *model, size_t slot) {
    return takt_slot_offset(model, slot) + sizeof(takt_slot_label);
}

/* Adds one head of a page to its checksum, which starts at 0. */
uint64_t takt_page_checksum_add(const takt_kv *kv, uint64_t checksum, const uint8_t *head);

static inline uint64_t takt_label_key(const takt_slot_label *label) {
    return takt_page_key(label->parent_key, label->scope, label->tokens, label->token_count);
}

takt_status takt_label_read(const takt_prefix_file *prefixes, size_t slot, takt_slot_label *label,
                            takt_error *error);
/* Nothing in a label can be relied on otherwise. */
bool takt_label_is_sound(const takt_prefix_file *prefixes, const takt_slot_label *label);
/* Gives it its checksum. */
takt_status takt_label_write(takt_prefix_file *prefixes, size_t slot, takt_slot_label label,
                             takt_error *error);
/* Reads a listed slot's label and page. If it is damaged, the label is left with no tokens. */
takt_status takt_slot_read(takt_prefix_file *prefixes, const takt_prefix *prefix,
                           takt_slot_label *label, uint8_t *page, takt_error *error);
/* Writes one that is neither sound nor blank. */
takt_status takt_label_spoil(takt_prefix_file *prefixes, size_t slot, takt_error *error);

#endif
