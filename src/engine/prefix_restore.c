/* Fills the pool's free pages from the prefix file.
 *
 * The model has no request meanwhile, so no step touches a page and none waits for one. Pages may
 * still expire, whenever another thread asks for the statistics. */
#include "engine/options.h"
#include "engine/prefix_states.h"

/* For a page from the future, whose age nobody knows: longer than any `cache_ttl_ms`. */
static const uint64_t longest_idle_ms = (uint64_t)UINT32_MAX * 256;

/* Only what was pinned has 0, which puts it first. */
static uint64_t idle_ns_of(const takt_prefix_file *prefixes, const takt_slot_label *label) {
    if (label->is_pinned)
        return 0;
    const uint64_t idle_ms = label->used_ms <= prefixes->calendar_ms
                                 ? prefixes->calendar_ms - label->used_ms
                                 : longest_idle_ms;
    return takt_min(idle_ms, longest_idle_ms) * TAKT_NS_PER_MS + 1;
}

static takt_status list_saved(const takt_prefix_file *prefixes, takt_error *error) {
    takt_prefix_list *saved = &prefixes->model->prefixes;
    takt_prefix_list_clear(saved);
    for (size_t slot = 0; slot < takt_slots_within(prefixes->model, prefixes->file.size); slot++) {
        takt_slot_label label;
        TAKT_TRY(takt_label_read(prefixes, slot, &label, error));
        if (!takt_label_is_sound(prefixes, &label))
            continue;
        const takt_prefix prefix = {
            .key = takt_label_key(&label),
            .parent_key = label.parent_key,
            .idle_ns = idle_ns_of(prefixes, &label),
            .slot = slot,
            .is_state = label.is_state,
        };
        takt_prefix_list_add(saved, prefix);
    }
    return TAKT_OK;
}

/* Under the mutex. NULL if it is not in the pool, or is not whole and so can have no children. */
static takt_page *find_parent(takt_model *model, const takt_prefix *prefix) {
    if (prefix->parent_key == model->pages.root.key)
        return &model->pages.root;
    const takt_prefix *parent = takt_prefix_list_find(&model->prefixes, prefix->parent_key);
    if (!parent || !parent->page || !takt_page_is_settled(parent->page, parent->page_key))
        return NULL;
    return parent->page->token_count == TAKT_PAGE_TOKENS ? parent->page : NULL;
}

/* Leaves the spare with no tokens if the slot is damaged. */
static takt_status fill_spare(takt_prefix_file *prefixes, const takt_prefix *prefix,
                              takt_page *spare, takt_error *error) {
    const takt_model *model = prefixes->model;
    const takt_kv *kv = &model->step.kv;
    uint8_t *bytes = takt_kv_head(kv, takt_page_id(&model->pages, spare), 0, 0);
    spare->token_count = 0;
    takt_slot_label label;
    TAKT_TRY(takt_slot_read(prefixes, prefix, &label, bytes, error));
    spare->scope = label.scope;
    spare->token_count = label.token_count;
    memcpy(spare->tokens, label.tokens, sizeof spare->tokens);
    return TAKT_OK;
}

static takt_status restore_page(takt_prefix_file *prefixes, takt_prefix *prefix, uint64_t idle_ns,
                                uint64_t *restored_tokens, takt_error *error) {
    takt_model *model = prefixes->model;
    takt_page_pool *pool = &model->pages;
    takt_mutex_lock(&model->runtime->mutex);
    takt_page *spare = find_parent(model, prefix) ? takt_pages_take_spare(pool) : NULL;
    takt_mutex_unlock(&model->runtime->mutex);
    if (!spare)
        return TAKT_OK;

    const takt_status status = fill_spare(prefixes, prefix, spare, error);

    takt_mutex_lock(&model->runtime->mutex);
    takt_page *parent = find_parent(model, prefix);
    if (parent && spare->token_count > 0) {
        prefix->page = takt_pages_adopt(pool, spare, parent, model->runtime->now_ns(), idle_ns);
        prefix->page_key = prefix->page->key;
        *restored_tokens += prefix->page == spare ? spare->token_count : 0;
    } else {
        takt_pages_return_spare(pool, spare);
    }
    takt_mutex_unlock(&model->runtime->mutex);
    return status;
}

static takt_prefix *newest_untried(const takt_prefix_list *saved) {
    takt_prefix *newest = NULL;
    for (takt_prefix *prefix = saved->items; prefix < saved->items + saved->count; prefix++)
        if (!prefix->is_tried && (!newest || prefix->idle_ns < newest->idle_ns))
            newest = prefix;
    return newest;
}

/* Links a page's untried ancestors from the first down, and returns that one. A cycle ends too. */
static takt_prefix *line_up_ancestors(const takt_prefix_list *saved, takt_prefix *prefix) {
    takt_prefix *first = NULL;
    for (; prefix && !prefix->is_tried; prefix = takt_prefix_list_find(saved, prefix->parent_key)) {
        prefix->is_tried = true;
        prefix->next_to_try = first;
        first = prefix;
    }
    return first;
}

/* A page's ancestors were in use whenever it was, whatever their own labels say. */
static takt_status restore(takt_prefix_file *prefixes, uint64_t *restored_tokens,
                           takt_error *error) {
    const takt_prefix_list *saved = &prefixes->model->prefixes;
    TAKT_TRY(takt_prefix_file_check(prefixes, error));
    TAKT_TRY(list_saved(prefixes, error));
    for (;;) {
        takt_prefix *newest = newest_untried(saved);
        if (!newest || newest->idle_ns >= prefixes->model->cache_ttl_ns)
            return TAKT_OK;
        for (takt_prefix *next = line_up_ancestors(saved, newest); next; next = next->next_to_try)
            TAKT_TRY(next->is_state
                         ? takt_restore_state(prefixes, next, error)
                         : restore_page(prefixes, next, newest->idle_ns, restored_tokens, error));
    }
}

static takt_status restore_if_idle(takt_model *model, const char *path, uint64_t *restored_tokens,
                                   takt_error *error) {
    takt_mutex_lock(&model->runtime->mutex);
    const bool has_requests =
        model->line_count > 0 || model->batch_count > 0 || model->encoding.request;
    takt_mutex_unlock(&model->runtime->mutex);
    if (has_requests)
        return takt_fail(error, TAKT_ERR_BUSY, "prefixes cannot be restored while requests run");

    takt_prefix_file prefixes;
    takt_status status = takt_prefix_file_open(&prefixes, model, path, false, error);
    if (status == TAKT_OK && prefixes.file.size > 0)
        status = restore(&prefixes, restored_tokens, error);
    takt_file_close(&prefixes.file);
    return status;
}

takt_status takt_model_restore_prefixes(takt_model *model, const char *path,
                                        uint64_t *restored_tokens, takt_error *error) {
    uint64_t unwanted = 0;
    if (!restored_tokens)
        restored_tokens = &unwanted;
    *restored_tokens = 0;
    TAKT_REQUIRE(model, error);
    TAKT_REQUIRE(path, error);

    takt_mutex_lock(&model->prefix_mutex);
    takt_mutex_lock(&model->submit_mutex);
    const takt_status status = restore_if_idle(model, path, restored_tokens, error);
    takt_mutex_unlock(&model->submit_mutex);
    takt_mutex_unlock(&model->prefix_mutex);
    return status;
}
