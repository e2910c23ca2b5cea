/* Records across the marks at which 32-bit offsets fail. A small file's bytes are put across a mark
 * of a sparse one, whose hole is never read, as that takes seconds. */
#include "core/source/cursor.h"
#include "pipeline/builtin/lists.h"
#include "pipeline/builtin/lookup.h"
#include "readers/recordio/recordio.h"
#include "tests/readers/reading.h"

#include <stdio.h>
#include <unistd.h>

TestSuite(large, .init = use_scratch_cache);

#define COUNT 300
#define MARKS 2

static int64_t places[MARKS]; /* of the copies of the small file */

static hr_source *open_directly(const char *path, const char *reader, hr_source_request *request)
{
    static hr_path found;
    static hr_settings settings;
    static hr_arena arena;
    static hr_buf notes;
    hr_error err;
    hr_call call;
    found.path = path;
    request->paths = &found;
    request->path_count = 1;
    request->settings = &settings;
    request->media = hr_media_kinds();
    request->notes = &notes;
    assert_ok(hr_call_parse(reader, &arena, &call, &err), err);
    const hr_format *const *format = hr_formats;
    while (strcmp((*format)->name, call.name) != 0) format++;
    hr_source *source = hr_source_create((*format)->source_size);
    source->max_record_bytes = 1 << 20;
    assert_ok(hr_options_apply((*format)->options, &call, &arena, source, &err), err);
    assert_ok((*format)->open(source, request, &err), err);
    return source;
}

static const char *write_sparse(const char *small, container kind)
{
    size_t size;
    const uint8_t *bytes = file_content(small, &size);
    const char *path = scratch_file("large", bytes, size);
    int64_t end = (int64_t)size;
    for (int i = 0; i < MARKS; i++) {
        places[i] = ((int64_t)1 << (31 + i)) - (int64_t)size / 1024 * 512;
        /* The hole becomes one chunk, or one line. */
        uint32_t chunk[] = {0x01020304, 1, 0, 0, (uint32_t)(places[i] - end - HR_CHUNK_HEADER)};
        if (kind == RECORDIO || kind == SNAPPY) overwrite(path, end, chunk, sizeof chunk, false);
        if (kind == TEXT) overwrite(path, places[i] - 1, "\n", 1, false);
        overwrite(path, places[i], bytes, size, false);
        end = places[i] + (int64_t)size;
    }
    return path;
}

static void add_line(hr_source *source, const hr_record *record, hr_buf *lines)
{
    hr_error err;
    hr_value value = {0};
    hr_sample sample = {.fields = source->fields, .values = &value, .sinks = (hr_sink *[]){NULL}};
    if (!hr_source_read(source, record, &sample, 0, &err)) {
        hr_buf_append(lines, value.data, value.size);
        hr_buf_append(lines, "\n", 1);
    }
    hr_arena_free(&sample.scratch);
}

/* Records 50 to 249 of a file that has all. */
static const char *middle_of(const char *lines)
{
    const char *first = strstr(lines, "\n50:") + 1;
    hr_buf middle = {0};
    hr_buf_append(&middle, first, (size_t)(strstr(lines, "\n250:") + 1 - first));
    return keep_text(&middle);
}

