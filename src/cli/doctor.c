/* Gathers findings about the machine and a model, prints them all, and fails if any is a fault. */
#include <ctype.h>
#include <inttypes.h>

#include "bench/model_hash.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/session.h"
#include "cli/versions.h"

enum { SHA256_DIGITS = 64, HASH_DIGITS = 16 };

static const cli_option sha256_option = {
    "sha256", "HEX", "Fail unless the model's files have this SHA-256", CLI_STRING};
static const cli_option known_answer_option = {
    "known-answer", "HEX", "Fail unless this is the model's logits_hash", CLI_STRING};

/* ---- The report: sections of named values, each printed as it is found ---- */

typedef struct report {
    bool is_json;
    size_t section_count;
    size_t row_count; /* In the section at hand. */
    size_t fault_count;
    takt_error first_fault;
} report;

static void begin_section(report *r, const char *name) {
    if (r->is_json)
        printf("%s\"%s\": {", r->section_count > 0 ? "}, " : "{", name);
    else
        printf("%s\n", name);
    r->section_count++;
    r->row_count = 0;
}

static void begin_row(report *r, const char *name) {
    if (r->is_json)
        printf("%s\"%s\": ", r->row_count > 0 ? ", " : "", name);
    else
        printf("  %-18s", name);
    r->row_count++;
}

static void put_text(report *r, const char *name, const char *text) {
    begin_row(r, name);
    if (r->is_json) {
        cli_print_json_string(takt_text_of(text));
    } else {
        cli_print_text(takt_text_of(text));
        putchar('\n');
    }
}

static void put_number(report *r, const char *name, uint64_t number) {
    begin_row(r, name);
    printf("%" PRIu64 "%s", number, r->is_json ? "" : "\n");
}

/* "ok", or the message. */
static void put_outcome(report *r, const char *name, takt_status status, const takt_error *fault) {
    put_text(r, name, status == TAKT_OK ? "ok" : fault->message);
    if (status != TAKT_OK && r->fault_count++ == 0)
        r->first_fault = *fault;
}

static takt_status end_report(const report *r, takt_error *error) {
    if (r->is_json)
        printf("}, \"ok\": %s}\n", r->fault_count == 0 ? "true" : "false");
    else if (r->fault_count == 0)
        printf("Every check passed.\n");
    TAKT_TRY(cli_flush(error));
    if (r->fault_count == 0)
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_CHECK, "%zu check%s failed: %s", r->fault_count,
                     r->fault_count == 1 ? "" : "s", r->first_fault.message);
}

/* ---- The machine ---- */

static void put_version(void *user, const char *name, const char *version) {
    put_text(user, name, version);
}

static takt_status check_isa(const char *isa, takt_error *error) {
    takt_runtime *runtime = NULL;
    TAKT_TRY(cli_create_side_runtime(isa, &runtime, error));
    const takt_status status = takt_runtime_check(runtime, error);
    takt_runtime_free(runtime);
    return status;
}

static void examine_kernels(report *r) {
    begin_section(r, "kernels");
    takt_error fault;
    for (uint32_t i = 0; takt_isa_name(i); i++)
        put_outcome(r, takt_isa_name(i), check_isa(takt_isa_name(i), &fault), &fault);
}

/* Writes a file as packing would, and gives it up before it has a name. */
static takt_status try_writing(const char *folder, takt_error *error) {
    takt_path path;
    TAKT_TRY(takt_path_make_folders(folder, error));
    TAKT_TRY(takt_path_format(&path, error, "%s/doctor", folder));
    takt_new_file file;
    TAKT_TRY(takt_new_file_begin(&file, path.text, error));
    static const uint8_t page[TAKT_OS_PAGE_BYTES];
    const takt_status status = takt_new_file_write(&file, 0, page, sizeof page, error);
    takt_new_file_end(&file, TAKT_ERR_CANCELLED, NULL);
    return status;
}

static void examine_machine(report *r, const takt_runtime_info *runtime) {
    begin_section(r, "machine");
    put_text(r, "isa", runtime->isa);
    if (runtime->gpu)
        put_text(r, "gpu", runtime->gpu);
    put_number(r, "cores", takt_os_core_count());
    put_number(r, "available_mib", takt_os_available_bytes() / TAKT_MIB);
    put_text(r, "cache_folder", runtime->cache_folder);
    takt_error fault;
    if (*runtime->cache_folder)
        put_outcome(r, "cache_writable", try_writing(runtime->cache_folder, &fault), &fault);
}

