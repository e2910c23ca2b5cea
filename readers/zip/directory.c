#include "readers/zip/directory.h"

#include "core/base/span.h"
#include "core/media/unread.h"
#include "io/streams/checksum.h"
#include "io/text/encoding.h"
#include "io/text/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#define END_MAGIC "PK\x05\x06"
#define END_BYTES 22
#define LOCATOR_MAGIC "PK\x06\x07"
#define LOCATOR_BYTES 20
#define END64_MAGIC "PK\x06\x06"
#define END64_BYTES 56
#define ENTRY_MAGIC "PK\x01\x02"
#define ENTRY_BYTES 46

enum { FLAG_ENCRYPTED = 1 << 0, FLAG_UTF8 = 1 << 11 };
enum { EXTRA_ZIP64 = 0x0001, EXTRA_UNICODE_PATH = 0x7075 };
enum { HOST_DOS = 0, HOST_UNIX = 3 };

#define WINDOW_BYTES ((size_t)4 << 20)

typedef struct reading {
    hr_file_window window;
    const char *encoding;
    hr_zip_directory *directory;
    int64_t start, end; /* of the directory */
    int64_t shift;      /* of all offsets, by bytes that were put before the archive */
} reading;

static hr_status damaged(const char *how, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the zip archive's directory %s", how);
}

/* ---- Finding the directory ---- */

/* A comment of up to 64 KiB follows the end record, and may itself hold that record's magic. So the
 * last record whose comment reaches the file's end wins, and otherwise the last of all. */
static const uint8_t *find_end_record(hr_bytes tail)
{
    const uint8_t *last = NULL;
    for (size_t end = tail.size; end >= END_BYTES; end--) {
        const uint8_t *record = tail.data + end - END_BYTES;
        if (memcmp(record, END_MAGIC, 4) != 0) continue;
        if (end + hr_load_le16(record + 20) == tail.size) return record;
        if (!last) last = record;
    }
    return last;
}

static hr_status explain_missing_end(reading *job, hr_error *err)
{
    hr_bytes head;
    hr_status rc = hr_file_window_read(&job->window, 0, HR_HEAD_BYTES, &head, err);
    if (rc) return rc;
    if (hr_starts_with(head, HR_ZIP_LOCAL_MAGIC, 4))
        return damaged("is missing, so the file is cut off or only a part", err);
    const char *advice = hr_unread_advice(head);
    return hr_fail(err, HR_EDATA, "%s", advice ? advice : "is no zip archive");
}

static hr_status find_directory(reading *job, hr_error *err)
{
    int64_t file_size = hr_file_size(job->window.file);
    size_t size = (size_t)HR_MIN(file_size, END64_BYTES + LOCATOR_BYTES + END_BYTES + UINT16_MAX);
    int64_t tail_at = file_size - (int64_t)size;
    hr_bytes tail;
    hr_status rc = hr_file_window_read(&job->window, tail_at, size, &tail, err);
    if (rc) return rc;
    const uint8_t *record = find_end_record(tail);
    if (!record) return explain_missing_end(job, err);
    bool is_split = hr_load_le16(record + 4);
    uint64_t bytes = hr_load_le32(record + 12), offset = hr_load_le32(record + 16);
    if (record - tail.data >= END64_BYTES + LOCATOR_BYTES &&
        memcmp(record - LOCATOR_BYTES, LOCATOR_MAGIC, 4) == 0 &&
        memcmp(record - LOCATOR_BYTES - END64_BYTES, END64_MAGIC, 4) == 0) {
        record -= LOCATOR_BYTES + END64_BYTES;
        is_split = hr_load_le32(record + 16);
        bytes = hr_load_le64(record + 40);
        offset = hr_load_le64(record + 48);
    }
    if (is_split)
        return hr_fail(err, HR_EDATA,
                       "is a part of a split zip archive; join them with `zip -s 0 --out`");
    job->end = tail_at + (record - tail.data);
    if (bytes > (uint64_t)job->end || offset > (uint64_t)job->end - bytes)
        return damaged("lies outside the file", err);
    job->start = job->end - (int64_t)bytes;
    job->shift = job->start - (int64_t)offset;
    return HR_OK;
}

/* ---- Its entries ---- */

/* Empty if there is none. */
static hr_bytes extra_field(hr_bytes extras, uint16_t id)
{
    for (size_t at = 0, size; at + 4 <= extras.size; at += 4 + size) {
        size = HR_MIN(hr_load_le16(extras.data + at + 2), extras.size - at - 4);
        if (hr_load_le16(extras.data + at) == id) return (hr_bytes){extras.data + at + 4, size};
    }
    return (hr_bytes){extras.data, 0};
}

