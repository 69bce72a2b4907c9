/* The limits that the manual states. A refusal names the one that was passed. */
#pragma once

enum {
    LIMIT_JVMS = 200,
    LIMIT_THREADS = 20000,
    LIMIT_FRAMES = 4096,
    LIMIT_LINE_BYTES = 64 * 1024,
    LIMIT_DUMP_BYTES = 256 * 1024 * 1024,
    LIMIT_ARCHIVE_GIB = 4,
    LIMIT_ARCHIVE_MEMBERS = 100000,
    LIMIT_ARCHIVE_DEPTH = 3,
    LIMIT_BODY_BYTES = 1024 * 1024,
};
