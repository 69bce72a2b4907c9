/* The symbols that a loaded library exports. They are read from memory, because an upgrade may have
 * replaced its file. */
#pragma once

#include "attach/reader/hotspot/memory.h"

/* Name to address, of those whose names begin with `prefix`. */
GHashTable *exports_read(Memory *memory, Address library, const char *prefix);
