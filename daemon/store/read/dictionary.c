#include "store/read/dictionary.h"

#include "store/format/layout.h"
#include "store/read/recall.h"
#include "store/read/stacks.h"
#include "util/id_map.h"

enum { MOST_SHAPES = 100000, MOST_STACK_BYTES = 4 << 20 };

struct Dictionary {
    Db *db;
    GStringChunk *text;
    GHashTable *shapes, *stacks, *frames, *threads, *labels; /* by id */
    gsize stack_bytes;
    StackReader *reader;
    GArray *frame_ids; /* of the stack at hand */
    IdMap app_frames;  /* by other rules than the store's: for each stack its frame's id, or -1 */
    GPtrArray *app_packages; /* for those rules, or NULL until they are needed */
};

#define KEY(id) GSIZE_TO_POINTER(id)

static GHashTable *new_table(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

Dictionary *dictionary_new(Db *db) {
    Dictionary *dictionary = g_new(Dictionary, 1);
    *dictionary = (Dictionary){
        .db = db,
        .text = g_string_chunk_new(1 << 16),
        .shapes = new_table(),
        .stacks = new_table(),
        .frames = new_table(),
        .threads = new_table(),
        .labels = g_hash_table_new(NULL, NULL),
        .reader = stack_reader_new(db),
        .frame_ids = g_array_new(FALSE, FALSE, sizeof(guint32)),
    };
    return dictionary;
}

void dictionary_free(Dictionary *dictionary) {
    g_string_chunk_free(dictionary->text);
    g_hash_table_unref(dictionary->shapes);
    g_hash_table_unref(dictionary->stacks);
    g_hash_table_unref(dictionary->frames);
    g_hash_table_unref(dictionary->threads);
    g_hash_table_unref(dictionary->labels);
    g_clear_pointer(&dictionary->app_packages, g_ptr_array_unref);
    stack_reader_free(dictionary->reader);
    g_array_unref(dictionary->frame_ids);
    id_map_clear(&dictionary->app_frames);
    g_free(dictionary);
}

Db *dictionary_db(const Dictionary *dictionary) {
    return dictionary->db;
}

guint dictionary_frame_count(const Dictionary *dictionary) {
    return g_hash_table_size(dictionary->frames);
}

const char *dictionary_intern(Dictionary *dictionary, const char *text) {
    return text ? g_string_chunk_insert_const(dictionary->text, text) : NULL;
}

const char *dictionary_label(Dictionary *dictionary, gint64 id) {
    const char *label = g_hash_table_lookup(dictionary->labels, KEY(id));
    if (label || !id)
        return label;
    g_autoptr(Rows) rows =
        db_query(dictionary->db, "SELECT text FROM label WHERE id = ?", SQL_INT(id));
    label = dictionary_intern(dictionary, db_next(dictionary->db, rows) ? row_text(rows, 0) : "");
    g_hash_table_insert(dictionary->labels, KEY(id), (gpointer)label);
    return label;
}

const StoredThread *dictionary_thread(Dictionary *dictionary, gint64 id) {
    StoredThread *thread = g_hash_table_lookup(dictionary->threads, KEY(id));
    if (thread)
        return thread;
    thread = g_new(StoredThread, 1);
    *thread = (StoredThread){.id = id, .index = g_hash_table_size(dictionary->threads), .name = ""};
    g_hash_table_insert(dictionary->threads, KEY(id), thread);
    g_autoptr(Rows) rows =
        db_query(dictionary->db,
                 "SELECT java_id, os_tid, name, is_daemon, is_virtual FROM thread WHERE id = ?",
                 SQL_INT(id));
    if (db_next(dictionary->db, rows)) {
        thread->java_id = row_int(rows, 0);
        thread->os_tid = row_int(rows, 1);
        thread->name = dictionary_intern(dictionary, row_text(rows, 2));
        thread->is_daemon = row_int(rows, 3) != 0;
        thread->is_virtual = row_int(rows, 4) != 0;
    }
    return thread;
}

static const StoredFrame *find_frame(Dictionary *dictionary, gint64 id) {
    StoredFrame *frame = g_hash_table_lookup(dictionary->frames, KEY(id));
    if (frame)
        return frame;
    frame = g_new(StoredFrame, 1);
    *frame = (StoredFrame){.index = g_hash_table_size(dictionary->frames), .method = ""};
    g_hash_table_insert(dictionary->frames, KEY(id), frame);
    g_autoptr(Rows) rows = db_query(dictionary->db,
                                    "SELECT m.name, m.file, f.line FROM frame f "
                                    "CROSS JOIN method m ON m.id = f.method_id WHERE f.id = ?",
                                    SQL_INT(id));
    if (db_next(dictionary->db, rows)) {
        frame->method = dictionary_intern(dictionary, row_text(rows, 0));
        frame->file = dictionary_intern(dictionary, row_text(rows, 1));
        frame->line = (int)row_int(rows, 2);
    }
    return frame;
}

/* Without its application frame. It leaves the frames' ids, outermost first, in frame_ids. */
static StoredStack *read_stack(Dictionary *dictionary, gint64 id) {
    GArray *ids = g_array_set_size(dictionary->frame_ids, 0);
    const StackRow *row = stack_reader_expand(dictionary->reader, id, ids);
    StoredStack *stack = g_malloc(sizeof *stack + ids->len * sizeof *stack->frames);
    *stack = (StoredStack){.truncated = (row->flags & STACK_TRUNCATED) != 0, .depth = ids->len};
    for (guint i = 0; i < ids->len; i++)
        stack->frames[i] = find_frame(dictionary, g_array_index(ids, guint32, ids->len - 1 - i));
    return stack;
}

static Stack *read_model_stack(Dictionary *dictionary, gint64 id) {
    g_autofree StoredStack *stack = id ? read_stack(dictionary, id) : NULL;
    return stored_stack_to_model(stack);
}

static gint64 find_app_frame_again(Dictionary *dictionary, gint64 stack_id) {
    gint64 id = id_map_get(&dictionary->app_frames, stack_id);
    if (id)
        return id;
    g_autoptr(Stack) stack = read_model_stack(dictionary, stack_id);
    dictionary->app_packages = dictionary->app_packages ?: recall_app_packages(dictionary->db);
    int depth = rules_app_depth(db_other_rules(dictionary->db), stack, dictionary->app_packages);
    id = -1;
    if (depth >= 0)
        id = g_array_index(dictionary->frame_ids, guint32, stack->depth - 1 - depth);
    return id_map_cache(&dictionary->app_frames, stack_id, id);
}

const StoredFrame *dictionary_app_frame(Dictionary *dictionary, gint64 stack_id) {
    gint64 id = db_other_rules(dictionary->db)
                    ? find_app_frame_again(dictionary, stack_id)
                    : stack_reader_row(dictionary->reader, stack_id)->app_frame_id;
    return id > 0 ? find_frame(dictionary, id) : NULL;
}

const StoredStack *dictionary_stack(Dictionary *dictionary, gint64 id) {
    StoredStack *stack = g_hash_table_lookup(dictionary->stacks, KEY(id));
    if (stack || !id)
        return stack;
    if (dictionary->stack_bytes > MOST_STACK_BYTES) {
        g_hash_table_remove_all(dictionary->stacks);
        dictionary->stack_bytes = 0;
    }
    stack = read_stack(dictionary, id);
    stack->app_frame = dictionary_app_frame(dictionary, id);
    dictionary->stack_bytes += sizeof *stack + stack->depth * sizeof *stack->frames;
    g_hash_table_insert(dictionary->stacks, KEY(id), stack);
    return stack;
}

static void classify_again(Dictionary *dictionary, Shape *shape) {
    g_autoptr(Stack) stack = read_model_stack(dictionary, shape->stack_id);
    Classification classification = recall_inspect(dictionary->db, db_other_rules(dictionary->db),
                                                   stack, shape->state, shape->kernel, shape->pool)
                                        .classification;
    shape->activity = classification.activity;
    shape->category = dictionary_intern(dictionary, classification.category);
}

const Shape *dictionary_shape(Dictionary *dictionary, gint64 id) {
    Shape *shape = g_hash_table_lookup(dictionary->shapes, KEY(id));
    if (shape)
        return shape;
    ShapeRow row = stack_reader_shape(dictionary->reader, id);
    shape = g_new(Shape, 1);
    *shape = (Shape){
        .id = id,
        .stack_id = row.stack_id,
        .state = row.attributes.state,
        .kernel = row.attributes.kernel,
        .taken_by = row.attributes.taken_by,
        .activity = row.attributes.activity,
        .pool = dictionary_label(dictionary, row.attributes.pool_id)
                    ?: dictionary_intern(dictionary, ""),
        .category = dictionary_label(dictionary, row.attributes.category_id),
        .native_frames = dictionary_label(dictionary, row.attributes.native_frames_id),
        .folded = row.attributes.folded != 0,
        .io = row.attributes.io,
        .inbound = row.attributes.inbound,
    };
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        shape->facts[fact] = dictionary_label(dictionary, row.attributes.fact_ids[fact]);
    if (db_other_rules(dictionary->db) && !shape->folded)
        classify_again(dictionary, shape);
    g_hash_table_insert(dictionary->shapes, KEY(id), shape);
    return shape;
}

void dictionary_release_shapes(Dictionary *dictionary) {
    if (g_hash_table_size(dictionary->shapes) > MOST_SHAPES)
        g_hash_table_remove_all(dictionary->shapes);
}

Stack *stored_stack_to_model(const StoredStack *stack) {
    if (!stack || !stack->depth)
        return NULL;
    g_autoptr(GPtrArray) frames = g_ptr_array_new_full(stack->depth, (GDestroyNotify)frame_unref);
    for (guint i = 0; i < stack->depth; i++)
        g_ptr_array_add(frames, frame_new(stack->frames[i]->method, stack->frames[i]->file,
                                          stack->frames[i]->line));
    return stack_new((Frame **)frames->pdata, stack->depth, stack->truncated);
}
