/* One frame of a stack, in each of the forms that JVMs and their tools print. */
#pragma once

#include "model/stack.h"
#include "util/span.h"

/* `text` is "METHOD(PLACE)", without "at". */
Frame *frame_parse(Span text);
