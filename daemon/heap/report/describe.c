#include "heap/report/describe.h"

#include "parse/java_names.h"

enum { LONGEST_TEXT = 200 };

const char *describe_short_name(const char *class_name) {
    const char *dot = strrchr(class_name, '.');
    return dot ? dot + 1 : class_name;
}

char *describe_kind(const Heap *heap, guint32 kind) {
    return g_strconcat(kind & TYPE_MIRROR ? "class " : "",
                       hprof_class(&heap->dump, kind & ~TYPE_MIRROR)->name, NULL);
}

char *describe_label(const Heap *heap, guint32 label) {
    static const char *const NAMES[LABEL_FIELD + 1] = {
        [LABEL_ELEMENT] = "[]",
        [LABEL_LOCAL] = "<local variable>",
        [LABEL_CLASS] = "<class>",
        [LABEL_SUPER] = "<superclass>",
        [LABEL_LOADER] = "<class loader>",
        [LABEL_SIGNERS] = "<signers>",
        [LABEL_DOMAIN] = "<protection domain>",
        [LABEL_DEFINES] = "<loaded class>",
    };
    const HprofField *field = heap_label_field(heap, label);
    if (!field)
        return g_strdup(NAMES[label]);
    return g_strconcat(describe_short_name(hprof_class(&heap->dump, field->owner)->name), ".",
                       field->name, NULL);
}

ShortText describe_count(guint64 count) {
    ShortText out;
    if (count >= 1000000)
        g_snprintf(out.text, sizeof out.text, count >= 9950000 ? "%.0f million" : "%.1f million",
                   (double)count / 1e6);
    else if (count >= 1000)
        g_snprintf(out.text, sizeof out.text, "%u,%03u", (guint)count / 1000, (guint)count % 1000);
    else
        g_snprintf(out.text, sizeof out.text, "%u", (guint)count);
    return out;
}

char *describe_text(Heap *heap, Node node, gboolean is_utf16) {
    if (node && g_str_equal(heap_class_name(heap, node), "java.lang.String")) {
        is_utf16 = heap_field(heap, node, "coder") != 0;
        node = heap_node(heap, heap_field(heap, node, "value"));
    }
    HprofRecord array = node ? heap_record(heap, node) : (HprofRecord){0};
    if (array.tag != TAG_PRIMITIVE_ARRAY || (array.type != HPROF_BYTE && array.type != HPROF_CHAR))
        return NULL;
    guint width = array.type == HPROF_CHAR || is_utf16 ? 2 : 1;
    g_autoptr(GString) units = g_string_new(NULL);
    for (guint64 i = 0; i < MIN(array.body_size / width, LONGEST_TEXT); i++) {
        guint16 unit = hprof_take(&heap->cursor, &array.body, width);
        /* A String's bytes are in the JVM's own order. */
        g_string_append_unichar(
            units, array.type == HPROF_BYTE && is_utf16 ? GUINT16_SWAP_LE_BE(unit) : unit);
    }
    GString *text = g_string_new(NULL);
    java_text_append(text, units->str, units->len);
    g_string_append(text, array.body_size / width > LONGEST_TEXT ? "…" : "");
    return g_string_free(text, FALSE);
}

json_t *describe_object(Heap *heap, Node node) {
    g_autofree char *id = g_strdup_printf("0x%" G_GINT64_MODIFIER "x", heap_record(heap, node).id);
    g_autofree char *class = describe_kind(heap, heap_kind(heap, node));
    g_autofree char *field = describe_label(heap, paged_get(heap->labels, node));
    g_autofree char *text = heap->options.shows_contents ? describe_text(heap, node, FALSE) : NULL;
    return json_pack("{ss ss ss? sI sI ss*}", "id", id, "class", class, "field", field, "bytes",
                     (json_int_t)heap_shallow(heap, node), "retained_bytes",
                     (json_int_t)heap_retained(heap, node), "text", text);
}

gboolean describe_is_jdk(const char *class_name) {
    return g_str_has_prefix(class_name, "java.") || g_str_has_prefix(class_name, "jdk.") ||
           g_str_has_prefix(class_name, "sun.");
}

gboolean describe_is_internal(const char *class_name) {
    if (g_str_has_suffix(class_name, "[]"))
        return strchr(class_name, '.') || g_ascii_isupper(*class_name) || strstr(class_name, "][");
    return describe_is_jdk(class_name) && strchr(class_name, '$') &&
           (g_str_has_suffix(class_name, "Node") || g_str_has_suffix(class_name, "Entry") ||
            g_str_has_suffix(class_name, "$TreeBin") || g_str_has_suffix(class_name, "$Index"));
}

gboolean describe_is_wrapped(const Heap *heap, guint32 label) {
    static const char *const NAMES[] = {"map", "m", "c", "list", "sm", "nm", NULL};
    const HprofField *field = heap_label_field(heap, label);
    return field && g_str_has_prefix(hprof_class(&heap->dump, field->owner)->name, "java.util.") &&
           g_strv_contains(NAMES, field->name);
}
