/* From a pc to the generated code that holds it, and to the Java methods that are active there. */
#pragma once

#include "attach/reader/hotspot/scopes.h"

typedef enum {
    BLOB_STUB,
    BLOB_CONTINUATION_STUBS, /* a frame returns here when its caller's frame is in the heap */
    BLOB_COMPILED_METHOD,
    BLOB_NATIVE_WRAPPER,
} BlobKind;

typedef struct {
    BlobKind kind;
    uint32_t frame_bytes;
    Address frame_complete; /* the end of the code that builds the frame */
    Address method;
    Address deopt_handlers[2];
    uint32_t original_pc_offset; /* in the frame: the pc that deoptimisation has replaced */
    DebugInfo debug;
} Blob;

typedef struct CodeCache CodeCache;

CodeCache *code_cache_new(void);
void code_cache_free(CodeCache *cache);

/* Code is freed, and its place used again. So each sample checks the code that it meets. */
void code_cache_begin_sample(CodeCache *cache);

size_t code_cache_bytes(const CodeCache *cache);
void code_cache_forget(CodeCache *cache);

bool code_contains(const Vm *vm, Address pc);

/* These give NULL on failure. The result lasts for the sample. */
const Blob *code_blob(Vm *vm, Address pc);

/* For a return address or a safepoint, in a compiled method or a native wrapper. */
const Site *code_site(Vm *vm, Address pc);

/* For any pc there. Its frames are those of the next site, which is the best evidence. */
const Site *code_site_near(Vm *vm, Address pc);
