#include "attach/broker/names.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NAMESPACE_FILE "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
#define HOST_NETWORK_HEADING "# Kubernetes-managed hosts file (host network)."

/* Build tools put the manifest first, at most after a launch script. */
enum { JAR_START_BYTES = 64 * 1024 };

/* The other attributes stay here. */
static void copy_service_attribute(BrokerFacts *facts, char *attributes) {
    for (char *pair; (pair = strsep(&attributes, ","));) {
        pair += strspn(pair, " ");
        if (starts_with(pair, "service.name="))
            FORMAT(facts->variables[VARIABLE_OTEL_SERVICE_ATTRIBUTE], "%s", strchr(pair, '=') + 1);
    }
}

static void copy_variables(Process *process) {
    static const char *const NAMES[VARIABLE_COUNT] = {
        [VARIABLE_JSTRATA_SERVICE] = "JSTRATA_SERVICE=",
        [VARIABLE_OTEL_SERVICE_NAME] = "OTEL_SERVICE_NAME=",
        [VARIABLE_OTEL_SERVICE_ATTRIBUTE] = "OTEL_RESOURCE_ATTRIBUTES=",
        [VARIABLE_SPRING_APPLICATION_NAME] = "SPRING_APPLICATION_NAME=",
        [VARIABLE_POD_NAME] = "POD_NAME=",
        [VARIABLE_POD_NAMESPACE] = "POD_NAMESPACE=",
        [VARIABLE_HOSTNAME] = "HOSTNAME=",
        [VARIABLE_KUBERNETES_SERVICE_HOST] = "KUBERNETES_SERVICE_HOST="};
    size_t length;
    char *text = read_whole(process->environment, &length);
    for (size_t at = 0, next; text && at < length; at = next) {
        next = at + strlen(text + at) + 1;
        for (int i = 0; i < VARIABLE_COUNT; i++) {
            if (!starts_with(text + at, NAMES[i]))
                continue;
            if (i == VARIABLE_OTEL_SERVICE_ATTRIBUTE)
                copy_service_attribute(&process->facts, text + at + strlen(NAMES[i]));
            else
                FORMAT(process->facts.variables[i], "%s", text + at + strlen(NAMES[i]));
        }
    }
    free(text);
}

static size_t read_start(const Process *process, const char *path, char *text, size_t size) {
    AUTO_CLOSE int fd = open_file_in_root(process->root, path);
    ssize_t length = read(fd, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    return length > 0 ? length : 0;
}

/* A pod without a service account's token still searches NAMESPACE.svc.CLUSTER first. */
static void copy_pod(Process *process) {
    BrokerFacts *facts = &process->facts;
    char text[4096];
    read_start(process, "/etc/hosts", text, sizeof text);
    facts->has_host_network = starts_with(text, HOST_NETWORK_HEADING);
    if (read_start(process, NAMESPACE_FILE, facts->pod_namespace, sizeof facts->pod_namespace))
        return;
    read_start(process, "/etc/resolv.conf", text, sizeof text);
    const char *domain = text_after(text, "search ");
    size_t length = strcspn(domain, ". \n");
    if (starts_with(domain + length, ".svc."))
        FORMAT(facts->pod_namespace, "%.*s", (int)length, domain);
}

static int copy_in_memory(const char *name, const char *bytes, size_t length) {
    int fd = length ? memfd_create(name, 0) : -1;
    if (fd >= 0 && write(fd, bytes, length) != (ssize_t)length)
        close_fd(&fd);
    return fd;
}

static int copy_jar_start(const Process *process, const char *name) {
    char path[2 * PATH_MAX], bytes[JAR_START_BYTES];
    FORMAT(path, "%s/%s", *name == '/' ? "" : process->working_path, name);
    return copy_in_memory("jar", bytes, read_start(process, path, bytes, sizeof bytes));
}

void names_copy(Process *process) {
    static const char JAR_OPTION[] = "\0-jar";
    copy_variables(process);
    copy_pod(process);
    AUTO_CLOSE int original = openat(process->proc, "cmdline", O_RDONLY);
    size_t length;
    char *words = read_whole(original, &length);
    if (!words)
        return;
    process->handles[HANDLE_COMMAND_LINE] = copy_in_memory("cmdline", words, length);
    const char *option = memmem(words, length, JAR_OPTION, sizeof JAR_OPTION);
    if (option)
        process->handles[HANDLE_JAR_START] = copy_jar_start(process, option + sizeof JAR_OPTION);
    free(words);
}
