#include "bench/store.h"

#include <math.h>
#include <stdarg.h>

#include "base/os.h"

enum { APPLICATION_ID = 0x74616B74, FORMAT_VERSION = 1, LOCK_WAIT_MS = 30000 };

/* SQLite keeps this text, so the comments show in `sqlite3 FILE .schema`. */
static const char *const tables[] = {
    "PRAGMA application_id = 0x74616B74",
    "PRAGMA user_version = 1",
    "CREATE TABLE runs (\n"
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL,\n"
    "  kind TEXT NOT NULL,   -- sweep, soak or consistency\n"
    "  status TEXT NOT NULL, -- unfinished, done, interrupted or failed\n"
    "  message TEXT, started TEXT NOT NULL, command TEXT NOT NULL,\n"
    "  machine TEXT NOT NULL, target TEXT NOT NULL, settings TEXT NOT NULL -- JSON objects\n"
    ")",
    "CREATE TABLE limits (run INTEGER NOT NULL REFERENCES runs, text TEXT NOT NULL)",
    "CREATE TABLE notes (run INTEGER NOT NULL REFERENCES runs, text TEXT NOT NULL)",
    "CREATE TABLE loads (run INTEGER NOT NULL REFERENCES runs, ms REAL NOT NULL)",
    "CREATE TABLE cases (\n"
    "  id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs,\n"
    "  role TEXT NOT NULL, -- measured, warm-up, idle or control\n"
    "  name TEXT NOT NULL, workload TEXT, workload_hash INTEGER, streams INTEGER, rate REAL,\n"
    "  input_tokens INTEGER, draft TEXT, cache REAL NOT NULL,\n"
    "  promised INTEGER NOT NULL -- to answer as the run's first measured case does\n"
    ")",
    "CREATE TABLE spans ( -- a case's turn in a round; times count from the run's start\n"
    "  id INTEGER PRIMARY KEY, case_id INTEGER NOT NULL REFERENCES cases, start_ms REAL NOT NULL,\n"
    "  full_until_ms REAL NOT NULL, -- when the load began to fall\n"
    "  end_ms REAL NOT NULL\n"
    ")",
    "CREATE TABLE requests (\n"
    "  id INTEGER PRIMARY KEY, span INTEGER NOT NULL REFERENCES spans,\n"
    "  number INTEGER NOT NULL, -- from 0, in its case\n"
    "  line INTEGER NOT NULL,   -- of its workload\n"
    "  outcome TEXT NOT NULL,   -- answered, refused, failed or interrupted\n"
    "  error TEXT, intended_ms REAL NOT NULL, sent_ms REAL, end_ms REAL NOT NULL,\n"
    "  prefill_ms REAL, input_tokens INTEGER, cached_tokens INTEGER, output_tokens INTEGER,\n"
    "  drafted_tokens INTEGER, accepted_tokens INTEGER, score REAL, logits_hash TEXT,\n"
    "  prompt TEXT NOT NULL, -- the start of the last message\n"
    "  expected TEXT, answer TEXT NOT NULL\n"
    ")",
    "CREATE INDEX requests_by_span ON requests (span, number)",
    "CREATE TABLE chunks (\n"
    "  request INTEGER NOT NULL REFERENCES requests, position INTEGER NOT NULL,\n"
    "  at_ms REAL NOT NULL, tokens INTEGER, PRIMARY KEY (request, position)\n"
    ") WITHOUT ROWID",
    "CREATE TABLE logprobs (\n"
    "  request INTEGER NOT NULL REFERENCES requests, position INTEGER NOT NULL,\n"
    "  token INTEGER NOT NULL, -- its id, or a hash of its text\n"
    "  logprob REAL, PRIMARY KEY (request, position)\n"
    ") WITHOUT ROWID",
    "CREATE TABLE readings (\n"
    "  span INTEGER NOT NULL REFERENCES spans, at_ms REAL NOT NULL,\n"
    "  resident_mib REAL, peak_mib REAL, watts REAL, celsius REAL, megahertz REAL\n"
    ")",
    "CREATE INDEX readings_by_span ON readings (span)",
    "CREATE TABLE wakeups ( -- of the 1 ms polling loop, by lateness to three digits\n"
    "  span INTEGER NOT NULL REFERENCES spans, late_ms REAL NOT NULL, count INTEGER NOT NULL,\n"
    "  PRIMARY KEY (span, late_ms)\n"
    ") WITHOUT ROWID",
    "CREATE TABLE control_steps (\n"
    "  span INTEGER NOT NULL REFERENCES spans, at_ms REAL NOT NULL, ms REAL NOT NULL,\n"
    "  bytes INTEGER NOT NULL\n"
    ")",
};

