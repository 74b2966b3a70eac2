/* Fails the first call that a scenario makes for memory, a thread or a file, then the second, until
 * a run meets no fault: once with the fault passing, and once with it lasting. Each run must end in
 * an error that fits the fault, or with the answer of a run without one, and leave nothing behind.
 */
#include <ftw.h>
#include <math.h>
#include <xxhash.h>

#include "../faults.h"
#include "../remove_tree.h"
#include "../tiny_tower.h"
#include "base/json.h"
#include "base/text_file.h"
#include "engine/runtime.h"
#include "text/splitter.h"

/* The tests work in a folder of their own, and all that takt writes goes into one within it. */
static char workplace[] = "/tmp/takt-faults-XXXXXX";
#define OUTPUT   "output"
#define PREFIXES OUTPUT "/prefixes"
#define FOLDER   "folder"
#define SEEING   "seeing"
#define GGUF     TAKT_FIXTURES "/toy-0.1.0.gguf"

typedef struct trial {
    takt_runtime *runtime;
    const char *path;
    takt_error error;
    takt_rung rung;     /* That answered the last job. */
    uint64_t digest;    /* Of all that came out. */
    bool gave_way;      /* takt said that it did without something, so the digest may differ. */
    bool has_recovered; /* It went on after an error, so the digest is whole. */
} trial;

typedef struct scenario {
    takt_status (*run)(trial *);
    const char *path;
    bool keeps_output; /* Each run finds what the first one wrote. */
} scenario;

static void digest(trial *t, const void *bytes, size_t size) {
    t->digest = XXH3_64bits_withSeed(bytes, size, t->digest);
}

static void digest_string(trial *t, const char *string) {
    digest(t, string, string ? strlen(string) : 0);
}

/* ---- Scenarios ---- */

static takt_status create_runtime(takt_runtime **runtime, uint32_t threads, takt_error *error) {
    takt_runtime_options options;
    takt_runtime_options_init(&options, sizeof options);
    options.threads = threads;
    options.cache_folder = OUTPUT;
    options.lock_memory = true;
    return takt_runtime_create(&options, runtime, error);
}

static takt_status start_and_stop(trial *t) {
    takt_runtime *runtime = NULL;
    TAKT_TRY(create_runtime(&runtime, 3, &t->error));
    takt_runtime_free(runtime);
    return TAKT_OK;
}

static takt_status plan(trial *t) {
    takt_plan made;
    takt_plan_init(&made, sizeof made);
    TAKT_TRY(takt_model_plan(t->runtime, t->path, NULL, &made, &t->error));
    digest(t, &made.total_bytes, sizeof made.total_bytes);
    return TAKT_OK;
}

static takt_chat a_chat(void) {
    static const takt_message message = {"user", {"Oil, oil: 漏油", 16}, "{\"name\": \"Press 4\"}"};
    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = &message;
    chat.message_count = 1;
    chat.variables_json = "{\"place\": \"the hall by the north gate\"}";
    return chat;
}

static takt_request_options asking(const takt_model *model, const takt_chat *chat) {
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, model);
    options.chat = chat;
    options.max_tokens = 8;
    options.seed = 42;
    options.hash_logits = true;
    return options;
}

static takt_status take_answer(trial *t, takt_model *model, const takt_request_options *options) {
    takt_request *request = NULL;
    TAKT_TRY(takt_request_submit(model, options, &request, &t->error));

    const takt_event *event = NULL;
    takt_status status = TAKT_OK;
    while ((status = takt_request_next(request, TAKT_UNLIMITED, &event, &t->error)) == TAKT_OK) {
        digest(t, event->text.bytes, event->text.size);
        if (event->kind == TAKT_EVENT_END) {
            digest(t, &event->result->logits_hash, sizeof event->result->logits_hash);
            break;
        }
    }
    takt_request_free(request);
    return status;
}

static takt_status ask(trial *t, takt_model *model, takt_format format, const char *source) {
    const takt_chat chat = a_chat();
    takt_request_options options = asking(model, &chat);
    options.format = format;
    options.format_source = takt_text_of(source);
    return take_answer(t, model, &options);
}

/* A load may do without its cache file if it says why, but want of memory damages no file. */
static void check_cache_use(const takt_model *model) {
    const takt_model_info *info = takt_model_get_info(model);
    if (info->cache_use == TAKT_CACHE_NONE)
        assert_non_null(strstr(info->cache_note, "cannot "));
    if (info->cache_use == TAKT_CACHE_REBUILT)
        assert_int_equal(fault.kind, CANNOT_READ);
}

