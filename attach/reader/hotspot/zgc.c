#include "attach/reader/hotspot/zgc.h"

#include "attach/reader/hotspot/x86_64.h"

enum { GRANULE_SHIFT = 21, MOST_PROBES = 4096, MOST_SEARCHES = 8, YOUNG = 0, OLD = 1 };
enum { MOST_HEAP_BYTES = 64 * 1024, MOST_THREAD_BYTES = 4096 }; /* of the structures searched */

struct Zgc {
    /* Arrays with a pointer for each granule of the heap: to its ZForwarding or, on JDK 11, to its
     * ZPage. Only generational ZGC has the second. */
    Address maps[2];
    Address good_mask, bad_mask; /* of the JVM's variables */
    uint64_t offset_mask;
    VmField start, shift, length; /* of what a map points to */
    VmField page_type, entries;   /* JDK 11 */
    uint64_t forwarding_bytes;
    uint64_t watermark_at; /* where a JavaThread points to its StackWatermark; 0 until found */
    unsigned watermark_searches;
};

/* While JDK 21 had both kinds of ZGC, the older one's names began with X. In a name, @ is that. */
typedef struct {
    Vm *vm;
    const VmTables *tables;
    char letter;
} Names;

static char *spell(const Names *names, const char *name) {
    return g_strdelimit(g_strdup(name), "@", names->letter);
}

static VmField field(const Names *names, const char *name) {
    g_autofree char *spelt = spell(names, name);
    VmField found = vm_tables_field(names->tables, spelt);
    if (!found.size)
        vm_fail(names->vm);
    return found;
}

static VmField nested(const Names *names, const char *outer, const char *inner) {
    VmField found = field(names, inner);
    found.place += field(names, outer).place;
    return found;
}

static uint64_t get(const Names *names, const char *name, Address base) {
    return vm_field_read(&names->vm->memory, field(names, name), base);
}

static Address global(const Names *names, const char *name) {
    g_autofree char *member = g_strconcat("@GlobalsForVMStructs::_@", name, NULL);
    return get(names, member, get(names, "@GlobalsForVMStructs::_instance_p", 0));
}

/* The generations are not exported. Each has its id, two pointers that are known, and its table. */
static void find_generations(Zgc *zgc, const Names *names, Address heap) {
    Memory *memory = &names->vm->memory;
    Address allocator = heap + field(names, "ZHeap::_page_allocator").place;
    Address pages = heap + field(names, "ZHeap::_page_table").place;
    uint64_t size = vm_tables_size(names->tables, "ZHeap");
    for (Address at = heap + 8; at - heap + 16 < MIN(size, MOST_HEAP_BYTES); at += 8) {
        if (memory_word(memory, at) != allocator || memory_word(memory, at + 8) != pages)
            continue;
        uint64_t id = memory_number(memory, at - 8, 1);
        if (id == YOUNG || id == OLD)
            zgc->maps[id] = get(names, "ZGranuleMapForForwarding::_map", at + 16);
    }
    if (!zgc->maps[OLD])
        memory_fail(memory);
}

static void describe_pages(Zgc *zgc, const Names *names, Address heap) {
    zgc->maps[0] = get(names, "ZAddressRangeMapForPageTable::_map",
                       heap + nested(names, "ZHeap::_pagetable", "ZPageTable::_map").place);
    zgc->offset_mask = (UINT64_C(1) << 42) - 1;
    zgc->start = nested(names, "ZPage::_virtual", "ZVirtualMemory::_start");
    zgc->page_type = field(names, "ZPage::_type");
    zgc->entries = nested(names, "ZPage::_forwarding", "ZForwardingTable::_table");
    zgc->length = nested(names, "ZPage::_forwarding", "ZForwardingTable::_size");
}

static void describe_forwardings(Zgc *zgc, const Names *names, Address heap) {
    if (names->vm->flags.generational_zgc)
        find_generations(zgc, names, heap);
    else
        zgc->maps[0] = get(names, "@GranuleMapForForwarding::_map",
                           heap + field(names, "@Heap::_forwarding_table").place);
    zgc->offset_mask = memory_word(&names->vm->memory, global(names, "AddressOffsetMask"));
    zgc->start = nested(names, "@Forwarding::_virtual", "@VirtualMemory::_start");
    zgc->shift = field(names, "@Forwarding::_object_alignment_shift");
    zgc->length = nested(names, "@Forwarding::_entries", "@AttachedArrayForForwarding::_length");
    g_autofree char *type = spell(names, "@Forwarding");
    zgc->forwarding_bytes = vm_tables_size(names->tables, type);
}

Zgc *zgc_open(Vm *vm, const VmTables *tables) {
    bool is_generational = vm->flags.generational_zgc;
    Names names = {vm, tables, !is_generational && vm_tables_size(tables, "XHeap") ? 'X' : 'Z'};
    Address heap = vm->heap + field(&names, "@CollectedHeap::_heap").place;
    Zgc zgc = {0};
    if (vm_tables_size(tables, "ZForwarding"))
        describe_forwardings(&zgc, &names, heap);
    else
        describe_pages(&zgc, &names, heap);
    zgc.good_mask = global(&names, is_generational ? "PointerLoadGoodMask" : "AddressGoodMask");
    zgc.bad_mask = global(&names, is_generational ? "PointerLoadBadMask" : "AddressBadMask");
    return vm_is_ok(vm) && zgc.maps[0] ? g_memdup2(&zgc, sizeof zgc) : NULL;
}

