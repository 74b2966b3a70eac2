#include "cli/bench/options.h"

#include "bench/analysis/limit.h"
#include "bench/driver/load.h"

#define DEFAULT_DATABASE "takt-bench.db"
#define LONGEST_MS       (366 * 8.64e7)

/* ---- The target ---- */

const cli_option cli_url_option = {
    "url", "URL", "Measure an OpenAI-compatible server; MODEL is then a name to ask for",
    CLI_STRING};
const cli_option cli_pid_option = {"pid",       "N",        "The server's process, for its memory",
                                   CLI_INTEGER, .least = 1, .most = INT32_MAX};
const cli_option cli_key_option = {"api-key", "KEY", "The server's key. Also $TAKT_BENCH_KEY",
                                   CLI_SECRET};
const cli_option cli_ca_file_option = {"ca-file", "FILE", "Trust these PEM certificates for HTTPS",
                                       CLI_PATH};
const cli_option cli_wait_option = {
    "wait", "TIME", "Wait for the server to start; with --pid, time its load", CLI_STRING};
const cli_option cli_model_file_option = {
    "model-file", "PATH", "The server's model, to hash, and to count tokens if it does not",
    CLI_PATH};
const cli_option cli_extra_option = {
    "extra", "JSON", "More members for each request; a null one is removed", CLI_STRING};
const cli_option cli_asked_task_option = {
    "task", "NAME", "Measure this task of the server's, on tables given as --workload", CLI_STRING};
const cli_option cli_loads_option = {"loads", "N", "Cold loads to time, in process (default: 3)",
                                     CLI_INTEGER, .most = 300};

/* ---- The cases ---- */

const cli_option cli_workload_option = {
    "workload", "LIST", "Built-in names such as chat-en (default), 'all', or JSON Lines files",
    CLI_STRING};
const cli_option cli_input_option = {
    "input-tokens", "LIST",     "Prompts of these lengths, such as 16,64,128,256",
    CLI_STRING,     .least = 1, .most = TAKT_MAX_WORKLOAD_INPUT_TOKENS};
const cli_option cli_concurrency_option = {
    "streams",  "LIST",     "Requests kept open at once, such as 1,2,4,8 (default: 1)",
    CLI_STRING, .least = 1, .most = BENCH_MAX_STREAMS};
const cli_option cli_rate_option = {
    "rate", "LIST", "Requests a second, sent on time however the target copes", CLI_STRING};
const cli_option cli_depths_option = {"draft", "LIST", "Draft depths: off, auto or 1 to 15",
                                      CLI_STRING};
const cli_option cli_cache_option = {
    "cache", "LIST", "Requests that may use caches: off (default), on, or such as 25%", CLI_STRING};

const cli_option cli_duration_option = {"duration", "TIME",
                                        "How long each case sends for, such as 20s, 30m or 8h",
                                        CLI_STRING, .least = 1};
const cli_option cli_requests_option = {
    "requests",  "N",        "How many requests each case sends",
    CLI_INTEGER, .least = 1, .most = 100000000};
const cli_option cli_rounds_option = {
    "rounds",    "N",        "Turns for each case, with the control loop between them",
    CLI_INTEGER, .least = 1, .most = 1000000};
const cli_option cli_warm_up_option = {"warm-up", "N",
                                       "Requests to send first, and report apart (default: 2)",
                                       CLI_INTEGER, .most = 1000000};
const cli_option cli_window_option = {
    "window", "TIME", "The window of the peak throughput (default: 1s)", CLI_STRING, .least = 1};

/* ---- Each request ---- */

const cli_option cli_answer_option = {
    "max-tokens", "N",        "End each answer after N tokens, whatever its workload says",
    CLI_INTEGER,  .least = 1, .most = 65536};
const cli_option cli_endless_option = {"ignore-eos", NULL, "Make every answer its full length",
                                       CLI_FLAG};
const cli_option cli_plain_option = {"raw", NULL, "Send plain text, with no chat template",
                                     CLI_FLAG};