/* A number that is too large for the entry is the next of its zip64 field. */
static uint64_t widen(uint32_t narrow, hr_bytes *zip64)
{
    if (narrow != UINT32_MAX || zip64->size < 8) return narrow;
    *zip64 = (hr_bytes){zip64->data + 8, zip64->size - 8};
    return hr_load_le64(zip64->data - 8);
}

static bool is_utf8(hr_bytes name)
{
    return !hr_is_other_than_utf8(name) && hr_utf8_valid_size(name) == name.size;
}

/* macOS and Info-ZIP write UTF-8 without saying so. Otherwise the format's default is DOS's. */
static hr_bytes decode_name(reading *job, const uint8_t *entry, hr_bytes name, hr_bytes extras,
                            uint8_t *room, size_t room_size)
{
    if (hr_load_le16(entry + 8) & FLAG_UTF8) return name;
    hr_bytes unicode = extra_field(extras, EXTRA_UNICODE_PATH);
    if (unicode.size > 5 && hr_load_le32(unicode.data + 1) == hr_crc32(name.data, name.size))
        return (hr_bytes){unicode.data + 5, unicode.size - 5};
    if (job->encoding ? hr_ascii_size(name) == name.size : is_utf8(name)) return name;
    job->directory->has_guessed_names |= !job->encoding;
    hr_bytes text = hr_text_decode(name, job->encoding ? job->encoding : "CP437", room, room_size);
    return text.size ? text : name;
}

/* Appends it with a slash before each part but "." and "..", and a NUL. A folder's keeps the slash
 * at its end. False when out of memory. */
static bool add_name(hr_buf *names, hr_bytes name, bool has_backslashes)
{
    char *first = hr_buf_room(names, name.size + 2), *to = first;
    if (!to) return false;
    name.size = strnlen((const char *)name.data, name.size);
    for (size_t start = 0, end = 0; start <= name.size; start = ++end) {
        while (end < name.size && name.data[end] != '/' &&
               !(has_backslashes && name.data[end] == '\\'))
            end++;
        size_t size = end - start;
        if (end < name.size && size <= 2 && memcmp(name.data + start, "..", size) == 0) continue;
        *to++ = '/';
        to = mempcpy(to, name.data + start, size);
    }
    *to++ = '\0';
    names->size += (size_t)(to - first);
    return true;
}

uint32_t hr_zip_name_hash(hr_bytes name)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < name.size; i++)
        hash = hash * 257 + (name.data[i] == '\\' ? '/' : name.data[i]);
    return hash ? hash : 1;
}

/* `entry` is whole. The member gets its name later, since the names may still move. */
static hr_status add_member(reading *job, const uint8_t *entry, hr_error *err)
{
    hr_bytes name = {entry + ENTRY_BYTES, hr_load_le16(entry + 28)};
    hr_bytes extras = {name.data + name.size, hr_load_le16(entry + 30)};
    hr_bytes zip64 = extra_field(extras, EXTRA_ZIP64);
    uint64_t size = widen(hr_load_le32(entry + 24), &zip64);
    uint64_t stored_size = widen(hr_load_le32(entry + 20), &zip64);
    uint64_t offset = widen(hr_load_le32(entry + 42), &zip64);
    uint32_t name_hash = hr_ascii_size(name) == name.size ? hr_zip_name_hash(name) : 0;
    uint8_t room[HR_ZIP_LONGEST_NAME + 8];
    name = decode_name(job, entry, name, extras, room, sizeof room);
    if (name.size > HR_ZIP_LONGEST_NAME)
        return hr_fail(err, HR_EDATA, "the name %s is longer than %d bytes",
                       hr_quote(name.data, name.size).text, HR_ZIP_LONGEST_NAME);
    if (offset > (uint64_t)(job->start - job->shift) || stored_size > (uint64_t)job->start ||
        size > INT64_MAX)
        return hr_fail(err, HR_EDATA, "the member %s lies outside the archive",
                       hr_quote(name.data, name.size).text);
    uint8_t host = entry[5];
    hr_zip_member member = {.offset = (int64_t)offset + job->shift,
                            .stored_size = (int64_t)stored_size,
                            .size = (int64_t)size,
                            .crc = hr_load_le32(entry + 16),
                            .name_hash = name_hash,
                            .method = hr_load_le16(entry + 10),
                            .is_encrypted = hr_load_le16(entry + 8) & FLAG_ENCRYPTED,
                            .is_link = host == HOST_UNIX && S_ISLNK(hr_load_le16(entry + 40))};
    bool added = add_name(&job->directory->names, name, host != HOST_UNIX) &&
                 hr_buf_append(&job->directory->members, &member, sizeof member);
    return added ? HR_OK : hr_no_memory(err);
}

