#pragma once

#include <glib.h>

/* One JVM process. The strings are owned, valid UTF-8, and NULL when unknown. */
typedef struct {
    /* Equal for one process and no other: boot id, pid and start time of a live JVM, or what an
     * import can tell of it. Never NULL, like `service`. */
    char *identity;
    char *service;
    gboolean imported; /* imports never expire by age */
    char *host;
    int pid; /* 0 when unknown */
    gint64 started_ms;
    char *java_version;
    char *vm_name;
    char *main_class;
    char *user;
    char *unit;
    char *container;
    char *pod;
    char *collector; /* "G1", "Parallel", "Serial", "CMS", "ZGC", "Shenandoah", "Epsilon" */
    char *flags;     /* the JVM's options, one a line, with secrets masked */
    char *command;   /* the main class or jar and its arguments, with secrets masked */
} JvmInfo;

JvmInfo *jvm_info_copy(const JvmInfo *info);
void jvm_info_free(JvmInfo *info);

/* What follows the last option that begins with `prefix`, later options included; or NULL. */
const char *jvm_info_option(const JvmInfo *info, const char *prefix);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(JvmInfo, jvm_info_free)
