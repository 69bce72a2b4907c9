#include "config/settings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "config/key_file.h"
#include "config/keys.h"
#include "util/error.h"

#define SYSTEM_FILE SYSCONFDIR "/jstrata/jstrata.conf"

static void clear_keys(gpointer owner, gboolean per_service) {
    for (const Key *key = KEYS; key->name; key++) {
        if (key_is_per_service(key) == per_service)
            key_clear(key, owner);
    }
}

static void set_initial_values(gpointer owner, gboolean per_service) {
    for (const Key *key = KEYS; key->name; key++) {
        if (key_is_per_service(key) == per_service)
            key_set(key, owner, key->initial, NULL, NULL);
    }
}

static void free_service(gpointer data) {
    ServiceSettings *service = data;
    clear_keys(service, TRUE);
    g_free(service->name);
    g_free(service);
}

static void clear_settings(gpointer data) {
    Settings *settings = data;
    clear_keys(settings, FALSE);
    clear_keys(&settings->defaults, TRUE);
    g_ptr_array_unref(settings->services);
    g_free(settings->path);
}

Settings *settings_ref(Settings *settings) {
    return g_atomic_rc_box_acquire(settings);
}

void settings_unref(Settings *settings) {
    g_atomic_rc_box_release_full(settings, clear_settings);
}

static ServiceSettings *find_service(const Settings *settings, const char *name) {
    for (guint i = 0; i < settings->services->len; i++) {
        ServiceSettings *service = settings->services->pdata[i];
        if (g_strcmp0(service->name, name) == 0)
            return service;
    }
    return NULL;
}

const ServiceSettings *settings_for_service(const Settings *settings, const char *service) {
    return find_service(settings, service) ?: &settings->defaults;
}

ServiceSettings *settings_add_service(Settings *settings, const char *name) {
    ServiceSettings *service = g_new0(ServiceSettings, 1);
    service->name = g_strdup(name);
    set_initial_values(service, TRUE);
    g_ptr_array_add(settings->services, service);
    return service;
}

/* In any section if that is NULL. */
static const Key *find_key(const char *section, const char *name) {
    for (const Key *key = KEYS; key->name; key++) {
        if ((!section || g_str_equal(key->section, section)) &&
            (!name || g_str_equal(key->name, name)))
            return key;
    }
    return NULL;
}

/* The NAME of a [service NAME] or [service "NAME"] section, or NULL for another. Free it. */
static char *service_of(const char *section) {
    if (!g_str_has_prefix(section, SECTION_SERVICE " "))
        return NULL;
    char *name = g_strdup(section + strlen(SECTION_SERVICE));
    return g_strstrip(g_strdelimit(name, "\"", ' '));
}

static gboolean open_section(Settings *settings, const char *section, GError **error) {
    g_autofree char *name = service_of(section);
    if (name && *name) {
        if (!find_service(settings, name))
            settings_add_service(settings, name);
        return TRUE;
    }
    if (find_key(section, NULL) && !g_str_equal(section, SECTION_SERVICE))
        return TRUE;
    return fail(error, ERROR_REFUSED,
                "unknown section [%s]: use [daemon], [http], [store], [alerts], [clickhouse], "
                "[defaults] or [service NAME]",
                section);
}

static const Key *key_of_line(const KeyLine *line, gboolean in_service, GError **error) {
    const Key *key = find_key(in_service ? NULL : line->section, line->key);
    if (key && (!in_service || key_is_per_service(key)))
        return key;
    g_autofree char *spelling = g_strdelimit(g_ascii_strdown(line->key, -1), "_ ", '-');
    key = find_key(NULL, spelling);
    if (!key)
        return fail_null(error, ERROR_REFUSED,
                         "unknown key \"%s\"; man jstrata.conf lists the keys", line->key);
    return fail_null(error, ERROR_REFUSED, "unknown key \"%s\" here: write %s under [%s%s]",
                     line->key, key->name, key->section,
                     g_str_equal(key->section, SECTION_SERVICE) ? " NAME" : "");
}

