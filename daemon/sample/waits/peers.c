#include "sample/waits/peers.h"

#include "sample/waits/listeners.h"

#define QUEUES_EVERY_US SECOND_US

#define PEERS_NEED_MEMORY                                                                          \
    "the socket of a call with a timeout is only in its memory, which was not read"
#define PEERS_LAG                                                                                  \
    "its network has too many sockets to list them for every sample, so a new connection gets "    \
    "its peer late"

enum { CONNECT_FRAMES = 5 };

/* It holds for as long as the thread does not run. */
typedef struct {
    gint64 total_cpu_us;
    gint64 since_us; /* the thread was in the call by then */
    guint64 seen_in;
    enum { UNASKED, UNCHECKED, CHECKED } stage;
    CallKind kind;
    guint32 inode;
    TableKind table;
    char *path;
} KnownCall;

struct Peers {
    Calls *calls;
    const Meter *meter;
    Network *network;
    Listeners listeners;
    GHashTable *known; /* by the thread's id */
    guint64 sample;
};

static void known_call_free(gpointer call) {
    g_free(((KnownCall *)call)->path);
    g_free(call);
}

Peers *peers_new(Calls *calls, const Meter *meter) {
    Peers peers = {.calls = calls,
                   .meter = meter,
                   .known = g_hash_table_new_full(NULL, NULL, NULL, known_call_free)};
    return g_memdup2(&peers, sizeof peers);
}

void peers_free(Peers *peers) {
    g_clear_pointer(&peers->network, network_unref);
    listeners_clear(&peers->listeners);
    g_hash_table_unref(peers->known);
    g_free(peers);
}

static KnownCall *known_call(const Peers *peers, const Thread *thread) {
    return g_hash_table_lookup(peers->known, GSIZE_TO_POINTER(thread->id));
}

/* A selector waits for many sockets, and an acceptor for none in particular. */
static gboolean may_wait_for_descriptor(const Thread *thread) {
    if (thread->state != STATE_RUNNABLE || !thread->stack || thread->kernel == KERNEL_RUNNING)
        return FALSE;
    const Frame *top = thread->stack->frames[0];
    return top->line == LINE_NATIVE && !strstr(top->method, "EPoll") &&
           !strstr(top->method, "epollWait") && !strstr(top->method, "ccept");
}

static gboolean ask_kernel(Peers *peers, const GPtrArray *threads, const GArray *questions,
                           GError **error) {
    g_autofree CallFacts *facts = g_new(CallFacts, questions->len);
    if (!calls_of_threads(peers->calls, (CallQuestion *)questions->data, questions->len, facts,
                          error))
        return FALSE;
    for (guint i = 0; i < questions->len; i++) {
        KnownCall *call = known_call(peers, threads->pdata[i]);
        /* The reader has said in which direction it polls. */
        call->kind = call->stage == UNASKED ? facts[i].kind : call->kind;
        call->stage = UNCHECKED;
        call->since_us = monotonic_us(&SYSTEM_CLOCK);
        call->inode = facts[i].inode;
        call->table = facts[i].inode ? table_of_protocol(facts[i].text) : TABLE_COUNT;
        g_free(call->path);
        call->path = *facts[i].text == '/' ? g_utf8_make_valid(facts[i].text, -1) : NULL;
    }
    return TRUE;
}

static gboolean is_over(G_GNUC_UNUSED gpointer id, gpointer call, gpointer peers) {
    return ((KnownCall *)call)->seen_in != ((Peers *)peers)->sample;
}

static KnownCall *follow_call(Peers *peers, const Thread *thread) {
    KnownCall *call = known_call(peers, thread);
    if (!call || call->stage != CHECKED || !tasks_is_same_cpu(call->total_cpu_us, thread)) {
        call = g_memdup2(&(KnownCall){.total_cpu_us = thread->total_cpu_us}, sizeof *call);
        g_hash_table_insert(peers->known, GSIZE_TO_POINTER(thread->id), call);
    }
    call->seen_in = peers->sample;
    return call;
}

gboolean peers_ask(Peers *peers, Inquiry *inquiry, GError **error) {
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_autoptr(GArray) questions = g_array_new(FALSE, FALSE, sizeof(CallQuestion));
    peers->sample++;
    for (guint i = 0; i < inquiry->dump->threads->len; i++) {
        Thread *thread = dump_thread(inquiry->dump, i);
        if (!may_wait_for_descriptor(thread) || follow_call(peers, thread)->stage == CHECKED)
            continue;
        CallQuestion question = {tasks_outer_tid(inquiry->tasks, thread), -1};
        g_ptr_array_add(threads, thread);
        g_array_append_val(questions, question);
    }
    g_hash_table_foreach_remove(peers->known, is_over, peers);
    if (!ask_kernel(peers, threads, questions, error))
        return FALSE;
    for (guint i = 0; i < inquiry->dump->threads->len; i++) {
        Thread *thread = dump_thread(inquiry->dump, i);
        const KnownCall *call = known_call(peers, thread);
        if (call && call->kind == CALL_POLLS)
            inquiry_ask(inquiry, thread, ASK_POLLED_FD);
    }
    guint64 network = calls_network(peers->calls, error);
    if (network && !peers->network)
        peers->network = network_ref(network);
    inquiry->dump->network = network;
    return !error || !*error;
}

