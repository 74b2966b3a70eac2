/* The SQLite file that holds every run's raw samples. store.c has its tables.
 *
 * The first failure sticks, and later calls do nothing, so a caller checks once at the end. */
#ifndef TAKT_BENCH_STORE_H
#define TAKT_BENCH_STORE_H

#include <jansson.h>
#include <sqlite3.h>

#include "base/error.h"

typedef struct bench_store {
    sqlite3 *database;
    const char *path; /* Borrowed. */
    bool is_ours;     /* It has proved to be in our format. */
    sqlite3_stmt *spare;
    takt_error error;
} bench_store;

typedef enum bench_access { BENCH_READ, BENCH_WRITE } bench_access;

/* For writing, makes the file if there is none. Close the store either way. */
takt_status bench_store_open(bench_store *store, const char *path, bench_access access,
                             takt_error *error);
void bench_store_close(bench_store *store);
takt_status bench_store_status(const bench_store *store, takt_error *error);

/* `types` has a letter for each ? in the statement: i is int64_t, z is size_t, f is double, s is a
 * string and t is takt_text. NAN and a NULL string are stored as NULL. */

/* Returns the id of the row that was last inserted. */
int64_t bench_execute(bench_store *store, const char *sql, const char *types, ...);
/* Read the rows to their end with bench_next_row(), which then frees them. */
sqlite3_stmt *bench_select(bench_store *store, const char *sql, const char *types, ...);
bool bench_next_row(bench_store *store, sqlite3_stmt *rows);

/* For a query of one value. NAN if that is NULL, or if there is no row. */
double bench_select_number(bench_store *store, const char *sql, const char *types, ...);
/* For a query of count(*). */
size_t bench_select_count(bench_store *store, const char *sql, const char *types, ...);
/* An array, with an object for each row and a member for each column. */
json_t *bench_select_objects(bench_store *store, const char *sql, const char *types, ...);

/* NAN for NULL. */
double bench_column_number(sqlite3_stmt *rows, int column);
json_t *bench_column_json(sqlite3_stmt *rows, int column);

#endif
