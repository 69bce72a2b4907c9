/* How much memory an analysis may take. */
#pragma once

#include <glib.h>

/* What can be taken before the host, or a cgroup that we are in, runs short. */
guint64 memory_available(void);

/* For a dump of that size, unpacked, when the user names no limit. */
guint64 memory_default_limit(guint64 file_size);

guint64 memory_resident(void);
