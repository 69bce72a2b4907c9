#include "jvm/discovery/manifest.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BYTES = 64 * 1024, MOST_ENTRIES = 4 };

static char *read_entry(struct archive *jar) {
    g_autofree char *bytes = g_malloc(MOST_BYTES);
    la_ssize_t length = archive_read_data(jar, bytes, MOST_BYTES);
    g_autoptr(GString) text = g_string_new_len(bytes, MAX(length, 0));
    g_string_replace(text, "\r", "", 0);
    g_string_replace(text, "\n ", "", 0);
    return g_utf8_make_valid(text->str, -1);
}

char *manifest_read(int fd) {
    g_autofree char *bytes = g_malloc(MOST_BYTES);
    gssize length = pread(fd, bytes, MOST_BYTES, 0);
    const char *start = memmem(bytes, MAX(length, 0), "PK\3\4", 4);
    if (!start)
        return NULL;
    struct archive *jar = archive_read_new();
    archive_read_support_format_zip_streamable(jar);
    gboolean is_open = archive_read_open_memory(jar, start, bytes + length - start) == ARCHIVE_OK;
    char *text = NULL;
    struct archive_entry *entry;
    for (int i = 0; is_open && !text && i < MOST_ENTRIES &&
                    archive_read_next_header(jar, &entry) == ARCHIVE_OK;
         i++) {
        if (g_strcmp0(archive_entry_pathname(entry), "META-INF/MANIFEST.MF") == 0)
            text = read_entry(jar);
    }
    archive_read_free(jar);
    return text;
}
