/* Every command. jstrata(1) describes them. */
#pragma once

#include <glib.h>

/* argv[0] is the command's name. main() prints the error, and picks the exit status by its code. */
typedef gboolean (*Command)(int argc, char **argv, GError **error);

#define COMMANDS(X)                                                                                \
    X(run, "Sample JVMs, and serve the UI")                                                        \
    X(serve, "Serve a store without sampling")                                                     \
    X(url, "Print the UI's address, with its token")                                               \
    X(status, "Show what is sampled, at what cost, and how much history fits")                     \
    X(pause, "Stop sampling a service, or all of them")                                            \
    X(resume, "Sample again")                                                                      \
    X(list, "List the JVMs on this host")                                                          \
    X(doctor, "Explain why a JVM cannot be sampled, and how to fix it")                            \
    X(dump, "Print one thread dump")                                                               \
    X(findings, "List what went wrong")                                                            \
    X(alerts, "Send a test alert to the webhook")                                                  \
    X(explain, "Say why a thread counts as idle or busy")                                          \
    X(tree, "Print the call tree")                                                                 \
    X(hotspots, "List the methods that take the most time")                                        \
    X(threads, "List threads, and what each did over time")                                        \
    X(locks, "List the locks that threads waited for, and their holders")                          \
    X(metrics, "Print heap, GC, CPU and other measurements over time")                             \
    X(categories, "Show time in external calls by category, peer, statement or request")           \
    X(dependencies, "Show which service waited for which")                                         \
    X(pools, "Show how full each pool of threads or connections was")                              \
    X(percentiles, "Print percentiles over time")                                                  \
    X(sql, "Run a read-only SQL query")                                                            \
    X(mark, "Put a note, such as a deploy, on the timeline")                                       \
    X(import, "Add saved dumps or Flight Recorder files to the store")                             \
    X(open, "Look at saved dumps in the UI, without keeping them")                                 \
    X(export, "Write a selection for other tools")                                                 \
    X(backup, "Copy the store, also while it is being written")                                    \
    X(restore, "Put a backup in the store's place")                                                \
    X(check, "Look for damage in the store")                                                       \
    X(heap, "Count the objects in a heap, dump it, or analyse a dump")                             \
    X(capture, "Take a Flight Recorder capture")                                                   \
    X(captures, "Sum up stored Flight Recorder captures")

#define DECLARE_COMMAND(name, summary)                                                             \
    gboolean command_##name(int argc, char **argv, GError **error);
COMMANDS(DECLARE_COMMAND)
#undef DECLARE_COMMAND
