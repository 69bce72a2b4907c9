/* The process in which a server has a heap dump analysed. It can be ended at any moment, and takes
 * nothing with it if it crashes.
 *
 * Its standard input is the dump. Its standard output is a socket, with JSON objects both ways, its
 * own each on a line: to it    {"in_background"} to start, and then {"limit"} with "object",
 * "class" or neither from it  {"stage", "share"} any number of times, and then {"answer"} or
 * {"error", "code"} The first answer is the summary. It exits when the socket is closed. */
#pragma once

#include <glib.h>

/* The hidden command of jstrata. */
#define HEAP_CHILD_COMMAND "heap-child"

gboolean heap_child_main(GError **error);
