#include "diagnose/rules/verbs.h"

#define WAITS " wait await "
#define WORK_ITEMS                                                                                 \
    " next work task job event events message messages msg mail updates changes notification "     \
    "notifications packet command runnable item element input data signal "
#define SHUTDOWN " shutdown termination terminated exit stop stopped close closed forever "

/* The first word that is more than a manner: "read" of doBlockingRead. */
static Span take_verb(Span *name) {
    Span word = name_take_word(name);
    while (name->length &&
           word_is_in(word, " do try internal blocking safe safely timed real maybe "))
        word = name_take_word(name);
    return word;
}

static gboolean is_entry(Span name, Span verb, Span object) {
    if (span_starts(name, "lambda$") || span_find(name, "$lambda") ||
        span_starts(name, "$anonfun$") || span_is(name, "invokeSuspend"))
        return TRUE;
    if (word_is_in(name_last_word(name), " run "))
        return TRUE;
    if (!word_is_in(verb, " run main start work worker body serve "))
        return FALSE;
    Span next = name_take_word(&object);
    return !next.length ||
           word_is_in(next, " with in internal impl inner safely once worker thread "
                            "from and forever until server interruptibly task ");
}

static gboolean waits_for_result(Span verb, Span object) {
    return word_is_in(verb, WAITS "get read receive take poll fetch block ") &&
           name_has_word(object, " response reply result results ack answer completion done grant "
                                 "permit space capacity free lock future ");
}

static gboolean listens(Span name, Span verb, Span object) {
    if (name_has_word(object, " row rows "))
        return FALSE;
    if (name_has_word(name, " poll polling idle receive recv dequeue ") ||
        word_is_in(verb, " take watch subscribe listen consume tail follow pump relay pop "))
        return TRUE;
    if (word_is_in(verb, WAITS "block ") && name_has_word(object, SHUTDOWN "request connection "))
        return TRUE;
    if (word_is_in(verb, " get fetch grab "))
        return word_is_in(name_last_word(object), " task job runnable runner ") ||
               word_is_in(name_take_word(&object), " next work task job events messages updates "
                                                   "changes notifications runnable ");
    return word_is_in(verb, WAITS "block next read ") &&
           name_has_word(object, WORK_ITEMS "request ") &&
           !(word_is_in(verb, " read ") && name_has_word(object, " next data input packet "));
}

static gboolean loops(Span name, Span verb, Span object) {
    return word_is_in(name_last_word(name), " loop ") || word_is_in(verb, " loop ") ||
           (word_is_in(verb, " process handle dispatch run serve drain deliver execute ") &&
            name_has_word(object, " events messages requests commands tasks jobs queue mailbox "
                                  "connections packets frames "));
}

Verb verb_of(const char *method) {
    Span name = name_of_method(method);
    /* Scala puts the class before the name of a private method. */
    const char *own = span_find(name, "$$");
    if (own && own > name.at)
        name = span_from(name, own + 2);
    Span object = name;
    Span verb = take_verb(&object);
    if (is_entry(name, verb, object))
        return VERB_ENTRY;
    if (word_is_in(verb, " on "))
        return VERB_CALLBACK;
    if (waits_for_result(verb, object))
        return VERB_RESULT;
    if (listens(name, verb, object))
        return VERB_LISTEN;
    if (name_has_word(name, WAITS "sleep park "))
        return VERB_WAIT;
    if (loops(name, verb, object))
        return VERB_LOOP;
    if (word_is_in(verb, " read fill next select rest pause block join peek decode parse unmarshal "
                         "deserialize require nap delay "))
        return VERB_WAIT;
    if (word_is_in(verb, " execute exec invoke call run apply "))
        return VERB_INVOKE;
    if (word_is_in(verb, " process handle dispatch deliver service serve "))
        return VERB_DISPATCH;
    if (word_is_in(verb, " send request fetch query connect post exchange ask download upload "
                         "lookup resolve ping "))
        return VERB_SEND;
    if (word_is_in(verb,
                   " write publish put flush commit rollback store save update delete insert "
                   "remove add append close stop shutdown destroy dispose borrow lease checkout "
                   "allocate reserve load reload refresh create open init initialize perform "
                   "prepare submit enqueue offer log lock sync compute build register "))
        return VERB_CHANGE;
    return VERB_UNKNOWN;
}

gboolean name_suggests_mailbox(const char *method) {
    return word_is_in(name_last_word(name_of_class(method)), " mailbox inbox ");
}

gboolean name_suggests_decoding(const char *method) {
    Span name = name_of_method(method);
    return word_is_in(take_verb(&name), " fill decode parse unmarshal deserialize require ");
}

gboolean name_asks_for_next(const char *method) {
    Span object = name_of_method(method), word = take_verb(&object);
    return word_is_in(word, " next ") ||
           (!object.length && word_is_in(word, " get fetch remove pull "));
}

gboolean name_asks_pool(const char *method) {
    Span class = name_of_class(method), name = name_of_method(method), rest = name;
    Span verb = name_take_word(&rest);
    if (name_has_word(class, " thread worker executor fork task job scheduler "))
        return FALSE;
    if (word_is_in(verb, " borrow ") || span_is(name, "getConnection"))
        return TRUE;
    return (name_has_word(class, " pool pooled pooling ") || span_ends(class, "DataSource") ||
            name_has_word(rest, " connection ")) &&
           word_is_in(verb,
                      " acquire lease checkout obtain allocate reserve claim get take request ") &&
           !name_has_word(rest, " next task work job ");
}

gboolean name_suggests_listener(Span name) {
    return (name_has_word(name, " read ") &&
            word_is_in(name_last_word(name), " task thread loop ")) ||
           name_has_word(name, " poll poller polling watch watcher listener listen reader receiver "
                               "recv subscriber subscription consumer stream streaming feed link "
                               "tail tailer mailbox inbox events pump pumper gobbler ");
}

gboolean name_suggests_housekeeper(Span name) {
    return name_has_word(name,
                         " monitor reaper cleaner cleanup evictor expirer expiry watchdog timer "
                         "heartbeat checker sweeper scavenger flusher daemon housekeeper "
                         "housekeeping ping reporter detector balancer updater ");
}

gboolean name_suggests_wrapper(Span class) {
    return name_has_word(class,
                         " executor policy wrapper wrapping wrapped context runnable callable "
                         "decorator delegating tracing traced scope subject utils ");
}

gboolean name_suggests_utility(const char *method) {
    Span last = name_last_word(span_before(name_of_class(method), "$"));
    return word_is_in(last, " future futures promise latch lock locks mutex semaphore queue deque "
                            "condition uninterruptibles util utils buf bytes map set list stream "
                            "reader source strings arrays native subscriber coroutine await ") ||
           name_has_word(name_of_method(method), " block blocking ");
}
