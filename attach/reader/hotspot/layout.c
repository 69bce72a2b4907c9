#include "attach/reader/hotspot/layout.h"

#include <string.h>

#include "attach/reader/hotspot/exports.h"

enum { MOST_ROWS = 10000, MOST_BASES = 16, NAME_BYTES = 128 };

typedef struct {
    uint64_t value; /* a field's place, a type's size, a constant */
    bool is_signed;
    char related[]; /* a field's type, a type's base class */
} Row;

struct VmTables {
    GHashTable *fields, *types, *constants; /* name to Row */
};

/* The tables' own layout is exported too. */
typedef struct {
    Memory *memory;
    GHashTable *exports;
    const char *name;
    Address row;
    uint64_t stride;
    unsigned count;
} Table;

static uint64_t exported(const Table *table, const char *first, const char *second) {
    g_autofree char *name = g_strconcat("gHotSpotVM", table->name, first, second, NULL);
    return memory_word(table->memory, GPOINTER_TO_SIZE(g_hash_table_lookup(table->exports, name)));
}

static Table open_table(Memory *memory, GHashTable *exports, const char *name) {
    Table table = {.memory = memory, .exports = exports, .name = name};
    table.stride = exported(&table, "EntryArrayStride", "");
    table.row = exported(&table, "s", "") - table.stride;
    return table;
}

static uint64_t column(const Table *table, const char *name) {
    return exported(table, "Entry", name);
}

static uint64_t cell(const Table *table, uint64_t offset, size_t size) {
    return memory_number(table->memory, table->row + offset, size);
}

static const char *cell_text(const Table *table, uint64_t offset, char text[NAME_BYTES]) {
    Address address = cell(table, offset, sizeof address);
    return address ? memory_text(table->memory, address, text, NAME_BYTES) : "";
}

static bool next_row(Table *table, uint64_t name_offset) {
    table->row += table->stride;
    return table->count++ < MOST_ROWS && cell(table, name_offset, sizeof(Address));
}

static Row *add_row(GHashTable *rows, char *name, uint64_t value, const char *related) {
    Row *row = g_malloc0(sizeof *row + strlen(related) + 1);
    row->value = value;
    memcpy(row->related, related, strlen(related));
    g_hash_table_replace(rows, name, row);
    return row;
}

static void read_fields(GHashTable *rows, Table table) {
    uint64_t owner = column(&table, "TypeNameOffset"), name = column(&table, "FieldNameOffset");
    uint64_t type = column(&table, "TypeStringOffset"),
             is_static = column(&table, "IsStaticOffset");
    uint64_t offset = column(&table, "OffsetOffset"), address = column(&table, "AddressOffset");
    for (char first[NAME_BYTES], second[NAME_BYTES]; next_row(&table, owner);) {
        char *key = g_strconcat(cell_text(&table, owner, first),
                                "::", cell_text(&table, name, second), NULL);
        add_row(rows, key, cell(&table, cell(&table, is_static, 4) ? address : offset, 8),
                cell_text(&table, type, first));
    }
}

static void read_types(GHashTable *rows, Table table) {
    uint64_t name = column(&table, "TypeNameOffset"), base = column(&table, "SuperclassNameOffset");
    uint64_t is_integer = column(&table, "IsIntegerTypeOffset");
    uint64_t is_unsigned = column(&table, "IsUnsignedOffset"), size = column(&table, "SizeOffset");
    for (char text[NAME_BYTES]; next_row(&table, name);) {
        char *key = g_strdup(cell_text(&table, name, text));
        Row *row = add_row(rows, key, cell(&table, size, 8), cell_text(&table, base, text));
        row->is_signed = cell(&table, is_integer, 4) && !cell(&table, is_unsigned, 4);
    }
}

static void read_constants(GHashTable *rows, Table table, size_t size) {
    uint64_t name = column(&table, "NameOffset"), value = column(&table, "ValueOffset");
    for (char text[NAME_BYTES]; next_row(&table, name);)
        add_row(rows, g_strdup(cell_text(&table, name, text)), cell(&table, value, size), "");
}

