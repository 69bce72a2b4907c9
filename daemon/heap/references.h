/* The references in an object's record. */
#pragma once

#include "heap/heap.h"

typedef void (*ReferenceFunc)(gpointer data, guint64 id, guint32 label, gboolean is_weak);

/* Sets facts->references, ->referent and ->pending. */
void references_prepare(Heap *heap, guint32 class);

/* Leaves out nulls, and the way from an object to a class of the boot loader, which is a root. It
 * is inline so that `visit` is too. */
__attribute__((always_inline)) static inline void
references_visit(Heap *heap, HprofCursor *cursor, const HprofRecord *record, guint32 class,
                 ReferenceFunc visit, gpointer data) {
    const HprofClass *type = hprof_class(&heap->dump, class);
    guint id_size = heap->dump.file.id_size;
    guint64 id;
    if (record->tag == TAG_CLASS) {
        for (guint32 i = type->first_field; i < type->first_field + type->static_count; i++) {
            const HprofField *field = hprof_field(&heap->dump, i);
            if (field->type == HPROF_OBJECT && field->value)
                visit(data, field->value, LABEL_FIELD + i, FALSE);
        }
        const guint64 others[] = {hprof_class(&heap->dump, type->super)->id, type->loader_id,
                                  type->signers_id, type->domain_id};
        for (guint i = 0; i < G_N_ELEMENTS(others); i++) {
            if (others[i])
                visit(data, others[i], LABEL_SUPER + i, FALSE);
        }
        return;
    }
    if (record->tag == TAG_OBJECT_ARRAY) {
        for (guint64 at = 0; at + id_size <= record->body_size; at += id_size) {
            if ((id = hprof_id(hprof_bytes(cursor, record->body + at, id_size), id_size)))
                visit(data, id, LABEL_ELEMENT, FALSE);
        }
    } else if (record->tag == TAG_INSTANCE && record->body_size >= type->body_size) {
        const ClassFacts *facts = &heap->facts[class];
        if (G_UNLIKELY(!facts->references))
            references_prepare(heap, class);
        const guint8 *body = hprof_bytes(cursor, record->body, record->body_size);
        for (guint i = 0; i < facts->references->len; i++) {
            HprofSlot slot = g_array_index(facts->references, HprofSlot, i);
            if ((id = hprof_id(body + slot.offset, id_size)))
                visit(data, id, LABEL_FIELD + slot.field, FALSE);
        }
        if (facts->referent.field && (id = hprof_id(body + facts->referent.offset, id_size)))
            visit(data, id, LABEL_FIELD + facts->referent.field,
                  !facts->pending.field || !hprof_id(body + facts->pending.offset, id_size));
    }
    if (type->loader_id)
        visit(data, type->id, LABEL_CLASS, FALSE);
}
