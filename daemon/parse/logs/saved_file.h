/* Finds the dumps in a file that someone saved, in any of the formats of jstrata-import(7). */
#pragma once

#include "parse/logs/input.h"
#include "parse/logs/preamble.h"

typedef struct {
    const DumpOrigin *origin;
    const GError *refusal; /* why there is no dump, although one begins here */
    Dump *dump;            /* a thread's cpu_us, if it has one, is for one second */
    guint64 digest;        /* of its text and its timestamp */
} SavedDump;

/* Everything lasts for the call. */
typedef void (*SavedFunc)(const SavedDump *saved, gpointer data);

/* It keeps what repeats from one dump and one file to the next. */
typedef struct SavedReader SavedReader;

/* `progress` is called after about each MiB. */
SavedReader *saved_reader_new(SavedFunc found, void (*progress)(gpointer data), gpointer data);
void saved_reader_free(SavedReader *reader);

/* Fails with ERROR_NOT_FOUND if the input has no dump, and otherwise if it is damaged; the dumps
 * before the damage have then been given. */
gboolean saved_reader_read(SavedReader *reader, Input *input, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SavedReader, saved_reader_free)
