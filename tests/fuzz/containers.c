/* A target for the readers: containers, arrays, compression and encodings, and telling them apart.
 */
#include "io/streams/checksum.h"
#include "io/streams/compressor.h"
#include "readers/mxnet/mxnet.h"
#include "readers/recordio/recordio.h"
#include "readers/tar/header.h"
#include "tests/fuzz/fuzz.h"

#define LINES "1 2 3\r\n\n4 4 4 4 4 4 4 4 4 4 4 4 4 4 4 4 4 4 4 4 4 4 4 4\n5"

static void seed_one(seed_list *list, const char *name, const char *format, hr_bytes content)
{
    seed_job(list, "source=%s%s%s", name, format ? "\nformat=" : "", format ? format : "");
    seed_file(list, name, content);
}

static void seed_packed(seed_list *list, const char *name, const char *container,
                        const char *format)
{
    pack("source=lines\nformat=text", name, container);
    seed_job(list, "source=%s%s%s", name, format ? "\nformat=" : "", format ? format : "");
    seed_written(list, name);
}

static hr_buf compressed(hr_bytes content, hr_compression compression)
{
    hr_buf file = {0};
    hr_compressor *compressor = hr_compressor_create(compression);
    require(compressor && !hr_compress(compressor, content, true, &file, NULL), "out of memory");
    hr_compressor_free(compressor);
    return file;
}

static void seal_recordio(uint8_t *file, size_t size)
{
    for (size_t at = 0, length; at + HR_CHUNK_HEADER <= size; at += HR_CHUNK_HEADER + length) {
        bool go = hr_load_le32(file + at + 12) > HR_CHUNK_GZIP;
        length = hr_load_le32(file + at + (go ? 12 : 16));
        if (length > size - at - HR_CHUNK_HEADER) return;
        hr_store_le32(file + at + (go ? 4 : 8), hr_crc32(file + at + HR_CHUNK_HEADER, length));
    }
}

static void seal_tfrecord(uint8_t *file, size_t size)
{
    for (size_t at = 0, length; at + 16 <= size; at += 16 + length) {
        hr_store_le32(file + at + 8, hr_masked_crc32c(file + at, 8));
        if ((length = hr_load_le64(file + at)) > size - at - 16) return;
        hr_store_le32(file + at + 12 + length, hr_masked_crc32c(file + at + 12, length));
    }
}

static void seal_tar(uint8_t *file, size_t size)
{
    for (uint8_t *block = file; size >= HR_TAR_BLOCK; block += HR_TAR_BLOCK, size -= HR_TAR_BLOCK)
        if (block[HR_TAR_CHECKSUM])
            snprintf((char *)block + HR_TAR_CHECKSUM, 8, "%06o", hr_tar_checksum(block));
}

static void seal(const char *name, uint8_t *file, size_t size)
{
    if (strcmp(name, "a.recordio") == 0) seal_recordio(file, size);
    if (strcmp(name, "a.tfrecord") == 0) seal_tfrecord(file, size);
    if (strcmp(name, "a.tar") == 0) seal_tar(file, size);
}

/* A member's type, its name, its content and what it links to. */
typedef const char *const tar_member[4];

static void seed_tar(seed_list *list, const char *format, tar_member *members, size_t count)
{
    uint8_t tar[32 * HR_TAR_BLOCK] = {0}, *at = tar;
    for (size_t i = 0; i < count; i++) {
        char *header = (char *)at;
        size_t size = strlen(members[i][2]);
        header[HR_TAR_TYPE] = *members[i][0];
        header[HR_TAR_CHECKSUM] = '0';
        snprintf(header, HR_TAR_NAME_BYTES, "%s", members[i][1]);
        snprintf(header + HR_TAR_SIZE, 12, "%011o", (unsigned)size);
        snprintf(header + HR_TAR_LINK, HR_TAR_NAME_BYTES, "%s", members[i][3] ? members[i][3] : "");
        memcpy(header + HR_TAR_MAGIC, "ustar", 6);
        if (header[HR_TAR_TYPE] == 'S') { /* its content lies at offset 5 of 7 bytes */
            snprintf(header + HR_TAR_MAP, 25, "%012o%012o", 5, (unsigned)size);
            header[HR_TAR_REAL_SIZE] = '7';
        }
        memcpy(at + HR_TAR_BLOCK, members[i][2], size);
        at += size ? 2 * HR_TAR_BLOCK : HR_TAR_BLOCK;
    }
    seal_tar(tar, sizeof tar);
    seed_one(list, "a.tar", format, (hr_bytes){tar, (size_t)(at - tar) + HR_TAR_BLOCK});
}

/* Our writer makes no extended headers, links or sparse members. */
static void tar_seeds(seed_list *list)
{
    static tar_member long_names[] = {{"x", "p", "16 path=d/k.txt\n10 size=1\n"},
                                      {"0", "q", "1"},
                                      {"L", "r", "d/l.txt"},
                                      {"0", "s", "2"}};
    static tar_member unusual[] = {
        {"0", "README.md", "about"},
        {"S", "a/0.txt", "ab"},
        {"x", "p", "21 GNU.sparse.size=9\n22 GNU.sparse.map=3,2\n"},
        {"0", "a/1.txt", "cd"},
        {"x", "p",
         "25 GNU.sparse.realsize=9\n22 GNU.sparse.major=0\n23 GNU.sparse.offset=1\n"
         "25 GNU.sparse.numbytes=2\n"},
        {"0", "a/2.txt", "ef"},
        {"1", "b/3.txt", "", "a/0.txt"},
        {"2", "b/4.txt", "", "../a/./1.txt"}};
    seed_tar(list, "tar(\"txt;text\")", long_names, HR_COUNT(long_names));
    seed_tar(list, NULL, unusual, HR_COUNT(unusual));
    seed_tar(list, "tar(labels=true)", unusual, HR_COUNT(unusual));
    seed_tar(list, "tar(random_access=true, optional=cls)", unusual, HR_COUNT(unusual));
}

