/* Sensors under /sys. Their files are found once and held open, so a reading is cheap. */
#include "bench/linux/sensors.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/linux/report.h"

enum { MOST_DEVICES = 256, MOST_FILES = 4 };

/* Each kind of device numbers its files in the order that it names them. */
enum { VALUE = 0 };
enum { PACKAGE_ENERGY_UJ, PACKAGE_RANGE_UJ };
enum { BATTERY_STATUS, BATTERY_UW, BATTERY_UA, BATTERY_UV };

typedef struct device_kind {
    const char *source;     /* For the report. */
    const char *folders;    /* A pattern under /sys. */
    const char *label_file; /* If not NULL, its text must start with `label`. */
    const char *label;
    const char *files[MOST_FILES]; /* The first must be readable. */
} device_kind;

/* In each table the first kind that the machine has is used. */

/* Not the zones for cores and memory, nor intel-rapl-mmio, which counts a package again. AMD's
 * packages have these names too. Since Linux 5.10 only root may read the counters. */
static const device_kind package_kinds[] = {
    {"RAPL, CPU packages",
     "class/powercap/intel-rapl:*",
     "name",
     "package",
     {"energy_uj", "max_energy_range_uj"}},
};

static const device_kind battery_kinds[] = {
    {"battery, while it discharges",
     "class/power_supply/*",
     "type",
     "Battery",
     {"status", "power_now", "current_now", "voltage_now"}},
};

/* In thousandths of a degree. A disk's or the board's sensor would mislead, so none is listed. */
static const device_kind thermometer_kinds[] = {
    {"hwmon coretemp", "class/hwmon/hwmon*", "name", "coretemp", {"temp1_input"}},
    /* Atoms have no sensor for the package, and their first core is number 2. */
    {"hwmon coretemp, first core", "class/hwmon/hwmon*", "name", "coretemp", {"temp2_input"}},
    {"hwmon k10temp", "class/hwmon/hwmon*", "name", "k10temp", {"temp1_input"}},
    {"hwmon zenpower", "class/hwmon/hwmon*", "name", "zenpower", {"temp1_input"}},
    {"thermal zone x86_pkg_temp", "class/thermal/thermal_zone*", "type", "x86_pkg_temp", {"temp"}},
    {"thermal zone cpu", "class/thermal/thermal_zone*", "type", "cpu", {"temp"}},
    {"thermal zone soc", "class/thermal/thermal_zone*", "type", "soc", {"temp"}},
};

/* In kHz. */
static const device_kind clock_kinds[] = {
    {"cpufreq, fastest core",
     "devices/system/cpu/cpufreq/policy*",
     NULL,
     NULL,
     {"scaling_cur_freq"}},
};

typedef struct device {
    int handles[MOST_FILES]; /* -1 for a file that it lacks. */
    double last_microjoules;
} device;

typedef struct device_set {
    const char *source; /* NULL if there are no devices. */
    device devices[MOST_DEVICES];
    size_t count;
} device_set;

struct bench_sensors {
    device_set packages;
    device_set batteries;
    device_set thermometers;
    device_set clocks;
    uint64_t last_ns;
};

/* ---- Files ---- */

static bool starts_with(takt_report file, const char *start) {
    return strncasecmp(file.text, start, strlen(start)) == 0;
}

static bool has_label(const char *folder, const char *name, const char *label) {
    return starts_with(takt_report_load(folder, name), label);
}

static double read_number(int handle) {
    const takt_report file = takt_report_read(handle);
    char *end = NULL;
    const long long number = strtoll(file.text, &end, 10);
    return end == file.text ? NAN : (double)number;
}

/* ---- Finding devices ---- */

static void close_device(const device *closing) {
    for (size_t i = 0; i < MOST_FILES; i++)
        if (closing->handles[i] >= 0)
            close(closing->handles[i]);
}

static void add_device(device_set *set, const device_kind *kind, const char *folder) {
    if (kind->label_file && !has_label(folder, kind->label_file, kind->label))
        return;
    /* Such as the battery of a wireless mouse. */
    if (has_label(folder, "scope", "Device"))
        return;
    device added = {.last_microjoules = NAN};
    for (size_t i = 0; i < MOST_FILES; i++)
        added.handles[i] = kind->files[i] ? takt_report_open(folder, kind->files[i]) : -1;
    if (takt_report_read(added.handles[0]).text[0] == '\0') {
        close_device(&added);
        return;
    }
    set->devices[set->count++] = added;
    set->source = kind->source;
}

