/* Undoes what terminals, tickets, chats and Markdown add to a dump's lines. */
#pragma once

#include "util/span.h"

/* A thread's name stays as it is. The line may come to lie in `scratch`. */
void pasted_text_clean(GString *scratch, Span *line);
