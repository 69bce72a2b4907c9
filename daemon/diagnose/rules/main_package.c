/* Infers the application's package, for programs such as Kafka that are also others' libraries. */
#include "diagnose/rules/names.h"
#include "diagnose/rules/rule_index.h"

typedef struct {
    const Rules *rules;
    gboolean is_launcher;
} Search;

static void note_launcher(guint index, gpointer data) {
    Search *search = data;
    search->is_launcher |= rule_at(search->rules, index)->section == SECTION_LAUNCHER;
}

char *rules_infer_package(const Rules *rules, const Dump *dump, const char *main_class) {
    g_autofree char *running = dump_main_class(dump);
    if (rules->only_app_packages || !(running || main_class))
        return NULL;
    g_autofree char *method = g_strconcat(running ?: main_class, ".main", NULL);
    g_autoptr(Frame) frame = frame_new(method, NULL, LINE_UNKNOWN);
    Search search = {rules, FALSE};
    patterns_find(rules->by_method, method, note_launcher, &search);
    if (search.is_launcher || traits_of(rules, frame).owner != OWNER_LIBRARY)
        return NULL;
    Span project = name_of_project(method);
    return project.length ? g_strndup(project.at, project.length) : NULL;
}

int stack_find_package(const Stack *stack, int from, const char *package) {
    gsize length = package ? strlen(package) : 0;
    for (guint depth = from; length && depth < stack->depth; depth++) {
        const char *method = stack->frames[depth]->method;
        if (strncmp(method, package, length) == 0 && method[length] == '.' &&
            !name_is_generated(method))
            return depth;
    }
    return -1;
}
