#include "io/store/record_index.h"

#include "io/streams/checksum.h"

/* Frozen: these and the structs below are the format of stored record indexes. */
#define MAGIC "HRRECIDX"
#define VERSION 1
/* Marks a detail that is the offset of a reason. */
#define BAD ((uint64_t)1 << 63)
/* A reason is shared with an equal one among so many bytes of the latest. */
#define RECENT_REASONS 4096

enum { OFFSETS, SIZES, DETAILS, COLUMNS };
/* Where the parts of a group lie, after its checksum. */
enum { BASES = 4, WIDTHS = BASES + 8 * COLUMNS, VALUES = WIDTHS + COLUMNS };

typedef struct header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* of the rest of the header */
    hr_index_origin origin;
    uint64_t count, group_bytes, reason_bytes;
    uint32_t reason_checksum, unused;
} header;
_Static_assert(sizeof(header) == 64, "the header has no padding");

static uint32_t header_checksum(const header *head)
{
    return hr_masked_crc32c(&head->origin, sizeof *head - offsetof(header, origin));
}

/* The group's number is part of it, so that a damaged directory shows too. */
static uint32_t group_checksum(const uint8_t *group, size_t size, int64_t number)
{
    return hr_masked_crc32c(group + BASES, size - BASES) ^ (uint32_t)number;
}

/* ---- Building ---- */

static bool start(hr_index_builder *builder)
{
    return builder->content.size || hr_buf_extend(&builder->content, sizeof(header));
}

/* Each column is stored as its least value, and the differences in as few bytes as they need. */
static bool end_group(hr_index_builder *builder)
{
    int64_t number = (builder->count - 1) / HR_INDEX_GROUP;
    size_t rows = (size_t)(builder->count - number * HR_INDEX_GROUP);
    uint64_t offset = builder->content.size - sizeof(header);
    uint8_t *group = hr_buf_room(&builder->content, VALUES + sizeof builder->columns);
    if (!group || !hr_buf_append(&builder->directory, &offset, sizeof offset)) return false;
    size_t size = VALUES;
    for (size_t c = 0; c < COLUMNS; c++) {
        const uint64_t *values = builder->columns[c];
        uint64_t least = UINT64_MAX, most = 0;
        for (size_t i = 0; i < rows; i++) {
            least = HR_MIN(least, values[i]);
            most = HR_MAX(most, values[i]);
        }
        size_t width = most == least ? 0 : 8 - (size_t)__builtin_clzll(most - least) / 8;
        hr_store_le64(group + BASES + 8 * c, least);
        group[WIDTHS + c] = (uint8_t)width;
        for (size_t i = 0; width && i < rows; i++, size += width)
            hr_store_le64(group + size, values[i] - least);
    }
    hr_store_le32(group, group_checksum(group, size, number));
    builder->content.size += size;
    return true;
}

static bool keep_reason(hr_buf *reasons, const char *reason, uint64_t *offset)
{
    size_t size = strlen(reason) + 1, recent = HR_MIN(reasons->size, RECENT_REASONS);
    const uint8_t *equal =
        recent ? memmem(reasons->data + reasons->size - recent, recent, reason, size) : NULL;
    *offset = equal ? (size_t)(equal - reasons->data) : reasons->size;
    return equal || hr_buf_append(reasons, reason, size);
}

bool hr_index_add(hr_index_builder *builder, const hr_index_entry *entry)
{
    uint64_t detail = entry->detail;
    if (entry->reason && !keep_reason(&builder->reasons, entry->reason, &detail)) return false;
    int64_t row = builder->count++ % HR_INDEX_GROUP;
    builder->columns[OFFSETS][row] = (uint64_t)entry->offset;
    builder->columns[SIZES][row] = entry->size;
    builder->columns[DETAILS][row] = entry->reason ? detail | BAD : detail;
    return row + 1 < HR_INDEX_GROUP || (start(builder) && end_group(builder));
}

bool hr_index_finish(hr_index_builder *builder, hr_index_origin origin)
{
    hr_buf *content = &builder->content, *reasons = &builder->reasons;
    if (!start(builder) || (builder->count % HR_INDEX_GROUP && !end_group(builder))) return false;
    header head = {.magic = MAGIC,
                   .version = VERSION,
                   .origin = origin,
                   .count = (uint64_t)builder->count,
                   .group_bytes = content->size - sizeof head,
                   .reason_bytes = reasons->size,
                   .reason_checksum = hr_masked_crc32c(reasons->data, reasons->size)};
    head.checksum = header_checksum(&head);
    memcpy(content->data, &head, sizeof head);
    return hr_buf_set_capacity(content, content->size + builder->directory.size + reasons->size) &&
           hr_buf_append(content, builder->directory.data, builder->directory.size) &&
           hr_buf_append(content, reasons->data, reasons->size);
}

void hr_index_builder_free(hr_index_builder *builder)
{
    hr_buf_free(&builder->content);
    hr_buf_free(&builder->directory);
    hr_buf_free(&builder->reasons);
}

/* ---- Reading ---- */

uint64_t hr_index_stamp(hr_bytes content)
{
    header head = {0};
    if (content.size >= sizeof head) memcpy(&head, content.data, sizeof head);
    return head.origin.stamp;
}