/* Thomas Wang's hash, by which ZGC places its entries. */
static uint32_t hash_index(uint32_t key) {
    key = key * 32767 - 1;
    key = (key ^ key >> 12) * 5;
    key = (key ^ key >> 4) * 2057;
    return key ^ key >> 16;
}

/* An open hash table from an object's index in its page to its new offset in the heap. */
typedef struct {
    Address entries;
    uint64_t empty;
    unsigned alignment_shift, index_shift, offset_shift;
} ForwardingTable;

static ForwardingTable read_table(Vm *vm, Address holder) {
    static const unsigned ALIGNMENT_SHIFTS[] = {3, 12, 21}; /* small, medium and large pages */
    const Zgc *zgc = vm->zgc;
    if (!zgc->entries.size)
        return (ForwardingTable){.entries = holder + zgc->forwarding_bytes,
                                 .alignment_shift =
                                     vm_field_read(&vm->memory, zgc->shift, holder) % 64,
                                 .index_shift = 46,
                                 .offset_shift = 1};
    uint64_t type = vm_field_read(&vm->memory, zgc->page_type, holder);
    return (ForwardingTable){.entries = vm_field_read(&vm->memory, zgc->entries, holder),
                             .empty = UINT64_MAX,
                             .alignment_shift = ALIGNMENT_SHIFTS[MIN(type, 2)],
                             .index_shift = 42};
}

/* Whether the object has moved. If so, *offset becomes its new one. */
static bool forward(Vm *vm, Address map, uint64_t *offset) {
    Memory *memory = &vm->memory;
    Address holder = memory_word(memory, map + (*offset >> GRANULE_SHIFT) * sizeof holder);
    holder &= ~UINT64_C(1); /* JDK 11's mark on a page that is being emptied */
    if (!holder)
        return false;
    ForwardingTable table = read_table(vm, holder);
    uint64_t length = vm_field_read(memory, vm->zgc->length, holder);
    uint64_t index =
        (*offset - vm_field_read(memory, vm->zgc->start, holder)) >> table.alignment_shift;
    for (uint64_t probe = 0; table.entries && probe < MIN(length, MOST_PROBES); probe++) {
        uint64_t entry = memory_word(memory, table.entries + (hash_index(index) + probe) % length *
                                                                 sizeof entry);
        if (entry == table.empty || !vm_is_ok(vm))
            break;
        if (entry >> table.index_shift == index) {
            *offset = (entry & ((UINT64_C(1) << table.index_shift) - 1)) >> table.offset_shift;
            return true;
        }
    }
    return false;
}

static Address forward_address(Vm *vm, Address address, bool in_young, bool in_old) {
    const Zgc *zgc = vm->zgc;
    uint64_t offset = address & zgc->offset_mask;
    if (!(in_young && forward(vm, zgc->maps[YOUNG], &offset)) && in_old)
        forward(vm, zgc->maps[OLD], &offset);
    return (address & ~zgc->offset_mask) | offset;
}

Address zgc_resolve(Vm *vm, uint64_t pointer) {
    const Zgc *zgc = vm->zgc;
    uint64_t good = memory_word(&vm->memory, zgc->good_mask);
    if (vm->flags.generational_zgc) {
        ColouredPointer parts = arch_uncolour(pointer, good);
        return parts.address
                   ? forward_address(vm, parts.address, parts.missed_young, parts.missed_old)
                   : 0;
    }
    bool is_stale = pointer & memory_word(&vm->memory, zgc->bad_mask);
    return (forward_address(vm, pointer, is_stale, false) & zgc->offset_mask) | good;
}

Address zgc_resolve_on_stack(Vm *vm, uint64_t pointer) {
    return vm->flags.generational_zgc ? forward_address(vm, pointer, true, true)
                                      : zgc_resolve(vm, pointer);
}

/* A StackWatermark is not exported. Its state is a colour, and a bit for "all frames are done". */
typedef struct {
    Address vtable;
    uint32_t state;
    Address watermark, next, thread;
} Watermark;

static StackColour read_watermark(Vm *vm, Address thread, uint64_t at) {
    Watermark found;
    bool is_one =
        memory_copy(&vm->memory, memory_word(&vm->memory, thread + at), &found, sizeof found) &&
        found.thread == thread && !found.next && arch_colour(0, found.state >> 1);
    memory_begin(&vm->memory);
    return is_one ? (StackColour){found.state >> 1, found.state & 1 ? UINT64_MAX : found.watermark}
                  : (StackColour){0};
}

static uint64_t find_watermark(Vm *vm, Address thread) {
    uint64_t size = MIN(vm_size(vm, TYPE_THREAD), MOST_THREAD_BYTES);
    for (uint64_t at = sizeof at; at < size; at += sizeof at) {
        if (read_watermark(vm, thread, at).colour)
            return at;
    }
    return 0;
}

StackColour zgc_stack_colour(Vm *vm, Address thread) {
    Zgc *zgc = vm->zgc;
    if (!zgc || !vm->flags.generational_zgc || !vm_is_ok(vm))
        return (StackColour){0};
    if (!zgc->watermark_at && zgc->watermark_searches < MOST_SEARCHES) {
        zgc->watermark_searches++;
        zgc->watermark_at = find_watermark(vm, thread);
    }
    return zgc->watermark_at ? read_watermark(vm, thread, zgc->watermark_at) : (StackColour){0};
}
