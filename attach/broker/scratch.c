#include "attach/broker/scratch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "attach/broker/headroom.h"

#define PREFIX ".jstrata-"

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW };

static const char *const PLACES[] = {"/tmp", "/var/tmp"};

static int64_t free_memory(const Process *process) {
    char text[4096];
    read_text(AT_FDCWD, "/proc/meminfo", text, sizeof text);
    int64_t on_host = strtoll(text_after(text, "MemAvailable:"), NULL, 10) * 1024;
    int64_t in_cgroup = headroom_memory(process);
    return on_host < in_cgroup ? on_host : in_cgroup;
}

/* A file in tmpfs takes memory, and counts against the container's limit. */
static int64_t room_in(const Process *process, const char *place, bool *is_memory) {
    AUTO_CLOSE int folder = open_folder_in_root(process->root, place);
    struct statfs system;
    if (folder < 0 || faccessat(folder, ".", W_OK | X_OK, 0) != 0 || fstatfs(folder, &system) != 0)
        return 0;
    int64_t room = (int64_t)system.f_bavail * system.f_bsize;
    *is_memory = system.f_type == TMPFS_MAGIC;
    int64_t memory = *is_memory ? free_memory(process) : INT64_MAX;
    return room < memory ? room : memory;
}

static const char *choose_place(const Process *process, int64_t needed, int64_t *most) {
    const char *chosen = NULL;
    *most = 0;
    for (size_t i = 0; i < LENGTH(PLACES); i++) {
        bool is_memory = false;
        int64_t room = room_in(process, PLACES[i], &is_memory);
        *most = room > *most ? room : *most;
        if (room > needed && !is_memory)
            return PLACES[i];
        if (room > needed && !chosen)
            chosen = PLACES[i];
    }
    return chosen;
}

static void remove_folder(int parent, const char *name, int folder) {
    DIR *files = listing_of(openat(folder, ".", FOLDER_FLAGS));
    if (!files)
        return;
    for (struct dirent *file; (file = readdir(files));)
        unlinkat(folder, file->d_name, 0);
    closedir(files);
    unlinkat(parent, name, AT_REMOVEDIR);
}

/* Removes the folders of workers that were killed, once any capture of theirs has ended. */
static void remove_stale_folders(const Process *process, int parent) {
    DIR *entries = listing_of(openat(parent, ".", FOLDER_FLAGS));
    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));) {
        if (!starts_with(entry->d_name, PREFIX))
            continue;
        AUTO_CLOSE int folder = openat(parent, entry->d_name, FOLDER_FLAGS);
        struct stat status;
        if (folder >= 0 && fstat(folder, &status) == 0 && status.st_uid == process->uid &&
            time(NULL) - status.st_mtime > CAPTURE_MAX_SECONDS + 60 &&
            flock(folder, LOCK_EX | LOCK_NB) == 0)
            remove_folder(parent, entry->d_name, folder);
    }
    closedir(entries);
}

Obstacle scratch_create(Scratch *scratch, const Process *process, int64_t needed, int64_t *room) {
    const char *place = choose_place(process, needed, room);
    if (!place)
        return OBSTACLE_NO_ROOM;
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        return OBSTACLE_SYSTEM;
    FORMAT(scratch->name, PREFIX "%016" PRIx64, random);
    FORMAT(scratch->path, "%s/%s", place, scratch->name);
    scratch->parent = open_folder_in_root(process->root, place);
    if (!scratch->has_removed_stale)
        remove_stale_folders(process, scratch->parent);
    scratch->has_removed_stale = true;

    if (mkdirat(scratch->parent, scratch->name, 0700) == 0)
        scratch->folder = openat(scratch->parent, scratch->name, FOLDER_FLAGS);
    if (scratch->folder < 0) {
        close_fd(&scratch->parent);
        return OBSTACLE_SYSTEM;
    }
    flock(scratch->folder, LOCK_EX | LOCK_NB);
    return OBSTACLE_NONE;
}

int64_t scratch_size(const Scratch *scratch) {
    int64_t size = 0;
    DIR *files = listing_of(openat(scratch->folder, ".", FOLDER_FLAGS));
    if (!files)
        return 0;
    struct stat status;
    for (struct dirent *file; (file = readdir(files));) {
        if (starts_with(file->d_name, SCRATCH_FILE) &&
            fstatat(scratch->folder, file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            size += status.st_size;
    }
    closedir(files);
    return size;
}

int scratch_open(const Scratch *scratch, const Process *process) {
    return open_owned_file(scratch->folder, SCRATCH_FILE, process->uid);
}

void scratch_remove(Scratch *scratch) {
    if (scratch->folder >= 0)
        remove_folder(scratch->parent, scratch->name, scratch->folder);
    close_fd(&scratch->folder);
    close_fd(&scratch->parent);
}
