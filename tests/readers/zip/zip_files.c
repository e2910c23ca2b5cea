#include "tests/readers/zip/zip_files.h"

#include "core/base/span.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

static void put_bytes(hr_buf *file, const void *data, size_t size)
{
    if (!hr_buf_append(file, data, size)) abort();
}

static void put(hr_buf *file, uint64_t number, size_t size)
{
    put_bytes(file, &number, size);
}

/* zlib's stream is a header of 2 bytes, deflate data, and a checksum of 4. */
static hr_bytes deflated(hr_bytes content, uint8_t *room, uLongf room_size)
{
    if (compress(room, &room_size, content.data, content.size) != Z_OK) abort();
    return (hr_bytes){room + 2, room_size - 6};
}

/* What a local header and an entry share, up to the length of the extra fields. */
static void put_common(hr_buf *file, const zip_item *item, size_t stored_size, bool zip64)
{
    put(file, 45, 4);
    put(file, item->deflated ? 8 : 0, 6);
    put(file, crc32(0, item->content.data, (uInt)item->content.size), 4);
    put(file, zip64 ? UINT32_MAX : stored_size, 4);
    put(file, zip64 ? UINT32_MAX : item->content.size, 4);
    put(file, strlen(item->name), 2);
    put(file, zip64 ? 28 : 0, 2);
}

static void add_item(hr_buf *file, hr_buf *directory, const zip_item *item, bool zip64)
{
    uint8_t room[1024];
    hr_bytes stored = item->deflated ? deflated(item->content, room, sizeof room) : item->content;
    size_t offset = file->size;
    put_bytes(file, "PK\x03\x04", 4);
    put_common(file, item, stored.size, false);
    put_bytes(file, item->name, strlen(item->name));
    put_bytes(file, stored.data, stored.size);

    put_bytes(directory, "PK\x01\x02\x2D\x03", 6);
    put_common(directory, item, stored.size, zip64);
    put(directory, 0, 6);
    put(directory, 0, 4);
    put(directory, zip64 ? UINT32_MAX : offset, 4);
    put_bytes(directory, item->name, strlen(item->name));
    const uint64_t wide[] = {item->content.size, stored.size, offset};
    if (zip64) put_bytes(directory, "\x01\0\x18\0", 4);
    if (zip64) put_bytes(directory, wide, sizeof wide);
}

hr_buf zip_archive(const zip_item *items, size_t count, bool zip64)
{
    hr_buf file = {0}, directory = {0};
    for (size_t i = 0; i < count; i++) add_item(&file, &directory, &items[i], zip64);
    size_t start = file.size;
    put_bytes(&file, directory.data, directory.size);
    if (zip64) {
        const uint64_t numbers[] = {0, count, count, directory.size, start};
        put_bytes(&file, "PK\x06\x06\x2C\0\0\0\0\0\0\0\x2D\0\x2D\0", 16);
        put_bytes(&file, numbers, sizeof numbers);
        put_bytes(&file, "PK\x06\x07\0\0\0\0", 8);
        put(&file, start + directory.size, 8);
        put(&file, 1, 4);
    }
    put_bytes(&file, "PK\x05\x06\0\0\0\0", 8);
    put(&file, count << 16 | count, 4);
    put(&file, directory.size, 4);
    put(&file, zip64 ? UINT32_MAX : start, 6);
    hr_buf_free(&directory);
    return file;
}

hr_buf zip_of_classes(bool zip64)
{
    const zip_item items[] = {{"all/", hr_text_bytes(""), false},
                              {"all/b/1.txt", hr_text_bytes("three"), false},
                              {"all/a/1.txt", hr_text_bytes("one"), false},
                              {"all/a/2.txt", hr_text_bytes("two two two two"), true},
                              {"all/README", hr_text_bytes("about"), false},
                              {"__MACOSX/all/a/._1.txt", hr_text_bytes("litter"), false},
                              {"all/b/\x82.txt", hr_text_bytes("four"), true}};
    return zip_archive(items, HR_COUNT(items), zip64);
}

static hr_bytes npy(char file[128], const char *type, const char *order, const char *shape,
                    const char *elements)
{
    memcpy(file, "\x93NUMPY\x01\0\0", 10);
    int size = sprintf(file + 10, "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", type,
                       order, shape);
    file[8] = (char)size;
    size += sprintf(file + 10 + size, "%s", elements);
    return (hr_bytes){(uint8_t *)file, 10 + (size_t)size};
}

hr_buf zip_of_arrays(bool zip64)
{
    char files[4][128];
    const zip_item items[] = {{"x.npy", npy(files[0], "|i1", "False", "2,", "\1\2"), false},
                              {"y.npy", npy(files[1], ">i2", "False", "2,", "\1\1\1\2"), true},
                              {"z.npy", npy(files[2], "|i1", "True", "2, 2", "\1\2\3\4"), false},
                              {"n.npy", npy(files[3], "|i1", "False", "", "\7"), false}};
    return zip_archive(items, HR_COUNT(items), zip64);
}
