/* The file of a shared library: the names of its functions, and how to leave their frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct ElfFile ElfFile;

/* It closes `fd`, which may be -1. NULL if that is no ELF file. */
ElfFile *elf_file_open(int fd);
void elf_file_close(ElfFile *file);

/* The address that the file gives to the code at this offset in it. The others take those. */
uint64_t elf_file_address(const ElfFile *file, uint64_t offset);

/* NULL if no symbol covers the address. It lasts as long as the file. */
const char *elf_file_function(const ElfFile *file, uint64_t address);

/* From the call frame information. The caller's sp is an offset from this frame's sp or fp. */
typedef struct {
    bool is_known, is_from_fp;
    int32_t caller_sp;
    int32_t saved_fp;       /* from the caller's sp; 0 if this function leaves fp as it is */
    int32_t lowest_saved;   /* the same of the last register that it has pushed */
    uint32_t into_function; /* the address, less the function's start */
} UnwindRule;

UnwindRule elf_file_rule(const ElfFile *file, uint64_t address);
