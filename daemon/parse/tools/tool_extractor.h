/* Follows a file's lines, and extracts the dumps that are in one of tool_dump.h's formats. */
#pragma once

#include "parse/logs/text_extractor.h"
#include "parse/threads/body.h"

/* There is a `dump` or a `refusal`. `text_hash` is that of its lines. All last for the call. */
typedef void (*ToolDumpFunc)(Dump *dump, const DumpOrigin *origin, guint64 text_hash,
                             const GError *refusal, gpointer data);

typedef struct ToolExtractor ToolExtractor;

/* `plain` has the file's other lines, among which a dump's time may be. Both are borrowed. */
ToolExtractor *tool_extractor_new(BodyReader *bodies, TextExtractor *plain, ToolDumpFunc found,
                                  gpointer data);
void tool_extractor_free(ToolExtractor *extractor);

/* TRUE if the line is a part of such a dump. Its prefix is still a part of its text. */
gboolean tool_extractor_add(ToolExtractor *extractor, const SourceLine *line);
void tool_extractor_flush(ToolExtractor *extractor);
