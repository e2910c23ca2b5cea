/* Times the zip reader's own code against minizip, on one thread: listing an archive, and reading
 * its members in a shuffled order. usage: zip_members ROUNDS FILE.zip
 *
 * Ours reads the file, as a reader does. minizip gets a mapping, which spares it its many small
 * reads. */
#include "core/base/clock.h"
#include "core/random/rng.h"
#include "readers/zip/member.h"

#include <minizip/unzip.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct mapped {
    const uint8_t *data;
    uint64_t size, at;
} mapped;

typedef struct times {
    double listing, reading;
    uint64_t bytes;
} times;

static void require(bool holds, const char *what)
{
    if (holds) return;
    fprintf(stderr, "cannot %s\n", what);
    exit(1);
}

/* ---- minizip's way to the mapping ---- */

static void *open_mapped(void *file, const void *name, int mode)
{
    (void)name;
    (void)mode;
    return file;
}

static uLong read_mapped(void *unused, void *file, void *into, uLong size)
{
    (void)unused;
    mapped *self = file;
    size = HR_MIN(size, self->size - HR_MIN(self->at, self->size));
    memcpy(into, self->data + self->at, size);
    self->at += size;
    return size;
}

static ZPOS64_T tell_mapped(void *unused, void *file)
{
    (void)unused;
    return ((mapped *)file)->at;
}

static long seek_mapped(void *unused, void *file, ZPOS64_T offset, int from)
{
    (void)unused;
    mapped *self = file;
    if (from == ZLIB_FILEFUNC_SEEK_CUR) offset += self->at;
    if (from == ZLIB_FILEFUNC_SEEK_END) offset += self->size;
    self->at = offset;
    return 0;
}

static int succeed(void *unused, void *file)
{
    (void)unused;
    (void)file;
    return 0;
}

/* ---- The two ---- */

/* The same order for both, but for their numbering. */
static size_t *shuffled(size_t count)
{
    size_t *order = calloc(count + 1, sizeof *order);
    require(order, "allocate");
    hr_rng rng = {1};
    for (size_t i = 0; i < count; i++) {
        size_t other = hr_rng_below(&rng, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

static times with_minizip(hr_file *file)
{
    mapped self = {hr_file_memory(file), (uint64_t)hr_file_size(file), 0};
    zlib_filefunc64_def functions = {open_mapped, read_mapped, NULL,    tell_mapped,
                                     seek_mapped, succeed,     succeed, &self};
    hr_buf places = {0}, content = {0};
    unz_file_info64 info;
    int64_t start = hr_thread_cpu_time();
    unzFile archive = unzOpen2_64("", &functions);
    require(archive, "open it with minizip");
    for (int rc = unzGoToFirstFile(archive); rc == UNZ_OK; rc = unzGoToNextFile(archive)) {
        char name[HR_ZIP_LONGEST_NAME];
        unz64_file_pos place;
        unzGetCurrentFileInfo64(archive, &info, name, sizeof name, NULL, 0, NULL, 0);
        unzGetFilePos64(archive, &place);
        require(hr_buf_append(&places, &place, sizeof place), "allocate");
    }
    times result = {.listing = (double)(hr_thread_cpu_time() - start) / 1e9};
    size_t count = HR_BUF_COUNT(places, unz64_file_pos), *order = shuffled(count);
    start = hr_thread_cpu_time();
    for (size_t i = 0; i < count; i++) {
        unzGoToFilePos64(archive, HR_BUF_ITEMS(places, unz64_file_pos) + order[i]);
        unzGetCurrentFileInfo64(archive, &info, NULL, 0, NULL, 0, NULL, 0);
        void *into = hr_buf_room(&content, info.uncompressed_size);
        require(into && unzOpenCurrentFile(archive) == UNZ_OK, "open a member with minizip");
        result.bytes +=
            (uint64_t)unzReadCurrentFile(archive, into, (unsigned)info.uncompressed_size);
        require(unzCloseCurrentFile(archive) == UNZ_OK, "read a member with minizip");
    }
    result.reading = (double)(hr_thread_cpu_time() - start) / 1e9;
    unzClose(archive);
    free(order);
    hr_buf_free(&places);
    hr_buf_free(&content);
    return result;
}

static times with_our_own(hr_file *file)
{
    hr_input input = {.file = file};
    hr_zip_directory directory = {0};
    int64_t start = hr_thread_cpu_time();
    require(!hr_zip_directory_read(&input, NULL, &directory, NULL), "list it");
    times result = {.listing = (double)(hr_thread_cpu_time() - start) / 1e9};
    size_t count = hr_zip_count(&directory), *order = shuffled(count);
    hr_field field = hr_bytes_field("data");
    hr_value value;
    hr_sample sample = {.fields = &field, .values = &value, .sinks = (hr_sink *[]){NULL}};
    start = hr_thread_cpu_time();
    for (size_t i = 0; i < count; i++) {
        const hr_zip_member *member = hr_zip_members(&directory) + order[i];
        hr_arena_reset(&sample.scratch);
        require(!hr_zip_member_check(member, NULL) &&
                    !hr_zip_member_read(&input, member, &sample, 0, NULL),
                "read a member");
        result.bytes += value.size;
    }
    result.reading = (double)(hr_thread_cpu_time() - start) / 1e9;
    free(order);
    hr_arena_free(&sample.scratch);
    hr_zip_directory_free(&directory);
    return result;
}

static void keep_best(times *best, times own)
{
    if (!best->bytes) *best = own;
    best->listing = HR_MIN(best->listing, own.listing);
    best->reading = HR_MIN(best->reading, own.reading);
}

int main(int argc, char **argv)
{
    hr_file *file, *unmapped;
    require(argc == 3 && !hr_file_open(NULL, argv[2], true, &file, NULL) && hr_file_memory(file),
            "run without ROUNDS and FILE.zip");
    require(!hr_file_open(NULL, argv[2], false, &unmapped, NULL), "open it");
    times theirs = {0}, ours = {0};
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        keep_best(&theirs, with_minizip(file));
        keep_best(&ours, with_our_own(unmapped));
    }
    require(ours.bytes && ours.bytes == theirs.bytes, "get the same bytes from both");
    printf("listing: minizip %.2f ms, headrace %.2f ms, %.1fx\n", theirs.listing * 1e3,
           ours.listing * 1e3, theirs.listing / ours.listing);
    printf("reading: minizip %.2f ms, headrace %.2f ms, %.1fx\n", theirs.reading * 1e3,
           ours.reading * 1e3, theirs.reading / ours.reading);
    hr_file_close(file);
    hr_file_close(unmapped);
    return 0;
}
