#include "parse/hprof/names.h"

#include "parse/java_names.h"
#include "util/span.h"

enum { LONGEST_NAME = 65535 };

static const struct {
    char letter;
    const char *name;
} TYPES[HPROF_TYPE_COUNT] = {
    [HPROF_BOOLEAN] = {'Z', "boolean"}, [HPROF_CHAR] = {'C', "char"},
    [HPROF_FLOAT] = {'F', "float"},     [HPROF_DOUBLE] = {'D', "double"},
    [HPROF_BYTE] = {'B', "byte"},       [HPROF_SHORT] = {'S', "short"},
    [HPROF_INT] = {'I', "int"},         [HPROF_LONG] = {'J', "long"},
};

const char *hprof_type_name(HprofType type) {
    return TYPES[type].name;
}

void hprof_names_want(HprofNames *names, guint64 id) {
    if (!id_index_get(&names->by_id, id))
        id_index_put(&names->by_id, id, names->by_id.count + 1);
}

gboolean hprof_names_read(HprofNames *names, const HprofFile *file, GStringChunk *chunk,
                          GError **error) {
    names->texts = g_ptr_array_new();
    g_ptr_array_set_size(names->texts, (int)names->by_id.count + 1);
    g_auto(HprofCursor) cursor = hprof_cursor(file, HPROF_READ_FEW * 4);
    g_autoptr(GString) text = g_string_new(NULL);
    for (HprofRecord record; hprof_next(&cursor, &record); hprof_skip_segment(&cursor)) {
        if (record.tag != TAG_UTF8 || record.body_size < file->id_size)
            continue;
        guint32 index =
            id_index_get(&names->by_id, hprof_take(&cursor, &record.body, file->id_size));
        if (!index)
            continue;
        gsize length = MIN(record.body_size - file->id_size, LONGEST_NAME);
        java_text_append(g_string_truncate(text, 0),
                         (const char *)hprof_bytes(&cursor, record.body, length), length);
        names->texts->pdata[index] = g_string_chunk_insert(chunk, text->str);
    }
    return hprof_cursor_ok(&cursor, error);
}

const char *hprof_name(const HprofNames *names, guint64 id) {
    return names->texts->pdata[id_index_get(&names->by_id, id)];
}

void hprof_names_clear(HprofNames *names) {
    id_index_clear(&names->by_id);
    g_clear_pointer(&names->texts, g_ptr_array_unref);
}

static Span element_name(Span descriptor) {
    for (HprofType type = HPROF_BOOLEAN; type < HPROF_TYPE_COUNT; type++) {
        if (descriptor.length == 1 && *descriptor.at == TYPES[type].letter)
            return span_of(TYPES[type].name);
    }
    span_skip(&descriptor, "L");
    return span_before(descriptor, ";");
}

char *hprof_class_name(const char *internal) {
    gsize dimensions = strspn(internal, "[");
    Span element = dimensions ? element_name(span_of(internal + dimensions)) : span_of(internal);
    GString *name = g_string_new_len(element.at, (gssize)element.length);
    g_strdelimit(name->str, "/", '.');
    java_name_normalise(name);
    while (dimensions-- > 0)
        g_string_append(name, "[]");
    return g_string_free(name, FALSE);
}
