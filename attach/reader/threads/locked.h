/* The objects that a thread has locked, from the references in its frames and its lock stack. */
#pragma once

#include "attach/reader/threads/thread.h"

/* 0 if it cannot be known which object the reference means. */
Address locked_in_frame(Vm *vm, const Thread *thread, const FrameMonitor *monitor);

/* Ask after reading the object: ZGC may have moved it meanwhile, and put another in its place. */
bool locked_has_stayed(Vm *vm, const Thread *thread, const FrameMonitor *monitor, Address object);

bool locked_on_lock_stack(Vm *vm, const Thread *thread, Address object);