/* The count in the end record is not used: without zip64, writers let it overflow. */
static hr_status read_entries(reading *job, hr_error *err)
{
    job->window.read_bytes = WINDOW_BYTES;
    hr_status rc = HR_OK;
    for (int64_t at = job->start, size = 0; at < job->end && !rc; at += size) {
        hr_bytes entry;
        if (job->end - at < ENTRY_BYTES) return damaged("is cut off", err);
        rc = hr_file_window_read(&job->window, at, ENTRY_BYTES, &entry, err);
        if (rc) return rc;
        if (!hr_starts_with(entry, ENTRY_MAGIC, 4)) return damaged("is corrupt or encrypted", err);
        size = ENTRY_BYTES + hr_load_le16(entry.data + 28) + hr_load_le16(entry.data + 30) +
               hr_load_le16(entry.data + 32);
        if (job->end - at < size) return damaged("is cut off", err);
        rc = hr_file_window_read(&job->window, at, (size_t)size, &entry, err);
        if (!rc) rc = add_member(job, entry.data, err);
    }
    const char *name = (char *)job->directory->names.data;
    for (size_t i = 0; !rc && i < hr_zip_count(job->directory); i++, name += strlen(name) + 1)
        hr_zip_members(job->directory)[i].name = name;
    return rc;
}

/* ---- Putting them in order ---- */

static int by_offset(const void *first, const void *second)
{
    const hr_zip_member *a = first, *b = second;
    if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
    return (a->name > b->name) - (a->name < b->name);
}

/* Names lie in the directory's order. */
static int by_name(const void *first, const void *second)
{
    const hr_zip_member *a = first, *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->name > b->name) - (a->name < b->name);
}

/* Most archives are in order already. */
static void sort(hr_zip_directory *directory, int (*compare)(const void *, const void *))
{
    hr_zip_member *members = hr_zip_members(directory);
    size_t count = hr_zip_count(directory), sorted = 1;
    while (sorted < count && compare(&members[sorted - 1], &members[sorted]) < 0) sorted++;
    if (sorted < count) qsort(members, count, sizeof *members, compare);
}

void hr_zip_sort_by_offset(hr_zip_directory *directory)
{
    sort(directory, by_offset);
}

/* Members that share their bytes are how a small archive comes to hold petabytes. */
static hr_status find_ends(const reading *job, hr_error *err)
{
    hr_zip_sort_by_offset(job->directory);
    hr_zip_member *members = hr_zip_members(job->directory);
    for (size_t i = 0, count = hr_zip_count(job->directory); i < count; i++) {
        hr_zip_member *member = &members[i];
        member->end = i + 1 < count ? member[1].offset : job->start;
        if (member->end - member->offset - HR_ZIP_LOCAL_BYTES < member->stored_size)
            return hr_fail(err, HR_EDATA,
                           "the member %s overlaps what follows it, so the archive is corrupt or "
                           "a zip bomb",
                           hr_quote(member->name + 1, strlen(member->name + 1)).text);
    }
    return HR_OK;
}

static void keep_files(hr_zip_directory *directory)
{
    sort(directory, by_name);
    hr_zip_member *members = hr_zip_members(directory);
    size_t count = hr_zip_count(directory), kept = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = members[i].name;
        bool is_replaced = i + 1 < count && strcmp(name, members[i + 1].name) == 0;
        if (!is_replaced && name[strlen(name) - 1] != '/') members[kept++] = members[i];
    }
    directory->members.size = kept * sizeof *members;
}

hr_status hr_zip_directory_read(const hr_input *input, const char *encoding,
                                hr_zip_directory *directory, hr_error *err)
{
    if (input->compression)
        return hr_fail(err, HR_EDATA, "is compressed as a whole; decompress it first");
    reading job = {.window.file = input->file, .encoding = encoding, .directory = directory};
    hr_status rc = find_directory(&job, err);
    if (!rc) rc = read_entries(&job, err);
    if (!rc) rc = find_ends(&job, err);
    if (!rc) keep_files(directory);
    hr_buf_free(&job.window.buffer);
    return rc;
}

void hr_zip_directory_free(hr_zip_directory *directory)
{
    hr_buf_free(&directory->members);
    hr_buf_free(&directory->names);
}

hr_bytes hr_zip_first_name(hr_bytes head)
{
    if (head.size < HR_ZIP_LOCAL_BYTES || !hr_starts_with(head, HR_ZIP_LOCAL_MAGIC, 4))
        return hr_text_bytes("");
    return (hr_bytes){head.data + HR_ZIP_LOCAL_BYTES,
                      HR_MIN(hr_load_le16(head.data + 26), head.size - HR_ZIP_LOCAL_BYTES)};
}

bool hr_zip_name_ends_in(hr_bytes name, const char *end)
{
    size_t size = strlen(end);
    return name.size >= size && memcmp(name.data + name.size - size, end, size) == 0;
}
