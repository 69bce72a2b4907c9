#include "jvm/discovery/candidate.h"

#include <string.h>
#include <unistd.h>

#include "jvm/broker/channel.h"
#include "jvm/discovery/launch.h"
#include "jvm/discovery/manifest.h"
#include "jvm/discovery/naming.h"
#include "model/command.h"
#include "util/clock.h"
#include "util/regex.h"
#include "util/user_name.h"

enum { LONGEST_COMMAND_LINE = 4 * 1024 * 1024 };
enum { START_TIMEOUT_MS = 30000, RETRY_MS = 50, QUESTION_TIMEOUT_MS = 2000 };

static void make_valid(char *text, gsize size) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_strlcpy(text, valid, size);
    const char *end;
    g_utf8_validate(text, -1, &end);
    text[end - text] = '\0';
}

static void make_facts_valid(BrokerFacts *facts) {
    make_valid(facts->java_version, sizeof facts->java_version);
    make_valid(facts->program, sizeof facts->program);
    make_valid(facts->pod_namespace, sizeof facts->pod_namespace);
    make_valid(facts->cgroups, sizeof facts->cgroups);
    for (int i = 0; i < VARIABLE_COUNT; i++)
        make_valid(facts->variables[i], sizeof facts->variables[i]);
}

static char **read_words(int fd) {
    gssize length = CLAMP(lseek(fd, 0, SEEK_END), 0, LONGEST_COMMAND_LINE);
    g_autofree char *bytes = g_malloc(length);
    length = pread(fd, bytes, length, 0);
    GPtrArray *words = g_ptr_array_new();
    for (gssize at = 0, size; at < length; at += size + 1) {
        size = (gssize)strnlen(bytes + at, length - at);
        g_ptr_array_add(words, g_utf8_make_valid(bytes + at, size));
    }
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

char *candidate_identity(int pid, guint64 start_ticks) {
    g_autofree char *boot_id = NULL;
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot_id, NULL, NULL);
    return g_strdup_printf("%s:%d:%" G_GUINT64_FORMAT, boot_id ? g_strstrip(boot_id) : "", pid,
                           start_ticks);
}

static void describe_jvm(Candidate *candidate, const char *const *argv) {
    JvmInfo *info = candidate->info;
    const BrokerFacts *facts = &candidate->facts;
    g_autoptr(PerfData) counters = perfdata_new();
    perfdata_read(counters, candidate->counters_fd);
    info->java_version = *facts->java_version ? g_strdup(facts->java_version) : NULL;
    info->vm_name = perfdata_text(counters, "java.property.java.vm.name");
    info->user = user_name(facts->uid);
    launch_describe(info, argv, g_str_equal(facts->program, "java"), counters);
    naming_locate(info, facts);
}

static Candidate *survey_once(Broker *broker, const Settings *settings, int pid) {
    Candidate *candidate = g_new0(Candidate, 1);
    BrokerFacts *facts = &candidate->facts;
    int handles[HANDLE_COUNT];
    BrokerAnswer answer = broker_survey(broker, pid, facts, handles);
    make_facts_valid(facts);
    candidate->surveyed = answer.obstacle;
    candidate->error_number = answer.error_number;
    candidate->exit_fd = handles[HANDLE_PIDFD];
    candidate->counters_fd = handles[HANDLE_COUNTERS];
    candidate->descriptors_fd = handles[HANDLE_DESCRIPTORS];
    candidate->watcher_fd = -1;
    g_auto(GStrv) argv = read_words(handles[HANDLE_COMMAND_LINE]);
    channel_close(&handles[HANDLE_COMMAND_LINE]);
    g_autofree char *manifest = manifest_read(handles[HANDLE_JAR_START]);
    channel_close(&handles[HANDLE_JAR_START]);
    candidate->command_line = g_strjoinv(" ", argv);

    JvmInfo *info = candidate->info = g_new0(JvmInfo, 1);
    info->identity = candidate_identity(pid, facts->start_ticks);
    info->host = g_strdup(settings->host_name);
    info->pid = pid;
    info->started_ms = clock_now_ms() - facts->age_ms;
    if (facts->is_java)
        describe_jvm(candidate, (const char *const *)argv);
    candidate->own_name =
        facts->is_java ? naming_service(info, facts, manifest) : g_strdup(facts->program);
    candidate_apply_settings(candidate, settings);
    return candidate;
}

gboolean candidate_is_settled(const Candidate *candidate) {
    return candidate->obstacle != OBSTACLE_STARTING && candidate->obstacle != OBSTACLE_NO_ANSWER;
}

Candidate *candidate_survey(Broker *broker, const Settings *settings, int pid, gint64 timeout_ms) {
    gint64 start_ms = clock_monotonic_ms();
    for (;;) {
        Candidate *candidate = survey_once(broker, settings, pid);
        gint64 waited_ms = clock_monotonic_ms() - start_ms;
        if (candidate_is_settled(candidate) || waited_ms >= timeout_ms)
            return candidate;
        candidate_free(candidate);
        g_usleep((RETRY_MS + waited_ms / 10) * 1000);
    }
}

Candidate *candidate_require(Broker *broker, const Settings *settings, int pid, GError **error) {
    g_autoptr(Candidate) candidate = candidate_survey(broker, settings, pid, START_TIMEOUT_MS);
    if (OBSTACLES[candidate->obstacle].verdict != VERDICT_NEVER && candidate->facts.start_ticks)
        return g_steal_pointer(&candidate);
    obstacle_fail(candidate->obstacle,
                  candidate->error_number ? g_strerror(candidate->error_number) : NULL, error);
    g_prefix_error(error, "pid %d: ", pid);
    return NULL;
}

