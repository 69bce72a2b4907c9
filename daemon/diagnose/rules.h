/* Gives a sample its activity and category. Reference-counted, read-only and thread-safe. */
#pragma once

#include "attach/reader/requests/places.h"
#include "config/settings.h"
#include "diagnose/rules/stack_info.h"
#include "model/dump.h"

typedef struct Rules Rules;

/* The built-in rules, the user's rules file, and every service's app-packages. */
Rules *rules_load(const Settings *settings, GError **error);
Rules *rules_ref(Rules *rules);
void rules_unref(Rules *rules);

/* Where statements and requests are. It lasts as the rules do. */
const TextPlaces *rules_text_places(const Rules *rules);

/* Equal for rules that classify alike, so that a store knows when to classify its history again. */
guint64 rules_digest(const Rules *rules);

/* The depth of the innermost application frame, or -1. A stack without one may have a frame in one
 * of `inferred`, which is NULL or has packages from rules_infer_package(). */
int rules_app_depth(const Rules *rules, const Stack *stack, const GPtrArray *inferred);

gboolean rules_know_as_library(const Rules *rules, const Frame *frame);

/* A sample's classification, with what else findings need. `stack` is NULL without frames. */
StackInfo rules_inspect(const Rules *rules, const Stack *stack, ThreadState state,
                        KernelState kernel, const char *pool);

/* Why a sample has its activity, for people. Free both texts. */
typedef struct {
    char *reason;
    char *rule; /* two lines for a rules file, which would change it; NULL if no rule can */
} Explanation;

/* `info` is what rules_inspect() gave for the same stack, state and pool, and history has changed.
 */
Explanation rules_explain(const Rules *rules, const StackInfo *info, const Stack *stack,
                          ThreadState state, const char *pool);

/* The project of the JVM's main class, such as org.apache.pulsar, if the rules would take it for a
 * library. NULL if that class only launches other programs, as Tomcat's does, or if app-packages
 * says which packages are the application's. `main_class` may be NULL, or a jar. */
char *rules_infer_package(const Rules *rules, const Dump *dump, const char *main_class);

/* The depth of the first frame from `from` outwards that is in such a package, or -1. */
int stack_find_package(const Stack *stack, int from, const char *package);

/* The category of threads that wait for a pooled connection. */
#define CATEGORY_CONNECTION_POOL "connection pool"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rules, rules_unref)
