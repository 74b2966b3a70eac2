#include "cli/bench/sweep.h"

#include <stdio.h>

#include "bench/analysis/limit.h"
#include "cli/bench/texts.h"

enum { MOST_CASES = 512, OPEN_LOOP_STREAMS = 8, MOST_RATE = 100000 };

typedef struct axes {
    cli_list workloads;
    cli_list inputs;
    cli_list streams;
    cli_list rates;
    cli_list drafts;
    cli_list caches;
} axes;

typedef struct builder {
    cli_sweep *sweep;
    const cli_arguments *arguments;
    takt_arena *arena;
    axes lists;
} builder;

/* ---- One value of each list ---- */

static takt_status read_count(size_t *count, const cli_option *list_option, const char *text,
                              takt_error *error) {
    cli_option option = *list_option;
    option.kind = CLI_INTEGER;
    cli_value value = {.option = &option, .string = text};
    TAKT_TRY(cli_value_parse(&value, error));
    *count = value.integer;
    return TAKT_OK;
}

static takt_status read_rate(double *rate, const char *text, takt_error *error) {
    if (!bench_parse_quantity(takt_text_of(text), BENCH_PER_SECOND, rate) || *rate < 1e-4 ||
        *rate > (double)MOST_RATE)
        return cli_fail_usage(error,
                              "--rate takes requests a second, from 0.0001 to %d, such as 0.5 or "
                              "30/min, not '%s'",
                              MOST_RATE, text);
    return TAKT_OK;
}

static takt_status read_cache(double *share, const char *text, takt_error *error) {
    *share = strcmp(text, "on") == 0;
    if (*share == 1 || strcmp(text, "off") == 0)
        return TAKT_OK;
    if (!bench_parse_quantity(takt_text_of(text), BENCH_SHARE, share) || *share < 0 || *share > 1)
        return cli_fail_usage(error, "--cache takes off, on or a share such as 25%%, not '%s'",
                              text);
    return TAKT_OK;
}

/* ---- Cases ---- */

static void name_case(bench_case *spec) {
    char load[32];
    char draft[12];
    char cache[32] = "";
    if (spec->rate > 0)
        snprintf(load, sizeof load, "%g/s", spec->rate);
    else
        snprintf(load, sizeof load, "%zu stream%s", spec->streams, spec->streams == 1 ? "" : "s");
    if (spec->cache_share == 1)
        snprintf(cache, sizeof cache, ", cache on");
    else if (spec->cache_share > 0)
        snprintf(cache, sizeof cache, ", cache %g%%", 100 * spec->cache_share);
    const char *depth = bench_draft_name(spec->draft_depth, draft);
    snprintf(spec->name, sizeof spec->name, "%s, %s%s%s%s", spec->workload->name, load,
             depth ? ", draft " : "", depth ? depth : "", cache);
}

static takt_status add_case(cli_sweep *sweep, bench_case *spec, takt_error *error) {
    name_case(spec);
    for (size_t i = 0; i < sweep->count; i++)
        if (strcmp(sweep->cases[i].name, spec->name) == 0)
            return cli_fail_usage(error, "two cases would be called '%s'", spec->name);
    if (sweep->count == MOST_CASES)
        return cli_fail_usage(error, "the lists make more than %d cases", MOST_CASES);
    sweep->cases[sweep->count++] = *spec;
    sweep->most_streams = takt_max(sweep->most_streams, spec->streams);
    return TAKT_OK;
}

static takt_status add_variants(builder *job, bench_case spec, takt_error *error) {
    const axes *lists = &job->lists;
    spec.draft_depth = BENCH_OWN_DRAFT;
    for (size_t draft = 0; draft < takt_max(lists->drafts.count, 1); draft++) {
        if (lists->drafts.count > 0)
            TAKT_TRY(cli_parse_draft_depth(&spec.draft_depth, lists->drafts.items[draft], error));
        for (size_t cache = 0; cache < lists->caches.count; cache++) {
            TAKT_TRY(read_cache(&spec.cache_share, lists->caches.items[cache], error));
            TAKT_TRY(add_case(job->sweep, &spec, error));
        }
    }
    return TAKT_OK;
}

static takt_status add_loads(builder *job, const bench_workload *workload, size_t input_tokens,
                             takt_error *error) {
    const axes *lists = &job->lists;
    bench_workload *kept = takt_arena_alloc(job->arena, 1, sizeof *kept);
    if (!kept)
        return takt_fail_memory(error, "reading the workloads");
    *kept = *workload;
    bench_case spec = {.workload = kept, .input_tokens = input_tokens};
    for (size_t i = 0; i < lists->rates.count; i++) {
        TAKT_TRY(read_rate(&spec.rate, lists->rates.items[i], error));
        TAKT_TRY(add_variants(job, spec, error));
    }
    for (size_t i = 0; lists->rates.count == 0 && i < lists->streams.count; i++) {
        TAKT_TRY(
            read_count(&spec.streams, &cli_concurrency_option, lists->streams.items[i], error));
        TAKT_TRY(add_variants(job, spec, error));
    }
    return TAKT_OK;
}

/* ---- Workloads ---- */

static takt_status add_file(builder *job, const char *path, takt_error *error) {
    cli_buffer text = {0};
    bench_workload workload;
    takt_status status = cli_read_document(job->arguments, path, &text, error);
    if (status == TAKT_OK)
        status = cli_tidy_text(&text, path, error);
    if (status == TAKT_OK)
        status = bench_workload_parse(&workload, path, cli_buffer_text(&text), job->arena, error);
    cli_buffer_free(&text);
    TAKT_TRY(status);
    return add_loads(job, &workload, 0, error);
}