static bool has_failed(const bench_store *store) {
    return store->error.status != TAKT_OK;
}

static void check(bench_store *store, int result) {
    if (has_failed(store) || result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return;
    takt_error_set(&store->error, TAKT_ERR_IO, "cannot use the benchmark database %s: %s",
                   store->path, sqlite3_errmsg(store->database));
}

takt_status bench_store_status(const bench_store *store, takt_error *error) {
    return has_failed(store) ? takt_fail(error, store->error.status, "%s", store->error.message)
                             : TAKT_OK;
}

/* ---- Statements ---- */

static int bind_text(sqlite3_stmt *statement, int place, takt_text text) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant.
    return sqlite3_bind_text64(statement, place, text.bytes, text.size, SQLITE_TRANSIENT,
                               SQLITE_UTF8);
}

/* A statement that has just ended is used again, since most inserts come in long rows. */
static sqlite3_stmt *compile(bench_store *store, const char *sql) {
    sqlite3_stmt *statement = NULL;
    if (store->spare && strcmp(sqlite3_sql(store->spare), sql) == 0) {
        statement = store->spare;
        store->spare = NULL;
    } else if (!has_failed(store)) {
        check(store, sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL));
    }
    return statement;
}

static sqlite3_stmt *prepare(bench_store *store, const char *sql, const char *types,
                             va_list values) {
    sqlite3_stmt *statement = compile(store, sql);
    for (int place = 1; statement && *types; place++, types++) {
        if (*types == 'i')
            check(store, sqlite3_bind_int64(statement, place, va_arg(values, int64_t)));
        else if (*types == 'z')
            check(store, sqlite3_bind_int64(statement, place, (int64_t)va_arg(values, size_t)));
        else if (*types == 'f')
            check(store, sqlite3_bind_double(statement, place, va_arg(values, double)));
        else if (*types == 's')
            check(store, bind_text(statement, place, takt_text_of(va_arg(values, const char *))));
        else
            check(store, bind_text(statement, place, va_arg(values, takt_text)));
    }
    return statement;
}

/* Declares `rows`, in a function whose parameters are those of bench_select(). */
#define PREPARE(rows)                                                                              \
    va_list values;                                                                                \
    va_start(values, types);                                                                       \
    sqlite3_stmt *const rows = prepare(store, sql, types, values);                                 \
    va_end(values)

bool bench_next_row(bench_store *store, sqlite3_stmt *rows) {
    const int result = has_failed(store) ? SQLITE_DONE : sqlite3_step(rows);
    check(store, result);
    if (result == SQLITE_ROW)
        return true;
    sqlite3_reset(rows);
    sqlite3_finalize(store->spare);
    store->spare = rows;
    return false;
}

static double last_number(bench_store *store, sqlite3_stmt *rows) {
    double number = (double)NAN;
    while (bench_next_row(store, rows))
        number = bench_column_number(rows, 0);
    return number;
}

int64_t bench_execute(bench_store *store, const char *sql, const char *types, ...) {
    PREPARE(rows);
    last_number(store, rows);
    return has_failed(store) ? 0 : sqlite3_last_insert_rowid(store->database);
}

sqlite3_stmt *bench_select(bench_store *store, const char *sql, const char *types, ...) {
    PREPARE(rows);
    return rows;
}

double bench_select_number(bench_store *store, const char *sql, const char *types, ...) {
    PREPARE(rows);
    return last_number(store, rows);
}