Test(large, blocks_across_2_and_4_gib_are_exact)
{
    for (int way = 0; way < 2 * CONTAINERS; way++) {
        container kind = way / 2;
        const char *expected, *small = write_container("small", kind, COUNT, 3000, &expected);
        hr_error err;
        hr_source_request request = {.buffer_type = way % 2 ? HR_BUFFER_MMAP : HR_BUFFER_READ,
                                     .pool = hr_context_create(1, &err)};
        hr_source *source = open_directly(write_sparse(small, kind), format_of(kind), &request);
        hr_block *block = hr_block_create();
        bool chunked = kind == RECORDIO || kind == SNAPPY;
        for (int i = 0; i < MARKS; i++) {
            hr_buf lines = {0};
            int64_t first = chunked ? 0 : places[i] >> 18;
            for (int64_t part = first; part < source->parts && (chunked || part < first + 5);
                 part++) {
                if (chunked && source->first_index[part] / (COUNT + 1) != i + 1) continue;
                if (chunked && source->first_index[part] % (COUNT + 1) == COUNT) continue;
                assert_ok(hr_source_load(source, part, block, &err), err);
                for (size_t row = 0; row < hr_block_count(block); row++)
                    add_line(source, HR_BUF_ITEMS(block->records, hr_record) + row, &lines);
            }
            cr_assert(strstr(keep_text(&lines), middle_of(expected)), "way %d, mark %d", way, i);
        }
        hr_block_release(block);
        hr_source_close(source);
        hr_context_release(request.pool);
    }
}

static hr_index_view small_index;

static hr_status list_copies(hr_source *source, int64_t file, hr_index_builder *builder,
                             hr_error *err)
{
    (void)source, (void)file, (void)err;
    for (int number = 0; number < MARKS * COUNT; number++) {
        hr_index_entry entry;
        cr_assert(hr_index_look_up(&small_index, number % COUNT, &entry));
        entry.offset += places[number / COUNT];
        cr_assert(hr_index_add(builder, &entry));
    }
    return HR_OK;
}

Test(large, indexed_records_across_2_and_4_gib_are_exact)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        const char *expected, *small = write_container("small", kind, COUNT, 3000, &expected);
        read_all(small, .format = format_of(kind), .index = INDEXED(HR_INDEX_TO_SIDE));
        hr_bytes stored;
        hr_buf padded = {0}, lines = {0};
        stored.data = file_content(scratch_path(".headrace/small.record-index"), &stored.size);
        hr_buf_append(&padded, stored.data, stored.size);
        hr_index_origin origin = {hr_load_le64(stored.data + 16), hr_load_le64(stored.data + 24)};
        cr_assert(hr_index_open((hr_bytes){padded.data, padded.size}, origin, &small_index));

        hr_error err;
        hr_source_request request = {.pool = hr_context_create(1, &err),
                                     .index = INDEXED(HR_INDEX_TO_CACHE)};
        hr_source *source = open_directly(write_sparse(small, kind), format_of(kind), &request);
        hr_indexing indexing = *source->indexing;
        indexing.scan = list_copies;
        source->indexing = &indexing;
        assert_ok(hr_indexed_open(&source, &request, &err), err);
        for (int number = 0; number < MARKS * COUNT; number++) {
            add_line(source, &(hr_record){.offset = number}, &lines);
            if (number % COUNT == COUNT - 1) cr_assert(strcmp(keep_text(&lines), expected) == 0);
        }
        hr_source_close(source);
        hr_context_release(request.pool);
        hr_buf_free(&padded);
    }
}

Test(large, rows_of_raw_arrays_across_2_and_4_gib_are_exact)
{
    const char *path = scratch_path("raw");
    for (int i = 0; i < MARKS; i++) {
        int64_t row = ((int64_t)1 << (31 + i)) / 7;
        overwrite(path, row * 7, i ? "across4" : "across2", 7, false);
    }
    for (int way = 0; way < 2 * MARKS; way++) {
        hr_error err;
        hr_source_request request = {.buffer_type = way % 2 ? HR_BUFFER_MMAP : HR_BUFFER_READ,
                                     .pool = hr_context_create(1, &err)};
        hr_source *source = open_directly(path, "mmap(record_bytes=7)", &request);
        hr_buf lines = {0};
        add_line(source, &(hr_record){.offset = ((int64_t)1 << (31 + way / 2)) / 7}, &lines);
        const char *line = keep_text(&lines);
        cr_assert_str_eq(line, way / 2 ? "across4\n" : "across2\n");
        hr_source_close(source);
        hr_context_release(request.pool);
    }
}
