/* The central directory of a zip archive, with its zip64 records. Nothing in it is trusted. */
#pragma once

#include "readers/common/inputs.h"

#define HR_ZIP_LOCAL_MAGIC "PK\x03\x04"
#define HR_ZIP_LOCAL_BYTES 30
/* In UTF-8. */
#define HR_ZIP_LONGEST_NAME 4000

typedef struct hr_zip_member {
    const char *name;    /* with a slash before it, and between its parts */
    int64_t offset, end; /* of its local header, and of whatever follows its data */
    int64_t stored_size, size;
    uint32_t crc;
    /* Of its name as stored, which the local header repeats. 0 unless that is ASCII, since writers
     * differ in how they encode the two. */
    uint32_t name_hash;
    uint16_t method;
    bool is_encrypted, is_link;
} hr_zip_member;

/* Zeroed is empty. */
typedef struct hr_zip_directory {
    hr_buf members; /* the files, by name in bytewise order; of those with one name, the last */
    hr_buf names;
    bool has_guessed_names; /* some are not UTF-8, and no encoding was given */
} hr_zip_directory;

/* `encoding` is that of names which the archive does not mark as UTF-8, or NULL. HR_EDATA has the
 * cause alone. The caller frees the directory, also after a failure. */
hr_status hr_zip_directory_read(const hr_input *input, const char *encoding,
                                hr_zip_directory *directory, hr_error *err);
void hr_zip_directory_free(hr_zip_directory *directory);

static inline size_t hr_zip_count(const hr_zip_directory *directory)
{
    return HR_BUF_COUNT(directory->members, hr_zip_member);
}

static inline hr_zip_member *hr_zip_members(const hr_zip_directory *directory)
{
    return HR_BUF_ITEMS(directory->members, hr_zip_member);
}

/* Puts the members in the order in which they were written. */
void hr_zip_sort_by_offset(hr_zip_directory *directory);

/* Never 0. Slashes and backslashes count alike, since some writers mix them. */
uint32_t hr_zip_name_hash(hr_bytes name);
/* The name of the first member, from an archive's first bytes. Empty for another kind of file. */
hr_bytes hr_zip_first_name(hr_bytes head);
bool hr_zip_name_ends_in(hr_bytes name, const char *end);
