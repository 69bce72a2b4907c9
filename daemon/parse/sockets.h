/* The kernel's tables of sockets: /proc/PID/net/tcp, tcp6, udp and udp6. */
#pragma once

#include <glib.h>
#include <netinet/in.h>

typedef struct {
    struct in6_addr address; /* one of IPv4 is mapped */
    guint16 port;
} Endpoint;

typedef struct {
    guint32 inode;
    gboolean is_listening;
    Endpoint local, peer;
    guint32 unsent_bytes, unread_bytes;
} SocketRow;

/* FALSE for the heading, and for a socket that no process has open. */
gboolean socket_row_parse(const char *line, SocketRow *row);

/* `address` has 4 or 16 bytes, in the order of the network. */
Endpoint endpoint_of(const void *address, gsize size, guint16 port);

/* 0.0.0.0 or :: */
gboolean endpoint_is_wildcard(const Endpoint *endpoint);

typedef struct {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
} EndpointText;

/* 127.0.0.1:5432 or [::1]:5432 */
EndpointText endpoint_text(const Endpoint *endpoint);
