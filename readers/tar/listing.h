/* All members of one plain tar, so that they can be read in any order and links can be followed. */
#pragma once

#include "core/base/string_table.h"
#include "readers/common/inputs.h"
#include "readers/tar/header.h"

typedef struct hr_tar_entry {
    int64_t offset, length; /* with its headers */
    const char *name;       /* as stored; NULL where the file is damaged */
    const char *problem;    /* NULL unless it is */
    uint32_t key_size;      /* of the name's start */
    hr_tar_kind kind;
    const char *link; /* the name that a link leads to, from the archive's top */
    int64_t target;   /* the entry with its content, or -1 if the archive has none */
} hr_tar_entry;

/* Zeroed is empty. */
typedef struct hr_tar_listing {
    hr_buf entries; /* by offset */
    hr_arena arena;
    bool complete;
} hr_tar_listing;

hr_status hr_tar_list(const hr_input *input, hr_tar_listing *listing, hr_error *err);
void hr_tar_listing_free(hr_tar_listing *listing);
/* The entry at that offset, or NULL. */
const hr_tar_entry *hr_tar_entry_at(const hr_tar_listing *listing, int64_t offset);

static inline hr_tar_entry *hr_tar_entries(const hr_tar_listing *listing)
{
    return HR_BUF_ITEMS(listing->entries, hr_tar_entry);
}

static inline size_t hr_tar_entry_count(const hr_tar_listing *listing)
{
    return HR_BUF_COUNT(listing->entries, hr_tar_entry);
}
