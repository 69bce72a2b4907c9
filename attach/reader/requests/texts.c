/* The stack is a copy, and the thread may have gone on to its next request since. So a text counts
 * only if it cannot change, or was there before the copy, or if the thread has not run. */
#include "attach/reader/requests/texts.h"

#include "attach/reader/requests/mask.h"
#include "attach/reader/requests/paths.h"

typedef struct {
    Vm *vm;
    const Walk *walk;
    Thread *thread;
    Moment before;
    const TextPlace *place;
    unsigned depth; /* of the frame */
} Reading;

static bool is_request(const TextPlace *place) {
    return place->kind != TEXT_SQL;
}

static unsigned prepare_path(FieldPath *path) {
    path->argument %= MOST_ARGUMENTS;
    path->fields[sizeof path->fields - 1] = '\0';
    return 1U << path->argument;
}

GHashTable *texts_prepare(TextPlaces *places) {
    places->count = MIN(places->count, MOST_PLACES);
    GHashTable *wanted = places->count ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;
    for (TextPlace *place = places->places; place < places->places + places->count; place++) {
        place->method[PLACE_METHOD_BYTES - 1] = place->within[PLACE_METHOD_BYTES - 1] = '\0';
        unsigned arguments = GPOINTER_TO_UINT(g_hash_table_lookup(wanted, place->method)) |
                             prepare_path(&place->text) |
                             (is_request(place) ? prepare_path(&place->verb) : 0) |
                             (place->since_clock ? prepare_path(&place->since) : 0) |
                             (place->has_client ? prepare_path(&place->client) : 0);
        g_hash_table_insert(wanted, place->method, GUINT_TO_POINTER(arguments));
    }
    return wanted;
}

/* NULL if the frame has no such argument. */
static const FrameMonitor *find_argument(const Reading *reading, const FieldPath *path) {
    for (unsigned i = 0; i < reading->walk->argument_count; i++) {
        const FrameArgument *argument = &reading->walk->arguments[i];
        if (argument->reference.depth == reading->depth && argument->index == path->argument)
            return &argument->reference;
    }
    return NULL;
}

static bool fits(Vm *vm, Address object, const FieldPath *path) {
    bool does_fit = path_fits(vm, object, path->fields) && vm_is_ok(vm);
    memory_begin(&vm->memory);
    return does_fit;
}

static bool are_alike(Vm *vm, Address first, Address second) {
    const Class *class = object_class(vm, first);
    size_t size = class ? class->shape & ~7 : 0;
    uint8_t copy[MEMORY_WINDOW_BYTES];
    if (!size || size > sizeof copy || !memory_copy(&vm->memory, first, copy, size))
        return false;
    const uint8_t *bytes = memory_view(&vm->memory, second, size);
    return bytes && memcmp(copy, bytes, size) == 0;
}

/* Under generational ZGC, a reference on a stack may mean an object that has moved away, or a
 * newer one in that place. A wrong text could be a secret, so only one of the two may fit. */
static Address start_of(const Reading *reading, const FieldPath *path) {
    Vm *vm = reading->vm;
    const FrameMonitor *reference = find_argument(reading, path);
    Address moved = reference ? object_decode(vm, reference->bits, reference->form) : 0;
    if (!moved || !vm->flags.generational_zgc || reference->form != REFERENCE_ON_STACK ||
        moved == reference->bits || !vm_is_ok(vm))
        return moved;
    bool moved_fits = fits(vm, moved, path);
    if (!fits(vm, reference->bits, path))
        return moved;
    if (!moved_fits)
        return reference->bits;
    /* A page that was emptied keeps its bytes until it is used again. */
    return are_alike(vm, moved, reference->bits) ? moved : vm_fail(vm);
}

/* Those of a batch are joined, as it cannot be seen which of them the server is at. */
static char *mask_statements(const RawTexts *found, Dialect dialect) {
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) out = g_string_new(NULL);
    for (unsigned i = 0; i < found->count; i++) {
        char *part = mask_sql(found->texts[i].text, found->texts[i].is_cut, dialect);
        if (!part)
            return NULL;
        bool is_new = !g_ptr_array_find_with_equal_func(parts, part, g_str_equal, NULL);
        g_ptr_array_add(parts, part);
        if (is_new && i && out->len + strlen(part) > MASKED_SQL_BYTES)
            return g_strconcat(out->str, "; ...", NULL);
        if (is_new)
            g_string_append(g_string_append(out, i ? "; " : ""), part);
    }
    return g_strconcat(out->str, found->has_more ? "; ..." : "", NULL);
}

typedef struct {
    char *masked, *client;
    bool is_found, can_change;
    int64_t since;
} Value;

static void value_clear(Value *value) {
    g_free(value->masked);
    g_free(value->client);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Value, value_clear)

static int64_t read_since(const Reading *reading) {
    const FieldPath *path = &reading->place->since;
    return reading->place->since_clock
               ? path_read_time(reading->vm, start_of(reading, path), path->fields)
               : 0;
}

