/* Stacks with different calls are never folded together. So where there are too many different
 * calls, their rarest values have to go first. */
#pragma once

#include "store/write/state.h"

typedef struct {
    IdMap weights; /* by label */
    gint64 heavy;  /* a value that weighs less is rare */
} RareFacts;

/* Chooses so that an array of RollupEntry is left with about `most_calls` different calls. */
RareFacts rare_facts_choose(Store *store, const GArray *entries, guint most_calls);
void rare_facts_clear(RareFacts *rare);

/* Puts OTHER_FACT in the place of each rare value. */
void rare_facts_replace(const RareFacts *rare, Store *store, Attributes *attributes);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RareFacts, rare_facts_clear)
