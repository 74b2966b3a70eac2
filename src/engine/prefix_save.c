/* Brings the prefix file level with the pool, while requests run.
 *
 * No page is held, so the pool behaves as if there were no save. A page is copied a head at a time
 * under the mutex, which takes microseconds, and is given up if it has changed in between.
 * On a GPU the whole page is ordered under the mutex, and awaited outside it.
 * Nothing is remembered between saves: the file's labels say what it has. */
#include "engine/holdings.h"
#include "engine/options.h"
#include "engine/prefix_states.h"

/* ---- What the file should have, with parents before their children ---- */

static void want(takt_prefix_list *wanted, size_t most, takt_page *page, uint64_t idle_ns) {
    if (wanted->count == most || !takt_page_is_settled(page, page->key))
        return;
    const takt_prefix prefix = {
        .key = page->key,
        .parent_key = page->parent->key,
        .idle_ns = idle_ns,
        .is_pinned = page->is_pinned,
        .slot = TAKT_NO_SLOT,
        .page = page,
    };
    takt_prefix_list_add(wanted, prefix);
}

static takt_page *next_in_tree(const takt_page *page) {
    if (page->first_child)
        return page->first_child;
    while (page->parent && !page->next_sibling)
        page = page->parent;
    return page->next_sibling;
}

static void list_wanted(takt_model *model, size_t most) {
    takt_prefix_list *wanted = &model->prefixes;
    takt_page *root = &model->pages.root;
    takt_prefix_list_clear(wanted);

    takt_mutex_lock(&model->runtime->mutex);
    const uint64_t now_ns = model->runtime->now_ns();
    takt_caches_expire(model, now_ns);
    /* Pages and states are of no use without each other, so neither may crowd the other out. */
    const size_t used_pages = takt_pages_in_use(&model->pages);
    takt_want_states(model, most - takt_min(used_pages, most / 2), now_ns);
    for (takt_page *page = root->first_child; page; page = next_in_tree(page))
        if (page->is_pinned)
            want(wanted, most, page, 0);
    for (takt_page *page = root->first_child; page; page = next_in_tree(page))
        if (page->holders > 0 && !page->is_pinned)
            want(wanted, most, page, 0);
    for (takt_page *page = root->older; page != root; page = page->older)
        want(wanted, most, page, now_ns - page->idle_since_ns);
    takt_mutex_unlock(&model->runtime->mutex);
}

/* ---- What it has ---- */

static uint64_t used_ms(const takt_prefix_file *prefixes, const takt_prefix *prefix) {
    const uint64_t idle_ms = prefix->idle_ns / TAKT_NS_PER_MS;
    return prefixes->calendar_ms - takt_min(prefixes->calendar_ms, idle_ms);
}

/* To spare the disk, a use is noted only when it has added much to the page's life. */
static bool is_outdated(const takt_prefix_file *prefixes, const takt_slot_label *label,
                        const takt_prefix *prefix) {
    if (prefix->is_pinned || label->is_pinned)
        return prefix->is_pinned != label->is_pinned;
    const uint64_t true_ms = used_ms(prefixes, prefix);
    const uint64_t off_ms = takt_max(true_ms, label->used_ms) - takt_min(true_ms, label->used_ms);
    return off_ms > prefixes->model->cache_ttl_ns / TAKT_NS_PER_MS / 4;
}

static takt_status survey_slot(takt_prefix_file *prefixes, size_t slot, takt_error *error) {
    static const takt_slot_label blank;
    takt_prefix_list *wanted = &prefixes->model->prefixes;
    takt_slot_label label;
    TAKT_TRY(takt_label_read(prefixes, slot, &label, error));
    if (memcmp(&label, &blank, sizeof label) == 0)
        return TAKT_OK;

    wanted->slot_uses[slot] = TAKT_SLOT_STALE;
    if (!takt_label_is_sound(prefixes, &label))
        return TAKT_OK;
    takt_prefix *prefix = takt_prefix_list_find(wanted, takt_label_key(&label));
    if (!prefix || prefix->slot != TAKT_NO_SLOT)
        return TAKT_OK;

    wanted->slot_uses[slot] = TAKT_SLOT_WANTED;
    prefix->slot = slot;
    prefix->page = NULL;
    prefix->state = NULL;
    if (!is_outdated(prefixes, &label, prefix))
        return TAKT_OK;
    label.used_ms = used_ms(prefixes, prefix);
    label.is_pinned = prefix->is_pinned;
    return takt_label_write(prefixes, slot, label, error);
}

