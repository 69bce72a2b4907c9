#include "diagnose/chains/chains.h"

#include "diagnose/threads/wait_graph.h"
#include "util/hash.h"

enum { MAX_PEERS = 16, MAX_CALLERS_TOLD = 3 };

struct Chains {
    Neighbours *neighbours;
    char *identity, *service;
    int pid;

    /* Of the present dump */
    GPtrArray *others;  /* the neighbours, with our own last word; NULL while nobody waits */
    GPtrArray *groups;  /* from serving_groups(), or NULL while nobody waits for us */
    GPtrArray *waiters; /* groups of threads that wait behind a socket to one peer */
    GPtrArray *asked;   /* the Serving items whose causes our findings wait for */
    const Tracker *tracker;
};

Chains *chains_new(Neighbours *neighbours) {
    Chains *chains = g_new0(Chains, 1);
    chains->neighbours = neighbours;
    chains->asked = g_ptr_array_new();
    return chains;
}

void chains_free(Chains *chains) {
    chains_leave(chains);
    g_ptr_array_unref(chains->asked);
    g_free(chains->identity);
    g_free(chains->service);
    g_free(chains);
}

void chains_set_jvm(Chains *chains, const JvmInfo *jvm) {
    g_free(chains->identity);
    g_free(chains->service);
    chains->identity = g_strdup(jvm->identity);
    chains->service = g_strdup(jvm->service);
    chains->pid = jvm->pid;
}

void chains_leave(Chains *chains) {
    neighbours_remove(chains->neighbours, chains->identity);
}

gboolean chains_is_own(const Chains *chains, const char *identity) {
    return g_str_equal(identity, chains->identity);
}

static guint64 by_peer_of_root(const TrackedThread *thread) {
    const TrackedThread *root = thread_root((TrackedThread *)thread);
    return root->sample->call.peer && root->still.dumps > 1 ? hash_text(0, root->sample->call.peer)
                                                            : 0;
}

/* Gives the next Awaiting, of any neighbour, that is about this JVM. Start both indexes at 0. */
static const Awaiting *next_caller(const Chains *chains, guint *neighbour, guint *index) {
    for (; chains->others && *neighbour < chains->others->len; ++*neighbour, *index = 0) {
        const GArray *list = ((const Neighbour *)chains->others->pdata[*neighbour])->awaiting;
        while (*index < list->len) {
            const Awaiting *awaiting = &g_array_index(list, Awaiting, (*index)++);
            if (g_str_equal(awaiting->jvm, chains->identity))
                return awaiting;
        }
    }
    return NULL;
}

static gboolean is_open_there(const char *jvm, const char *key, gpointer data) {
    const GPtrArray *others = data;
    for (guint i = 0; i < others->len; i++) {
        const Neighbour *neighbour = others->pdata[i];
        if (g_str_equal(neighbour->identity, jvm))
            return g_ptr_array_find_with_equal_func(neighbour->open_keys, key, g_str_equal, NULL);
    }
    return FALSE;
}

void chains_begin_dump(Chains *chains, const Tracker *tracker, Episodes *episodes) {
    chains->tracker = tracker;
    chains->waiters = group_split(tracker->busy, by_peer_of_root);
    if (!chains->waiters->len && !neighbours_any_awaits(chains->neighbours) &&
        !episodes_have_remote_cause(episodes))
        return;
    chains->others = neighbours_list(chains->neighbours, tracker->dump->time_ms);
    episodes_check_remote_causes(episodes, is_open_there, chains->others);
    if (next_caller(chains, &(guint){0}, &(guint){0}))
        chains->groups = serving_groups(tracker);
}

/* Of several JVMs behind one address, as with SO_REUSEPORT, none is known to be the one. */
static const Neighbour *find_neighbour(const Chains *chains, const char *peer, const Dump *from) {
    const Neighbour *found = NULL;
    for (guint i = 0; peer && chains->others && i < chains->others->len; i++) {
        if (!neighbour_is_at(chains->others->pdata[i], peer, from))
            continue;
        if (found)
            return NULL;
        found = chains->others->pdata[i];
    }
    return found;
}