static takt_status load(trial *t, const char *draft, takt_model **model) {
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.context_tokens = 256;
    options.chunk_tokens = 16;
    options.phrase_bytes = 4096;
    options.draft_model = draft;
    TAKT_TRY(takt_model_load(t->runtime, t->path, &options, model, &t->error));
    check_cache_use(*model);
    return TAKT_OK;
}

static takt_status load_and_ask(trial *t, const char *draft) {
    takt_model *model = NULL;
    TAKT_TRY(load(t, draft, &model));
    const takt_status status = ask(t, model, TAKT_FORMAT_TEXT, NULL);
    takt_model_free(model);
    return status;
}

static takt_status answer(trial *t) {
    return load_and_ask(t, NULL);
}

static takt_status answer_with_a_draft(trial *t) {
    return load_and_ask(t, t->path);
}

static takt_status answer_about_a_picture(trial *t) {
    static const takt_message question = {"user", {"What is it?", 11}};
    takt_model *model = NULL;
    TAKT_TRY(load(t, NULL, &model));
    takt_picture *picture = NULL;
    takt_status status = takt_picture_load(model, (takt_text){red_png, sizeof red_png - 1},
                                           TAKT_DETAIL_HIGH, &picture, &t->error);
    takt_chat chat = a_chat();
    chat.messages = &question;
    takt_request_options options = asking(model, &chat);
    options.pictures = &picture;
    options.picture_count = 1;
    if (status == TAKT_OK)
        status = take_answer(t, model, &options);
    takt_model_free(model);
    takt_picture_free(picture);
    return status;
}

static takt_status answer_in_formats(trial *t) {
    static const char schema[] =
        "{\"type\": \"object\", \"required\": [\"kind\", \"part\"], \"properties\": {"
        "\"kind\": {\"enum\": [\"leak\", \"heat\"]}, \"part\": {\"type\": \"string\","
        " \"pattern\": \"^[A-Z]-\\\\d+$\"}, \"bar\": {\"type\": \"number\", \"maximum\": 6.5}}}";
    takt_model *model = NULL;
    TAKT_TRY(load(t, NULL, &model));
    takt_status status = ask(t, model, TAKT_FORMAT_JSON_SCHEMA, schema);
    if (status == TAKT_OK)
        status = ask(t, model, TAKT_FORMAT_REGEX, "(open|shut) [0-9]{2}");
    if (status == TAKT_OK)
        status = ask(t, model, TAKT_FORMAT_CHOICES, "[\"yes\", \"no\"]");
    takt_model_free(model);
    return status;
}

static takt_status check(trial *t) {
    takt_model *model = NULL;
    TAKT_TRY(load(t, NULL, &model));
    takt_checkup checkup;
    takt_checkup_init(&checkup, sizeof checkup);
    const takt_status status = takt_model_check(model, &checkup, &t->error);
    digest(t, &checkup.logits_hash, sizeof checkup.logits_hash);
    takt_model_free(model);
    return status;
}

static takt_status restart_with_prefixes(trial *t) {
    takt_model *model = NULL;
    TAKT_TRY(load(t, NULL, &model));
    uint64_t tokens = 0;
    takt_status status = takt_model_restore_prefixes(model, PREFIXES, &tokens, &t->error);
    digest(t, &tokens, sizeof tokens);
    if (status == TAKT_OK) {
        assert_true(tokens > 0);
        status = ask(t, model, TAKT_FORMAT_TEXT, NULL);
    }
    takt_model_free(model);
    return status;
}

/* Whatever a failed save has left, the next one must make good. */
static takt_status keep_prefixes(trial *t) {
    takt_model *model = NULL;
    TAKT_TRY(load(t, NULL, &model));
    takt_status status = ask(t, model, TAKT_FORMAT_TEXT, NULL);
    if (status != TAKT_OK) {
        takt_model_free(model);
        return status;
    }
    takt_path_remove(PREFIXES);
    status = takt_model_save_prefixes(model, PREFIXES, TAKT_MIB, &t->error);
    if (status != TAKT_OK) {
        stop_failing();
        t->has_recovered = true;
        assert_int_equal(takt_model_save_prefixes(model, PREFIXES, TAKT_MIB, NULL), TAKT_OK);
    }
    takt_model_free(model);
    TAKT_TRY(restart_with_prefixes(t));
    return status;
}

