/* Answers the questions of questions.h. */
#pragma once

#include "attach/reader/waits/inquiry.h"

void waits_answer(Sample *sample, Platform *platform, Directory *directory,
                  const WaitQuestions *asked);

/* Its parts, each a Reading. That of pools answers every ASK_POOL, from `question` on. */
uint64_t locks_read(Inquiry *inquiry, unsigned question);
uint64_t pools_read(Inquiry *inquiry, unsigned question);
uint64_t connections_read(Inquiry *inquiry, unsigned question);