/* Sets the key for the daemon, or for the defaults and every service. */
static gboolean set_everywhere(Settings *settings, const Key *key, const char *value,
                               const char *directory, GError **error) {
    if (!key_is_per_service(key))
        return key_set(key, settings, value, directory, error);
    if (!key_set(key, &settings->defaults, value, directory, error))
        return FALSE;
    for (guint i = 0; i < settings->services->len; i++)
        key_set(key, settings->services->pdata[i], value, directory, NULL);
    return TRUE;
}

static gboolean apply_key(Settings *settings, const KeyLine *line, ServiceSettings *service,
                          GHashTable *seen, GError **error) {
    const Key *key = key_of_line(line, service != NULL, error);
    if (!key)
        return FALSE;
    if (!g_hash_table_add(seen, g_strdup_printf("%p %p", (void *)service, (void *)key)))
        return fail(error, ERROR_REFUSED, "%s is set twice in [%s]; keep one", key->name,
                    line->section);
    g_autofree char *directory = g_path_get_dirname(settings->path);
    g_autoptr(GError) cause = NULL;
    if (service ? key_set(key, service, line->value, directory, &cause)
                : set_everywhere(settings, key, line->value, directory, &cause))
        return TRUE;
    return fail(error, ERROR_REFUSED, "%s: %s", key->name, cause->message);
}

/* In this order, a service's keys win over the defaults wherever the sections stand. */
typedef enum { PASS_SECTIONS, PASS_COMMON_KEYS, PASS_SERVICE_KEYS, PASS_COUNT } Pass;

static gboolean apply_line(Settings *settings, const KeyLine *line, Pass pass, GHashTable *seen,
                           GError **error) {
    if (!line->key)
        return pass != PASS_SECTIONS || open_section(settings, line->section, error);
    g_autofree char *name = service_of(line->section);
    if (pass != (name ? PASS_SERVICE_KEYS : PASS_COMMON_KEYS))
        return TRUE;
    return apply_key(settings, line, name ? find_service(settings, name) : NULL, seen, error);
}

static gboolean apply_file(Settings *settings, GError **error) {
    g_autoptr(GArray) lines = key_file_read(settings->path, error);
    if (!lines)
        return FALSE;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        for (guint i = 0; i < lines->len; i++) {
            const KeyLine *line = &g_array_index(lines, KeyLine, i);
            if (!apply_line(settings, line, pass, seen, error)) {
                g_prefix_error(error, "%s:%d: ", settings->path, line->line);
                return FALSE;
            }
        }
    }
    if (!settings->tls_certificate != !settings->tls_key)
        return fail(error, ERROR_REFUSED, "%s: set both tls-certificate and tls-key, or neither",
                    settings->path);
    return TRUE;
}

Settings *settings_new(void) {
    Settings *settings = g_atomic_rc_box_new0(Settings);
    settings->services = g_ptr_array_new_with_free_func(free_service);
    set_initial_values(settings, FALSE);
    set_initial_values(&settings->defaults, TRUE);
    return settings;
}

const char *settings_file(const Settings *settings) {
    return settings->path ? settings->path : SYSTEM_FILE;
}

Settings *settings_load(const char *path, GError **error) {
    g_autoptr(Settings) settings = settings_new();
    if (!path && (access(SYSTEM_FILE, F_OK) == 0 || errno != ENOENT))
        path = SYSTEM_FILE;
    settings->path = g_strdup(path);
    if (path && !apply_file(settings, error))
        return NULL;
    if (!settings->host_name)
        settings->host_name = g_utf8_make_valid(g_get_host_name(), -1);
    return g_steal_pointer(&settings);
}

gboolean settings_override(Settings *settings, const char *key, const char *value, GError **error) {
    if (!value || set_everywhere(settings, find_key(NULL, key), value, NULL, error))
        return TRUE;
    g_prefix_error(error, "--%s: ", key);
    return FALSE;
}