static takt_status tokenize(trial *t) {
    takt_tokenizer *tokenizer = NULL;
    TAKT_TRY(takt_tokenizer_load(t->runtime, t->path, &tokenizer, &t->error));
    const takt_chat chat = a_chat();
    takt_token tokens[256] = {0};
    size_t count = 0;
    const takt_status status =
        takt_chat_tokenize(tokenizer, &chat, tokens, TAKT_COUNT(tokens), &count, &t->error);
    digest(t, tokens, sizeof tokens);
    takt_tokenizer_free(tokenizer);
    return status;
}

static takt_status quantize(trial *t) {
    TAKT_TRY(takt_path_make_folders(OUTPUT, &t->error));
    const takt_status status =
        takt_quantize(t->runtime, t->path, OUTPUT "/model.gguf", NULL, &t->error);
    stop_failing();
    takt_budget budget = {.limit_bytes = TAKT_MIB};
    takt_arena arena = {.budget = &budget};
    takt_text written = {0};
    const takt_status reading =
        takt_read_text_file(OUTPUT "/model.gguf", TAKT_MIB, &arena, &written, NULL);
    assert_int_equal(reading == TAKT_OK, status == TAKT_OK);
    digest(t, written.bytes, written.size);
    takt_arena_release(&arena);
    return status;
}

/* A rung that fails is no failure of the job, but its verdict must tell. */
static void digest_verdict(trial *t, const takt_verdict *verdict) {
    digest_string(t, verdict->label);
    digest_string(t, verdict->fields);
    digest(t, &verdict->rung, sizeof verdict->rung);
    t->gave_way |= strstr(verdict->why, "memory") != NULL;
}

static takt_status run_job(trial *t, takt_task *task, const char *text, const char *offer) {
    takt_job *job = NULL;
    const takt_verdict *verdict = NULL;
    TAKT_TRY(takt_task_run(task, takt_text_of(text), &job, &verdict, &t->error));
    digest_verdict(t, verdict);
    t->rung = verdict->rung;
    const takt_status status = takt_job_offer(job, takt_text_of(offer), NAN, NULL, &t->error);
    digest_verdict(t, verdict);
    takt_job_free(job);
    return status;
}

static takt_status classify(trial *t) {
    takt_task *task = NULL;
    TAKT_TRY(takt_task_load(t->runtime, t->path, NULL, &task, &t->error));
    takt_status status = run_job(t, task, "A drip under the press", "Leak");
    if (status == TAKT_OK)
        status = run_job(t, task, "It is at 95 C", "Leak");
    if (status == TAKT_OK)
        status = run_job(t, task, "Pump is leaking", "Leak");
    takt_task_free(task);
    return status;
}

static takt_status extract(trial *t) {
    takt_task *task = NULL;
    TAKT_TRY(takt_task_load(t->runtime, t->path, NULL, &task, &t->error));
    digest_string(t, takt_task_get_info(task)->schema);
    const takt_status status =
        run_job(t, task, "P-7 is at 0.1 bar", "{\"tags\": [\"oil\"], \"part\": \"V-2\"}");
    takt_task_free(task);
    return status;
}

static takt_status classify_with_a_model(trial *t) {
    takt_model *model = NULL;
    takt_task *task = NULL;
    TAKT_TRY(load(t, NULL, &model));
    takt_status status = takt_task_load(t->runtime, "asking.json", NULL, &task, &t->error);
    if (status == TAKT_OK)
        status = takt_task_set_model(task, model, &t->error);
    if (status == TAKT_OK)
        status = run_job(t, task, "It drips", "Leak");
    if (status == TAKT_OK && !t->gave_way)
        assert_int_equal(t->rung, TAKT_RUNG_MODEL);
    takt_task_free(task);
    takt_model_free(model);
    return status;
}

/* ---- The sweep ---- */

typedef struct holdings {
    long mapped_pages, heap_blocks, descriptors, threads, budget_bytes;
} holdings;

static holdings count_holdings(const takt_runtime *runtime) {
    pcre2_jit_free_unused_memory(NULL);
    return (holdings){held.mapped_pages, held.heap_blocks, held.descriptors, held.threads,
                      (long)runtime->budget.used_bytes};
}

/* A writer that could not make sure of its lock must leave the name, which may be another's. */
static int is_partial(const char *path, const struct stat *facts, int type) {
    (void)type;
    if (!strstr(path, ".partial"))
        return false;
    remove(path);
    return facts->st_size > 0 || !fault.has_hindered_locking;
}

