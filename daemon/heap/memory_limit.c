#include "heap/memory_limit.h"

#include <fcntl.h>

#include "parse/procfs.h"

static gint64 read_number(const char *folder, const char *name, const char *key) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    ProcText file;
    procfs_read_at(AT_FDCWD, path, &file);
    return procfs_number(file.text, key);
}

typedef struct {
    const char *controller, *mount, *limit, *usage;
    const char *caches[2]; /* of files, which the kernel can take back */
} CgroupVersion;

static gint64 cgroup_room(const CgroupVersion *version, const char *membership) {
    g_autofree char *path = procfs_cgroup_path(membership, version->controller);
    g_autofree char *folder = g_build_filename(version->mount, path, NULL);
    gint64 room = G_MAXINT64;
    for (; strlen(folder) >= strlen(version->mount); *strrchr(folder, '/') = '\0') {
        gint64 limit = read_number(folder, version->limit, "");
        gint64 used = read_number(folder, version->usage, "");
        for (size_t i = 0; limit > 0 && i < G_N_ELEMENTS(version->caches); i++) {
            gint64 cached = read_number(folder, "memory.stat", version->caches[i]);
            used -= MAX(cached, 0);
        }
        if (limit > 0)
            room = MIN(room, limit - CLAMP(used, 0, limit));
    }
    return room;
}

guint64 memory_available(void) {
    static const CgroupVersion VERSIONS[] = {
        {"", "/sys/fs/cgroup", "memory.max", "memory.current", {"inactive_file ", "active_file "}},
        {"memory",
         "/sys/fs/cgroup/memory",
         "memory.limit_in_bytes",
         "memory.usage_in_bytes",
         {"total_inactive_file ", "total_active_file "}},
    };
    ProcText membership;
    procfs_read_at(AT_FDCWD, "/proc/self/cgroup", &membership);
    gint64 host_kib = read_number("/proc", "meminfo", "MemAvailable:");
    gint64 room = host_kib < 0 ? G_MAXINT64 : host_kib * 1024;
    for (size_t i = 0; i < G_N_ELEMENTS(VERSIONS); i++) {
        gint64 here = cgroup_room(&VERSIONS[i], membership.text);
        room = MIN(room, here);
    }
    return room;
}

guint64 memory_default_limit(guint64 file_size) {
    return MIN(file_size / 100 * 58, memory_available() / 2);
}

guint64 memory_resident(void) {
    gint64 kib = read_number("/proc/self", "status", "VmRSS:");
    return MAX(kib, 0) * 1024;
}
