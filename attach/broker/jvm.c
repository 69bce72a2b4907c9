#include "attach/broker/jvm.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* A shell that is about to run java is no JVM yet, and neither is the launcher at first. */
    EXEC_GRACE_MS = 1000,
    WRAPPER_GRACE_MS = 5000,
    LAUNCHER_GRACE_MS = 60000,
    COUNTERS_BYTES = 256 * 1024,
    COUNTERS_ACCESSIBLE = 7, /* offset in the header */
    COUNTER_HEADER_BYTES = 20,
    FOUND_BYTES = 32,
};

/* GraalVM keeps the image's initial heap in a section of this name. */
static bool is_native_image(int executable) {
    static const char SECTION[] = ".svm_heap";
    ElfW(Ehdr) file;
    ElfW(Shdr) table;
    char names[4096];
    if (pread(executable, &file, sizeof file, 0) != sizeof file ||
        pread(executable, &table, sizeof table,
              (off_t)(file.e_shoff + file.e_shstrndx * sizeof table)) != sizeof table)
        return false;
    size_t size = table.sh_size < sizeof names ? table.sh_size : sizeof names;
    ssize_t length = pread(executable, names, size, (off_t)table.sh_offset);
    return length > 0 && memmem(names, length, SECTION, sizeof SECTION);
}

Obstacle jvm_identify(Process *process) {
    BrokerFacts *facts = &process->facts;
    bool is_launcher = process->has_launcher || strcmp(facts->program, "java") == 0;
    facts->is_java = true;
    if (process->has_openj9)
        return OBSTACLE_OPENJ9;
    if (*process->libjvm) {
        facts->is_embedded = !is_launcher;
        return OBSTACLE_NONE;
    }
    if (is_native_image(process->executable))
        return OBSTACLE_NATIVE_IMAGE;
    facts->is_java = false;
    int64_t grace_ms = is_launcher ? WRAPPER_GRACE_MS : EXEC_GRACE_MS;
    if (process->has_launcher)
        grace_ms = LAUNCHER_GRACE_MS;
    return facts->age_ms < grace_ms ? OBSTACLE_STARTING : OBSTACLE_NOT_JVM;
}

/* `bytes` ends with a NUL. The four bytes before a name hold the offset of its value. */
static const char *counter_text(const char *bytes, size_t length, const char *name) {
    const char *found = memmem(bytes, length, name, strlen(name) + 1);
    if (!found || found - bytes < COUNTER_HEADER_BYTES)
        return "";
    uint32_t offset;
    memcpy(&offset, found - sizeof offset, sizeof offset);
    uint64_t value = (uint64_t)(found - bytes) - COUNTER_HEADER_BYTES + offset;
    return value < length ? bytes + value : "";
}

/* The file "release" is at the top of a JDK or JRE. After an upgrade it describes another one. */
static void read_release(Process *process) {
    char path[sizeof process->libjvm], text[4096];
    FORMAT(path, "%s", process->libjvm);
    for (char *slash; !strstr(process->libjvm, " (deleted)") && (slash = strrchr(path, '/'));) {
        *slash = '\0';
        AUTO_CLOSE int folder = open_folder_in_root(process->root, path);
        AUTO_CLOSE int release = open_file_in_root(folder, "release");
        ssize_t length = pread(release, text, sizeof text - 1, 0);
        if (length > 0) {
            text[length] = '\0';
            const char *version = text_after(text, "JAVA_VERSION=\"");
            FORMAT(process->facts.java_version, "%.*s", (int)strcspn(version, "\"\n"), version);
            return;
        }
    }
}

Counters jvm_read_counters(Process *process) {
    Counters counters = {0};
    int fd = process->handles[HANDLE_COUNTERS] =
        open_owned_file(process->tmp, process->counters_path, process->uid);
    char *bytes = calloc(1, COUNTERS_BYTES + 1);
    ssize_t length = bytes ? pread(fd, bytes, COUNTERS_BYTES, 0) : -1;
    if (length > COUNTERS_ACCESSIBLE) {
        counters.has_counters = true;
        counters.has_started = bytes[COUNTERS_ACCESSIBLE];
        counters.attach_disabled = *counter_text(bytes, length, "sun.rt.jvmCapabilities") != '1';
        FORMAT(process->facts.java_version, "%s",
               counter_text(bytes, length, "java.property.java.version"));
    }
    free(bytes);
    if (!*process->facts.java_version)
        read_release(process);
    return counters;
}

/* Copies the library's text from `mark` on, or else "". It reads megabytes, so it is for rare
 * cases. False if the library cannot be read. */
static bool search_library(const Process *process, const char *mark, char found[FOUND_BYTES]) {
    enum { STEP = 60 * 1024 };
    AUTO_CLOSE int library = open_file_in_root(process->root, process->libjvm);
    char part[STEP + FOUND_BYTES];
    ssize_t length;
    *found = '\0';
    for (off_t at = 0; !*found && (length = pread(library, part, sizeof part - 1, at)) > 0;
         at += STEP) {
        part[length] = '\0';
        const char *start = memmem(part, length, mark, strlen(mark));
        if (start && start < part + STEP)
            (void)snprintf(found, FOUND_BYTES, "%.*s", FOUND_BYTES - 1, start);
    }
    return library >= 0;
}

bool jvm_lacks_option(const Process *process, const char *name) {
    char found[FOUND_BYTES];
    return search_library(process, name, found) && !*found;
}

/* Some builds of JDK 8 have no "release". */
static void read_jdk8_version(Process *process) {
    char found[FOUND_BYTES];
    if (search_library(process, "(1.8.0_", found) && *found)
        FORMAT(process->facts.java_version, "%.*s", (int)strcspn(found + 1, "-)"), found + 1);
}

/* These have both JDK-8225690, which added the repair, and JDK-8235211, which made it safe. */
bool jvm_can_repair_listener(Process *process) {
    const char *version = process->facts.java_version;
    if (!*version)
        read_jdk8_version(process);
    if (starts_with(version, "1.8.0_"))
        return strtol(version + strlen("1.8.0_"), NULL, 10) >= 332;
    if (starts_with(version, "11.0."))
        return strtol(version + strlen("11.0."), NULL, 10) >= 13;
    return strtol(version, NULL, 10) >= 15;
}
