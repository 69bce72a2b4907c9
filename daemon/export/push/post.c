#include "export/push/post.h"

#include <curl/curl.h>

enum { REPLY_BYTES = 300 };

static size_t keep_start(char *bytes, size_t size, size_t count, void *data) {
    GString *reply = data;
    g_string_append_len(reply, bytes, (gssize)MIN(size * count, REPLY_BYTES - reply->len));
    return size * count;
}

static int ask_to_cancel(void *data, G_GNUC_UNUSED curl_off_t to_receive,
                         G_GNUC_UNUSED curl_off_t received, G_GNUC_UNUSED curl_off_t to_send,
                         G_GNUC_UNUSED curl_off_t sent) {
    const Post *post = data;
    return post->is_cancelled(post->data);
}

/* NULL leaves it to libcurl. The one in the portable archive does not know the host's file. */
static const char *system_authorities(void) {
#ifdef JSTRATA_PORTABLE
    static const char *const FILES[] = {"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt",
                                        "/etc/ssl/ca-bundle.pem"};
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
        if (g_file_test(FILES[i], G_FILE_TEST_EXISTS))
            return FILES[i];
    }
#endif
    return NULL;
}

long post_send(const Post *post, GString *reply) {
    g_string_truncate(reply, 0);
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    for (const char *const *header = post->headers; *header; header++)
        headers = curl_slist_append(headers, *header);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, post->url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)post->timeout_ms);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jstrata/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)post->length);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, post->body);
    if (post->credentials)
        curl_easy_setopt(curl, CURLOPT_USERPWD, post->credentials);
    const char *authorities = post->ca_file ?: system_authorities();
    if (authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_start);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, ask_to_cancel);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, post);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

    long status = 0;
    CURLcode code = curl_easy_perform(curl);
    if (code == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    else
        g_string_assign(reply, curl_easy_strerror(code));
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    return status;
}
