/* An alert is a JSON object. It is the body of the format `jstrata`, and the other formats are made
 * from it. jstrata-alerts(7) lists its keys. */
#pragma once

#include "model/finding.h"
#include "model/jvm.h"

/* `ui_url` is where people reach the UI, without a token, or NULL. */
json_t *alert_new(const char *ui_url, const JvmInfo *jvm, const Finding *finding);

/* Marks it as the alert of an open finding that has become critical. */
void alert_escalate(json_t *alert, const char *previous_severity);

/* NULL for a key that is null. */
const char *alert_get(const json_t *alert, const char *key);

gboolean alert_is_closing(const json_t *alert);

/* "Ended: ", "Now critical: " and the like, or "". */
const char *alert_prefix(const json_t *alert);

/* All of it in one line of plain text. */
char *alert_sentence(const json_t *alert);

/* With &, < and > as entities, which is how HTML and Slack escape them. */
char *alert_escape_entities(const char *text);
