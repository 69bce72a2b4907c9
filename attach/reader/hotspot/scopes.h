/* What the compiler has recorded of a place in its code: the methods that were inlined there, and
 * where their values are. */
#pragma once

#include "attach/reader/hotspot/methods.h"

/* The parts of one compiled method. */
typedef struct {
    Address code;
    Range pcs; /* PcDescs, sorted by their offsets in the code */
    Address scopes, metadata, oops;
} DebugInfo;

typedef enum {
    PLACE_UNKNOWN, /* not an object, never allocated, or in a register that is not saved */
    PLACE_FRAME,
    PLACE_FRAME_POINTER, /* compiled code may keep a value in that register, across calls */
    PLACE_CONSTANT,
} PlaceKind;

/* Where a compiled frame has a reference. */
typedef struct {
    PlaceKind kind;
    bool is_narrow;
    uint64_t at; /* an offset from the frame's sp, or a constant's address */
} Place;

typedef struct {
    Place object;
    unsigned depth; /* which of the site's frames has locked it */
} SiteMonitor;

/* One block of memory. Frames are innermost first, and monitors newest first. */
typedef struct {
    bool is_exact;
    unsigned frame_count, monitor_count;
    SiteMonitor *monitors;
    Frame *frames[];
} Site;

/* The site at `pc`, or else the next one. These give NULL on failure. */
Site *site_read(Vm *vm, const DebugInfo *debug, Address method, Address pc);
Site *site_of_native_method(Vm *vm, Address method);

typedef struct {
    Address method;
    Address locals; /* their descriptions, or 0 */
} Scope;

/* Of the frame that is `depth` callers up from the innermost one at `pc`. */
Scope site_scope(Vm *vm, const DebugInfo *debug, Address pc, unsigned depth);
Place scope_local(Vm *vm, const DebugInfo *debug, Scope scope, unsigned slot);

size_t site_bytes(const Site *site);
