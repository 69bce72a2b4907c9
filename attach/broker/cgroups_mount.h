/* Both sides use this. */
#pragma once

#include <unistd.h>

#define OWN_CGROUPS "/sys/fs/cgroup"
#define HOST_CGROUPS "/host/sys/fs/cgroup"

/* A container sees only its own cgroups, unless it is given the host's too. */
static inline const char *cgroups_mount(void) {
    return access(HOST_CGROUPS, F_OK) == 0 ? HOST_CGROUPS : OWN_CGROUPS;
}