static takt_status add_table(builder *job, const char *path, takt_error *error) {
    bench_workload workload;
    TAKT_TRY(cli_texts_read(&workload, job->arguments, path, job->arena, error));
    return add_loads(job, &workload, 0, error);
}

static takt_status add_workload(builder *job, const char *name, takt_error *error) {
    if (cli_given(job->arguments, &cli_asked_task_option))
        return add_table(job, name, error);
    char names[384] = "";
    bool is_built_in = false;
    for (size_t i = 0; bench_workload_name(i); i++) {
        takt_append_name(names, sizeof names, bench_workload_name(i));
        if (strcmp(name, "all") != 0 && strcmp(name, bench_workload_name(i)) != 0)
            continue;
        is_built_in = true;
        bench_workload workload;
        TAKT_TRY(bench_workload_built_in(&workload, i, job->arena, error));
        TAKT_TRY(add_loads(job, &workload, 0, error));
    }
    if (is_built_in)
        return TAKT_OK;
    if (!strpbrk(name, "./\\") && !takt_path_exists(name))
        return cli_fail_usage(error, "'%s' is neither a file nor one of the workloads %s", name,
                              names);
    return add_file(job, name, error);
}

static takt_status add_all(builder *job, takt_error *error) {
    const axes *lists = &job->lists;
    for (size_t i = 0; i < lists->workloads.count; i++)
        TAKT_TRY(add_workload(job, lists->workloads.items[i], error));
    for (size_t i = 0; i < lists->inputs.count; i++) {
        size_t tokens = 0;
        bench_workload workload;
        TAKT_TRY(read_count(&tokens, &cli_input_option, lists->inputs.items[i], error));
        TAKT_TRY(bench_workload_of_length(&workload, tokens, job->arena, error));
        TAKT_TRY(add_loads(job, &workload, tokens, error));
    }
    return TAKT_OK;
}

/* ---- The command line ---- */

static takt_status begin(builder *job, takt_error *error) {
    *job->sweep =
        (cli_sweep){.cases = takt_arena_alloc(job->arena, MOST_CASES, sizeof(bench_case))};
    return job->sweep->cases ? TAKT_OK : takt_fail_memory(error, "reading the options");
}

/* The three defaults may be NULL. */
static takt_status read_lists(builder *job, const char *workloads, const char *inputs,
                              const char *streams, takt_error *error) {
    axes *lists = &job->lists;
    const struct {
        cli_list *list;
        const cli_option *option;
        const char *otherwise;
    } wanted[] = {
        {&lists->workloads, &cli_workload_option, workloads},
        {&lists->inputs, &cli_input_option, inputs},
        {&lists->streams, &cli_concurrency_option, streams},
        {&lists->rates, &cli_rate_option, NULL},
        {&lists->drafts, &cli_depths_option, NULL},
        {&lists->caches, &cli_cache_option, "off"},
    };
    for (size_t i = 0; i < TAKT_COUNT(wanted); i++)
        TAKT_TRY(cli_list_read(wanted[i].list, job->arguments, wanted[i].option,
                               wanted[i].otherwise, job->arena, error));
    return TAKT_OK;
}

/* At a fixed rate, --streams is the engine's own setting. */
static takt_status read_open_loop_streams(builder *job, takt_error *error) {
    job->sweep->most_streams = OPEN_LOOP_STREAMS;
    if (!cli_given(job->arguments, &cli_concurrency_option))
        return TAKT_OK;
    if (job->lists.streams.count > 1 || cli_given(job->arguments, &cli_url_option))
        return cli_fail_usage(error, "with --rate, --streams takes one number, and only for an "
                                     "engine in process: how many it computes at once");
    return read_count(&job->sweep->most_streams, &cli_concurrency_option,
                      job->lists.streams.items[0], error);
}

takt_status cli_sweep_read(cli_sweep *sweep, const cli_arguments *arguments, takt_arena *arena,
                           takt_error *error) {
    builder job = {sweep, arguments, arena};
    TAKT_TRY(begin(&job, error));
    const bool has_inputs = cli_given(arguments, &cli_input_option);
    TAKT_TRY(read_lists(&job, has_inputs ? NULL : "chat-en", NULL, "1", error));
    if (job.lists.rates.count > 0)
        TAKT_TRY(read_open_loop_streams(&job, error));
    return add_all(&job, error);
}

bool cli_sweep_is_quick(const cli_arguments *arguments) {
    static const cli_option *const options[] = {CLI_BENCH_CASE_OPTIONS, &cli_requests_option};
    for (size_t i = 0; i < TAKT_COUNT(options); i++)
        if (cli_given(arguments, options[i]))
            return false;
    return true;
}

takt_status cli_sweep_read_quick(cli_sweep *sweep, const cli_arguments *arguments,
                                 takt_arena *arena, takt_error *error) {
    builder job = {sweep, arguments, arena};
    TAKT_TRY(begin(&job, error));
    TAKT_TRY(
        read_lists(&job, "classify-en,classify-zh,predictable-en", "16,64,128,256", "1", error));
    TAKT_TRY(add_all(&job, error));
    TAKT_TRY(read_lists(&job, "chat-en", NULL, "1,2,4,8", error));
    return add_all(&job, error);
}
