/* A private copy of part of a stack, addressed as in the JVM. */
#pragma once

#include <string.h>

#include "attach/reader/hotspot/memory.h"

typedef struct {
    Address start;
    size_t size;
    const uint8_t *bytes;
    bool is_cut;     /* the stack goes on after the copy */
    bool was_missed; /* a word outside the copy was asked for */
    Address reached; /* the end of the highest word that was asked for */
} StackCopy;

static inline uint64_t stack_word(StackCopy *stack, Address address) {
    uint64_t word = 0, offset = address - stack->start;
    if (offset < stack->size && sizeof word <= stack->size - offset)
        memcpy(&word, stack->bytes + offset, sizeof word);
    else
        stack->was_missed = true;
    stack->reached = MAX(stack->reached, address + sizeof word);
    return word;
}