typedef enum { NO_MATCH, MATCH, GAVE_UP } Match;

static Match match_text(const Candidate *candidate, const GRegex *regex, const char *text) {
    g_autoptr(GError) error = NULL;
    if (regex_matches(regex, text, &error))
        return MATCH;
    if (error)
        g_warning("cannot tell whether to sample pid %d: %s", candidate->info->pid, error->message);
    return error ? GAVE_UP : NO_MATCH;
}

static Match match_name_or_command(const Candidate *candidate, const GRegex *regex) {
    return match_text(candidate, regex, candidate->info->service)
               ?: match_text(candidate, regex, candidate->command_line);
}

gboolean candidate_matches(const Candidate *candidate, const GRegex *regex) {
    return match_name_or_command(candidate, regex) == MATCH;
}

static Match apply_name(Candidate *candidate, const Settings *settings) {
    const char *name = candidate->own_name;
    Match match = NO_MATCH;
    for (guint i = 0; i < settings->services->len && match == NO_MATCH; i++) {
        const ServiceSettings *section = settings->services->pdata[i];
        if (section->match)
            match = match_text(candidate, section->match, candidate->command_line);
        if (match == MATCH)
            name = section->name;
    }
    g_free(candidate->info->service);
    candidate->info->service = g_strdup(name);
    return match;
}

/* These keep a JVM from being attached to, but not from being read. */
static gboolean is_about_attach(Obstacle obstacle) {
    return obstacle == OBSTACLE_ATTACH_DISABLED || obstacle == OBSTACLE_FLAGS_UNREADABLE ||
           obstacle == OBSTACLE_NO_HANDLER || obstacle == OBSTACLE_CANNOT_REPAIR;
}

/* A regex that gives up may have been meant to protect this JVM, so it leaves the JVM out. */
void candidate_apply_settings(Candidate *candidate, const Settings *settings) {
    Match named = apply_name(candidate, settings);
    const ServiceSettings *service = settings_for_service(settings, candidate->info->service);
    candidate->allow_embedded = service->embedded;
    candidate->obstacle = candidate->facts.is_embedded && !service->embedded ? OBSTACLE_EMBEDDED
                                                                             : candidate->surveyed;
    if (service->source == SOURCE_CHOICE_MEMORY && is_about_attach(candidate->obstacle))
        candidate->obstacle = OBSTACLE_NONE;

    candidate->excluded_by = NULL;
    if (named == GAVE_UP)
        candidate->excluded_by = "match";
    else if (settings->include && !candidate_matches(candidate, settings->include))
        candidate->excluded_by = "include";
    else if (settings->exclude && match_name_or_command(candidate, settings->exclude) != NO_MATCH)
        candidate->excluded_by = "exclude";
    else if (!service->sample)
        candidate->excluded_by = "sample";
}

Target *candidate_target(const Candidate *candidate, Broker *broker) {
    return target_new(broker, candidate->info->pid, candidate->facts.start_ticks,
                      candidate->allow_embedded);
}

void candidate_watch_exit(Candidate *candidate, Broker *broker) {
    if (candidate->watcher_fd < 0)
        candidate->watcher_fd =
            broker_watch_exit(broker, candidate->info->pid, candidate->facts.start_ticks);
}

ExitFiles candidate_exit_files(const Candidate *candidate) {
    return broker_exit_files(candidate->watcher_fd);
}

static char *ask(Target *target, RequestKind kind) {
    g_autoptr(GString) reply = g_string_new(NULL);
    BrokerRequest order = {.kind = kind};
    if (!target_ask(target, &order, reply, QUESTION_TIMEOUT_MS, NULL))
        return NULL;
    return g_utf8_make_valid(reply->str, -1);
}

void candidate_complete(Candidate *candidate, Target *target) {
    JvmInfo *info = candidate->info;
    if (candidate->counters_fd >= 0)
        return;
    /* "OpenJDK 64-Bit Server VM version 17.0.15+6\nJDK 17.0.15\n" */
    g_autofree char *version = ask(target, REQUEST_VERSION);
    g_auto(GStrv) parts = g_regex_split_simple("^(.+) version .*\nJDK (\\S+)", version ?: "", 0, 0);
    if (g_strv_length(parts) >= 3) {
        info->vm_name = info->vm_name ?: g_strdup(parts[1]);
        /* JDK 8 calls itself 8.0_472 here, and 1.8.0_472 everywhere else. */
        info->java_version =
            info->java_version ?: g_strconcat(strchr(parts[2], '_') ? "1." : "", parts[2], NULL);
    }
    g_autofree char *flags = version && !info->collector ? ask(target, REQUEST_FLAGS) : NULL;
    /* Older JDKs print no flag for the collector that they fall back on. */
    if (flags && strstr(flags, "-XX:"))
        info->collector = g_strdup(jvm_collector_of_flags(flags) ?: "Serial");
}

void candidate_free(Candidate *candidate) {
    jvm_info_free(candidate->info);
    g_free(candidate->own_name);
    g_free(candidate->command_line);
    channel_close(&candidate->exit_fd);
    channel_close(&candidate->counters_fd);
    channel_close(&candidate->descriptors_fd);
    channel_close(&candidate->watcher_fd);
    g_free(candidate);
}
