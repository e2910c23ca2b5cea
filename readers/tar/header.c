#include "readers/tar/header.h"

#include "core/base/error.h"
#include "core/base/number.h"

/* Of all the headers of one member. */
#define LONGEST_HEADERS ((uint64_t)1 << 20)
#define LARGEST_SIZE ((uint64_t)1 << 60)

/* What extended headers say of the member after them. */
typedef struct overrides {
    hr_bytes name, link;
    hr_bytes sparse_name; /* the other name of a sparse file is made up */
    bool sparse;
    int64_t size; /* -1 if they do not */
} overrides;

static bool parse_octal(const uint8_t *field, size_t length, uint64_t *value)
{
    size_t at = 0;
    while (at < length && field[at] == ' ') at++;
    for (*value = 0; at < length && (field[at] & 0xF8) == '0'; at++)
        *value = *value * 8 + (field[at] & 7);
    return at == length || !field[at] || field[at] == ' ';
}

/* GNU tar writes sizes from 8 GiB in binary. */
bool hr_tar_parse_size(const uint8_t *field, uint64_t *size)
{
    if (field[0] != 0x80) return parse_octal(field, 12, size);
    *size = hr_load_be64(field + 4);
    return *size <= LARGEST_SIZE;
}

uint32_t hr_tar_checksum(const uint8_t *header)
{
    uint32_t sum = 8 * ' ';
    for (int i = 0; i < HR_TAR_BLOCK; i++) sum += header[i];
    for (int i = 0; i < 8; i++) sum -= header[HR_TAR_CHECKSUM + i];
    return sum;
}

bool hr_tar_is_header(const uint8_t *block)
{
    uint64_t stated;
    return parse_octal(block + HR_TAR_CHECKSUM, 8, &stated) && stated &&
           stated == hr_tar_checksum(block);
}

static hr_bytes string_in(const uint8_t *field, size_t length)
{
    return (hr_bytes){field, strnlen((const char *)field, length)};
}

/* Each is stored as "LENGTH KEY=VALUE\n". */
bool hr_tar_next_pax(hr_bytes *text, hr_bytes *record)
{
    const uint8_t *space = text->size ? memchr(text->data, ' ', text->size) : NULL;
    int64_t length, digits = space ? space - text->data : 0;
    if (!space || !hr_parse_int64((const char *)text->data, (size_t)digits, &length) ||
        length < digits + 2 || (size_t)length > text->size)
        return false;
    *record = (hr_bytes){space + 1, (size_t)(length - digits - 2)};
    *text = (hr_bytes){text->data + length, text->size - (size_t)length};
    return true;
}

bool hr_tar_pax_value(hr_bytes record, const char *key, hr_bytes *value)
{
    size_t length = strlen(key);
    if (!hr_starts_with(record, key, length)) return false;
    *value = (hr_bytes){record.data + length, record.size - length};
    return true;
}

static bool parse_pax(hr_bytes text, overrides *into)
{
    for (hr_bytes record, size; hr_tar_next_pax(&text, &record);) {
        hr_tar_pax_value(record, "path=", &into->name);
        hr_tar_pax_value(record, "linkpath=", &into->link);
        hr_tar_pax_value(record, "GNU.sparse.name=", &into->sparse_name);
        into->sparse |= hr_starts_with(record, "GNU.sparse.", 11);
        if (hr_tar_pax_value(record, "size=", &size) &&
            (!hr_parse_int64((const char *)size.data, size.size, &into->size) ||
             (uint64_t)into->size > LARGEST_SIZE))
            return false;
    }
    return !text.size || !text.data[0];
}

static hr_bytes own_name(const uint8_t *header, uint8_t *joined)
{
    hr_bytes name = string_in(header, HR_TAR_NAME_BYTES);
    if (!header[HR_TAR_PREFIX] || memcmp(header + HR_TAR_MAGIC, "ustar", 6) != 0) return name;
    hr_bytes prefix = string_in(header + HR_TAR_PREFIX, HR_TAR_PREFIX_BYTES);
    memcpy(joined, prefix.data, prefix.size);
    joined[prefix.size] = '/';
    memcpy(joined + prefix.size + 1, name.data, name.size);
    return (hr_bytes){joined, prefix.size + 1 + name.size};
}

