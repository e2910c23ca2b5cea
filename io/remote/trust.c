#include "io/remote/trust.h"

#include "io/files/local.h"

#include <stdio.h>
#include <stdlib.h>

/* OpenSSL takes several folders, with colons between them. */
static void keep_folders(hr_trust *trust, const char *given)
{
    for (size_t size = 0; *given && size < sizeof trust->own_folder; given += *given == ':') {
        char folder[PATH_MAX];
        size_t length = strcspn(given, ":");
        snprintf(folder, sizeof folder, "%.*s", (int)length, given);
        hr_make_absolute(folder);
        size += (size_t)snprintf(trust->own_folder + size, sizeof trust->own_folder - size, "%s%s",
                                 size ? ":" : "", folder);
        given += length;
    }
}

/* Each connection may open these paths again, wherever the process is by then. */
void hr_trust_init(hr_trust *trust)
{
    static const char *const bundles[] = {"AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"};
    for (size_t i = 0; i < HR_COUNT(bundles) && !trust->bundle[0]; i++) {
        const char *path = getenv(bundles[i]);
        if (path) snprintf(trust->bundle, sizeof trust->bundle, "%s", path);
    }
    hr_make_absolute(trust->bundle);
    const char *folders = getenv("SSL_CERT_DIR");
    if (folders) keep_folders(trust, folders);
}

bool hr_trust_apply(const hr_trust *trust, CURL *handle)
{
    if (trust->bundle[0] && hr_curl.easy_setopt(handle, CURLOPT_CAINFO, trust->bundle) != CURLE_OK)
        return false;
    /* A libcurl that cannot name its own folder keeps no parsed bundle either. */
    char *system = NULL;
    if (hr_curl.easy_getinfo(handle, CURLINFO_CAPATH, &system) != CURLE_OK) return true;
    char folders[2 * PATH_MAX] = "";
    if (trust->needs_folders)
        snprintf(folders, sizeof folders, "%s%s%s", trust->own_folder,
                 trust->own_folder[0] && system ? ":" : "", system ? system : "");
    return hr_curl.easy_setopt(handle, CURLOPT_CAPATH, folders[0] ? folders : NULL) !=
           CURLE_OUT_OF_MEMORY;
}

bool hr_is_trust_failure(CURLcode code)
{
    return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
}
