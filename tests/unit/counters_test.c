#include <stdio.h>

#include "jvm/metrics/cgroup.h"
#include "jvm/metrics/counters.h"
#include "parse/perfdata.h"
#include "parse/procfs.h"
#include "unit.h"

static void put_number(GByteArray *file, guint offset, guint32 number) {
    memcpy(file->data + offset, &number, sizeof number);
}

static void add_entry(GByteArray *file, const char *name, char type, const void *value,
                      guint size) {
    guint start = file->len, value_offset = 20 + strlen(name) + 1;
    g_byte_array_append(file, (const guint8[20]){[12] = type}, 20);
    g_byte_array_append(file, (const guint8 *)name, strlen(name) + 1);
    g_byte_array_append(file, value, size);
    put_number(file, start, value_offset + size);
    put_number(file, start + 4, 20);
    put_number(file, start + 8, type == 'B' ? size : 0);
    put_number(file, start + 16, value_offset);
    put_number(file, 8, file->len);
    file->data[G_BYTE_ORDER == G_LITTLE_ENDIAN ? 28 : 31]++;
}

static GByteArray *counter_file(void) {
    const guint8 header[32] = {0xca, 0xfe, 0xc0, 0xc0, G_BYTE_ORDER == G_LITTLE_ENDIAN, 2, 0, 1};
    GByteArray *file = g_byte_array_append(g_byte_array_new(), header, sizeof header);
    put_number(file, 24, sizeof header);
    add_entry(file, "sun.os.hrt.frequency", 'J', &(gint64){1000000000}, 8);
    add_entry(file, "sun.rt.safepoints", 'J', &(gint64){3}, 8);
    add_entry(file, "sun.rt.safepointTime", 'J', &(gint64){5000000}, 8);
    add_entry(file, "sun.gc.cause", 'B', "No GC\xff", 6);
    return file;
}

TEST(perfdata, reads_numbers_and_text_and_notices_new_counters) {
    g_autoptr(GByteArray) file = counter_file();
    g_autoptr(PerfData) counters = perfdata_new();
    g_assert_true(perfdata_parse(counters, file->data, file->len));
    g_assert_cmpint(perfdata_us(counters, "sun.rt.safepointTime"), ==, 5000);
    g_assert_cmpint(perfdata_number(counters, "sun.gc.cause"), ==, -1);
    g_autofree char *cause = perfdata_text(counters, "sun.gc.cause");
    g_assert_cmpstr(cause, ==, "No GC\ufffd");

    add_entry(file, "late", 'J', &(gint64){7}, 8);
    g_assert_true(perfdata_parse(counters, file->data, file->len));
    g_assert_cmpint(perfdata_number(counters, "late"), ==, 7);
    g_assert_false(perfdata_parse(counters, file->data, file->len - 1));
    g_assert_cmpint(perfdata_number(counters, "late"), ==, -1);
}

TEST(perfdata, damage_gives_no_value_outside_the_file) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(PerfData) counters = perfdata_new();
    for (int trial = 0; trial < 20000; trial++) {
        g_autoptr(GByteArray) file = counter_file();
        for (int i = g_rand_int_range(random, 1, 4); i > 0; i--)
            file->data[g_rand_int_range(random, 8, (gint32)file->len)] = g_rand_int(random);
        perfdata_parse(counters, file->data, file->len);
        g_autofree char *cause = perfdata_text(counters, "sun.gc.cause");
        g_assert_true(!cause ||
                      (strlen(cause) < 3 * file->len && g_utf8_validate(cause, -1, NULL)));
        gint64 values[METRIC_COUNT] = {0};
        jvm_metrics_read(counters, "G1", values);
        for (Metric metric = 0; metric < METRIC_COUNT; metric++)
            g_assert_cmpint(values[metric], >=, METRIC_UNKNOWN);
    }
}

TEST(procfs, a_name_cannot_forge_the_fields_after_it) {
    ProcStat stat;
    g_assert_true(procfs_parse_stat(
        "7 (a) R 1\n(b) D 1 7 7 0 -1 0 10 0 12 0 0 0 0 0 20 0 33 0 999 1", &stat));
    g_assert_cmpint(stat.state, ==, 'D');
    g_assert_cmpint(stat.major_faults, ==, 12);
    g_assert_cmpint(stat.threads, ==, 33);
    g_assert_cmpuint(stat.start_ticks, ==, 999);
    g_assert_false(procfs_parse_stat("7 (a) R 1 7", &stat));
    g_assert_cmpint(procfs_number("Name:\tVmRSS: 1\nVmRSS:\t 52 kB\n", "VmRSS:"), ==, 52);
    g_assert_cmpint(procfs_last_number("NSpid:\t4711\t12\t1\nNSsid:\t2\n", "NSpid:"), ==, 1);
}