static bool fits_the_fault(takt_status status, fault_kind kind) {
    if (kind == NO_MEMORY || kind == NO_THREAD)
        return status == TAKT_ERR_SYSTEM;
    return kind != NO_FAULT && status == TAKT_ERR_IO;
}

/* What is wrong with one run, or NULL. */
static const char *judge(const scenario *s, trial *t, uint64_t expected_digest) {
    const holdings before = count_holdings(t->runtime);
    const takt_status status = s->run(t);
    const fault_kind kind = stop_failing();
    const holdings after = count_holdings(t->runtime);

    if (status != TAKT_OK && (status != t->error.status || !fits_the_fault(status, kind)))
        return "the error does not fit the fault";
    const bool is_whole = status == TAKT_OK || t->has_recovered;
    if (is_whole && t->digest != expected_digest && !(t->gave_way && kind == NO_MEMORY))
        return "the answer changed in silence";
    if (memcmp(&before, &after, sizeof before) != 0)
        return "pages, blocks, descriptors, threads or some of the budget were not given back";
    return ftw(OUTPUT, is_partial, 4) == 1 ? "a partial file was left" : NULL;
}

static trial run_without_faults(const scenario *s, takt_runtime *runtime) {
    trial t = {.runtime = runtime, .path = s->path};
    fail_call(0, false);
    if (s->run(&t) != TAKT_OK)
        fail_msg("%s", t.error.message);
    assert_false(t.gave_way);
    return t;
}

static void sweep(void **state) {
    const scenario *s = *state;
#if defined(__SANITIZE_THREAD__)
    /* A folder adds thousands of slow runs, and no thread. */
    if (s->path && strcmp(s->path, FOLDER) == 0)
        skip();
#endif
    takt_runtime *runtime = NULL;
    assert_int_equal(create_runtime(&runtime, 1, NULL), TAKT_OK);
    remove_tree(OUTPUT);
    const uint64_t expected_digest = run_without_faults(s, runtime).digest;

    size_t wrong_runs = 0;
    size_t number = 0;
    do {
        number++;
        for (int lasts = 0; lasts <= 1; lasts++) {
            if (!s->keeps_output)
                remove_tree(OUTPUT);
            trial t = {.runtime = runtime, .path = s->path};
            fail_call(number, lasts);
            const char *wrong = judge(s, &t, expected_digest);
            if (wrong && wrong_runs++ < 10)
                print_error("call %zu, %s, failing %s: %s (%s)\n", number, fault.call,
                            lasts ? "from then on" : "once", wrong, t.error.message);
        }
    } while (fault.kind != NO_FAULT);
    takt_runtime_free(runtime);
    print_message("%zu calls failed in turn\n", number - 1);
    assert_true(number > 1);
    assert_int_equal(wrong_runs, 0);
}

/* ---- A source that changes while it is read ---- */

/* Writes a file's first byte again, until the coarse clock of its times shows that. */
static bool rewrite(void *path, uint64_t done_bytes, uint64_t total_bytes) {
    (void)done_bytes, (void)total_bytes;
    takt_file before;
    takt_file after;
    char first = 0;
    assert_int_equal(takt_file_open(&before, path, NULL), TAKT_OK);
    assert_int_equal(takt_file_read(&before, 0, &first, 1, NULL), TAKT_OK);
    takt_file_close(&before);
    do {
        takt_file writable = {path, open(path, O_WRONLY)};
        assert_int_equal(takt_file_write(&writable, 0, &first, 1, NULL), TAKT_OK);
        takt_file_close(&writable);
        assert_int_equal(takt_file_open(&after, path, NULL), TAKT_OK);
        takt_file_close(&after);
    } while (after.changed_ns == before.changed_ns);
    return true;
}

static void a_source_that_changes_is_neither_packed_nor_quantised(void **state) {
    (void)state;
    takt_runtime *runtime = NULL;
    assert_int_equal(create_runtime(&runtime, 1, NULL), TAKT_OK);
    char *const paths[] = {FOLDER "/model.safetensors", FOLDER "/tokenizer.json"};
    for (size_t i = 0; i < TAKT_COUNT(paths); i++) {
        remove_tree(OUTPUT);
        takt_model_options loading;
        takt_model_options_init(&loading, sizeof loading);
        loading.progress = rewrite;
        loading.progress_user = paths[i];
        takt_model *model = NULL;
        takt_error error;
        assert_int_equal(takt_model_load(runtime, FOLDER, &loading, &model, &error), TAKT_ERR_IO);
        assert_non_null(strstr(error.message, paths[i]));
        assert_non_null(strstr(error.message, "changed while it was being read"));

        takt_quantize_options writing;
        takt_quantize_options_init(&writing, sizeof writing);
        writing.progress = rewrite;
        writing.progress_user = paths[i];
        assert_int_equal(takt_quantize(runtime, FOLDER, OUTPUT "/model.gguf", &writing, &error),
                         TAKT_ERR_IO);
        assert_non_null(strstr(error.message, "changed while it was being read"));
        /* Which works only if it is empty. */
        assert_int_equal(rmdir(OUTPUT), 0);
    }
    takt_runtime_free(runtime);
}

