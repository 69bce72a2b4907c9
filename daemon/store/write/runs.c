#include "store/write/runs.h"

#include "store/format/layout.h"
#include "store/format/packed.h"
#include "util/hash.h"

/* From this many equal samples on, a row of their own is smaller than a list of them. */
enum { SAMPLES_FOR_A_ROW = 8 };

typedef struct {
    gint64 shape_id, cpu_us;
} Sample;

/* One thread's samples, by place. */
typedef struct {
    gint64 segment_id, thread_id;
    guint dumps;
    guint64 mask; /* of those that are in no row yet */
    Sample samples[SEGMENT_DUMPS];
} Samples;

static void add_run(Samples *thread, const StoredRun *run) {
    thread->thread_id = run->thread_id;
    thread->mask |= run->mask & segment_mask(thread->dumps);
    for (guint64 mask = run->mask & segment_mask(thread->dumps); mask;) {
        guint64 bit = mask & -mask;
        thread->samples[mask_pop(&mask)] = (Sample){run->shape_id, run_cpu_us(run, bit)};
    }
}

/* The largest set of equal samples among those of the mask. */
static guint64 most_frequent(const Samples *thread, guint64 mask) {
    guint64 best = 0;
    while (__builtin_popcountll(mask) > __builtin_popcountll(best)) {
        const Sample *first = &thread->samples[__builtin_ctzll(mask)];
        guint64 equal = 0;
        for (guint64 rest = mask; rest;) {
            guint place = mask_pop(&rest);
            if (thread->samples[place].shape_id == first->shape_id &&
                thread->samples[place].cpu_us == first->cpu_us)
                equal |= G_GUINT64_CONSTANT(1) << place;
        }
        best = __builtin_popcountll(equal) > __builtin_popcountll(best) ? equal : best;
        mask &= ~equal;
    }
    return best;
}

/* `usual` are equal samples, and `others` are listed. */
static void write_row(Db *db, const Samples *thread, int part, guint64 usual, guint64 others,
                      guint64 *written) {
    guint64 absent = segment_mask(thread->dumps) & ~(usual | others);
    /* Letters for the places cost more than listing a few equal samples. */
    gboolean lists_all = others && !absent && __builtin_popcountll(usual) * 5 < (int)thread->dumps;
    others |= lists_all ? usual : 0;
    Sample highest = {0, -1};
    for (guint64 mask = others; mask;) {
        const Sample *sample = &thread->samples[mask_pop(&mask)];
        highest =
            (Sample){MAX(highest.shape_id, sample->shape_id), MAX(highest.cpu_us, sample->cpu_us)};
    }
    guint shape_digits = decimal_digits(highest.shape_id),
          cpu_digits = decimal_digits(highest.cpu_us + 1);
    char places[SEGMENT_DUMPS + 1] = "", *letter = places;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    Decimals list = {bytes, 0};
    for (guint64 mask = others; mask;) {
        guint place = mask_pop(&mask);
        *letter++ = (char)(FIRST_PLACE_LETTER + place);
        decimals_append(&list, thread->samples[place].shape_id, shape_digits);
        decimals_append(&list, thread->samples[place].cpu_us + 1, cpu_digits);
    }
    Sample sample = lists_all ? (Sample){0, -1} : thread->samples[__builtin_ctzll(usual)];
    const guint64 columns[] = {thread->segment_id, absent,        others,       lists_all,
                               sample.shape_id,    sample.cpu_us, shape_digits, cpu_digits};
    guint64 checksum = hash_bytes(hash_bytes(0, columns, sizeof columns), bytes->data, bytes->len);
    if (checksum == *written)
        return;
    *written = checksum;
    db_run(db, "INSERT OR REPLACE INTO run VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
           SQL_INT(thread->segment_id), SQL_INT(thread->thread_id), SQL_INT(part), SQL_INT(absent),
           SQL_INT(sample.shape_id), SQL_INT_IF(sample.cpu_us >= 0, sample.cpu_us),
           SQL_TEXT(lists_all ? NULL : places), SQL_INT(shape_digits), SQL_INT(cpu_digits),
           SQL_BLOB(bytes));
}

void runs_write_open(Db *db, gint64 segment_id, guint dumps, const StoredRun *runs, guint count,
                     guint64 *written) {
    Samples thread = {.segment_id = segment_id, .dumps = dumps};
    const StoredRun *longest = runs;
    for (const StoredRun *run = runs; run < runs + count; run++) {
        add_run(&thread, run);
        longest =
            __builtin_popcountll(run->mask) > __builtin_popcountll(longest->mask) ? run : longest;
    }
    guint64 usual = count ? most_frequent(&thread, longest->mask) : 0;
    if (usual)
        write_row(db, &thread, 0, usual, thread.mask & ~usual, written);
}

static void write_parts(Db *db, Samples *thread) {
    guint64 first = most_frequent(thread, thread->mask), others = thread->mask & ~first;
    guint64 further[SEGMENT_DUMPS / SAMPLES_FOR_A_ROW];
    int count = 0;
    while (__builtin_popcountll(first) >= SAMPLES_FOR_A_ROW) {
        guint64 equal = most_frequent(thread, others);
        if (__builtin_popcountll(equal) < SAMPLES_FOR_A_ROW)
            break;
        others &= ~equal;
        further[count++] = equal;
    }
    if (first)
        write_row(db, thread, 0, first, others, &(guint64){0});
    for (int i = 0; i < count; i++)
        write_row(db, thread, i + 1, further[i], 0, &(guint64){0});
}

void runs_write(Db *db, gint64 segment_id, guint dumps, const GArray *runs) {
    /* Rows that are added in order fill their pages better than rows that have grown. */
    db_run(db, "DELETE FROM run WHERE segment_id = ?", SQL_INT(segment_id));
    Samples thread = {.segment_id = segment_id, .dumps = MIN(dumps, SEGMENT_DUMPS)};
    for (guint i = 0; i < runs->len; i++) {
        const StoredRun *run = &g_array_index(runs, StoredRun, i);
        add_run(&thread, run);
        if (i + 1 < runs->len && run[1].thread_id == run->thread_id)
            continue;
        write_parts(db, &thread);
        thread.mask = 0;
    }
}

void runs_note_bytes(Db *db, gint64 segment_id) {
    db_run(db,
           "UPDATE segment SET bytes = 80 + 45 * dumps"
           " + (SELECT 25 * count(*) FROM lock_run WHERE segment_id = ?1)"
           " + (SELECT 25 * count(*) FROM level_run WHERE segment_id = ?1)"
           " + (SELECT total(24 + length(others) + coalesce(length(places), 0)) FROM run"
           "    WHERE segment_id = ?1) WHERE id = ?1",
           SQL_INT(segment_id));
}
