#include "attach/reader/hotspot/code.h"

#include <string.h>

enum { FREE_SEGMENT = 0xff, MOST_FRAME_WORDS = 1 << 20, OVERHEAD_BYTES = 48 };

/* What tells a blob from one that has taken its place. */
typedef struct {
    Address name;
    uint64_t size, compile_id;
} Identity;

typedef struct {
    Blob blob;
    Address address;
    Identity identity;
    uint64_t checked_in; /* the sample */
    bool is_gone;
} KnownBlob;

typedef struct {
    KnownBlob *blob;
    Site *site; /* NULL until it is asked for */
} KnownPc;

struct CodeCache {
    GPtrArray *owned;        /* all that the tables point to, or once did */
    GHashTable *blobs, *pcs; /* by address */
    uint64_t sample;
    size_t bytes;
};

CodeCache *code_cache_new(void) {
    CodeCache *cache = g_new0(CodeCache, 1);
    cache->owned = g_ptr_array_new_with_free_func(g_free);
    cache->blobs = g_hash_table_new(NULL, NULL);
    cache->pcs = g_hash_table_new(NULL, NULL);
    return cache;
}

void code_cache_free(CodeCache *cache) {
    g_ptr_array_unref(cache->owned);
    g_hash_table_unref(cache->blobs);
    g_hash_table_unref(cache->pcs);
    g_free(cache);
}

void code_cache_begin_sample(CodeCache *cache) {
    cache->sample++;
}

size_t code_cache_bytes(const CodeCache *cache) {
    return cache->bytes;
}

void code_cache_forget(CodeCache *cache) {
    g_hash_table_remove_all(cache->blobs);
    g_hash_table_remove_all(cache->pcs);
    g_ptr_array_set_size(cache->owned, 0);
    cache->bytes = 0;
}

static void *own(CodeCache *cache, void *block, size_t size) {
    g_ptr_array_add(cache->owned, block);
    cache->bytes += size + OVERHEAD_BYTES;
    return block;
}

static const CodeHeap *heap_of(const Vm *vm, Address pc) {
    for (int i = 0; i < MOST_CODE_HEAPS; i++) {
        if (range_has(vm->code_heaps[i].code, pc))
            return &vm->code_heaps[i];
    }
    return NULL;
}

bool code_contains(const Vm *vm, Address pc) {
    return heap_of(vm, pc);
}

static Address find_blob_address(Vm *vm, Address pc) {
    const CodeHeap *heap = heap_of(vm, pc);
    if (!heap)
        return vm_fail(vm);
    uint64_t segment = (pc - heap->code.start) >> heap->shift;
    for (uint64_t back; (back = memory_number(&vm->memory, heap->segments + segment, 1));) {
        if (back == FREE_SEGMENT || back > segment)
            return vm_fail(vm);
        segment -= back;
    }
    return heap->code.start + (segment << heap->shift) + vm_size(vm, TYPE_BLOCK);
}

static bool is_method(BlobKind kind) {
    return kind == BLOB_COMPILED_METHOD || kind == BLOB_NATIVE_WRAPPER;
}

/* A freed block has the identity of nothing. */
static Identity read_identity(Vm *vm, Address blob, BlobKind kind) {
    Address block = blob - vm_size(vm, TYPE_BLOCK);
    if (is_method(kind))
        memory_view(&vm->memory, block, vm_size(vm, TYPE_BLOCK) + vm_size(vm, TYPE_NMETHOD));
    if (!vm_get(vm, BLOCK_IS_USED, block))
        return (Identity){0};
    return (Identity){vm_get(vm, BLOB_NAME, blob), vm_get(vm, BLOB_SIZE, blob),
                      is_method(kind) ? vm_get(vm, NMETHOD_ID, blob) : 0};
}

static bool is_current(Vm *vm, KnownBlob *known) {
    if (!known->is_gone && known->checked_in != vm->code->sample) {
        memory_refresh(&vm->memory);
        Identity identity = read_identity(vm, known->address, known->blob.kind);
        known->is_gone = memcmp(&identity, &known->identity, sizeof identity) != 0;
        known->checked_in = vm->code->sample;
    }
    return !known->is_gone;
}

/* Versions give the place of a part either as a pointer, or as an offset from `base`. */
static Address part(Vm *vm, VmFieldId field, Address blob, Address base) {
    return vm_get(vm, field, blob) + (vm->layout.fields[field].size < sizeof base ? base : 0);
}

