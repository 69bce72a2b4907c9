#include "attach/reader/hotspot/walk.h"

enum {
    MOST_STEPS = 4 * READER_FRAMES,
    MOST_NATIVE_FRAMES = 64,
    MOST_CHUNK_BYTES = 1024 * 1024,
    CHUNK_WAS_COLLECTED = 8, /* bits of StackChunk.flags */
    CHUNK_HAS_BITMAP = 16,
    /* A guess that has led through this many call sites is no accident. */
    CONVINCING_DEPTH = 8,
};

typedef struct {
    Vm *vm;
    StackCopy *stack;
    Walk *walk;
    ReferenceForm wide_form; /* of the references that frames do not compress */
} Walker;

typedef enum { STEP_ON, STEP_DONE, STEP_FAILED } Step;

static void reset(Walk *walk) {
    walk->depth = walk->monitor_count = walk->argument_count = 0;
    walk->is_truncated = walk->is_carrier = walk->has_read_heap = false;
}

static bool is_sound(const Walker *walker) {
    return vm_is_ok(walker->vm) && !walker->stack->was_missed;
}

static void add_frame(const Walker *walker, Frame *frame) {
    Walk *walk = walker->walk;
    if (!frame)
        vm_fail(walker->vm);
    else if (!walk->is_truncated)
        walk->frames[walk->depth++] = frame;
    walk->is_truncated = walk->depth >= walker->vm->flags.depth_limit;
}

static void add_monitor(Walk *walk, FrameMonitor monitor) {
    if (monitor.bits && monitor.depth < walk->depth && walk->monitor_count < READER_LOCKS)
        walk->monitors[walk->monitor_count++] = monitor;
}

static FrameMonitor read_place(const Walker *walker, Place place, Registers frame) {
    ReferenceForm form = place.is_narrow ? REFERENCE_ON_STACK_NARROW : walker->wide_form;
    if (place.kind == PLACE_FRAME_POINTER)
        return (FrameMonitor){.slot = frame.fp_slot, .bits = frame.fp, .form = form};
    if (place.kind == PLACE_FRAME)
        return (FrameMonitor){.slot = frame.sp + place.at,
                              .bits = stack_word(walker->stack, frame.sp + place.at),
                              .form = form};
    memory_refresh(&walker->vm->memory);
    return (FrameMonitor){.slot = place.at,
                          .bits = memory_word(&walker->vm->memory, place.at),
                          .form = REFERENCE_ON_STACK};
}

static unsigned wanted_arguments(const Walker *walker, unsigned depth) {
    const Walk *walk = walker->walk;
    return walk->wanted && depth < walk->depth && is_sound(walker)
               ? GPOINTER_TO_UINT(g_hash_table_lookup(walk->wanted, walk->frames[depth]->method))
               : 0;
}

static void add_argument(Walk *walk, unsigned depth, unsigned index, FrameMonitor reference) {
    reference.depth = depth;
    if (walk->argument_count < WALK_ARGUMENTS)
        walk->arguments[walk->argument_count++] =
            (FrameArgument){walk->frames[depth]->method, index, reference};
}

/* The collector keeps these current for as long as they hold references, needed or not. */
static void add_interpreted_arguments(const Walker *walker, InterpretedFrame frame,
                                      unsigned depth) {
    for (unsigned wanted = wanted_arguments(walker, depth); wanted; wanted &= wanted - 1) {
        unsigned index = __builtin_ctz(wanted);
        int slot = method_argument_slot(walker->vm, frame.method, index);
        Address at = frame.locals - slot * sizeof at;
        if (slot >= 0)
            add_argument(walker->walk, depth, index,
                         (FrameMonitor){at, stack_word(walker->stack, at), walker->wide_form, 0});
    }
}

static InterpretedFrame add_interpreted(const Walker *walker, Address fp) {
    Vm *vm = walker->vm;
    InterpretedFrame frame = arch_interpreted_frame(vm, walker->stack, fp);
    unsigned depth = walker->walk->depth;
    if (walker->stack->was_missed)
        return frame;
    add_frame(walker, method_frame_at_bcp(vm, frame.method, frame.bcp));
    add_interpreted_arguments(walker, frame, depth);
    uint64_t size = vm_size(vm, TYPE_OBJECT_LOCK),
             bytes = frame.monitors.end - frame.monitors.start;
    if (frame.monitors.start < walker->stack->start || bytes % size || bytes > walker->stack->size)
        vm_fail(vm);
    for (uint64_t i = 0; i < MIN(bytes / size, READER_LOCKS) && vm_is_ok(vm); i++) {
        Address slot = vm_at(vm, OBJECT_LOCK_OBJECT, frame.monitors.start + i * size);
        add_monitor(walker->walk, (FrameMonitor){slot, stack_word(walker->stack, slot),
                                                 walker->wide_form, depth});
    }
    return frame;
}

