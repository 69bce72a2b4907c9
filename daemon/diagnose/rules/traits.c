/* What the rules say of one frame. */
#include "diagnose/rules/rule_index.h"

typedef struct {
    const Rules *rules;
    Traits traits;
    guint owner_rule;
} Search;

static void note_trait(guint index, gpointer data) {
    Search *search = data;
    Traits *traits = &search->traits;
    const Rule *rule = rule_at(search->rules, index);
    switch (rule->section) {
    case SECTION_APP_PACKAGES:
    case SECTION_APPLICATION:
    case SECTION_JDK:
    case SECTION_LIBRARY:
        search->owner_rule = MIN(search->owner_rule, index);
        break;
    case SECTION_CATEGORY:
    case SECTION_DATABASE:
        traits->category_rule = MIN((guint)traits->category_rule, index);
        break;
    case SECTION_REQUEST:
        traits->in_request = TRUE;
        break;
    case SECTION_TASK:
        traits->in_task = TRUE;
        break;
    case SECTION_RESERVED:
        traits->is_reserved = TRUE;
        break;
    case SECTION_PERIODIC:
        traits->is_periodic = TRUE;
        break;
    case SECTION_EVENT_LOOP:
        traits->on_event_loop = TRUE;
        break;
    case SECTION_CALLBACK:
        traits->in_callback = TRUE;
        break;
    case SECTION_LAUNCHER:
    case SECTION_SQL:
    case SECTION_HTTP_SERVER:
    case SECTION_HTTP_CLIENT:
    case SECTION_NO_LIBRARY_RULES:
        break;
    case SECTION_ACTIVITY:
    case SECTION_QUEUE:
    case SECTION_RESULT:
        traits->names_a_wait = TRUE;
        traits->names_a_starred_wait |= *(rule->method ?: rule->within) == '*';
        break;
    }
}

/* Code that has a category is a library's, unless it is said to be the application's. */
static Owner find_owner(const Search *search) {
    if (search->owner_rule == NO_RULE)
        return search->traits.category_rule == NO_RULE ? OWNER_APPLICATION : OWNER_LIBRARY;
    switch (rule_at(search->rules, search->owner_rule)->section) {
    case SECTION_JDK:
        return OWNER_JDK;
    case SECTION_LIBRARY:
        return OWNER_LIBRARY;
    case SECTION_APP_PACKAGES:
        return OWNER_APP_PACKAGES;
    default:
        return OWNER_APPLICATION;
    }
}

Traits traits_of(const Rules *rules, const Frame *frame) {
    guint64 *slot = &rules->frame_cache[frame->hash % FRAME_CACHE_SLOTS];
    guint64 tag = frame->hash >> (64 - TAG_BITS);
    Traits cached = {.word = __atomic_load_n(slot, __ATOMIC_RELAXED)};
    if (cached.word && cached.tag == tag)
        return cached;
    Search search = {rules, {.tag = tag, .category_rule = NO_RULE}, NO_RULE};
    patterns_find(rules->by_method, frame->method, note_trait, &search);
    search.traits.owner = find_owner(&search);
    __atomic_store_n(slot, search.traits.word, __ATOMIC_RELAXED);
    return search.traits;
}

gboolean rules_know_as_library(const Rules *rules, const Frame *frame) {
    return traits_of(rules, frame).owner < OWNER_APPLICATION;
}
