#include "query/threads/lock_identity.h"

#include "util/hash.h"
#include "util/id_map.h"

enum {
    MOST_USERS = 100000,
    LEAST_DUMPS = 3,   /* in which a lock must be seen beside another, to count as its own */
    MOST_INSTANCES = 8 /* more than so many are stripes, or locks of short-lived objects */
};

/* A member of a union-find forest. A "place" is a method that waits for a class of lock. A "user"
 * is one thread that waits at one line of a place, for one caller. */
typedef struct Member {
    struct Member *parent;
    struct Member *place; /* of a user */
    guint64 mask;         /* the dumps of the present segment in which its set has waiters */
    guint64 shared_mask;  /* of a place: those in which several locks have */
    guint dumps_beside;   /* of a user: the dumps in which its place had another lock */
    guint instances;      /* of a place: its sets of users that have enough such dumps */
} Member;

struct LockIdentities {
    Dictionary *dictionary;
    GPtrArray *members;
    IdMap by_key;
    IdMap method_keys, line_keys; /* by stack */
};

LockIdentities *lock_identities_new(Dictionary *dictionary) {
    LockIdentities *identities = g_new0(LockIdentities, 1);
    identities->dictionary = dictionary;
    identities->members = g_ptr_array_new_with_free_func(g_free);
    return identities;
}

void lock_identities_free(LockIdentities *identities) {
    g_ptr_array_unref(identities->members);
    id_map_clear(&identities->by_key);
    id_map_clear(&identities->method_keys);
    id_map_clear(&identities->line_keys);
    g_free(identities);
}

static guint site_depth(const StoredStack *stack) {
    static const char *const LOCKING_CODE[] = {
        "java.lang.Object.wait", "java.util.concurrent.locks.", "jdk.internal.misc.",
        "sun.misc.Unsafe.",      "java.lang.VirtualThread.",    "java.lang.System$",
    };
    guint depth = 0;
    for (; depth < stack->depth; depth++) {
        gboolean is_locking = FALSE;
        for (size_t i = 0; i < G_N_ELEMENTS(LOCKING_CODE); i++)
            is_locking |= g_str_has_prefix(stack->frames[depth]->method, LOCKING_CODE[i]);
        if (!is_locking)
            break;
    }
    return depth;
}

const StoredFrame *lock_site(const StoredStack *stack) {
    guint depth = stack ? site_depth(stack) : 0;
    return stack && depth < stack->depth ? stack->frames[depth] : NULL;
}

/* Of the waiting method; and of its line with its caller's. Neither is 0. */
static void hash_site(LockIdentities *identities, gint64 stack_id, guint64 *method, guint64 *line) {
    *method = id_map_get(&identities->method_keys, stack_id);
    *line = id_map_get(&identities->line_keys, stack_id);
    if (*method && *line)
        return;
    const StoredStack *stack = dictionary_stack(identities->dictionary, stack_id);
    guint first = stack ? site_depth(stack) : 0, end = stack ? MIN(first + 2, stack->depth) : 0;
    *method = *line = hash_text(0, first < end ? stack->frames[first]->method : "") | 1;
    for (guint depth = first; depth < end; depth++)
        *line = hash_number(*line, stack->frames[depth]->index) | 1;
    id_map_cache(&identities->method_keys, stack_id, (gint64)*method);
    id_map_cache(&identities->line_keys, stack_id, (gint64)*line);
}

static Member *member_of(LockIdentities *identities, guint64 key, Member *place) {
    gint64 number = id_map_get(&identities->by_key, key);
    if (number)
        return identities->members->pdata[number - 1];
    if (place && identities->members->len >= MOST_USERS)
        return NULL;
    Member *member = g_new(Member, 1);
    *member = (Member){.parent = member, .place = place};
    g_ptr_array_add(identities->members, member);
    id_map_put(&identities->by_key, key, identities->members->len);
    return member;
}

/* Gives its place, and its user unless there are too many. */
static Member *place_of(LockIdentities *identities, const Waiter *waiter, Member **user) {
    guint64 method, line;
    hash_site(identities, waiter->run->shape->stack_id, &method, &line);
    guint64 key = hash_number(hash_number(method, waiter->wait->class_id), waiter->wait->role);
    Member *place = member_of(identities, key, NULL);
    *user =
        member_of(identities, hash_number(hash_number(key, line), waiter->wait->java_id), place);
    return place;
}

static Member *root_of(Member *member) {
    while (member->parent != member)
        member = member->parent = member->parent->parent;
    return member;
}

static void join(Member *one, Member *other) {
    one = root_of(one);
    other = root_of(other);
    if (one != other) {
        other->parent = one;
        one->dumps_beside += other->dumps_beside;
    }
}

/* One address, in one segment. */
typedef struct {
    Member *place, *user;
    guint64 mask;
} Address;

static void count_dumps_beside(const GList *addresses) {
    for (const GList *item = addresses; item; item = item->next) {
        const Address *address = item->data;
        Member *place = root_of(address->place);
        place->shared_mask |= place->mask & address->mask;
        place->mask |= address->mask;
    }
    for (const GList *item = addresses; item; item = item->next) {
        const Address *address = item->data;
        if (address->user)
            root_of(address->user)->dumps_beside +=
                __builtin_popcountll(address->mask & root_of(address->place)->shared_mask);
    }
    for (const GList *item = addresses; item; item = item->next) {
        Member *place = root_of(((Address *)item->data)->place);
        place->mask = place->shared_mask = 0;
    }
}

void lock_identities_learn(LockIdentities *identities, const GArray *waiters) {
    g_autoptr(GHashTable) addresses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < waiters->len; i++) {
        const Waiter *waiter = &g_array_index(waiters, Waiter, i);
        Member *user, *place = place_of(identities, waiter, &user);
        if (!waiter->wait->lock)
            continue;
        /* After a GC, an object of another class may have the address. */
        gpointer key = GSIZE_TO_POINTER(hash_number(
            hash_number(waiter->wait->lock, waiter->wait->class_id), waiter->wait->role));
        Address *address = g_hash_table_lookup(addresses, key);
        if (!address)
            g_hash_table_insert(addresses, key,
                                address = g_memdup2(&(Address){place, user, 0}, sizeof *address));
        address->mask |= waiter->mask;
        join(address->place, place);
        if (address->user && user)
            join(address->user, user);
    }
    g_autoptr(GList) all = g_hash_table_get_values(addresses);
    count_dumps_beside(all);
}

void lock_identities_settle(LockIdentities *identities) {
    for (guint i = 0; i < identities->members->len; i++) {
        Member *user = identities->members->pdata[i];
        if (user->place && user->parent == user && user->dumps_beside >= LEAST_DUMPS)
            root_of(user->place)->instances++;
    }
}

gconstpointer lock_identities_find(LockIdentities *identities, const Waiter *waiter) {
    Member *user, *place = root_of(place_of(identities, waiter, &user));
    gboolean is_own = user && root_of(user)->dumps_beside >= LEAST_DUMPS && place->instances > 1 &&
                      place->instances <= MOST_INSTANCES;
    return is_own ? root_of(user) : place;
}
