/* Sentences for the edges of the wait graph. */
#include "diagnose/report/report.h"
#include "diagnose/threads/blame.h"
#include "diagnose/threads/wait_graph.h"

enum { MAX_LINKS = 3 };

static void say_lock(Report *report, const Lock *lock) {
    const char *class_name = lock->class_name;
    if (lock->role == LOCK_CLASS_INIT) {
        say(report, "the initialisation of ");
        say_name(report, *class_name ? without_package(class_name, 1) : "a class");
    } else if (g_str_has_prefix(class_name, "java.lang.Class for ")) {
        say(report, "the lock of class ");
        say_name(report, without_package(class_name + strlen("java.lang.Class for "), 1));
    } else if (!*class_name || *class_name == '[') {
        say(report, *class_name ? "the lock of an array" : "a lock");
    } else {
        g_autofree char *name = g_strdup(without_package(class_name, 1));
        if (g_str_has_suffix(name, "Sync") && strchr(name, '$'))
            *strrchr(name, '$') = '\0';
        say_with_article(report, name);
        say(report, "%s", g_str_has_suffix(name, "Lock") ? "" : " lock");
    }
}

void say_wanted(Report *report, const TrackedThread *waiter) {
    const Wait *wait = &waiter->wait;
    Primitive primitive = waiter->info.primitive;
    if (wait->kind == WAIT_READ_LOCK || wait->kind == WAIT_WRITE_LOCK)
        say(report, wait->kind == WAIT_READ_LOCK ? "a read lock" : "a write lock");
    else if (wait_is_for_lock(wait) && wait->lock)
        say_lock(report, wait->lock);
    else if (wait_is_for_lock(wait))
        say(report, "a lock");
    else if (wait->kind == WAIT_THREAD_END)
        say(report, thread_awaits_hook(waiter) ? "the shutdown hooks" : "the end of a thread");
    else
        say(report, wait->kind == WAIT_PERMIT       ? "a semaphore"
                    : wait->kind == WAIT_QUEUE_ROOM ? "room in a queue"
                    : primitive == PRIMITIVE_LATCH  ? "a latch"
                    : primitive == PRIMITIVE_FUTURE ? "a future"
                                                    : "a result");
}

static const char *own_wait_words(const TrackedThread *waiter) {
    if (waiter->wait.kind == WAIT_WRITE_LOCK)
        return " while it probably held the read lock itself";
    if (waiter->wait.kind == WAIT_QUEUE_ROOM)
        return " that probably only it empties";
    if (waiter->wait.kind != WAIT_RESULT)
        return " that it held itself";
    return waiter->executor->members > 1
               ? " that probably only a free thread of the same pool can complete"
               : " that probably only this thread can complete";
}

static const char *owner_words(const TrackedThread *waiter) {
    gboolean is_probable = waiter->wait.is_probable;
    switch (waiter->wait.kind) {
    case WAIT_CLASS:
        return " by ";
    case WAIT_QUEUE_ROOM:
        return " that is probably emptied by ";
    case WAIT_RESULT:
        return " that probably depends on ";
    case WAIT_THREAD_END:
        return ", probably ";
    default:
        if (waiter->wait.kind == WAIT_READ_LOCK && waiter->owner->wait.kind == WAIT_WRITE_LOCK &&
            waiter->owner->wait.key == waiter->wait.key)
            return " behind the queued writer ";
        return is_probable ? " probably held by " : " held by ";
    }
}

void say_wait(Report *report, const TrackedThread *waiter) {
    say_wanted(report, waiter);
    if (waiter->wait.lock && waiter->wait.lock->readers)
        say(report, " (with %u reader%s inside)", waiter->wait.lock->readers,
            waiter->wait.lock->readers == 1 ? "" : "s");
    if (waiter->wait.is_probable)
        report_doubt(report);
    if (waiter->owner == waiter) {
        say(report, "%s", own_wait_words(waiter));
    } else if (waiter->owner) {
        say(report, "%s", owner_words(waiter));
        say_thread(report, waiter->owner);
    } else {
        say_site(report, " in ", waiter);
        say(report, "%s", wait_is_for_lock(&waiter->wait) ? ", whose owner is unknown" : "");
    }
}

void say_chain(Report *report, const TrackedThread *waiter) {
    for (int links = 1; waiter->owner && (waiter->owner->owner || waiter->owner->is_queued);
         links++) {
        gboolean skips = links >= MAX_LINKS && waiter->chain_end;
        if (links > MAX_LINKS || waiter->owner == waiter)
            return;
        waiter = skips ? waiter->chain_end : waiter->owner;
        say(report, skips ? ", which waited in the end" : ", which waited");
        if (waiter->owner)
            say_frame(report, " in ", waiter, thread_waiting_depth(waiter));
        say(report, " for ");
        say_wait(report, waiter);
    }
    if (waiter->owner) {
        say(report, ", which was ");
        say_occupation(report, waiter->owner);
    }
}
