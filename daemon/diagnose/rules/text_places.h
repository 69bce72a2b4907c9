/* The rules that say where a statement or a request is found in a JVM's memory. */
#pragma once

#include <glib.h>

#include "attach/reader/requests/places.h"

/* The rest of the room is for the built-in ones. */
enum { MOST_USERS_PLACES = 48 };

/* `line` is "METHOD PATH", with a second path for a request, and maybe conditions. */
gboolean text_place_parse(const char *line, TextKind kind, TextPlace *place, GError **error);