static void resolve_polls(Peers *peers, const Inquiry *inquiry, const GArray *answers) {
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_autoptr(GArray) questions = g_array_new(FALSE, FALSE, sizeof(CallQuestion));
    for (guint i = 0; i < answers->len; i++) {
        const Answer *answer = &g_array_index(answers, Answer, i);
        Thread *thread = inquiry_subject(inquiry, answer);
        KnownCall *call = known_call(peers, thread);
        if (answer->record.kind != ANSWER_POLLED_FD || !call)
            continue;
        call->kind = answer->record.poll.is_writing ? CALL_WRITES : CALL_READS;
        call->stage = UNCHECKED;
        CallQuestion question = {tasks_outer_tid(inquiry->tasks, thread), answer->record.poll.fd};
        g_ptr_array_add(threads, thread);
        g_array_append_val(questions, question);
    }
    if (!ask_kernel(peers, threads, questions, NULL)) {
        for (guint i = 0; i < threads->len; i++)
            known_call(peers, threads->pdata[i])->stage = UNASKED;
    }
}

/* With a timeout, a thread waits for its connection in poll(2), as it does for room to write. */
static gboolean is_connecting(const Stack *stack) {
    for (guint i = 0; i < MIN(stack->depth, CONNECT_FRAMES); i++) {
        const char *method = stack->frames[i]->method;
        if (!g_str_has_prefix(method, "java.net.") && !g_str_has_prefix(method, "sun.nio.ch."))
            break;
        if (strstr(strrchr(method, '.'), "onnect"))
            return TRUE;
    }
    return FALSE;
}

static IoKind io_of(const KnownCall *call, const Thread *thread) {
    if (call->kind == CALL_WRITES)
        return is_connecting(thread->stack) ? IO_CONNECTING : IO_WRITING;
    return call->kind == CALL_CONNECTS ? IO_CONNECTING
           : call->kind == CALL_READS  ? IO_READING
                                       : IO_NONE;
}

static const char *keep_endpoint(Dump *dump, const Endpoint *endpoint) {
    return g_string_chunk_insert_const(dump->text, endpoint_text(endpoint).text);
}

/* Unlike a TCP socket, it can be connected again, to another peer. */
static gboolean is_udp(const KnownCall *call) {
    return call->table == TABLE_UDP || call->table == TABLE_UDP6;
}

/* A socket's queues are of use only if they were read during the call, and are worth a new table
 * only if the call lasts. */
static gint64 table_wanted_since(const KnownCall *call, const SocketRow *row, gint64 began_us) {
    if (!row || is_udp(call))
        return call->since_us;
    if (call->since_us >= began_us)
        return 0;
    gboolean has_backlog = call->kind == CALL_WRITES || row->unsent_bytes;
    return MAX(call->since_us, has_backlog ? began_us - QUEUES_EVERY_US : 0);
}

/* FALSE if the table is too old to have the socket. */
static gboolean describe_socket(const Peers *peers, const KnownCall *call, gint64 began_us,
                                Dump *dump, Thread *thread) {
    int process = peers->meter->process;
    g_autoptr(SocketTable) kept = network_table(peers->network, process, call->table, 0);
    gint64 since_us = table_wanted_since(call, socket_table_find(kept, call->inode), began_us);
    g_autoptr(SocketTable) table = network_table(peers->network, process, call->table, since_us);
    const SocketRow *row = socket_table_find(table, call->inode);
    gboolean is_fresh = table && table->read_us >= call->since_us;
    if (!row || !row->peer.port || (is_udp(call) && !is_fresh))
        return is_fresh || (row && !row->peer.port);
    thread->call.io = io_of(call, thread);
    thread->call.peer = keep_endpoint(dump, &row->peer);
    thread->call.local = keep_endpoint(dump, &row->local);
    if (is_fresh && thread->call.io != IO_CONNECTING) {
        thread->call.unsent_bytes = row->unsent_bytes;
        thread->call.unread_bytes = row->unread_bytes;
    }
    return TRUE;
}

/* A thread that has run since the sample may be in another call than its stack shows. */
static void check_calls(const Peers *peers, const Inquiry *inquiry) {
    for (guint i = 0; i < inquiry->dump->threads->len; i++) {
        const Thread *thread = dump_thread(inquiry->dump, i);
        KnownCall *call = known_call(peers, thread);
        if (call && call->stage == UNCHECKED && tasks_stood_still(inquiry->tasks, thread))
            call->stage = CHECKED;
    }
}

const char *peers_apply(Peers *peers, Inquiry *inquiry, const GArray *answers) {
    Dump *dump = inquiry->dump;
    const char *why = NULL;
    resolve_polls(peers, inquiry, answers);
    check_calls(peers, inquiry);
    for (guint i = 0; i < dump->threads->len; i++) {
        Thread *thread = dump_thread(dump, i);
        const KnownCall *call = known_call(peers, thread);
        if (!call || call->stage != CHECKED)
            continue;
        if (call->kind == CALL_HIDDEN) {
            why = CALLS_ARE_HIDDEN;
        } else if (call->kind == CALL_POLLS) {
            why = why ?: PEERS_NEED_MEMORY;
        } else if (call->path) {
            thread->call.io = io_of(call, thread);
            thread->call.path = g_string_chunk_insert_const(dump->text, call->path);
        } else if (call->inode && call->table != TABLE_COUNT && peers->network &&
                   !describe_socket(peers, call, inquiry->now_us, dump, thread)) {
            why = why ?: PEERS_LAG;
        }
    }
    if (peers->network)
        listeners_add(&peers->listeners, peers->network, peers->meter->process, peers->calls, dump);
    return why;
}
