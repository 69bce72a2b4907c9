#include "jvm/metrics/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "attach/broker/cgroups_mount.h"
#include "parse/procfs.h"

/* A kill is counted at once, but its victim exits only when its memory has been given back. */
#define DYING_US (30 * (gint64)G_USEC_PER_SEC)

typedef enum {
    FILE_CPU_STAT,
    FILE_CPU_PRESSURE,
    FILE_MEMORY_PRESSURE,
    FILE_IO_PRESSURE,
    FILE_OOM_KILLS,
    FILE_PARENT_OOM_KILLS, /* a container's cgroup is removed as it dies */
    FILE_MEMORY_STAT,      /* only where memory has a limit */
    FILE_COUNT,
} File;

struct Cgroup {
    const Clock *clock;
    int files[FILE_COUNT];
    char *memory_limit, *task_folder; /* the paths of the lowest limits, or NULL */
    gint64 oom_kills, parent_oom_kills;
    gint64 dying_until_us; /* after an OOM kill */
};

static int open_in(const char *folder, const char *name) {
    if (!folder)
        return -1;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static char *find_folder(const char *mount, const char *membership, const char *controller) {
    g_autofree char *path = procfs_cgroup_path(membership, controller);
    return path ? g_build_filename(mount, path, NULL) : NULL;
}

static gboolean has_quota(const char *folder) {
    g_autofree char *version_2 = g_build_filename(folder, "cpu.max", NULL);
    g_autofree char *version_1 = g_build_filename(folder, "cpu.cfs_quota_us", NULL);
    ProcText file;
    return (procfs_read_at(AT_FDCWD, version_2, &file) ||
            procfs_read_at(AT_FDCWD, version_1, &file)) &&
           g_ascii_isdigit(file.text[0]);
}

/* Throttling is counted where the quota is set, which for a pod is above its containers. */
static int open_cpu_stat(const char *root, const char *own_folder) {
    g_autofree char *folder = g_strdup(own_folder);
    while (folder && strlen(folder) > strlen(root)) {
        if (has_quota(folder))
            return open_in(folder, "cpu.stat");
        *strrchr(folder, '/') = '\0';
    }
    return open_in(own_folder, "cpu.stat");
}

/* No limit is "max" in version 2, and a huge number in version 1. Both give -1. */
static gint64 read_limit(const char *path) {
    ProcText file;
    if (!path || !procfs_read_at(AT_FDCWD, path, &file) || !g_ascii_isdigit(file.text[0]))
        return -1;
    gint64 limit = procfs_number(file.text, "");
    return limit < G_GINT64_CONSTANT(1) << 60 ? limit : -1;
}

/* A limit holds for all cgroups below it. Gives the file of the lowest, or NULL. */
static char *find_lowest_limit(const char *root, const char *own_folder, const char *name) {
    char *lowest = NULL;
    g_autofree char *folder = g_strdup(own_folder);
    for (gint64 least = G_MAXINT64; folder && strlen(folder) >= strlen(root);) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        gint64 limit = read_limit(path);
        if (limit >= 0 && limit < least) {
            least = limit;
            g_free(lowest);
            lowest = g_steal_pointer(&path);
        }
        *strrchr(folder, '/') = '\0';
    }
    return lowest;
}

static void find_limits(Cgroup *cgroup, const char *root, const char *membership,
                        const char *unified, const char *memory) {
    g_autofree char *mount = g_build_filename(root, "pids", NULL);
    g_autofree char *pids = find_folder(mount, membership, "pids");
    g_autofree char *task_limit = find_lowest_limit(root, pids ?: unified, "pids.max");
    cgroup->task_folder = task_limit ? g_path_get_dirname(task_limit) : NULL;
    cgroup->memory_limit = memory ? find_lowest_limit(root, memory, "memory.limit_in_bytes")
                                  : find_lowest_limit(root, unified, "memory.max");
    g_autofree char *limited =
        cgroup->memory_limit ? g_path_get_dirname(cgroup->memory_limit) : NULL;
    cgroup->files[FILE_MEMORY_STAT] = open_in(limited, "memory.stat");
}

static int open_pressure(const char *folder, const char *resource) {
    g_autofree char *name = g_strconcat(resource, ".pressure", NULL);
    int fd = open_in(folder, name);
    return fd >= 0 ? fd : open_in("/proc/pressure", resource);
}

Cgroup *cgroup_open(const Clock *clock, const char *root, const char *membership) {
    g_autofree char *hybrid = g_build_filename(root, "unified", NULL);
    g_autofree char *cpu_mount = g_build_filename(root, "cpu", NULL);
    g_autofree char *memory_mount = g_build_filename(root, "memory", NULL);
    g_autofree char *unified =
        find_folder(g_file_test(hybrid, G_FILE_TEST_IS_DIR) ? hybrid : root, membership, "");
    g_autofree char *cpu = find_folder(cpu_mount, membership, "cpu");
    g_autofree char *memory = find_folder(memory_mount, membership, "memory");

    Cgroup cgroup = {.clock = clock, .oom_kills = -1, .parent_oom_kills = -1};
    cgroup.files[FILE_CPU_STAT] = open_cpu_stat(root, cpu ? cpu : unified);
    cgroup.files[FILE_CPU_PRESSURE] = open_pressure(unified, "cpu");
    cgroup.files[FILE_MEMORY_PRESSURE] = open_pressure(unified, "memory");
    cgroup.files[FILE_IO_PRESSURE] = open_pressure(unified, "io");
    cgroup.files[FILE_OOM_KILLS] =
        memory ? open_in(memory, "memory.oom_control") : open_in(unified, "memory.events");
    cgroup.files[FILE_PARENT_OOM_KILLS] = open_in(unified, "../memory.events");
    find_limits(&cgroup, root, membership, unified, memory);
    return g_memdup2(&cgroup, sizeof cgroup);
}

