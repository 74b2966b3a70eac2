/* The self-check: the kernels, then the weights, then a known answer. */
#include <inttypes.h>
#include <xxhash.h>

#include "engine/gpu.h"
#include "engine/options.h"
#include "engine/probe.h"
#include "kernels/self_check.h"

takt_status takt_runtime_check(takt_runtime *runtime, takt_error *error) {
    TAKT_REQUIRE(runtime, error);
    takt_isa isa = *takt_isa_of(runtime->kernels);
    isa.kernels = runtime->kernels;

    /* From the runtime's own share, since its models may have all the rest. */
    takt_arena scratch = {.budget = &runtime->own_budget};
    const takt_float_modes host_modes = takt_float_modes_reset();
    const takt_status status = takt_kernels_check(&isa, &scratch, error);
    takt_float_modes_restore(host_modes);
    takt_arena_release(&scratch);
    return status;
}

/* ---- Weights ---- */

static takt_status check_weights(takt_model *model, const char *whose, takt_error *error) {
    if (!takt_packed_is_intact(&model->packed))
        return takt_fail_check(
            error, "checksum", "%s weights are not as they were packed: %s has changed", whose,
            model->info.cache_use == TAKT_CACHE_NONE ? "their memory"
                                                     : "their memory or their cache file");
    if (model->blanks.status != TAKT_OK)
        return takt_fail(error, model->blanks.status, "%s", model->blanks.message);
    takt_mutex_lock(&model->prefix_mutex);
    const takt_status status = takt_gpu_check_weights(model, error);
    takt_mutex_unlock(&model->prefix_mutex);
    return status;
}

/* ---- The known answer ---- */

static uint64_t answer_key(const takt_model *model) {
    const uint64_t parts[] = {
        model->info.weights_hash,
        model->info.kv_type,
        takt_arithmetic_hash(takt_isa_of(model->runtime->kernels)),
        XXH3_64bits(TAKT_VERSION, sizeof TAKT_VERSION),
    };
    return XXH3_64bits(parts, sizeof parts);
}

/* False if the runtime keeps no files. */
static bool answer_path(const takt_model *model, takt_path *path) {
    const char *folder = model->runtime->cache_folder.text;
    return *folder && takt_path_format(path, NULL, "%s/%s-%016" PRIx64 ".answer", folder,
                                       model->info.architecture, answer_key(model)) == TAKT_OK;
}

static bool recall(takt_model *model, takt_known_answer *answer) {
    takt_mutex_lock(&model->runtime->mutex);
    const bool is_known = model->has_known_answer;
    *answer = model->known_answer;
    takt_mutex_unlock(&model->runtime->mutex);
    return is_known;
}

static void keep(takt_model *model, takt_known_answer answer) {
    takt_mutex_lock(&model->runtime->mutex);
    model->has_known_answer = true;
    model->known_answer = answer;
    takt_mutex_unlock(&model->runtime->mutex);
}

static takt_status compare(takt_known_answer found, takt_known_answer known, const char *source,
                           takt_error *error) {
    if (found.token == known.token && found.logits_hash == known.logits_hash)
        return TAKT_OK;
    return takt_fail_check(error, "known answer",
                           "the engine gives token %" PRId64 " with the hash %016" PRIx64
                           ", not token %" PRId64 " with %016" PRIx64 " as in %s",
                           found.token, found.logits_hash, known.token, known.logits_hash, source);
}

/* A file that disagrees is not replaced: the reference shares the engine's code outside the
 * kernels, and its CPU, so a new run of it could repeat the very fault that the file shows. */
static takt_status verify(takt_model *model, takt_known_answer found, bool *ran_reference,
                          takt_error *error) {
    takt_known_answer known;
    if (recall(model, &known))
        return compare(found, known, "an earlier check", error);
    takt_path path;
    const bool has_path = answer_path(model, &path);
    if (has_path && takt_known_answer_read(path.text, answer_key(model), &known))
        return compare(found, known, path.text, error);

    TAKT_TRY(takt_probe_reference(model, &known, error));
    *ran_reference = true;
    TAKT_TRY(compare(found, known,
                     model->step.gpu ? "a run on the CPU" : "a run of the reference kernels",
                     error));
    /* If it cannot be written, the next load's check is only slower. */
    if (has_path)
        takt_known_answer_write(path.text, answer_key(model), known, NULL);
    return TAKT_OK;
}

static takt_status check_answer(takt_model *model, takt_checkup *checkup, takt_error *error) {
    takt_known_answer found = {0};
    takt_error cause;
    const takt_status status = takt_probe_engine(model, &found, &cause);
    if (status == TAKT_ERR_NUMERIC)
        return takt_fail_check(error, "known answer", "%s", cause.message);
    if (status != TAKT_OK)
        return takt_fail(error, status, "the known answer cannot be asked for: %s", cause.message);

    checkup->token = (takt_token)found.token;
    checkup->logits_hash = found.logits_hash;
    TAKT_TRY(verify(model, found, &checkup->ran_reference, error));
    keep(model, found);
    return TAKT_OK;
}

/* ---- The whole ---- */

void takt_checkup_init(takt_checkup *checkup, size_t struct_size) {
    const takt_checkup empty = {.token = TAKT_NO_TOKEN};
    takt_struct_write(checkup, struct_size, &empty, sizeof empty);
}

static takt_status check_model(takt_model *model, takt_checkup *checkup, takt_error *error) {
    TAKT_TRY(takt_runtime_check(model->runtime, error));
    TAKT_TRY(check_weights(model, "the model's", error));
    if (model->draft_model)
        TAKT_TRY(check_weights(model->draft_model, "the draft model's", error));
    return check_answer(model, checkup, error);
}

takt_status takt_model_check(takt_model *model, takt_checkup *checkup, takt_error *error) {
    TAKT_REQUIRE(model, error);
    takt_checkup known = {0};
    TAKT_TRY(takt_struct_read(&known, sizeof known, checkup, "takt_checkup", error));

    known = (takt_checkup){.token = TAKT_NO_TOKEN, .weights_hash = model->info.weights_hash};
    const takt_status status = check_model(model, &known, error);
    if (checkup)
        takt_struct_write(checkup, checkup->struct_size, &known, sizeof known);
    return status;
}
