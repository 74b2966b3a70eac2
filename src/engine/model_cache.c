#include "engine/model_cache.h"

#include <inttypes.h>
#include <xxhash.h>

#include "model/pack.h"
#include "text/bpe_tables.h"

/* One name for each source and recipe, so that a changed model replaces its old file. */
static takt_status cache_path(const takt_blueprint *blueprint, takt_path *path, takt_error *error) {
    const char *folder = blueprint->runtime->cache_folder.text;
    if (!*folder)
        return takt_fail(error, TAKT_ERR_IO, "there is no cache folder");
    takt_path source;
    TAKT_TRY(takt_path_resolve(&source, blueprint->description.source.path, error));
    TAKT_TRY(takt_path_make_folders(folder, error));
    return takt_path_format(path, error, "%s/%s-%s-%016" PRIx64 ".takt", folder,
                            blueprint->description.config.architecture->name,
                            blueprint->recipe->name, XXH3_64bits(source.text, strlen(source.text)));
}

static takt_packed_key key_of(const takt_blueprint *blueprint) {
    const takt_description *description = &blueprint->description;
    const uint64_t source = takt_source_fingerprint(&description->source) + TAKT_BPE_TABLES_VERSION;
    return (takt_packed_key){
        .fingerprint = XXH3_64bits_withSeed(TAKT_VERSION, sizeof TAKT_VERSION, source),
        .most_table_bytes = blueprint->tokenizer_cost.table_bytes,
        .weight_bytes = takt_packed_weight_bytes(description, blueprint->recipe),
        .lets_weights_go = blueprint->gpu != NULL,
    };
}

static takt_status begin_with_tables(takt_model *model, const takt_blueprint *blueprint,
                                     const char *path, const takt_packed_key *key,
                                     takt_packed_writer *writer, takt_error *error) {
    takt_arena scratch = {.budget = &model->budget};
    takt_text tables = {0};
    takt_status status = takt_bpe_build(&blueprint->description.source, &scratch, &tables, error);
    if (status == TAKT_OK)
        status = takt_packed_begin(writer, path, key, tables, error);
    takt_arena_release(&scratch);
    return status;
}

static takt_status pack(takt_model *model, const takt_blueprint *blueprint, const char *path,
                        const takt_packed_key *key, takt_packed_writer *writer, takt_error *error) {
    TAKT_TRY(begin_with_tables(model, blueprint, path, key, writer, error));
    takt_converter converter = {
        .model = &blueprint->description,
        .recipe = blueprint->recipe,
        .progress = blueprint->options.progress,
        .progress_user = blueprint->options.progress_user,
    };
    takt_arena scratch = {.budget = &model->budget};
    takt_status status = takt_pack_weights(&converter, &scratch, writer, error);
    takt_arena_release(&scratch);
    if (status == TAKT_OK)
        status = takt_source_check_unchanged(&blueprint->description.source, error);
    return takt_packed_end(writer, status, &model->packed, error);
}

/* A checksum does not cover what went wrong before it was taken, such as a flipped bit in memory.
 * Tables that crashed takt would do so again at every start. */
static takt_status map_cache(takt_packed *packed, const char *path, const takt_packed_key *key,
                             takt_error *error) {
    TAKT_TRY(takt_packed_open(packed, path, key, error));
    if (takt_bpe_tables_are_sound(packed->tables))
        return TAKT_OK;
    takt_packed_close(packed);
    return takt_fail(error, TAKT_ERR_FORMAT, "the tokenizer's tables in %s are damaged", path);
}

/* A plan for a GPU counts on a file to read the weights from again. */
static takt_status reserve_host_weights(takt_model *model, size_t bytes, takt_error *error) {
    if (!takt_budget_reserve(&model->runtime->budget, bytes))
        return takt_fail(error, TAKT_ERR_BUDGET,
                         "with no packed cache the host must keep the GPU's %zu MiB of weights "
                         "too, which the budget does not allow: %s",
                         takt_mib(bytes), model->cache_note.text);
    model->unplanned_bytes = bytes;
    return TAKT_OK;
}

takt_status takt_model_get_packed(takt_model *model, const takt_blueprint *blueprint,
                                  takt_error *error) {
    const takt_packed_key key = key_of(blueprint);
    takt_path *path = &model->cache_note;
    takt_packed_writer writer = {0};
    takt_error fault;
    if (cache_path(blueprint, path, &fault) == TAKT_OK) {
        model->info.cache_use = TAKT_CACHE_MAPPED;
        const takt_status status = map_cache(&model->packed, path->text, &key, &fault);
        if (status == TAKT_OK)
            return TAKT_OK;
        /* The file is not at fault, and packing it again would need the same memory. */
        if (status == TAKT_ERR_SYSTEM)
            return takt_fail(error, status, "%s", fault.message);

        model->info.cache_use =
            takt_path_exists(path->text) ? TAKT_CACHE_REBUILT : TAKT_CACHE_WRITTEN;
        if (pack(model, blueprint, path->text, &key, &writer, &fault) == TAKT_OK)
            return TAKT_OK;
        if (writer.file_status == TAKT_OK)
            return takt_fail(error, fault.status, "%s", fault.message);
        /* Windows cannot replace the file if another process has packed and mapped it meanwhile. */
        if (map_cache(&model->packed, path->text, &key, NULL) == TAKT_OK)
            return TAKT_OK;
    }
    model->info.cache_use = TAKT_CACHE_NONE;
    TAKT_TRY(takt_path_format(&model->cache_note, error, "%s", fault.message));
    if (blueprint->gpu)
        TAKT_TRY(reserve_host_weights(model, key.weight_bytes, error));
    return pack(model, blueprint, NULL, &key, &writer, error);
}
