#pragma once

#include "attach/reader/threads/sample.h"

/* Finds the threads that wait for a class which another thread is initialising. */
void class_init_find_waits(Sample *sample);