static void add_site_frames(const Walker *walker, const Site *site) {
    for (unsigned i = 0; site && i < site->frame_count; i++)
        add_frame(walker, site->frames[i]);
}

static Address original_pc(const Walker *walker, const Blob *blob, Registers frame) {
    bool is_deoptimised =
        blob->kind == BLOB_COMPILED_METHOD &&
        (frame.pc == blob->deopt_handlers[0] || frame.pc == blob->deopt_handlers[1]);
    return is_deoptimised ? stack_word(walker->stack, frame.sp + blob->original_pc_offset)
                          : frame.pc;
}

static const Site *find_site(const Walker *walker, const Blob *blob, Registers frame) {
    return code_site(walker->vm, original_pc(walker, blob, frame));
}

/* `first` is the depth of the site's innermost frame. */
static void add_compiled_arguments(const Walker *walker, Registers frame, unsigned first,
                                   unsigned depth) {
    Vm *vm = walker->vm;
    unsigned wanted = wanted_arguments(walker, depth);
    const Blob *blob = wanted ? code_blob(vm, frame.pc) : NULL;
    if (!blob || blob->kind != BLOB_COMPILED_METHOD)
        return;
    Scope scope = site_scope(vm, &blob->debug, original_pc(walker, blob, frame), depth - first);
    for (; wanted && scope.method; wanted &= wanted - 1) {
        unsigned index = __builtin_ctz(wanted);
        int slot = method_argument_slot(vm, scope.method, index);
        if (slot < 0)
            continue;
        Place place = scope_local(vm, &blob->debug, scope, slot);
        add_argument(walker->walk, depth, index,
                     place.kind ? read_place(walker, place, frame) : (FrameMonitor){0});
    }
}

static void add_site(const Walker *walker, const Site *site, Registers frame) {
    unsigned depth = walker->walk->depth;
    add_site_frames(walker, site);
    for (unsigned i = depth; i < walker->walk->depth; i++)
        add_compiled_arguments(walker, frame, depth, i);
    for (unsigned i = 0; site && i < site->monitor_count; i++) {
        FrameMonitor monitor = read_place(walker, site->monitors[i].object, frame);
        monitor.depth = depth + site->monitors[i].depth;
        add_monitor(walker->walk, monitor);
    }
}

static void add_chunk_frames(const Walker *walker, Address sp, Address end) {
    Vm *vm = walker->vm;
    Registers frame = arch_frame_at(walker->stack, sp);
    while (is_sound(walker) && !walker->walk->is_truncated) {
        sp = frame.sp;
        if (range_has(vm->interpreter, frame.pc)) {
            Address fp = arch_frozen_frame_pointer(frame);
            if (add_interpreted(walker, fp).locals + sizeof(Address) >= end)
                return;
            frame = arch_leave_interpreted(walker->stack, fp);
        } else {
            const Blob *blob = code_blob(vm, frame.pc);
            if (blob && blob->kind != BLOB_STUB)
                add_site(walker, find_site(walker, blob, frame), frame);
            if (!blob || sp + blob->frame_bytes + ARCH_LINK_BYTES >= end)
                return;
            frame = arch_frame_at(walker->stack, sp + blob->frame_bytes);
        }
        if (frame.sp <= sp)
            vm_fail(vm);
    }
}

/* A chunk's words follow its fields. Gives those that are in use. */
static Range chunk_words(Vm *vm, Address chunk) {
    Class *class = object_class(vm, chunk);
    if (!class)
        return (Range){0};
    Address start = chunk + (class->shape & ~7);
    uint64_t bottom = class_field(vm, class, "bottom").offset
                          ? object_get(vm, chunk, "bottom")
                          : object_get(vm, chunk, "size") - object_get(vm, chunk, "argsize");
    return (Range){start + object_get(vm, chunk, "sp") * sizeof start,
                   start + bottom * sizeof start};
}

/* Once a collector has visited a chunk, its references are written as others in the heap are. */
static ReferenceForm chunk_form(Vm *vm, Address chunk) {
    uint64_t sign = vm->zgc ? CHUNK_WAS_COLLECTED : CHUNK_HAS_BITMAP;
    return object_get(vm, chunk, "flags") & sign ? REFERENCE_IN_HEAP : REFERENCE_ON_STACK;
}

