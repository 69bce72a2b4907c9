/* The daemon's end of the reader's protocol. The reader runs as the JVM's user, so it may lie. */
#include "jvm/reader/records.h"
#include "unit.h"

static void add(GByteArray *packet, RecordKind kind, const void *head, size_t size,
                const void *rest, size_t rest_size) {
    RecordHeader header = {kind, size + rest_size};
    g_byte_array_append(packet, (const guint8 *)&header, sizeof header);
    g_byte_array_append(packet, head, size);
    g_byte_array_append(packet, rest, rest_size);
}

static GByteArray *true_packet(void) {
    GByteArray *packet = g_byte_array_new();
    struct {
        ThreadRecord thread;
        LockRecord lock;
    } thread = {{.id = 7, .tid = 9, .stack = 1, .native_stack = 2, .lock_count = 1},
                {.address = 16, .class_name = 1, .use = USE_ENTERS, .owner_id = 8}};
    add(packet, RECORD_FRAME, &(FrameRecord){12, 5}, sizeof(FrameRecord), "a.B.cB.java", 11);
    add(packet, RECORD_FRAME, &(FrameRecord){READER_LINE_NATIVE_CODE, 4}, sizeof(FrameRecord),
        "polllibc.so.6", 13);
    for (guint32 frame = 1; frame <= 2; frame++)
        add(packet, RECORD_STACK, &(StackRecord){0}, sizeof(StackRecord), &frame, sizeof frame);
    add(packet, RECORD_CLASS, "a.Lock", 6, "", 0);
    add(packet, RECORD_THREAD, &thread, sizeof thread, "main", 4);
    add(packet, RECORD_END, &(EndRecord){.one_in = 1}, sizeof(EndRecord), "", 0);
    return packet;
}

static PacketResult decode(const GByteArray *packet, Dump *dump) {
    g_autoptr(RecordDecoder) decoder = record_decoder_new();
    return record_decoder_add(decoder, packet->data, packet->len, dump, &(EndRecord){0});
}

TEST(reader_records, become_a_dump) {
    g_autoptr(GByteArray) packet = true_packet();
    g_autoptr(Dump) dump = dump_new();
    g_assert_cmpint(decode(packet, dump), ==, PACKET_LAST);
    const Thread *thread = dump_thread(dump, 0);
    g_assert_cmpstr(thread->name, ==, "main");
    g_assert_cmpstr(thread->stack->frames[0]->method, ==, "a.B.c");
    g_assert_cmpstr(thread->native_frames, ==, "poll (libc.so.6)");
    g_assert_cmpint(thread_wanted_lock(dump, thread)->owner_id, ==, 8);
}

TEST(reader_records, changed_bytes_are_refused_or_give_a_sound_dump) {
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    guint refused = 0;
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GByteArray) packet = true_packet();
        for (int i = 0; i <= round % 3; i++)
            packet->data[g_rand_int(chance) % packet->len] = g_rand_int(chance) >> round % 32;
        g_autoptr(Dump) dump = dump_new();
        if (decode(packet, dump) != PACKET_LAST) {
            refused++;
            continue;
        }
        for (guint i = 0; i < dump->threads->len; i++) {
            const Thread *thread = dump_thread(dump, i);
            g_assert_true(thread->id > 0 && g_utf8_validate(thread->name, -1, NULL));
            g_assert_true(g_utf8_validate(thread->native_frames ?: "", -1, NULL));
            g_assert_true(!thread->lock_count ||
                          thread_lock(dump, thread, 0)->depth < thread->stack->depth);
        }
    }
    g_assert_true(refused > 1000 && refused < 19000);
}
