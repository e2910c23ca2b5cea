/* A target for what the library stores beside the data: indexes, cache files and states. That is a
 * job's first file. Its checksums are mended, so it may say anything of the data. */
#include "io/files/file.h"
#include "io/store/record_index.h"
#include "io/streams/checksum.h"
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/image/photos.h"

#include <headrace/index.h>
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#define RECORD_INDEX ".headrace/data.record-index"
#define LINES "1 2 3\n4\n\n5 6\nx\n7 8 9 10\n11\n"

enum { INDEX_HEADER = 64, GROUP_HEADER = 31, CACHE_HEADER = 24, CACHE_ENTRY = 64 };

static void seal_record_index(uint8_t *file, size_t size)
{
    if (size < INDEX_HEADER + GROUP_HEADER) return;
    uint64_t rows = HR_MIN(hr_load_le64(file + 32), HR_INDEX_GROUP);
    uint64_t reasons = hr_load_le64(file + 48);
    uint8_t *group = file + INDEX_HEADER;
    size_t length = GROUP_HEADER + rows * (size_t)(group[28] + group[29] + group[30]);
    if (length <= size - INDEX_HEADER)
        hr_store_le32(group, hr_masked_crc32c(group + 4, length - 4));
    if (reasons <= size) hr_store_le32(file + 56, hr_masked_crc32c(file + size - reasons, reasons));
}

/* Of one entry, which the last listing names. */
static void seal_jpeg_index(uint8_t *file, size_t size)
{
    if (size < 64) return;
    size_t length = 8 + 8 * (size_t)hr_load_le32(file + 28);
    if (length <= size - 24)
        hr_store_le64(file + 16,
                      XXH3_64bits_withSeed(file + 24, length, hr_load_le64(file + size - 32)));
}

static void seal_cache(uint8_t *file, size_t size)
{
    for (size_t at = CACHE_HEADER, length; at + CACHE_ENTRY <= size; at += CACHE_ENTRY + length) {
        length = HR_MIN(hr_load_le64(file + at + 40), size - at - CACHE_ENTRY);
        hr_store_le64(file + at + 48, XXH3_64bits(file + at + CACHE_ENTRY, length));
        hr_store_le64(file + at + 56, XXH3_64bits(file + at, 56));
    }
}

static void seal(const char *name, uint8_t *file, size_t size)
{
    if (strcmp(name, "record-index") == 0) seal_record_index(file, size);
    if (strcmp(name, "jpeg-index") == 0) seal_jpeg_index(file, size);
    if (strcmp(name, "cache") == 0) seal_cache(file, size);
}

/* Has the library store its own file of that kind. Returns the path; NULL if that failed. */
static const char *store(const char *kind, hr_reader_options options)
{
    if (strcmp(kind, "record-index") == 0)
        return hr_index_records(&options, HR_INDEX_BESIDE, NULL, NULL, NULL) ? NULL : RECORD_INDEX;
    if (strcmp(kind, "jpeg-index") == 0)
        return hr_index_jpegs(&options, NULL, NULL, NULL) ? NULL : kind;
    return read_options(options).batches ? "kept" : NULL;
}

/* Ties a file to the data as it now lies on disk, by taking those bytes from the library's own. */
static void put_in_place(const job_file *given, hr_reader_options options)
{
    bool index = strcmp(given->name, "record-index") == 0;
    size_t tie = index ? 16 : 8;
    const char *path = store(given->name, options);
    hr_buf file = {0};
    if (path && !hr_read_whole(NULL, path, INT32_MAX, &file, NULL) && file.size >= 16 + tie &&
        given->content.size >= INDEX_HEADER) {
        uint8_t origin[16];
        memcpy(origin, file.data + 16, tie);
        file.size = 0;
        require(hr_buf_append(&file, given->content.data, given->content.size), "out of memory");
        memcpy(file.data + 16, origin, tie);
        if (index) hr_store_le32(file.data + 12, hr_masked_crc32c(file.data + 16, 48));
        write_file(path, (hr_bytes){file.data, file.size});
    }
    hr_buf_free(&file);
}

/* The job holds a state without its checksum. */
static outcome restore(hr_bytes state, hr_reader_options options)
{
    outcome result = {.end.status = HR_EINVAL};
    hr_buf text = {0};
    require(hr_buf_printf(&text, "%.*s check=%" PRIu64, (int)state.size, state.data,
                          (uint64_t)XXH3_64bits(state.data, state.size)),
            "out of memory");
    /* What joining makes of a state is no longer than it. */
    char *joined = malloc(text.size + 1);
    require(joined, "out of memory");
    const char *own = (const char *)text.data;
    if (!hr_state_join(&own, 1, joined, text.size + 1, NULL)) own = joined;
    hr_reader *reader = hr_reader_open(&options);
    if (reader && !hr_reader_restore(reader, own, &result.end)) result = read_on(reader);
    hr_reader_close(reader);
    free(joined);
    hr_buf_free(&text);
    return result;
}

