#include "query/profile/search.h"
#include "unit.h"

TEST(search, reads_what_people_paste) {
    static const char *const CASES[][2] = {
        {"Cart.add ", "Cart.add"},
        {"Cart#add", "Cart.add"},
        {"Cart::<init>", "Cart.<init>"},
        {"Cart#add(int, String)", "Cart.add"},
        {"a.Cart.add:12", "a.Cart.add:12"},
        {"\tat a.Cart.add(Cart.java:12)\r\n", "a.Cart.add"},
        {"at a.Cart.add(Cart.java:12) ~[shop-1.2.jar!/:na]", "a.Cart.add"},
        {"at java.base/java.lang.Thread.run(Thread.java:840)", "java.lang.Thread.run"},
        {"at java.lang.Thread.run(java.base@17.0.9/Thread.java:840)", "java.lang.Thread.run"},
        {"at app//a.Cart.add(Cart.java:12)", "a.Cart.add"},
        {"a.Zoo$$Lambda$16/0x00007f82c4003988.run(Unknown Source)", "a.Zoo$$Lambda.run"},
        {"attach", "attach"},
        {"[default package]", "[default package]"},
        {"\xff(", "\xff"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *text = search_text(CASES[i][0]);
        g_assert_cmpstr(text, ==, CASES[i][1]);
    }
}
