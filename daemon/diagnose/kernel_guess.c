#include "diagnose/kernel_guess.h"

#include "diagnose/rules/names.h"

/* Reading a file takes at least this much CPU time, unless the disk hangs. */
enum { FILE_READER_US_PER_MS = 20 };

static gboolean holds_pipe(const Dump *dump, const Thread *thread) {
    for (guint i = 0; i < thread->lock_count; i++) {
        if (g_str_has_suffix(thread_lock(dump, thread, i)->class_name, "$ProcessPipeInputStream"))
            return TRUE;
    }
    return FALSE;
}

void guess_kernel_states(Dump *dump) {
    for (guint i = 0; i < dump->threads->len; i++) {
        Thread *thread = dump_thread(dump, i);
        if (!thread->stack || thread->state != STATE_RUNNABLE ||
            thread->stack->frames[0]->line != LINE_NATIVE)
            continue;
        const char *method = thread->stack->frames[0]->method;
        gboolean reads = g_str_has_prefix(method, "java.io.FileInputStream.read");
        /* The rules know the JDK's other native methods. */
        if (!reads && name_is_jdks(method))
            continue;
        if (thread->cpu_us == 0 || holds_pipe(dump, thread))
            thread->kernel = KERNEL_LIKELY_ASLEEP;
        else if (reads && thread->cpu_us >= FILE_READER_US_PER_MS * dump->weight_ms)
            thread->kernel = KERNEL_LIKELY_RUNNING;
    }
}
