/* The sizes that objects had in the JVM. A dump gives their fields, but not their sizes. */
#pragma once

#include "parse/hprof/hprof.h"

typedef struct {
    guint header, reference, alignment;
    guint array_bases[HPROF_TYPE_COUNT]; /* where the elements start */
    gboolean fills_gaps;                 /* between fields, as HotSpot does from JDK 15 on */
    gboolean is_assumed;                 /* the dump did not tell */
} HprofLayout;

/* `address_bits` is all objects' ids, joined with OR. */
HprofLayout hprof_layout(const Hprof *dump, guint64 address_bits);

static inline guint64 hprof_align(guint64 size, guint to) {
    return (size + to - 1) & ~(guint64)(to - 1);
}

static inline guint64 hprof_array_size(const HprofLayout *layout, HprofType type, guint32 length) {
    return hprof_align(layout->array_bases[type] +
                           (guint64)length * hprof_type_size(type, layout->reference),
                       layout->alignment);
}

/* Going by the fields that the dump lists. */
guint32 hprof_instance_size(const HprofLayout *layout, const Hprof *dump, guint32 class);

/* What a class's statics add to its Class object. */
guint32 hprof_statics_size(const HprofLayout *layout, const Hprof *dump, guint32 class);

/* At most how many bytes the JVM adds to an instance, in fields and padding that no dump lists. */
guint hprof_hidden_size(const Hprof *dump, guint32 class);
