/* In a cgroup namespace, the kernel writes every path from the namespace's root: another
 * container's is /../../pod/app, and the top of the host's mount is /../../../.. So we know how far
 * below the top pod/app is, but not the names on the way, and must search for it. */
#include "attach/broker/cgroups.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

void cgroups_hierarchy(const char *mount, const char *controller, char path[PATH_MAX]) {
    controller += starts_with(controller, "name=") ? strlen("name=") : 0;
    (void)snprintf(path, PATH_MAX, "%s/%.*s", mount, (int)strcspn(controller, ","), controller);
    if (*controller)
        return;
    (void)snprintf(path, PATH_MAX, "%s/unified", mount);
    if (access(path, F_OK) != 0)
        *strrchr(path, '/') = '\0';
}

/* Moves `path` past them. */
static int count_steps_up(const char **path) {
    int count = 0;
    for (; starts_with(*path, "/..") && strchr("/ ", (*path)[3]); *path += 3)
        count++;
    return count;
}

/* How far the top of a mounted hierarchy is above our namespace's root. */
static int height_of(const char *hierarchy) {
    char point[PATH_MAX], key[PATH_MAX + 2];
    FILE *mounts = realpath(hierarchy, point) ? fopen("/proc/self/mountinfo", "r") : NULL;
    if (!mounts)
        return 0;
    FORMAT(key, " %s ", point);
    int height = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, mounts);) {
        const char *root = strchr(line, '/');
        if (root && starts_with(strchrnul(root, ' '), key))
            height = count_steps_up(&root);
    }
    (void)fclose(mounts);
    return height;
}

static bool has_member(const char *folder, pid_t pid) {
    char path[PATH_MAX + 16];
    FORMAT(path, "%s/cgroup.procs", folder);
    FILE *members = stream_of(open(path, O_RDONLY));
    bool is_found = false;
    for (char line[32]; members && !is_found && fgets(line, sizeof line, members);)
        is_found = strtol(line, NULL, 10) == pid;
    if (members)
        (void)fclose(members);
    return is_found;
}

/* Extends `path` by `levels` folders and then by `ending`, so that it is the cgroup of `pid`. */
static bool search(char path[PATH_MAX], int levels, const char *ending, pid_t pid) {
    size_t length = strlen(path);
    if (levels == 0) {
        (void)snprintf(path + length, PATH_MAX - length, "%s", ending);
        return has_member(path, pid);
    }
    DIR *folder = opendir(path);
    bool is_found = false;
    for (struct dirent *entry; folder && !is_found && (entry = readdir(folder));) {
        if (entry->d_type != DT_DIR || *entry->d_name == '.')
            continue;
        (void)snprintf(path + length, PATH_MAX - length, "/%s", entry->d_name);
        is_found = search(path, levels - 1, ending, pid);
    }
    if (folder)
        closedir(folder);
    return is_found;
}

/* The path below the hierarchy's top, in `found`, or NULL. */
static const char *locate(pid_t pid, const char *controller, const char *path,
                          char found[PATH_MAX]) {
    cgroups_hierarchy(cgroups_mount(), controller, found);
    size_t top_length = strlen(found);
    const char *ending = path;
    int levels = height_of(found) - count_steps_up(&ending);
    if (levels < 0 || !search(found, levels, strcmp(ending, "/") == 0 ? "" : ending, pid))
        return NULL;
    return found[top_length] ? found + top_length : "/";
}

void cgroups_locate(Process *process) {
    BrokerFacts *facts = &process->facts;
    char lines[sizeof facts->cgroups], found[PATH_MAX];
    memcpy(lines, facts->cgroups, sizeof lines);
    bool has_version_1 = strstr(lines, ":memory:");
    size_t length = 0;
    for (char *rest = lines, *path; (path = strsep(&rest, "\n")) && length < sizeof lines;) {
        const char *id = strsep(&path, ":"), *controller = strsep(&path, ":");
        if (!path)
            continue;
        const char *located = locate(process->pid, controller, path, found);
        if (strcmp(controller, has_version_1 ? "memory" : "") == 0)
            facts->cgroups_are_hidden = !located;
        length += snprintf(facts->cgroups + length, sizeof lines - length, "%s:%s:%s\n", id,
                           controller, located ?: path);
    }
}
