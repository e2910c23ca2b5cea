#include "readers/common/unsupported.h"

#include "core/base/error.h"

#define MAGIC(text) text, sizeof(text) - 1

static const struct known {
    const char *magic;
    size_t size;
    const char *advice;
} known[] = {
    {MAGIC("PAR1\x15"), "is Parquet, which only the Python package reads (with pyarrow); or "
                        "export it as CSV or JSON Lines"},
    {MAGIC("ARROW1\0\0"), "is Arrow, which is not supported; export it as CSV or JSON Lines"},
    {MAGIC("PK\x03\x04"),
     "is a zip archive, as .npz, .pt and .xlsx files are; unpack or export it"},
    {MAGIC("\x89HDF\r\n"), "is HDF5, which is not supported; save its arrays as .npy"},
    {MAGIC("\xFD\x37zXZ"), "is compressed with xz; decompress it, or use gzip or zstd"},
    {MAGIC("BZh91AY&SY"), "is compressed with bzip2; decompress it, or use gzip or zstd"},
    {MAGIC("\x04\x22\x4D\x18"), "is compressed with lz4; decompress it, or use gzip or zstd"},
    {MAGIC("version https://git-lfs."), "is a Git LFS pointer, not the data; run git lfs pull"},
};

const char *hr_unsupported_format(hr_bytes head)
{
    /* None of them starts with a small 64-bit number, as a TFRecord file does. */
    if (head.size >= 8 && memcmp(head.data + 4, "\0\0\0\0", 4) == 0) return NULL;
    for (const struct known *each = known; each < known + HR_COUNT(known); each++)
        if (hr_starts_with(head, each->magic, each->size)) return each->advice;
    return NULL;
}

bool hr_is_pickle(hr_bytes bytes)
{
    if (bytes.size < 4) return false;
    if (bytes.data[0] == 0x80 && bytes.data[1] >= 2 && bytes.data[1] <= 5)
        return bytes.data[2] && strchr("\x95}](c)KXUC", bytes.data[2]);
    /* Protocol 0 is text that ends by storing its result and stopping. */
    return (bytes.data[0] == '(' || bytes.data[0] == 'c') &&
           memcmp(bytes.data + bytes.size - 2, "\n.", 2) == 0;
}