static GHashTable *new_rows(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

VmTables *vm_tables_read(Memory *memory, Address libjvm) {
    g_autoptr(GHashTable) exports = exports_read(memory, libjvm, "gHotSpotVM");
    VmTables *tables = g_new(VmTables, 1);
    *tables = (VmTables){new_rows(), new_rows(), new_rows()};
    read_fields(tables->fields, open_table(memory, exports, "Struct"));
    read_types(tables->types, open_table(memory, exports, "Type"));
    read_constants(tables->constants, open_table(memory, exports, "IntConstant"), 4);
    read_constants(tables->constants, open_table(memory, exports, "LongConstant"), 8);
    return tables;
}

void vm_tables_free(VmTables *tables) {
    g_hash_table_unref(tables->fields);
    g_hash_table_unref(tables->types);
    g_hash_table_unref(tables->constants);
    g_free(tables);
}

static const Row *find_row(GHashTable *rows, const char *names) {
    g_auto(GStrv) choices = g_strsplit(names, "|", -1);
    const Row *row = NULL;
    for (char **name = choices; *name && !row; name++)
        row = g_hash_table_lookup(rows, *name);
    return row;
}

static const Row *find_field(const VmTables *tables, const char *name) {
    const Row *row = g_hash_table_lookup(tables->fields, name);
    const char *member = strstr(name, "::");
    g_autofree char *owner = g_strndup(name, member - name);
    const Row *type = g_hash_table_lookup(tables->types, owner);
    for (int i = 0; !row && type && i < MOST_BASES; i++) {
        g_autofree char *inherited = g_strconcat(type->related, member, NULL);
        row = g_hash_table_lookup(tables->fields, inherited);
        type = g_hash_table_lookup(tables->types, type->related);
    }
    return row;
}

/* A pointer's type is not always listed, and an embedded structure is only asked for its place. */
static VmField describe_field(const VmTables *tables, const Row *row) {
    const char *name = row->related;
    name += g_str_has_prefix(name, "const ") ? strlen("const ") : 0;
    name += g_str_has_prefix(name, "volatile ") ? strlen("volatile ") : 0;
    const Row *type = g_hash_table_lookup(tables->types, name);
    bool is_small = type && (type->value == 1 || type->value == 2 || type->value == 4);
    return (VmField){.place = row->value,
                     .size = is_small ? type->value : sizeof(Address),
                     .is_signed = is_small && type->is_signed,
                     .is_handle = g_str_equal(name, "OopHandle")};
}

VmField vm_tables_field(const VmTables *tables, const char *names) {
    g_auto(GStrv) choices = g_strsplit(names, "|", -1);
    for (char **name = choices; *name; name++) {
        const Row *row = find_field(tables, *name);
        if (row)
            return describe_field(tables, row);
    }
    return (VmField){0};
}

uint64_t vm_tables_size(const VmTables *tables, const char *names) {
    const Row *row = find_row(tables->types, names);
    return row ? row->value : 0;
}

typedef struct {
    const char *names;
    unsigned since;
} Need;

#define VM_NEED(id, names, since) {names, since},
static const Need FIELDS[] = {VM_FIELDS(VM_NEED)};
static const Need TYPES[] = {VM_TYPES(VM_NEED)};
static const Need CONSTANTS[] = {VM_CONSTANTS(VM_NEED)};

static bool is_needed(const Layout *layout, const Need *need) {
    return need->since && need->since <= layout->jdk;
}

const char *layout_resolve(Layout *layout, const VmTables *tables, Memory *memory) {
    for (int i = 0; i < VM_FIELD_COUNT; i++)
        layout->fields[i] = vm_tables_field(tables, FIELDS[i].names);
    /* JDK 8 gives the version of its HotSpot, 25. */
    layout->jdk = layout->fields[VM_SECURITY_VERSION].size
                      ? vm_field_read(memory, layout->fields[VM_MAJOR_VERSION], 0)
                      : 8;
    if (layout->jdk < 8)
        return FIELDS[VM_MAJOR_VERSION].names;
    for (int i = 0; i < VM_FIELD_COUNT; i++) {
        if (!layout->fields[i].size && is_needed(layout, &FIELDS[i]))
            return FIELDS[i].names;
    }
    for (int i = 0; i < VM_TYPE_COUNT; i++) {
        layout->sizes[i] = vm_tables_size(tables, TYPES[i].names);
        if (!layout->sizes[i] || layout->sizes[i] > G_MAXUINT16)
            return TYPES[i].names;
    }
    for (int i = 0; i < VM_CONSTANT_COUNT; i++) {
        const Row *row = find_row(tables->constants, CONSTANTS[i].names);
        /* Each is a state, a kind or a bit's position. */
        if (row ? row->value >= 64 : is_needed(layout, &CONSTANTS[i]))
            return CONSTANTS[i].names;
        layout->constants[i] = row ? row->value : 0;
    }
    return NULL;
}
