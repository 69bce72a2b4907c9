/* Turns the reader's records into a Dump. Nothing in them is trusted. */
#pragma once

#include "attach/reader/protocol.h"
#include "attach/reader/waits/questions.h"
#include "model/dump.h"

/* Has the frames, stacks and class names that one reader has sent so far. */
typedef struct RecordDecoder RecordDecoder;

RecordDecoder *record_decoder_new(void);
void record_decoder_free(RecordDecoder *decoder);

typedef struct {
    AnswerRecord record;
    const char *text; /* belongs to the dump; NULL if it has none */
} Answer;

/* From now on answers go to this array of Answer. With NULL they are refused. */
void record_decoder_collect(RecordDecoder *decoder, GArray *answers);

typedef enum { PACKET_MORE, PACKET_LAST, PACKET_BAD } PacketResult;

/* Adds the packet's threads to `dump`. The last packet fills in *end. */
PacketResult record_decoder_add(RecordDecoder *decoder, const void *packet, gsize size, Dump *dump,
                                EndRecord *end);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordDecoder, record_decoder_free)
