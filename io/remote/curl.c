#include "io/remote/curl.h"

#include "core/base/shared_library.h"

#include <pthread.h>

hr_curl_functions hr_curl;
static bool loaded;

static bool load_from(const char *file)
{
#define CURL_SYMBOL(name) {"curl_" #name, &hr_curl.name},
    static const hr_symbol symbols[] = {HR_CURL_FUNCTIONS(CURL_SYMBOL)};
    hr_shared_library library = {
        .file = file, .symbols = symbols, .symbol_count = HR_COUNT(symbols), .failure = HR_EIO};
    return hr_shared_library_load(&library, NULL) == HR_OK;
}

static void load(void)
{
    if (load_from("libcurl.so.4") || load_from("libcurl-gnutls.so.4"))
        loaded = hr_curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

hr_status hr_curl_load(hr_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (loaded) return HR_OK;
    return hr_fail(err, HR_EIO, "URLs need libcurl.so.4, which cannot be loaded; install curl");
}
