#include "engine/prefix_file.h"

#include <xxhash.h>

#include "engine/gpu.h"
#include "engine/picture.h"

/* Raise it whenever the file, a page's layout or the bits of keys and values change. */
enum { PREFIX_VERSION = 1 };

takt_status takt_prefix_file_open(takt_prefix_file *prefixes, takt_model *model, const char *path,
                                  bool creates, takt_error *error) {
    *prefixes = (takt_prefix_file){
        .model = model,
        .header = {"takt-prefixes", PREFIX_VERSION, TAKT_VERSION, model->info.weights_hash,
                   model->info.kv_type, (uint32_t)model->step.state.near.state_pages},
        .calendar_ms = takt_os_calendar_ms(),
    };
    snprintf(prefixes->header.arithmetic, sizeof prefixes->header.arithmetic, "%s",
             takt_isa_of(model->runtime->kernels)->reference->name);
    return takt_file_open_private(&prefixes->file, path, creates, error);
}

/* NULL if they are the same. */
static const char *difference(const takt_prefix_header *found, const takt_prefix_header *own) {
    if (found->version != own->version ||
        memcmp(found->release, own->release, sizeof own->release) != 0)
        return "version of takt";
    if (found->weights_hash != own->weights_hash)
        return "model";
    if (found->kv_type != own->kv_type)
        return "KV type";
    if (found->window_pages != own->window_pages)
        return "number of tokens in a step";
    if (memcmp(found->arithmetic, own->arithmetic, sizeof own->arithmetic) != 0)
        return "class of arithmetic";
    return NULL;
}

takt_status takt_prefix_file_check(const takt_prefix_file *prefixes, takt_error *error) {
    const takt_file *file = &prefixes->file;
    takt_prefix_header found = {{0}};
    TAKT_TRY(takt_file_read(file, 0, &found, takt_min(file->size, sizeof found), error));
    if (memcmp(found.magic, prefixes->header.magic, takt_min(file->size, sizeof found.magic)) != 0)
        return takt_fail(error, TAKT_ERR_IO, "%s is not a prefix file, and is left as it is",
                         file->path);
    if (file->size < sizeof found)
        return takt_fail_truncated(error, file, sizeof found, file->size);
    const char *other = difference(&found, &prefixes->header);
    if (other)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s was saved with another %s", file->path, other);
    return TAKT_OK;
}

/* Flushed, since a file that lost its header to a power cut would pass for someone else's. */
takt_status takt_prefix_file_start(takt_prefix_file *prefixes, takt_error *error) {
    takt_file *file = &prefixes->file;
    TAKT_TRY(takt_file_cut(file, 0, error));
    TAKT_TRY(takt_file_write(file, 0, &prefixes->header, sizeof prefixes->header, error));
    return takt_file_flush(file, error);
}

static size_t slot_bytes(const takt_model *model) {
    return sizeof(takt_slot_label) + model->step.kv.page_bytes;
}

size_t takt_slots_within(const takt_model *model, size_t file_bytes) {
    const size_t body_bytes = file_bytes - takt_min(file_bytes, sizeof(takt_prefix_header));
    return takt_min(body_bytes / slot_bytes(model), model->prefixes.capacity);
}

size_t takt_slot_offset(const takt_model *model, size_t slot) {
    return sizeof(takt_prefix_header) + slot * slot_bytes(model);
}

uint64_t takt_page_checksum_add(const takt_kv *kv, uint64_t checksum, const uint8_t *head) {
    return XXH3_64bits_withSeed(head, kv->head_bytes, checksum);
}

static uint64_t checksum_of(const takt_prefix_file *prefixes, const takt_slot_label *label) {
    const uint64_t seed = XXH3_64bits(&prefixes->header, sizeof prefixes->header);
    return XXH3_64bits_withSeed(label, offsetof(takt_slot_label, checksum), seed);
}

takt_status takt_label_read(const takt_prefix_file *prefixes, size_t slot, takt_slot_label *label,
                            takt_error *error) {
    const size_t offset = takt_slot_offset(prefixes->model, slot);
    return takt_file_read(&prefixes->file, offset, label, sizeof *label, error);
}

bool takt_label_is_sound(const takt_prefix_file *prefixes, const takt_slot_label *label) {
    if (label->checksum != checksum_of(prefixes, label) || label->token_count == 0 ||
        label->token_count > TAKT_PAGE_TOKENS)
        return false;
    const takt_model *model = prefixes->model;
    if (label->is_state)
        return model->states.count > 0;
    for (size_t i = 0; i < label->token_count; i++) {
        const bool is_picture =
            model->info.takes_pictures && takt_is_picture_token(label->tokens[i]);
        if ((size_t)label->tokens[i] >= model->config.shape.vocabulary && !is_picture)
            return false;
    }
    return true;
}

takt_status takt_slot_read(takt_prefix_file *prefixes, const takt_prefix *prefix,
                           takt_slot_label *label, uint8_t *page, takt_error *error) {
    takt_model *model = prefixes->model;
    const takt_kv *kv = &model->step.kv;
    TAKT_TRY(takt_label_read(prefixes, prefix->slot, label, error));
    TAKT_TRY(takt_file_read(&prefixes->file, takt_slot_page_offset(model, prefix->slot), page,
                            kv->page_bytes, error));
    uint64_t checksum = 0;
    for (size_t at = 0; at < kv->page_bytes; at += kv->head_bytes)
        checksum = takt_page_checksum_add(kv, checksum, page + at);

    if (!takt_label_is_sound(prefixes, label) || takt_label_key(label) != prefix->key ||
        label->page_checksum != checksum) {
        /* A save reads only labels, and would never replace it. Other slots may still be read. */
        (void)takt_label_spoil(prefixes, prefix->slot, NULL);
        label->token_count = 0;
    }
    return takt_gpu_send_page(model, page, error);
}

takt_status takt_label_write(takt_prefix_file *prefixes, size_t slot, takt_slot_label label,
                             takt_error *error) {
    label.checksum = checksum_of(prefixes, &label);
    const size_t offset = takt_slot_offset(prefixes->model, slot);
    return takt_file_write(&prefixes->file, offset, &label, sizeof label, error);
}

takt_status takt_label_spoil(takt_prefix_file *prefixes, size_t slot, takt_error *error) {
    return takt_label_write(prefixes, slot, (takt_slot_label){.token_count = 0}, error);
}
