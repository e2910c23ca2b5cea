#include "readers/tar/framing.h"

#include "core/base/span.h"
#include "readers/tar/tar.h"
#include "readers/tar/walk.h"

/* Frozen: where blocks start depends on it. The search for the next sample gives up after so many
 * members, which bounds its cost. */
#define MOST_MEMBERS 1024
#define GAP_READ_BYTES ((int64_t)16 << 10)

static bool starts_with_header(hr_bytes head)
{
    return head.size >= HR_TAR_BLOCK && hr_tar_is_header(head.data);
}

static size_t find(const hr_framed *source, hr_bytes bytes, int64_t offset)
{
    (void)source;
    size_t at = (size_t)-offset % HR_TAR_BLOCK;
    for (; at + HR_TAR_BLOCK <= bytes.size; at += HR_TAR_BLOCK)
        if (hr_tar_is_header(bytes.data + at)) return at;
    return bytes.size;
}

static bool has_key(const hr_framed *source, hr_tar_member *member)
{
    return hr_tar_takes((const hr_tar *)source, member);
}

/* The anchor's own name may stand in a header before it, and the next member may be the middle of a
 * sample. So the first sure start is the change of key after that. */
static hr_status settle(const hr_framed *source, hr_file_window *window, int64_t *start,
                        hr_error *err)
{
    int64_t size = hr_file_size(window->file);
    hr_buf key = {0};
    hr_status rc = HR_OK;
    window->read_bytes = 4 * HR_TAR_BLOCK;
    for (int count = 0; count < MOST_MEMBERS && *start < size && !rc; count++) {
        hr_tar_member member;
        hr_tar_result result = HR_TAR_CORRUPT;
        rc = hr_tar_read_at(window, *start, &member, &result, err);
        if (result == HR_TAR_SHORT) *start = size;
        if (rc || result == HR_TAR_SHORT || result == HR_TAR_CORRUPT) break;
        if (count && has_key(source, &member)) {
            if (key.size && !hr_bytes_equal(member.key, (hr_bytes){key.data, key.size})) break;
            if (!key.size && !hr_buf_append(&key, member.key.data, member.key.size))
                rc = hr_no_memory(err);
        }
        *start = HR_MIN(*start + (int64_t)member.end, size);
    }
    hr_buf_free(&key);
    return rc;
}

/* The length of the sample that starts with `first`, or 0 if that takes `*needed` bytes to tell. */
static size_t sample_length(const hr_framed *source, const hr_extent *extent, hr_bytes rest,
                            const hr_tar_member *first, hr_block *block, uint64_t *needed)
{
    size_t length = first->end;
    for (size_t at = length; at < rest.size || !extent->closed || extent->ends_file;) {
        hr_tar_member next;
        hr_tar_result result =
            hr_tar_parse((hr_bytes){rest.data + at, rest.size - at}, true, &next);
        if (result == HR_TAR_ZEROS || result == HR_TAR_CORRUPT) break;
        bool keyed = has_key(source, &next);
        if (keyed && next.kind != HR_TAR_FILE) hr_framed_correct(source, block);
        if (keyed && !hr_bytes_equal(next.key, first->key)) break;
        *needed = at + next.end + HR_TAR_BLOCK;
        if (result == HR_TAR_SHORT || next.end > rest.size - at) return 0;
        at += next.end;
        if (keyed) length = at;
    }
    return length;
}

static hr_status split(const hr_framed *source, hr_extent *extent, hr_block *block, hr_error *err)
{
    hr_status rc = HR_OK;
    /* A file that ends without a block of zeros has lost members. */
    while (!rc && !extent->lost && (extent->used < extent->size || extent->ends_file)) {
        hr_bytes rest = {extent->data + extent->used, extent->size - extent->used};
        int64_t offset = extent->offset + (int64_t)extent->used;
        hr_tar_member first;
        hr_tar_result result = hr_tar_parse(rest, true, &first);
        if (result == HR_TAR_CORRUPT) {
            rc = hr_block_reject(block, offset, err, "no valid tar header starts here");
            hr_extent_recover(extent, source, extent->used + 1);
        } else if (result == HR_TAR_ZEROS && rest.size < 2 * HR_TAR_BLOCK) {
            /* A stream keeps it, to see it again at its end. */
            if (extent->closed) extent->used = extent->size;
            break;
        } else if (result == HR_TAR_SHORT || first.end > rest.size) {
            return hr_extent_unfinished(extent, source, first.end + HR_TAR_BLOCK, block, err);
        } else if (!has_key(source, &first)) {
            extent->used += first.end;
        } else {
            uint64_t needed = 0;
            if (first.kind != HR_TAR_FILE) hr_framed_correct(source, block);
            size_t length = sample_length(source, extent, rest, &first, block, &needed);
            if (!length) return hr_extent_unfinished(extent, source, needed, block, err);
            /* Such as latest.jpg. No option has a say, since all share one index. */
            bool is_lone_link = first.kind == HR_TAR_SYMBOLIC_LINK && length == first.end;
            const hr_tar *tar = (const hr_tar *)source;
            if (is_lone_link && tar->random_access != HR_TAR_TRUE)
                hr_tar_note_passed_link(tar, block->file, first.name, true);
            if (!is_lone_link && !hr_block_add(block, rest.data, length, offset))
                rc = hr_no_memory(err);
            extent->used += length;
        }
    }
    return rc;
}

