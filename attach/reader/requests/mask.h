/* Takes the values out of text before it leaves the reader. These give NULL where that cannot be
 * done with certainty. The caller frees the rest. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum { MASKED_SQL_BYTES = 2048, MASKED_REQUEST_BYTES = 256 }; /* a cut one has " ..." after those */

typedef enum { DIALECT_UNKNOWN, DIALECT_POSTGRESQL, DIALECT_MYSQL, DIALECT_H2 } Dialect;

/* By the driver's package. A rule cannot choose it, as a wrong one would let strings through. */
Dialect mask_dialect_of(const char *method);

/* `is_cut` if `sql` is only the start of the statement. */
char *mask_sql(const char *sql, bool is_cut, Dialect dialect);

/* `target` is a path or a URL. Gives "GET /cart/{id}". */
char *mask_request(const char *verb, const char *target);

/* `words` has a space between each two. Case does not count. */
static inline bool mask_is_among(const char *word, size_t length, const char *words) {
    for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] != '\0')) {
        if (size == length && g_ascii_strncasecmp(word, words, length) == 0)
            return true;
    }
    return false;
}
