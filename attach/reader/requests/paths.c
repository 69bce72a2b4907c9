#include "attach/reader/requests/paths.h"

#include <arpa/inet.h>
#include <string.h>

#include "attach/reader/requests/places.h"

#define MESSAGE_BYTES "org.apache.tomcat.util.buf.MessageBytes"

enum { MOST_CHARACTERS = 8192, MESSAGE_IS_STRING = 1, MESSAGE_IS_BYTES = 2 };

/* Takes a name off `*fields`. */
static JavaField next_field(Vm *vm, Address object, const char **fields) {
    char name[PLACE_FIELDS_BYTES];
    size_t length = strcspn(*fields, ".[");
    g_strlcpy(name, *fields, MIN(length + 1, sizeof name));
    *fields += length + ((*fields)[length] == '.');
    JavaField field = class_field(vm, object_class(vm, object), name);
    return field.is_static ? (JavaField){0} : field;
}

/* A number must not pass for an address. */
static Address follow(Vm *vm, Address object, JavaField field) {
    return field.type == 'L' || field.type == '[' ? object_read(vm, object, field) : 0;
}

static RawText read_string(Vm *vm, Address object) {
    char *text = object_string(vm, object, MOST_CHARACTERS);
    return (RawText){text, text && g_utf8_strlen(text, -1) == MOST_CHARACTERS};
}

/* Tomcat leaves the request line in the buffer of its connection. */
static RawText read_message(Vm *vm, Address message) {
    uint64_t type = object_get(vm, message, "type");
    if (type == MESSAGE_IS_STRING)
        return read_string(vm, object_get(vm, message, "strValue"));
    Address chunk = type == MESSAGE_IS_BYTES ? object_get(vm, message, "byteC") : 0;
    uint64_t start = object_get(vm, chunk, "start"), end = object_get(vm, chunk, "end");
    JavaArray buffer = object_array(vm, object_get(vm, chunk, "buff"));
    if (start >= end || end > buffer.length)
        return (RawText){0};
    size_t size = MIN(end - start, MEMORY_WINDOW_BYTES);
    const char *bytes = (const char *)memory_view(&vm->memory, buffer.start + start, size);
    return (RawText){bytes ? g_strndup(bytes, size) : NULL, size < end - start};
}

static void add_text(Vm *vm, Address object, RawTexts *found) {
    bool is_message = class_is_a(vm, object_class(vm, object), MESSAGE_BYTES);
    found->can_change |= is_message;
    RawText text = is_message ? read_message(vm, object) : read_string(vm, object);
    if (text.text)
        found->texts[found->count++] = text;
}

/* Of an array of objects, or of an ArrayList. */
static JavaArray elements_of(Vm *vm, Address object) {
    const Class *class = object_class(vm, object);
    if (!class_is_a(vm, class, "java.util.ArrayList"))
        return class && g_str_has_prefix(class->name, "[L") ? object_array(vm, object)
                                                            : (JavaArray){0};
    JavaArray array = object_array(vm, object_get(vm, object, "elementData"));
    uint64_t size = object_get(vm, object, "size");
    array.length = MIN(array.length, size);
    return array;
}

/* Stops at the end of the path, or at a []. */
static Address follow_fields(Vm *vm, Address object, const char **fields, bool *can_change) {
    while (object && **fields && **fields != '[') {
        JavaField field = next_field(vm, object, fields);
        *can_change |= !field.is_final;
        object = follow(vm, object, field);
    }
    return object;
}

void path_read_texts(Vm *vm, Address object, const char *fields, RawTexts *found) {
    object = follow_fields(vm, object, &fields, &found->can_change);
    if (!*fields) {
        add_text(vm, object, found);
        return;
    }
    JavaArray array = elements_of(vm, object);
    found->can_change = true;
    found->has_more = array.length > MOST_ELEMENTS;
    for (uint64_t i = 0; i < MIN(array.length, MOST_ELEMENTS); i++) {
        const char *rest = fields + strspn(fields, "[].");
        Address element = object_load(vm, array.start + i * array.element_bytes, REFERENCE_IN_HEAP);
        add_text(vm, follow_fields(vm, element, &rest, &found->can_change), found);
    }
}

void raw_texts_clear(RawTexts *found) {
    while (found->count)
        g_free(found->texts[--found->count].text);
}

int64_t path_read_time(Vm *vm, Address object, const char *fields) {
    while (object && *fields && *fields != '[') {
        JavaField field = next_field(vm, object, &fields);
        if (!*fields)
            return field.type == 'J' ? (int64_t)object_read(vm, object, field) : 0;
        object = follow(vm, object, field);
    }
    return 0;
}

char *path_read_endpoint(Vm *vm, Address object, const char *fields, bool *can_change) {
    object = follow_fields(vm, object, &fields, can_change);
    if (!class_is_a(vm, object_class(vm, object), "java.net.InetSocketAddress"))
        return NULL;
    Address host = object_get(vm, object, "holder.addr");
    JavaArray ipv6 = object_array(vm, object_get(vm, host, "holder6.ipaddress"));
    uint32_t ipv4 = htonl(object_get(vm, host, "holder.address"));
    unsigned port = (uint16_t)object_get(vm, object, "holder.port");
    const void *bytes = ipv6.start ? memory_view(&vm->memory, ipv6.start, sizeof(struct in6_addr))
                                   : (const void *)&ipv4;
    char text[INET6_ADDRSTRLEN];
    if (!host || !bytes || !inet_ntop(ipv6.start ? AF_INET6 : AF_INET, bytes, text, sizeof text))
        return NULL;
    return g_strdup_printf(ipv6.start ? "[%s]:%u" : "%s:%u", text, port);
}

bool path_fits(Vm *vm, Address object, const char *fields) {
    if (!*fields)
        return class_is_a(vm, object_class(vm, object), "java.lang.String");
    return *fields == '[' ? elements_of(vm, object).start : next_field(vm, object, &fields).offset;
}
