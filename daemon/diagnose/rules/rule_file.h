/* The text of a rules file, as jstrata-rules(5) describes it. */
#pragma once

#include "diagnose/rules/text_places.h"
#include "model/activity.h"

typedef enum {
    /* These decide the activity. */
    SECTION_ACTIVITY,
    SECTION_QUEUE,
    /* These decide the category. */
    SECTION_CATEGORY,
    SECTION_DATABASE,
    /* These say what a frame is. */
    SECTION_JDK,
    SECTION_LIBRARY,
    SECTION_APPLICATION,
    SECTION_REQUEST,
    SECTION_TASK,
    SECTION_RESERVED,
    SECTION_RESULT,
    SECTION_PERIODIC,
    SECTION_EVENT_LOOP,
    SECTION_CALLBACK,
    SECTION_LAUNCHER,
    /* These say where a text is, in the order of TextKind. */
    SECTION_SQL,
    SECTION_HTTP_SERVER,
    SECTION_HTTP_CLIENT,
    /* Its heading is all there is to it. */
    SECTION_NO_LIBRARY_RULES,
    /* From app-packages; no file has it. */
    SECTION_APP_PACKAGES,
} Section;

/* Its patterns are NULL where the line has none. Only rules for an activity have more than a
 * method, and every rule has a method, `within` or `pool`, but for [no-library-rules]. */
typedef struct {
    Section section;
    Activity activity;
    const char *category;
    const char *method, *from, *within, *pool;
} Rule;

/* Appends to `rules`, of Rule, whose strings live in `strings`, and to `places`, until that has
 * `most_places`. `name` is for messages. */
gboolean rule_file_parse(const char *name, const char *text, gsize length, GArray *rules,
                         GStringChunk *strings, TextPlaces *places, guint most_places,
                         GError **error);
