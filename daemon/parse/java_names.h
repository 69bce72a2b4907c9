/* Names as a JVM writes them. */
#pragma once

#include <glib.h>

/* Appends UTF-8 or Java's modified UTF-8 as valid UTF-8. A NUL, a lone surrogate and an invalid
 * byte each become U+FFFD. */
void java_text_append(GString *out, const char *bytes, gsize length);

/* For a name that is past the limit of a line: keeps its start, and marks it with " [cut]". */
void java_name_cut(GString *name);

/* Replaces `out` with a thread's name as valid UTF-8, cut if it is past that limit. */
void java_thread_name_assign(GString *out, const char *bytes, gsize length);

/* Removes, in place, the numbering of lambda, proxy, accessor and hidden classes from
 * "package.Class.method" or "package.Class", so that the name is equal across restarts:
 * "Zoo$$Lambda$16/0x00007f82c4003988.run" becomes "Zoo$$Lambda.run". Packages are joined by dots.
 */
void java_name_normalise(GString *name);

/* Whether a thread that is parked on an object of this class waits for a lock, and not for a
 * condition. A lock of another class shows itself by having an owner. */
gboolean java_class_is_lock(const char *name);
