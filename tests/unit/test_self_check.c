/* Each part of the self-check can fail, and the check disturbs nothing. */
#include <fcntl.h>
#include <fenv.h>
#include <glob.h>
#include <math.h>

#include "../remove_tree.h"
#include "../tiny_model.h"
#include "engine/model.h"
#include "kernels/self_check.h"
#include "model/architectures.h"

static char folder[32];

static int make_folder(void **state) {
    (void)state;
    strcpy(folder, "/tmp/takt-check-XXXXXX");
    return mkdtemp(folder) ? 0 : -1;
}

static int remove_folder(void **state) {
    (void)state;
    return remove_tree(folder);
}

static takt_model_options usual_options(void) {
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    return options;
}

/* It holds the only reference to its runtime. */
static takt_model *load(const char *cache_folder, takt_model_options options) {
    takt_runtime_options runtime_options = tiny_runtime_options(2);
    runtime_options.cache_folder = cache_folder;
    return load_tiny_model_with(&runtime_options, &options);
}

static takt_checkup expect_pass(takt_model *model) {
    takt_checkup checkup;
    takt_checkup_init(&checkup, sizeof checkup);
    takt_error error;
    if (takt_model_check(model, &checkup, &error) != TAKT_OK)
        fail_msg("%s", error.message);
    return checkup;
}

static takt_checkup check_anew(const char *cache_folder, takt_model_options options) {
    takt_model *model = load(cache_folder, options);
    const takt_checkup checkup = expect_pass(model);
    takt_model_free(model);
    return checkup;
}

static void expect_words(const takt_error *error, const char *words) {
    if (!strstr(error->message, words))
        fail_msg("\"%s\" lacks \"%s\"", error->message, words);
}

static void expect_fault(takt_model *model, const char *words) {
    takt_error error;
    assert_int_equal(takt_model_check(model, NULL, &error), TAKT_ERR_CHECK);
    expect_words(&error, words);
}

static void flip_in_file(const char *path, off_t offset) {
    const int file = open(path, O_RDWR);
    uint8_t byte = 0;
    assert_int_equal(pread(file, &byte, 1, offset), 1);
    byte ^= 1;
    assert_int_equal(pwrite(file, &byte, 1, offset), 1);
    close(file);
}

/* ---- Kernels. Each broken one is off by its last bit, in one output. ---- */

static const takt_kernels *sound;
static takt_form_id broken_form;

static void nudge(float *value) {
    *value = nextafterf(*value, INFINITY);
}

static void broken_multiply(const takt_product *product) {
    sound->multiply(product);
    if (product->form == broken_form)
        nudge(product->outputs);
}

static void broken_quantize(const float *values, size_t count, size_t span,
                            takt_input_block *blocks, size_t stride) {
    sound->quantize(values, count, span, blocks, stride);
    blocks->codes[5] ^= 1;
}

static void broken_round_to_f16(const float *values, size_t count, uint16_t *halves) {
    sound->round_to_f16(values, count, halves);
    halves[count - 1] ^= 1;
}

static void broken_rmsnorm(float *out, const float *values, const float *weights, size_t width,
                           float epsilon) {
    sound->rmsnorm(out, values, weights, width, epsilon);
    nudge(out);
}

static void broken_swiglu(float *out, const float *gate, const float *up, size_t count) {
    sound->swiglu(out, gate, up, count);
    nudge(out);
}

static float broken_exponentiate(float *scores, size_t count, float *largest) {
    float sum = sound->exponentiate(scores, count, largest);
    nudge(&sum);
    return sum;
}

static void expect_named(takt_model *model, takt_kernels broken, const char *kernel) {
    char words[80];
    snprintf(words, sizeof words, "at the kernels: %s's %s differs", sound->name, kernel);
    model->runtime->kernels = &broken;
    takt_error error;
    assert_int_equal(takt_runtime_check(model->runtime, &error), TAKT_ERR_CHECK);
    expect_words(&error, words);
    expect_fault(model, words);
    model->runtime->kernels = sound;
}

#define EXPECT_NAMED(model, kernel, name)                                                          \
    do {                                                                                           \
        takt_kernels broken = *sound;                                                              \
        broken.kernel = broken_##kernel;                                                           \
        expect_named(model, broken, name);                                                         \
    } while (0)

