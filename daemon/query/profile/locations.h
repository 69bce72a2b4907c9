/* The frames of a profile, and the names under which it groups them. */
#pragma once

#include "store/read/dictionary.h"

/* BY_APP is by method, with only the application's frames. */
typedef enum { BY_LINE, BY_METHOD, BY_APP, BY_CLASS, BY_PACKAGE, GROUPING_COUNT } Grouping;

/* Ends with NULL. */
extern const char *const GROUPING_NAMES[];

/* Equal text is one Name. */
typedef struct {
    guint index; /* counts from 0 */
    guint64 hash;
    char text[];
} Name;

/* A frame, or a placeholder for frames such as "[truncated]". */
typedef struct {
    guint index; /* counts from 0 */
    const char *method;
    const char *file;
    int line;
    gboolean placeholder;
    const Name *names[GROUPING_COUNT]; /* each NULL until location_name() gives it */
} Location;

typedef struct Locations Locations;

/* The dictionary must outlive them. */
Locations *locations_new(Dictionary *dictionary);
void locations_free(Locations *locations);

Location *locations_frame(Locations *locations, const StoredFrame *frame);
Location *locations_method(Locations *locations, const char *method);
Location *locations_placeholder(Locations *locations, const char *text);

guint locations_count(const Locations *locations);
Location *locations_at(const Locations *locations, guint index);

const Name *location_name(Locations *locations, Location *location, Grouping by);
guint locations_name_count(const Locations *locations);

/* Whether this is its name under any grouping. */
gboolean location_is_named(Locations *locations, Location *location, const char *text);
