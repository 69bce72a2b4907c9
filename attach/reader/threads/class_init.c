#include "attach/reader/threads/class_init.h"

static bool may_wait_for_class(const Thread *thread) {
    return thread->outcome == OUTCOME_READ && thread->stack && thread->is_blocked_in_vm &&
           (thread->state == JAVA_RUNNABLE || thread->state == JAVA_CLASS_INIT);
}

/* By the address of the class. */
static GHashTable *find_initialisers(const Sample *sample) {
    GHashTable *initialisers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sample->threads->len; i++) {
        Thread *thread = sample_thread(sample, i);
        const Stack *stack = thread->outcome == OUTCOME_READ ? thread->stack : NULL;
        for (unsigned k = 0; stack && k < stack->depth; k++) {
            if (stack->frames[k]->role == ROLE_INITIALISER)
                g_hash_table_insert(initialisers, GSIZE_TO_POINTER(stack->frames[k]->class),
                                    thread);
        }
    }
    return initialisers;
}

/* From JDK 17 a JavaThread has the class that it waits for, but the field is not exported. */
static void find_class(Sample *sample, Thread *thread, GHashTable *initialisers) {
    Vm *vm = sample->vm;
    memory_begin(&vm->memory);
    for (uint64_t offset = 0; offset < vm_size(vm, TYPE_THREAD); offset += sizeof(Address)) {
        Address word = memory_word(&vm->memory, thread->address + offset);
        const Thread *owner = g_hash_table_lookup(initialisers, GSIZE_TO_POINTER(word));
        const Class *class = owner && owner != thread ? class_at(vm, word) : NULL;
        if (class) {
            Lock lock = {USE_NEEDS_CLASS, 0, word, reply_class_name(sample->reply, class->name)};
            thread->wait = (Wait){.lock = lock, .owner_id = owner->id};
            thread->state = JAVA_CLASS_INIT;
            return;
        }
    }
}

void class_init_find_waits(Sample *sample) {
    g_autoptr(GHashTable) initialisers = NULL;
    for (guint i = 0; i < sample->threads->len; i++) {
        Thread *thread = sample_thread(sample, i);
        if (!may_wait_for_class(thread))
            continue;
        initialisers = initialisers ?: find_initialisers(sample);
        if (g_hash_table_size(initialisers))
            find_class(sample, thread, initialisers);
    }
}
