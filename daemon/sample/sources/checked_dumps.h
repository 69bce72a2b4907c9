/* Thread dumps that memory is checked against. Where a dump cannot see a running thread's real
 * stack, that comes from memory. With source = memory it is available only when a check is due. */
#pragma once

#include "sample/sources/memory.h"

/* Takes over `thread_dumps`. The client must outlast the source. */
Source *checked_dumps_new(Source *thread_dumps, MemoryClient *client);
