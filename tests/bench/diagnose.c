/* Usage: diagnose THREADS DUMP_FILE...
 * Prints the CPU seconds that the diagnosis takes for each of these dumps, one second apart. Each
 * dump's threads are repeated, with locks of their own, until it has at least THREADS.
 */
#include <stdio.h>
#include <time.h>

#include "diagnose/diagnosis.h"
#include "parse/threads/threaddump.h"
#include "util/clock.h"

enum { ID_STEP = 1000000 };

static void repeat_threads(Dump *dump, guint wanted) {
    guint count = dump->threads->len;
    for (gint64 shift = ID_STEP; count && dump->threads->len < wanted; shift += ID_STEP) {
        for (guint i = 0; i < count; i++) {
            Thread thread = *dump_thread(dump, i);
            guint first_lock = dump->locks->len;
            for (guint k = 0; k < thread.lock_count; k++) {
                Lock lock = *thread_lock(dump, &thread, k);
                lock.address += lock.address ? (guint64)shift << 20 : 0;
                lock.owner_id += lock.owner_id ? shift : 0;
                g_array_append_val(dump->locks, lock);
            }
            thread.id += shift;
            thread.first_lock = first_lock;
            thread.stack = thread.stack ? stack_ref(thread.stack) : NULL;
            g_array_append_val(dump->threads, thread);
        }
    }
}

static void ignore(G_GNUC_UNUSED const Finding *finding, G_GNUC_UNUSED FindingChange change,
                   G_GNUC_UNUSED gpointer data) {
}

static double time_dumps(Diagnosis *diagnosis, guint threads, char **paths, GError **error) {
    g_autoptr(DumpParser) parser = dump_parser_new();
    g_autoptr(Dump) previous = NULL;
    clock_t used = 0;
    int count = 0;
    for (; paths[count]; count++) {
        g_autofree char *text = NULL;
        gsize length;
        Dump *dump = g_file_get_contents(paths[count], &text, &length, error)
                         ? dump_parser_read(parser, text, length, error)
                         : NULL;
        if (!dump)
            return -1;
        repeat_threads(dump, threads);
        dump->source = SOURCE_ATTACH;
        dump->weight_ms = SECOND_MS;
        dump->time_ms = DAY_MS + count * SECOND_MS;
        dump_measure_cpu(dump, previous);
        used -= clock();
        diagnosis_add_dump(diagnosis, dump);
        used += clock();
        g_clear_pointer(&previous, dump_unref);
        previous = dump;
    }
    return (double)used / CLOCKS_PER_SEC / count;
}

int main(int argc, char **argv) {
    g_return_val_if_fail(argc > 2, EXIT_FAILURE);
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = settings_load("/dev/null", &error);
    g_autoptr(Rules) rules = settings ? rules_load(settings, &error) : NULL;
    if (rules) {
        g_autoptr(Diagnosis) diagnosis = diagnosis_new(rules, &settings->defaults, ignore, NULL);
        double seconds =
            time_dumps(diagnosis, g_ascii_strtoull(argv[1], NULL, 10), argv + 2, &error);
        if (seconds >= 0)
            return printf("%g\n", seconds) < 0;
    }
    g_printerr("%s\n", error->message);
    return EXIT_FAILURE;
}