bool hr_index_open(hr_bytes content, hr_index_origin origin, hr_index_view *view)
{
    header head;
    if (content.size < sizeof head || !hr_starts_with(content, MAGIC, sizeof head.magic))
        return false;
    memcpy(&head, content.data, sizeof head);
    if (head.version != VERSION || head.checksum != header_checksum(&head) ||
        head.origin.rules != origin.rules || head.origin.stamp != origin.stamp)
        return false;
    uint64_t left = content.size - sizeof head;
    uint64_t directory_bytes =
        (head.count / HR_INDEX_GROUP + (head.count % HR_INDEX_GROUP > 0)) * 8;
    if (head.group_bytes > left || head.reason_bytes > left - head.group_bytes ||
        directory_bytes != left - head.group_bytes - head.reason_bytes)
        return false;
    const uint8_t *groups = content.data + sizeof head, *directory = groups + head.group_bytes;
    hr_bytes reasons = {directory + directory_bytes, head.reason_bytes};
    *view = (hr_index_view){{groups, head.group_bytes}, reasons, directory, (int64_t)head.count};
    return hr_masked_crc32c(reasons.data, reasons.size) == head.reason_checksum &&
           (!reasons.size || !reasons.data[reasons.size - 1]);
}

typedef struct group_view {
    const uint8_t *start;
    size_t rows;
} group_view;

static group_view group_at(const hr_index_view *view, int64_t number)
{
    uint64_t offset = hr_load_le64(view->directory + 8 * number);
    return (group_view){view->groups.data + HR_MIN(offset, view->groups.size),
                        (size_t)HR_MIN(view->count - number * HR_INDEX_GROUP, HR_INDEX_GROUP)};
}

static bool is_intact(const hr_index_view *view, group_view group, int64_t number)
{
    size_t size = VALUES, room = view->groups.size - (size_t)(group.start - view->groups.data);
    if (size > room) return false;
    for (size_t c = 0; c < COLUMNS; c++) {
        if (group.start[WIDTHS + c] > 8) return false;
        size += group.rows * group.start[WIDTHS + c];
    }
    return size <= room && hr_load_le32(group.start) == group_checksum(group.start, size, number);
}

static uint64_t value_at(group_view group, size_t column, size_t row)
{
    const uint8_t *values = group.start + VALUES;
    for (size_t c = 0; c < column; c++) values += group.rows * group.start[WIDTHS + c];
    size_t width = group.start[WIDTHS + column];
    uint64_t mask = width ? UINT64_MAX >> (64 - 8 * width) : 0;
    return hr_load_le64(group.start + BASES + 8 * column) +
           (hr_load_le64(values + row * width) & mask);
}

bool hr_index_look_up(const hr_index_view *view, int64_t number, hr_index_entry *entry)
{
    group_view group = group_at(view, number / HR_INDEX_GROUP);
    if (!is_intact(view, group, number / HR_INDEX_GROUP)) return false;
    size_t row = (size_t)number % HR_INDEX_GROUP;
    uint64_t offset = value_at(group, OFFSETS, row), size = value_at(group, SIZES, row);
    uint64_t detail = value_at(group, DETAILS, row);
    bool bad = detail & BAD;
    if (offset > INT64_MAX || size > UINT32_MAX || (bad && detail - BAD >= view->reasons.size))
        return false;
    *entry = (hr_index_entry){(int64_t)offset, (uint32_t)size, bad ? 0 : detail,
                              bad ? (const char *)view->reasons.data + (detail - BAD) : NULL};
    return true;
}

bool hr_index_walk_next(hr_index_walk *walk, int64_t *offset, int64_t *size)
{
    if (walk->number >= walk->view->count) return false;
    int64_t number = walk->number / HR_INDEX_GROUP;
    group_view group = group_at(walk->view, number);
    if (walk->number >= walk->checked && !is_intact(walk->view, group, number)) return false;
    walk->checked = number * HR_INDEX_GROUP + (int64_t)group.rows;
    size_t row = (size_t)walk->number % HR_INDEX_GROUP;
    uint64_t start = value_at(group, OFFSETS, row), length = value_at(group, SIZES, row);
    if (start > INT64_MAX - UINT32_MAX || length > UINT32_MAX) return false;
    *offset = (int64_t)start;
    *size = (int64_t)length;
    walk->number++;
    return true;
}

bool hr_index_walk_to(hr_index_walk *walk, int64_t offset)
{
    while (walk->number < walk->view->count) {
        int64_t number = walk->number / HR_INDEX_GROUP, first = number * HR_INDEX_GROUP;
        group_view group = group_at(walk->view, number);
        if (walk->number >= walk->checked && !is_intact(walk->view, group, number)) return false;
        walk->checked = first + (int64_t)group.rows;
        size_t row = (size_t)(walk->number - first);
        if (value_at(group, OFFSETS, group.rows - 1) < (uint64_t)offset) row = group.rows;
        while (row < group.rows && value_at(group, OFFSETS, row) < (uint64_t)offset) row++;
        walk->number = first + (int64_t)row;
        if (row < group.rows) break;
    }
    return true;
}
