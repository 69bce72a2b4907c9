#include "parse/hprof/layout.h"

#include "parse/hprof/names.h"

enum { WORD = 8, LARGEST_ALIGNMENT = 256, INJECTED = 64, CONTENDED = 1024 };

/* From the *_INJECTED_FIELDS lists of HotSpot's javaClasses.hpp, and the JDK's uses of @Contended.
 */
static const struct {
    const char *name;
    guint most;
} HIDDEN[] = {
    {"java.lang.Class", INJECTED},
    {"java.lang.ClassLoader", INJECTED},
    {"java.lang.InternalError", INJECTED},
    {"java.lang.Module", INJECTED},
    {"java.lang.StackFrameInfo", INJECTED},
    {"java.lang.Thread", CONTENDED},
    {"java.lang.VirtualThread", INJECTED},
    {"java.lang.invoke.CallSite", INJECTED},
    {"java.lang.invoke.MemberName", INJECTED},
    {"java.lang.invoke.MethodHandleNatives$CallSiteContext", INJECTED},
    {"java.lang.invoke.ResolvedMethodName", INJECTED},
    {"java.util.concurrent.ConcurrentHashMap$CounterCell", CONTENDED},
    {"java.util.concurrent.Exchanger$Node", CONTENDED},
    {"java.util.concurrent.Exchanger$Slot", CONTENDED},
    {"java.util.concurrent.ForkJoinPool", CONTENDED},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", CONTENDED},
    {"java.util.concurrent.SubmissionPublisher$BufferedSubscription", CONTENDED},
    {"java.util.concurrent.atomic.Striped64$Cell", CONTENDED},
    {"jdk.internal.vm.StackChunk", INJECTED},
};

guint hprof_hidden_size(const Hprof *dump, guint32 class) {
    for (; class; class = hprof_class(dump, class)->super) {
        const char *name = hprof_class(dump, class)->name;
        for (size_t i = 0; *name == 'j' && i < G_N_ELEMENTS(HIDDEN); i++) {
            if (g_str_equal(name, HIDDEN[i].name))
                return HIDDEN[i].most;
        }
    }
    return 0;
}

static guint read_constant(const Hprof *dump, guint32 unsafe, const char *type, const char *what,
                           guint least, guint most) {
    g_autofree char *upper = g_ascii_strup(type, -1);
    g_autofree char *name = g_strconcat("ARRAY_", upper, "_", what, NULL);
    const HprofField *field = hprof_find_static(dump, unsafe, name);
    return field && field->value >= least && field->value <= most && field->value % 4 == 0
               ? field->value
               : 0;
}

/* Every JVM initialises Unsafe, whose statics describe its arrays. */
HprofLayout hprof_layout(const Hprof *dump, guint64 address_bits) {
    guint32 unsafe = hprof_find_class(dump, "jdk.internal.misc.Unsafe")
                         ?: hprof_find_class(dump, "sun.misc.Unsafe");
    guint byte_base = read_constant(dump, unsafe, "byte", "BASE_OFFSET", 12, 24);
    guint reference = read_constant(dump, unsafe, "object", "INDEX_SCALE", 4, 8);
    HprofLayout layout = {.reference = reference ?: 4, .is_assumed = !byte_base || !reference};
    byte_base = byte_base ?: dump->file.id_size == 4 ? 12 : 16;
    layout.header = MIN(byte_base - 4, 16);
    for (HprofType type = HPROF_OBJECT; type < HPROF_TYPE_COUNT; type++) {
        const char *name = hprof_type_name(type) ?: "object";
        guint usual = hprof_align(byte_base, MAX(hprof_type_size(type, layout.reference), 1));
        layout.array_bases[type] =
            read_constant(dump, unsafe, name, "BASE_OFFSET", 12, 24) ?: usual;
    }
    guint64 lowest_bit = address_bits & -address_bits;
    layout.alignment = layout.is_assumed ? WORD : CLAMP(lowest_bit, WORD, LARGEST_ALIGNMENT);
    /* This field came in the same release. */
    layout.fills_gaps =
        layout.is_assumed ||
        hprof_find_slot(dump, hprof_find_class(dump, "java.lang.Class"), "classData").field;
    return layout;
}

typedef struct {
    guint longs, references, others; /* bytes */
} FieldSizes;

static FieldSizes sum_fields(const HprofLayout *layout, const Hprof *dump, guint32 first,
                             guint32 count) {
    FieldSizes sizes = {0};
    for (guint32 i = first; i < first + count; i++) {
        const HprofField *field = hprof_field(dump, i);
        guint size = hprof_type_size(field->type, layout->reference);
        /* The dump makes up statics such as <init_lock>. */
        if (*field->name != '<')
            *(field->type == HPROF_OBJECT ? &sizes.references
              : size == WORD              ? &sizes.longs
                                          : &sizes.others) += size;
    }
    return sizes;
}

guint32 hprof_instance_size(const HprofLayout *layout, const Hprof *dump, guint32 class) {
    g_autoptr(GArray) lineage = g_array_new(FALSE, FALSE, sizeof class);
    for (; class; class = hprof_class(dump, class)->super)
        g_array_append_val(lineage, class);
    guint32 end = layout->header;
    for (guint i = lineage->len; i-- > 0;) {
        const HprofClass *owner = hprof_class(dump, g_array_index(lineage, guint32, i));
        FieldSizes sizes =
            sum_fields(layout, dump, owner->first_field + owner->static_count, owner->field_count);
        if (layout->fills_gaps) {
            end += sizes.longs + sizes.references + sizes.others;
            continue;
        }
        /* Older JVMs fill only the gap before a class's first long, and only with its own fields.
         */
        if (sizes.longs && end % WORD) {
            guint *filling = sizes.others ? &sizes.others : &sizes.references;
            *filling -= MIN(*filling, 4);
            end += 4;
        }
        end = hprof_align(end + sizes.longs + sizes.others, layout->reference) + sizes.references;
    }
    return hprof_align(end, layout->alignment);
}

guint32 hprof_statics_size(const HprofLayout *layout, const Hprof *dump, guint32 class) {
    const HprofClass *owner = hprof_class(dump, class);
    FieldSizes sizes = sum_fields(layout, dump, owner->first_field, owner->static_count);
    if (sizes.longs && !layout->fills_gaps)
        sizes.references = hprof_align(sizes.references, WORD);
    return sizes.references + sizes.longs + sizes.others;
}
