#include "import/history.h"

#include "diagnose/diagnosis.h"
#include "diagnose/kernel_guess.h"
#include "store/write/recording.h"
#include "util/error.h"

enum { DUMPS_PER_REPORT = 100 };

typedef struct {
    const ImportTarget *target;
    SpoolReader *spool;
    JvmInfo *jvm;
    gboolean is_named; /* by the user, and so over the name that it had */
    gint64 jvm_id;
    Plan *plan;
    PlanCounts counts;
    gint64 from_ms, to_ms; /* the timestamps of the new dumps */
    GHashTable *findings;  /* their keys: a thread leak opens again after a gap */
    Recording *recording;
    Diagnosis *diagnosis;
    Dump *previous;
} History;

static void history_clear(History *history) {
    g_clear_pointer(&history->jvm, jvm_info_free);
    g_hash_table_unref(history->findings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(History, history_clear)

static char *copy_text(json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text && *text ? g_strdup(text) : NULL;
}

static gboolean describe_jvm(History *history, guint64 place, GError **error) {
    g_autoptr(json_t) given = spool_get_jvm(history->spool, place, error);
    if (!given)
        return FALSE;
    g_autofree char *identity = copy_text(given, "identity");
    JvmInfo *jvm = history->jvm = g_new0(JvmInfo, 1);
    jvm->identity = g_strconcat("import ", identity, NULL);
    jvm->imported = TRUE;
    jvm->service = copy_text(given, "service");
    jvm->vm_name = copy_text(given, "vm_name");
    jvm->java_version = copy_text(given, "java_version");
    jvm->main_class = copy_text(given, "main_class");
    jvm->pid = (int)json_integer_value(json_object_get(given, "pid"));
    jvm->started_ms = json_integer_value(json_object_get(given, "started_ms"));
    history->is_named = json_is_true(json_object_get(given, "is_named"));
    return jvm->service || fail(error, ERROR_USAGE, "a service needs a name");
}

static void compare_with_store(Store *store, gpointer data) {
    History *history = data;
    g_autofree char *service = NULL;
    history->jvm_id = imports_find_jvm(store, history->jvm->identity, &service);
    if (service && !history->is_named) {
        g_free(history->jvm->service);
        history->jvm->service = g_steal_pointer(&service);
    }
    history->counts = plan_compare(history->plan, store, history->jvm_id);
}

static void reweigh(Store *store, gpointer data) {
    History *history = data;
    history->jvm_id = store_jvm(store, history->jvm);
    imports_forget_gaps(store, history->jvm_id);
    gboolean has_changed = FALSE;
    gint64 previous_ms = 0;
    g_autoptr(Rows) dumps = plan_dumps(history->plan);
    for (PlannedDump next; plan_next_dump(history->plan, dumps, &next);) {
        if (next.dump.dump_id)
            has_changed |= imports_reweigh(store, &next.dump);
        if (next.dump.after_gap)
            imports_add_gap(store, history->jvm_id, previous_ms + 1, next.dump.time_ms);
        previous_ms = next.dump.time_ms;
    }
    if (has_changed)
        store_roll_up_again(store, history->jvm_id);
}

static void note_stored(Store *store, gpointer data) {
    const SpoolEntry *entry = data;
    imports_note_last_dump(store, entry->digest, entry->printed_ms);
}

static void on_finding(const Finding *finding, FindingChange change, gpointer data) {
    History *history = data;
    if (change == FINDING_OPENED)
        g_hash_table_add(history->findings, g_strdup(finding->key));
    recording_put_finding(history->recording, finding);
}

static void keep_learned(GPtrArray *usual_waits, gpointer data) {
    recording_put_usual_waits(((History *)data)->recording, usual_waits);
}

static void diagnose(History *history, Dump *dump) {
    gboolean hid_threads = diagnosis_hides_virtual_threads(history->diagnosis);
    diagnosis_add_dump(history->diagnosis, dump);
    if (!hid_threads && diagnosis_hides_virtual_threads(history->diagnosis))
        recording_put_event(history->recording, dump->time_ms, 0, "virtual_threads",
                            HIDDEN_VIRTUAL_THREADS_NOTICE);
}

/* Some formats give the CPU time that a thread uses in a second, and no total. */
static void scale_cpu_to_weight(Dump *dump) {
    for (guint i = 0; i < dump->threads->len; i++) {
        Thread *thread = dump_thread(dump, i);
        if (thread->cpu_us > 0)
            thread->cpu_us = thread->cpu_us / 1000 * dump->weight_ms;
    }
}

static gboolean store_dump(History *history, const SpoolEntry *entry, const ImportedDump *planned,
                           gboolean measures_cpu, GError **error) {
    if (history->target->is_cancelled(history->target->data))
        return fail(error, ERROR_FAILED, "the import was interrupted; run it again to finish it");
    Dump *dump = spool_get_dump(history->spool, entry->place, error);
    if (!dump)
        return FALSE;
    dump->source = SOURCE_IMPORT;
    dump->time_ms = planned->time_ms;
    dump->weight_ms = planned->weight_ms;
    dump->after_gap = planned->after_gap;
    scale_cpu_to_weight(dump);
    if (measures_cpu && !dump->after_gap)
        dump_measure_cpu(dump, history->previous);
    guess_kernel_states(dump);
    recording_add_dump_with(history->recording, dump, note_stored, g_memdup2(entry, sizeof *entry),
                            g_free);
    if (entry->is_cut)
        recording_put_event(history->recording, dump->time_ms, 0, "warning",
                            "this dump is cut off, so it may lack threads");
    diagnose(history, dump);
    g_clear_pointer(&history->previous, dump_unref);
    history->previous = dump;
    return TRUE;
}

static gboolean store_new_dumps(History *history, GError **error) {
    g_autoptr(Rows) dumps = plan_dumps(history->plan);
    gint64 earlier = 0, added = 0;
    for (PlannedDump next; plan_next_dump(history->plan, dumps, &next);) {
        if (next.dump.dump_id) {
            earlier++;
            g_clear_pointer(&history->previous, dump_unref);
            continue;
        }
        /* Between two dumps of an earlier import, CPU time has been counted already. */
        gboolean is_outside_earlier = !earlier || earlier == history->counts.stored;
        if (!store_dump(history, &next.entry, &next.dump, is_outside_earlier, error))
            return FALSE;
        history->to_ms = next.dump.printed_ms;
        history->from_ms = added ? history->from_ms : history->to_ms;
        if (++added % DUMPS_PER_REPORT == 0)
            history->target->report(json_pack("{si}", "stored", DUMPS_PER_REPORT),
                                    history->target->data);
    }
    return plan_ok(history->plan, error);
}

static gboolean record(History *history, GError **error) {
    const ImportTarget *target = history->target;
    plan_weigh(history->plan);
    if (!plan_ok(history->plan, error) || !writer_call(target->writer, reweigh, history, error))
        return FALSE;
    history->recording = recording_open(target->writer, history->jvm);
    history->diagnosis =
        diagnosis_new(target->rules, settings_for_service(target->settings, history->jvm->service),
                      on_finding, history);
    diagnosis_on_learned(history->diagnosis, keep_learned);
    gboolean is_stored = store_new_dumps(history, error);
    diagnosis_finish(history->diagnosis);
    diagnosis_free(history->diagnosis);
    g_clear_pointer(&history->previous, dump_unref);
    return recording_finish(history->recording, 0, is_stored ? error : NULL) && is_stored;
}

static json_t *summarise(const History *history) {
    const PlanCounts *counts = &history->counts;
    json_t *row = json_pack("{ss sI sI si}", "service", history->jvm->service, "dumps",
                            (json_int_t)counts->added, "repeated", (json_int_t)counts->repeated,
                            "findings", g_hash_table_size(history->findings));
    json_object_set_new(row, "jvm_id",
                        history->jvm_id ? json_integer(history->jvm_id) : json_null());
    if (counts->added) {
        json_object_set_new(row, "from_ms", json_integer(history->from_ms));
        json_object_set_new(row, "to_ms", json_integer(history->to_ms));
    }
    return row;
}

gboolean history_import(const ImportTarget *target, SpoolReader *spool, Plan *plan, guint64 jvm,
                        GError **error) {
    g_auto(History) history = {.target = target, .spool = spool, .plan = plan};
    history.findings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!describe_jvm(&history, jvm, error) ||
        !writer_call(target->writer, compare_with_store, &history, error) ||
        !plan_ok(plan, error) || (history.counts.added && !record(&history, error)))
        return FALSE;
    target->report(summarise(&history), target->data);
    return TRUE;
}