static int write_files(void **state) {
    (void)state;
    watch_the_heap();
    if (!mkdtemp(workplace) || chdir(workplace) != 0)
        return -1;
    write_tiny_folder(FOLDER);
    assert_int_equal(mkdir(SEEING, 0700), 0);
    write_tiny_tower(SEEING);
    write_in(".", "labels.json",
             "{\"version\": 1, \"labels\": [\"Leak\", \"Noise\", \"过热\"],"
             " \"classifier\": \"" TAKT_FIXTURES "/alarms-0.1.0.classifier\","
             " \"rules\": [{\"keywords\": [\"drip\"], \"label\": \"Leak\"},"
             " {\"pattern\": \"9\\\\d C\", \"label\": \"过热\"}]}");
    write_in(".", "fields.json",
             "{\"version\": 1, \"schema\": {\"type\": \"object\", \"properties\": {"
             "\"part\": {\"type\": \"string\"}, \"bar\": {\"type\": [\"number\", \"string\"]},"
             " \"tags\": {\"type\": \"array\"}, \"urgent\": {\"type\": \"boolean\"}}},"
             " \"default\": {\"urgent\": false}, \"rules\": [{\"fields\": {\"tags\": [\"air\"]},"
             " \"pattern\": \"(?<part>P-\\\\d+) is at (?<bar>[\\\\d.]+)\"}]}");
    write_in(".", "asking.json",
             "{\"version\": 1, \"labels\": [\"Leak\", \"Jam\"], \"instruction\": \"Name it.\","
             " \"deadline_ms\": 600000}");
    return 0;
}

static int remove_files(void **state) {
    (void)state;
    return remove_tree(workplace);
}

#define SWEEP(name, ...)                                                                           \
    {                                                                                              \
        name, sweep, NULL, NULL, &(scenario) {                                                     \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

int main(void) {
    if (SANITIZED)
        print_message("Under a sanitizer, only takt's own calls and jansson's fail.\n");
    const struct CMUnitTest tests[] = {
        SWEEP("a runtime", start_and_stop),
        SWEEP("the plan of a GGUF file", plan, GGUF),
        SWEEP("the plan of a folder", plan, FOLDER),
        SWEEP("the first load of a GGUF file", answer, GGUF),
        SWEEP("the first load of a folder", answer, FOLDER),
        SWEEP("a later load of a GGUF file", answer, GGUF, .keeps_output = true),
        SWEEP("a later load of a folder", answer, FOLDER, .keeps_output = true),
        SWEEP("a draft model", answer_with_a_draft, GGUF),
        SWEEP("a picture", answer_about_a_picture, SEEING, .keeps_output = true),
        SWEEP("formats", answer_in_formats, GGUF, .keeps_output = true),
        SWEEP("the first self-check", check, GGUF),
        SWEEP("a later self-check", check, GGUF, .keeps_output = true),
        SWEEP("saving and restoring prefixes", keep_prefixes, GGUF, .keeps_output = true),
        SWEEP("the tokenizer of a GGUF file", tokenize, GGUF),
        SWEEP("the tokenizer of a folder", tokenize, FOLDER),
        SWEEP("quantising a GGUF file", quantize, GGUF),
        SWEEP("quantising a folder", quantize, FOLDER),
        SWEEP("a task with rules and a classifier", classify, "labels.json"),
        SWEEP("a classifier alone", classify, TAKT_FIXTURES "/alarms-0.1.0.classifier"),
        SWEEP("a task with fields", extract, "fields.json"),
        SWEEP("a task with a model", classify_with_a_model, GGUF, .keeps_output = true),
        cmocka_unit_test(a_source_that_changes_is_neither_packed_nor_quantised),
    };
    return cmocka_run_group_tests(tests, write_files, remove_files);
}
