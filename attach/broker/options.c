#include "attach/broker/options.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define DISABLING "+DisableAttachMechanism"

enum { DEEPEST_INCLUDE = 3 };

typedef struct {
    const Process *process;
    OptionVisitor visit; /* may be NULL */
    void *data;
} Search;

static Obstacle check_text(const Search *search, char *text, int depth);

/* A relative path starts at the JVM's root too, so that no link in it leads into ours. */
static Obstacle check_file(const Search *search, const char *name, int depth) {
    char path[2 * PATH_MAX];
    FORMAT(path, "%s/%s", *name == '/' ? "" : search->process->working_path, name);
    AUTO_CLOSE int fd =
        depth > DEEPEST_INCLUDE ? -1 : open_file_in_root(search->process->root, path);
    size_t length;
    char *text = read_whole(fd, &length);
    Obstacle obstacle = text ? check_text(search, text, depth) : OBSTACLE_FLAGS_UNREADABLE;
    free(text);
    return obstacle;
}

static Obstacle check_word(const Search *search, const char *word, int depth) {
    static const char *const INCLUDES[] = {"@", "-XX:Flags=", "-XX:VMOptionsFile="};
    if (search->visit)
        search->visit(word, search->data);
    for (size_t i = 0; i < LENGTH(INCLUDES); i++) {
        if (starts_with(word, INCLUDES[i]))
            return check_file(search, word + strlen(INCLUDES[i]), depth + 1);
    }
    return OBSTACLE_NONE;
}

static Obstacle check_text(const Search *search, char *text, int depth) {
    Obstacle obstacle = strstr(text, DISABLING) ? OBSTACLE_ATTACH_DISABLED : OBSTACLE_NONE;
    for (char *word; !obstacle && (word = strsep(&text, " \t\r\n\"'"));)
        obstacle = check_word(search, word, depth);
    return obstacle;
}

/* The main class or jar, or a word after it. In doubt, a word is an option's value. */
static bool ends_options(const char *previous, const char *word) {
    bool may_be_value = (*previous == '-' || *previous == '@') && strcmp(previous, "-jar") != 0 &&
                        !starts_with(previous, "-X") && !starts_with(previous, "-D");
    return *word != '-' && *word != '@' && !may_be_value;
}

static Obstacle check_command_line(const Search *search) {
    AUTO_CLOSE int fd = openat(search->process->proc, "cmdline", O_RDONLY);
    size_t length;
    char *text = read_whole(fd, &length);
    if (!text)
        return OBSTACLE_FLAGS_UNREADABLE;
    Obstacle obstacle = memmem(text, length, DISABLING, strlen(DISABLING))
                            ? OBSTACLE_ATTACH_DISABLED
                            : OBSTACLE_NONE;
    const char *previous = "";
    for (size_t at = strlen(text) + 1; !obstacle && at < length; at += strlen(previous) + 1) {
        /* Only java itself is known to leave the words after that to the application. */
        if (strcmp(search->process->facts.program, "java") == 0 &&
            ends_options(previous, text + at))
            break;
        previous = text + at;
        obstacle = check_word(search, previous, 0);
    }
    free(text);
    return obstacle;
}

static Obstacle check_environment(const Search *search) {
    static const char *const NAMES[] = {
        "JAVA_TOOL_OPTIONS=", "JDK_JAVA_OPTIONS=", "_JAVA_OPTIONS="};
    size_t length;
    char *text = read_whole(search->process->environment, &length);
    Obstacle obstacle = text ? OBSTACLE_NONE : OBSTACLE_FLAGS_UNREADABLE;
    for (size_t at = 0, next; !obstacle && at < length; at = next) {
        next = at + strlen(text + at) + 1;
        for (size_t i = 0; !obstacle && i < LENGTH(NAMES); i++) {
            if (starts_with(text + at, NAMES[i]))
                obstacle = check_text(search, text + at + strlen(NAMES[i]), 0);
        }
    }
    free(text);
    return obstacle;
}

Obstacle options_check(const Process *process, OptionVisitor visit, void *data) {
    const Search search = {process, visit, data};
    return check_command_line(&search) ?: check_environment(&search);
}
