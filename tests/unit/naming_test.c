#include "jvm/discovery/naming.h"

#include "jvm/discovery/launch.h"
#include "unit.h"

#define ID "3f4e5d6c7b8a0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define UNIT "0::/system.slice/shop.service\n"
#define POD "0::/kubepods.slice/kubepods-pod1.slice/cri-containerd-" ID ".scope\n"

static JvmInfo *describe(const char *command_line, const char *cgroups, Variable variable,
                         const char *value) {
    BrokerFacts facts = {.program = "java"};
    g_strlcpy(facts.cgroups, cgroups, sizeof facts.cgroups);
    g_strlcpy(facts.variables[variable], value, sizeof facts.variables[variable]);
    g_auto(GStrv) argv = g_strsplit(command_line, " ", -1);
    g_autoptr(PerfData) counters = perfdata_new();
    JvmInfo *info = g_new0(JvmInfo, 1);
    launch_describe(info, (const char *const *)argv, TRUE, counters);
    naming_locate(info, &facts);
    info->service = naming_service(info, &facts, NULL);
    return info;
}

TEST(naming, takes_the_first_source_that_gives_a_name) {
    static const struct {
        const char *service, *command_line, *cgroups;
        Variable variable;
        const char *value;
    } CASES[] = {
        {"own", "java -Dspring.application.name=a M", UNIT, VARIABLE_JSTRATA_SERVICE, "own"},
        {"otel", "java -Dspring.application.name=a M", UNIT, VARIABLE_OTEL_SERVICE_NAME, "otel"},
        {"a", "java -Dspring.application.name=a M", POD, VARIABLE_HOSTNAME, "cart-0"},
        {"b", "java -Dspring.application.name=a M --spring.application.name=b", UNIT, 0, ""},
        {"cart-api", "java M", POD, VARIABLE_HOSTNAME, "cart-api-7d9f8b6c5d-x2x4z"},
        {"agent", "java M", POD, VARIABLE_HOSTNAME, "agent-x2x4z"},
        {"report", "java M", POD, VARIABLE_POD_NAME, "report-28471230-q7w9z"},
        {"kafka", "java M", POD, VARIABLE_HOSTNAME, "kafka-0"},
        {"index", "java M", POD, VARIABLE_POD_NAME, "index-12-q7w9z"},
        {"report", "java M", POD, VARIABLE_POD_NAME, "report-28471230-3-q7w9z"},
        {"report", "java M", POD, VARIABLE_HOSTNAME, "report-28471230-3"},
        {"b", "java -Dotel.service.name=a -Dotel.service.name=b M", "", VARIABLE_OTEL_SERVICE_NAME,
         "c"},
        {"a b", "java -Dotel.resource.attributes=x=1,service.name=a%20b,y=2 M", "", 0, ""},
        {"M", "java -Dotel.resource.attributes=peer.service.name=a M", "", 0, ""},
        {"a", "java -Dspring.application.name=b M", "", VARIABLE_OTEL_SERVICE_ATTRIBUTE, "a"},
        {"a", "java -jar app.jar", UNIT, VARIABLE_SPRING_APPLICATION_NAME, "a"},
        {"shop/M", "java M", POD, VARIABLE_POD_NAMESPACE, "shop"},
        {"M", "java M", POD, VARIABLE_POD_NAMESPACE, "default"},
        {"search-cache", "java M", POD, VARIABLE_HOSTNAME, "search-cache"},
        {"shop", "java M", UNIT, VARIABLE_HOSTNAME, "host-x2x4z"},
        {"shop@eu", "java M", "1:name=systemd:/system.slice/shop@eu.service/main\n0::/\n", 0, ""},
        {"M", "java M", "0::/user.slice/user@1000.service/app.slice/editor.service\n", 0, ""},
        {"M", "java M", "0::/system.slice/containerd.service/" ID "\n", 0, ""},
        {"shop", "java -Xmx1g -jar /opt/shop-1.4.2-SNAPSHOT.jar x", "", 0, ""},
        {"s3-sync", "java -jar s3-sync.jar", "", 0, ""},
        {"a.Main", "java -cp x.jar --add-opens m/p=n a.Main b.jar", "", 0, ""},
        {"m/a.Main", "java -p mods -m m/a.Main", "", 0, ""},
        {"Tool", "java src/Tool.java", "", 0, ""},
        {"java", "java @arguments", "", 0, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(JvmInfo) info =
            describe(CASES[i].command_line, CASES[i].cgroups, CASES[i].variable, CASES[i].value);
        g_assert_cmpstr(info->service, ==, CASES[i].service);
    }
}

/* Kubernetes cuts NAME-HASH- to 58 characters, and adds five random ones. */
TEST(naming, a_deployment_of_any_length_keeps_its_name) {
    static const char *const HASHES[] = {"7d9f8b6c5d", "5b4c9df67", "28471230"};
    for (int length = 1; length <= 63; length++) {
        g_autofree char *name = g_strnfill(length, 'a');
        g_autofree char *expected = g_strndup(name, 58);
        for (size_t i = 0; i < G_N_ELEMENTS(HASHES); i++) {
            g_autofree char *base = g_strconcat(name, "-", HASHES[i], "-", NULL);
            g_autofree char *pod = g_strdup_printf("%.58sx2x4z", base);
            g_autoptr(JvmInfo) info = describe("java M", POD, VARIABLE_HOSTNAME, pod);
            g_assert_cmpstr(info->service, ==, expected);
        }
    }
}

TEST(naming, records_unit_container_and_pod) {
    g_autoptr(JvmInfo) service = describe("java M", UNIT, VARIABLE_HOSTNAME, "host");
    g_assert_cmpstr(service->unit, ==, "shop.service");
    g_assert_null(service->container);
    g_assert_null(service->pod);

    g_autoptr(JvmInfo) pod = describe("java M", POD, VARIABLE_HOSTNAME, "agent-x2x4z");
    g_assert_null(pod->unit);
    g_assert_cmpstr(pod->container, ==, "3f4e5d6c7b8a");
    g_assert_cmpstr(pod->pod, ==, "agent-x2x4z");

    g_autoptr(JvmInfo) lxc =
        describe("java M", "0::/lxc.payload.web/system.slice/a.service", 0, "");
    g_assert_cmpstr(lxc->container, ==, "web");
}
