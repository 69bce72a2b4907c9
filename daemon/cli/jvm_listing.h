/* What `list` and `doctor` share: whether `run` would sample a JVM, and if not, why. */
#pragma once

#include "cli/options.h"
#include "cli/output/table.h"
#include "jvm/discovery/discovery.h"

typedef struct {
    char *format_flag, *config_flag, *db_flag;
    TableFormat format;
    Settings *settings;
    GPtrArray *pauses; /* NULL without a store to read them from */
    Broker *broker;
    guint permits; /* for the broker */
} JvmListing;

#define JVM_LISTING_OPTIONS(listing)                                                               \
    OPTION_FORMAT(&(listing)->format_flag), OPTION_CONFIG(&(listing)->config_flag),                \
        OPTION_DB(&(listing)->db_flag)

/* Acts on the flags, starts the broker and drops our privileges. */
gboolean jvm_listing_begin(JvmListing *listing, GError **error);

/* Every JVM, with a message if there is none. Of Candidate. */
GPtrArray *jvm_listing_find_all(const JvmListing *listing);

/* A JVM's facts, with "sampled", and unless that is true "cause", "reason" and "fix". */
json_t *jvm_listing_describe(const JvmListing *listing, const Candidate *candidate);

void jvm_listing_clear(JvmListing *listing);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JvmListing, jvm_listing_clear)
