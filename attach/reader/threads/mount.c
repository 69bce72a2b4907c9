#include "attach/reader/threads/mount.h"

#include "attach/reader/threads/facts.h"

enum { CARRIER_BYTES = 16 * 1024 };

static void read_chunk(Sample *sample, Thread *carrier, Mount *mount) {
    Vm *vm = sample->vm;
    memory_refresh(&vm->memory);
    mount->thread = facts_mounted_object(sample, carrier);
    mount->chunk = object_get(vm, mount->thread, "cont.tail");
    mount->sp = object_get(vm, mount->chunk, "sp");
}

static void copy_oldest_frames(Vm *vm, const Thread *carrier, Mount *mount) {
    mount->oldest = (Range){carrier->stack_range.end - CARRIER_BYTES, carrier->stack_range.end};
    mount->bytes = g_malloc(CARRIER_BYTES);
    memory_copy(&vm->memory, mount->oldest.start, mount->bytes, CARRIER_BYTES);
}

Mount mount_read(Sample *sample, Thread *carrier) {
    Mount mount = {0};
    if (facts_mounted_object(sample, carrier)) {
        copy_oldest_frames(sample->vm, carrier, &mount);
        read_chunk(sample, carrier, &mount);
    }
    if (!vm_is_ok(sample->vm))
        mount_clear(&mount);
    return mount;
}

/* A thread may leave and come back to the same carrier, at the same depth, within microseconds. But
 * the scheduler makes a new task for each turn, and the carrier's own frames refer to that. */
bool mount_is_unchanged(Sample *sample, Thread *carrier, const Mount *mount, Address reached) {
    Address start = sample->walk->is_carrier ? sample->walk->carrier_sp : reached;
    if (!mount->thread || start > reached)
        return false;
    g_auto(Mount) now = {0};
    read_chunk(sample, carrier, &now);
    copy_oldest_frames(sample->vm, carrier, &now);
    start = CLAMP(start, now.oldest.start, now.oldest.end) - now.oldest.start;
    size_t end = CLAMP(reached, now.oldest.start, now.oldest.end) - now.oldest.start;
    return vm_is_ok(sample->vm) && now.thread == mount->thread && now.chunk == mount->chunk &&
           now.sp == mount->sp && memcmp(now.bytes + start, mount->bytes + start, end - start) == 0;
}

void mount_clear(Mount *mount) {
    g_free(mount->bytes);
    *mount = (Mount){0};
}
