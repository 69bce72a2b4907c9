#include "diagnose/rules/name_hints.h"

#include "diagnose/rules/jdk_waits.h"

enum { CACHE_SLOTS = 1 << 14 };

static NameHints read_name(const char *method) {
    Span name = name_of_method(method), class = name_of_class(method);
    return (NameHints){
        .verb = verb_of(method),
        .jdk_wait = jdk_wait_of(method),
        .is_generated = name_is_generated(method),
        .is_of_runtime = name_is_of_runtime(method),
        .is_main = span_is(name, "main"),
        .is_run = span_is(name, "run"),
        .is_functional = span_is(name, "call") || span_is(name, "invoke") ||
                         span_is(name, "apply") || span_is(name, "get") || span_is(name, "accept"),
        .is_utility = name_suggests_utility(method),
        .is_wrapper = name_suggests_wrapper(class),
        .is_listener = name_suggests_listener(class),
        .is_housekeeper = name_suggests_housekeeper(class),
        .is_mailbox = name_suggests_mailbox(method),
        .decodes = name_suggests_decoding(method),
        .asks_for_next = name_asks_for_next(method),
        .asks_pool = name_asks_pool(method),
        .must_return = span_is(name, "<clinit>") || g_str_has_prefix(method, "java.lang.Shutdown."),
    };
}

NameHints name_hints(const Frame *frame) {
    static guint64 cache[CACHE_SLOTS];
    guint64 *slot = &cache[frame->hash % CACHE_SLOTS];
    guint64 tag = frame->hash >> (64 - HINTS_TAG_BITS);
    NameHints hints = {.word = __atomic_load_n(slot, __ATOMIC_RELAXED)};
    if (hints.word && hints.tag == tag)
        return hints;
    hints = read_name(frame->method);
    hints.tag = tag;
    __atomic_store_n(slot, hints.word, __ATOMIC_RELAXED);
    return hints;
}
