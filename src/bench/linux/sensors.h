/* The CPU's power, temperature and clock. */
#ifndef TAKT_BENCH_LINUX_SENSORS_H
#define TAKT_BENCH_LINUX_SENSORS_H

#include "bench/probes.h"

typedef struct bench_sensors bench_sensors;

/* NULL if memory runs out. A machine with no sensors is no failure. */
bench_sensors *bench_sensors_open(const char *root);
/* Sets the watts, celsius and megahertz. */
void bench_sensors_read(bench_sensors *sensors, bench_reading *reading);
/* Adds the source of each figure to a JSON object. */
void bench_sensors_describe(const bench_sensors *sensors, json_t *object);
void bench_sensors_close(bench_sensors *sensors);

#endif
