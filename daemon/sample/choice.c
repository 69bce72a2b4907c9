#include "sample/choice.h"

/* So that the report does not change with each turn that the sources take. */
#define RECENT_US (30 * SECOND_US)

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

void choice_report(Choice *choice, const SourceResult *result, Reporter *reporter) {
    g_free(reporter->status.waits_note);
    reporter->status.waits_note = g_strdup(result->waits_note);
    const char *why_not = choice->memory->why_unavailable(choice->memory);
    gboolean is_read = result->dump->taken_by == TAKEN_BY_MEMORY;
    gint64 now_us = monotonic_us(reporter->history->clock);
    if (is_read)
        choice->read_until_us = now_us + RECENT_US;
    else
        choice->why_memory = result->why_memory;
    if (is_read || result->why_memory)
        choice->caveat = result->caveat;

    if (choice->prefers_memory && (is_read || !why_not))
        reporter_source(reporter, IN_USE_MEMORY, "source = memory is set", result->caveat);
    else if (choice->reads_requests && !why_not)
        reporter_source(reporter, IN_USE_MEMORY, "read-requests = true is set", result->caveat);
    else if (choice->why_memory)
        reporter_source(reporter, IN_USE_BOTH, choice->why_memory, why_not ?: choice->caveat);
    else if (!why_not && now_us < choice->read_until_us)
        reporter_source(reporter, IN_USE_BOTH,
                        "its memory is read whenever the pause budget cannot pay for a dump",
                        choice->caveat);
    else
        reporter_source(reporter, IN_USE_DUMP, why_not, NULL);
}
