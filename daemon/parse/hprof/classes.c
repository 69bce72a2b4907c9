#include "parse/hprof/hprof.h"

guint32 hprof_find_class(const Hprof *dump, const char *name) {
    for (guint32 i = 1; i < dump->classes->len; i++) {
        if (g_str_equal(hprof_class(dump, i)->name, name))
            return i;
    }
    return 0;
}

gboolean hprof_extends(const Hprof *dump, guint32 class, const char *name) {
    while (class && !g_str_equal(hprof_class(dump, class)->name, name))
        class = hprof_class(dump, class)->super;
    return class != 0;
}

const HprofField *hprof_find_static(const Hprof *dump, guint32 class, const char *name) {
    const HprofClass *owner = hprof_class(dump, class);
    for (guint32 i = 0; i < owner->static_count; i++) {
        const HprofField *field = hprof_field(dump, owner->first_field + i);
        if (g_str_equal(field->name, name))
            return field;
    }
    return NULL;
}

GArray *hprof_slots(const Hprof *dump, guint32 class) {
    GArray *slots = g_array_new(FALSE, FALSE, sizeof(HprofSlot));
    for (guint32 offset = 0; class; class = hprof_class(dump, class)->super) {
        const HprofClass *owner = hprof_class(dump, class);
        for (guint32 i = 0; i < owner->field_count; i++) {
            HprofSlot slot = {owner->first_field + owner->static_count + i, offset};
            g_array_append_val(slots, slot);
            offset += hprof_type_size(hprof_field(dump, slot.field)->type, dump->file.id_size);
        }
    }
    return slots;
}

HprofSlot hprof_find_slot(const Hprof *dump, guint32 class, const char *name) {
    g_autoptr(GArray) slots = hprof_slots(dump, class);
    for (guint i = slots->len; i-- > 0;) {
        HprofSlot slot = g_array_index(slots, HprofSlot, i);
        if (g_str_equal(hprof_field(dump, slot.field)->name, name))
            return slot;
    }
    return (HprofSlot){0};
}

guint64 hprof_slot_value(const Hprof *dump, HprofCursor *cursor, const HprofRecord *record,
                         HprofSlot slot) {
    guint size = hprof_type_size(hprof_field(dump, slot.field)->type, dump->file.id_size);
    guint64 at = record->body + slot.offset;
    return record->tag == TAG_INSTANCE && slot.offset + size <= record->body_size
               ? hprof_take(cursor, &at, size)
               : 0;
}
