/* Deletes one JVM's oldest history, a little at a time. retention.h decides whose, and when. */
#pragma once

#include "store/write/state.h"

/* For SQL. */
#define AROUND_FINDING_MS "300000"

/* When the JVM's oldest samples that are not kept for a finding begin; G_MAXINT64 without any. */
gint64 expiry_oldest_samples(Db *db, gint64 jvm_id);

/* Deletes its samples, ticks, histograms and captures up to that time, but for those within five
 * minutes of a finding's start or end. */
void expire_samples(Db *db, gint64 jvm_id, gint64 until_ms);

/* The same for the samples that were kept. The second deletes those that begin at `first_ms`, and
 * gives their end. */
gint64 expiry_oldest_kept_samples(Db *db, gint64 jvm_id);
gint64 expire_kept_samples(Db *db, gint64 jvm_id, gint64 first_ms);

/* The same for all but findings, events and heap summaries, up to a midnight (UTC). */
gint64 expiry_oldest_rollups(Db *db, gint64 jvm_id);
void expire_rollups(Db *db, gint64 jvm_id, gint64 until_ms);

/* When the JVM's oldest history of any kind begins; G_MAXINT64 without any. */
gint64 expiry_oldest_history(Db *db, gint64 jvm_id);

/* Deletes all of its history before that time, and the JVM itself if none remains. */
void expire_history(Store *store, gint64 jvm_id, gint64 until_ms);
