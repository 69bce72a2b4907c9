/* Reading /proc, /sys and files that belong to the target. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define FORMAT(array, ...) (void)snprintf(array, sizeof(array), __VA_ARGS__)

/* Closes *fd unless it is -1, and keeps errno. */
void close_fd(int *fd);
#define AUTO_CLOSE __attribute__((cleanup(close_fd)))

/* Opens a folder with O_PATH, as a process whose root is `root` would see it; no link leads out. */
int open_folder_in_root(int root, const char *path);

/* The same for reading, but only a regular file: to open a device can be to operate it. */
int open_file_in_root(int root, const char *path);
int open_owned_file(int root, const char *path, uid_t owner);

/* These two take over `fd`, which may be -1; then they give NULL. */
FILE *stream_of(int fd);
DIR *listing_of(int fd);

/* Reads the start of one of the kernel's files as text, which is empty on failure. */
bool read_text(int folder, const char *name, char *text, size_t size);

/* All of a file of under 4 MiB, with a NUL after it, or NULL. The caller frees it. */
char *read_whole(int fd, size_t *length);

/* The number that a file starts with, or INT64_MAX for "max" or no file. */
int64_t read_number(int folder, const char *name);

/* What follows `key` at the start of a line, or "". */
const char *text_after(const char *text, const char *key);

bool starts_with(const char *text, const char *prefix);
