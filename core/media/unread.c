#include "core/media/unread.h"

/* From protocol 2 on, a pickle starts by naming its protocol. */
static bool names_pickle_protocol(hr_bytes bytes)
{
    return bytes.data[0] == 0x80 && bytes.data[1] >= 2 && bytes.data[1] <= 5;
}

static bool is_one_of(uint8_t byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

bool hr_starts_pickle(hr_bytes head)
{
    if (head.size < 4) return false;
    if (names_pickle_protocol(head)) return is_one_of(head.data[2], "\x95}](c)KXUC");
    /* Protocol 0 is text that ends by storing its result and stopping. */
    return is_one_of(head.data[0], "(c") && memcmp(head.data + head.size - 2, "\n.", 2) == 0;
}

/* A whole record shows more than a file's start: every pickle ends with a full stop. The older
 * protocols number their first objects, as "p0" in lines of text, or as "q" and a byte. */
static bool is_whole_pickle(hr_bytes record)
{
    const uint8_t *data = record.data;
    size_t size = record.size;
    if (size < 4 || data[size - 1] != '.') return false;
    if (names_pickle_protocol(record)) return true;
    if (!is_one_of(data[0], "(cSVILF]}")) return false;
    return memmem(data, size, "\np0\n", 4) || memmem(data, size, "\np1\n", 4) ||
           memmem(data, size, "q\0", 2) || memmem(data, size, "q\1", 2) ||
           (size < 32 && data[size - 2] == '\n');
}

/* Its header is text: "P5" or "P6", and then its size or a remark. */
static bool is_netpbm(hr_bytes record)
{
    bool marked = hr_starts_with(record, "P5\n", 3) || hr_starts_with(record, "P6\n", 3);
    return marked && record.size > 10 && is_one_of(record.data[3], "#123456789");
}

#define OWN_READER "which takes a reader of its own; give such files alone, with no other `format`"

/* When a step or a reader learns one of these, its row leaves this table, unless other readers
 * would take such a file for their own. */
const hr_media_kind hr_unread_kinds[] = {
    /* Folders and lists take these for samples, which a plugin or a program may decode. */
    {"AVIF", .medium = "images", .extensions = "avif", .magic = {HR_MAGIC(4, "ftypavif")}},
    {"HEIC", .medium = "images", .extensions = "heic", .magic = {HR_MAGIC(4, "ftyphei")}},
    {"JPEG 2000", .medium = "images", .magic = {HR_MAGIC(4, "jP  ")}},
    {"JPEG XL", .medium = "images", .extensions = "jxl", .magic = {HR_MAGIC(4, "JXL \r\n")}},
    {"Netpbm", .medium = "images", .extensions = "ppm|pgm", .fills_record = is_netpbm},
    {"M4A", .medium = "audio", .extensions = "m4a|aac", .magic = {HR_MAGIC(4, "ftypM4A")},
     .needs_asking = true},

    /* These have no extensions here, since those decide which of a folder's files are read. */
    {"DICOM", .medium = "images", .magic = {HR_MAGIC(128, "DICM")}},
    {"Ogg", .medium = "audio", .magic = {HR_MAGIC(0, "OggS")}},
    {"AIFF", .medium = "audio", .magic = {HR_MAGIC(0, "FORM"), HR_MAGIC(8, "AIF")}},
    {"AU", .medium = "audio", .magic = {HR_MAGIC(0, ".snd\0")}},
    {"CAF", .medium = "audio", .magic = {HR_MAGIC(0, "caff\0")}},
    {"Wave64", .medium = "audio", .magic = {HR_MAGIC(0, "riff\x2E\x91")}},
    {"NIST SPHERE", .medium = "audio", .magic = {HR_MAGIC(0, "NIST_1A\n")}},
    {"AMR", .medium = "audio", .magic = {HR_MAGIC(0, "#!AMR")}},
    {"WavPack", .medium = "audio", .magic = {HR_MAGIC(0, "wvpk")}},
    {"WMA or WMV", .medium = "videos", .magic = {HR_MAGIC(0, "\x30\x26\xB2\x75")}},
    {"MP4", .medium = "videos", .magic = {HR_MAGIC(4, "ftypiso")}},
    {"MP4", .medium = "videos", .magic = {HR_MAGIC(4, "ftypmp4")}},
    {"AVI", .medium = "videos", .magic = {HR_MAGIC(0, "RIFF"), HR_MAGIC(8, "AVI ")}},
    {"Matroska", .medium = "videos", .magic = {HR_MAGIC(0, "\x1A\x45\xDF\xA3")}},

    /* A failed download leaves a page under the file's name. */
    {"HTML", .magic = {HR_MAGIC(0, "<!DOCTYPE")}},
    {"HTML", .magic = {HR_MAGIC(0, "<!doctype")}},
    {"HTML", .magic = {HR_MAGIC(0, "<html")}},

    /* Readers refuse these. */
    {"Parquet", .magic = {HR_MAGIC(0, "PAR1\x15")}, .advice = "is Parquet, " OWN_READER},
    {"Arrow", .magic = {HR_MAGIC(0, "ARROW1\0\0")}, .advice = "is Arrow, " OWN_READER},
    /* A stream has no magic bytes, but Arrow's own libraries and Polars start it like this. */
    {"Arrow", .magic = {HR_MAGIC(0, "\xFF\xFF\xFF\xFF"), HR_MAGIC(8, "\x10\0\0\0\0\0\x0A\0")},
     .advice = "is Arrow, " OWN_READER},
    {"Arrow", .magic = {HR_MAGIC(0, "\xFF\xFF\xFF\xFF"), HR_MAGIC(8, "\x04\0\0\0\xF2\xFF\xFF\xFF")},
     .advice = "is Arrow, " OWN_READER},
    {"zip", .magic = {HR_MAGIC(0, "PK\x03\x04")},
     .advice = "is a zip archive; read it apart from other files, or export the data of a .pt or "
               ".xlsx file"},
    {"HDF5", .magic = {HR_MAGIC(0, "\x89HDF\r\n")},
     .advice = "is HDF5, which is not supported; save its arrays as .npy"},
    {"legacy lz4", .magic = {HR_MAGIC(0, "\x02\x21\x4C\x18")},
     .advice = "is in the legacy format of lz4; decompress it with `lz4 -d`"},
    {"Git LFS pointer", .magic = {HR_MAGIC(0, "version https://git-lfs.")},
     .advice = "is a Git LFS pointer, not the data; run git lfs pull"},
    {"Python pickle", .starts_file = hr_starts_pickle, .fills_record = is_whole_pickle,
     .advice = "holds pickled objects, which " HR_PICKLE_ADVICE},
    {0},
};

const char *hr_unread_advice(hr_bytes head)
{
    /* None of them starts with a small 64-bit number, as a TFRecord file does. */
    if (head.size >= 8 && memcmp(head.data + 4, "\0\0\0\0", 4) == 0) return NULL;
    for (const hr_media_kind *kind = hr_unread_kinds; kind->name; kind++)
        if (kind->advice && hr_media_has_magic(kind, head)) return kind->advice;
    return NULL;
}

const char *hr_unread_guess(hr_bytes head)
{
    const char *advice = hr_unread_advice(head);
    for (const hr_media_kind *kind = hr_unread_kinds; kind->name && !advice; kind++)
        if (kind->starts_file && kind->starts_file(head)) advice = kind->advice;
    return advice;
}