/* It is optional, so its absence is no fault. */
static void examine_onnx(report *r) {
    begin_section(r, "onnxruntime");
    const char *version = NULL;
    takt_error cause;
    if (takt_onnxruntime_version(NULL, &version, &cause) == TAKT_OK)
        put_text(r, "version", version);
    else
        put_text(r, "absent", cause.message);
}

static void put_gpu(report *r, uint32_t index, const takt_gpu_info *gpu) {
    static const char *const kinds[] = {[TAKT_GPU_DISCRETE] = "discrete",
                                        [TAKT_GPU_INTEGRATED] = "integrated",
                                        [TAKT_GPU_VIRTUAL] = "virtual",
                                        [TAKT_GPU_SOFTWARE] = "software"};
    char section[16];
    snprintf(section, sizeof section, "gpu:%u", index);
    begin_section(r, section);
    put_text(r, "name", gpu->name);
    put_text(r, "kind", kinds[gpu->kind]);
    if (gpu->lacks) {
        put_text(r, "lacks", gpu->lacks);
        return;
    }
    put_text(r, "driver", gpu->driver);
    put_number(r, "memory_mib", gpu->memory_bytes / TAKT_MIB);
    put_number(r, "free_mib", gpu->free_bytes / TAKT_MIB);
    put_text(r, "products", gpu->uses_matrices ? "cooperative matrices" : "dot products");
}

/* These are optional too. */
static void examine_gpus(report *r) {
    takt_gpu_info gpu;
    takt_gpu_info_init(&gpu, sizeof gpu);
    takt_error cause;
    uint32_t count = 0;
    while (takt_gpu_describe(count, &gpu, &cause) == TAKT_OK)
        put_gpu(r, count++, &gpu);
    const bool has_failed = cause.status != TAKT_ERR_DEVICE;
    if (count == 0 || has_failed) {
        begin_section(r, "gpu");
        put_text(r, has_failed ? "failed" : "absent", cause.message);
    }
}

/* ---- The model ---- */

static takt_status compare_hex(const cli_option *option, const char *wanted, const char *found,
                               takt_error *error) {
    for (size_t i = 0; wanted[i]; i++)
        if (tolower((unsigned char)wanted[i]) != found[i])
            return takt_fail(error, TAKT_ERR_CHECK, "--%s is %s, but the model gives %s",
                             option->name, wanted, *found ? found : "none");
    return TAKT_OK;
}

static void put_match(report *r, const char *name, const cli_arguments *arguments,
                      const cli_option *option, const char *found) {
    const char *wanted = cli_string(arguments, option, NULL);
    takt_error fault;
    if (wanted)
        put_outcome(r, name, compare_hex(option, wanted, found, &fault), &fault);
}

static void examine_files(report *r, const char *path, const cli_arguments *arguments) {
    cli_progress progress = {.label = "hashing", .hidden = cli_given(arguments, &cli_quiet_option)};
    bench_model_hash hash;
    takt_error fault;
    const takt_status status =
        bench_hash_model(&hash, path, cli_progress_report, &progress, &fault);
    cli_progress_clear(&progress);
    put_text(r, "path", path);
    put_outcome(r, "read", status, &fault);
    if (status == TAKT_OK)
        put_text(r, "sha256", hash.hex);
    put_match(r, "sha256_matches", arguments, &sha256_option, hash.hex);
}

typedef struct hex_hash {
    char text[HASH_DIGITS + 1];
} hex_hash;

static hex_hash hex_of(uint64_t hash) {
    hex_hash hex;
    snprintf(hex.text, sizeof hex.text, "%016" PRIx64, hash);
    return hex;
}

