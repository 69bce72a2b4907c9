/* The pool levels of an open segment. */
#pragma once

#include "store/write/state.h"

typedef struct LevelRuns LevelRuns;

LevelRuns *level_runs_new(void);
void level_runs_free(LevelRuns *runs);

/* `bit` is the dump's in its segment. Pools of one name are added up, as their threads are. */
void level_runs_add(LevelRuns *runs, Store *store, const Dump *dump, guint64 bit);

/* Writes what has changed. */
void level_runs_flush(LevelRuns *runs, Db *db, gint64 segment_id);
