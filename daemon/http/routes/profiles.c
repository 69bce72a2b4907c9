/* The routes that answer with stacks: trees, hot spots and exports. */
#include "export/files/export.h"
#include "http/routes/routes.h"
#include "query/profile/hotspots.h"
#include "query/profile/tree.h"
#include "query/selection/parameters.h"
#include "util/descriptor.h"

enum { DEFAULT_NODES = 2000, DEFAULT_HOTSPOTS = 200 };

static Profile *read_profile(QueryCall *call, TraceCounter counter, GError **error) {
    Db *db = call_db(call, error);
    if (!db)
        return NULL;
    return profile_read_counting(db, call->settings, call->parameters, counter, error);
}

gboolean route_tree(QueryCall *call, GError **error) {
    TreeOptions options = {.limit = DEFAULT_NODES, .whole_heavy_path = TRUE};
    if (!tree_options_parse(call->parameters, &options, error))
        return FALSE;
    g_autoptr(Profile) profile = read_profile(call, (TraceCounter){0}, error);
    g_autoptr(Tree) tree = profile ? tree_new(profile, &options, error) : NULL;
    if (!tree)
        return FALSE;
    GString *text = g_string_new(NULL);
    tree_append_json(tree, text);
    return call_send_text(call, JSON_TYPE, NULL, text);
}

gboolean route_hotspots(QueryCall *call, GError **error) {
    g_autoptr(Hotspots) hotspots = hotspots_new(call->parameters, DEFAULT_HOTSPOTS, error);
    g_autoptr(Profile) profile =
        hotspots ? read_profile(call, hotspots_counter(hotspots), error) : NULL;
    return call_send_json(call, profile ? hotspots_list(hotspots, profile) : NULL, error);
}

gboolean route_export(QueryCall *call, GError **error) {
    Db *db = call_db(call, error);
    g_autoptr(Export) export =
        db ? export_selection(db, call->settings, call->parameters, error) : NULL;
    if (!export)
        return FALSE;
    const char *type = export->format->media_type;
    g_autofree char *name =
        g_strdup_printf("%s.%s", parameter_text(call->parameters, "service") ?: "jstrata",
                        export->format->extension);
    if (export->bytes)
        return call_send_text(call, type, name, g_steal_pointer(&export->bytes));
    return call_send_file(call, type, name, steal_fd(&export->fd));
}
