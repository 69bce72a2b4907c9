#include "parse/hprof/hprof.h"

#include "model/limits.h"
#include "parse/hprof/names.h"
#include "util/error.h"

enum { DEEPEST_HIERARCHY = 1024 };

/* The work for a class grows with all that it inherits. A real dump has far fewer inherited fields
 * and superclasses than bytes. */
enum { INHERITED_PER_BYTE = 8 };

typedef struct {
    guint64 class_id, name_id;
} LoadedClass;

typedef struct {
    guint64 method_id, file_id;
    guint32 class_serial;
} FrameNames;

/* Records name each other by id and in any order, so the ids wait here until all has been read. */
typedef struct {
    Hprof *dump;
    HprofCursor cursor;
    guint id_size;
    HprofNames names;
    GArray *loaded; /* of LoadedClass */
    IdIndex loaded_by_serial;
    GArray *super_ids, *field_name_ids, *frame_names; /* beside the dump's arrays */
    IdIndex frame_by_id;
    GArray *traces; /* of HprofRecord */
    IdIndex trace_by_serial;
    GArray *thread_traces; /* a serial number for each thread */
    guint64 objects;
} Reader;

static GArray *array_from_one(guint element_size) {
    return g_array_set_size(g_array_new(FALSE, TRUE, element_size), 1);
}

