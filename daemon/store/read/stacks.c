#include "store/read/stacks.h"

#include "store/format/layout.h"
#include "store/format/packed.h"

enum { CACHE_BYTES = 8 << 20, BYTES_PER_ENTRY = 48, MOST_DIGITS = 10 };

struct StackReader {
    Db *db;
    GHashTable *rows;       /* by id; format 1's trunks have their ids negated */
    GHashTable *attributes; /* by id */
    gsize bytes;
};

#define KEY(id) GSIZE_TO_POINTER(id)

static const StackRow NO_ROW = {0};

StackReader *stack_reader_new(Db *db) {
    StackReader *reader = g_new(StackReader, 1);
    *reader = (StackReader){db, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
    return reader;
}

void stack_reader_free(StackReader *reader) {
    g_hash_table_unref(reader->rows);
    g_hash_table_unref(reader->attributes);
    g_free(reader);
}

void stack_reader_forget(StackReader *reader) {
    g_hash_table_remove_all(reader->rows);
    g_hash_table_remove_all(reader->attributes);
    reader->bytes = 0;
}

static StackRow *row_new(StackReader *reader, guint count) {
    gsize size = sizeof(StackRow) + count * sizeof(guint32);
    reader->bytes += size + BYTES_PER_ENTRY;
    return g_malloc(size);
}

static StackRow *read_row(StackReader *reader, gint64 id) {
    g_autoptr(Rows) rows = db_query(
        reader->db,
        "SELECT base_id, shared, digits, frames, flags, app_frame_id FROM stack WHERE id = ?",
        SQL_INT(id));
    if (!db_next(reader->db, rows))
        return NULL;
    gint64 shared = row_int(rows, 1), digits = row_int(rows, 2);
    if (digits < 2 || digits > MOST_DIGITS || shared < 0 || shared > G_MAXUINT16)
        return NULL;
    Blob frames = row_blob(rows, 3);
    guint count = 2 * frames.length / digits;
    StackRow *row = row_new(reader, count);
    *row = (StackRow){row_int(rows, 0), row_int(rows, 5), shared, shared + count, row_int(rows, 4)};
    for (guint i = 0; i < count; i++)
        row->frames[i] = decimal_at(frames, i * digits, digits);
    return row;
}

static const StackRow *find_row(StackReader *reader, gint64 id);

/* In format 1 a stack continues in a chain of trunks, each of which it shares whole. Both list
 * their frames as text, innermost first. */
static StackRow *read_format_1_row(StackReader *reader, gint64 id) {
    g_autoptr(Rows) rows =
        db_query(reader->db,
                 id > 0 ? "SELECT trunk_id, frames, truncated, app_frame_id FROM stack WHERE id = ?"
                        : "SELECT trunk_id, frames, 0, 0 FROM trunk WHERE id = -? AND trunk_id "
                          "BETWEEN 0 AND id - 1",
                 SQL_INT(id));
    if (!db_next(reader->db, rows) || !row_text(rows, 1))
        return NULL;
    const char *list = row_text(rows, 1);
    guint count = 1;
    for (const char *c = list; *c; c++)
        count += *c == ',';
    StackRow *row = row_new(reader, count);
    *row = (StackRow){-row_int(rows, 0), row_int(rows, 3),
                      .flags = row_int(rows, 2) ? STACK_TRUNCATED : 0};
    for (guint i = count; i-- > 0;) {
        char *end;
        row->frames[i] = strtoul(list, &end, 10);
        list = end + (*end == ',');
    }
    db_finish(rows);
    row->shared = row->base_id < 0 ? find_row(reader, row->base_id)->depth : 0;
    row->depth = row->shared + count;
    return row;
}

static const StackRow *find_row(StackReader *reader, gint64 id) {
    StackRow *row = g_hash_table_lookup(reader->rows, KEY(id));
    if (row)
        return row;
    row = db_format(reader->db) == 1 ? read_format_1_row(reader, id) : read_row(reader, id);
    if (!row) {
        db_fail_damaged(reader->db, "stack", id);
        return &NO_ROW;
    }
    g_hash_table_insert(reader->rows, KEY(id), row);
    return row;
}

const StackRow *stack_reader_row(StackReader *reader, gint64 id) {
    if (reader->bytes > CACHE_BYTES)
        stack_reader_forget(reader);
    return id ? find_row(reader, id) : &NO_ROW;
}

const StackRow *stack_reader_expand(StackReader *reader, gint64 id, GArray *frames) {
    const StackRow *own = stack_reader_row(reader, id), *row = own;
    guint start = frames->len;
    g_array_set_size(frames, start + own->depth);
    for (guint end = own->depth; end > 0;) {
        memcpy(&g_array_index(frames, guint32, start + row->shared), row->frames,
               (end - row->shared) * sizeof(guint32));
        end = row->shared;
        row = end ? find_row(reader, row->base_id) : row;
        if (end && (row->shared >= end || row->depth < end)) {
            db_fail_damaged(reader->db, "stack", id);
            g_array_set_size(frames, start);
            return &NO_ROW;
        }
    }
    return own;
}

static Attributes attributes_of(Rows *row) {
    return (Attributes){
        .pool_id = row_int(row, 0),
        .category_id = row_int(row, 1),
        .state = MIN((guint)row_int(row, 2), STATE_COUNT - 1),
        .kernel = (KernelState)row_int(row, 3),
        .activity = MIN((guint)row_int(row, 4), ACTIVITY_IDLE),
        .taken_by = (TakenBy)row_int(row, 5),
        .folded = row_int(row, 6),
        .native_frames_id = row_int(row, 7),
    };
}

static const Attributes *find_attributes(StackReader *reader, gint64 id) {
    Attributes *known = g_hash_table_lookup(reader->attributes, KEY(id));
    if (known)
        return known;
    g_autoptr(Rows) rows = db_query(
        reader->db,
        "SELECT pool_id, category_id, state, kernel, activity, taken_by, folded, native_frames_id,"
        " io, inbound, peer_id, path_id, statement_id, request_id FROM attributes WHERE id = ?",
        SQL_INT(id));
    if (!db_next(reader->db, rows))
        return NULL;
    known = g_new(Attributes, 1);
    *known = attributes_of(rows);
    known->io = MIN((guint)row_int(rows, 8), IO_WRITING);
    known->inbound = row_int(rows, 9) != 0;
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        known->fact_ids[fact] = row_int(rows, 10 + (int)fact);
    g_hash_table_insert(reader->attributes, KEY(id), known);
    return known;
}

ShapeRow stack_reader_shape(StackReader *reader, gint64 id) {
    Db *db = reader->db;
    if (db_format(db) == 1) {
        g_autoptr(Rows) rows =
            db_query(db,
                     "SELECT pool_id, category_id, state, kernel, activity, 0, 0, 0, stack_id"
                     " FROM shape WHERE id = ?",
                     SQL_INT(id));
        if (db_next(db, rows))
            return (ShapeRow){row_int(rows, 8), 0, attributes_of(rows)};
    } else {
        g_autoptr(Rows) rows =
            db_query(db, "SELECT stack_id, attributes_id FROM shape WHERE id = ?", SQL_INT(id));
        const Attributes *attributes =
            db_next(db, rows) ? find_attributes(reader, row_int(rows, 1)) : NULL;
        if (attributes)
            return (ShapeRow){row_int(rows, 0), row_int(rows, 1), *attributes};
    }
    db_fail_damaged(db, "shape", id);
    return (ShapeRow){0};
}