static gboolean has_visited(const Chain *chain, const Serving *serving) {
    for (guint i = 0; i < chain->length; i++) {
        if (chain->hops[i].serving == serving)
            return TRUE;
    }
    return FALSE;
}

/* Within one JVM, the threads that merely wait behind the caller would be taken for those that
 * serve it. So the callers must be the server's own workers, and it must have no other port. */
static gboolean must_serve_itself(const Neighbour *own, const Serving *serving) {
    const GPtrArray *addresses = own->dump->listens_on;
    for (guint i = 1; i < addresses->len; i++) {
        if (g_strcmp0(strrchr(addresses->pdata[i], ':'), strrchr(addresses->pdata[0], ':')) != 0)
            return FALSE;
    }
    return serving->in_request && serving->fill_pool && serving->are_roots;
}

/* The likeliest group. One that leads back is taken last, since any other means no deadlock. */
static void find_serving(Hop *hop, const Chain *chain, gboolean is_same_jvm, const Call *call,
                         gint64 waited_ms, const char *first_peer) {
    int best = 0;
    for (guint i = 0; i < hop->neighbour->serving->len; i++) {
        const Serving *serving = &g_array_index(hop->neighbour->serving, Serving, i);
        ServingMatch match = serving_match(serving, call->local, waited_ms);
        if (match == MATCH_NONE ||
            (is_same_jvm && match != MATCH_CERTAIN && !must_serve_itself(hop->neighbour, serving)))
            continue;
        gboolean leads_back =
            has_visited(chain, serving) || g_strcmp0(serving->peer, first_peer) == 0;
        int rating = match == MATCH_CERTAIN ? 3 : leads_back ? 1 : 2;
        if (rating > best) {
            best = rating;
            hop->serving = serving;
            hop->is_certain = match == MATCH_CERTAIN;
        }
    }
}

Chain chains_follow(const Chains *chains, const Tracker *tracker, const TrackedThread *thread) {
    Chain chain = {0};
    Call call = thread->sample->call;
    const char *from_jvm = chains->identity;
    const Dump *from = tracker->dump;
    while (chain.length < MAX_HOPS && !chain.is_cycle) {
        Hop hop = {.peer = call.peer, .neighbour = find_neighbour(chains, call.peer, from)};
        if (!hop.neighbour)
            break;
        gboolean is_same_jvm = g_str_equal(hop.neighbour->identity, from_jvm);
        find_serving(&hop, &chain, is_same_jvm, &call, thread->still.lasted_ms,
                     thread->sample->call.peer);
        if ((is_same_jvm && !hop.serving) || (hop.serving && has_visited(&chain, hop.serving)))
            break;
        chain.hops[chain.length++] = hop;
        if (!hop.serving)
            break;
        call = (Call){.peer = hop.serving->peer, .local = hop.serving->local};
        from = hop.neighbour->dump;
        from_jvm = hop.neighbour->identity;
        chain.is_cycle = chains_is_own(chains, hop.neighbour->identity) &&
                         g_strcmp0(call.peer, thread->sample->call.peer) == 0;
    }
    return chain;
}

const GPtrArray *chains_waiters(const Chains *chains) {
    return chains->waiters;
}

void chain_tell(const Chain *chain, Report *report) {
    for (guint i = 0; i < chain->length; i++) {
        const Hop *hop = &chain->hops[i];
        const char *text = hop->serving ? hop->serving->text : hop->neighbour->otherwise;
        if (i > 0) {
            say(report, " That call went to ");
            say_peer(report, hop->peer, hop->neighbour->service);
            say(report, ".");
        }
        if (!text)
            return;
        say(report, " In ");
        say_name(report, hop->neighbour->service);
        say(report, ", %s", text);
        if (!hop->serving)
            return;
        if (!hop->is_certain)
            report_doubt(report);
        json_t *root = json_deep_copy(hop->serving->root);
        json_object_update_new(root, json_pack("{ss si}", "service", hop->neighbour->service, "pid",
                                               hop->neighbour->pid));
        json_object_set_new(report->evidence, "root", root);
    }
}

