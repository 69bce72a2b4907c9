#include "query/profile/locations.h"

#include "store/format/layout.h"
#include "util/hash.h"

const char *const GROUPING_NAMES[] = {"line", "method", "app", "class", "package", NULL};

struct Locations {
    Dictionary *dictionary;
    GPtrArray *all;
    GPtrArray *by_frame; /* by the frame's index */
    GHashTable *by_text; /* those that are no stored frame */
    GHashTable *names;
};

Locations *locations_new(Dictionary *dictionary) {
    Locations *locations = g_new(Locations, 1);
    *locations = (Locations){
        .dictionary = dictionary,
        .all = g_ptr_array_new_with_free_func(g_free),
        .by_frame = g_ptr_array_new(),
        .by_text = g_hash_table_new(g_str_hash, g_str_equal),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
    };
    return locations;
}

void locations_free(Locations *locations) {
    g_ptr_array_unref(locations->all);
    g_ptr_array_unref(locations->by_frame);
    g_hash_table_unref(locations->by_text);
    g_hash_table_unref(locations->names);
    g_free(locations);
}

static Location *add_location(Locations *locations, Location location) {
    location.index = locations->all->len;
    g_ptr_array_add(locations->all, g_memdup2(&location, sizeof location));
    return locations->all->pdata[location.index];
}

Location *locations_frame(Locations *locations, const StoredFrame *frame) {
    if (frame->index >= locations->by_frame->len)
        g_ptr_array_set_size(locations->by_frame,
                             (int)dictionary_frame_count(locations->dictionary));
    gpointer *location = &locations->by_frame->pdata[frame->index];
    if (!*location && g_str_equal(frame->method, FOLDED_METHOD))
        *location = locations_placeholder(locations, FOLDED_METHOD);
    if (!*location)
        *location = add_location(
            locations,
            (Location){.method = frame->method, .file = frame->file, .line = frame->line});
    return *location;
}

Location *locations_method(Locations *locations, const char *method) {
    Location *location = g_hash_table_lookup(locations->by_text, method);
    if (!location) {
        location = add_location(
            locations, (Location){.method = dictionary_intern(locations->dictionary, method)});
        g_hash_table_insert(locations->by_text, (gpointer)location->method, location);
    }
    return location;
}

Location *locations_placeholder(Locations *locations, const char *text) {
    Location *location = locations_method(locations, text);
    location->placeholder = TRUE;
    return location;
}

guint locations_count(const Locations *locations) {
    return locations->all->len;
}

Location *locations_at(const Locations *locations, guint index) {
    return locations->all->pdata[index];
}

guint locations_name_count(const Locations *locations) {
    return g_hash_table_size(locations->names);
}

static gboolean cut_last_part(char *text) {
    char *dot = strrchr(text, '.');
    if (dot)
        *dot = '\0';
    return dot != NULL;
}

static char *format_name(const Location *location, Grouping by) {
    if (by == BY_LINE && location->line > 0)
        return g_strdup_printf("%s:%d", location->method, location->line);
    g_autofree char *text = g_strdup(location->method);
    if (by >= BY_CLASS && !location->placeholder) {
        cut_last_part(text);
        if (by == BY_PACKAGE && !cut_last_part(text))
            return g_strdup("[default package]");
    }
    return g_steal_pointer(&text);
}

const Name *location_name(Locations *locations, Location *location, Grouping by) {
    if (location->names[by])
        return location->names[by];
    g_autofree char *text = format_name(location, by);
    Name *name = g_hash_table_lookup(locations->names, text);
    if (!name) {
        size_t size = strlen(text) + 1;
        name = g_malloc(sizeof *name + size);
        *name = (Name){.index = locations_name_count(locations), .hash = hash_text(0, text)};
        memcpy(name->text, text, size);
        g_hash_table_insert(locations->names, name->text, name);
    }
    return location->names[by] = name;
}

gboolean location_is_named(Locations *locations, Location *location, const char *text) {
    for (Grouping by = 0; by < GROUPING_COUNT; by++) {
        if (g_str_equal(location_name(locations, location, by)->text, text))
            return TRUE;
    }
    return FALSE;
}
