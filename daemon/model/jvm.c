#include "model/jvm.h"

#include <string.h>

static const size_t STRINGS[] = {
    offsetof(JvmInfo, identity),     offsetof(JvmInfo, service), offsetof(JvmInfo, host),
    offsetof(JvmInfo, java_version), offsetof(JvmInfo, vm_name), offsetof(JvmInfo, main_class),
    offsetof(JvmInfo, user),         offsetof(JvmInfo, unit),    offsetof(JvmInfo, container),
    offsetof(JvmInfo, pod),          offsetof(JvmInfo, flags),   offsetof(JvmInfo, collector),
    offsetof(JvmInfo, command),
};

JvmInfo *jvm_info_copy(const JvmInfo *info) {
    JvmInfo *copy = g_memdup2(info, sizeof *info);
    for (size_t i = 0; i < G_N_ELEMENTS(STRINGS); i++) {
        char **string = G_STRUCT_MEMBER_P(copy, STRINGS[i]);
        *string = g_strdup(*string);
    }
    return copy;
}

void jvm_info_free(JvmInfo *info) {
    for (size_t i = 0; i < G_N_ELEMENTS(STRINGS); i++)
        g_free(G_STRUCT_MEMBER(char *, info, STRINGS[i]));
    g_free(info);
}

const char *jvm_info_option(const JvmInfo *info, const char *prefix) {
    const char *found = info->flags ? g_strrstr(info->flags, prefix) : NULL;
    return found && (found == info->flags || found[-1] == '\n') ? found + strlen(prefix) : NULL;
}
