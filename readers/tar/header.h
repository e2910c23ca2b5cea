/* The headers of tar's members, and WebDataset's reading of their names. */
#pragma once

#include "core/base/bytes.h"

#define HR_TAR_BLOCK 512

/* Where the fields of a header lie. */
enum {
    HR_TAR_NAME_BYTES = 100,
    HR_TAR_MODE = 100,
    HR_TAR_SIZE = 124,
    HR_TAR_CHECKSUM = 148,
    HR_TAR_TYPE = 156,
    HR_TAR_MAGIC = 257,
    HR_TAR_PREFIX = 345,
    HR_TAR_PREFIX_BYTES = 155
};

typedef enum hr_tar_result {
    HR_TAR_MEMBER,
    HR_TAR_ZEROS, /* a block of them, as at the end of an archive */
    HR_TAR_SHORT, /* the headers go on to `data` at least */
    HR_TAR_CORRUPT
} hr_tar_result;

/* It points into itself, so it cannot be copied. */
typedef struct hr_tar_member {
    uint64_t data, size, end; /* from its first header; the end includes padding */
    /* The name before and after its first dot past the last slash. The key is empty if the member
     * belongs to no sample. */
    hr_bytes key, extension;
    uint8_t joined[HR_TAR_PREFIX_BYTES + 1 + HR_TAR_NAME_BYTES];
} hr_tar_member;

/* The sum that a header's checksum field should hold. */
uint32_t hr_tar_checksum(const uint8_t *header);
bool hr_tar_is_header(const uint8_t *block);
/* Reads the headers of the member that `bytes` start with. Checksums count only with `verify`. */
hr_tar_result hr_tar_parse(hr_bytes bytes, bool verify, hr_tar_member *member);