static void part_name(hr_bytes name, hr_tar_member *member)
{
    const uint8_t *end = name.data + name.size, *slash = memchr(name.data, '/', name.size);
    size_t first = slash ? (size_t)(slash - name.data) : name.size;
    if (first >= 4 && hr_starts_with(name, "__", 2) && !memcmp(name.data + first - 2, "__", 2))
        return;
    const uint8_t *last_slash = slash ? memrchr(name.data, '/', name.size) : NULL;
    const uint8_t *base = last_slash ? last_slash + 1 : name.data;
    const uint8_t *dot = memchr(base, '.', (size_t)(end - base));
    /* Hidden files are litter, such as the "._a.jpg" that macOS adds beside each file. */
    if (!dot || dot == base) return;
    member->key = (hr_bytes){name.data, (size_t)(dot - name.data)};
    member->extension = (hr_bytes){dot + 1, (size_t)(end - dot - 1)};
}

static uint64_t padded(uint64_t size)
{
    return (size + HR_TAR_BLOCK - 1) / HR_TAR_BLOCK * HR_TAR_BLOCK;
}

static hr_tar_kind kind_of(uint8_t type, bool sparse)
{
    if (!type || type == '0' || type == '7') return sparse ? HR_TAR_PAX_SPARSE : HR_TAR_FILE;
    if (type == '1') return HR_TAR_HARD_LINK;
    if (type == '2') return HR_TAR_SYMBOLIC_LINK;
    return type == 'S' ? HR_TAR_GNU_SPARSE : HR_TAR_OTHER;
}

/* Takes in a member's last header, which ends at its `data`. */
static hr_tar_result finish(hr_bytes bytes, const overrides *given, hr_tar_member *member)
{
    member->header = member->data - HR_TAR_BLOCK;
    const uint8_t *header = bytes.data + member->header;
    uint8_t type = header[HR_TAR_TYPE];
    for (bool more = type == 'S' && header[HR_TAR_MAP_GOES_ON]; more;) {
        member->end = member->data += HR_TAR_BLOCK;
        if (member->data > LONGEST_HEADERS) return HR_TAR_CORRUPT;
        if (member->data > bytes.size) return HR_TAR_SHORT;
        more = bytes.data[member->data - HR_TAR_BLOCK + HR_TAR_BLOCK_GOES_ON];
    }
    if (given->size >= 0) member->size = (uint64_t)given->size;
    if (type >= '1' && type <= '6') member->size = 0; /* links, devices and folders */
    member->end += padded(member->size);
    member->kind = kind_of(type, given->sparse);
    if (member->kind == HR_TAR_OTHER) return HR_TAR_MEMBER;
    member->plain_name = given->name.data ? given->name : own_name(header, member->joined);
    member->name = given->sparse_name.data ? given->sparse_name : member->plain_name;
    if (hr_tar_is_link(member->kind))
        member->link =
            given->link.data ? given->link : string_in(header + HR_TAR_LINK, HR_TAR_NAME_BYTES);
    part_name(member->name, member);
    return HR_TAR_MEMBER;
}

void hr_tar_make_plain(hr_tar_member *member)
{
    member->key = (hr_bytes){0};
    if (member->kind != HR_TAR_PAX_SPARSE) return;
    member->kind = HR_TAR_FILE;
    member->name = member->plain_name;
    part_name(member->name, member);
}

hr_tar_result hr_tar_parse(hr_bytes bytes, bool verify, hr_tar_member *member)
{
    static const uint8_t zeros[HR_TAR_BLOCK];
    overrides given = {.size = -1};
    member->key = (hr_bytes){0};
    member->extension = (hr_bytes){0};
    for (uint64_t at = 0; at <= LONGEST_HEADERS; at = member->end) {
        member->data = at + HR_TAR_BLOCK;
        member->end = member->data;
        if (member->data > bytes.size) return HR_TAR_SHORT;
        const uint8_t *header = bytes.data + at;
        if (!at && !header[0] && memcmp(header, zeros, sizeof zeros) == 0) return HR_TAR_ZEROS;
        if ((verify && !hr_tar_is_header(header)) ||
            !hr_tar_parse_size(header + HR_TAR_SIZE, &member->size))
            break;
        uint8_t type = header[HR_TAR_TYPE];
        bool pax = type == 'x' || type == 'X';
        if (!pax && type != 'L' && type != 'K') return finish(bytes, &given, member);
        hr_bytes content = {header + HR_TAR_BLOCK, member->size};
        member->data = (member->end += padded(member->size)) + HR_TAR_BLOCK;
        if (member->end > LONGEST_HEADERS) break;
        if (member->data > bytes.size) return HR_TAR_SHORT;
        if (pax && !parse_pax(content, &given)) break;
        if (pax) member->pax = content;
        if (type == 'K') given.link = string_in(content.data, content.size);
        if (type == 'L') given.name = string_in(content.data, content.size);
    }
    return HR_TAR_CORRUPT;
}