static void a_broken_kernel_is_named(void **state) {
    (void)state;
    takt_model *model = load("", usual_options());
    sound = model->runtime->kernels;
    for (broken_form = 0; broken_form < TAKT_FORM_COUNT; broken_form++)
        EXPECT_NAMED(model, multiply, takt_forms[broken_form].name);
    EXPECT_NAMED(model, quantize, "quantize");
    EXPECT_NAMED(model, round_to_f16, "round_to_f16");
    EXPECT_NAMED(model, rmsnorm, "rmsnorm");
    EXPECT_NAMED(model, swiglu, "swiglu");
    EXPECT_NAMED(model, exponentiate, "exponentiate");
    expect_pass(model);
    takt_model_free(model);
}

static void a_reference_that_is_as_wrong_as_the_kernels_is_found(void **state) {
    (void)state;
    sound = &takt_kernels_reference;
    takt_kernels broken = *sound;
    broken.swiglu = broken_swiglu;
    takt_arena scratch = {.budget = &(takt_budget){.limit_bytes = TAKT_MIB}};
    takt_error error;
    assert_int_equal(takt_kernels_check(&(takt_isa){&broken, &broken}, &scratch, &error),
                     TAKT_ERR_CHECK);
    expect_words(&error, "the reference kernels give the hash");
    takt_arena_release(&scratch);
}

static void the_hosts_rounding_is_no_fault(void **state) {
    (void)state;
    takt_model *model = load("", usual_options());
    fesetround(FE_UPWARD);
    const takt_status status = takt_model_check(model, NULL, NULL);
    const int rounding = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(status, TAKT_OK);
    assert_int_equal(rounding, FE_UPWARD);
    takt_model_free(model);
}

/* ---- Weights ---- */

static void a_bit_that_flips_in_the_mapped_cache_is_found(void **state) {
    (void)state;
    takt_model *model = load(folder, usual_options());
    assert_int_equal(model->info.cache_use, TAKT_CACHE_WRITTEN);
    const off_t weights = model->packed.weights - (const uint8_t *)model->packed.pages;
    const off_t places[] = {0, weights, weights + (off_t)model->plan.weight_bytes - 1};
    for (size_t i = 0; i < TAKT_COUNT(places); i++) {
        expect_pass(model);
        flip_in_file(model->info.cache_note, places[i]);
        expect_fault(model, "at the checksum: the model's weights");
        flip_in_file(model->info.cache_note, places[i]);
    }
    takt_model_free(model);
}

static void a_bit_that_flips_in_memory_is_found_in_either_model(void **state) {
    (void)state;
    takt_model_options options = usual_options();
    options.draft_model = tiny_model_path;
    takt_model *model = load("", options);
    expect_pass(model);
    ((uint8_t *)model->draft_model->packed.weights)[1000] ^= 1;
    expect_fault(model, "at the checksum: the draft model's weights");
    ((uint8_t *)model->packed.weights)[1000] ^= 1;
    expect_fault(model, "at the checksum: the model's weights");
    takt_model_free(model);
}

/* ---- The known answer ---- */

/* Empty if there is none. */
static takt_path answer_file(void) {
    takt_path path;
    takt_path_format(&path, NULL, "%s/*.answer", folder);
    glob_t found = {0};
    glob(path.text, 0, NULL, &found);
    takt_path_format(&path, NULL, "%s", found.gl_pathc == 1 ? found.gl_pathv[0] : "");
    globfree(&found);
    return path;
}

static uint64_t key_of(const char *path) {
    return strtoull(strrchr(path, '-') + 1, NULL, 16);
}

static void the_answer_is_that_of_a_request_however_the_model_runs(void **state) {
    (void)state;
    takt_model *model = load("", usual_options());
    const takt_checkup checkup = expect_pass(model);
    assert_int_equal(checkup.weights_hash, takt_model_get_info(model)->weights_hash);

    takt_request_options options = tiny_request(NULL, 1);
    options.tokens = (const takt_token[]){16, 32, 48, 65};
    options.token_count = 4;
    options.temperature = 0;
    takt_request *request = submit(model, &options);
    const takt_event *event = NULL;
    assert_int_equal(takt_request_next(request, TAKT_UNLIMITED, &event, NULL), TAKT_OK);
    assert_int_equal(event->token, checkup.token);
    assert_int_equal(finish(request).logits_hash, checkup.logits_hash);
    takt_model_free(model);

    takt_model_options small = usual_options();
    small.chunk_tokens = 1;
    small.context_tokens = 5;
    const takt_checkup other = check_anew(folder, small);
    assert_int_equal(other.weights_hash, checkup.weights_hash);
    assert_int_equal(other.logits_hash, checkup.logits_hash);
}

