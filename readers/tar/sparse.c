#include "readers/tar/sparse.h"

#include "core/base/number.h"

#include <inttypes.h>

/* Of GNU's map: an offset and a size. */
#define ENTRY_BYTES 24

typedef struct expansion {
    hr_bytes stored; /* not placed yet */
    uint8_t *file;
    uint64_t size;
    uint64_t filled; /* the end of the last piece */
} expansion;

static bool place(expansion *job, uint64_t offset, uint64_t size)
{
    if (offset < job->filled || offset > job->size || size > job->size - offset ||
        size > job->stored.size)
        return false;
    memcpy(job->file + offset, job->stored.data, size);
    job->stored = (hr_bytes){job->stored.data + size, job->stored.size - size};
    job->filled = offset + size;
    return true;
}

/* Takes a decimal number and the separator after it, which the last may lack. */
static bool take_number(hr_bytes *text, char separator, uint64_t *number)
{
    const uint8_t *end = memchr(text->data, separator, text->size);
    size_t digits = end ? (size_t)(end - text->data) : text->size, taken = digits + (end != NULL);
    int64_t value;
    if (!hr_parse_int64((const char *)text->data, digits, &value) || value < 0) return false;
    *text = (hr_bytes){text->data + taken, text->size - taken};
    *number = (uint64_t)value;
    return true;
}

/* A map of offsets and sizes in turn. */
static bool place_listed(expansion *job, hr_bytes map, char separator)
{
    for (uint64_t offset, size; map.size;)
        if (!take_number(&map, separator, &offset) || !take_number(&map, separator, &size) ||
            !place(job, offset, size))
            return false;
    return true;
}

static bool place_entries(expansion *job, const uint8_t *entry, const uint8_t *end)
{
    for (uint64_t offset, size; entry < end && entry[0]; entry += ENTRY_BYTES)
        if (!hr_tar_parse_size(entry, &offset) ||
            !hr_tar_parse_size(entry + ENTRY_BYTES / 2, &size) || !place(job, offset, size))
            return false;
    return true;
}

static bool expand_gnu(expansion *job, const uint8_t *header)
{
    const uint8_t *data = job->stored.data;
    bool valid = place_entries(job, header + HR_TAR_MAP, header + HR_TAR_MAP_GOES_ON);
    for (const uint8_t *block = header + HR_TAR_BLOCK; valid && block < data; block += HR_TAR_BLOCK)
        valid = place_entries(job, block, block + HR_TAR_BLOCK_GOES_ON);
    return valid;
}

/* The map fills the first blocks of the content: the number of pieces, then two lines for each. */
static bool expand_from_content(expansion *job)
{
    hr_bytes all = job->stored, rest = all;
    uint64_t count, number;
    if (!take_number(&rest, '\n', &count)) return false;
    const uint8_t *map = rest.data;
    for (uint64_t i = 0; i < 2 * count; i++)
        if (!take_number(&rest, '\n', &number)) return false;
    size_t used = (all.size - rest.size + HR_TAR_BLOCK - 1) / HR_TAR_BLOCK * HR_TAR_BLOCK;
    if (used > all.size) return false;
    job->stored = (hr_bytes){all.data + used, all.size - used};
    return place_listed(job, (hr_bytes){map, (size_t)(rest.data - map)}, '\n');
}

/* Version 0.0 has two records for each piece, 0.1 has one for all, and 1.0 has none. */
static bool expand_pax(expansion *job, hr_bytes pax)
{
    uint64_t offset = 0, number;
    bool valid = true;
    for (hr_bytes record, value; valid && hr_tar_next_pax(&pax, &record);) {
        if (hr_tar_pax_value(record, "GNU.sparse.offset=", &value))
            valid = take_number(&value, '\n', &offset);
        else if (hr_tar_pax_value(record, "GNU.sparse.numbytes=", &value))
            valid = take_number(&value, '\n', &number) && place(job, offset, number);
        else if (hr_tar_pax_value(record, "GNU.sparse.map=", &value))
            valid = place_listed(job, value, ',');
        else if (hr_tar_pax_value(record, "GNU.sparse.major=", &value))
            valid = take_number(&value, '\n', &number) &&
                    (number == 0 || (number == 1 && expand_from_content(job)));
    }
    return valid;
}

static bool find_pax_size(hr_bytes pax, uint64_t *size)
{
    for (hr_bytes record, value; hr_tar_next_pax(&pax, &record);)
        if (hr_tar_pax_value(record, "GNU.sparse.size=", &value) ||
            hr_tar_pax_value(record, "GNU.sparse.realsize=", &value))
            return take_number(&value, '\n', size);
    return false;
}

static hr_status damaged(const hr_tar_member *member, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the sparse member %s has a damaged map",
                   hr_quote(member->name.data, member->name.size).text);
}

hr_status hr_tar_expand(const uint8_t *start, const hr_tar_member *member, int64_t most_bytes,
                        hr_arena *arena, hr_bytes *content, hr_error *err)
{
    const uint8_t *header = start + member->header;
    bool gnu = member->kind == HR_TAR_GNU_SPARSE;
    expansion job = {.stored = {start + member->data, member->size}};
    bool valid = gnu ? hr_tar_parse_size(header + HR_TAR_REAL_SIZE, &job.size)
                     : find_pax_size(member->pax, &job.size);
    if (!valid) return damaged(member, err);
    if (job.size > (uint64_t)most_bytes)
        return hr_fail(err, HR_EDATA,
                       "the sparse member %s has %" PRIu64 " bytes, more than max_record_bytes",
                       hr_quote(member->name.data, member->name.size).text, job.size);
    job.file = hr_arena_calloc(arena, job.size, 1);
    if (!job.file) return hr_no_memory(err);
    valid = gnu ? expand_gnu(&job, header) : expand_pax(&job, member->pax);
    if (!valid || job.stored.size) return damaged(member, err);
    *content = (hr_bytes){job.file, job.size};
    return HR_OK;
}
