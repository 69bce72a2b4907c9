#pragma once

#include <glib.h>

/* The manifest in the first bytes of a jar, with each of its keys on one line, or NULL. `fd` may be
 * -1. */
char *manifest_read(int fd);
