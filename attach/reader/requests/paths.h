/* Follows the fields of a FieldPath. What they lead to is not masked yet. */
#pragma once

#include "attach/reader/hotspot/objects.h"

enum { MOST_ELEMENTS = 32 };

typedef struct {
    char *text;
    bool is_cut;
} RawText;

/* There are several only where the path has []. */
typedef struct {
    RawText texts[MOST_ELEMENTS];
    unsigned count;
    bool has_more;
    bool can_change; /* the way to them has a field that is not final */
} RawTexts;

/* Adds them to `found`. */
void path_read_texts(Vm *vm, Address object, const char *fields, RawTexts *found);
void raw_texts_clear(RawTexts *found);

/* The long that it leads to, or 0. */
int64_t path_read_time(Vm *vm, Address object, const char *fields);

/* The InetSocketAddress that it leads to, as 127.0.0.1:5432 or [::1]:5432; or NULL. */
char *path_read_endpoint(Vm *vm, Address object, const char *fields, bool *can_change);

/* Whether the object's class is one that the path can start from. */
bool path_fits(Vm *vm, Address object, const char *fields);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RawTexts, raw_texts_clear)
