/* Heap dumps that wait to be fetched. They have no name on disk, so they vanish with the daemon. */
#pragma once

#include "model/jvm.h"
#include "util/json.h"

#define DOWNLOAD_URL "/api/v1/heap/dump?id="

/* Takes over `fd`, and keeps it for five minutes. Gives the id to claim it by; free that. */
char *download_offer(int fd, const JvmInfo *jvm, const char *file_name, GError **error);

/* Gives a descriptor of the file itself, or -1, and its JVM, to be freed. It goes on waiting. */
int download_borrow(const char *id, JvmInfo **jvm, GError **error);

/* Gives, once, a pipe with the file gzipped, and its name, to be freed. -1 on failure. */
int download_claim(const char *id, char **file_name, GError **error);

/* Those that wait, the newest first: [{"url", "file_name", "size_bytes", "expires_ms"}]. */
json_t *downloads_list(void);

/* Whether so many are waiting that they should take no more of the disk. */
gboolean downloads_are_full(void);
