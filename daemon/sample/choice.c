#include "sample/choice.h"

static gboolean may_dump(const Choice *choice) {
    return !choice->unsafe && !choice->refusal;
}

gboolean choice_is_exhausted(const Choice *choice) {
    return !may_dump(choice) && !(choice->prefers_memory && source_is_available(choice->fallback));
}

Source *choice_without_pause(const Choice *choice, gboolean budget_allows_dump) {
    if (!may_dump(choice))
        return choice->fallback;
    gboolean takes_dump = budget_allows_dump && source_is_available(choice->thread_dumps);
    return takes_dump || !source_is_available(choice->memory) ? NULL : choice->memory;
}

void choice_report(const Choice *choice, const SourceResult *result, Reporter *reporter) {
    const char *why_not = choice->memory->why_unavailable(choice->memory);
    gboolean is_read = result->dump->taken_by == TAKEN_BY_MEMORY;
    if (choice->prefers_memory && (is_read || !why_not))
        reporter_source(reporter, IN_USE_MEMORY, "source = memory is set", result->caveat);
    else if (result->why_memory)
        reporter_source(reporter, IN_USE_BOTH, result->why_memory, result->caveat);
    else if (is_read || (!why_not && reporter_is_stretched(reporter)))
        reporter_source(reporter, IN_USE_BOTH,
                        "its memory is read whenever the pause budget cannot pay for a dump",
                        result->caveat);
    else
        reporter_source(reporter, IN_USE_DUMP, why_not, NULL);
}
