/* What most tests need: scratch files, real data, and whole epochs as plain arrays. */
#pragma once

#include <headrace/headrace.h>

#include <criterion/criterion.h>
#include <string.h>

/* A path in this test's own folder, which is removed at exit. Parent folders are made. The string
 * lasts as long as the test. */
__attribute__((format(printf, 1, 2))) const char *scratch_path(const char *format, ...);
/* These write scratch_path(name), and return it. */
const char *scratch_file(const char *name, const void *data, size_t size);
const char *scratch_text(const char *name, const char *text);
const char *scratch_gzip(const char *name, const void *data, size_t size);
/* The whole file, which lasts as long as the test. */
uint8_t *file_content(const char *path, size_t *size);

/* A path under HEADRACE_TEST_DATA (default ../shared/data), or NULL if it is not there. */
const char *real_data_path(const char *relative);
/* Declares `variable` as that path, or skips the test. */
#define REAL_DATA(variable, relative)                \
    const char *variable = real_data_path(relative); \
    if (!(variable)) cr_skip_test("needs HEADRACE_TEST_DATA")

/* low_level_reader() that must succeed. */
#define must_open(...) \
    must_open_options(&(hr_reader_options){.struct_size = sizeof(hr_reader_options), __VA_ARGS__})
hr_reader *must_open_options(const hr_reader_options *options);
/* From now on, counts reads in `reads_made`, and lets no thread start. So a reader that has not run
 * yet never prefetches from the disk, as it would whenever the machine is slow. */
void count_reads(void);
extern _Atomic long reads_made;

hr_batch *must_next(hr_reader *reader);

/* The first failure of opening a reader and reading an epoch. There must be one. */
#define first_failure(...) \
    first_failure_of(&(hr_reader_options){.struct_size = sizeof(hr_reader_options), __VA_ARGS__})
hr_error first_failure_of(hr_reader_options *options);

#define assert_ok(call, err) cr_assert_eq((call), HR_OK, "%s", (err).message)
#define assert_contains(text, part) \
    cr_assert(strstr((text), (part)), "\"%s\" lacks \"%s\"", (text), (part))

/* One field over all batches up to HR_END. The arrays last as long as the test. */
typedef struct epoch_field {
    void *data;
    size_t bytes;
    int64_t *offsets; /* the outermost level, joined over the batches; NULL if not ragged */
    int64_t samples;
    int64_t batches;
} epoch_field;
epoch_field read_epoch(hr_reader *reader, const char *field);

/* A hash of the names, shapes, offsets and elements of a batch, or of all up to HR_END. */
uint64_t hash_batch(const hr_batch *batch);
uint64_t hash_epoch(hr_reader *reader);