static void an_engine_that_strays_fails_and_is_not_remembered(void **state) {
    (void)state;
    takt_model *model = load(folder, usual_options());
    sound = model->step.kernels;
    takt_kernels broken = *sound;
    broken.quantize = broken_quantize;
    model->step.kernels = &broken;
    expect_fault(model, "as in a run of the reference kernels");
    assert_string_equal(answer_file().text, "");

    model->step.kernels = sound;
    expect_pass(model);
    model->step.ropes[0].frequencies[0] *= 2;
    expect_fault(model, "as in an earlier check");
    model->step.ropes[0].frequencies[0] = 0;
    model->step.ropes[0].gain = NAN;
    expect_fault(model, "at the known answer: the model's output is not finite");
    takt_model_free(model);
}

static void the_reference_runs_once_for_each_kv_type(void **state) {
    (void)state;
    takt_model_options q8 = usual_options();
    q8.kv_type = TAKT_KV_Q8;
    assert_true(check_anew(folder, usual_options()).ran_reference);
    assert_true(check_anew(folder, q8).ran_reference);
    assert_false(check_anew(folder, usual_options()).ran_reference);
    assert_false(check_anew(folder, q8).ran_reference);
}

static void with_no_folder_to_write_in_only_the_model_remembers(void **state) {
    (void)state;
    takt_model *model = load("/dev/null/none", usual_options());
    assert_true(expect_pass(model).ran_reference);
    assert_false(expect_pass(model).ran_reference);
    takt_model_free(model);
}

static void a_damaged_answer_file_is_written_again(void **state) {
    (void)state;
    check_anew(folder, usual_options());
    const takt_path path = answer_file();
    for (off_t offset = 0; offset < 48; offset += 8) {
        flip_in_file(path.text, offset);
        assert_true(check_anew(folder, usual_options()).ran_reference);
    }
    assert_int_equal(truncate(path.text, 40), 0);
    assert_true(check_anew(folder, usual_options()).ran_reference);
    assert_false(check_anew(folder, usual_options()).ran_reference);
}

static void a_wrong_remembered_answer_fails_and_names_its_file(void **state) {
    (void)state;
    const takt_checkup right = check_anew(folder, usual_options());
    const takt_path path = answer_file();
    const takt_known_answer wrong[] = {{right.logits_hash ^ 1, right.token},
                                       {right.logits_hash, right.token + 1}};
    takt_model *model = load(folder, usual_options());
    for (size_t i = 0; i < TAKT_COUNT(wrong); i++) {
        assert_int_equal(takt_known_answer_write(path.text, key_of(path.text), wrong[i], NULL),
                         TAKT_OK);
        expect_fault(model, path.text);
    }
    takt_path_remove(path.text);
    expect_pass(model);
    takt_model_free(model);
}

static void an_answer_file_of_the_first_version_is_read(void **state) {
    (void)state;
    const char *path = TAKT_FIXTURES "/version-1.answer";
    takt_known_answer answer;
    assert_true(takt_known_answer_read(path, 0xE0289E0A1ED87CFE, &answer));
    assert_int_equal(answer.logits_hash, 0xB32BB970776DFB28);
    assert_int_equal(answer.token, 30);
    assert_false(takt_known_answer_read(path, 1, &answer));
}

/* ---- Beside other work ---- */

static void it_needs_no_budget_and_leaves_nothing_in_a_cache(void **state) {
    (void)state;
    takt_model_options options = usual_options();
    options.reply_cache_tokens = 256;
    takt_model *model = load("", options);
    takt_budget *budget = &model->runtime->budget;
    const size_t rest = takt_budget_free(budget);
    assert_true(takt_budget_reserve(budget, rest));
    /* Twice, since the reference's run would evict a page that the engine's had left. */
    expect_pass(model);
    expect_pass(model);
    takt_budget_release(budget, rest);

    takt_stats stats;
    takt_stats_init(&stats, sizeof stats);
    assert_int_equal(takt_model_get_stats(model, &stats, NULL), TAKT_OK);
    assert_int_equal(stats.used_kv_tokens, 0);
    assert_int_equal(stats.cached_kv_tokens, 0);
    assert_int_equal(stats.reply_cache_tokens, 0);
    static const uint8_t no_phrases[256 * 1024];
    assert_memory_equal(model->drafting.phrases, no_phrases, sizeof no_phrases);

    /* The place that it had caches prompts again. */
    const takt_request_options request = tiny_request("pump", 1);
    finish(submit(model, &request));
    assert_true(finish(submit(model, &request)).cached_tokens > 0);
    takt_model_free(model);
}