size_t bench_select_count(bench_store *store, const char *sql, const char *types, ...) {
    PREPARE(rows);
    return (size_t)fmax(last_number(store, rows), 0);
}

json_t *bench_select_objects(bench_store *store, const char *sql, const char *types, ...) {
    PREPARE(rows);
    json_t *objects = json_array();
    while (bench_next_row(store, rows)) {
        json_t *object = json_object();
        for (int i = 0; i < sqlite3_column_count(rows); i++)
            json_object_set_new(object, sqlite3_column_name(rows, i), bench_column_json(rows, i));
        json_array_append_new(objects, object);
    }
    return objects;
}

double bench_column_number(sqlite3_stmt *rows, int column) {
    const bool is_null = sqlite3_column_type(rows, column) == SQLITE_NULL;
    return is_null ? (double)NAN : sqlite3_column_double(rows, column);
}

json_t *bench_column_json(sqlite3_stmt *rows, int column) {
    switch (sqlite3_column_type(rows, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(rows, column));
    case SQLITE_FLOAT:
        return json_real(sqlite3_column_double(rows, column));
    case SQLITE_TEXT: {
        const char *text = (const char *)sqlite3_column_text(rows, column);
        json_t *string = json_stringn(text, (size_t)sqlite3_column_bytes(rows, column));
        return string ? string : json_string("(not UTF-8)");
    }
    default:
        return json_null();
    }
}

/* ---- The file ---- */

static takt_status check_format(bench_store *store, takt_error *error) {
    const double application = bench_select_number(store, "PRAGMA application_id", "");
    const double version = bench_select_number(store, "PRAGMA user_version", "");
    TAKT_TRY(bench_store_status(store, error));
    if (application != (double)APPLICATION_ID)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is not a database of takt's benchmarks",
                         store->path);
    if (version != (double)FORMAT_VERSION)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s has format %.0f, and this takt reads format %d; use a later takt",
                         store->path, version, FORMAT_VERSION);
    return TAKT_OK;
}

static void make_tables_if_empty(bench_store *store) {
    bench_execute(store, "BEGIN IMMEDIATE", "");
    if (bench_select_count(store, "SELECT count(*) FROM sqlite_schema", "") == 0)
        for (size_t i = 0; i < TAKT_COUNT(tables); i++)
            bench_execute(store, tables[i], "");
    bench_execute(store, "COMMIT", "");
}

takt_status bench_store_open(bench_store *store, const char *path, bench_access access,
                             takt_error *error) {
    *store = (bench_store){.path = path};
    if (*path == '\0')
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the benchmark database needs a name");
    if (access == BENCH_READ && !takt_path_exists(path))
        return takt_fail(error, TAKT_ERR_IO, "there is no benchmark database at %s", path);

    /* A reader too may have to roll back what a killed run was writing. */
    const int flags = SQLITE_OPEN_READWRITE | (access == BENCH_WRITE ? SQLITE_OPEN_CREATE : 0);
    check(store, sqlite3_open_v2(path, &store->database, flags, NULL));
    sqlite3_busy_timeout(store->database, LOCK_WAIT_MS);
    /* A cache that went on filling would show as drift in the process's own memory. */
    bench_execute(store, "PRAGMA cache_size = 32", "");
    if (access == BENCH_WRITE)
        make_tables_if_empty(store);
    TAKT_TRY(check_format(store, error));
    if (access == BENCH_WRITE) {
        /* With a write-ahead log, no reader can hold up a soak, and few commits wait for the disk.
         * If another process is in the way of the change, the plain journal serves too. */
        sqlite3_exec(store->database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
                     NULL, NULL, NULL);
    }
    store->is_ours = true;
    return TAKT_OK;
}

void bench_store_close(bench_store *store) {
    sqlite3_finalize(store->spare);
    /* The last to leave makes it one plain file again, which reads from any medium. */
    if (store->is_ours) {
        sqlite3_busy_timeout(store->database, 0);
        sqlite3_exec(store->database, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    }
    sqlite3_close(store->database);
    *store = (bench_store){0};
}
