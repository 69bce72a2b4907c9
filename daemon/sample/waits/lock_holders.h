/* Who holds the locks of java.util.concurrent that threads wait for. A dump does not say. */
#pragma once

#include "sample/waits/inquiry.h"

void lock_holders_ask(Inquiry *inquiry);

/* Sets Lock.owner_id, Lock.readers and Call.read_lock. */
void lock_holders_apply(Inquiry *inquiry, const GArray *answers);
