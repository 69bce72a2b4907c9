#include "http/access.h"

#include "http/address.h"
#include "http/token.h"

#define BEARER "Bearer "
#define COOKIE_SECONDS "2592000"

#define TOKEN_PAGE(problem)                                                                        \
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">"                                  \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"                     \
    "<meta name=\"color-scheme\" content=\"light dark\"><title>jstrata needs its token</title>\n"  \
    "<main><h1>jstrata needs its token</h1>\n" problem                                             \
    "<p>On the host that jstrata runs on, run <code>jstrata url</code>, and open the address "     \
    "that "                                                                                        \
    "it prints. For the service, you must be root or in the group <code>jstrata</code>.</p>\n"     \
    "<form><label>Or paste the token: <input name=\"token\" type=\"password\" autofocus></label> " \
    "<button>Open</button></form></main></html>\n"

static const char NO_TOKEN_PAGE[] = TOKEN_PAGE("");
static const char WRONG_TOKEN_PAGE[] =
    TOKEN_PAGE("<p role=\"alert\"><b>That token is wrong.</b> Each host has its own.</p>\n");

/* The host of a URL, in lower case and without brackets; NULL if it is none. */
static char *host_of(const char *url) {
    g_autofree char *host = NULL;
    if (!url || !g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL))
        return NULL;
    return g_ascii_strdown(host, -1);
}

static gboolean is_configured(const Settings *settings, const char *host) {
    for (char **name = settings->allowed_hosts; name && *name; name++) {
        g_autofree char *url = g_strconcat("http://", *name, NULL);
        g_autofree char *allowed = host_of(url);
        if (g_strcmp0(allowed, host) == 0)
            return TRUE;
    }
    g_autofree char *public_host = host_of(settings->public_url);
    return g_strcmp0(public_host, host) == 0;
}

static gboolean is_own_address(Request *request, const char *host) {
    g_autofree char *url = address_url(request_socket(request), FALSE);
    g_autofree char *own = host_of(url);
    return g_strcmp0(own, host) == 0;
}

/* Any web page can point a name of its own at 127.0.0.1, and would then count as our origin. */
static gboolean check_host(Request *request) {
    static const char *const LOOPBACK[] = {"localhost", "127.0.0.1", "::1", NULL};
    const char *header = request_header(request, "Host");
    g_autofree char *host =
        header && !strpbrk(header, "@/?#\\") ? host_of(request_origin(request)) : NULL;
    if (!host)
        return request_refuse(request, MHD_HTTP_BAD_REQUEST, "the request needs a Host header");
    if (g_strv_contains(LOOPBACK, host) || is_configured(request->settings, host) ||
        is_own_address(request, host))
        return TRUE;
    return request_refuse(request, MHD_HTTP_FORBIDDEN,
                          "the host name %s is not allowed: add it to allowed-hosts in "
                          "jstrata.conf",
                          host);
}

static gboolean is_same_origin(Request *request) {
    const char *site = request_header(request, "Sec-Fetch-Site");
    if (site && !g_str_equal(site, "same-origin"))
        return FALSE;
    const char *origin = request_header(request, "Origin");
    if (!origin)
        return TRUE;
    /* A proxy may end TLS, or put our own address in Host. */
    const char *authority = strstr(origin, "://");
    const char *public_url = request->settings->public_url;
    return (authority && g_ascii_strcasecmp(authority + 3, request_header(request, "Host")) == 0) ||
           (public_url && g_str_has_prefix(public_url, origin) &&
            strchr("/", public_url[strlen(origin)]));
}

/* A form on another site can POST, but cannot call its body JSON. */
static gboolean check_write(Request *request) {
    if (!is_same_origin(request))
        return request_refuse(request, MHD_HTTP_FORBIDDEN,
                              "a page of another site may not write here; behind a proxy, set "
                              "public-url in jstrata.conf");
    const char *type = request_header(request, "Content-Type");
    if (!type ||
        !g_regex_match_simple("^application/json *(;|$)", type, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return request_refuse(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                              "send the body as JSON, with Content-Type: application/json");
    return TRUE;
}

/* Cookies ignore the port, so tunnels to several hosts need a name for each. */
static char *cookie_name(const Site *site) {
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, site->token, -1);
    return g_strdup_printf("jstrata_%.8s", digest);
}

/* The redirect is relative and the cookie has no path, so both work under a proxy's prefix. */
static void log_in(Request *request) {
    const Site *site = request->site;
    g_autofree char *name = cookie_name(site);
    g_autofree char *value = g_uri_escape_string(site->token, NULL, FALSE);
    g_autofree char *cookie =
        g_strconcat(name, "=", value, "; HttpOnly; SameSite=Lax; Max-Age=" COOKIE_SECONDS,
                    site->is_tls ? "; Secure" : "", NULL);
    request_send_constant(request, MHD_HTTP_SEE_OTHER, "text/plain", "", 0);
    MHD_add_response_header(request->response, "Set-Cookie", cookie);
    MHD_add_response_header(request->response, "Location", "./");
}

static gboolean has_token(Request *request) {
    const char *token = request->site->token;
    const char *authorization = request_header(request, "Authorization");
    if (authorization && g_ascii_strncasecmp(authorization, BEARER, strlen(BEARER)) == 0 &&
        token_matches(token, authorization + strlen(BEARER)))
        return TRUE;
    g_autofree char *name = cookie_name(request->site);
    g_autofree char *cookie = g_uri_unescape_string(
        MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, name), NULL);
    return token_matches(token, cookie);
}

static gboolean ask_for_token(Request *request, gboolean is_page) {
    const char *page = request_parameter(request, "token") ? WRONG_TOKEN_PAGE : NO_TOKEN_PAGE;
    if (is_page)
        request_send_constant(request, MHD_HTTP_UNAUTHORIZED, "text/html; charset=utf-8", page,
                              strlen(page));
    else if (request_header(request, "Authorization"))
        request_refuse(request, MHD_HTTP_UNAUTHORIZED,
                       "the token is wrong; jstrata url prints the right one");
    else
        request_refuse(request, MHD_HTTP_UNAUTHORIZED,
                       "this needs the token, as Authorization: Bearer TOKEN; jstrata url prints "
                       "it");
    MHD_add_response_header(request->response, "WWW-Authenticate", "Bearer");
    return FALSE;
}

gboolean access_admit(Request *request, const char *method, const char *path) {
    if (!check_host(request))
        return FALSE;
    if (g_str_equal(path, HEALTH_PATH))
        return TRUE;
    gboolean is_page = g_str_equal(path, "/");
    g_autofree char *pasted = is_page ? g_strdup(request_parameter(request, "token")) : NULL;
    if (pasted && token_matches(request->site->token, g_strstrip(pasted))) {
        log_in(request);
        return FALSE;
    }
    if (!has_token(request))
        return ask_for_token(request, is_page);
    return !g_str_equal(method, "POST") || check_write(request);
}
