#include "sample/downtime.h"

#include "jvm/discovery/discovery.h"
#include "store/read/jvms.h"
#include "store/write/jvms.h"
#include "util/clock.h"

static void list_running(Store *store, gpointer jvms) {
    *(GPtrArray **)jvms = jvms_running(store_db(store));
}

static void end_jvm(Store *store, gpointer identity) {
    jvms_end_when_last_seen(store, identity, clock_now_ms());
}

void downtime_record_exits(Writer *writer, Broker *broker, const Settings *settings) {
    g_autoptr(GPtrArray) jvms = NULL;
    writer_call(writer, list_running, &jvms, NULL);
    for (guint i = 0; i < jvms->len; i++) {
        const RunningJvm *jvm = jvms->pdata[i];
        g_autoptr(Candidate) present = candidate_survey(broker, settings, jvm->pid, 0);
        if (present->obstacle == OBSTACLE_GONE ||
            (present->facts.start_ticks && !g_str_equal(present->info->identity, jvm->identity)))
            writer_post(writer, end_jvm, g_strdup(jvm->identity), g_free);
    }
}

typedef struct {
    JvmInfo *jvm;
    gint64 now_ms;
} Arrival;

static void arrival_free(gpointer data) {
    jvm_info_free(((Arrival *)data)->jvm);
    g_free(data);
}

static void put_arrival(Store *store, gpointer data) {
    const Arrival *arrival = data;
    jvms_record_arrival(store, arrival->jvm, arrival->now_ms);
}

void downtime_record_gap(Writer *writer, const JvmInfo *jvm, gint64 now_ms) {
    Arrival arrival = {jvm_info_copy(jvm), now_ms};
    writer_post(writer, put_arrival, g_memdup2(&arrival, sizeof arrival), arrival_free);
}