static void only_the_first_check_needs_the_model_to_itself(void **state) {
    (void)state;
    takt_model_options options = usual_options();
    options.streams = 2;
    takt_model *model = load("", options);
    /* More tokens than may go unread, so it stays unfinished. */
    const takt_request_options answer = tiny_request("pump", 2 * TAKT_UNREAD_EVENTS);
    takt_request *request = submit(model, &answer);
    assert_int_equal(takt_model_check(model, NULL, NULL), TAKT_ERR_BUSY);
    const uint64_t undisturbed = finish(request).logits_hash;
    expect_pass(model);

    request = submit(model, &answer);
    expect_pass(model);
    takt_request *second = submit(model, &answer);
    assert_int_equal(takt_model_check(model, NULL, NULL), TAKT_ERR_BUSY);
    takt_request_free(second);
    assert_int_equal(finish(request).logits_hash, undisturbed);
    takt_model_free(model);
}

static struct {
    takt_model *checked;
    takt_model *serving;
    takt_request *latecomer;
    uint64_t served_hash;
} meanwhile;

/* Stops in the reference's run, which has no pool, and sends each model a request. */
static void forward_after_requests(takt_step *step, const takt_weights *weights) {
    if (!step->pool) {
        const takt_request_options options = tiny_request("pump", 8);
        meanwhile.latecomer = submit(meanwhile.checked, &options);
        meanwhile.served_hash = finish(submit(meanwhile.serving, &options)).logits_hash;
        const takt_event *event = NULL;
        assert_int_equal(takt_request_next(meanwhile.latecomer, 0, &event, NULL), TAKT_ERR_TIMEOUT);
    }
    takt_llama_forward(step, weights);
}

static void another_model_serves_while_the_reference_runs(void **state) {
    (void)state;
    meanwhile.serving = load("", usual_options());
    meanwhile.checked = load_or_fail(meanwhile.serving->runtime, tiny_model_path, NULL);
    takt_architecture stopping = *meanwhile.checked->config.architecture;
    stopping.forward = forward_after_requests;
    meanwhile.checked->config.architecture = &stopping;

    expect_pass(meanwhile.checked);
    assert_non_null(meanwhile.latecomer);
    assert_int_equal(finish(meanwhile.latecomer).logits_hash, meanwhile.served_hash);
    takt_model_free(meanwhile.checked);
    takt_model_free(meanwhile.serving);
}

#define WITH_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broken_kernel_is_named),
        cmocka_unit_test(a_reference_that_is_as_wrong_as_the_kernels_is_found),
        cmocka_unit_test(the_hosts_rounding_is_no_fault),
        WITH_FOLDER(a_bit_that_flips_in_the_mapped_cache_is_found),
        cmocka_unit_test(a_bit_that_flips_in_memory_is_found_in_either_model),
        WITH_FOLDER(the_answer_is_that_of_a_request_however_the_model_runs),
        WITH_FOLDER(an_engine_that_strays_fails_and_is_not_remembered),
        WITH_FOLDER(the_reference_runs_once_for_each_kv_type),
        cmocka_unit_test(with_no_folder_to_write_in_only_the_model_remembers),
        WITH_FOLDER(a_damaged_answer_file_is_written_again),
        WITH_FOLDER(a_wrong_remembered_answer_fails_and_names_its_file),
        cmocka_unit_test(an_answer_file_of_the_first_version_is_read),
        cmocka_unit_test(it_needs_no_budget_and_leaves_nothing_in_a_cache),
        cmocka_unit_test(only_the_first_check_needs_the_model_to_itself),
        cmocka_unit_test(another_model_serves_while_the_reference_runs),
    };
    return cmocka_run_group_tests(tests, write_tiny_model, remove_tiny_model);
}
