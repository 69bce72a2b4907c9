/* Finds a process's cgroups from inside a cgroup namespace. */
#pragma once

#include "attach/broker/cgroups_mount.h"
#include "attach/broker/process.h"

/* Makes the paths in `facts.cgroups` start at the top of cgroups_mount(), where it can, and sets
 * `facts.cgroups_are_hidden`. */
void cgroups_locate(Process *process);

/* Where the hierarchy of a version 1 controller is mounted or, with "", that of version 2. */
void cgroups_hierarchy(const char *mount, const char *controller, char path[PATH_MAX]);
