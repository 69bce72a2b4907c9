#include "diagnose/report/report.h"
#include "diagnose/rules/patterns.h"
#include "diagnose/threads/blame.h"
#include "util/text.h"

#include <string.h>

enum { MAX_CHARACTERS = 80 };

static void say_part(Report *report, const char *text, size_t length) {
    g_autofree char *part = g_strndup(text, length);
    gboolean too_long = g_utf8_strlen(part, -1) > MAX_CHARACTERS;
    if (too_long)
        *g_utf8_offset_to_pointer(part, MAX_CHARACTERS) = '\0';
    text_append_printable(report->text, part);
    say(report, "%s", too_long ? "..." : "");
}

void say_name(Report *report, const char *name) {
    if (*name)
        say_part(report, name, strlen(name));
    else
        say(report, "an unnamed thread");
}

void say_pool(Report *report, const Pool *pool) {
    size_t length = strlen(pool->name);
    while (length > 0 && strchr("*-_#:. ", pool->name[length - 1]))
        length--;
    /* "Thread-* threads" reads better than "Thread threads". */
    if (length >= 6 && g_ascii_strncasecmp(pool->name + length - 6, "thread", 6) == 0)
        length = strlen(pool->name);
    if (length > 0)
        say_part(report, pool->name, length);
    else
        say(report, "%s", *pool->name ? "numbered" : "unnamed");
}

void say_thread(Report *report, const TrackedThread *thread) {
    if (thread->sample->is_virtual && !*thread->name)
        say(report, "%sirtual thread #%" G_GINT64_FORMAT, report->text->len ? "v" : "V",
            thread->id);
    else
        say_name(report, thread->name);
}

void say_who(Report *report, const GPtrArray *group) {
    if (group->len == 1) {
        say_thread(report, group->pdata[0]);
        return;
    }
    g_autoptr(GPtrArray) most = group_largest(group, by_executor);
    const Pool *pool = ((TrackedThread *)most->pdata[0])->executor;
    guint others = group->len - most->len;
    if (most->len < 2 || others > most->len) {
        say(report, "%u threads", group->len);
        return;
    }
    if (most->len < pool->members)
        say(report, "%u of %u ", most->len, pool->members);
    else if (most->len == 2)
        say(report, report->text->len ? "both " : "Both ");
    else
        say(report, report->text->len ? "all %u " : "All %u ", most->len);
    gboolean is_virtual = ((TrackedThread *)most->pdata[0])->sample->is_virtual;
    if (*pool->name || !is_virtual) {
        say_pool(report, pool);
        say(report, " ");
    }
    say(report, is_virtual ? "virtual threads" : "threads");
    if (others > 0)
        say(report, " and %u other%s", others, others == 1 ? "" : "s");
}

const char *without_package(const char *name, int parts) {
    const char *start = name + strlen(name);
    while (start > name && (start[-1] != '.' || --parts > 0))
        start--;
    return start;
}

void say_frame(Report *report, const char *before, const TrackedThread *thread, int depth) {
    if (!thread->sample->stack)
        return;
    const Frame *site = thread->sample->stack->frames[depth];
    say(report, "%s", before);
    say_name(report, without_package(site->method, 2));
    if (site->file && site->line > 0) {
        say(report, " (");
        say_name(report, site->file);
        say(report, ":%d)", site->line);
    }
}

void say_site(Report *report, const char *before, const TrackedThread *thread) {
    if (!thread->sample->stack)
        return;
    Blame blame = thread_blame(thread);
    say_frame(report, before, thread, blame.depth);
    if (blame.through >= 0) {
        say(report, ", through ");
        say_name(report, without_package(thread_method(thread, blame.through), 2));
    }
}

/* Capitals that are spelt out go by the sound of their names. */
void say_with_article(Report *report, const char *word) {
    gboolean spelt = g_ascii_isupper(word[0]) && word[1] && !g_ascii_islower(word[1]);
    gboolean vowel = word[0] && strchr(spelt ? "AEFHILMNORSX" : "AEIOaeiou", word[0]);
    say(report, vowel ? "an " : "a ");
    say_name(report, word);
}

typedef struct {
    const char *pattern, *words;
} Wording;

/* The words for the outermost of the frames at the top of the stack that has any. */
static const char *find_words(const TrackedThread *thread, const Wording *wordings,
                              const char *otherwise) {
    const Stack *stack = thread->sample->stack;
    int caller = thread->info.caller_depth;
    for (int depth = !stack        ? -1
                     : caller >= 0 ? caller
                                   : (int)stack->depth - 1;
         depth >= 0; depth--) {
        for (const Wording *wording = wordings; wording->pattern; wording++) {
            if (pattern_matches(wording->pattern, stack->frames[depth]->method))
                return wording->words;
        }
    }
    return otherwise;
}

