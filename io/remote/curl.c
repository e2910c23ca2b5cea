#include "io/remote/curl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

hr_curl_functions hr_curl;
static bool loaded;

static bool find(void *library, const char *name, void *pointer)
{
    void *function = dlsym(library, name);
    memcpy(pointer, &function, sizeof function);
    return function != NULL;
}

static void load(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    if (!library) library = dlopen("libcurl-gnutls.so.4", RTLD_NOW | RTLD_LOCAL);
    if (!library) return;
#define FIND(name) find(library, "curl_" #name, &hr_curl.name) &&
    loaded = HR_CURL_FUNCTIONS(FIND) hr_curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

hr_status hr_curl_load(hr_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (loaded) return HR_OK;
    return hr_fail(err, HR_EIO, "URLs need libcurl.so.4, which cannot be loaded; install curl");
}
