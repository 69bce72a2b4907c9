/* Threads from a JVM's memory. The client must outlast these sources. */
#pragma once

#include "sample/sources/memory.h"

/* Platform threads, available only when that is as good as a dump. */
Source *memory_threads_new(MemoryClient *client);

/* The same for when no dump can be had: available also if running threads cannot be read. */
Source *memory_fallback_new(MemoryClient *client);

/* The virtual threads that are not mounted. */
Source *memory_virtual_threads_new(MemoryClient *client);
