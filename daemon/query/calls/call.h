/* A sample's call, in JSON and in words. */
#pragma once

#include "store/read/dictionary.h"
#include "util/json.h"

/* {"peer", "path", "statement", "request", "io", "inbound", "peer_service"} */
json_t *call_to_json(const Shape *shape, const char *peer_service);

gboolean call_is_known(const Shape *shape);

/* From an object with those keys, safe for a terminal: "reading from 10.0.3.7:5432, running SELECT
 * ?, for GET /cart/{id}". NULL if nothing is known. Free it. */
char *call_text(const json_t *call);