gboolean chains_leads_cycle(const Chains *chains, const Chain *chain) {
    for (guint i = 0; i < chain->length; i++) {
        if (strcmp(chain->hops[i].neighbour->identity, chains->identity) < 0)
            return FALSE;
    }
    return TRUE;
}

void chains_ask_for_cause(Chains *chains, const Chain *chain) {
    g_ptr_array_add(chains->asked, (gpointer)chain->hops[0].serving);
}

/* The group that has this thread as a member or as its root. */
static gboolean is_of_group(const Chains *chains, const TrackedThread *thread, gint64 root_id) {
    for (guint i = 0; chains->groups && i < chains->groups->len; i++) {
        GPtrArray *group = chains->groups->pdata[i];
        if (thread_root(first_of(group))->id == root_id)
            return thread->id == root_id || g_ptr_array_find(group, thread, NULL);
    }
    return FALSE;
}

gboolean chains_needs_cause(const Chains *chains, const TrackedThread *thread) {
    guint neighbour = 0, index = 0;
    for (const Awaiting *awaiting;
         chains->groups && (awaiting = next_caller(chains, &neighbour, &index));) {
        if (awaiting->needs_cause && is_of_group(chains, thread, awaiting->root_id))
            return TRUE;
    }
    return FALSE;
}

void chains_tell_callers(const Chains *chains, const TrackedThread *root, Report *report) {
    guint neighbour = 0, index = 0, told = 0;
    for (const Awaiting *awaiting;
         told < MAX_CALLERS_TOLD && (awaiting = next_caller(chains, &neighbour, &index));) {
        if (!is_of_group(chains, root, awaiting->root_id) ||
            chains_is_own(chains, ((Neighbour *)chains->others->pdata[neighbour])->identity))
            continue;
        say(report, " %s", awaiting->text);
        told++;
    }
}

static void add_awaiting(const Chains *chains, Neighbour *own, const GPtrArray *waiters) {
    const TrackedThread *root = thread_root(first_of(waiters));
    const Neighbour *target = find_neighbour(chains, root->sample->call.peer, own->dump);
    if (!target)
        return;
    const Serving *serving = chains_follow(chains, chains->tracker, root).hops[0].serving;
    Report *report = report_new(chains->tracker, SEVERITY_INFO);
    say(report, "In ");
    say_name(report, chains->service);
    say(report, ", ");
    say_who(report, waiters);
    say(report, " waited for ");
    say_peer(report, root->sample->call.peer, target->service);
    say(report, ".");
    Awaiting awaiting = {g_strdup(target->identity), serving ? serving->root_id : 0,
                         g_strdup(report->text->str),
                         serving && g_ptr_array_find(chains->asked, serving, NULL)};
    g_array_append_val(own->awaiting, awaiting);
    report_free(report);
}

static Neighbour *describe_own(const Chains *chains, const Tracker *tracker,
                               const Episodes *episodes) {
    Neighbour *own = neighbour_new(chains->identity, chains->service, chains->pid, tracker->dump);
    episodes_list_keys(episodes, own->open_keys);
    return own;
}

void chains_end_dump(Chains *chains, const Tracker *tracker, const Episodes *episodes) {
    Neighbour *own = describe_own(chains, tracker, episodes);
    for (guint i = 0; i < MIN(chains->waiters->len, MAX_PEERS); i++)
        add_awaiting(chains, own, chains->waiters->pdata[i]);
    if (chains->groups)
        serving_describe(own, tracker, chains->groups);
    neighbours_put(chains->neighbours, own);
    g_ptr_array_set_size(chains->asked, 0);
    g_clear_pointer(&chains->waiters, g_ptr_array_unref);
    g_clear_pointer(&chains->groups, g_ptr_array_unref);
    g_clear_pointer(&chains->others, g_ptr_array_unref);
}

void chains_miss_dump(Chains *chains, const Tracker *tracker, const Episodes *episodes,
                      gint64 time_ms) {
    const Episode *finding = episodes_find(episodes, KIND_UNRESPONSIVE);
    if (!tracker->dump || !finding)
        return;
    Neighbour *own = describe_own(chains, tracker, episodes);
    own->time_ms = time_ms;
    serving_describe_silence(own, finding);
    neighbours_put(chains->neighbours, own);
}
