#pragma once

#include <glib.h>

gboolean command_heap_analyze(int argc, char **argv, GError **error);
