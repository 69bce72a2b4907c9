#include "sample/shared_settings.h"

#include "operations/plan.h"

#define LOCKED(shared) g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&(shared)->lock)

void shared_settings_set(SharedSettings *shared, Settings *settings, Rules *rules) {
    LOCKED(shared);
    shared_settings_clear(shared);
    shared->settings = settings_ref(settings);
    shared->rules = rules_ref(rules);
}

Settings *shared_settings_get(SharedSettings *shared) {
    LOCKED(shared);
    return settings_ref(shared->settings);
}

Rules *shared_settings_rules(SharedSettings *shared) {
    LOCKED(shared);
    return rules_ref(shared->rules);
}

void shared_settings_clear(SharedSettings *shared) {
    g_clear_pointer(&shared->settings, settings_unref);
    g_clear_pointer(&shared->rules, rules_unref);
}

guint settings_permits(const Settings *settings) {
    guint permits = 0;
    for (OperationKind kind = 0; kind < OPERATION_COUNT; kind++)
        if (settings->allow & OPERATIONS[kind].allowed_by)
            permits |= OPERATIONS[kind].permit;
    for (guint i = 0; i <= settings->services->len; i++) {
        const ServiceSettings *service = i ? settings->services->pdata[i - 1] : &settings->defaults;
        permits |= (service->virtual_threads ? PERMIT_VIRTUAL_THREADS : 0) |
                   (service->lock_owner_max_heap ? PERMIT_LOCK_OWNERS : 0) |
                   (service->read_requests ? PERMIT_REQUESTS : 0) |
                   (service->source != SOURCE_CHOICE_DUMP ? PERMIT_MEMORY : 0);
    }
    return permits;
}

guint settings_allowed(const Settings *settings, guint permits) {
    guint allowed = 0;
    for (OperationKind kind = 0; kind < OPERATION_COUNT; kind++)
        if (permits & OPERATIONS[kind].permit)
            allowed |= OPERATIONS[kind].allowed_by;
    return settings->allow & allowed;
}
