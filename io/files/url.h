/* The text of URLs. Those of http and https are percent-encoded; those of s3 and hf have their
 * path as it is. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"

/* Whether it starts with a scheme and "://", be that one that can be read or not. */
bool hr_is_url(const char *text);
bool hr_is_s3(const char *url);
/* Whether it is one of the Hugging Face Hub. */
bool hr_is_hub(const char *url);

#define HR_HUB_URL_FORM "a URL of the Hub must look like hf://datasets/OWNER/NAME[@REVISION]/PATH"

/* The parts follow each other. Those that may be secret are `user` and `query`. */
typedef struct hr_url {
    hr_bytes scheme; /* with its "://" */
    hr_bytes user;   /* with its password and "@" */
    hr_bytes host;   /* with its port; or the bucket */
    hr_bytes path;   /* from its slash */
    hr_bytes query;  /* from its "?" or "#" */
} hr_url;

hr_url hr_url_split(const char *url);
/* HR_EINVAL unless it can be read. The message holds nothing that may be secret. */
hr_status hr_url_check(const char *url, hr_error *err);

/* Appends text, percent-encoding all but letters, digits, "-._~" and `kept`, and keeps a NUL after
 * it. False when out of memory. */
bool hr_url_encode(hr_buf *into, hr_bytes text, const char *kept);
/* The same into `at`, which has room for 3 * text.size + 1 bytes. Returns the size. */
size_t hr_url_encode_into(char *at, hr_bytes text, const char *kept);
/* Undoes percent-encoding in place, and returns the size, since "%00" gives a NUL. A "%" without
 * two hexadecimal digits stays. */
size_t hr_url_decode(char *text);

/* For "%.*s". */
#define HR_SPELL(bytes) (int)(bytes).size, (const char *)(bytes).data
