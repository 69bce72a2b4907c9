/* The way to the broker's worker, which opens what the reader may not. */
#pragma once

#include "attach/broker/reader_protocol.h"

/* Gives the descriptor, or -1. */
int worker_ask(WorkerRequestKind kind, uint64_t number, WorkerAnswer *answer);
