/* Prints what query_summary() gives. */
#pragma once

#include <stdio.h>

#include "query/selection/query.h"

/* Of the query's JVMs. With `only_short` it leaves out those that have enough dumps. */
void summary_print(FILE *out, const Query *query, gboolean only_short);

/* An array of sentences, each on a line of its own. */
void summary_print_lines(FILE *out, const json_t *lines);