/* Gives each wanted page a slot. Those that the file has already are left with no source. */
static takt_status assign_slots(takt_prefix_file *prefixes, takt_error *error) {
    takt_prefix_list *wanted = &prefixes->model->prefixes;
    for (size_t slot = 0; slot < wanted->capacity; slot++)
        wanted->slot_uses[slot] = TAKT_SLOT_BLANK;
    for (size_t slot = 0; slot < takt_slots_within(prefixes->model, prefixes->file.size); slot++)
        TAKT_TRY(survey_slot(prefixes, slot, error));

    size_t slot = 0;
    for (size_t i = 0; i < wanted->count; i++) {
        if (wanted->items[i].slot != TAKT_NO_SLOT)
            continue;
        while (wanted->slot_uses[slot] == TAKT_SLOT_WANTED)
            slot++;
        wanted->slot_uses[slot] = TAKT_SLOT_WANTED;
        wanted->items[i].slot = slot;
    }
    return TAKT_OK;
}

/* ---- Erasing ---- */

/* The label goes last, so that a save that is killed here is finished by the next. */
static takt_status erase_slot(takt_prefix_file *prefixes, size_t slot, takt_error *error) {
    const takt_model *model = prefixes->model;
    const takt_kv *kv = &model->step.kv;
    const size_t start = takt_slot_page_offset(model, slot);
    uint8_t *zeros = memset(model->prefix_piece, 0, kv->head_bytes);
    for (size_t at = 0; at < kv->page_bytes; at += kv->head_bytes)
        TAKT_TRY(takt_file_write(&prefixes->file, start + at, zeros, kv->head_bytes, error));
    return takt_file_write(&prefixes->file, takt_slot_offset(model, slot), zeros,
                           sizeof(takt_slot_label), error);
}

static takt_status erase_stale(takt_prefix_file *prefixes, takt_error *error) {
    const takt_model *model = prefixes->model;
    const takt_slot_use *uses = model->prefixes.slot_uses;
    size_t end = takt_slots_within(model, prefixes->file.size);
    while (end > 0 && uses[end - 1] != TAKT_SLOT_WANTED)
        end--;
    TAKT_TRY(takt_file_cut(&prefixes->file, takt_slot_offset(model, end), error));
    for (size_t slot = 0; slot < end; slot++)
        if (uses[slot] == TAKT_SLOT_STALE)
            TAKT_TRY(erase_slot(prefixes, slot, error));
    return TAKT_OK;
}

/* ---- Writing ---- */

/* Under the mutex: names the page in its label, and returns its bytes. NULL if it has changed. */
static const uint8_t *page_bytes(const takt_model *model, const takt_prefix *prefix,
                                 takt_slot_label *label) {
    const takt_page *page = prefix->page;
    if (!takt_page_is_settled(page, prefix->key))
        return NULL;
    memcpy(label->tokens, page->tokens, page->token_count * sizeof(takt_token));
    label->token_count = (uint32_t)page->token_count;
    label->scope = page->scope;
    return takt_kv_head(&model->step.kv, takt_page_id(&model->pages, page), 0, 0);
}