/* Our writer makes none of Go's chunks. */
static void foreign_seeds(seed_list *list)
{
    hr_buf payload = compressed(LITERAL("\x01\0\0\0a\x02\0\0\0bc"), HR_GZIP);
    uint8_t chunk[256] = HR_CHUNK_MAGIC "crc.\x02\0\0\0\0\0\0\0\x02";
    chunk[12] = (uint8_t)payload.size;
    memcpy(chunk + HR_CHUNK_HEADER, payload.data, payload.size);
    seal_recordio(chunk, HR_CHUNK_HEADER + payload.size);
    seed_one(list, "a.recordio", NULL, (hr_bytes){chunk, HR_CHUNK_HEADER + payload.size});
    hr_buf_free(&payload);
}

/* A label of 1 and "ab", then a record in two pieces. */
#define MXNET_IDS "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define MXNET_RECORDS                                                                     \
    HR_MXNET_MAGIC "\x1A\0\0\0\0\0\0\0\0\0\x80\x3F" MXNET_IDS "ab\0\0" HR_MXNET_MAGIC     \
                   "\x1C\0\0\x20\x01\0\0\0\0\0\0\0" MXNET_IDS "\0\0\0\x40" HR_MXNET_MAGIC \
                   "\x01\0\0\x60z\0\0\0"
/* Sequences of 2 and 1 tokens of uint16, in one document. */
#define MEGATRON_INDEX                                                      \
    "MMIDIDX\0\0\x01\0\0\0\0\0\0\0\x08\x02\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0" \
    "\x02\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\x04\0\0\0\0\0\0\0"                \
    "\0\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0"

static void indexed_seeds(seed_list *list)
{
    seed_one(list, "a.rec", NULL, LITERAL(MXNET_RECORDS));
    seed_one(list, "a.rec", "mxnet(label=floats)", LITERAL(MXNET_RECORDS));
    seed_one(list, "a.idx", NULL, LITERAL("0\t0\n1\t36\n"));
    seed_file(list, "a.rec", LITERAL(MXNET_RECORDS));
    for (int documents = 0; documents < 2; documents++) {
        seed_one(list, "m.idx", documents ? "megatron(documents=true)" : NULL,
                 LITERAL(MEGATRON_INDEX));
        seed_file(list, "m.bin", LITERAL("aabbcc"));
    }
}

static void array_seeds(seed_list *list)
{
    static const char *const headers[][2] = {
        {"{'descr': '<u2', 'fortran_order': False, 'shape': (2, 3), }\n", NULL},
        {"{'descr': '>f4', 'fortran_order': True, 'shape': (3,), }\n", NULL},
        {"{'shape': (6L,), 'descr': '<i2', 'fortran_order': False}\n",
         "tokens(int16, window=2, stride=1)"}};
    for (size_t i = 0; i < HR_COUNT(headers); i++) {
        char file[128] = "\x93NUMPY\x01";
        file[8] = (char)strlen(headers[i][0]);
        size_t size = 10 + (size_t)snprintf(file + 10, 118, "%s0123456789ab", headers[i][0]);
        seed_one(list, "a.npy", headers[i][1], (hr_bytes){(uint8_t *)file, size});
    }
    seed_one(list, "a-idx2", NULL,
             LITERAL("\0\0\x0B\x02\0\0\0\x02\0\0\0\x02"
                     "01234567"));
    seed_one(list, "a.bin", "tokens(uint16, window=3)", LITERAL("0123456789abcd"));
    seed_one(list, "a.bin", "tokens(window=2)",
             LITERAL("LITPKDS\x01\0\0\0\0\0\0\0\x08\x02\0\0\0\0\0\0\0wxyz"));
    static const uint8_t cifar[3073] = {1};
    seed_one(list, "c.bin", "cifar", (hr_bytes){cifar, sizeof cifar});
    seed_file(list, "batches.meta.txt", LITERAL("a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n"));
}

static void seeds(seed_list *list)
{
    write_file("lines", LITERAL(LINES));
    seed_packed(list, "a.recordio", "recordio(chunk_records=2)", NULL);
    seed_packed(list, "a.recordio", "recordio(snappy)", "recordio");
    seed_packed(list, "a.tfrecord", "tfrecord", NULL);
    seed_packed(list, "a.tfrecord", "tfrecord", "tfrecord(sequential=true)");
    seed_packed(list, "z.tfrecord", "tfrecord(compression=gzip)", NULL);
    seed_packed(list, "z.tar", "tar(compression=zstd)", NULL);
    seed_packed(list, "a.tar", "tar", NULL);
    seed_packed(list, "a.tar", "tar", "tar(sequential=true)");
    foreign_seeds(list);
    tar_seeds(list);
    indexed_seeds(list);
    array_seeds(list);
    seed_one(list, "a.txt", NULL, LITERAL(LINES));
    seed_one(list, "a.txt", "text", LITERAL("\xFE\xFF\0a\0\r\xD8\x3D\xDE\0\0\r"));
    for (hr_compression compression = HR_GZIP; compression <= HR_LZ4; compression++) {
        hr_buf file = compressed(LITERAL(LINES), compression);
        seed_one(list, "a.txt", NULL, (hr_bytes){file.data, file.size});
        hr_buf_free(&file);
    }
}

const fuzz_target fuzz_containers = {
    .name = "containers", .seeds = seeds, .run = run_job, .seal = seal};