static void reader_clear(Reader *reader) {
    hprof_cursor_clear(&reader->cursor);
    hprof_names_clear(&reader->names);
    id_index_clear(&reader->loaded_by_serial);
    id_index_clear(&reader->frame_by_id);
    id_index_clear(&reader->trace_by_serial);
    GArray *arrays[] = {reader->loaded,      reader->super_ids, reader->field_name_ids,
                        reader->frame_names, reader->traces,    reader->thread_traces};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static guint64 take_id(Reader *reader, guint64 *at) {
    return hprof_take(&reader->cursor, at, reader->id_size);
}

static guint32 take_u32(Reader *reader, guint64 *at) {
    return hprof_take(&reader->cursor, at, 4);
}

static guint64 take_name(Reader *reader, guint64 *at) {
    guint64 id = take_id(reader, at);
    hprof_names_want(&reader->names, id);
    return id;
}

static void read_loaded_class(Reader *reader, guint64 at) {
    id_index_put(&reader->loaded_by_serial, take_u32(reader, &at), reader->loaded->len);
    LoadedClass loaded = {.class_id = take_id(reader, &at)};
    at += 4;
    loaded.name_id = take_name(reader, &at);
    g_array_append_val(reader->loaded, loaded);
}

static void read_frame(Reader *reader, guint64 at) {
    id_index_put(&reader->frame_by_id, take_id(reader, &at), reader->dump->frames->len);
    FrameNames names = {.method_id = take_name(reader, &at)};
    at += reader->id_size;
    names.file_id = take_name(reader, &at);
    names.class_serial = take_u32(reader, &at);
    HprofFrame frame = {.line = (gint32)take_u32(reader, &at)};
    g_array_append_val(reader->frame_names, names);
    g_array_append_val(reader->dump->frames, frame);
}

static guint32 read_fields(Reader *reader, guint64 *at, gboolean are_static) {
    guint32 count = hprof_take(&reader->cursor, at, 2);
    for (guint32 i = 0; i < count; i++) {
        guint64 name_id = take_name(reader, at);
        HprofField field = {.owner = reader->dump->classes->len,
                            .type = hprof_take(&reader->cursor, at, 1),
                            .is_static = are_static};
        if (are_static)
            field.value =
                hprof_take(&reader->cursor, at, hprof_type_size(field.type, reader->id_size));
        g_array_append_val(reader->dump->fields, field);
        g_array_append_val(reader->field_name_ids, name_id);
    }
    return count;
}

static void read_class(Reader *reader, const HprofRecord *record) {
    Hprof *dump = reader->dump;
    /* JDK 8 to 17 write some array classes twice. */
    if (id_index_get(&dump->class_by_id, record->id))
        return;
    guint64 at = record->body + 4, super_id = take_id(reader, &at);
    HprofClass class = {.id = record->id, .first_field = dump->fields->len};
    class.loader_id = take_id(reader, &at);
    class.signers_id = take_id(reader, &at);
    class.domain_id = take_id(reader, &at);
    at += 2 * reader->id_size + 4;
    for (guint constants = hprof_take(&reader->cursor, &at, 2); constants > 0; constants--) {
        at += 2;
        guint type = hprof_take(&reader->cursor, &at, 1);
        at += hprof_type_size(type, reader->id_size);
    }
    class.static_count = read_fields(reader, &at, TRUE);
    class.field_count = read_fields(reader, &at, FALSE);
    id_index_put(&dump->class_by_id, class.id, dump->classes->len);
    g_array_append_val(dump->classes, class);
    g_array_append_val(reader->super_ids, super_id);
}

static void read_root(Reader *reader, const HprofRecord *record) {
    Hprof *dump = reader->dump;
    HprofRoot root = {record->id, record->tag, .frame = -1};
    guint64 at = record->body;
    if (record->tag != TAG_ROOT_JNI_GLOBAL && record->body_size)
        root.thread = take_u32(reader, &at);
    if (record->tag == TAG_ROOT_JAVA_FRAME || record->tag == TAG_ROOT_JNI_LOCAL)
        root.frame = (gint32)take_u32(reader, &at);
    if (record->tag == TAG_ROOT_THREAD) {
        guint32 trace = take_u32(reader, &at);
        id_index_put(&dump->thread_by_serial, root.thread, dump->threads->len);
        g_array_append_vals(dump->threads, &(HprofThread){.id = root.id}, 1);
        g_array_append_val(reader->thread_traces, trace);
    }
    g_array_append_val(dump->roots, root);
}

static void read_record(Reader *reader, const HprofRecord *record) {
    guint64 at = record->body;
    if (record->tag == TAG_LOAD_CLASS) {
        read_loaded_class(reader, at);
    } else if (record->tag == TAG_FRAME) {
        read_frame(reader, at);
    } else if (record->tag == TAG_TRACE) {
        id_index_put(&reader->trace_by_serial, take_u32(reader, &at), reader->traces->len);
        g_array_append_val(reader->traces, *record);
    } else if (record->tag == TAG_CLASS) {
        read_class(reader, record);
    } else if (record->tag > TAG_IN_HEAP) {
        read_root(reader, record);
    }
}

static guint32 add_class(Hprof *dump, const char *name) {
    HprofClass class = {.name = g_string_chunk_insert_const(dump->names, name)};
    return g_array_append_val(dump->classes, class)->len - 1;
}

static void name_classes(Reader *reader) {
    Hprof *dump = reader->dump;
    dump->unknown_class = add_class(dump, "(unknown class)");
    for (guint i = 0; i < dump->classes->len; i++)
        hprof_class(dump, i)->name = hprof_class(dump, dump->unknown_class)->name;
    for (guint i = 1; i < reader->loaded->len; i++) {
        const LoadedClass *loaded = &g_array_index(reader->loaded, LoadedClass, i);
        guint32 class = id_index_get(&dump->class_by_id, loaded->class_id);
        const char *internal = hprof_name(&reader->names, loaded->name_id);
        g_autofree char *name = class && internal ? hprof_class_name(internal) : NULL;
        if (name)
            hprof_class(dump, class)->name = g_string_chunk_insert_const(dump->names, name);
    }
    for (HprofType type = HPROF_BOOLEAN; type < HPROF_TYPE_COUNT; type++) {
        g_autofree char *name = g_strconcat(hprof_type_name(type), "[]", NULL);
        guint32 class = hprof_find_class(dump, name);
        dump->array_classes[type] = class ? class : add_class(dump, name);
    }
    for (guint i = 0; i < dump->fields->len; i++) {
        guint64 name_id = g_array_index(reader->field_name_ids, guint64, i);
        hprof_field(dump, i)->name = hprof_name(&reader->names, name_id) ?: "(unknown)";
    }
}

static gboolean link_classes(Reader *reader, GError **error) {
    Hprof *dump = reader->dump;
    g_autofree guint32 *own_sizes = g_new0(guint32, dump->classes->len);
    for (guint i = 1; i < reader->super_ids->len; i++)
        hprof_class(dump, i)->super =
            id_index_get(&dump->class_by_id, g_array_index(reader->super_ids, guint64, i));
    for (guint i = 1; i < dump->fields->len; i++) {
        const HprofField *field = hprof_field(dump, i);
        if (!field->is_static)
            own_sizes[field->owner] += hprof_type_size(field->type, reader->id_size);
    }
    guint64 inherited = 0;
    for (guint i = 1; i < dump->classes->len; i++) {
        HprofClass *class = hprof_class(dump, i);
        for (guint32 at = i, depth = 0; at; at = hprof_class(dump, at)->super) {
            class->body_size += own_sizes[at];
            inherited += 1 + hprof_class(dump, at)->field_count;
            if (++depth > DEEPEST_HIERARCHY || class->body_size > HPROF_LARGEST_BODY ||
                inherited > dump->file.size * INHERITED_PER_BYTE)
                return fail(error, ERROR_REFUSED,
                            "it is damaged: the class %s extends itself, or is impossibly large; "
                            "copy it again, or take another",
                            class->name);
        }
    }
    return TRUE;
}

static void name_frames(Reader *reader) {
    Hprof *dump = reader->dump;
    for (guint i = 0; i < dump->frames->len; i++) {
        const FrameNames *names = &g_array_index(reader->frame_names, FrameNames, i);
        guint32 loaded = id_index_get(&reader->loaded_by_serial, names->class_serial);
        HprofFrame *frame = &g_array_index(dump->frames, HprofFrame, i);
        frame->method = hprof_name(&reader->names, names->method_id) ?: "(unknown)";
        frame->file = hprof_name(&reader->names, names->file_id);
        frame->owner = id_index_get(&dump->class_by_id,
                                    g_array_index(reader->loaded, LoadedClass, loaded).class_id);
    }
}

static void read_stacks(Reader *reader) {
    Hprof *dump = reader->dump;
    for (guint i = 1; i < dump->threads->len; i++) {
        guint32 serial = g_array_index(reader->thread_traces, guint32, i);
        HprofRecord *trace = &g_array_index(reader->traces, HprofRecord,
                                            id_index_get(&reader->trace_by_serial, serial));
        HprofThread *thread = &g_array_index(dump->threads, HprofThread, i);
        guint64 at = trace->body + 12, end = trace->body + trace->body_size;
        thread->first_frame = dump->stacks->len;
        for (; at + reader->id_size <= end && thread->depth < LIMIT_FRAMES; thread->depth++) {
            guint32 frame = id_index_get(&reader->frame_by_id, take_id(reader, &at));
            g_array_append_val(dump->stacks, frame);
        }
        /* A trace belongs to one thread. */
        trace->body_size = 0;
    }
}

gboolean hprof_read(Hprof *dump, HprofObjectFunc on_object, gpointer data, GError **error) {
    dump->classes = array_from_one(sizeof(HprofClass));
    dump->fields = array_from_one(sizeof(HprofField));
    dump->threads = array_from_one(sizeof(HprofThread));
    dump->frames = array_from_one(sizeof(HprofFrame));
    dump->roots = g_array_new(FALSE, FALSE, sizeof(HprofRoot));
    dump->stacks = g_array_new(FALSE, FALSE, sizeof(guint32));
    dump->names = g_string_chunk_new(HPROF_READ_ALL);
    g_auto(Reader) reader = {.dump = dump,
                             .cursor = hprof_cursor(&dump->file, HPROF_READ_ALL),
                             .id_size = dump->file.id_size,
                             .loaded = array_from_one(sizeof(LoadedClass)),
                             .super_ids = array_from_one(sizeof(guint64)),
                             .field_name_ids = array_from_one(sizeof(guint64)),
                             .frame_names = array_from_one(sizeof(FrameNames)),
                             .traces = array_from_one(sizeof(HprofRecord)),
                             .thread_traces = array_from_one(sizeof(guint32))};
    for (HprofRecord record; hprof_next(&reader.cursor, &record);) {
        if (hprof_is_object(&record)) {
            reader.objects++;
            if (!on_object(data, record.id, record.body, error))
                return FALSE;
        }
        if (record.tag == TAG_CLASS || !hprof_is_object(&record))
            read_record(&reader, &record);
    }
    dump->is_truncated = reader.cursor.is_truncated || dump->file.was_cut;
    if (!hprof_cursor_ok(&reader.cursor, error))
        return FALSE;
    if (!reader.objects)
        return fail(error, ERROR_REFUSED,
                    "it ends before its first object; if the JVM is still writing it, wait");
    if (!hprof_names_read(&reader.names, &dump->file, dump->names, error))
        return FALSE;
    name_classes(&reader);
    name_frames(&reader);
    read_stacks(&reader);
    return link_classes(&reader, error);
}

void hprof_clear(Hprof *dump) {
    hprof_file_close(&dump->file);
    if (!dump->names)
        return;
    GArray *arrays[] = {dump->classes, dump->fields, dump->roots,
                        dump->threads, dump->frames, dump->stacks};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    id_index_clear(&dump->class_by_id);
    id_index_clear(&dump->thread_by_serial);
    g_clear_pointer(&dump->names, g_string_chunk_free);
}
