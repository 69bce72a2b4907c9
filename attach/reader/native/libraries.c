#include "attach/reader/native/libraries.h"

#include "attach/reader/kernel/worker.h"

/* For each, the worker goes through all of the JVM's mappings. The rest wait for a later sample. */
enum { MOST_OPENED = 8, OVERHEAD_BYTES = 48 };

typedef struct {
    Range code;
    uint64_t file_offset;
    char *name;
    ElfFile *file; /* NULL if an upgrade has replaced it */
} Library;

struct Libraries {
    Vm *vm;
    GHashTable *sites; /* by pc */
    Library opened[MOST_OPENED];
    unsigned opened_count;
};

Libraries *libraries_new(Vm *vm) {
    Libraries *libraries = g_new0(Libraries, 1);
    libraries->vm = vm;
    libraries->sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return libraries;
}

void libraries_free(Libraries *libraries) {
    g_hash_table_unref(libraries->sites);
    g_free(libraries);
}

void libraries_close_files(Libraries *libraries) {
    while (libraries->opened_count) {
        Library *library = &libraries->opened[--libraries->opened_count];
        g_clear_pointer(&library->file, elf_file_close);
        g_free(library->name);
    }
}

size_t libraries_bytes(const Libraries *libraries) {
    return g_hash_table_size(libraries->sites) * (sizeof(NativeSite) + OVERHEAD_BYTES);
}

void libraries_forget(Libraries *libraries) {
    g_hash_table_remove_all(libraries->sites);
}

/* Its range is empty if no file is mapped there. NULL if this sample has opened enough. */
static const Library *library_at(Libraries *libraries, Address pc) {
    for (unsigned i = 0; i < libraries->opened_count; i++) {
        if (range_has(libraries->opened[i].code, pc))
            return &libraries->opened[i];
    }
    if (libraries->opened_count == MOST_OPENED)
        return NULL;
    WorkerAnswer answer;
    ElfFile *file = elf_file_open(worker_ask(WORKER_OPEN_LIBRARY, pc, &answer));
    Library *library = &libraries->opened[libraries->opened_count++];
    *library =
        (Library){{answer.start, answer.end}, answer.file_offset, g_strdup(answer.text), file};
    return library;
}

static NativeSite describe(Vm *vm, const Library *library, Address pc) {
    NativeSite site = {0};
    const char *function = NULL;
    if (library->file) {
        /* A call may be its function's last instruction. */
        uint64_t address =
            elf_file_address(library->file, pc - 1 - library->code.start + library->file_offset);
        function = elf_file_function(library->file, address);
        site.rule = elf_file_rule(library->file, address);
    }
    if (range_has(library->code, pc))
        site.frame = method_native_frame(vm, function ?: "?", library->name);
    return site;
}

const NativeSite *libraries_site(Libraries *libraries, Address pc) {
    Vm *vm = libraries->vm;
    uint64_t code = memory_word(&vm->memory, pc - sizeof code);
    if (!vm_is_ok(vm))
        return NULL;
    NativeSite *site = g_hash_table_lookup(libraries->sites, GSIZE_TO_POINTER(pc));
    if (!site || site->code != code) {
        const Library *library = library_at(libraries, pc);
        if (!library)
            return NULL;
        site = g_new(NativeSite, 1);
        *site = describe(vm, library, pc);
        site->code = code;
        g_hash_table_insert(libraries->sites, GSIZE_TO_POINTER(pc), site);
    }
    return site->frame ? site : NULL;
}