static void find_devices(device_set *set, const char *root, const device_kind *kinds,
                         size_t kind_count) {
    for (size_t k = 0; k < kind_count && set->count == 0; k++) {
        takt_path pattern;
        if (takt_path_format(&pattern, NULL, "%s/sys/%s", root, kinds[k].folders) != TAKT_OK)
            return;
        glob_t folders = {0};
        glob(pattern.text, 0, NULL, &folders);
        for (size_t i = 0; i < folders.gl_pathc && set->count < MOST_DEVICES; i++)
            add_device(set, &kinds[k], folders.gl_pathv[i]);
        globfree(&folders);
    }
}

static void close_devices(const device_set *set) {
    for (size_t i = 0; i < set->count; i++)
        close_device(&set->devices[i]);
}

/* ---- Readings ---- */

static double package_watts(bench_sensors *sensors) {
    double microjoules = 0;
    for (size_t i = 0; i < sensors->packages.count; i++) {
        device *package = &sensors->packages.devices[i];
        const double counter = read_number(package->handles[PACKAGE_ENERGY_UJ]);
        microjoules += counter - package->last_microjoules;
        if (counter < package->last_microjoules)
            microjoules += read_number(package->handles[PACKAGE_RANGE_UJ]);
        package->last_microjoules = counter;
    }
    const uint64_t now_ns = takt_os_now_ns();
    const double microseconds = (double)(now_ns - sensors->last_ns) / 1e3;
    sensors->last_ns = now_ns;
    return microseconds > 0 ? microjoules / microseconds : NAN;
}

/* On the mains a battery tells nothing about what the machine draws. */
static double battery_watts(const device_set *batteries) {
    double total = NAN;
    for (size_t i = 0; i < batteries->count; i++) {
        const int *handles = batteries->devices[i].handles;
        if (!starts_with(takt_report_read(handles[BATTERY_STATUS]), "Discharging"))
            continue;
        double watts = read_number(handles[BATTERY_UW]) / 1e6;
        if (isnan(watts))
            watts = read_number(handles[BATTERY_UA]) * read_number(handles[BATTERY_UV]) / 1e12;
        /* Drivers disagree on the sign of a discharge. */
        total = (isnan(total) ? 0 : total) + fabs(watts);
    }
    return total;
}

/* Idle cores are slow and cool, so a mean would hide what happens to the busy ones. */
static double highest_value(const device_set *set) {
    double highest = NAN;
    for (size_t i = 0; i < set->count; i++)
        highest = fmax(highest, read_number(set->devices[i].handles[VALUE]));
    return highest;
}

bench_sensors *bench_sensors_open(const char *root) {
    bench_sensors *sensors = calloc(1, sizeof *sensors);
    if (!sensors)
        return NULL;
    find_devices(&sensors->packages, root, package_kinds, TAKT_COUNT(package_kinds));
    if (sensors->packages.count == 0)
        find_devices(&sensors->batteries, root, battery_kinds, TAKT_COUNT(battery_kinds));
    find_devices(&sensors->thermometers, root, thermometer_kinds, TAKT_COUNT(thermometer_kinds));
    find_devices(&sensors->clocks, root, clock_kinds, TAKT_COUNT(clock_kinds));
    return sensors;
}

void bench_sensors_read(bench_sensors *sensors, bench_reading *reading) {
    const bool has_packages = sensors->packages.count > 0;
    reading->watts = has_packages ? package_watts(sensors) : battery_watts(&sensors->batteries);
    reading->celsius = highest_value(&sensors->thermometers) / 1e3;
    reading->megahertz = highest_value(&sensors->clocks) / 1e3;
}

static void describe_source(json_t *object, const char *name, const device_set *set) {
    json_object_set_new(object, name, json_string(set->source ? set->source : "not available"));
}

void bench_sensors_describe(const bench_sensors *sensors, json_t *object) {
    const bool has_packages = sensors->packages.count > 0;
    describe_source(object, "power_sensor",
                    has_packages ? &sensors->packages : &sensors->batteries);
    describe_source(object, "temperature_sensor", &sensors->thermometers);
    describe_source(object, "clock_sensor", &sensors->clocks);
}

void bench_sensors_close(bench_sensors *sensors) {
    if (!sensors)
        return;
    close_devices(&sensors->packages);
    close_devices(&sensors->batteries);
    close_devices(&sensors->thermometers);
    close_devices(&sensors->clocks);
    free(sensors);
}
