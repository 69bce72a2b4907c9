/* busy_loop */
#include "diagnose/findings/detectors.h"
#include "diagnose/rules/patterns.h"
#include "diagnose/rules/verbs.h"
#include "util/hash.h"

enum { MIN_DUMPS = 5, DUMPS_WITHOUT_CPU_TIMES = 3, LOOP_FRAMES = 4, BACKTRACKING_FRAMES = 40 };

/* Shares of one CPU. A thread that spins gets little on a crowded host, but never leaves `running`;
 * a selector that spins looks idle, and only its CPU time gives it away. A few dumps need more. */
#define RUNNING_SHARE 0.05
#define FEW_DUMPS_SHARE 0.4
#define SELECTING_SHARE 0.6

/* Calls that take no time at all, unless they never end. Only a decoder can also be a batch job. */
typedef enum { TRAP_NONE, TRAP_DECODER, TRAP_MAP, TRAP_REGEX } Trap;

/* A time on a CPU without leaving one call. */
typedef struct {
    Streak streak;
    gint64 cpu_us;
} Run;

typedef struct {
    Run inner;                  /* in the method of its site */
    guint64 place;              /* of that */
    Trap trap;                  /* in every dump of that run */
    Run outer;                  /* in a method a little further out, which calls various others */
    guint64 loops[LOOP_FRAMES]; /* the places that every dump of that run has had */
} Spin;

static Spin *spin_of(const Diagnosis *diagnosis, const TrackedThread *thread) {
    return STATE_OF(diagnosis->spins, thread->id, Spin);
}

/* A method, and the exact way to it. What it calls may vary. */
static guint64 place_at(const Stack *stack, guint depth) {
    guint64 place = hash_text(0, stack->frames[depth]->method);
    while (++depth < stack->depth)
        place = place * 31 + stack->frames[depth]->hash;
    return place;
}

static Trap find_trap(const TrackedThread *thread) {
    const char *top = thread_method(thread, 0);
    if (pattern_matches("java.util.*Map*", top) && !strstr(top, "Concurrent") &&
        !strstr(top, "Iterator"))
        return TRAP_MAP;
    int matcher = thread_find_frame(thread, "java.util.regex.Matcher.*");
    if (matcher >= 0 && matcher <= (int)thread->site_depth)
        return TRAP_REGEX;
    for (guint depth = 0; depth <= thread->site_depth; depth++) {
        const char *method = thread_method(thread, depth);
        if (name_has_word(span_from(span_of(method), name_of_class(method).at),
                          " decode decoder inflate inflater "))
            return TRAP_DECODER;
    }
    return TRAP_NONE;
}

/* Its site and the callers nearest to that, up to the method that takes one task after another. */
static guint find_loop_depths(const TrackedThread *thread, int depths[LOOP_FRAMES]) {
    guint count = 0;
    for (int depth = thread->site_depth; depth < thread->info.entry_depth && count < LOOP_FRAMES;
         depth++) {
        const char *method = thread_method(thread, depth);
        Verb verb = verb_of(method);
        if (verb == VERB_LOOP ||
            !span_equal(name_of_project(method), name_of_project(thread_site(thread)->method)))
            break;
        if (verb != VERB_ENTRY)
            depths[count++] = depth;
    }
    return count;
}

static void advance_run(Run *run, const Tracker *tracker, const Thread *sample, gboolean goes_on) {
    streak_advance(&run->streak, tracker, goes_on);
    run->cpu_us = run->streak.dumps > 1 ? run->cpu_us + MAX(sample->cpu_us, 0) : 0;
}

static gboolean has_loop(const guint64 loops[LOOP_FRAMES], guint64 place) {
    for (int i = 0; i < LOOP_FRAMES; i++) {
        if (loops[i] == place)
            return TRUE;
    }
    return FALSE;
}

static void follow_spin(const Diagnosis *diagnosis, const TrackedThread *thread) {
    const Stack *stack = thread->sample->stack;
    Spin *spin = spin_of(diagnosis, thread);
    guint64 place = place_at(stack, thread->site_depth), all[LOOP_FRAMES] = {0},
            kept[LOOP_FRAMES] = {0};
    Trap trap = find_trap(thread);
    advance_run(&spin->inner, diagnosis->tracker, thread->sample, place == spin->place);
    spin->trap = spin->inner.streak.dumps == 1 || trap == spin->trap ? trap : TRAP_NONE;
    spin->place = place;

    int depths[LOOP_FRAMES];
    guint count = 0;
    for (guint i = 0, found = find_loop_depths(thread, depths); i < found; i++) {
        all[i] = place_at(stack, depths[i]);
        if (has_loop(spin->loops, all[i]))
            kept[count++] = all[i];
    }
    advance_run(&spin->outer, diagnosis->tracker, thread->sample, count > 0);
    memcpy(spin->loops, count ? kept : all, sizeof all);
}

