#include "scenario.h"

#define CALLS SOCKET_READ "shop.Pricing.ask" IN_REQUEST
#define QUERIES SOCKET_READ "org.postgresql.core.PGStream.receiveChar shop.Prices.load"

typedef struct {
    Neighbours *neighbours;
    Scenario *shop, *pricing;
} Host;

static Scenario *start(Host *host, char *service) {
    Scenario *scenario = scenario_new();
    diagnosis_join(scenario->diagnosis, host->neighbours,
                   &(JvmInfo){.identity = service, .service = service});
    return scenario;
}

static Host host_new(void) {
    Host host = {.neighbours = neighbours_new()};
    host.shop = start(&host, "shop");
    host.pricing = start(&host, "pricing");
    return host;
}

static void host_clear(Host *host) {
    scenario_free(host->shop);
    scenario_free(host->pricing);
    neighbours_free(host->neighbours);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Host, host_clear)

static void send_both(Host *host) {
    g_ptr_array_add(host->shop->dump->listens_on, "127.0.0.1:80");
    g_ptr_array_add(host->pricing->dump->listens_on, "127.0.0.1:81");
    send_dump(host->shop, SECOND_MS);
    send_dump(host->pricing, SECOND_MS);
}

static Thread *add_caller(Scenario *scenario, const char *name, const char *stack,
                          const char *peer) {
    Thread *thread = add_thread(scenario, name, STATE_RUNNABLE, stack);
    thread->call = (Call){.io = IO_READING, .peer = peer};
    return thread;
}

static void add_callers(Host *host) {
    for (int i = 0; i < 4; i++)
        add_caller(host->shop, "web-%u", CALLS, "127.0.0.1:81");
}

static void add_convoy(Scenario *pricing) {
    add_caller(pricing, "reload-1", QUERIES, "10.0.3.7:5432")->call.statement = "SELECT ?";
    for (int i = 0; i < 4; i++)
        add_waiter(pricing, "api-%u", "shop.Prices", 1);
}

TEST(chains, a_chain_is_one_finding_with_one_root) {
    g_auto(Host) host = host_new();
    for (int second = 0; second < 15; second++) {
        add_callers(&host);
        add_convoy(host.pricing);
        send_both(&host);
    }
    g_assert_cmpstr(host.shop->log->str, ==, "~pool_exhausted");
    g_assert_cmpstr(host.pricing->log->str, ==, "+lock_convoy ~pool_exhausted");
    assert_summary(
        host.pricing, "lock_convoy",
        "All 4 api threads waited for a Prices lock held by reload-1, which was in a "
        "PostgreSQL read called from Prices.load (A.java:88). reload-1 had waited 11 s for "
        "10.0.3.7:5432 to answer `SELECT ?`. In shop, all 4 web threads waited for pricing "
        "(127.0.0.1:81).");

    /* A symptom that outlives its cause must alert. */
    for (int second = 0; second < 25; second++) {
        add_callers(&host);
        add_thread(host.pricing, "api-%u", STATE_WAITING, IDLE_WORKER);
        send_both(&host);
    }
    g_assert_nonnull(strstr(host.shop->log->str, "+pool_exhausted"));
    g_assert_true(
        g_str_has_suffix(g_hash_table_lookup(host.shop->summaries, "pool_exhausted"),
                         "for pricing (127.0.0.1:81) to answer. In pricing, no thread was "
                         "seen to serve a request."));
}

TEST(chains, a_root_is_reported_as_soon_as_its_callers_are) {
    g_auto(Host) host = host_new();
    for (int second = 0; second < 50; second++) {
        add_callers(&host);
        add_caller(host.pricing, "api-%u", QUERIES IN_REQUEST, "10.0.3.7:5432");
        add_thread(host.pricing, "api-%u", STATE_WAITING, IDLE_WORKER);
        send_both(&host);
        if (second == 14)
            g_assert_cmpstr(host.pricing->log->str, ==, "+stall");
    }
    g_assert_cmpstr(host.pricing->log->str, ==, "+stall");
    g_assert_cmpstr(host.shop->log->str, ==, "~pool_exhausted ~stall");
}

