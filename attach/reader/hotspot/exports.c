#include "attach/reader/hotspot/exports.h"

#include <elf.h>

enum { MOST_ENTRIES = 1024, MOST_SYMBOLS = 200 * 1000, NAME_BYTES = 128 };

typedef struct {
    Address symbols, names, hash, gnu_hash;
} Tables;

#define READ_MEMBER(memory, address, type, member)                                                 \
    memory_number(memory, (address) + offsetof(type, member), sizeof((type *)0)->member)

static Address find_dynamic_section(Memory *memory, Address library) {
    Address header = library + READ_MEMBER(memory, library, Elf64_Ehdr, e_phoff);
    uint64_t count = READ_MEMBER(memory, library, Elf64_Ehdr, e_phnum);
    for (uint64_t i = 0; i < count; i++, header += sizeof(Elf64_Phdr)) {
        if (READ_MEMBER(memory, header, Elf64_Phdr, p_type) == PT_DYNAMIC)
            return library + READ_MEMBER(memory, header, Elf64_Phdr, p_vaddr);
    }
    return 0;
}

static Tables find_tables(Memory *memory, Address library) {
    Tables tables = {0};
    Address entry = find_dynamic_section(memory, library);
    for (int i = 0; i < MOST_ENTRIES; i++, entry += sizeof(Elf64_Dyn)) {
        uint64_t tag = READ_MEMBER(memory, entry, Elf64_Dyn, d_tag);
        Address value = READ_MEMBER(memory, entry, Elf64_Dyn, d_un);
        /* glibc's loader has added the library's address; musl's has not. */
        value += value < library ? library : 0;
        if (tag == DT_NULL)
            break;
        if (tag == DT_SYMTAB)
            tables.symbols = value;
        else if (tag == DT_STRTAB)
            tables.names = value;
        else if (tag == DT_HASH)
            tables.hash = value;
        else if (tag == DT_GNU_HASH)
            tables.gnu_hash = value;
    }
    return tables;
}

/* A GNU hash table has no count. The last symbol ends the chain that starts last. */
static uint64_t count_symbols(Memory *memory, const Tables *tables) {
    if (tables->hash)
        return memory_number(memory, tables->hash + 4, 4);
    uint64_t bucket_count = memory_number(memory, tables->gnu_hash, 4);
    uint64_t first = memory_number(memory, tables->gnu_hash + 4, 4);
    Address buckets = tables->gnu_hash + 16 + 8 * memory_number(memory, tables->gnu_hash + 8, 4);
    uint64_t last = 0;
    for (uint64_t i = 0; i < MIN(bucket_count, MOST_SYMBOLS); i++) {
        uint64_t start = memory_number(memory, buckets + 4 * i, 4);
        last = MAX(last, start);
    }
    Address chains = buckets + 4 * bucket_count;
    while (last < MOST_SYMBOLS && !(memory_number(memory, chains + 4 * (last - first), 4) & 1))
        last++;
    return last + 1;
}

GHashTable *exports_read(Memory *memory, Address library, const char *prefix) {
    GHashTable *exports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Tables tables = find_tables(memory, library);
    uint64_t count = count_symbols(memory, &tables);
    for (uint64_t i = 0; i < MIN(count, MOST_SYMBOLS) && !memory->has_failed; i++) {
        Address symbol = tables.symbols + i * sizeof(Elf64_Sym);
        Address value = READ_MEMBER(memory, symbol, Elf64_Sym, st_value);
        char name[NAME_BYTES];
        memory_text(memory, tables.names + READ_MEMBER(memory, symbol, Elf64_Sym, st_name), name,
                    sizeof name);
        if (value && g_str_has_prefix(name, prefix))
            g_hash_table_insert(exports, g_strdup(name), GSIZE_TO_POINTER(library + value));
    }
    return exports;
}
