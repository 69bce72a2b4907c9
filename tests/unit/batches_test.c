#include "query/profile/batches.h"

#include <math.h>

#include "unit.h"

typedef struct {
    int dumps, stay; /* a call lasts `stay` dumps on average */
    double threads;  /* in the method, on average */
} Workload;

static int poisson(GRand *random, double mean) {
    int count = 0;
    double product = g_rand_double(random);
    while (product > exp(-mean)) {
        product *= g_rand_double(random);
        count++;
    }
    return count;
}

static Spread simulate(GRand *random, Workload workload, double *mean) {
    gint64 from_ms = g_rand_int_range(random, 0, 1000) * 1000LL;
    BatchPlan plan = batch_plan(from_ms, from_ms + workload.dumps * 1000LL);
    Batches amounts = {0}, times = {0};
    int threads = poisson(random, workload.threads);
    *mean = 0;
    for (int dump = 0; dump < workload.dumps; dump++) {
        for (int left = threads; left > 0; left--)
            threads -= g_rand_int_range(random, 0, workload.stay) == 0;
        threads += poisson(random, workload.threads / workload.stay);
        guint batch = batch_at(&plan, from_ms + dump * 1000LL);
        amounts.of[batch] += (float)threads;
        times.of[batch]++;
        *mean += (double)threads / workload.dumps;
    }
    return batches_spread(&amounts, &times);
}

static double share_called_changed(Workload before, double threads_after) {
    enum { TRIALS = 3000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Workload after = {before.dumps, before.stay, threads_after};
    int changed = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double one_mean, other_mean;
        Spread one = simulate(random, before, &one_mean),
               other = simulate(random, after, &other_mean);
        changed += fabs(one_mean - other_mean) >
                   spread_error(one, other, (one_mean + other_mean) / before.dumps);
    }
    g_test_message("%.1f%% are called changed", 100.0 * changed / TRIALS);
    return (double)changed / TRIALS;
}

/* With this many trials, chance adds up to half a point to the 5%. */
TEST(batches, call_one_in_twenty_changed_when_calls_last_several_dumps) {
    g_assert_cmpfloat(share_called_changed((Workload){200, 4, 0.5}, 0.5), <, 0.055);
    g_assert_cmpfloat(share_called_changed((Workload){60, 2, 2}, 2), <, 0.055);
}

TEST(batches, find_a_change_from_128_to_317_samples) {
    g_assert_cmpfloat(share_called_changed((Workload){60, 2, 128 / 60.0}, 317 / 60.0), >, 0.99);
}