static Value read_value(const Reading *reading) {
    Vm *vm = reading->vm;
    const TextPlace *place = reading->place;
    g_auto(RawTexts) text = {0};
    g_auto(RawTexts) verb = {0};
    memory_begin(&vm->memory);
    Value value = {.since = read_since(reading)};
    memory_refresh(&vm->memory);
    path_read_texts(vm, start_of(reading, &place->text), place->text.fields, &text);
    if (is_request(place))
        path_read_texts(vm, start_of(reading, &place->verb), place->verb.fields, &verb);
    if (place->has_client && text.count && verb.count)
        value.client = path_read_endpoint(vm, start_of(reading, &place->client),
                                          place->client.fields, &value.can_change);
    memory_refresh(&vm->memory);
    value.since = read_since(reading) == value.since ? value.since : 0;
    value.can_change |= text.can_change || verb.can_change;
    value.is_found = text.count && (verb.count || !is_request(place));
    if (value.is_found)
        value.masked = is_request(place) ? mask_request(verb.texts[0].text, text.texts[0].text)
                                         : mask_statements(&text, mask_dialect_of(place->method));
    return value;
}

/* A concurrent collector changes a reference on a stack before it gives the old place away. */
static bool is_still_on_stack(const Reading *reading, const FieldPath *path) {
    const FrameMonitor *reference = find_argument(reading, path);
    return !reference->slot || (uint32_t)memory_word(&reading->vm->memory, reference->slot) ==
                                   (uint32_t)reference->bits;
}

static bool is_repeatable(const Reading *reading, const Value *value) {
    const TextPlace *place = reading->place;
    g_auto(Value) again = read_value(reading);
    return g_strcmp0(again.masked, value->masked) == 0 &&
           g_strcmp0(again.client, value->client) == 0 && again.since == value->since &&
           is_still_on_stack(reading, &place->text) &&
           (!is_request(place) || is_still_on_stack(reading, &place->verb)) &&
           vm_is_ok(reading->vm);
}

static bool is_older_than_stack(const Reading *reading, int64_t since) {
    return since > 0 &&
           (reading->place->since_clock == SINCE_NANOS ? since / 1000 < reading->before.monotonic_us
                                                       : since < reading->before.real_us / 1000);
}

/* The kernel may not have counted the time of a thread that is on a CPU, so it must be asleep. */
static bool has_not_run(const Thread *thread) {
    return !thread->is_running && thread->task.tid &&
           task_stood_still(thread->progress, task_progress(&thread->task)) &&
           task_read_sleep(&thread->task, &(TaskSleep){0}) &&
           task_stood_still(thread->progress, task_progress(&thread->task));
}

static TextLack read_frame(const Reading *reading) {
    const TextPlace *place = reading->place;
    const FrameMonitor *start = find_argument(reading, &place->text);
    const FrameMonitor *verb = is_request(place) ? find_argument(reading, &place->verb) : start;
    if (!start || !verb || !start->bits || !verb->bits)
        return start && verb ? LACK_NOT_KEPT : LACK_NO_FIELD;
    g_auto(Value) value = read_value(reading);
    if (!vm_is_ok(reading->vm))
        return LACK_CHANGED;
    if (!value.is_found)
        return value.can_change && reading->thread->is_running ? LACK_CHANGED : LACK_NO_FIELD;
    if ((heap_moves_concurrently(reading->vm) && !is_repeatable(reading, &value)) ||
        (value.can_change && !is_older_than_stack(reading, value.since) &&
         !has_not_run(reading->thread)))
        return LACK_CHANGED;
    if (!value.masked)
        return LACK_UNMASKABLE;
    Thread *thread = reading->thread;
    *(is_request(place) ? &thread->request : &thread->statement) = g_steal_pointer(&value.masked);
    if (value.client)
        thread->client = g_steal_pointer(&value.client);
    return LACK_NONE;
}

static bool is_within(const Stack *stack, const char *method) {
    for (unsigned i = 0; *method && i < stack->depth; i++) {
        if (g_str_equal(stack->frames[i]->method, method))
            return true;
    }
    return !*method;
}

/* LACK_NONE without a text if the thread is at no such place. */
static TextLack read_kind(Reading *reading, const TextPlaces *places, TextKind kind) {
    TextLack lack = LACK_NONE;
    for (unsigned i = 0; i < places->count && lack != LACK_UNMASKABLE; i++) {
        reading->place = &places->places[i];
        for (unsigned k = 0; reading->place->kind == kind && k < reading->walk->argument_count;
             k++) {
            const FrameArgument *argument = &reading->walk->arguments[k];
            if (argument->index != reading->place->text.argument ||
                !g_str_equal(argument->method, reading->place->method) ||
                !is_within(reading->thread->stack, reading->place->within))
                continue;
            reading->depth = argument->reference.depth;
            TextLack found = read_frame(reading);
            if (!found)
                return LACK_NONE;
            lack = MAX(lack, found);
        }
    }
    return lack;
}

void texts_read(Sample *sample, Thread *thread, Moment before, HeapStamp stamp) {
    g_clear_pointer(&thread->statement, g_free);
    g_clear_pointer(&thread->request, g_free);
    g_clear_pointer(&thread->client, g_free);
    thread->lacks = 0;
    if (!thread->stack || !sample->walk->argument_count)
        return;
    if (stamp != sample->stamp || stamp == HEAP_IS_MOVING) {
        thread->lacks = 1U << LACK_CHANGED;
        return;
    }
    Reading reading = {sample->vm, sample->walk, thread, before, NULL, 0};
    TextLack of_statement = read_kind(&reading, sample->places, TEXT_SQL);
    TextLack of_request = read_kind(&reading, sample->places, TEXT_SERVED);
    /* The request that it makes must not pass for the one that it serves. */
    if (!thread->request && !of_request)
        of_request = read_kind(&reading, sample->places, TEXT_MADE);
    thread->lacks = (1U << of_statement | 1U << of_request) & ~(1U << LACK_NONE);
    memory_begin(&sample->vm->memory);
}
