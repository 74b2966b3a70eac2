#include <linux/magic.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../remove_tree.h"
#include "../unit_test.h"
#include "bench/model_hash.h"
#include "bench/probes.h"

/* ---- A folder for each test, which is its working directory ---- */

static takt_path folder;

static int enter_folder(void **state) {
    (void)state;
    const char *temporary = getenv("TMPDIR");
    takt_path_format(&folder, NULL, "%s/takt-probes-XXXXXX", temporary ? temporary : "/tmp");
    return mkdtemp(folder.text) ? chdir(folder.text) : -1;
}

static int remove_folder(void **state) {
    (void)state;
    return remove_tree(folder.text);
}

/* In place, so that a descriptor which is held open sees the new text. */
static void write_repeated(const char *parent, const char *name, const char *text, size_t times) {
    takt_path path;
    assert_int_equal(takt_path_make_folders(parent, NULL), TAKT_OK);
    assert_int_equal(takt_path_format(&path, NULL, "%s/%s", parent, name), TAKT_OK);
    FILE *file = fopen(path.text, "w");
    if (!file) {
        fail_msg("cannot write %s", path.text);
        return;
    }
    for (size_t i = 0; i < times; i++)
        fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void write_file(const char *parent, const char *name, const char *text) {
    write_repeated(parent, name, text, 1);
}

static bench_probes *open_probes(int64_t process) {
    bench_probes *probes = NULL;
    assert_int_equal(bench_probes_open(&probes, ".", process, NULL), TAKT_OK);
    return probes;
}

static void assert_described(const bench_probes *probes, const char *name, const char *text) {
    json_t *machine = bench_probes_describe(probes);
    assert_string_equal(json_string_value(json_object_get(machine, name)), text);
    json_decref(machine);
}

/* ---- Sensors ---- */

static void a_bare_machine_offers_nothing(void **state) {
    (void)state;
    bench_probes *probes = open_probes(BENCH_NO_PROCESS);
    const bench_reading reading = bench_probes_read(probes);
    assert_true(isnan(reading.resident_mib) && isnan(reading.peak_mib));
    assert_true(isnan(reading.watts) && isnan(reading.celsius) && isnan(reading.megahertz));
    assert_true(isnan(bench_probes_process_age_ms(probes)));
    assert_described(probes, "power_sensor", "not available");
    assert_described(probes, "temperature_sensor", "not available");
    assert_described(probes, "clock_sensor", "not available");

    json_t *machine = bench_probes_describe(probes);
    assert_true(json_string_length(json_object_get(machine, "cpu")) > 0);
    assert_true(json_string_length(json_object_get(machine, "system")) > 0);
    assert_true(json_integer_value(json_object_get(machine, "cores")) > 0);
    assert_true(json_integer_value(json_object_get(machine, "memory_mib")) > 0);
    json_decref(machine);
    bench_probes_close(probes);
}

static void write_zone(const char *zone, const char *name, const char *microjoules) {
    takt_path path;
    takt_path_format(&path, NULL, "sys/class/powercap/%s", zone);
    write_file(path.text, "name", name);
    write_file(path.text, "max_energy_range_uj", "10000000\n");
    write_file(path.text, "energy_uj", microjoules);
}

static void packages_add_up_across_a_wrap(void **state) {
    (void)state;
    write_zone("intel-rapl:0", "package-0\n", "1000000\n");
    write_zone("intel-rapl:1", "package-1\n", "9500000\n");
    write_zone("intel-rapl:0:0", "core\n", "0\n");
    write_zone("intel-rapl-mmio:0", "package-0\n", "0\n");
    bench_probes *probes = open_probes(BENCH_NO_PROCESS);
    assert_described(probes, "power_sensor", "RAPL, CPU packages");

    const uint64_t before_first_ns = takt_os_now_ns();
    assert_true(isnan(bench_probes_read(probes).watts));
    const uint64_t after_first_ns = takt_os_now_ns();
    write_zone("intel-rapl:0", "package-0\n", "3000000\n");
    write_zone("intel-rapl:1", "package-1\n", "500000\n");
    write_zone("intel-rapl:0:0", "core\n", "2000000\n");
    write_zone("intel-rapl-mmio:0", "package-0\n", "2000000\n");
    bench_sleep_until(after_first_ns + 20 * TAKT_NS_PER_MS);
    const double least_seconds = (double)(takt_os_now_ns() - after_first_ns) / 1e9;
    const double watts = bench_probes_read(probes).watts;
    const double most_seconds = (double)(takt_os_now_ns() - before_first_ns) / 1e9;

    const double joules = 3;
    assert_true(least_seconds >= 0.02);
    assert_true(watts >= joules / most_seconds && watts <= joules / least_seconds);
    write_zone("intel-rapl:1", "package-1\n", "");
    assert_true(isnan(bench_probes_read(probes).watts));
    bench_probes_close(probes);
}

static void a_battery_counts_only_while_it_discharges(void **state) {
    (void)state;
    const char *first = "sys/class/power_supply/BAT0";
    const char *second = "sys/class/power_supply/BAT1";
    const char *mouse = "sys/class/power_supply/mouse";
    const char *const batteries[] = {first, second, mouse};
    for (size_t i = 0; i < TAKT_COUNT(batteries); i++) {
        write_file(batteries[i], "type", "Battery\n");
        write_file(batteries[i], "status", "Discharging\n");
    }
    write_file(first, "power_now", "7500000\n");
    write_file(second, "current_now", "-500000\n");
    write_file(second, "voltage_now", "12000000\n");
    write_file(mouse, "scope", "Device\n");
    write_zone("intel-rapl:0", "package-0\n", "");

    bench_probes *probes = open_probes(BENCH_NO_PROCESS);
    assert_true(bench_probes_read(probes).watts == 13.5);
    write_file(first, "status", "Charging\n");
    write_file(second, "status", "Full\n");
    assert_true(isnan(bench_probes_read(probes).watts));
    bench_probes_close(probes);
}

static void the_temperature_is_the_cpus(void **state) {
    (void)state;
    write_file("sys/class/hwmon/hwmon0", "name", "nvme\n");
    write_file("sys/class/hwmon/hwmon0", "temp1_input", "99000\n");
    write_file("sys/class/thermal/thermal_zone0", "type", "cpu-thermal\n");
    write_file("sys/class/thermal/thermal_zone0", "temp", "-5500\n");
    bench_probes *probes = open_probes(BENCH_NO_PROCESS);
    assert_true(bench_probes_read(probes).celsius == -5.5);
    bench_probes_close(probes);

    write_file("sys/class/hwmon/hwmon1", "name", "coretemp\n");
    write_file("sys/class/hwmon/hwmon1", "temp1_input", "61250\n");
    probes = open_probes(BENCH_NO_PROCESS);
    assert_true(bench_probes_read(probes).celsius == 61.25);
    assert_described(probes, "temperature_sensor", "hwmon coretemp");
    bench_probes_close(probes);
}

static void the_clock_is_the_fastest_cores(void **state) {
    (void)state;
    write_file("sys/devices/system/cpu/cpufreq/policy0", "scaling_cur_freq", "800000\n");
    write_file("sys/devices/system/cpu/cpufreq/policy1", "scaling_cur_freq", "2400000\n");
    bench_probes *probes = open_probes(BENCH_NO_PROCESS);
    assert_true(bench_probes_read(probes).megahertz == 2400);
    write_file("sys/devices/system/cpu/cpufreq/policy1", "scaling_cur_freq", "<unknown>\n");
    assert_true(bench_probes_read(probes).megahertz == 800);
    bench_probes_close(probes);
}

/* ---- Processes and the page cache ---- */

static void memory_follows_this_process(void **state) {
    (void)state;
    const size_t bytes = 32 * TAKT_MIB;
    bench_probes *probes = open_probes(BENCH_THIS_PROCESS);
    const bench_reading before = bench_probes_read(probes);
    void *pages = takt_os_pages_take(bytes);
    memset(pages, 1, bytes);
    const bench_reading during = bench_probes_read(probes);
    takt_os_pages_free(pages, bytes);
    const bench_reading after = bench_probes_read(probes);

    const double growth_mib = during.resident_mib - before.resident_mib;
    assert_true(growth_mib > 30);
    assert_true(SANITIZED || growth_mib < 34);
    assert_true(after.peak_mib > after.resident_mib + 28);
    bench_probes_close(probes);
}

static void an_ended_process_has_no_memory(void **state) {
    (void)state;
    const uint64_t start_ns = takt_os_now_ns();
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        sleep(30);
        _exit(0);
    }
    bench_probes *probes = open_probes(child);
    bench_sleep_until(takt_os_now_ns() + 30 * TAKT_NS_PER_MS);
    const double resident_mib = bench_probes_read(probes).resident_mib;
    const double age_ms = bench_probes_process_age_ms(probes);
    kill(child, SIGKILL);
    assert_true(resident_mib > 0);
    /* Linux rounds the start down to a tick of 10 ms. */
    assert_true(age_ms >= 30 && age_ms <= takt_milliseconds(takt_os_now_ns() - start_ns) + 11);

    siginfo_t ending;
    assert_int_equal(waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT), 0);
    assert_true(isnan(bench_probes_read(probes).resident_mib));
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_true(isnan(bench_probes_read(probes).resident_mib));
    bench_probes_close(probes);

    takt_error error;
    assert_int_equal(bench_probes_open(&probes, ".", child, &error), TAKT_ERR_ARGUMENT);
    assert_null(probes);
    assert_non_null(strstr(error.message, "there is no process"));
}

