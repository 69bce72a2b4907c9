/* An HPROF file that can be read at any offset. */
#pragma once

#include "util/temporary_file.h"

typedef struct {
    int fd;
    guint64 size;  /* without a tail of zeros */
    guint id_size; /* 4 or 8 */
    gint64 time_ms;
    gboolean had_zeros;
    gboolean was_cut; /* its gzip stream broke off */
} HprofFile;

enum { HPROF_HEADER_SIZE = 31 };

typedef void (*HprofProgress)(gpointer data, const char *stage, double share);

/* Whether the file at `path` starts as a heap dump does, gzipped or not. Pipes are not read. */
gboolean hprof_is_at(const char *path);

/* Takes over `fd`. A pipe or a gzipped file is first unpacked into `spare`. */
gboolean hprof_file_open(HprofFile *file, int fd, const TemporaryFile *spare,
                         HprofProgress progress, gpointer data, GError **error);
void hprof_file_close(HprofFile *file);