static const char *io_word(const TrackedThread *thread) {
    static const Wording WORDINGS[] = {
        {"java.*Stream.read*", "read"},
        {"sun.*Stream.read*", "read"},
        {"java.*File.read*", "read"},
        {"sun.nio.*Impl.read", "read"},
        {"java.*Stream.write*", "write"},
        {"sun.*Stream.write*", "write"},
        {"java.*File.write*", "write"},
        {"sun.nio.*Impl.write", "write"},
        {"java.net.Socket.connect", "connect"},
        {"sun.nio.*Impl.connect", "connect"},
        {"java.net.InetAddress.get*", "lookup"},
        {"java.io.FileDescriptor.sync", "sync"},
        {"sun.nio.*Impl.force", "sync"},
        {NULL, NULL},
    };
    return find_words(thread, WORDINGS, "call");
}

static const char *wait_words(const TrackedThread *thread) {
    static const char *const WORDS[PRIMITIVE_ENTROPY + 1] = {
        [PRIMITIVE_SEMAPHORE] = "waiting for a semaphore",
        [PRIMITIVE_FUTURE] = "waiting for a future",
        [PRIMITIVE_LATCH] = "waiting for a latch",
        [PRIMITIVE_JOIN] = "waiting for another thread to end",
        [PRIMITIVE_TAKE] = "waiting on an empty queue",
        [PRIMITIVE_PUT] = "waiting for room in a queue",
        [PRIMITIVE_PIPE] = "waiting for input from a pipe or terminal",
        [PRIMITIVE_PROCESS] = "waiting for a process",
        [PRIMITIVE_ENTROPY] = "waiting for entropy from /dev/random",
    };
    if (thread->info.primitive == PRIMITIVE_LATCH &&
        thread_find_frame(thread, "java.*.CyclicBarrier.await") >= 0)
        return "waiting at a barrier";
    return WORDS[thread->info.primitive]
               ?: thread->sample->state == STATE_RUNNABLE ? "waiting in native code"
                                                          : "waiting";
}

void say_connection(Report *report, const TrackedThread *waiter) {
    say(report, "a pooled ");
    if (waiter->info.pooled_for) {
        say_name(report, waiter->info.pooled_for);
        say(report, " ");
    }
    say(report, waiter->info.pools_connections ? "connection" : "object");
}

void say_occupation(Report *report, const TrackedThread *thread) {
    const char *category = thread->info.classification.category;
    const char *peer = category && g_str_has_prefix(category, "JDBC ") ? category + 5 : category;
    Activity activity = thread_activity(thread);
    if (wait_is_for_lock(&thread->wait)) {
        say(report, "waiting for ");
        say_wanted(report, thread);
    } else if (thread->wait.kind == WAIT_POOLED) {
        say(report, "waiting for ");
        say_connection(report, thread);
    } else if ((peer && thread->info.primitive != PRIMITIVE_ENTROPY &&
                thread->info.primitive != PRIMITIVE_PUT) ||
               activity == ACTIVITY_NETWORK || activity == ACTIVITY_DISK) {
        gboolean io = activity == ACTIVITY_NETWORK || activity == ACTIVITY_DISK;
        const char *word = io ? io_word(thread) : "call";
        say(report, "%s", activity == ACTIVITY_RUNNING ? "running in " : "in ");
        say_with_article(report, peer ? peer : activity == ACTIVITY_DISK ? "file" : "network");
        say(report, " %s", word);
        say_site(report, g_str_equal(word, "call") ? " from " : " called from ", thread);
        return;
    } else {
        say(report, "%s",
            activity == ACTIVITY_WAITING ? wait_words(thread) : activity_name(activity));
    }
    say_site(report, " in ", thread);
}

void say_most_of(Report *report, const GPtrArray *group) {
    g_autoptr(GPtrArray) most = group_largest(group, by_occupation);
    say_who(report, most);
    say(report, " %s ", was_or_were(most->len));
    say_occupation(report, most->pdata[0]);
}

void say_occupations(Report *report, const GPtrArray *group) {
    g_autoptr(GPtrArray) parts = group_split(group, by_occupation);
    for (guint i = 0; i < MIN(parts->len, 2); i++) {
        const GPtrArray *part = parts->pdata[i];
        /* A second occupation is worth its words only if it is a common one. */
        if (i > 0 && part->len * 5 < group->len)
            break;
        if (parts->len == 1 && part->len > 1)
            say(report, "%s were ", part->len == 2 ? "both" : "all");
        else
            say(report, "%s%u %s ", i > 0 ? ", and " : "", part->len, was_or_were(part->len));
        say_occupation(report, part->pdata[0]);
    }
}