static bool run(hr_bytes input)
{
    fuzz_job given;
    if (!job_parse(input, &given) || !given.file_count || !job_write(&given)) return false;
    hr_options *options = job_options(&given);
    if (!options) return false;
    hr_reader_options values = *hr_options_struct(options);
    const job_file *stored = &given.files[0];
    bool is_state = strcmp(stored->name, "state") == 0;
    if (!is_state && strcmp(stored->name, "jpeg-index") != 0) put_in_place(stored, values);
    outcome result = is_state ? restore(stored->content, values) : read_options(values);
    hr_options_free(options);
    require(result.end.status != HR_ENOMEM, "%s", result.end.message);
    return result.batches && result.end.status == HR_END;
}

static void seed_state(seed_list *list, const hr_reader_options *options)
{
    hr_batch *batch;
    hr_reader *reader = hr_reader_open(options);
    require(reader && !hr_reader_next(reader, &batch, options->error), "%s",
            options->error->message);
    const char *state = hr_reader_state(reader, NULL), *end = strstr(state, " check=");
    seed_file(list, "state", (hr_bytes){(const uint8_t *)state, (size_t)(end - state)});
    hr_batch_release(batch);
    hr_reader_close(reader);
}

/* For the file "data" in the working folder, which a mixture has twice. */
static void seed_stored(seed_list *list, const char *kind, const char *lines)
{
    hr_error err;
    const char *source = strstr(lines, "weights=") ? "sources=data\nsources=data" : "source=data";
    seed_job(list, "%s\non_error=skip\n%s", source, lines);
    hr_options *options = job_options(&(fuzz_job){.options = seed_at(list, seed_count(list) - 1)});
    require(options, "refused: %s", lines);
    hr_options_struct(options)->error = &err;
    if (strcmp(kind, "state") == 0) {
        seed_state(list, hr_options_struct(options));
    } else {
        const char *path = store(kind, *hr_options_struct(options));
        require(path && !rename(path, kind), "no %s for %s", kind, lines);
        seed_written(list, kind);
    }
    seed_written(list, "data");
    hr_options_free(options);
}

static void seeds(seed_list *list)
{
    static const char *const readers[] = {
        "batch_size=2",
        "shuffle=true\nshuffle_mode=buffer\nbuffer_size=3\nepochs=2",
        "shuffle=true\nshuffle_mode=global\nworld_size=2\nrank=1",
        "shuffle=true\nshuffle_mode=buffer\nworld_size=2\nsteps_per_epoch=3",
        "bucket_by=ids\nbucket_size=4\nbatch_size=2\nshuffle=true",
        "shuffle=true\nvirtual_ranks=2\nbatch_size=2\nsteps_per_epoch=3\npack_length=2",
        "weights=2\nweights=1\nweights_by=ids\nshuffle=true\npack=cut\npack_length=2",
        "pack_length=2",
        "pack_length=2\npack=whole\npack_window=2"};
    char lines[200];
    write_file("data", LITERAL(LINES));
    for (size_t i = 0; i < HR_COUNT(readers); i++) {
        snprintf(lines, sizeof lines, "format=text\nparser_chain=ints\n%s", readers[i]);
        seed_stored(list, "state", lines);
    }
    seed_stored(list, "cache", "format=text\nparser_chain=ints | cache(file=kept) | scale(2)");
    write_file("data", LITERAL("{\"a\": [[1, 2], [3]], \"b\": [\"x\", \"yz\"], \"c\": 1}\n"));
    seed_stored(list, "cache", "format=text\nparser_chain=json | cache(file=kept)");

    static const char *const containers[] = {"recordio(chunk_records=3)", "recordio(snappy)",
                                             "tfrecord", "tar"};
    static const char global[] = "shuffle=true\nshuffle_mode=global\nmeta=true";
    write_file("data", LITERAL(LINES));
    seed_stored(list, "record-index", global);
    write_file("lines", LITERAL("a\nbb\nccc\ndddd\n"));
    for (size_t i = 0; i < HR_COUNT(containers); i++) {
        pack("source=lines\nformat=text", "data", containers[i]);
        seed_stored(list, "record-index", global);
    }

    photo image = make_photo(96, 16, 3, &(hr_rng){1});
    for (int progressive = 0; progressive < 2; progressive++) {
        jpeg_style style = {100, 2, 1, .progressive = progressive, .own_tables = true};
        hr_bytes file = encode_photo(image, style);
        write_file("data", file);
        seed_stored(list, "jpeg-index",
                    "format=folder(labels=false)\njpeg_index=jpeg-index\n"
                    "parser_chain=decode_jpeg | random_crop(8)");
        free((void *)file.data);
    }
    free(image.pixels);
}

const fuzz_target fuzz_stored = {.name = "stored", .seeds = seeds, .run = run, .seal = seal};
