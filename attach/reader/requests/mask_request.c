/* Keeps those segments of a path that read as words. Any other may be an id, or a secret. */
#include "attach/reader/requests/mask.h"

#define VERBS                                                                                      \
    "GET HEAD POST PUT PATCH DELETE OPTIONS TRACE QUERY PROPFIND PROPPATCH MKCOL COPY MOVE LOCK "  \
    "UNLOCK REPORT SEARCH"
/* Not those of documents and photos, which people name after themselves. */
#define ENDINGS "action css csv do htm html ico js json jsf jsp php svg txt wsdl xhtml xml"
#define TERMS ".well-known 2fa api b2b i18n jsonrpc oauth2 s3 saml2 xmlrpc"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"

enum { LONGEST_SEGMENT = 40, MOST_WORDS = 4, LONGEST_WORD = 15, MOST_CONSONANTS = 4 };
enum { SHORTEST_JOINED_WORD = 3, SHORTEST_HEX_ID = 8 };

static bool can_be_said(const char *word, size_t length) {
    size_t consonants = 0;
    for (size_t i = 0; i < length && consonants <= MOST_CONSONANTS; i++) {
        bool is_one_sound = i && mask_is_among(word + i - 1, 2, "ch ck sh th");
        consonants = strchr("aeiouy", g_ascii_tolower(word[i])) ? 0 : consonants + !is_one_sound;
    }
    return length <= LONGEST_WORD && consonants <= MOST_CONSONANTS;
}

/* As "orders", "price-list", "_search" or "getOrderById". */
static bool is_words(const char *at, const char *end) {
    for (int count = 0; at < end; count++) {
        at += *at == '-' || *at == '_';
        bool is_capital = g_ascii_isupper(*at);
        size_t length = is_capital + strspn(at + is_capital, SMALL_LETTERS);
        /* Random letters of both cases make short words. */
        bool is_short = is_capital && length < SHORTEST_JOINED_WORD &&
                        !mask_is_among(at, length, "by id in of on to up");
        if (!length || count == MOST_WORDS || is_short || !can_be_said(at, length))
            return false;
        at += length;
    }
    return true;
}

/* As "v2", "v10", "v1.0" or "v1beta1". */
static bool is_version(const char *at, const char *end) {
    if (*at++ != 'v' || !g_ascii_isdigit(*at++))
        return false;
    at += *at == '.';
    at += g_ascii_isdigit(*at);
    return at == end || mask_is_among(at, end - at, "alpha alpha1 beta beta1 beta2");
}

static bool is_plain(const char *segment, size_t length) {
    if (is_version(segment, segment + length) || mask_is_among(segment, length, TERMS))
        return true;
    const char *end = segment + length, *dot = memchr(segment, '.', length);
    if (dot && !mask_is_among(dot + 1, end - dot - 1, ENDINGS))
        return false;
    bool is_hex = length >= SHORTEST_HEX_ID && strspn(segment, "abcdefABCDEF-") >= length;
    return length <= LONGEST_SEGMENT && !is_hex && is_words(segment, dot ?: end);
}

/* NULL if the user's name and password may go on after a slash that was not escaped. */
static const char *path_of(const char *target) {
    if (!g_str_has_prefix(target, "http://") && !g_str_has_prefix(target, "https://"))
        return *target == '/' || *target == '?' || !*target ? target : NULL;
    const char *host = strchr(target, '/') + 2, *path = host + strcspn(host, "/?#");
    const char *colon = g_strrstr_len(host, path - host, ":");
    bool is_port = !colon || colon + 1 + strspn(colon + 1, "0123456789") == path ||
                   strcspn(colon, "@]") < (size_t)(path - colon);
    return is_port ? path : NULL;
}

char *mask_request(const char *verb, const char *target) {
    const char *at = path_of(target);
    if (!at || strpbrk(verb, SMALL_LETTERS) || !mask_is_among(verb, strlen(verb), VERBS))
        return NULL;
    GString *out = g_string_append(g_string_new(verb), *at == '/' ? " " : " /");
    /* It ends at a parameter such as ;jsessionid, whose value may have a slash. */
    for (size_t length; *at == '/'; at += length) {
        length = strcspn(++at, "/?#;");
        bool is_kept = is_plain(at, length);
        if (out->len + 1 + (is_kept ? length : strlen("{id}")) > MASKED_REQUEST_BYTES) {
            g_string_append(out, " ...");
            break;
        }
        g_string_append_c(out, '/');
        g_string_append_len(out, is_kept ? at : "{id}", is_kept ? (gssize)length : -1);
    }
    return g_string_free(out, FALSE);
}
