/* libcurl, loaded on first use: with its TLS it is several times the size of this library. */
#pragma once

#include "core/base/error.h"

/* The successors of the deprecated options are missing from libraries still in use. */
#define CURL_DISABLE_DEPRECATION
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

/* clang-format off */
#define HR_CURL_FUNCTIONS(X) \
    X(global_init) X(slist_append) X(slist_free_all) \
    X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_getinfo) X(easy_strerror) \
    X(multi_init) X(multi_cleanup) X(multi_setopt) X(multi_add_handle) X(multi_remove_handle) \
    X(multi_socket_action) X(multi_info_read)
/* clang-format on */

typedef struct hr_curl_functions {
#define HR_CURL_MEMBER(name) __typeof__(curl_##name) *(name);
    HR_CURL_FUNCTIONS(HR_CURL_MEMBER)
} hr_curl_functions;

/* Valid once hr_curl_load() has succeeded. */
extern hr_curl_functions hr_curl;

hr_status hr_curl_load(hr_error *err);
