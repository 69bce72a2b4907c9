#pragma once

#include "attach/reader/hotspot/vm.h"

/* The addresses of the JVM's JavaThreads, at most READER_THREADS. NULL if it cannot be read. */
GArray *thread_list_read(Vm *vm);
