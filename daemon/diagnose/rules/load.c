/* Loads the rules. classify.c applies them. */
#include "diagnose/rules/names.h"
#include "diagnose/rules/rule_index.h"
#include "util/embed.h"
#include "util/error.h"
#include "util/hash.h"

#include <glib/gstdio.h>

EMBED(BUILT_IN_RULES, "daemon/diagnose/rules/rules.conf");

/* Raise it when classify.c would classify the same rules differently. */
enum { CLASSIFIER_VERSION = 4 };
enum { RULES_FILE_BYTES = 1024 * 1024 };

static void add_app_packages(Rules *rules, const ServiceSettings *service) {
    for (char **package = service->app_packages; package && *package; package++) {
        const char *ending = strchr(*package, '*')             ? ""
                             : g_str_has_suffix(*package, ".") ? "*"
                                                               : ".*";
        g_autofree char *pattern = g_strconcat(*package, ending, NULL);
        Rule rule = {SECTION_APP_PACKAGES,
                     .method = g_string_chunk_insert(rules->strings, pattern)};
        g_array_append_val(rules->list, rule);
    }
}

static gboolean add_file(Rules *rules, const char *path, GError **error) {
    g_autofree char *text = NULL;
    gsize length = 0;
    GStatBuf status;
    if (g_stat(path, &status) == 0 &&
        (!S_ISREG(status.st_mode) || status.st_size > RULES_FILE_BYTES))
        return fail(error, ERROR_REFUSED, "%s: the rules must be a file of at most 1 MiB", path);
    return g_file_get_contents(path, &text, &length, error) &&
           rule_file_parse(path, text, length, rules->list, rules->strings, &rules->places,
                           MOST_USERS_PLACES, error);
}

static gboolean is_jdks(const char *pattern) {
    return !pattern || name_is_jdks(pattern);
}

static gboolean is_about_a_librarys_wait(const Rule *rule) {
    return (rule->section <= SECTION_QUEUE || rule->section == SECTION_RESULT) &&
           !(is_jdks(rule->method) && is_jdks(rule->within) && is_jdks(rule->from));
}

Rules *rules_load(const Settings *settings, GError **error) {
    g_autoptr(Rules) rules = g_atomic_rc_box_new0(Rules);
    rules->list = g_array_new(FALSE, FALSE, sizeof(Rule));
    rules->strings = g_string_chunk_new(16384);
    rules->by_method = patterns_new();
    rules->by_pool = patterns_new();
    rules->frame_cache = g_malloc0_n(FRAME_CACHE_SLOTS, sizeof *rules->frame_cache);
    rules->only_app_packages = settings->defaults.app_packages && *settings->defaults.app_packages;

    add_app_packages(rules, &settings->defaults);
    for (guint i = 0; settings->services && i < settings->services->len; i++)
        add_app_packages(rules, settings->services->pdata[i]);
    if (settings->rules_file && !add_file(rules, settings->rules_file, error))
        return NULL;
    rules->first_built_in = rules->list->len;
    if (!rule_file_parse("the built-in rules", BUILT_IN_RULES, strlen(BUILT_IN_RULES), rules->list,
                         rules->strings, &rules->places, MOST_PLACES, error))
        return NULL;

    gboolean skips_libraries = FALSE;
    for (guint i = 0; i < rules->list->len; i++) {
        const Rule *rule = rule_at(rules, i);
        skips_libraries |= rule->section == SECTION_NO_LIBRARY_RULES;
        if (rule->section == SECTION_NO_LIBRARY_RULES ||
            (skips_libraries && i >= rules->first_built_in && is_about_a_librarys_wait(rule)))
            continue;
        if (rule->method || rule->within)
            patterns_add(rules->by_method, rule->method ? rule->method : rule->within, i);
        else
            patterns_add(rules->by_pool, rule->pool, i);
    }
    return g_steal_pointer(&rules);
}

Rules *rules_ref(Rules *rules) {
    return g_atomic_rc_box_acquire(rules);
}

static void release_parts(gpointer data) {
    Rules *rules = data;
    g_array_unref(rules->list);
    g_string_chunk_free(rules->strings);
    patterns_free(rules->by_method);
    patterns_free(rules->by_pool);
    g_free(rules->frame_cache);
}

void rules_unref(Rules *rules) {
    g_atomic_rc_box_release_full(rules, release_parts);
}

const TextPlaces *rules_text_places(const Rules *rules) {
    return &rules->places;
}

guint64 rules_digest(const Rules *rules) {
    guint64 digest = hash_number(CLASSIFIER_VERSION, rules->only_app_packages);
    for (guint i = 0; i < rules->list->len; i++) {
        const Rule *rule = rule_at(rules, i);
        const char *texts[] = {rule->category, rule->method, rule->from, rule->within, rule->pool};
        digest = hash_number(hash_number(digest, rule->section), rule->activity);
        for (size_t j = 0; j < G_N_ELEMENTS(texts); j++)
            digest = hash_text(digest, texts[j]);
    }
    return digest;
}
