/* Gives a sample its activity and category. Reference-counted, read-only and thread-safe. */
#pragma once

#include "config/settings.h"
#include "diagnose/rules/stack_info.h"
#include "model/dump.h"

typedef struct Rules Rules;

/* The built-in rules, the user's rules file, and every service's app-packages. */
Rules *rules_load(const Settings *settings, GError **error);
Rules *rules_ref(Rules *rules);
void rules_unref(Rules *rules);

/* Equal for rules that classify alike, so that a store knows when to classify its history again. */
guint64 rules_digest(const Rules *rules);

/* `stack` is NULL for a thread without frames. */
Classification rules_classify(const Rules *rules, const Stack *stack, ThreadState state,
                              KernelState kernel, const char *pool);

/* The depth of the innermost application frame, or -1. */
int rules_app_depth(const Rules *rules, const Stack *stack);

/* A classification, with what else findings need to know of a sample. */
StackInfo rules_inspect(const Rules *rules, const Stack *stack, ThreadState state,
                        KernelState kernel, const char *pool);

/* The package of the program that has this main class. NULL if the class only launches other
 * programs, as Tomcat's does, or if app-packages says which packages are the application's. */
char *rules_main_package(const Rules *rules, const char *main_class);

/* The category of threads that wait for a pooled connection. */
#define CATEGORY_CONNECTION_POOL "connection pool"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rules, rules_unref)
