#include "jvm/discovery/naming.h"

#include <string.h>

/* Kubernetes makes its suffixes of these characters, so that they spell no words. */
#define HASH_CHARACTER "[bcdfghjklmnpqrstvwxz2456789]"
#define RANDOM_SUFFIX HASH_CHARACTER "{5}"

/* Of a Deployment or a CronJob; of a DaemonSet or a Job, which may be indexed; of a StatefulSet. */
#define DEPLOYMENT_SUFFIX "-(?:" HASH_CHARACTER "{6,10}|[0-9a-f]{8,10})-[a-z0-9]{5}"
#define ORDINAL "(?:-\\d{8})?-\\d{1,4}" /* an indexed CronJob has its time before the index */
#define POD_NAME "^(.+?)(?:" DEPLOYMENT_SUFFIX "|(?:" ORDINAL ")?-" RANDOM_SUFFIX "|" ORDINAL ")?$"

/* Kubernetes cuts a name to 58 characters before it adds the last five. That may leave a part of a
 * Deployment's hash, which has only these characters, or of a CronJob's time. */
#define CUT_POD_NAME "^(?=.{57}[^-]" RANDOM_SUFFIX "$)(.+?)(?:-[4-9bcdf]{1,10}|-\\d{1,8})?.{5}$"

/* Many unrelated programs have these names. */
#define GENERIC_NAME                                                                               \
    "^(?:app|application|main|server|service|root|run|runner|quarkus-run|.*\\.\\w*Launcher)$"

/* Without the version, which would start a new history at each release. */
#define ARCHIVE_NAME "^(.+?)(?:[-_]v?\\d+\\.\\d.*)?\\.(?:[jw]ar|java)$"

/* The first group of the pattern's first match, or NULL. */
static char *extract(const char *pattern, const char *text) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* systemd keeps its own hierarchy in version 1, and uses the only one in version 2. */
static char *systemd_cgroup(const BrokerFacts *facts) {
    return extract(":name=systemd:(.*)", facts->cgroups) ?: extract("^0::(.*)", facts->cgroups);
}

static char *variable(const BrokerFacts *facts, Variable which) {
    g_autofree char *value = g_strstrip(g_strdup(facts->variables[which]));
    return *value ? g_steal_pointer(&value) : NULL;
}

/* The last of these options counts. */
#define PROPERTY(name) "(?s:.*)^-D" name "="

static char *service_attribute(const char *escaped) {
    g_autofree char *name = escaped ? g_uri_unescape_string(escaped, NULL) : NULL;
    return name && *g_strstrip(name) ? g_utf8_make_valid(name, -1) : NULL;
}

void naming_locate(JvmInfo *info, const BrokerFacts *facts) {
    gboolean is_kubernetes = strstr(facts->cgroups, "kubepods") != NULL;
    g_autofree char *cgroup = systemd_cgroup(facts);
    info->unit = extract("^.*/(?!user@)([^/]+\\.service)(?:/|$)", cgroup);
    info->container = extract("^.*[/:-]([0-9a-f]{12})[0-9a-f]{52}(?:\\.scope|/|$)", facts->cgroups)
                          ?: extract("/(?:lxc\\.payload\\.|lxc/|machine-|systemd-nspawn@)"
                                     "([^/\n]+?)(?:\\.scope|\\.service)?(?:/|$)",
                                     facts->cgroups);
    if (is_kubernetes || *facts->variables[VARIABLE_KUBERNETES_SERVICE_HOST])
        info->pod = variable(facts, VARIABLE_POD_NAME)
                        ?: facts->has_host_network ? NULL
                                                   : variable(facts, VARIABLE_HOSTNAME);
}

static char *system_unit(const JvmInfo *info, const BrokerFacts *facts) {
    g_autofree char *cgroup = systemd_cgroup(facts);
    if (info->container || facts->in_pid_namespace || !cgroup || strstr(cgroup, "/user.slice/"))
        return NULL;
    return extract("^(.+)\\.service$", info->unit);
}

/* In the order in which OpenTelemetry and Spring choose among their own. */
static char *declared_name(const JvmInfo *info, const BrokerFacts *facts) {
    g_autofree char *attribute =
        extract(PROPERTY("otel\\.resource\\.attributes") "(?:.*,)? *service\\.name=([^,\n]+)",
                info->flags)
            ?: variable(facts, VARIABLE_OTEL_SERVICE_ATTRIBUTE);
    char *name = extract(PROPERTY("otel\\.service\\.name") "(.+)", info->flags);
    name = name ?: variable(facts, VARIABLE_OTEL_SERVICE_NAME);
    name = name ?: service_attribute(attribute);
    name = name ?: extract(" --spring\\.application\\.name=(\\S+)", info->command);
    name = name ?: extract(PROPERTY("spring\\.application\\.name") "(.+)", info->flags);
    return name ?: variable(facts, VARIABLE_SPRING_APPLICATION_NAME);
}

static gboolean is_generic(const char *name) {
    return g_regex_match_simple(GENERIC_NAME, name, G_REGEX_CASELESS, 0);
}

static char *jar_name(const JvmInfo *info, const char *manifest) {
    static const char *const KEYS[] = {"^Implementation-Title: (.{1,200})",
                                       "^Start-Class: (.{1,200})", "^Main-Class: (.{1,200})"};
    g_autofree char *name = extract(ARCHIVE_NAME, info->main_class);
    for (size_t i = 0; name && is_generic(name) && i < G_N_ELEMENTS(KEYS); i++) {
        g_autofree char *value = extract(KEYS[i], manifest);
        if (value && !is_generic(value))
            return g_steal_pointer(&value);
    }
    return g_steal_pointer(&name);
}

static char *in_namespace(const char *name, const BrokerFacts *facts) {
    g_autofree char *given = variable(facts, VARIABLE_POD_NAMESPACE);
    g_autofree char *space = extract("^([a-z0-9-]+)$", given ?: facts->pod_namespace);
    return space && !g_str_equal(space, "default") ? g_strconcat(space, "/", name, NULL)
                                                   : g_strdup(name);
}

char *naming_service(const JvmInfo *info, const BrokerFacts *facts, const char *manifest) {
    char *chosen = variable(facts, VARIABLE_JSTRATA_SERVICE);
    if (chosen)
        return chosen;
    g_autofree char *name = declared_name(info, facts);
    name = name ?: extract(CUT_POD_NAME, info->pod);
    name = name ?: extract(POD_NAME, info->pod);
    name = name ?: system_unit(info, facts);
    name = name ?: jar_name(info, manifest);
    name = name ?: g_strdup(info->main_class);
    return in_namespace(name ?: *facts->program ? facts->program : "unknown", facts);
}
