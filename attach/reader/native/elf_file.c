#include "attach/reader/native/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/reader/hotspot/x86_64.h"

enum { MOST_SEGMENTS = 64, MOST_ROWS = 64 };

struct ElfFile {
    void *bytes;
    size_t size;
    Elf *elf;
    Dwarf_CFI *cfi;
};

/* elf_begin() would make system calls that the reader does not have. */
ElfFile *elf_file_open(int fd) {
    if (fd < 0)
        return NULL;
    size_t size = lseek(fd, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return NULL;
    elf_version(EV_CURRENT);
    ElfFile *file = g_new(ElfFile, 1);
    *file = (ElfFile){.bytes = bytes, .size = size, .elf = elf_memory(bytes, size)};
    if (elf_kind(file->elf) != ELF_K_ELF) {
        elf_file_close(file);
        return NULL;
    }
    file->cfi = dwarf_getcfi_elf(file->elf);
    return file;
}

void elf_file_close(ElfFile *file) {
    dwarf_cfi_end(file->cfi);
    elf_end(file->elf);
    munmap(file->bytes, file->size);
    g_free(file);
}

uint64_t elf_file_address(const ElfFile *file, uint64_t offset) {
    GElf_Phdr segment;
    for (int i = 0; i < MOST_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return segment.p_vaddr + offset - segment.p_offset;
    }
    return 0;
}

/* Of a function's names, such as __libc_read and read, the shortest is the public one. */
static const char *shortest_name(const ElfFile *file, Elf_Scn *section, size_t names,
                                 uint64_t address) {
    const char *best = NULL;
    Elf_Data *symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || address - symbol.st_value >= symbol.st_size)
            continue;
        const char *name = elf_strptr(file->elf, names, symbol.st_name);
        if (name && *name && (!best || strlen(name) < strlen(best)))
            best = name;
    }
    return best;
}

const char *elf_file_function(const ElfFile *file, uint64_t address) {
    const char *name = NULL;
    for (Elf_Scn *section = NULL; !name && (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB))
            name = shortest_name(file, section, header.sh_link, address);
    }
    return name;
}

/* From the caller's sp, or 0 if the register is not saved in the frame. */
static int32_t saved_at(Dwarf_Frame *frame, int number) {
    Dwarf_Op room[3], *steps;
    size_t count;
    bool is_saved = dwarf_frame_register(frame, number, room, &steps, &count) == 0 && count == 2 &&
                    steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_plus_uconst;
    return is_saved ? (int32_t)steps[1].number : 0;
}

/* `start` becomes that of the row of the table which holds the address. */
static UnwindRule read_row(const ElfFile *file, uint64_t address, Dwarf_Addr *start) {
    Dwarf_Frame *frame = NULL;
    Dwarf_Op *steps;
    size_t count;
    UnwindRule rule = {0};
    if (file->cfi && dwarf_cfi_addrframe(file->cfi, address, &frame) == 0 &&
        dwarf_frame_info(frame, start, NULL, NULL) >= 0 &&
        dwarf_frame_cfa(frame, &steps, &count) == 0 && count == 1 && steps->atom == DW_OP_bregx) {
        rule.is_from_fp = steps->number == ARCH_DWARF_FRAME_POINTER;
        rule.is_known = rule.is_from_fp || steps->number == ARCH_DWARF_STACK_POINTER;
        rule.caller_sp = (int32_t)steps->number2;
        rule.saved_fp = saved_at(frame, ARCH_DWARF_FRAME_POINTER);
        for (int number = 0; number < ARCH_DWARF_REGISTERS; number++)
            rule.lowest_saved = MIN(rule.lowest_saved, saved_at(frame, number));
    }
    free(frame);
    return rule;
}

/* libdw does not tell where a function begins. Its first row is the one before its only row that
 * has the return address and one more word on the stack. */
static uint64_t find_start(const ElfFile *file, Dwarf_Addr start) {
    for (int i = 0; i < MOST_ROWS; i++) {
        UnwindRule row = read_row(file, start - 1, &start);
        if (!row.is_known)
            return 0;
        if (!row.is_from_fp && row.caller_sp == ARCH_LINK_BYTES)
            return read_row(file, start - 1, &start).is_known ? start : 0;
    }
    return 0;
}

UnwindRule elf_file_rule(const ElfFile *file, uint64_t address) {
    Dwarf_Addr row_start = 0;
    UnwindRule rule = read_row(file, address, &row_start);
    uint64_t start = rule.is_from_fp ? find_start(file, row_start) : 0;
    rule.into_function = start ? address - start : 0;
    return rule;
}