static gboolean is_on_cpu(const Tracker *tracker, const TrackedThread *thread) {
    const Thread *sample = thread->sample;
    if (!sample->stack || sample->carried_id || sample->is_virtual)
        return FALSE;
    if (thread_activity(thread) != ACTIVITY_RUNNING)
        return sample->state == STATE_RUNNABLE &&
               sample->cpu_us > SELECTING_SHARE * 1000 * tracker->step_ms;
    /* Without CPU times, a native method may just as well be waiting. */
    return sample->kernel != KERNEL_ASLEEP &&
           (sample->cpu_us >= 0 || sample->total_cpu_us >= 0 ||
            (sample->state == STATE_RUNNABLE && sample->stack->frames[0]->line != LINE_NATIVE));
}

static double cpu_share(const Run *run) {
    return run->cpu_us / (1000.0 * MAX(run->streak.lasted_ms, 1));
}

static gboolean is_long(const Diagnosis *diagnosis, const TrackedThread *thread, const Run *run,
                        Trap trap, guint running) {
    const Tracker *tracker = diagnosis->tracker;
    guint dumps = run->streak.dumps;
    if (dumps < (tracker->dump->source == SOURCE_IMPORT ? 2 : MIN_DUMPS) ||
        (run->streak.lasted_ms < diagnosis->stall_after_ms &&
         !(diagnosis->is_short_import && dumps == tracker->dumps_in_a_row)))
        return FALSE;
    if (thread->sample->cpu_us < 0)
        return trap >= TRAP_MAP || dumps >= DUMPS_WITHOUT_CPU_TIMES;
    /* Many that spin must share the CPUs. */
    return cpu_share(run) >=
           MIN(trap >= TRAP_MAP || dumps >= MIN_DUMPS ? RUNNING_SHARE : FEW_DUMPS_SHARE,
               trap ? FEW_DUMPS_SHARE / running : 1);
}

static gboolean whole_pool_runs(const TrackedThread *thread) {
    return thread->executor->running_workers >= 2 && thread->executor->free_workers == 0;
}

/* Signs of a job that is meant to compute for long: it runs on the main thread or on a whole pool,
 * or its garbage is being collected while nothing else runs. */
static gboolean looks_like_batch(const Diagnosis *diagnosis, const TrackedThread *thread,
                                 const Run *run, guint running) {
    if (thread->info.in_request || thread->info.on_event_loop || thread->is_awaited)
        return FALSE;
    gboolean allocates = diagnosis->last_gc_ms > run->streak.since_ms + brief_ms(diagnosis);
    const Spin *spin = spin_of(diagnosis, thread);
    if (whole_pool_runs(thread))
        return allocates || run != &spin->inner || spin->trap != TRAP_DECODER;
    return thread_is_main(thread) || (running == 1 && allocates);
}

/* NULL unless the thread loops. */
static const Run *find_loop(const Diagnosis *diagnosis, const TrackedThread *thread,
                            guint running) {
    const Spin *spin = spin_of(diagnosis, thread);
    if (is_lone_dump(diagnosis))
        return spin->trap >= TRAP_MAP ? &spin->inner : NULL;
    if (is_long(diagnosis, thread, &spin->inner, spin->trap, running))
        return spin->trap >= TRAP_MAP || !looks_like_batch(diagnosis, thread, &spin->inner, running)
                   ? &spin->inner
                   : NULL;
    /* A busy server's threads stay in their handler too, but not with a CPU to themselves. */
    if (is_long(diagnosis, thread, &spin->outer, TRAP_NONE, running) && !whole_pool_runs(thread) &&
        (thread->sample->cpu_us < 0 || cpu_share(&spin->outer) >= FEW_DUMPS_SHARE) &&
        !looks_like_batch(diagnosis, thread, &spin->outer, running))
        return &spin->outer;
    return NULL;
}