static void add_chunk(Vm *vm, Address chunk, Walk *walk) {
    Range words = chunk_words(vm, chunk);
    if (words.start >= words.end)
        return;
    StackCopy stack = {.start = words.start - ARCH_LINK_BYTES};
    stack.size = MIN(words.end - stack.start, MOST_CHUNK_BYTES);
    g_autofree uint8_t *bytes = g_malloc(2 * stack.size);
    stack.bytes = bytes;
    Walker walker = {vm, &stack, walk, chunk_form(vm, chunk)};
    memory_copy(&vm->memory, stack.start, bytes, stack.size);
    memory_refresh(&vm->memory);
    Range again = chunk_words(vm, chunk);
    if (memory_copy(&vm->memory, stack.start, bytes + stack.size, stack.size) &&
        again.start == words.start && memcmp(bytes, bytes + stack.size, stack.size) == 0)
        add_chunk_frames(&walker, words.start, words.end);
    else
        vm_fail(vm);
    if (stack.was_missed)
        vm_fail(vm);
}

static bool add_frozen_frames(Vm *vm, Walk *walk) {
    walk->has_read_heap = true;
    Address chunk = walk->stack_chunk;
    for (int i = 0; chunk && !walk->is_truncated && i < READER_FRAMES; i++) {
        add_chunk(vm, chunk, walk);
        chunk = object_get(vm, chunk, "parent");
    }
    bool is_whole = walk->depth && walk->frames[walk->depth - 1]->role == ROLE_CONTINUATION_START;
    return vm_is_ok(vm) && (is_whole || walk->is_truncated);
}

bool walk_frozen(Vm *vm, Walk *walk) {
    reset(walk);
    return add_frozen_frames(vm, walk);
}

static Registers read_saved_anchor(const Walker *walker, Address fp) {
    const Vm *vm = walker->vm;
    StackCopy *stack = walker->stack;
    Address anchor = vm_at(vm, CALL_WRAPPER_ANCHOR, arch_call_wrapper(stack, fp));
    Registers saved = {.pc = stack_word(stack, vm_at(vm, ANCHOR_PC, anchor)),
                       .sp = stack_word(stack, vm_at(vm, ANCHOR_SP, anchor)),
                       .fp = stack_word(stack, vm_at(vm, ANCHOR_FP, anchor))};
    return saved.sp ? arch_anchored_frame(stack, saved) : saved;
}

/* A virtual thread's oldest frame on the stack has the fp of the frame that has mounted it. */
static Step leave_virtual_thread(const Walker *walker, Registers *frame, bool has_frozen_frames) {
    Walk *walk = walker->walk;
    walk->is_carrier = true;
    if (has_frozen_frames && !walk->stack_chunk)
        walk->is_truncated = true;
    else if (has_frozen_frames && !add_frozen_frames(walker->vm, walk))
        return STEP_FAILED;
    *frame = arch_leave_by_frame_pointer(walker->stack, frame->fp);
    walk->carrier_sp = frame->sp;
    return STEP_ON;
}

static Step step(const Walker *walker, Registers *frame) {
    Vm *vm = walker->vm;
    if (frame->pc == vm->call_stub_return) {
        walker->walk->first_call = frame->fp;
        *frame = read_saved_anchor(walker, frame->fp);
        return frame->sp ? STEP_ON : STEP_DONE;
    }
    if (range_has(vm->interpreter, frame->pc)) {
        add_interpreted(walker, frame->fp);
        *frame = arch_leave_interpreted(walker->stack, frame->fp);
        return STEP_ON;
    }
    const Blob *blob = code_blob(vm, frame->pc);
    if (!blob)
        return STEP_FAILED;
    if (blob->kind == BLOB_CONTINUATION_STUBS)
        return leave_virtual_thread(walker, frame, true);
    const Site *site = blob->kind == BLOB_STUB ? NULL : find_site(walker, blob, *frame);
    if (site && site->frames[0]->role == ROLE_CONTINUATION_ENTRY)
        return leave_virtual_thread(walker, frame, false);
    add_site(walker, site, *frame);
    *frame = arch_frame_at(walker->stack, frame->sp + blob->frame_bytes);
    return STEP_ON;
}

static bool walk_from(const Walker *walker, Registers frame) {
    Walk *walk = walker->walk;
    for (int i = 0; i < MOST_STEPS && is_sound(walker); i++) {
        if (walk->is_truncated)
            return true;
        /* An interpreted frame's sp says little, as its callees take their arguments from it. */
        Address floor = range_has(walker->vm->interpreter, frame.pc) ? frame.fp : frame.sp;
        Step result = step(walker, &frame);
        if (result != STEP_ON && is_sound(walker))
            return result == STEP_DONE && walk->depth;
        if (frame.sp <= floor && is_sound(walker))
            return false;
    }
    const StackCopy *stack = walker->stack;
    walk->is_truncated = stack->is_cut && stack->reached > stack->start + stack->size &&
                         walk->depth >= CONVINCING_DEPTH && vm_is_ok(walker->vm);
    return walk->is_truncated;
}

