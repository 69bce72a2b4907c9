/* The names in a heap dump. It lists every symbol of the JVM, ahead of the records that use a few
 * of them, so the names are asked for first and read afterwards. */
#pragma once

#include "parse/hprof/id_index.h"
#include "parse/hprof/records.h"

typedef struct {
    IdIndex by_id;
    GPtrArray *texts;
} HprofNames;

void hprof_names_want(HprofNames *names, guint64 id);

/* Reads the wanted names into `chunk`, as valid UTF-8. */
gboolean hprof_names_read(HprofNames *names, const HprofFile *file, GStringChunk *chunk,
                          GError **error);

/* NULL if the dump lacks it. */
const char *hprof_name(const HprofNames *names, guint64 id);

void hprof_names_clear(HprofNames *names);

/* "[[Ljava/util/Map$Entry;" becomes "java.util.Map$Entry[][]". Free it. */
char *hprof_class_name(const char *internal);

/* "int" and so on. */
const char *hprof_type_name(HprofType type);
