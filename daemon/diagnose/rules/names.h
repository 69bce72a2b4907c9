/* The parts of a method's name, and the words in them. */
#pragma once

#include "util/span.h"

/* Of org.apache.kafka.Outer$Inner.getNext: */
Span name_of_method(const char *method);     /* getNext */
Span name_of_class(const char *method);      /* Outer$Inner */
Span name_of_full_class(const char *method); /* org.apache.kafka.Outer$Inner, also of its lambdas */
Span name_of_outer_class(const char *method); /* org.apache.kafka.Outer */
Span name_of_package(const char *method);     /* org.apache.kafka */

/* The start of the package that one project's classes share: org.apache.kafka, io.netty, okio. */
Span name_of_project(const char *method);

/* Code that a compiler or a framework generates, and that nobody can look at. */
gboolean name_is_generated(const char *method);

/* Words end at capitals, digits and signs. A list is in lower case, with a space before and after
 * each word: " take poll ". */
Span name_take_word(Span *name);
gboolean word_is_in(Span word, const char *list);
gboolean name_has_word(Span name, const char *list);
Span name_last_word(Span name);

gboolean name_is_jdks(const char *name);

/* Whether it is part of Scala, Kotlin, Clojure or Groovy, and only passes a call on. */
gboolean name_is_of_runtime(const char *method);
