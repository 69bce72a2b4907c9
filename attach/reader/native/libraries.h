/* From a pc in a shared library to a frame with a name, and to the way out of that frame. */
#pragma once

#include "attach/reader/hotspot/methods.h"
#include "attach/reader/native/elf_file.h"

typedef struct {
    Frame *frame;
    UnwindRule rule;
    uint64_t code; /* the bytes before the pc, as another library may take this one's place */
} NativeSite;

typedef struct Libraries Libraries;

Libraries *libraries_new(Vm *vm);
void libraries_free(Libraries *libraries);

/* For a return address, or the place after a system call. NULL if no file is mapped there. It lasts
 * until the next call. */
const NativeSite *libraries_site(Libraries *libraries, Address pc);

/* After each sample, so that the files' pages do not stay in the reader's memory. */
void libraries_close_files(Libraries *libraries);

size_t libraries_bytes(const Libraries *libraries);

/* For when the frames are freed. */
void libraries_forget(Libraries *libraries);
