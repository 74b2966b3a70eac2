/* Usage: host MODEL CACHE_FOLDER PROMPT
 * A Windows program that uses takt.dll, with the rounding mode changed as some real hosts do.
 * Prints what it sees as JSON, for test_windows.py. */
#include <windows.h>

#include <inttypes.h>
#include <psapi.h>
#include <stdio.h>
#include <stdlib.h>
#include <takt.h>
#include <tlhelp32.h>
#include <xmmintrin.h>

enum { CYCLES = 30, TEXT_BYTES = 4096, ROUND_UPWARDS = 0x5F80 };

typedef struct job {
    char model[TEXT_BYTES];
    char cache_folder[TEXT_BYTES];
    char prompt[TEXT_BYTES];
} job;

typedef struct sightings {
    uint64_t logits_hash;
    takt_cache_use cache_use;
    int placed_threads; /* On CPU 1 alone, at the lowest priority short of idle. */
} sightings;

static void check(takt_status status, const takt_error *error) {
    if (status == TAKT_OK)
        return;
    fprintf(stderr, "%s\n", error->message);
    exit(1);
}

static bool is_placed(DWORD thread_id) {
    HANDLE thread = OpenThread(THREAD_QUERY_INFORMATION, FALSE, thread_id);
    GROUP_AFFINITY cpus = {0};
    GetThreadGroupAffinity(thread, &cpus);
    const int priority = GetThreadPriority(thread);
    CloseHandle(thread);
    return cpus.Mask == 2 && priority == THREAD_PRIORITY_LOWEST;
}

static int count_placed_threads(void) {
    HANDLE threads = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    int count = 0;
    for (BOOL more = Thread32First(threads, &entry); more; more = Thread32Next(threads, &entry))
        count += entry.th32OwnerProcessID == GetCurrentProcessId() && is_placed(entry.th32ThreadID);
    CloseHandle(threads);
    return count;
}

static uint64_t answer(takt_model *model, const char *prompt) {
    const takt_message message = {.role = "user", .content = takt_text_of(prompt)};
    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = &message;
    chat.message_count = 1;
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.chat = &chat;
    options.max_tokens = 8;
    options.ignore_eos = true;
    options.temperature = 1;
    options.seed = 1;
    options.hash_logits = true;

    takt_error error;
    takt_request *request = NULL;
    check(takt_request_submit(model, &options, &request, &error), &error);
    const takt_event *event = NULL;
    do
        check(takt_request_next(request, TAKT_UNLIMITED, &event, &error), &error);
    while (event->kind != TAKT_EVENT_END);
    const uint64_t hash = event->result->logits_hash;
    takt_request_free(request);
    return hash;
}

static sightings run_once(const job *given) {
    takt_runtime_options options;
    takt_runtime_options_init(&options, sizeof options);
    options.cache_folder = given->cache_folder;
    options.threads = 2;
    options.cpus = "1";
    options.cpu_priority = TAKT_CPU_LOW;

    takt_error error;
    takt_runtime *runtime = NULL;
    takt_model *model = NULL;
    check(takt_runtime_create(&options, &runtime, &error), &error);
    check(takt_model_load(runtime, given->model, NULL, &model, &error), &error);
    const sightings seen = {
        .logits_hash = answer(model, given->prompt),
        .cache_use = takt_model_get_info(model)->cache_use,
        .placed_threads = count_placed_threads(),
    };
    takt_model_free(model);
    takt_runtime_free(runtime);
    return seen;
}

static int64_t resident_bytes(void) {
    PROCESS_MEMORY_COUNTERS counters = {0};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return (int64_t)counters.WorkingSetSize;
}

static void to_utf8(char *text, const wchar_t *wide) {
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, TEXT_BYTES, NULL, NULL);
}

int wmain(int argc, wchar_t **argv);

int wmain(int argc, wchar_t **argv) {
    if (argc != 4)
        return 2;
    job given;
    to_utf8(given.model, argv[1]);
    to_utf8(given.cache_folder, argv[2]);
    to_utf8(given.prompt, argv[3]);

    _mm_setcsr(ROUND_UPWARDS);
    const sightings first = run_once(&given);
    const bool kept_rounding = _MM_GET_ROUNDING_MODE() == _MM_ROUND_UP;
    sightings last = run_once(&given);
    const int64_t before_bytes = resident_bytes();
    for (int cycle = 0; cycle < CYCLES; cycle++)
        last = run_once(&given);

    printf("{\"hashes\": [\"%016" PRIx64 "\", \"%016" PRIx64 "\"], \"cache_uses\": [%d, %d], "
           "\"placed_threads\": %d, \"host_is_placed\": %d, \"kept_rounding\": %d, "
           "\"grown_bytes\": %" PRId64 "}\n",
           first.logits_hash, last.logits_hash, (int)first.cache_use, (int)last.cache_use,
           first.placed_threads, is_placed(GetCurrentThreadId()), kept_rounding,
           resident_bytes() - before_bytes);
    return 0;
}
