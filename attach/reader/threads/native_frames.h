/* The C and kernel frames of threads that sleep in a native method. */
#pragma once

#include "attach/reader/threads/sample.h"

/* Sets native_stack of some of the threads that lack it. */
void native_frames_read(Sample *sample);