static void eviction_tells_whether_it_worked(void **state) {
    (void)state;
    assert_false(bench_evict_file("missing"));
    write_repeated(".", "weights", "12345678", TAKT_MIB / 8);
    takt_file file;
    void *pages = NULL;
    assert_int_equal(takt_file_open(&file, "weights", NULL), TAKT_OK);
    assert_int_equal(takt_file_map(&file, &pages, NULL), TAKT_OK);
    /* Pages that a process has mapped and touched cannot be dropped. */
    assert_null(memchr(pages, 'x', file.size));
    assert_false(bench_evict_file("weights"));
    takt_os_pages_free(pages, file.size);
    takt_file_close(&file);

    /* Some other file systems have nowhere but memory to keep a file. */
    struct statfs system;
    assert_int_equal(statfs(".", &system), 0);
    if (system.f_type == EXT4_SUPER_MAGIC)
        assert_true(bench_evict_file("weights"));
}

/* ---- The model's hash, against the examples in FIPS 180-2 ---- */

static const char abc_hash[] = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
static const char million_a_hash[] =
    "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";

static void assert_hash(const char *path, const char *hex) {
    bench_model_hash hash;
    assert_int_equal(bench_hash_model(&hash, path, NULL, NULL, NULL), TAKT_OK);
    assert_string_equal(hash.hex, hex);
}