static void begin(const Walker *walker) {
    reset(walker->walk);
    memory_begin(&walker->vm->memory);
    walker->stack->was_missed = false;
    walker->stack->reached = 0;
}

bool walk_anchored(Vm *vm, StackCopy *stack, Registers anchor, Walk *walk) {
    Walker walker = {vm, stack, walk, REFERENCE_ON_STACK};
    begin(&walker);
    return walk_from(&walker, arch_anchored_frame(stack, anchor));
}

/* The bcp that the frame has is that of its last call. The register has the present one, and if
 * that is not in the frame's method then the frame is a caller's, or only half built. */
static bool walk_from_interpreter(const Walker *walker, SampledRegisters registers) {
    Address method = arch_interpreted_frame(walker->vm, walker->stack, registers.fp).method;
    add_frame(walker, method_frame_at_bcp(walker->vm, method, registers.bcp));
    return walk_from(walker, arch_leave_interpreted(walker->stack, registers.fp));
}

/* The pc need be no call site: calls to short functions of the JVM, as for nanoTime(), are none. */
static bool walk_from_method(const Walker *walker, const Blob *blob, Registers frame) {
    Vm *vm = walker->vm;
    bool is_whole;
    Registers caller = arch_leave_interrupted(vm, walker->stack, blob, frame, &is_whole);
    const Site *site = code_site_near(vm, frame.pc);
    if (!site || site->frames[0]->role == ROLE_CONTINUATION_ENTRY)
        return false;
    if (is_whole)
        add_site_frames(walker, site);
    else if (blob->frame_bytes) /* what links a method handle to its target has no frame */
        add_frame(walker, method_frame(vm, blob->method,
                                       frame.pc < blob->frame_complete ? 0 : BCI_UNKNOWN));
    return walk_from(walker, caller);
}

static bool walk_from_guess(const Walker *walker, Registers frame) {
    Vm *vm = walker->vm;
    if (!code_contains(vm, frame.pc) || frame.pc == vm->call_stub_return)
        return false;
    begin(walker);
    if (range_has(vm->interpreter, frame.pc))
        return walk_from(walker, frame);
    const Blob *blob = code_blob(vm, frame.pc);
    const Site *site =
        blob && blob->kind == BLOB_COMPILED_METHOD ? code_site_near(vm, frame.pc) : NULL;
    if (!site || site->is_exact)
        return walk_from(walker, frame);
    add_site_frames(walker, site);
    return walk_from(walker, arch_frame_at(walker->stack, frame.sp + blob->frame_bytes));
}

/* Compiled code may leave the frame pointer as an older, interpreted frame has set it. To follow
 * that would skip the frames between. */
static bool is_interpreted_frame(const Walker *walker, Address fp) {
    if (!code_contains(walker->vm, arch_leave_by_frame_pointer(walker->stack, fp).pc))
        return false;
    begin(walker);
    add_interpreted(walker, fp);
    return is_sound(walker);
}

/* From a stub or from C. HotSpot and the JDK's libraries keep frame pointers. */
static bool walk_from_elsewhere(const Walker *walker, Registers frame) {
    for (int i = 0; i < ARCH_GUESSES; i++) {
        if (walk_from_guess(walker, arch_guess_caller(walker->vm, walker->stack, frame, i)))
            return true;
    }
    for (int i = 0; i < MOST_NATIVE_FRAMES && !is_interpreted_frame(walker, frame.fp); i++) {
        Registers caller = arch_leave_by_frame_pointer(walker->stack, frame.fp);
        if (walk_from_guess(walker, caller))
            return true;
        if (caller.fp <= frame.fp)
            break;
        frame = caller;
    }
    return false;
}

bool walk_interrupted(Vm *vm, StackCopy *stack, SampledRegisters registers, Walk *walk) {
    Walker walker = {vm, stack, walk, REFERENCE_ON_STACK};
    Registers frame = {.pc = registers.pc, .sp = registers.sp, .fp = registers.fp};
    begin(&walker);
    if (range_has(vm->interpreter, frame.pc))
        return walk_from_interpreter(&walker, registers);
    const Blob *blob = code_contains(vm, frame.pc) ? code_blob(vm, frame.pc) : NULL;
    if (blob && (blob->kind == BLOB_COMPILED_METHOD || blob->kind == BLOB_NATIVE_WRAPPER))
        return walk_from_method(&walker, blob, frame);
    return walk_from_elsewhere(&walker, frame);
}
