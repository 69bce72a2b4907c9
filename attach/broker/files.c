#include "attach/broker/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WHOLE_BYTES = 4 * 1024 * 1024, MOST_LINKS = 40, DEEPEST_PATH = 128 };

void close_fd(int *fd) {
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

/* The kernel is only ever asked for one name in a folder that we hold, and follows no link and no
 * "..". openat2(2) would do the same, but RHEL 8 does not have it. */
typedef struct {
    int trail[DEEPEST_PATH]; /* from the root to where we are */
    int depth, links;
    char rest[PATH_MAX];
} Walk;

static bool walk_fail(int error_number) {
    errno = error_number;
    return false;
}

static void walk_back(Walk *walk, int depth) {
    while (walk->depth > depth)
        close_fd(&walk->trail[walk->depth--]);
}

static bool walk_link(Walk *walk, int link) {
    char target[PATH_MAX];
    ssize_t length = readlinkat(link, "", target, sizeof target);
    if (length <= 0 || ++walk->links > MOST_LINKS)
        return walk_fail(ELOOP);
    size_t rest_bytes = strlen(walk->rest) + 1;
    if (length + rest_bytes > sizeof walk->rest)
        return walk_fail(ENAMETOOLONG);
    memmove(walk->rest + length, walk->rest, rest_bytes);
    memcpy(walk->rest, target, length);
    if (*target == '/')
        walk_back(walk, 0);
    return true;
}

static bool walk_step(Walk *walk) {
    char name[NAME_MAX + 1];
    const char *start = walk->rest + strspn(walk->rest, "/");
    size_t length = strcspn(start, "/");
    if (length > NAME_MAX || walk->depth + 1 == DEEPEST_PATH)
        return walk_fail(ENAMETOOLONG);
    FORMAT(name, "%.*s", (int)length, start);
    memmove(walk->rest, start + length, strlen(start + length) + 1);
    if (strcmp(name, "..") == 0 && walk->depth > 0)
        walk_back(walk, walk->depth - 1);
    if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return true;

    AUTO_CLOSE int fd = openat(walk->trail[walk->depth], name, O_PATH | O_NOFOLLOW);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return false;
    if (S_ISLNK(file.st_mode))
        return walk_link(walk, fd);
    if (*walk->rest && !S_ISDIR(file.st_mode))
        return walk_fail(ENOTDIR);
    walk->trail[++walk->depth] = fd;
    fd = -1;
    return true;
}

static int open_place_in_root(int root, const char *path) {
    Walk walk = {.trail = {root}};
    bool is_on_way = *path ? strlen(path) < PATH_MAX || walk_fail(ENAMETOOLONG) : walk_fail(ENOENT);
    FORMAT(walk.rest, "%s", path);
    while (is_on_way && *walk.rest)
        is_on_way = walk_step(&walk);
    int fd = is_on_way ? dup(walk.trail[walk.depth]) : -1;
    walk_back(&walk, 0);
    return fd;
}

int open_folder_in_root(int root, const char *path) {
    AUTO_CLOSE int place = open_place_in_root(root, path);
    return place < 0 ? -1 : openat(place, ".", O_PATH | O_DIRECTORY);
}

int open_file_in_root(int root, const char *path) {
    AUTO_CLOSE int place = open_place_in_root(root, path);
    struct stat file;
    if (place < 0 || fstat(place, &file) != 0 || !S_ISREG(file.st_mode))
        return -1;
    char link[32];
    FORMAT(link, "/proc/self/fd/%d", place);
    return open(link, O_RDONLY | O_NONBLOCK);
}

int open_owned_file(int root, const char *path, uid_t owner) {
    int fd = open_file_in_root(root, path);
    struct stat file;
    if (fd >= 0 && (fstat(fd, &file) != 0 || file.st_uid != owner))
        close_fd(&fd);
    return fd;
}

FILE *stream_of(int fd) {
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
    if (!stream)
        close_fd(&fd);
    return stream;
}

DIR *listing_of(int fd) {
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        close_fd(&fd);
    return listing;
}

bool read_text(int folder, const char *name, char *text, size_t size) {
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* Pages of the buffer that stay untouched cost nothing. */
char *read_whole(int fd, size_t *length) {
    char *bytes = fd < 0 ? NULL : malloc(WHOLE_BYTES + 1);
    *length = 0;
    for (ssize_t part = 1; bytes && part; *length += part) {
        part = pread(fd, bytes + *length, WHOLE_BYTES - *length, (off_t)*length);
        if (part < 0 || *length == WHOLE_BYTES) {
            free(bytes);
            return NULL;
        }
    }
    if (bytes)
        bytes[*length] = '\0';
    return bytes;
}

int64_t read_number(int folder, const char *name) {
    char text[32], *end;
    read_text(folder, name, text, sizeof text);
    int64_t number = strtoll(text, &end, 10);
    return end == text || number < 0 ? INT64_MAX : number;
}

const char *text_after(const char *text, const char *key) {
    for (const char *at = text; (at = strstr(at, key)); at++) {
        if (at == text || at[-1] == '\n')
            return at + strlen(key);
    }
    return "";
}

bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}