/* Copies the head that is `at` bytes into a page, and what the label says of the page. */
static bool copy_piece(takt_model *model, const takt_prefix *prefix, size_t at,
                       takt_slot_label *label) {
    const size_t head_bytes = model->step.kv.head_bytes;
    takt_mutex_lock(&model->runtime->mutex);
    const uint8_t *bytes =
        prefix->state ? takt_state_piece(model, prefix, label) : page_bytes(model, prefix, label);
    if (bytes && !model->step.gpu)
        memcpy(model->prefix_piece, bytes + at, head_bytes);
    else if (bytes && at == 0)
        takt_vulkan.begin_read(&model->step, bytes, model->step.kv.page_bytes);
    model->stats.saved_prefix_bytes += bytes ? head_bytes : 0;
    takt_mutex_unlock(&model->runtime->mutex);
    return bytes != NULL;
}

static takt_status write_slot(takt_prefix_file *prefixes, const takt_prefix *prefix,
                              takt_error *error) {
    takt_model *model = prefixes->model;
    const takt_kv *kv = &model->step.kv;
    uint8_t *piece = model->prefix_piece;
    const size_t start = takt_slot_page_offset(model, prefix->slot);
    takt_slot_label label = {
        .parent_key = prefix->parent_key,
        .used_ms = used_ms(prefixes, prefix),
        .is_pinned = prefix->is_pinned,
    };
    TAKT_TRY(takt_label_spoil(prefixes, prefix->slot, error));
    const uint8_t *from_gpu = NULL;
    for (size_t at = 0; at < kv->page_bytes; at += kv->head_bytes) {
        if (!copy_piece(model, prefix, at, &label))
            return TAKT_OK;
        if (model->step.gpu && at == 0)
            TAKT_TRY(takt_vulkan.end_read(&model->step, &from_gpu, error));
        if (from_gpu)
            memcpy(piece, from_gpu + at, kv->head_bytes);
        /* Past its tokens a page has what its last user left, who may be of another scope. */
        if (prefix->page)
            takt_kv_clear_from(&model->step, piece, label.token_count);
        label.page_checksum = takt_page_checksum_add(kv, label.page_checksum, piece);
        TAKT_TRY(takt_file_write(&prefixes->file, start + at, piece, kv->head_bytes, error));
    }
    return takt_label_write(prefixes, prefix->slot, label, error);
}

static takt_status save(takt_prefix_file *prefixes, size_t most_bytes, takt_error *error) {
    takt_model *model = prefixes->model;
    takt_error cause;
    const takt_status fit = takt_prefix_file_check(prefixes, &cause);
    if (fit != TAKT_OK && fit != TAKT_ERR_FORMAT)
        return takt_fail(error, fit, "%s", cause.message);
    const size_t most_slots = takt_slots_within(model, most_bytes);
    if (most_slots == 0)
        return takt_file_cut(&prefixes->file, 0, error);
    if (fit == TAKT_ERR_FORMAT)
        TAKT_TRY(takt_prefix_file_start(prefixes, error));

    const size_t kept_slots = takt_min(most_slots, takt_slots_within(model, prefixes->file.size));
    TAKT_TRY(takt_file_cut(&prefixes->file, takt_slot_offset(model, kept_slots), error));
    list_wanted(model, most_slots);
    TAKT_TRY(assign_slots(prefixes, error));
    /* Pages that may live for ever are not worth the wear: they stay until their slot is needed. */
    if (model->cache_ttl_ns != TAKT_NEVER)
        TAKT_TRY(erase_stale(prefixes, error));
    for (size_t i = 0; i < model->prefixes.count; i++)
        if (model->prefixes.items[i].page || model->prefixes.items[i].state)
            TAKT_TRY(write_slot(prefixes, &model->prefixes.items[i], error));
    return TAKT_OK;
}

takt_status takt_model_save_prefixes(takt_model *model, const char *path, uint64_t most_bytes,
                                     takt_error *error) {
    TAKT_REQUIRE(model, error);
    TAKT_REQUIRE(path, error);
    takt_mutex_lock(&model->prefix_mutex);
    takt_prefix_file prefixes;
    takt_status status = takt_prefix_file_open(&prefixes, model, path, true, error);
    if (status == TAKT_OK)
        status = save(&prefixes, most_bytes, error);
    takt_file_close(&prefixes.file);
    takt_mutex_unlock(&model->prefix_mutex);
    return status;
}