/* Returns the hash of the logits, which is empty if there were none. */
static hex_hash run_self_check(report *r, takt_model *model) {
    takt_checkup checkup;
    takt_checkup_init(&checkup, sizeof checkup);
    takt_error fault;
    const uint64_t start_ns = takt_os_now_ns();
    const takt_status status = takt_model_check(model, &checkup, &fault);
    const uint64_t elapsed_ns = takt_os_now_ns() - start_ns;

    hex_hash logits = {""};
    put_text(r, "weights", takt_model_get_info(model)->weights);
    put_text(r, "weights_hash", hex_of(checkup.weights_hash).text);
    if (checkup.token != TAKT_NO_TOKEN) {
        logits = hex_of(checkup.logits_hash);
        put_text(r, "logits_hash", logits.text);
        put_number(r, "token", (uint64_t)checkup.token);
        put_text(r, "reference", checkup.ran_reference ? "computed" : "remembered");
    }
    put_number(r, "check_ms", takt_divide_up(elapsed_ns, TAKT_NS_PER_MS));
    put_outcome(r, "self_check", status, &fault);
    return logits;
}

static void examine_model(report *r, cli_session *session, const cli_arguments *arguments) {
    examine_files(r, session->path.text, arguments);
    takt_error fault;
    put_outcome(r, "load", cli_session_load(session, arguments, &fault), &fault);
    const hex_hash logits = session->model ? run_self_check(r, session->model) : (hex_hash){""};
    put_match(r, "answer_matches", arguments, &known_answer_option, logits.text);
}

/* ---- The command ---- */

static takt_status check_hex(const cli_arguments *arguments, const cli_option *option,
                             size_t digits, takt_error *error) {
    const char *hex = cli_string(arguments, option, NULL);
    if (hex && !arguments->operands[0])
        return cli_fail_usage(error, "--%s needs a MODEL", option->name);
    if (hex && (strlen(hex) != digits || strspn(hex, "0123456789abcdefABCDEF") != digits))
        return cli_fail_usage(error, "--%s takes %zu hexadecimal digits, not '%s'", option->name,
                              digits, hex);
    return TAKT_OK;
}

static takt_status examine(cli_session *session, const cli_arguments *arguments,
                           takt_error *error) {
    const char *name = arguments->operands[0];
    TAKT_TRY(cli_session_begin(session, arguments, error));
    takt_error missing;
    const takt_status found =
        name ? cli_session_find(session, arguments, name, CLI_NEED_WEIGHTS, &missing) : TAKT_OK;
    TAKT_TRY(cli_session_start(session, arguments, 0, error));

    report r = {.is_json = cli_given(arguments, &cli_json_option)};
    begin_section(&r, "versions");
    cli_list_versions(put_version, &r);
    examine_machine(&r, takt_runtime_get_info(session->runtime));
    examine_kernels(&r);
    if (name) {
        begin_section(&r, "model");
        put_outcome(&r, "found", found, &missing);
    }
    if (name && found == TAKT_OK)
        examine_model(&r, session, arguments);
    /* GPU drivers and ONNX Runtime are large and in no plan, so the model goes first. */
    cli_session_close(session);
    examine_gpus(&r);
    examine_onnx(&r);
    return end_report(&r, error);
}

static takt_status doctor_command(const cli_arguments *arguments, takt_error *error) {
    TAKT_TRY(check_hex(arguments, &sha256_option, SHA256_DIGITS, error));
    TAKT_TRY(check_hex(arguments, &known_answer_option, HASH_DIGITS, error));
    cli_session session;
    const takt_status status = examine(&session, arguments, error);
    cli_session_close(&session);
    return status;
}

const cli_command cli_doctor_command = {
    .name = "doctor",
    .operands = {"[MODEL]"},
    .summary = "Check this machine, and a model on it",
    .description =
        "Prints the versions of takt and its libraries, lists the GPUs, and checks the cache\n"
        "folder and the kernels of each instruction set. With a MODEL it also prints its hashes,\n"
        "and checks its weights and a known answer, on the --device given. It prints everything,\n"
        "and then exits with 1 if any check failed.\n",
    .options =
        (const cli_option *const[]){&sha256_option, &known_answer_option, &cli_context_option,
                                    &cli_draft_model_option, CLI_MODEL_OPTIONS, &cli_json_option,
                                    &cli_quiet_option, NULL},
    .examples = "  takt doctor\n"
                "  takt doctor model.gguf --json\n"
                "  takt doctor model.gguf --sha256 \"$(cut -c1-64 model.gguf.sha256)\"\n",
    .run = doctor_command,
};
