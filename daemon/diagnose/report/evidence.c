#include "diagnose/report/report.h"
#include "diagnose/threads/blame.h"

enum { MAX_GROUPS = 12, MAX_GROUPS_A_ROLE = 6, MAX_THREADS_A_GROUP = 10, MAX_FRAMES = 200 };
enum { MAX_NAME_CHARACTERS = 200 };

Report *report_new(const Tracker *tracker, Severity severity) {
    Report *report = g_new0(Report, 1);
    report->severity = severity;
    report->text = g_string_new(NULL);
    report->evidence = json_pack("{s:o, s:n, s:b, s:[], s:{}}", "time_ms",
                                 tracker->dump ? json_integer(tracker->dump->time_ms) : json_null(),
                                 "culprit", "probable", FALSE, "groups", "facts");
    return report;
}

void report_free(Report *report) {
    g_string_free(report->text, TRUE);
    json_decref(report->evidence);
    g_free(report);
}

static json_t *name_json(const char *name) {
    g_autofree char *cut =
        g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MAX_NAME_CHARACTERS));
    return json_string(cut);
}

static json_t *thread_json(const TrackedThread *thread) {
    return json_pack("{s:I, s:o}", "thread_id", (json_int_t)thread->id, "thread_name",
                     name_json(thread->name));
}

static json_t *frame_json(const TrackedThread *thread, int depth) {
    if (depth < 0)
        return json_null();
    const Frame *frame = thread->sample->stack->frames[depth];
    return json_pack("{s:s, s:s?, s:o, s:i}", "method", frame->method, "file", frame->file, "line",
                     frame->line > 0 ? json_integer(frame->line) : json_null(), "depth", depth);
}

static json_t *stack_json(const Stack *stack) {
    json_t *frames = json_array();
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; stack && i < MIN(stack->depth, MAX_FRAMES); i++) {
        const Frame *frame = stack->frames[i];
        frame_append_text(g_string_truncate(text, 0), frame->method, frame->file, frame->line);
        json_array_append_new(frames, json_string(text->str));
    }
    return frames;
}

static json_t *group_json(const char *role, const GPtrArray *group) {
    const TrackedThread *first = group->pdata[0];
    const Stack *stack = first->sample->stack;
    json_t *threads = json_array();
    for (guint i = 0; i < MIN(group->len, MAX_THREADS_A_GROUP); i++)
        json_array_append_new(threads, thread_json(group->pdata[i]));

    json_t *json = json_pack("{s:s, s:i, s:o, s:o}", "role", role, "count", (int)group->len,
                             "threads", threads, "pool", name_json(first->pool->name));
    json_object_update_new(json, json_pack("{s:s?, s:s, s:s?, s:s?}", "state",
                                           thread_state_name(first->sample->state), "activity",
                                           activity_name(thread_activity(first)), "category",
                                           first->info.classification.category, "waits_for",
                                           wait_is_for_lock(&first->wait) && first->wait.lock
                                               ? first->wait.lock->class_name
                                               : NULL));
    json_object_set_new(json, "app_frame", frame_json(first, first->info.app_depth));
    json_object_set_new(json, "stack", stack_json(stack));
    json_object_set_new(json, "truncated",
                        json_boolean(stack && (stack->truncated || stack->depth > MAX_FRAMES)));
    return json;
}

void report_blame_frame(Report *report, const TrackedThread *culprit, int depth) {
    json_t *json = thread_json(culprit);
    json_object_set_new(json, "app_frame", frame_json(culprit, depth));
    json_object_set_new(report->evidence, "culprit", json);
    report->culprit = culprit;
}

void report_blame(Report *report, const TrackedThread *culprit) {
    report_blame_frame(report, culprit,
                       culprit->info.caller_depth < 0 ? -1 : thread_blame(culprit).depth);
}

void report_doubt(Report *report) {
    json_object_set_new(report->evidence, "probable", json_true());
}

void report_show(Report *report, const char *role, const GPtrArray *group) {
    json_t *groups = json_object_get(report->evidence, "groups");
    g_autoptr(GPtrArray) parts = group_split(group, by_stack);
    for (guint i = 0; i < MIN(parts->len, MAX_GROUPS_A_ROLE); i++) {
        if (json_array_size(groups) < MAX_GROUPS)
            json_array_append_new(groups, group_json(role, parts->pdata[i]));
    }
}

void report_show_one(Report *report, const char *role, TrackedThread *thread) {
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, thread);
    report_show(report, role, alone);
}

void report_fact(Report *report, const char *key, json_t *value) {
    json_object_set_new(json_object_get(report->evidence, "facts"), key, value);
}
