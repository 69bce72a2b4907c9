/* From a Method and a position in its bytecodes to a frame with a name and a line. */
#pragma once

#include "attach/reader/hotspot/vm.h"

typedef enum {
    ROLE_NONE,
    ROLE_INITIALISER,        /* <clinit> */
    ROLE_CONTINUATION_ENTRY, /* between a carrier's frames and its virtual thread's */
    ROLE_CONTINUATION_START, /* a virtual thread's first frame */
} FrameRole;

/* There is one for each content, and it lasts until methods_forget_frames(). */
typedef struct {
    const char *method, *file; /* file may be "" */
    int32_t line;
    FrameRole role;
    Address class;   /* where the class was when this was last looked up */
    uint32_t number; /* by which jstrata knows it, or 0 */
} Frame;

typedef struct Methods Methods;

Methods *methods_new(void);
void methods_free(Methods *methods);

/* A Method's address can come to mean another, so each sample reads those that it needs anew. */
void methods_begin_sample(Methods *methods);

size_t methods_frame_bytes(const Methods *methods);
void methods_forget_frames(Methods *methods);

enum { BCI_UNKNOWN = -1 };

/* These give NULL on failure. An interpreter's `bcp` must lie in the method. */
Frame *method_frame(Vm *vm, Address method, int64_t bci);
Frame *method_frame_at_bcp(Vm *vm, Address method, Address bcp);

/* Which local holds an argument. Index 0 is `this`. -1 if that argument is no reference. */
int method_argument_slot(Vm *vm, Address method, unsigned index);

/* A frame of C or of the kernel. */
Frame *method_native_frame(Vm *vm, const char *function, const char *library);
