#include "attach/reader/threads/native_frames.h"

#include "attach/reader/native/unwind.h"

/* Each costs two requests to the worker. A thread that sleeps for long has its turn in a later
 * sample, and then keeps its frames. The others would cost that in every sample. */
enum { MOST_THREADS = 32, MOST_JUST_WALKED = 2 };

static void read_frames(Sample *sample, Thread *thread) {
    Vm *vm = sample->vm;
    TaskSleep sleep;
    if (!task_read_sleep(&thread->task, &sleep) || !range_has(thread->stack_range, sleep.sp))
        return;
    Frame *frames[1 + MOST_C_FRAMES];
    unsigned depth = 0;
    if (*sleep.function)
        frames[depth++] = method_native_frame(vm, sleep.function, "kernel");
    memory_begin(&vm->memory);
    depth += unwind(vm, sample->libraries, (Registers){.pc = sleep.pc, .sp = sleep.sp},
                    thread->native_top, frames + depth);
    /* They belong to its Java frames only if it has not run since before those were read. */
    if (depth && task_stood_still(thread->progress, task_progress(&thread->task)))
        thread->native_stack = reply_stack(sample->reply, frames, depth, false);
}

void native_frames_read(Sample *sample) {
    guint count = sample->threads->len, first = g_get_monotonic_time() % count;
    for (guint i = 0, taken = 0, just_walked = 0; i < count && taken < MOST_THREADS; i++) {
        Thread *thread = sample_thread(sample, (first + i) % count);
        if (thread->outcome != OUTCOME_READ || !thread->native_top || !thread->progress.turns)
            continue;
        if (thread->walked_in == sample->number && just_walked++ >= MOST_JUST_WALKED)
            continue;
        read_frames(sample, thread);
        thread->native_top = 0;
        taken++;
    }
    libraries_close_files(sample->libraries);
}
