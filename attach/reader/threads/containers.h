/* Finds virtual threads, in the sets by which the JDK keeps track of them. */
#pragma once

#include "attach/reader/hotspot/objects.h"

/* The objects of all virtual threads or, if there are more than `most`, of at most about that many.
 * Each thread then has the same chance, of one in *one_in, and `random` says which are taken. */
GArray *containers_choose_threads(Vm *vm, uint32_t most, uint32_t random, uint32_t *one_in);
