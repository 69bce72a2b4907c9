/* Where the reader looks for statements and requests. A TextPlaces follows the ReaderRequest
 * SET_PLACES, which has no answer. From then on a RECORD_TEXTS follows each thread with a text. */
#pragma once

#include <stdint.h>

enum { MOST_PLACES = 128, MOST_ARGUMENTS = 16, PLACE_METHOD_BYTES = 160, PLACE_FIELDS_BYTES = 95 };

typedef enum { TEXT_SQL, TEXT_SERVED, TEXT_MADE, TEXT_KIND_COUNT } TextKind;

/* From an argument of a frame, along fields. */
typedef struct {
    uint8_t argument;                /* 0 is `this` */
    char fields[PLACE_FIELDS_BYTES]; /* as in "queries[].sql", or "" */
} FieldPath;

typedef enum { SINCE_UNKNOWN, SINCE_NANOS, SINCE_MILLIS } SinceClock;

typedef struct {
    uint8_t kind;
    uint8_t since_clock;
    uint8_t has_client;
    char method[PLACE_METHOD_BYTES];
    char within[PLACE_METHOD_BYTES]; /* a method that must be on the stack too, or "" */
    FieldPath text;                  /* to the SQL, or to a request's path or URL */
    FieldPath verb;                  /* to a request's method */
    FieldPath since;                 /* to the time at which the objects got that text */
    FieldPath client;                /* to the InetSocketAddress from which a request came */
} TextPlace;

/* Of the places of one kind, the first that has a text counts. */
typedef struct {
    uint32_t count;
    TextPlace places[MOST_PLACES];
} TextPlaces;

/* Why a thread that is at a place has no text. A later one says more than an earlier one. */
typedef enum {
    LACK_NONE,
    LACK_NO_FIELD,
    LACK_NOT_KEPT, /* by the compiler */
    LACK_CHANGED,
    LACK_UNMASKABLE,
    LACK_COUNT,
} TextLack;