TEST(chains, an_older_hang_or_another_network_is_no_cause) {
    for (int is_elsewhere = FALSE; is_elsewhere <= TRUE; is_elsewhere++) {
        g_auto(Host) host = host_new();
        for (int second = is_elsewhere ? 20 : 0; second < 40; second++) {
            if (second >= 20)
                add_callers(&host);
            add_convoy(host.pricing);
            add_thread(host.pricing, "api-%u", STATE_WAITING, IDLE_WORKER);
            host.pricing->dump->network = is_elsewhere;
            send_both(&host);
        }
        g_assert_cmpstr(host.shop->log->str, ==, "+pool_exhausted");
    }
}

TEST(chains, a_cycle_through_two_jvms_is_a_deadlock) {
    g_auto(Host) host = host_new();
    for (int second = 0; second < 50; second++) {
        add_caller(host.shop, "sync", SOCKET_READ "shop.Sync.send shop.Sync.run", "127.0.0.1:81");
        add_waiter(host.shop, "web-%u", "shop.Cart", 1);
        add_thread(host.shop, "web-%u", STATE_WAITING, IDLE_WORKER);
        add_caller(host.pricing, "api-%u", CALLS, "127.0.0.1:80");
        add_thread(host.pricing, "api-%u", STATE_WAITING, IDLE_WORKER);
        send_both(&host);
    }
    g_assert_cmpstr(host.pricing->log->str, ==, "+deadlock");
    g_assert_cmpstr(host.shop->log->str, ==, "~stall");
    g_assert_nonnull(strstr(g_hash_table_lookup(host.pricing->summaries, "deadlock"),
                            "In shop, web-2 waited for a Cart lock held by sync"));
}

TEST(chains, a_full_pool_that_calls_its_own_port_is_deadlocked) {
    for (int free_workers = 0; free_workers <= 1; free_workers++) {
        g_auto(Host) host = host_new();
        for (int second = 0; second < 20; second++) {
            for (int i = 0; i < 4; i++)
                add_caller(host.shop, "web-%u", CALLS, "127.0.0.1:80");
            if (free_workers)
                add_thread(host.shop, "web-%u", STATE_WAITING, IDLE_WORKER);
            send_both(&host);
        }
        g_assert_cmpstr(host.shop->log->str, ==, free_workers ? "" : "+deadlock ~pool_exhausted");
    }
}

TEST(chains, requests_behind_a_call_to_the_own_jvm_are_no_deadlock) {
    g_auto(Host) host = host_new();
    for (int second = 0; second < 20; second++) {
        add_caller(host.shop, "refresh-1", QUERIES, "127.0.0.1:80");
        for (int i = 0; i < 4; i++)
            add_waiter(host.shop, "web-%u", "shop.Prices", 1);
        send_both(&host);
    }
    g_assert_cmpstr(host.shop->log->str, ==, "+lock_convoy ~pool_exhausted");
}

TEST(chains, a_pool_that_can_grow_is_not_exhausted) {
    for (int maximum = 4; maximum <= 5; maximum++) {
        g_autoptr(Scenario) scenario = scenario_new();
        for (int second = 0; second < 15; second++) {
            for (int i = 0; i < 4; i++)
                add_thread(scenario, "web-%u", STATE_RUNNABLE, CALLS);
            PoolLevel level = {"web-*", 1, 4, 4, maximum, maximum == 4 ? 70 : 0, FALSE};
            g_array_append_val(scenario->dump->pool_levels, level);
            send_dump(scenario, SECOND_MS);
        }
        assert_summary(scenario, "pool_exhausted",
                       maximum == 5
                           ? NULL
                           : "All 4 web workers were busy: all were in a network read called from "
                             "Pricing.ask (A.java:88). The pool was at its maximum of 4. 70 tasks "
                             "waited in its queue.");
    }
}
