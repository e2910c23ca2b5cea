/* The headers that training programs put before a file's tokens. */
#pragma once

#include "core/base/bytes.h"
#include "core/tensor/tensor.h"

/* So many of a file's first bytes tell all that its header says. */
#define HR_TOKEN_HEADER_START 24

typedef struct hr_token_header {
    const char *writer;
    hr_dtype dtype;
    int64_t size, tokens;
} hr_token_header;

/* False unless the bytes start with a known one. */
bool hr_token_header_parse(hr_bytes head, hr_token_header *header);
