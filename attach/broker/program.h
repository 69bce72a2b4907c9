/* Both sides use this. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* In a folder such as /tmp, anyone could have put a program beside ours, or a link to one. */
static inline bool program_is_trusted(const char *path) {
    struct stat self, entry, file;
    return stat("/proc/self/exe", &self) == 0 && lstat(path, &entry) == 0 &&
           stat(path, &file) == 0 && !(file.st_mode & S_IWOTH) &&
           (entry.st_uid == 0 || entry.st_uid == self.st_uid) &&
           (file.st_uid == 0 || file.st_uid == self.st_uid);
}
