#include "model/command.h"

#include <string.h>

#include "model/secrets.h"

static const struct {
    const char *flag, *collector;
} COLLECTORS[] = {
    {"-XX:+UseG1GC", "G1"},
    {"-XX:+UseParallelGC", "Parallel"},
    {"-XX:+UseParallelOldGC", "Parallel"},
    {"-XX:+UseSerialGC", "Serial"},
    {"-XX:+UseConcMarkSweepGC", "CMS"},
    {"-XX:+UseZGC", "ZGC"},
    {"-XX:+UseShenandoahGC", "Shenandoah"},
    {"-XX:+UseEpsilonGC", "Epsilon"},
};

const char *jvm_collector_of_flags(const char *flags) {
    for (size_t i = 0; i < G_N_ELEMENTS(COLLECTORS); i++) {
        if (strstr(flags, COLLECTORS[i].flag))
            return COLLECTORS[i].collector;
    }
    return NULL;
}

static void replace(char **field, char *value) {
    g_free(*field);
    *field = value;
}

void jvm_info_set_options(JvmInfo *info, const char *const *options) {
    replace(&info->flags, secrets_mask(options, "\n"));
    const char *collector = jvm_collector_of_flags(info->flags);
    if (collector)
        replace(&info->collector, g_strdup(collector));
}

void jvm_info_set_main_class(JvmInfo *info, const char *word) {
    gboolean is_file = g_regex_match_simple("\\.([jw]ar|java)$", word, G_REGEX_RAW, 0);
    g_autofree char *name = is_file ? g_path_get_basename(word) : g_strdup(word);
    replace(&info->main_class, secrets_mask((const char *[]){name, NULL}, ""));
}

void jvm_info_set_command(JvmInfo *info, const char *const *words) {
    if (!words[0] || !*words[0])
        return;
    replace(&info->command, secrets_mask(words, " "));
    jvm_info_set_main_class(info, words[0]);
}

char **jvm_split_options(const char *record) {
    g_autofree char *valid = g_strstrip(g_utf8_make_valid(record, -1));
    return g_regex_split_simple("(?<! ) ++(?=-)", valid, G_REGEX_RAW, 0);
}

/* A value may have had spaces in it, so a secret is masked up to the next flag. */
static char **split_command(const char *record) {
    g_autofree char *valid = g_strstrip(g_utf8_make_valid(record, -1));
    g_auto(GStrv) parts = g_strsplit(valid, " ", 2);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (parts[0])
        g_strv_builder_add(words, parts[0]);
    g_auto(GStrv) arguments = jvm_split_options(parts[0] && parts[1] ? parts[1] : "");
    for (char **argument = arguments; *argument; argument++) {
        gboolean has_value = (*argument)[strcspn(*argument, " =:")] == ' ' && **argument == '-';
        g_auto(GStrv) pair = g_strsplit(*argument, " ", has_value ? 2 : 1);
        for (char **word = pair; *word; word++)
            g_strv_builder_add(words, *word);
    }
    return g_strv_builder_end(words);
}

void jvm_info_set_arguments(JvmInfo *info, const char *options, const char *command) {
    if (options) {
        g_auto(GStrv) words = jvm_split_options(options);
        jvm_info_set_options(info, (const char *const *)words);
    }
    if (command) {
        g_auto(GStrv) words = split_command(command);
        jvm_info_set_command(info, (const char *const *)words);
    }
}
