#include "attach/broker/temp_folder.h"

#include <string.h>
#include <unistd.h>

#include "attach/broker/jvm.h"
#include "attach/broker/options.h"

#define OPTION_NAME "AltTempDir"

static void use(Process *process, const char *path) {
    close_fd(&process->tmp);
    process->tmp = open_folder_in_root(process->root, path);
    FORMAT(process->tmp_path, "%s", path);
}

static bool has_counters(const Process *process) {
    AUTO_CLOSE int fd = open_owned_file(process->tmp, process->counters_path, process->uid);
    return fd >= 0;
}

static void note_option(const char *option, void *path) {
    option += starts_with(option, "-XX:") ? strlen("-XX:") : 0; /* a flags file leaves that out */
    if (starts_with(option, OPTION_NAME "="))
        (void)snprintf(path, PATH_MAX, "%s", option + strlen(OPTION_NAME "="));
}

void temp_folder_open(Process *process) {
    use(process, process->counters_folder);
    if (has_counters(process))
        return;
    /* A JVM ignores a folder that is relative or that it cannot write to, and an older JVM with
     * -XX:+IgnoreUnrecognizedVMOptions ignores the option. */
    char path[PATH_MAX] = "";
    options_check(process, note_option, path);
    use(process, path);
    if (*path != '/' || faccessat(process->tmp, ".", W_OK, 0) != 0 ||
        jvm_lacks_option(process, OPTION_NAME))
        use(process, "/tmp");
}