const cli_option cli_timeout_option = {"timeout", "TIME",
                                       "Fail a request this long after it was due (default: 120s)",
                                       CLI_STRING, .least = 1};

/* ---- The machine ---- */

const cli_option cli_background_option = {"background", "N", "Keep N other threads busy meanwhile",
                                          CLI_INTEGER, .most = TAKT_MAX_THREADS};
const cli_option cli_background_memory_option = {
    "background-memory", "SIZE", "What those threads read through (default: 256KiB)", CLI_SIZE};
const cli_option cli_no_neighbour_option = {"no-neighbour", NULL, "Leave out the 1 ms polling loop",
                                            CLI_FLAG};
const cli_option cli_control_option = {
    "control", "TIME", "Each stretch of the control loop; 0 is none (default: 2s)", CLI_STRING};

/* ---- Results ---- */

const cli_option cli_require_option = {
    "require", "LIMIT", "Fail unless, say, 'ttft.p99<500ms' holds; may be repeated", CLI_STRING};
const cli_option cli_label_option = {"label", "TEXT", "A name for this run", CLI_STRING};
const cli_option cli_database_option = {
    "db", "FILE", "The SQLite file of all runs (default: " DEFAULT_DATABASE ")", CLI_PATH};
const cli_option cli_csv_option = {"csv", "FILE", "Also write the figures as CSV", CLI_PATH};
const cli_option cli_html_option = {"html", "FILE", "Also write the report as one HTML page",
                                    CLI_PATH};

/* ---- Values ---- */

static takt_status add_item(cli_list *list, takt_text item, const char *what, takt_arena *arena,
                            takt_error *error) {
    if (item.size == 0)
        return cli_fail_usage(error, "%s has an empty item", what);
    if (list->count == CLI_MAX_LIST_ITEMS)
        return cli_fail_usage(error, "%s has more than %d items", what, CLI_MAX_LIST_ITEMS);
    list->items[list->count] = takt_arena_copy(arena, item);
    return list->items[list->count++] ? TAKT_OK : takt_fail_memory(error, "reading the options");
}

takt_status cli_list_split(cli_list *list, const char *text, const char *what, takt_arena *arena,
                           takt_error *error) {
    do {
        text += strspn(text, " ");
        const takt_text item = {text, strcspn(text, ",")};
        TAKT_TRY(add_item(list, item, what, arena, error));
        text += item.size;
    } while (*text++ == ',');
    return TAKT_OK;
}

takt_status cli_list_read(cli_list *list, const cli_arguments *arguments, const cli_option *option,
                          const char *otherwise, takt_arena *arena, takt_error *error) {
    takt_path what;
    TAKT_TRY(takt_path_format(&what, error, "--%s", option->name));
    *list = (cli_list){0};
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, option, use));) {
        const char *text = use->string;
        /* A file's name may have commas of its own. */
        if (option == &cli_workload_option && takt_path_exists(text))
            TAKT_TRY(add_item(list, takt_text_of(text), what.text, arena, error));
        else
            TAKT_TRY(cli_list_split(list, text, what.text, arena, error));
    }
    if (list->count > 0 || !otherwise)
        return TAKT_OK;
    return cli_list_split(list, otherwise, what.text, arena, error);
}

takt_status cli_duration_read(uint64_t *ns, const cli_arguments *arguments,
                              const cli_option *option, const char *otherwise, takt_error *error) {
    const char *text = cli_string(arguments, option, otherwise);
    double ms = 0;
    if (!bench_parse_quantity(takt_text_of(text), BENCH_MS, &ms) || ms < (double)option->least ||
        ms > LONGEST_MS)
        return cli_fail_usage(
            error, "--%s takes a time such as 500ms, 20s, 30m or 8h, up to a year, not '%s'",
            option->name, text);
    *ns = (uint64_t)(ms * 1e6);
    return TAKT_OK;
}

const char *cli_database_path(const cli_arguments *arguments) {
    return cli_string(arguments, &cli_database_option, DEFAULT_DATABASE);
}
