#include "parse/hprof/id_index.h"
#include "unit.h"

TEST(id_index, spreads_ids_that_were_chosen_to_collide) {
    enum { COUNT = 5000 };
    const guint64 inverse_of_multiplier = G_GUINT64_CONSTANT(0xf1de83e19937733d);
    g_auto(IdIndex) index = {0};
    for (guint32 i = 1; i <= COUNT; i++) {
        guint64 mixed = i * inverse_of_multiplier, id = mixed ^ mixed >> 32;
        id_index_put(&index, id, i);
        g_assert_cmpuint(id_index_get(&index, id), ==, i);
    }
    for (gsize i = 0, run = 0; i <= index.mask; i++) {
        run = index.slots[i].value ? run + 1 : 0;
        g_assert_cmpuint(run, <, COUNT / 2);
    }
}