/* A container that is shown the host's cgroups has another one at the top, with other figures. */
static gboolean is_own_cgroup(const char *folder, int pid) {
    g_autofree char *path = g_build_filename(folder, "cgroup.procs", NULL);
    g_autofree char *line = g_strdup_printf("^%d$", pid);
    struct statfs system;
    ProcText members;
    return statfs(path, &system) == 0 &&
           (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC) &&
           procfs_read_at(AT_FDCWD, path, &members) &&
           g_regex_match_simple(line, members.text, G_REGEX_MULTILINE, 0);
}

/* A sidecar with the JVM's user may look at the cgroup that the JVM's container is shown. */
Cgroup *cgroup_of_process(const Clock *clock, int pid, const BrokerFacts *facts) {
    g_autofree char *shown = g_strdup_printf("/proc/%d/root" OWN_CGROUPS, pid);
    g_autofree char *memory = g_build_filename(shown, "memory", NULL);
    if (facts->cgroups_are_hidden && is_own_cgroup(shown, pid))
        return cgroup_open(clock, shown, "0::/\n");
    if (facts->cgroups_are_hidden && is_own_cgroup(memory, pid))
        return cgroup_open(clock, shown, "2:cpu:/\n1:memory:/\n");
    return cgroup_open(clock, cgroups_mount(), facts->cgroups);
}

void cgroup_close(Cgroup *cgroup) {
    for (File file = 0; file < FILE_COUNT; file++)
        if (cgroup->files[file] >= 0)
            close(cgroup->files[file]);
    g_free(cgroup->memory_limit);
    g_free(cgroup->task_folder);
    g_free(cgroup);
}

static gint64 read_last_number(const Cgroup *cgroup, File which, const char *key) {
    ProcText file;
    procfs_read(cgroup->files[which], &file);
    return procfs_last_number(file.text, key);
}

static void follow_oom_kills(Cgroup *cgroup) {
    gint64 kills = read_last_number(cgroup, FILE_OOM_KILLS, "oom_kill ");
    gint64 parent_kills = read_last_number(cgroup, FILE_PARENT_OOM_KILLS, "oom_kill ");
    if (kills >= 0 ? cgroup->oom_kills >= 0 && kills > cgroup->oom_kills
                   : cgroup->parent_oom_kills >= 0 && parent_kills > cgroup->parent_oom_kills)
        cgroup->dying_until_us = monotonic_us(cgroup->clock) + DYING_US;
    cgroup->oom_kills = kills;
    cgroup->parent_oom_kills = parent_kills;
}

/* The kernel drops cached files before it kills, so they do not count. */
static gint64 read_memory_used(const Cgroup *cgroup) {
    ProcText stat;
    procfs_read(cgroup->files[FILE_MEMORY_STAT], &stat);
    gboolean is_version_1 = procfs_number(stat.text, "total_rss ") >= 0;
    gint64 own = procfs_number(stat.text, is_version_1 ? "total_rss " : "anon ");
    gint64 shared = procfs_number(stat.text, is_version_1 ? "total_shmem " : "shmem ");
    return own < 0 ? METRIC_UNKNOWN : own + MAX(shared, 0);
}

gint64 cgroup_memory_max(const Cgroup *cgroup) {
    return read_limit(cgroup->memory_limit);
}

gint64 cgroup_spare_tasks(const Cgroup *cgroup) {
    if (!cgroup->task_folder)
        return -1;
    g_autofree char *of_limit = g_build_filename(cgroup->task_folder, "pids.max", NULL);
    g_autofree char *of_count = g_build_filename(cgroup->task_folder, "pids.current", NULL);
    gint64 limit = read_limit(of_limit), count = read_limit(of_count);
    return limit < 0 || count < 0 ? -1 : MAX(limit - count, 0);
}

void cgroup_read(Cgroup *cgroup, gint64 values[METRIC_COUNT]) {
    ProcText cpu;
    procfs_read(cgroup->files[FILE_CPU_STAT], &cpu);
    gint64 version_1_ns = procfs_number(cpu.text, "throttled_time ");
    values[METRIC_THROTTLED] =
        version_1_ns >= 0 ? version_1_ns / 1000 : procfs_number(cpu.text, "throttled_usec ");
    values[METRIC_CPU_PRESSURE] = read_last_number(cgroup, FILE_CPU_PRESSURE, "some ");
    values[METRIC_MEMORY_PRESSURE] = read_last_number(cgroup, FILE_MEMORY_PRESSURE, "some ");
    values[METRIC_IO_PRESSURE] = read_last_number(cgroup, FILE_IO_PRESSURE, "some ");
    values[METRIC_CONTAINER_USED] = read_memory_used(cgroup);
    follow_oom_kills(cgroup);
}

gboolean cgroup_saw_oom_kill(Cgroup *cgroup) {
    follow_oom_kills(cgroup);
    return monotonic_us(cgroup->clock) < cgroup->dying_until_us;
}

void cgroup_forget_oom_kills(Cgroup *cgroup) {
    cgroup->dying_until_us = 0;
}
