/* The objects that a thread has locked, from the references in its frames and its lock stack. */
#pragma once

#include "attach/reader/threads/thread.h"

/* 0 if it cannot be known which object the reference means. */
Address locked_in_frame(Vm *vm, const Thread *thread, const FrameMonitor *monitor);

bool locked_on_lock_stack(Vm *vm, const Thread *thread, Address object);