static void read_method_parts(Vm *vm, Address address, Blob *blob) {
    Address data =
        vm_has(vm, NMETHOD_IMMUTABLE_DATA) ? vm_get(vm, NMETHOD_IMMUTABLE_DATA, address) : address;
    blob->debug = (DebugInfo){
        .code = part(vm, BLOB_CODE, address, address),
        .pcs = {part(vm, NMETHOD_PCS, address, data), part(vm, NMETHOD_PCS_END, address, data)},
        .scopes = part(vm, NMETHOD_SCOPES, address, data),
        .metadata = part(vm, NMETHOD_METADATA, address, address),
        .oops = part(vm, NMETHOD_OOPS, address, address)};
    if (vm_has(vm, BLOB_MUTABLE_DATA))
        blob->debug.metadata += vm_get(vm, BLOB_RELOCATION_SIZE, address);
    blob->method = vm_get(vm, NMETHOD_METHOD, address);
    blob->frame_complete = blob->debug.code + vm_get(vm, BLOB_FRAME_COMPLETE, address);
    blob->deopt_handlers[0] = part(vm, NMETHOD_DEOPT, address, address);
    blob->deopt_handlers[1] = part(vm, NMETHOD_DEOPT_HANDLE, address, address);
    blob->original_pc_offset = vm_get(vm, NMETHOD_ORIGINAL_PC, address);
}

static BlobKind read_kind(Vm *vm, Address blob) {
    char name[64];
    memory_text(&vm->memory, vm_get(vm, BLOB_NAME, blob), name, sizeof name);
    if (g_str_equal(name, "nmethod"))
        return BLOB_COMPILED_METHOD;
    if (g_str_equal(name, "native nmethod"))
        return BLOB_NATIVE_WRAPPER;
    return strstr(name, "ontinuation") ? BLOB_CONTINUATION_STUBS : BLOB_STUB;
}

static KnownBlob *read_blob(Vm *vm, Address address) {
    KnownBlob known = {
        .blob.kind = read_kind(vm, address), .address = address, .checked_in = vm->code->sample};
    known.identity = read_identity(vm, address, known.blob.kind);
    uint64_t frame_words = vm_get(vm, BLOB_FRAME_WORDS, address);
    known.blob.frame_bytes = frame_words <= MOST_FRAME_WORDS ? frame_words * sizeof(Address) : 0;
    if (is_method(known.blob.kind))
        read_method_parts(vm, address, &known.blob);
    if (!vm_is_ok(vm) || !known.identity.name)
        return NULL;
    KnownBlob *kept = own(vm->code, g_memdup2(&known, sizeof known), sizeof known);
    g_hash_table_insert(vm->code->blobs, GSIZE_TO_POINTER(address), kept);
    return kept;
}

static KnownPc *look_up(Vm *vm, Address pc) {
    CodeCache *cache = vm->code;
    KnownPc *known = g_hash_table_lookup(cache->pcs, GSIZE_TO_POINTER(pc));
    if (known && is_current(vm, known->blob))
        return known;
    memory_refresh(&vm->memory);
    Address address = find_blob_address(vm, pc);
    KnownBlob *blob = g_hash_table_lookup(cache->blobs, GSIZE_TO_POINTER(address));
    if (!blob || !is_current(vm, blob))
        blob = read_blob(vm, address);
    if (!blob || pc - address >= blob->identity.size) {
        vm_fail(vm);
        return NULL;
    }
    known = own(cache, g_new0(KnownPc, 1), sizeof *known);
    known->blob = blob;
    g_hash_table_insert(cache->pcs, GSIZE_TO_POINTER(pc), known);
    return known;
}

const Blob *code_blob(Vm *vm, Address pc) {
    const KnownPc *known = look_up(vm, pc);
    return known ? &known->blob->blob : NULL;
}

const Site *code_site_near(Vm *vm, Address pc) {
    KnownPc *known = look_up(vm, pc);
    if (!known || known->site)
        return known ? known->site : NULL;
    const Blob *blob = &known->blob->blob;
    memory_refresh(&vm->memory);
    Site *site = blob->kind == BLOB_COMPILED_METHOD  ? site_read(vm, &blob->debug, blob->method, pc)
                 : blob->kind == BLOB_NATIVE_WRAPPER ? site_of_native_method(vm, blob->method)
                                                     : NULL;
    if (!site)
        vm_fail(vm);
    return site ? known->site = own(vm->code, site, site_bytes(site)) : NULL;
}

const Site *code_site(Vm *vm, Address pc) {
    const Site *site = code_site_near(vm, pc);
    if (site && !site->is_exact)
        vm_fail(vm);
    return vm_is_ok(vm) ? site : NULL;
}
