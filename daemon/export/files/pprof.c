/* The profile.proto of github.com/google/pprof. Ids run from 1 in order, which Parca requires. */
#include "export/files/formats.h"
#include "util/gzip.h"

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, NS_PER_MS = 1000000 };

/* Field numbers. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
};
enum { SAMPLE_LOCATION_IDS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING_ID = 2, LOCATION_LINE = 4 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

enum { THE_MAPPING = 1 };

typedef struct {
    const Profile *profile;
    GString *out;
    GHashTable *strings;                /* to their index */
    guint *location_ids, *function_ids; /* by name */
    guint locations, functions;
} Encoder;

/* Protocol buffers */

static void put_varint(GString *out, guint64 value) {
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

static void put_number(GString *out, guint field, guint64 value) {
    put_varint(out, field << 3 | WIRE_VARINT);
    put_varint(out, value);
}

static void put_bytes(GString *out, guint field, const char *bytes, gsize length) {
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, length);
    g_string_append_len(out, bytes, (gssize)length);
}

/* Frees the message. */
static void put_message(GString *out, guint field, GString *message) {
    put_bytes(out, field, message->str, message->len);
    g_string_free(message, TRUE);
}

/* A message with the fields 1 and 2: a ValueType, a Label or a Line. */
static void put_pair(GString *out, guint field, guint64 first, guint64 second) {
    GString *pair = g_string_new(NULL);
    put_number(pair, 1, first);
    put_number(pair, 2, second);
    put_message(out, field, pair);
}

/* The profile. Fields may come in any order, so each table entry is written when first needed. */

static guint string_index(Encoder *encoder, const char *text) {
    gpointer index;
    if (!g_hash_table_lookup_extended(encoder->strings, text, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(encoder->strings));
        g_hash_table_insert(encoder->strings, (gpointer)text, index);
        put_bytes(encoder->out, PROFILE_STRING, text, strlen(text));
    }
    return GPOINTER_TO_UINT(index);
}

static void put_strings(Encoder *encoder, GString *out, guint field, const char *first,
                        const char *second) {
    guint first_index = string_index(encoder, first);
    put_pair(out, field, first_index, string_index(encoder, second));
}

static guint function_id(Encoder *encoder, const Location *frame) {
    Grouping by = MAX(encoder->profile->by, BY_METHOD);
    const Name *name = frame->names[by];
    guint *id = &encoder->function_ids[name->index];
    if (!*id) {
        GString *function = g_string_new(NULL);
        put_number(function, FUNCTION_ID, *id = ++encoder->functions);
        put_number(function, FUNCTION_NAME, string_index(encoder, name->text));
        if (frame->file && by != BY_PACKAGE)
            put_number(function, FUNCTION_FILE, string_index(encoder, frame->file));
        put_message(encoder->out, PROFILE_FUNCTION, function);
    }
    return *id;
}

static guint location_id(Encoder *encoder, const Location *frame) {
    guint *id = &encoder->location_ids[profile_name(encoder->profile, frame)->index];
    if (!*id) {
        GString *location = g_string_new(NULL);
        put_number(location, LOCATION_ID, *id = ++encoder->locations);
        put_number(location, LOCATION_MAPPING_ID, THE_MAPPING);
        put_pair(location, LOCATION_LINE, function_id(encoder, frame),
                 encoder->profile->by == BY_LINE ? MAX(frame->line, 0) : 0);
        put_message(encoder->out, PROFILE_LOCATION, location);
    }
    return *id;
}

/* No label names a thread, a file or a client, because Pyroscope makes a series of each value. */
static void put_labels(Encoder *encoder, GString *sample, const Shape *shape) {
    put_strings(encoder, sample, SAMPLE_LABEL, "activity", activity_name(shape->activity));
    if (*shape->pool)
        put_strings(encoder, sample, SAMPLE_LABEL, "pool", shape->pool);
    if (thread_state_name(shape->state))
        put_strings(encoder, sample, SAMPLE_LABEL, "state", thread_state_name(shape->state));
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        if (shape->facts[fact] && fact != FACT_PATH && !(fact == FACT_PEER && shape->inbound))
            put_strings(encoder, sample, SAMPLE_LABEL, FACT_NAMES[fact], shape->facts[fact]);
    }
}

static void put_sample(Encoder *encoder, const Trace *trace) {
    GString *sample = g_string_new(NULL), *locations = g_string_new(NULL);
    for (guint d = trace->depth; d-- > 0;)
        put_varint(locations, location_id(encoder, trace->locations[d]));
    put_message(sample, SAMPLE_LOCATION_IDS, locations);
    GString *values = g_string_new(NULL);
    put_varint(values, trace->samples);
    put_varint(values, (guint64)trace->value * (encoder->profile->unit == UNIT_MS ? NS_PER_MS : 1));
    put_message(sample, SAMPLE_VALUES, values);
    if (trace->shape.id)
        put_labels(encoder, sample, &trace->shape);
    put_message(encoder->out, PROFILE_SAMPLE, sample);
}

static void put_header(Encoder *encoder, const char *title) {
    static const char *const UNITS[] = {[UNIT_MS] = "nanoseconds",
                                        [UNIT_NS] = "nanoseconds",
                                        [UNIT_BYTES] = "bytes",
                                        [UNIT_COUNT] = "count"};
    const Profile *profile = encoder->profile;
    const Coverage *coverage = &profile->bases[SIDE_SELECTION].coverage;
    const char *type = profile->capture ? profile->capture : "wall";
    GString *out = encoder->out;
    string_index(encoder, "");
    put_strings(encoder, out, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_strings(encoder, out, PROFILE_SAMPLE_TYPE, type, UNITS[profile->unit]);
    put_strings(encoder, out, PROFILE_PERIOD_TYPE, type, UNITS[profile->unit]);
    gint64 period_ms = coverage->dumps ? coverage->jvm_ms / coverage->dumps : 0;
    put_number(out, PROFILE_PERIOD, MAX((guint64)period_ms * NS_PER_MS, 1));
    put_number(out, PROFILE_TIME_NANOS, (guint64)coverage->from_ms * NS_PER_MS);
    /* Three dumps span two periods, but stand for three. */
    gint64 duration_ms = coverage->to_ms - coverage->from_ms + MAX(period_ms - 1, 0);
    put_number(out, PROFILE_DURATION_NANOS, (guint64)duration_ms * NS_PER_MS);
    put_number(out, PROFILE_COMMENT, string_index(encoder, title));

    /* It says that there is nothing left to symbolise. */
    GString *mapping = g_string_new(NULL);
    put_number(mapping, MAPPING_ID, THE_MAPPING);
    put_number(mapping, MAPPING_FILE, string_index(encoder, "java"));
    put_number(mapping, MAPPING_HAS_FUNCTIONS, TRUE);
    put_message(out, PROFILE_MAPPING, mapping);
}

gboolean pprof_write(const Profile *profile, GString *out, GError **error) {
    /* By line, a function is the method. */
    for (guint i = 0; i < locations_count(profile->locations); i++)
        location_name(profile->locations, locations_at(profile->locations, i), BY_METHOD);
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree guint *location_ids = g_new0(guint, locations_name_count(profile->locations) + 1);
    g_autofree guint *function_ids = g_new0(guint, locations_name_count(profile->locations) + 1);
    g_autofree char *title = profile_title(profile);
    Encoder encoder = {profile, plain, strings, location_ids, function_ids, 0, 0};
    put_header(&encoder, title);
    for (guint i = 0; i < profile->traces->len; i++)
        put_sample(&encoder, profile_trace(profile, i));
    return gzip_append(out, plain, error);
}
