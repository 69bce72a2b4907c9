/* Walks the C frames of a thread that sleeps in the kernel, up to its native Java method. */
#pragma once

#include "attach/reader/hotspot/x86_64.h"
#include "attach/reader/native/libraries.h"

enum { MOST_C_FRAMES = 48 };

/* `frame` has no fp, which the kernel does not tell. `top` is the sp of the native method. Gives
 * how many frames there are, innermost first. The last is "..." if the walk ended early. */
unsigned unwind(Vm *vm, Libraries *libraries, Registers frame, Address top,
                Frame *frames[MOST_C_FRAMES]);
