/* A set of patterns in which `*` stands for any text, searched by their literal beginnings. */
#pragma once

#include <glib.h>

typedef struct Patterns Patterns;

Patterns *patterns_new(void);
void patterns_free(Patterns *patterns);

void patterns_add(Patterns *patterns, const char *pattern, guint value);

/* Calls `found` with the value of every pattern that matches all of `text`, in no set order. */
void patterns_find(const Patterns *patterns, const char *text,
                   void (*found)(guint value, gpointer data), gpointer data);

/* The same without the patterns that begin with a star, which take most of the time. */
void patterns_find_by_prefix(const Patterns *patterns, const char *text,
                             void (*found)(guint value, gpointer data), gpointer data);

gboolean pattern_matches(const char *pattern, const char *text);
