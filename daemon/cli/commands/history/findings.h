#pragma once

#include <glib.h>

/* Prints every finding of the store for people, or says that there is none. */
gboolean findings_print_all(const char *store_path, GError **error);
