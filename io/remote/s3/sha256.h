/* SHA-256 and its HMAC, for the few hundred bytes of a request's signature. */
#pragma once

#include "core/base/bytes.h"

typedef struct hr_digest {
    uint8_t bytes[32];
} hr_digest;

hr_digest hr_sha256(hr_bytes message);
hr_digest hr_hmac_sha256(hr_bytes key, hr_bytes message);
