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
    HR_TAR_LINK = 157,
    HR_TAR_MAGIC = 257,
    HR_TAR_PREFIX = 345,
    HR_TAR_PREFIX_BYTES = 155,
    /* GNU's map of a sparse file starts in its header, and may go on in blocks after that. */
    HR_TAR_MAP = 386,
    HR_TAR_MAP_GOES_ON = 482,
    HR_TAR_REAL_SIZE = 483,
    HR_TAR_BLOCK_GOES_ON = 504
};

typedef enum hr_tar_result {
    HR_TAR_MEMBER,
    HR_TAR_ZEROS, /* a block of them, as at the end of an archive */
    HR_TAR_SHORT, /* the headers go on to `data` at least */
    HR_TAR_CORRUPT
} hr_tar_result;

typedef enum hr_tar_kind {
    HR_TAR_FILE,
    HR_TAR_GNU_SPARSE,
    HR_TAR_PAX_SPARSE,
    HR_TAR_HARD_LINK,
    HR_TAR_SYMBOLIC_LINK,
    HR_TAR_OTHER /* such as a folder, which has no name here */
} hr_tar_kind;

/* It points into itself, so it cannot be copied. */
typedef struct hr_tar_member {
    uint64_t header;          /* its last, from its first */
    uint64_t data, size, end; /* likewise; the end includes padding */
    hr_tar_kind kind;
    hr_bytes name;
    hr_bytes plain_name; /* for programs that know no sparse files */
    hr_bytes link;       /* what a link names */
    hr_bytes pax;        /* the records of its pax header */
    /* The name before and after its first dot past the last slash. The key is empty if the member
     * belongs to no sample. */
    hr_bytes key, extension;
    uint8_t joined[HR_TAR_PREFIX_BYTES + 1 + HR_TAR_NAME_BYTES];
} hr_tar_member;

static inline bool hr_tar_is_link(hr_tar_kind kind)
{
    return kind == HR_TAR_HARD_LINK || kind == HR_TAR_SYMBOLIC_LINK;
}

/* Makes it what the first release saw: no part of a sample if it is a link or GNU's sparse file,
 * and pax's sparse file as it is stored. */
void hr_tar_make_plain(hr_tar_member *member);

/* A header's field of 12 bytes. */
bool hr_tar_parse_size(const uint8_t *field, uint64_t *size);
/* Takes a record, "KEY=VALUE", off a pax header. False at its end, and at damage. */
bool hr_tar_next_pax(hr_bytes *text, hr_bytes *record);
/* Whether the record starts with `key`, which ends in "=". If so, it sets the value. */
bool hr_tar_pax_value(hr_bytes record, const char *key, hr_bytes *value);
/* The sum that a header's checksum field should hold. */
uint32_t hr_tar_checksum(const uint8_t *header);
bool hr_tar_is_header(const uint8_t *block);
/* Reads the headers of the member that `bytes` start with. Checksums count only with `verify`. */
hr_tar_result hr_tar_parse(hr_bytes bytes, bool verify, hr_tar_member *member);
