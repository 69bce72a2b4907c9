/* The heap dumps among the paths of `open`. */
#pragma once

#include <glib.h>

/* Takes the heap dumps out of argv[1] and on, and starts a process for each. Call it before
 * privileges are dropped, so that those can become nobody. */
GPtrArray *opened_heap_dumps_take(int *argc, char **argv, GError **error);

/* Analyses each, stores its summary, prints its suspects, and leaves it open for the server.
 * Without a `service`, they are named after the first file. */
gboolean opened_heap_dumps_show(GPtrArray *dumps, const char *store_path, const char *service,
                                GError **error);
