#include "attach/broker/exit_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "attach/broker/options.h"
#include "attach/broker/requests.h"

#define HEAP_DUMP_OPTION "-XX:HeapDumpPath="

enum { MOST_PLACES = 4 };

typedef struct {
    int folder;
    char folder_path[PATH_MAX];
    char name[NAME_MAX + 1]; /* empty for the JVM's default */
} Place;

/* Where the heap dump may be. An option can be given several times. */
typedef struct {
    const Process *process;
    Place places[MOST_PLACES];
    size_t count;
} Search;

/* When the file was last written, or 0. An older file was left by an earlier process. */
static time_t own_file_time(const Process *process, int folder, const char *name, time_t started) {
    struct stat file;
    bool is_own = fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(file.st_mode) &&
                  file.st_uid == process->uid && file.st_mtime + 1 >= started;
    return is_own ? file.st_mtime : 0;
}

static const char *working_prefix(const Process *process) {
    return strcmp(process->working_path, "/") == 0 ? "" : process->working_path;
}

/* The folder is opened while the JVM lives, as a container's volumes are unmounted after that. */
static void add_place(const char *option, void *data) {
    Search *search = data;
    const Process *process = search->process;
    if (!starts_with(option, HEAP_DUMP_OPTION) || search->count == MOST_PLACES)
        return;
    const char *value = option + strlen(HEAP_DUMP_OPTION);
    Place *place = &search->places[search->count++];
    char *path = place->folder_path;
    int length = snprintf(path, PATH_MAX, "%s/%s", *value == '/' ? "" : working_prefix(process),
                          value + strspn(value, "/"));
    place->folder = length < PATH_MAX ? open_folder_in_root(process->root, path) : -1;
    char *slash = strrchr(path, '/');
    if (length >= PATH_MAX || (place->folder >= 0 && slash[1]))
        return;
    *slash = '\0';
    if (place->folder >= 0)
        return;
    /* JDK 25 puts its pid in place of %p. */
    const char *name = slash + 1, *mark = strstr(name, "%p");
    if (mark)
        FORMAT(place->name, "%.*s%d%s", (int)(mark - name), name, process->facts.nspid, mark + 2);
    else
        FORMAT(place->name, "%s", name);
    place->folder = open_folder_in_root(process->root, *path ? path : "/");
}

static void look_for_heap_dump(const Process *process, const Place *place, time_t started,
                               BrokerExitFiles *files) {
    static const char *const ENDINGS[] = {"", ".gz"};
    for (size_t i = 0; i < LENGTH(ENDINGS); i++) {
        char usual[48];
        FORMAT(usual, "java_pid%d.hprof%s", process->facts.nspid, ENDINGS[i]);
        const char *name = *place->name ? place->name : usual;
        time_t written = own_file_time(process, place->folder, name, started);
        if (written) {
            FORMAT(files->heap_dump, "%s/%s", place->folder_path, name);
            files->heap_dump_age_s = time(NULL) - written;
        }
    }
}

/* A JVM writes it to its working directory or, if it cannot, to /tmp. */
static void look_for_crash_log(const Process *process, time_t started, BrokerExitFiles *files) {
    char name[32];
    FORMAT(name, "hs_err_pid%d.log", process->facts.nspid);
    if (own_file_time(process, process->working_folder, name, started))
        FORMAT(files->crash_log, "%s/%s", working_prefix(process), name);
    else if (own_file_time(process, process->tmp, name, started))
        FORMAT(files->crash_log, "%s/%s", process->tmp_path, name);
}

bool exit_files_await(const Process *process, int channel, BrokerExitFiles *files) {
    time_t started = time(NULL) - process->facts.age_ms / 1000;
    Search search = {process, {{.folder = process->working_folder}}, 1};
    FORMAT(search.places[0].folder_path, "%s", working_prefix(process));
    options_check(process, add_place, &search);

    alarm(0);
    if (!process_await_exit(process, channel, -1))
        return false;
    alarm(STEP_SECONDS);

    *files = (BrokerExitFiles){0};
    look_for_crash_log(process, started, files);
    for (size_t i = 0; i < search.count; i++)
        look_for_heap_dump(process, &search.places[i], started, files);
    return true;
}
