#include "attach/broker/headroom.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/broker/cgroups.h"

/* The application may take some of these between our look and the listener's start. */
enum { SPARE_THREADS = 4, SPARE_DESCRIPTORS = 4, SPARE_MAPPINGS = 16, SPARE_ADDRESS_MIB = 16 };

/* The room that one cgroup's folder leaves, under the file names of either version. */
typedef int64_t (*Measure)(int folder);

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t least_in_hierarchy(const Process *process, const char *controller, const char *path,
                                  Measure measure) {
    char mount[PATH_MAX], name[2 * PATH_MAX];
    cgroups_hierarchy(cgroups_mount(), controller, mount);
    FORMAT(name, "%s%.*s", mount, (int)strcspn(path, "\n"), path);
    if (strstr(name, "/..") || access(name, F_OK) != 0) {
        /* It is outside our cgroup namespace, but a container sees its own cgroup. */
        cgroups_hierarchy(OWN_CGROUPS, controller, mount);
        AUTO_CLOSE int folder = open_folder_in_root(process->root, mount);
        return measure(folder);
    }
    int64_t room = INT64_MAX;
    for (char *slash; strlen(name) >= strlen(mount) && (slash = strrchr(name, '/'));
         *slash = '\0') {
        AUTO_CLOSE int folder = open(name, O_PATH | O_DIRECTORY);
        room = least(room, measure(folder));
    }
    return room;
}

/* The least room in the process's cgroup and all above it. */
static int64_t least_in_cgroups(const Process *process, const char *controller, Measure measure) {
    char key[32];
    FORMAT(key, ":%s:", controller);
    const char *version1 = strstr(process->facts.cgroups, key);
    const char *version2 = text_after(process->facts.cgroups, "0::");
    return least(version1 ? least_in_hierarchy(process, controller, version1 + strlen(key), measure)
                          : INT64_MAX,
                 least_in_hierarchy(process, "", version2, measure));
}

static int64_t measure_thawed(int folder) {
    char state[16];
    read_text(folder, "freezer.state", state, sizeof state);
    return !starts_with(state, "FR") && read_number(folder, "cgroup.freeze") != 1;
}

bool headroom_is_frozen(const Process *process) {
    return least_in_cgroups(process, "freezer", measure_thawed) == 0;
}

static int64_t measure_memory(int folder) {
    int64_t limit =
        least(read_number(folder, "memory.max"), read_number(folder, "memory.limit_in_bytes"));
    if (limit > INT64_MAX / 4) /* version 1 writes "no limit" as a huge number */
        return INT64_MAX;
    int64_t used =
        least(read_number(folder, "memory.current"), read_number(folder, "memory.usage_in_bytes"));
    int64_t room = limit - least(used, limit);

    /* The kernel gives up cached files before it kills anything. */
    char stat[8192];
    read_text(folder, "memory.stat", stat, sizeof stat);
    bool totals = *text_after(stat, "total_active_file ");
    const char *const keys[] = {totals ? "total_active_file " : "active_file ",
                                totals ? "total_inactive_file " : "inactive_file "};
    for (size_t i = 0; i < LENGTH(keys); i++) {
        int64_t cached = strtoll(text_after(stat, keys[i]), NULL, 10);
        room += cached > 0 ? least(cached, limit) : 0;
    }
    return room;
}

int64_t headroom_memory(const Process *process) {
    return least_in_cgroups(process, "memory", measure_memory);
}

int64_t headroom_for_reply(const Process *process) {
    return 4 * MIB + process_thread_count(process) * 16 * 1024;
}

static int64_t measure_tasks(int folder) {
    int64_t limit = read_number(folder, "pids.max");
    return limit == INT64_MAX ? limit : limit - read_number(folder, "pids.current");
}

static int64_t soft_limit(const char *limits, const char *name) {
    const char *value = text_after(limits, name);
    char *end;
    int64_t limit = strtoll(value, &end, 10);
    return end == value ? INT64_MAX : limit;
}

static int64_t threads_of_host(void) {
    char load[128];
    read_text(AT_FDCWD, "/proc/loadavg", load, sizeof load);
    const char *slash = strchr(load, '/');
    return slash ? strtoll(slash + 1, NULL, 10) : 0;
}

static int64_t threads_of_user(uid_t real_uid) {
    int64_t count = 0;
    DIR *all = opendir("/proc");
    if (!all)
        return threads_of_host();
    for (struct dirent *entry; (entry = readdir(all));) {
        char path[32], status[16384];
        FORMAT(path, "%ld/status", strtol(entry->d_name, NULL, 10));
        if (read_text(dirfd(all), path, status, sizeof status) &&
            strtoul(text_after(status, "Uid:"), NULL, 10) == real_uid)
            count += strtoll(text_after(status, "Threads:"), NULL, 10);
    }
    closedir(all);
    return count;
}

static bool has_room_for_thread(const Process *process, const char *limits) {
    int64_t on_host = threads_of_host() + SPARE_THREADS;
    int64_t per_user = soft_limit(limits, "Max processes");
    return least_in_cgroups(process, "pids", measure_tasks) >= SPARE_THREADS &&
           on_host <= read_number(AT_FDCWD, "/proc/sys/kernel/threads-max") &&
           on_host <= read_number(AT_FDCWD, "/proc/sys/kernel/pid_max") &&
           process->mappings + SPARE_MAPPINGS <=
               read_number(AT_FDCWD, "/proc/sys/vm/max_map_count") &&
           (on_host <= per_user || threads_of_user(process->real_uid) + SPARE_THREADS <= per_user);
}

/* The limit is on a descriptor's number, so those above a lowered limit take no room. */
static int64_t free_descriptors(const Process *process, int64_t limit) {
    DIR *descriptors = listing_of(dup(process->handles[HANDLE_DESCRIPTORS]));
    if (!descriptors)
        return limit;
    int64_t room = limit;
    for (struct dirent *entry; (entry = readdir(descriptors));)
        room -= *entry->d_name != '.' && strtoll(entry->d_name, NULL, 10) < limit;
    rewinddir(descriptors); /* the handle shares its position */
    closedir(descriptors);
    return room;
}

Obstacle headroom_for_listener(const Process *process) {
    char limits[4096];
    if (!read_text(process->proc, "limits", limits, sizeof limits))
        return OBSTACLE_GONE;
    if (!has_room_for_thread(process, limits))
        return OBSTACLE_THREAD_LIMIT;
    if (free_descriptors(process, soft_limit(limits, "Max open files")) < SPARE_DESCRIPTORS)
        return OBSTACLE_DESCRIPTOR_LIMIT;
    if (process->address_space + SPARE_ADDRESS_MIB * MIB > soft_limit(limits, "Max address space"))
        return OBSTACLE_MEMORY_LIMIT;
    return OBSTACLE_NONE;
}
