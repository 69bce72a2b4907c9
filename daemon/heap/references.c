#include "heap/references.h"

void references_prepare(Heap *heap, guint32 class) {
    const Hprof *dump = &heap->dump;
    ClassFacts *facts = &heap->facts[class];
    g_autoptr(GArray) slots = hprof_slots(dump, class);
    facts->references = g_array_new(FALSE, FALSE, sizeof(HprofSlot));
    for (guint i = 0; i < slots->len; i++) {
        HprofSlot slot = g_array_index(slots, HprofSlot, i);
        const HprofField *field = hprof_field(dump, slot.field);
        if (field->type != HPROF_OBJECT)
            continue;
        gboolean of_reference =
            g_str_equal(hprof_class(dump, field->owner)->name, "java.lang.ref.Reference");
        /* An object in the queue for finalize() is kept alive. Its Reference then has a `next`. */
        if (of_reference && g_str_equal(field->name, "next") &&
            hprof_extends(dump, class, "java.lang.ref.FinalReference"))
            facts->pending = slot;
        if (of_reference && g_str_equal(field->name, "referent"))
            facts->referent = slot;
        else if (!of_reference || !g_str_equal(field->name, "discovered")) /* the GC's own list */
            g_array_append_val(facts->references, slot);
    }
}
