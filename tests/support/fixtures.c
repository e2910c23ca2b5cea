#include "tests/support/fixtures.h"

#include "core/base/fault.h"

#include "core/base/arena.h"
#include "core/base/buf.h"
#include "core/random/rng.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Criterion runs each test in a process of its own. */
static hr_arena lasting;
static char scratch_root[4096];

static void *keep(const void *data, size_t size)
{
    void *copy = hr_arena_calloc(&lasting, size + 1, 1);
    cr_assert(copy);
    return size ? memcpy(copy, data, size) : copy;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *format, ...)
{
    if (!scratch_root[0]) {
        const char *base = getenv("TMPDIR");
        snprintf(scratch_root, sizeof scratch_root, "%s/headrace-test-XXXXXX",
                 base ? base : "/tmp");
        cr_assert(mkdtemp(scratch_root));
        atexit(remove_scratch);
    }
    char name[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    char *path = hr_arena_printf(&lasting, "%s/%s", scratch_root, name);
    cr_assert(path);
    for (char *slash = path + strlen(scratch_root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return path;
}

const char *scratch_file(const char *name, const void *data, size_t size)
{
    const char *path = scratch_path("%s", name);
    FILE *file = fopen(path, "wb");
    cr_assert(file && (!size || fwrite(data, 1, size, file) == size) && !fclose(file), "%s", path);
    return path;
}

const char *scratch_text(const char *name, const char *text)
{
    return scratch_file(name, text, strlen(text));
}

const char *scratch_gzip(const char *name, const void *data, size_t size)
{
    const char *path = scratch_path("%s", name);
    gzFile file = gzopen(path, "wb1");
    cr_assert(file && gzwrite(file, data, (unsigned)size) == (int)size && gzclose(file) == Z_OK);
    return path;
}

uint8_t *file_content(const char *path, size_t *size)
{
    struct stat info;
    FILE *file = fopen(path, "rb");
    cr_assert(file && !fstat(fileno(file), &info), "%s", path);
    *size = (size_t)info.st_size;
    uint8_t *content = hr_arena_calloc(&lasting, *size + 1, 1);
    cr_assert(content && fread(content, 1, *size, file) == *size);
    fclose(file);
    return content;
}

const char *real_data_path(const char *relative)
{
    const char *root = getenv("HEADRACE_TEST_DATA");
    const char *path =
        hr_arena_printf(&lasting, "%s/%s", root ? root : HR_SOURCE_DIR "/../shared/data", relative);
    return path && access(path, R_OK) == 0 ? path : NULL;
}

hr_reader *must_open_options(const hr_reader_options *options)
{
    hr_error err = {0};
    hr_reader_options reporting = *options;
    reporting.error = &err;
    hr_reader *reader = hr_reader_open(&reporting);
    cr_assert(reader, "%s", err.message);
    return reader;
}

/* NULL at the end of the epoch. */
static hr_batch *next_or_end(hr_reader *reader)
{
    hr_error err = {0};
    hr_batch *batch;
    if (hr_reader_next(reader, &batch, &err) < 0) cr_assert_fail("%s", err.message);
    return batch;
}

hr_batch *must_next(hr_reader *reader)
{
    hr_batch *batch = next_or_end(reader);
    if (!batch) cr_assert_fail("the epoch ended early");
    return batch;
}

hr_error first_failure_of(hr_reader_options *options)
{
    hr_error err = {0};
    options->error = &err;
    hr_reader *reader = hr_reader_open(options);
    options->error = NULL;
    hr_batch *batch;
    while (reader && hr_reader_next(reader, &batch, &err) == HR_OK) hr_batch_release(batch);
    hr_reader_close(reader);
    cr_assert_lt(err.status, 0, "nothing failed");
    return err;
}

static size_t tensor_bytes(const hr_tensor *tensor)
{
    return (size_t)hr_tensor_count(tensor) * hr_dtype_size(hr_tensor_dtype(tensor));
}

epoch_field read_epoch(hr_reader *reader, const char *field)
{
    epoch_field result = {0};
    hr_buf data = {0}, offsets = {0};
    int64_t end = 0;
    bool ok = hr_buf_append(&offsets, &end, sizeof end), ragged = false;
    for (hr_batch *batch; (batch = next_or_end(reader)); hr_batch_release(batch)) {
        const hr_tensor *tensor = hr_batch_get(batch, field);
        if (!tensor) cr_assert_fail("no field %s", field);
        ok &= hr_buf_append(&data, hr_tensor_data(tensor), tensor_bytes(tensor));
        size_t count = 0;
        const int64_t *lod = hr_tensor_lod(tensor, 0, &count);
        for (size_t i = 1; i < count; i++) {
            end += lod[i] - lod[i - 1];
            ok &= hr_buf_append(&offsets, &end, sizeof end);
        }
        ragged = lod != NULL;
        result.samples += hr_batch_size(batch);
        result.batches++;
    }
    cr_assert(ok);
    result.data = keep(data.data, data.size);
    result.bytes = data.size;
    result.offsets = ragged ? keep(offsets.data, offsets.size) : NULL;
    hr_buf_free(&data);
    hr_buf_free(&offsets);
    return result;
}

static uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    return hr_key(hr_key(hash, size), size ? crc32_z(0, data, size) : 0);
}

uint64_t hash_batch(const hr_batch *batch)
{
    uint64_t hash = (uint64_t)hr_batch_size(batch);
    for (int field = 0; field < hr_batch_field_count(batch); field++) {
        const char *name = hr_batch_field_name(batch, field);
        const hr_tensor *tensor = hr_batch_get(batch, name);
        hash = hash_bytes(hr_key(hash, hr_tensor_dtype(tensor)), name, strlen(name));
        hash = hash_bytes(hash, hr_tensor_shape(tensor), 8 * (size_t)hr_tensor_rank(tensor));
        hash = hash_bytes(hash, hr_tensor_data(tensor), tensor_bytes(tensor));
        for (int level = 0; level < hr_tensor_lod_levels(tensor); level++) {
            size_t count;
            const int64_t *lod = hr_tensor_lod(tensor, level, &count);
            hash = hash_bytes(hash, lod, 8 * count);
        }
    }
    return hash;
}

uint64_t hash_epoch(hr_reader *reader)
{
    uint64_t hash = 0;
    for (hr_batch *batch; (batch = next_or_end(reader)); hr_batch_release(batch))
        hash = hr_key(hash, hash_batch(batch));
    return hash;
}

_Atomic long reads_made;

static int count_read(hr_fault_site site)
{
    if (site == HR_FAULT_READ) reads_made++;
    return site == HR_FAULT_THREAD ? EAGAIN : 0;
}

void count_reads(void)
{
    reads_made = 0;
    atomic_store(&hr_fault_hook, count_read);
}