/* Only headers have checksums. */
static hr_status fetch(const hr_framed *source, int64_t file, const hr_index_entry *entry,
                       hr_arena *arena, hr_bytes *record, hr_error *err)
{
    hr_status rc =
        hr_input_fetch(&source->inputs.items[file], entry->offset, entry->size, arena, record, err);
    hr_tar_member member;
    for (size_t at = 0; !rc && at < record->size; at += member.end) {
        hr_bytes rest = {record->data + at, record->size - at};
        if (hr_tar_parse(rest, true, &member) != HR_TAR_MEMBER)
            return hr_fail(err, HR_EDATA, "a member has no valid tar header");
        if (member.end > rest.size) return hr_index_outdated(err);
        if (member.kind == HR_TAR_PAX_SPARSE && source->files[file].has_unmarked_index &&
            !source->rules)
            hr_note(source->source.corrections->notes,
                    "%s: the first release indexed it, and may have parted a sparse member from "
                    "its sample; run `headrace index` on it",
                    source->inputs.items[file].path);
    }
    return rc;
}

/* The first release passed over links and GNU's sparse files. */
static hr_status gap_has_records(const hr_framed *source, hr_file_window *window, hr_byte_range gap,
                                 bool *found, hr_error *err)
{
    /* An archive ends with two blocks of zeros. */
    if (gap.end == hr_file_size(window->file)) gap.end -= 2 * HR_TAR_BLOCK;
    window->read_bytes = (size_t)HR_MIN(HR_MAX(gap.end - gap.begin, 0), GAP_READ_BYTES);
    for (int64_t at = gap.begin; at < gap.end && !*found;) {
        hr_tar_member member;
        hr_tar_result result;
        hr_status rc = hr_tar_read_at(window, at, &member, &result, err);
        if (rc || result == HR_TAR_SHORT || result == HR_TAR_CORRUPT) return rc;
        *found = has_key(source, &member) && member.kind != HR_TAR_FILE;
        at += (int64_t)member.end;
    }
    return HR_OK;
}

/* A detail tells where the last header of the last two members lies, each as one more than its
 * block's number in the record. A sample of one member has 0 for the earlier. */
#define DETAIL_BITS 24

static uint64_t detail(hr_bytes record)
{
    uint64_t last = 0, earlier = 0;
    hr_tar_member member;
    for (size_t at = 0; at < record.size; at += member.end) {
        hr_tar_parse((hr_bytes){record.data + at, record.size - at}, false, &member);
        earlier = last;
        last = (at + member.header) / HR_TAR_BLOCK + 1;
    }
    return earlier << DETAIL_BITS | last;
}

static bool has_anchor(const hr_index_entry *entry, uint64_t header, int64_t from)
{
    return header && entry->offset + (int64_t)(header - 1) * HR_TAR_BLOCK >= from;
}

static int64_t settle_by_index(const hr_index_view *view, int64_t next, int64_t from)
{
    hr_index_entry near[4] = {0}; /* from the record before `next` */
    if (!next) return -1;
    for (int64_t i = 0; i < HR_MIN(view->count - next + 1, 4); i++) {
        if (!hr_index_look_up(view, next - 1 + i, &near[i]) || !near[i].detail) return -1;
        /* The index knows nothing of members between samples. */
        if (i && near[i].offset != near[i - 1].offset + near[i - 1].size) return -1;
    }
    if (next >= view->count || has_anchor(near, near[0].detail >> DETAIL_BITS, from)) return next;
    bool next_gives_key = has_anchor(near, near[0].detail % (1 << DETAIL_BITS), from) ||
                          near[1].detail >> DETAIL_BITS;
    return HR_MIN(next + (next_gives_key ? 1 : 2), view->count);
}

const hr_framing hr_tar_framing = {.name = "tar",
                                   .correction = HR_CORRECTS_LINKS,
                                   .anchor_size = HR_TAR_BLOCK,
                                   .is_plain = starts_with_header,
                                   .prepare = hr_tar_survey,
                                   .find = find,
                                   .settle = settle,
                                   .split = split,
                                   .fetch = fetch,
                                   .detail = detail,
                                   .settle_by_index = settle_by_index,
                                   .gap_has_records = gap_has_records};