static void put_file(const char *name, const char *text) {
    g_autofree char *path = g_build_filename(g_get_user_cache_dir(), name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    FILE *file = fopen(path, "we");
    g_assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(cgroup, version_2_is_throttled_where_the_quota_is) {
    put_file("pod/cpu.max", "50000 100000\n");
    put_file("pod/cpu.stat", "nr_throttled 3\nthrottled_usec 1500\n");
    put_file("pod/app/cpu.max", "max 100000\n");
    put_file("pod/app/cpu.stat", "throttled_usec 0\n");
    put_file("pod/app/io.pressure", "some avg10=1.00 total=77\nfull avg10=0.00 total=5\n");
    put_file("pod/app/memory.events", "oom 4\noom_kill 1\n");
    Cgroup *cgroup = cgroup_open(&SYSTEM_CLOCK, g_get_user_cache_dir(), "0::/pod/app\n");
    gint64 values[METRIC_COUNT];
    cgroup_read(cgroup, values);
    g_assert_cmpint(values[METRIC_THROTTLED], ==, 1500);
    g_assert_cmpint(values[METRIC_IO_PRESSURE], ==, 77);
    g_assert_false(cgroup_saw_oom_kill(cgroup));
    put_file("pod/app/memory.events", "oom 5\noom_kill 2\n");
    g_assert_true(cgroup_saw_oom_kill(cgroup));
    cgroup_close(cgroup);
}

TEST(cgroup, the_lowest_limit_holds_and_cached_files_do_not_count) {
    put_file("pod/memory.max", "1000\n");
    put_file("pod/memory.stat", "anon 300\nfile 600\nshmem 20\nanon_thp 0\n");
    put_file("pod/pids.max", "50\n");
    put_file("pod/pids.current", "20\n");
    put_file("pod/app/memory.max", "max\n");
    put_file("pod/app/pids.max", "4000\n");
    put_file("memory/old/memory.limit_in_bytes", "9223372036854771712\n");
    Cgroup *cgroup = cgroup_open(&SYSTEM_CLOCK, g_get_user_cache_dir(), "0::/pod/app\n");
    gint64 values[METRIC_COUNT];
    cgroup_read(cgroup, values);
    g_assert_cmpint(values[METRIC_CONTAINER_USED], ==, 320);
    g_assert_cmpint(cgroup_memory_max(cgroup), ==, 1000);
    g_assert_cmpint(cgroup_spare_tasks(cgroup), ==, 30);
    cgroup_close(cgroup);

    cgroup = cgroup_open(&SYSTEM_CLOCK, g_get_user_cache_dir(), "4:memory:/old\n");
    g_assert_cmpint(cgroup_memory_max(cgroup), ==, -1);
    g_assert_cmpint(cgroup_spare_tasks(cgroup), ==, -1);
    cgroup_close(cgroup);
}

TEST(cgroup, version_1_has_a_hierarchy_for_each_controller) {
    put_file("cpu/a/cpu.stat", "nr_throttled 3\nthrottled_time 2500000\n");
    put_file("memory/b/memory.oom_control", "oom_kill_disable 0\noom_kill 0\n");
    put_file("unified/c/cpu.pressure", "some avg10=1.00 total=9\n");
    Cgroup *cgroup = cgroup_open(&SYSTEM_CLOCK, g_get_user_cache_dir(),
                                 "4:memory:/b\n3:cpuset:/\n2:cpu,cpuacct:/a\n0::/c\n");
    gint64 values[METRIC_COUNT];
    cgroup_read(cgroup, values);
    g_assert_cmpint(values[METRIC_THROTTLED], ==, 2500);
    g_assert_cmpint(values[METRIC_CPU_PRESSURE], ==, 9);
    put_file("memory/b/memory.oom_control", "oom_kill_disable 0\noom_kill 1\n");
    cgroup_read(cgroup, values); /* a tick may come between the kill and the exit */
    g_assert_true(cgroup_saw_oom_kill(cgroup));
    cgroup_close(cgroup);
}