static int loop_depth(const Diagnosis *diagnosis, const TrackedThread *thread, const Run *run) {
    const Spin *spin = spin_of(diagnosis, thread);
    int depths[LOOP_FRAMES];
    for (guint i = 0, count = run == &spin->outer ? find_loop_depths(thread, depths) : 0; i < count;
         i++) {
        if (place_at(thread->sample->stack, depths[i]) == spin->loops[0])
            return depths[i];
    }
    return thread->site_depth;
}

static Report *describe_busy_loop(const Diagnosis *diagnosis, const GPtrArray *spinning,
                                  guint running) {
    static const char *const MEANINGS[] = {
        [TRAP_NONE] = ": an endless loop, or one long computation.",
        [TRAP_DECODER] = ", inside a decoder: an endless loop, or one very long input.",
        [TRAP_MAP] = ", inside a map. A map that threads change without a lock can loop for ever.",
        [TRAP_REGEX] = ", inside a regular expression. It probably backtracks without end.",
    };
    const TrackedThread *first = first_of(spinning);
    Report *report =
        report_new(diagnosis->tracker, is_lone_dump(diagnosis) ? SEVERITY_INFO : SEVERITY_WARNING);
    const Run *run = find_loop(diagnosis, first, running);
    int depth = loop_depth(diagnosis, first, run);
    double share = 0;
    FOR_EACH_THREAD (thread, spinning)
        share += cpu_share(find_loop(diagnosis, thread, running)) / spinning->len;
    say_who(report, spinning);
    if (first->sample->cpu_us >= 0)
        say(report, " used %.0f%% of a CPU%s without leaving", MIN(share, 1) * 100,
            spinning->len > 1 ? " each" : "");
    else
        say(report, " %s running%s in", was_or_were(spinning->len),
            is_lone_dump(diagnosis) ? "" : ", in every dump,");
    say_frame(report, " ", first, depth);
    say(report, "%s",
        MEANINGS[run == &spin_of(diagnosis, first)->inner ? spin_of(diagnosis, first)->trap
                                                          : TRAP_NONE]);
    report_blame_frame(report, first, first->info.caller_depth < 0 ? -1 : depth);
    report_show(report, "spinning", spinning);
    report_fact(report, "cpu_share", first->sample->cpu_us >= 0 ? json_real(share) : json_null());
    return report;
}

/* One thread in a map or a regex is chance, unless the regex has gone very deep. */
static gboolean is_telling_in_one_dump(const Diagnosis *diagnosis, const GPtrArray *spinning) {
    const TrackedThread *first = first_of(spinning);
    return spinning->len > 1 || (spin_of(diagnosis, first)->trap == TRAP_REGEX &&
                                 first->info.caller_depth >= BACKTRACKING_FRAMES);
}

static guint64 by_loop(const TrackedThread *thread) {
    return thread->loop;
}

static void observe_busy_loop(Diagnosis *diagnosis, const GPtrArray *spinning, guint running) {
    const TrackedThread *first = first_of(spinning);
    if (is_lone_dump(diagnosis) && !is_telling_in_one_dump(diagnosis, spinning))
        return;
    Episode *episode =
        observe_in_dump(diagnosis, KIND_BUSY_LOOP, first->loop, hash_number(0, first->id),
                        find_loop(diagnosis, first, running)->streak.since_ms);
    if (!episode)
        return;
    if (episode_wants_report(episode, spinning->len))
        set_report(diagnosis, episode, describe_busy_loop(diagnosis, spinning, running),
                   spinning->len, NULL);
    group_explain(spinning, episode);
}

void detect_busy_loops(Diagnosis *diagnosis) {
    const Tracker *tracker = diagnosis->tracker;
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    FOR_EACH_THREAD (thread, tracker->threads) {
        if (is_on_cpu(tracker, thread))
            g_ptr_array_add(running, thread);
    }
    FOR_EACH_THREAD (thread, running) {
        /* A short import's last dump is looked at twice. */
        if (!diagnosis->is_short_import)
            follow_spin(diagnosis, thread);
        const Run *run = find_loop(diagnosis, thread, running->len);
        thread->loop =
            run ? hash_text(0, thread_method(thread, loop_depth(diagnosis, thread, run))) : 0;
    }
    g_autoptr(GPtrArray) loops = group_split(running, by_loop);
    for (guint i = 0; i < loops->len; i++)
        observe_busy_loop(diagnosis, loops->pdata[i], running->len);
    state_table_sweep(diagnosis->spins);
}
