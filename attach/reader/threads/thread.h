/* What is known of one thread. That of a platform thread is kept from one sample to the next. */
#pragma once

#include "attach/reader/hotspot/walk.h"
#include "attach/reader/kernel/tasks.h"
#include "attach/reader/reply.h"

typedef struct {
    LockUse use;
    unsigned depth;
    Address object; /* or the class that is being initialised */
    ClassName *class_name;
} Lock;

typedef struct {
    Lock lock;       /* with no object if the thread waits for none */
    Address monitor; /* its ObjectMonitor, if the thread is entering it */
    bool can_be_owned;
    uint64_t owner_seen; /* as lock_owner() gave it */
    int64_t owner_id;
} Wait;

typedef enum {
    OUTCOME_UNREAD,
    OUTCOME_READ,
    OUTCOME_RUNNING, /* in Java code, so that only the kernel can take its stack */
    OUTCOME_ABSENT,  /* starting or ending */
} Outcome;

typedef struct {
    Outcome outcome;
    int64_t id, carried_id;
    char *name;
    JavaState state;
    bool is_daemon, is_running, is_deadlocked;
    Stack *stack; /* NULL without frames */
    Wait wait;
    Lock *held;
    unsigned held_count;
    char *statement, *request; /* masked, or NULL */
    char *client;              /* from which that request came, or NULL */
    unsigned lacks;            /* a bit for each TextLack that applies */
    Address object, name_object;
    HeapStamp stamp; /* when its objects were where the addresses say */

    /* The rest is 0 for a virtual thread. */
    Address address;    /* of its JavaThread */
    HeapStamp found_in; /* when `object` was looked up */
    Range stack_range;
    Address first_call; /* as in its last walk */
    Address frames_end; /* of its oldest frame, or 0 */
    Address waited_at;  /* the sp at which it had `stack`, if that is of a wait; or 0 */
    int32_t tid;        /* as the JVM sees it */
    Task task;
    TaskProgress progress;
    bool is_stack_kept; /* it holds until `progress` changes */
    bool is_blocked_in_vm;
    Address native_top;  /* the sp of its native method, until the frames under that are read */
    Stack *native_stack; /* or NULL */
    FrameMonitor *monitors;
    unsigned monitor_count;
    uint64_t listed_in, walked_in; /* the last sample that found it, and that read its stack */
} Thread;

Thread *thread_new(Address address);
void thread_free(Thread *thread);

/* Keeps the frames and monitors of a walk that has been verified. */
void thread_keep_walk(Thread *thread, Reply *reply, const Walk *walk);

void thread_send(const Thread *thread, Reply *reply);
