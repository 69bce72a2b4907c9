/* What a heap dump holds besides its objects: classes, roots and threads. The objects are too many
 * to keep, so users read them from the file (records.h). */
#pragma once

#include "parse/hprof/id_index.h"
#include "parse/hprof/records.h"

/* Classes and fields go by their index in their array. Index 0 is none. */

typedef struct {
    const char *name;
    guint64 value; /* of a static */
    guint32 owner; /* the class that declares it */
    guint8 type;   /* HprofType */
    guint8 is_static;
} HprofField;

typedef struct {
    guint64 id, loader_id, signers_id, domain_id;
    const char *name; /* "java.util.HashMap$Node[]". Equal names are one pointer. */
    guint32 super;
    guint32 first_field; /* its statics, then its own instance fields */
    guint32 static_count, field_count;
    guint64 body_size; /* of an instance's record */
} HprofClass;

typedef struct {
    guint64 id;
    HprofTag tag;
    guint32 thread; /* a serial number, or 0 */
    gint32 frame;   /* counts from the top of that thread's stack; -1 if unknown */
} HprofRoot;

typedef struct {
    const char *method, *file;
    guint32 owner; /* a class */
    gint32 line;
} HprofFrame;

typedef struct {
    guint64 id; /* of its Thread object */
    guint32 first_frame, depth;
} HprofThread;

typedef struct {
    HprofFile file;
    gboolean is_truncated;
    GArray *classes, *fields, *roots, *threads, *frames;
    GArray *stacks; /* indexes of frames, for HprofThread */
    IdIndex class_by_id, thread_by_serial;
    guint32 array_classes[HPROF_TYPE_COUNT]; /* of primitive arrays */
    guint32 unknown_class;                   /* for objects whose class the dump lacks */
    GStringChunk *names;
} Hprof;

/* Called for each object, classes included. `offset` is how far the reading has come. */
typedef gboolean (*HprofObjectFunc)(gpointer data, guint64 id, guint64 offset, GError **error);

/* Reads dump->file once. Start the rest of `dump` at zero, and clear it whatever happens. */
gboolean hprof_read(Hprof *dump, HprofObjectFunc on_object, gpointer data, GError **error);
void hprof_clear(Hprof *dump);

static inline HprofClass *hprof_class(const Hprof *dump, guint32 index) {
    return &g_array_index(dump->classes, HprofClass, index);
}

static inline HprofField *hprof_field(const Hprof *dump, guint32 index) {
    return &g_array_index(dump->fields, HprofField, index);
}

/* The class of an instance or array. For a class's record, that class itself. */
static inline guint32 hprof_class_of(const Hprof *dump, const HprofRecord *record) {
    if (record->tag == TAG_PRIMITIVE_ARRAY)
        return dump->array_classes[record->type];
    guint64 id = record->tag == TAG_CLASS ? record->id : record->class_id;
    guint32 index = id_index_get(&dump->class_by_id, id);
    return index ? index : dump->unknown_class;
}

guint32 hprof_find_class(const Hprof *dump, const char *name);
gboolean hprof_extends(const Hprof *dump, guint32 class, const char *name);
const HprofField *hprof_find_static(const Hprof *dump, guint32 class, const char *name);

/* Where an instance's record has a field. */
typedef struct {
    guint32 field; /* 0 if there is none */
    guint32 offset;
} HprofSlot;

/* Every instance field of a class, inherited ones last. Of HprofSlot. */
GArray *hprof_slots(const Hprof *dump, guint32 class);

/* Of two fields with that name, the inherited one. */
HprofSlot hprof_find_slot(const Hprof *dump, guint32 class, const char *name);

/* 0 if the record has no such slot. */
guint64 hprof_slot_value(const Hprof *dump, HprofCursor *cursor, const HprofRecord *record,
                         HprofSlot slot);
