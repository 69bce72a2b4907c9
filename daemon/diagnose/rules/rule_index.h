/* The inside of Rules, and the steps from a stack to its StackInfo. */
#pragma once

#include "diagnose/rules.h"
#include "diagnose/rules/patterns.h"
#include "diagnose/rules/rule_file.h"

/* Of several rules that match, the one with the lowest index wins. The limit on the size of a rules
 * file keeps every index under this one. */
enum { RULE_BITS = 20, NO_RULE = (1 << RULE_BITS) - 1 };

enum { FRAME_CACHE_SLOTS = 1 << 14, TAG_BITS = 34 };

struct Rules {
    GArray *list; /* of Rule: the user's, then the built-in ones */
    guint first_built_in;
    GStringChunk *strings;
    TextPlaces places;
    Patterns *by_method;        /* each rule under its method, or else its `within` */
    Patterns *by_pool;          /* the rules that have neither */
    gboolean only_app_packages; /* [defaults] has app-packages, so no other frame is the app's */
    guint64 *frame_cache;       /* read and written atomically */
};

static inline const Rule *rule_at(const Rules *rules, guint index) {
    return &g_array_index(rules->list, Rule, index);
}

typedef enum { OWNER_JDK, OWNER_LIBRARY, OWNER_APPLICATION, OWNER_APP_PACKAGES } Owner;

/* What the rules say of one frame. New stacks are mostly made of old frames, so this is cached; it
 * is one word, so that threads can share the cache without a lock. */
typedef union {
    struct {
        guint64 tag : TAG_BITS; /* of the frame's hash */
        guint64 category_rule : RULE_BITS;
        guint64 owner : 2;
        guint64 in_request : 1, in_task : 1, is_reserved : 1;
        guint64 is_periodic : 1, on_event_loop : 1, in_callback : 1;
        guint64 names_a_wait : 1, names_a_starred_wait : 1;
    };
    guint64 word;
} Traits;

G_STATIC_ASSERT(sizeof(Traits) == sizeof(guint64));

Traits traits_of(const Rules *rules, const Frame *frame);

/* A stack while it is inspected. */
typedef struct {
    const Rules *rules;
    const Stack *stack;
    const char *pool;
    StackInfo info;
    guint task_depth; /* of the innermost frame that runs tasks, or the depth of the stack */
    int call_depth;   /* the outermost frame of the call that has a category, or -1 */
    gboolean is_timed;
    gboolean only_kernel_shows_wait; /* in a native method whose name says nothing */
} Inspection;

/* primitives.c */
void find_primitive(Inspection *inspection);
void find_pool_wait(Inspection *inspection);

/* structure.c */
void find_place(Inspection *inspection);
