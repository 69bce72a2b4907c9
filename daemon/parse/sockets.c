#include "parse/sockets.h"

#include <arpa/inet.h>
#include <string.h>

enum { STATE_LISTEN = 0x0a, IPV4_AT = 12, WORD_DIGITS = 8 };

Endpoint endpoint_of(const void *address, gsize size, guint16 port) {
    Endpoint endpoint = {.address.s6_addr = {[10] = 0xff, [11] = 0xff}, .port = port};
    memcpy(endpoint.address.s6_addr + sizeof endpoint.address - size, address, size);
    return endpoint;
}

static guint32 take_hex(const char **at, int most_digits) {
    guint32 number = 0;
    for (; most_digits-- && g_ascii_isxdigit(**at); ++*at)
        number = number << 4 | g_ascii_xdigit_value(**at);
    return number;
}

/* A number after its separator. */
static guint32 take_field(const char **at) {
    *at += strspn(*at, ": ");
    return take_hex(at, WORD_DIGITS);
}

/* Each word of an address is printed as this processor reads it. */
static gboolean take_endpoint(const char **at, Endpoint *endpoint) {
    guint32 words[4];
    *at += strspn(*at, ": ");
    gsize digits = strspn(*at, "0123456789ABCDEF"), count = digits / WORD_DIGITS;
    if ((count != 1 && count != G_N_ELEMENTS(words)) || digits % WORD_DIGITS)
        return FALSE;
    for (gsize i = 0; i < count; i++)
        words[i] = take_hex(at, WORD_DIGITS);
    *endpoint = endpoint_of(words, count * sizeof *words, take_field(at));
    return TRUE;
}

gboolean socket_row_parse(const char *line, SocketRow *row) {
    enum { COLUMNS_BEFORE_INODE = 4 }; /* timer, retransmissions, user, timeout */
    const char *at = strchr(line, ':');
    if (!at || !take_endpoint(&at, &row->local) || !take_endpoint(&at, &row->peer))
        return FALSE;
    row->is_listening = take_field(&at) == STATE_LISTEN;
    row->unsent_bytes = take_field(&at);
    row->unread_bytes = take_field(&at);
    for (int i = 0; i < COLUMNS_BEFORE_INODE; i++) {
        at += strspn(at, " ");
        at += strcspn(at, " ");
    }
    row->inode = g_ascii_strtoull(at, NULL, 10);
    return row->inode != 0;
}

gboolean endpoint_is_wildcard(const Endpoint *endpoint) {
    const struct in6_addr *address = &endpoint->address;
    return IN6_IS_ADDR_UNSPECIFIED(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && !address->s6_addr32[3]);
}

EndpointText endpoint_text(const Endpoint *endpoint) {
    char address[INET6_ADDRSTRLEN];
    gboolean is_ipv4 = IN6_IS_ADDR_V4MAPPED(&endpoint->address);
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, endpoint->address.s6_addr + (is_ipv4 ? IPV4_AT : 0),
              address, sizeof address);
    EndpointText result;
    g_snprintf(result.text, sizeof result.text, is_ipv4 ? "%s:%u" : "[%s]:%u", address,
               endpoint->port);
    return result;
}
