/* A heap dump's analysis, for people. */
#pragma once

#include "cli/output/table.h"

void heap_report_print(const json_t *report);
void heap_report_print_suspects(const json_t *report); /* only its first sections */
void heap_report_print_classes(TableFormat format, const json_t *report);

/* What browse_object() and browse_class() give. */
void heap_report_print_object(const json_t *object);
void heap_report_print_paths(const json_t *rows);

/* Says on standard error if the dump was cut short. */
void heap_report_warn(const char *name, gboolean is_truncated);

/* An HprofProgress, for a Progress. */
void heap_report_progress(gpointer progress, const char *stage, double share);
