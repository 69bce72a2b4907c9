#include "attach/reader/hotspot/scopes.h"

#include <string.h>

#include "attach/reader/hotspot/x86_64.h"

enum { MOST_INLINED = 256, MOST_MONITORS = 64, MOST_SKIPPED = 64 };

typedef struct {
    Frame *frames[MOST_INLINED];
    SiteMonitor monitors[MOST_MONITORS];
    unsigned frame_count, monitor_count;
} Draft;

static size_t bytes_for(unsigned frame_count, unsigned monitor_count) {
    return sizeof(Site) + frame_count * sizeof(Frame *) + monitor_count * sizeof(SiteMonitor);
}

size_t site_bytes(const Site *site) {
    return bytes_for(site->frame_count, site->monitor_count);
}

static Site *finish(const Vm *vm, const Draft *draft, bool is_exact) {
    if (!vm_is_ok(vm))
        return NULL;
    Site *site = g_malloc(bytes_for(draft->frame_count, draft->monitor_count));
    *site = (Site){is_exact, draft->frame_count, draft->monitor_count,
                   (SiteMonitor *)(site->frames + draft->frame_count)};
    memcpy(site->frames, draft->frames, draft->frame_count * sizeof(Frame *));
    memcpy(site->monitors, draft->monitors, draft->monitor_count * sizeof(SiteMonitor));
    return site;
}

/* Its bits are, from the lowest: four for the type, one for "in a register", and the rest for the
 * register's number or for the offset in units of four bytes. */
static Place decode_location(const Vm *vm, uint32_t location) {
    uint32_t type = location & 0xf, number = location >> 5;
    bool is_narrow = type == vm_constant(vm, LOCATION_NARROW_OOP);
    if (!is_narrow && type != vm_constant(vm, LOCATION_OOP))
        return (Place){PLACE_UNKNOWN};
    if (!(location & 0x10))
        return (Place){PLACE_FRAME, is_narrow, (uint64_t)number * 4};
    return (Place){number == ARCH_FRAME_POINTER_REGISTER ? PLACE_FRAME_POINTER : PLACE_UNKNOWN,
                   is_narrow, 0};
}

/* A local, an expression or a monitor's object. Objects that were never allocated are described
 * elsewhere, and only named here. */
static Place read_value(Vm *vm, const DebugInfo *debug, Address *at) {
    enum { LOCATION, INT, OOP, LONG, DOUBLE, OBJECT_ID = 6, MARKER = 8 };
    uint32_t kind = vm_stream_number(vm, at);
    uint32_t operand = kind == MARKER ? 0 : vm_stream_number(vm, at);
    if (kind == LOCATION)
        return decode_location(vm, operand);
    if (kind == OOP && operand)
        return (Place){PLACE_CONSTANT, false, debug->oops + (operand - 1) * sizeof(Address)};
    if (kind == LONG || kind == DOUBLE)
        vm_stream_number(vm, at);
    else if (kind > DOUBLE && kind != OBJECT_ID && kind != MARKER)
        vm_fail(vm);
    return (Place){PLACE_UNKNOWN};
}

/* They are listed oldest first. */
static void read_monitors(Vm *vm, const DebugInfo *debug, Address at, Draft *draft) {
    unsigned first = draft->monitor_count;
    uint32_t count = vm_stream_number(vm, &at);
    for (uint32_t i = 0; i < MIN(count, MOST_MONITORS); i++) {
        vm_stream_number(vm, &at); /* where its BasicLock is */
        SiteMonitor monitor = {read_value(vm, debug, &at), draft->frame_count - 1};
        bool is_eliminated = vm_stream_byte(vm, &at);
        if (is_eliminated || !monitor.object.kind || draft->monitor_count == MOST_MONITORS)
            continue;
        memmove(draft->monitors + first + 1, draft->monitors + first,
                (draft->monitor_count++ - first) * sizeof monitor);
        draft->monitors[first] = monitor;
    }
}

static void read_scopes(Vm *vm, const DebugInfo *debug, uint32_t offset, Draft *draft) {
    while (offset && vm_is_ok(vm)) {
        Address at = debug->scopes + offset;
        uint32_t caller = vm_stream_number(vm, &at), method = vm_stream_number(vm, &at);
        uint32_t bci = vm_stream_number(vm, &at); /* counts from the entry of the method, -1 */
        vm_stream_number(vm, &at);                /* locals */
        vm_stream_number(vm, &at);                /* expressions */
        uint32_t monitors = vm_stream_number(vm, &at);
        if (draft->frame_count == MOST_INLINED) {
            vm_fail(vm);
            return;
        }
        Address slot = debug->metadata + (method - UINT64_C(1)) * sizeof slot;
        draft->frames[draft->frame_count++] =
            method_frame(vm, memory_word(&vm->memory, slot), MAX(bci, 1) - 1);
        if (monitors)
            read_monitors(vm, debug, debug->scopes + monitors, draft);
        offset = caller;
    }
}

/* The first PcDesc at or after the offset that has a scope; or 0. */
static Address find_pc_desc(Vm *vm, Range table, int64_t offset) {
    uint64_t size = vm_size(vm, TYPE_PC_DESC), count = (table.end - table.start) / size;
    uint64_t low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if ((int64_t)vm_get(vm, PC_DESC_PC, table.start + middle * size) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    for (uint64_t i = low; i < count && i - low < MOST_SKIPPED; i++) {
        if (vm_get(vm, PC_DESC_SCOPE, table.start + i * size))
            return table.start + i * size;
    }
    return 0;
}

Site *site_read(Vm *vm, const DebugInfo *debug, Address method, Address pc) {
    Draft draft;
    draft.frame_count = draft.monitor_count = 0;
    Address found = find_pc_desc(vm, debug->pcs, (int64_t)(pc - debug->code));
    bool is_exact = found && debug->code + vm_get(vm, PC_DESC_PC, found) == pc;
    if (found)
        read_scopes(vm, debug, vm_get(vm, PC_DESC_SCOPE, found), &draft);
    if (!draft.frame_count)
        draft.frames[draft.frame_count++] = method_frame(vm, method, BCI_UNKNOWN);
    return finish(vm, &draft, is_exact);
}

Scope site_scope(Vm *vm, const DebugInfo *debug, Address pc, unsigned depth) {
    Address found = find_pc_desc(vm, debug->pcs, (int64_t)(pc - debug->code)), at = 0;
    uint32_t offset = found ? vm_get(vm, PC_DESC_SCOPE, found) : 0;
    for (unsigned i = 0; i <= depth; i++) {
        if (!offset)
            return (Scope){0};
        at = debug->scopes + offset;
        offset = vm_stream_number(vm, &at);
    }
    Address slot = debug->metadata + (vm_stream_number(vm, &at) - UINT64_C(1)) * sizeof slot;
    vm_stream_number(vm, &at); /* bci */
    uint32_t locals = vm_stream_number(vm, &at);
    return (Scope){memory_word(&vm->memory, slot), locals ? debug->scopes + locals : 0};
}

Place scope_local(Vm *vm, const DebugInfo *debug, Scope scope, unsigned slot) {
    Place place = {PLACE_UNKNOWN};
    uint32_t count = scope.locals ? vm_stream_number(vm, &scope.locals) : 0;
    for (unsigned i = 0; i <= slot && slot < count; i++)
        place = read_value(vm, debug, &scope.locals);
    return place;
}

Site *site_of_native_method(Vm *vm, Address method) {
    return finish(vm, &(Draft){.frames = {method_frame(vm, method, 0)}, .frame_count = 1}, true);
}
