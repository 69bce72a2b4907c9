#pragma once

#include "util/json.h"

/* The present state of one episode. A later one of the same JVM and key replaces it. */
typedef struct {
    const char *key;      /* unique among the JVM's episodes, across our own restarts */
    const char *kind;     /* a name from diagnose/findings/kinds.c */
    const char *severity; /* "critical", "warning" or "info" */
    gint64 started_ms;
    gint64 seen_ms;         /* when it was last seen to hold */
    gint64 ended_ms;        /* 0 while it is open */
    gboolean is_unresolved; /* it closes only because we stop looking */
    const char *summary;
    const char *cause_key;  /* the finding of which this is a symptom, or NULL */
    const json_t *evidence; /* holds its stacks as text, so that it outlives the samples */
    guint64 subjects[2];    /* what it is about; the same trouble has at least one of them again */
    const char *cause_jvm;  /* the identity of the cause's JVM, if that is another */
} Finding;

/* A finding that was still true when we stopped looking. */
typedef struct {
    char *key, *kind;
    guint64 subjects[2];
    gint64 started_ms, seen_ms;
    gint64 resumed_ms; /* when we looked again, or 0 */
} InterruptedFinding;

static inline void interrupted_finding_free(gpointer data) {
    InterruptedFinding *finding = data;
    g_free(finding->key);
    g_free(finding->kind);
    g_free(finding);
}