static void assert_no_hash(const char *path, takt_status status) {
    bench_model_hash hash;
    assert_int_equal(bench_hash_model(&hash, path, NULL, NULL, NULL), status);
}

static bool stop_half_way(void *user, uint64_t done_bytes, uint64_t total_bytes) {
    *(uint64_t *)user = total_bytes;
    return done_bytes < total_bytes / 2;
}

static void a_file_hashes_as_published(void **state) {
    (void)state;
    write_repeated(".", "model.gguf", "aaaaaaaaaa", 100000);
    assert_hash("model.gguf", million_a_hash);
    assert_no_hash("missing.gguf", TAKT_ERR_IO);

    bench_model_hash hash;
    uint64_t total_bytes = 0;
    assert_int_equal(bench_hash_model(&hash, "model.gguf", stop_half_way, &total_bytes, NULL),
                     TAKT_ERR_CANCELLED);
    assert_int_equal(total_bytes, 1000000);
}

static void parts_hash_as_one(void **state) {
    (void)state;
    write_file(".", "m-00001-of-00002.gguf", "a");
    assert_no_hash("m-00001-of-00002.gguf", TAKT_ERR_IO);
    write_file(".", "m-00002-of-00002.gguf", "bc");
    assert_hash("m-00001-of-00002.gguf", abc_hash);
    assert_no_hash("m-00001-of-99999.gguf", TAKT_ERR_LIMIT);
}

static void a_folder_hashes_its_weights_in_order(void **state) {
    (void)state;
    write_file("model", "config.json", "{}");
    write_file("model", "._a.safetensors", "hidden");
    write_file("model/folder.onnx", "other.onnx", "nested");
    assert_no_hash("model", TAKT_ERR_FORMAT);

    write_file("model", "b.onnx.data", "c");
    write_file("model", "b.onnx", "b");
    write_file(".", "blob", "a");
    assert_int_equal(symlink("../blob", "model/a.safetensors"), 0);
    assert_hash("model", abc_hash);
}

#define TEST_IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(a_bare_machine_offers_nothing),
        TEST_IN_FOLDER(packages_add_up_across_a_wrap),
        TEST_IN_FOLDER(a_battery_counts_only_while_it_discharges),
        TEST_IN_FOLDER(the_temperature_is_the_cpus),
        TEST_IN_FOLDER(the_clock_is_the_fastest_cores),
        TEST_IN_FOLDER(memory_follows_this_process),
        TEST_IN_FOLDER(an_ended_process_has_no_memory),
        TEST_IN_FOLDER(eviction_tells_whether_it_worked),
        TEST_IN_FOLDER(a_file_hashes_as_published),
        TEST_IN_FOLDER(parts_hash_as_one),
        TEST_IN_FOLDER(a_folder_hashes_its_weights_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
