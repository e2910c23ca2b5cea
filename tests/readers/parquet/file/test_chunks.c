/* Column chunks give back what was written, by any way of reading them. */
#include "core/base/fault.h"
#include "readers/parquet/file/places.h"
#include "tests/readers/parquet/file/ranges.h"
#include "tests/readers/parquet/file/writer.h"
#include "tests/support/fixtures.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>

typedef struct opened {
    hr_file *file;
    hr_parquet_footer footer;
} opened;

static opened open_path(const char *path, bool map)
{
    opened self;
    hr_error err;
    assert_ok(hr_file_open(NULL, path, map, &self.file, &err), err);
    assert_ok(hr_parquet_footer_read(&self.footer, self.file, &err), err);
    return self;
}

/* Frees the content. */
static opened open_written(hr_buf content, bool map)
{
    const char *path = scratch_file("table.parquet", content.data, content.size);
    hr_buf_free(&content);
    return open_path(path, map);
}

static void close_opened(opened *self)
{
    hr_parquet_footer_free(&self->footer);
    hr_file_close(self->file);
}

static bool are_equal(hr_buf a, hr_buf b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static hr_error failure_of(hr_buf content, size_t most_bytes)
{
    opened table = open_written(content, false);
    column_reading got = read_column(&table.footer, table.file, 0, most_bytes, &(hr_rng){0});
    hr_gathered_free(&got.rows);
    close_opened(&table);
    return got.error;
}

Test(chunks, every_form_gives_what_was_written)
{
    int64_t placed = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        hr_rng rng = {hr_mix(seed)};
        parquet_column columns[] = {draw_parquet_column("a", &rng), draw_parquet_column("b", &rng)};
        parquet_style style = draw_parquet_style(seed % 8 ? 60 : 3000, &rng);
        opened table = open_written(write_parquet(columns, 2, style, &rng), seed % 2);
        cr_assert_eq(table.footer.rows, style.groups * style.group_rows);
        for (int c = 0; c < 2; c++) {
            column_reading got = read_column(&table.footer, table.file, c, SIZE_MAX, &rng);
            cr_assert(!got.error.status, "seed %d: %s", (int)seed, got.error.message);
            cr_assert(!got.difference, "seed %d: %s", (int)seed, got.difference);
            cr_assert(are_equal(got.rows.values, columns[c].values), "seed %d", (int)seed);
            int levels = got.rows.column->field.lod_levels;
            cr_assert_eq(levels, columns[c].lists + (columns[c].type >= HR_PARQUET_BYTE_ARRAY));
            for (int level = 0; level < levels; level++)
                cr_assert(are_equal(got.rows.lod[level], columns[c].lod[level]));
            bool lies_bare = columns[c].type == HR_PARQUET_BYTE_ARRAY && !columns[c].lists &&
                             !style.codec && columns[c].encoding != HR_PARQUET_DELTA_BYTE_ARRAY;
            cr_assert_eq(got.placed, lies_bare ? table.footer.rows : 0);
            placed += got.placed;
            hr_gathered_free(&got.rows);
        }
        free_parquet_columns(columns, 2);
        close_opened(&table);
    }
    cr_assert(placed);
}

Test(chunks, ranges_of_published_files_agree_with_the_whole)
{
    REAL_DATA(folder, "parquet");
    char pattern[4200];
    snprintf(pattern, sizeof pattern, "%s/*.parquet", folder);
    glob_t found;
    cr_assert_eq(glob(pattern, 0, NULL, &found), 0);
    hr_rng rng = {1};
    for (char **path = found.gl_pathv; *path; path++) {
        if (strstr(*path, "corrupt")) continue;
        opened table = open_path(*path, false);
        for (int c = 0; c < table.footer.schema.column_count; c++) {
            column_reading got = read_column(&table.footer, table.file, c, SIZE_MAX, &rng);
            cr_assert(!got.error.status, "%s: %s", *path, got.error.message);
            cr_assert(!got.difference, "%s: %s", *path, got.difference);
            hr_gathered_free(&got.rows);
        }
        close_opened(&table);
    }
    globfree(&found);
}

static hr_buf write_one(parquet_column column, parquet_style style)
{
    column.name = "a";
    hr_buf content = write_parquet(&column, 1, style, &(hr_rng){3});
    free_parquet_columns(&column, 1);
    return content;
}

Test(chunks, a_stored_schema_fixes_the_size_of_lists)
{
    parquet_column column = {.type = HR_PARQUET_FLOAT,
                             .is_optional = true,
                             .has_nulls = true,
                             .lists = 1,
                             .list_size = 3};
    parquet_style style = {
        .groups = 1, .group_rows = 100, .page_values = 7, .arrow_schema = parquet_triples_schema};
    opened table = open_written(write_one(column, style), false);
    column_reading got = read_column(&table.footer, table.file, 0, SIZE_MAX, &(hr_rng){0});
    cr_assert(!got.error.status && !got.difference, "%s", got.error.message);
    cr_assert_str_eq(hr_field_text(&got.rows.column->field).text, "a float32[3]");
    cr_assert_eq(got.rows.values.size, 100 * 3 * sizeof(float));
    hr_gathered_free(&got.rows);
    close_opened(&table);

    for (column.list_size = 0; column.list_size <= 4; column.list_size += 2)
        assert_contains(failure_of(write_one(column, style), SIZE_MAX).message,
                        "a list does not have the 3 items");
}

Test(chunks, a_read_stops_at_its_limit)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        hr_rng rng = {hr_mix(seed)};
        hr_buf content =
            write_one(draw_parquet_column("a", &rng),
                      (parquet_style){.groups = 1, .group_rows = 900, .page_values = 900});
        cr_assert_eq(failure_of(content, 800).status, HR_END);
    }
}

Test(chunks, the_offsets_of_nulls_count_towards_the_limit)
{
    /* The values take 10,000 bytes, and the offsets of their nulls about 16,000. */
    parquet_column column = {.type = HR_PARQUET_BOOLEAN, .is_optional = true, .has_nulls = true};
    parquet_style style = {.groups = 1, .group_rows = 10000, .page_values = 10000};
    cr_assert_eq(failure_of(write_one(column, style), 15000).status, HR_END);
    cr_assert_eq(failure_of(write_one(column, style), 30000).status, HR_OK);
}

Test(chunks, no_places_are_kept_for_a_page_of_millions_of_rows)
{
    parquet_style style = {.groups = 1, .group_rows = (1 << 20) + 1, .page_values = INT32_MAX};
    parquet_column column = {.type = HR_PARQUET_BYTE_ARRAY, .encoding = HR_PARQUET_RLE_DICTIONARY};
    opened table = open_written(write_one(column, style), false);
    hr_parquet_chunk chunk = hr_parquet_chunk_of(&table.footer, table.file, 0, 0);
    hr_parquet_page_start starts[] = {{4, 0}, {4 + chunk.info->size, chunk.rows}};
    hr_parquet_scratch scratch = {0};
    hr_buf dictionary = {0}, places = {0};
    hr_error err;
    assert_ok(hr_parquet_find_dictionary_places(&chunk, &scratch, &dictionary, &err), err);
    cr_assert_eq(hr_parquet_find_places(&chunk, starts, &dictionary, &scratch, &places, &err),
                 HR_END);
    cr_assert_eq(places.capacity, 0);
    hr_buf_free(&dictionary);
    hr_parquet_scratch_free(&scratch);
    close_opened(&table);
}

Test(chunks, a_changed_page_fails_its_checksum)
{
    for (int version_2 = 0; version_2 < 2; version_2++) {
        parquet_style style = {.groups = 1,
                               .group_rows = 50,
                               .page_values = 50,
                               .version_2 = version_2,
                               .has_checksums = true};
        hr_buf content = write_one((parquet_column){.type = HR_PARQUET_BYTE_ARRAY}, style);
        content.data[100] ^= 1;
        opened table = open_written(content, false);
        column_reading got = read_column(&table.footer, table.file, 0, SIZE_MAX, &(hr_rng){0});
        cr_assert_str_eq(got.error.message, "column 'a': page at byte 4: it has a wrong checksum");

        hr_parquet_chunk chunk = hr_parquet_chunk_of(&table.footer, table.file, 0, 0);
        hr_parquet_page_start starts[] = {{4, 0}, {4 + chunk.info->size, 50}};
        hr_parquet_scratch scratch = {0};
        hr_buf places = {0};
        hr_error err;
        cr_assert_eq(hr_parquet_find_places(&chunk, starts, &places, &scratch, &places, &err),
                     HR_EDATA);
        cr_assert_str_eq(err.message, got.error.message);
        hr_parquet_scratch_free(&scratch);
        hr_gathered_free(&got.rows);
        close_opened(&table);
    }
}

/* Changes the last field of that number that has the small i64 `from`. */
static void change_field(hr_buf content, int id, int from, int to)
{
    uint8_t field[] = {HR_THRIFT_I64, (uint8_t)(2 * id), (uint8_t)(2 * from)};
    uint8_t *at = content.data + content.size - sizeof field;
    while (memcmp(at, field, sizeof field) != 0) cr_assert(at-- > content.data);
    at[2] = (uint8_t)(2 * to);
}

Test(chunks, wrong_counts_of_rows_are_noticed)
{
    for (int lists = 0; lists < 2; lists++)
        for (int change = -1; change <= 1; change += 2) {
            parquet_column column = {.type = HR_PARQUET_INT32, .lists = lists, .list_size = 1};
            hr_buf content = write_one(
                column, (parquet_style){.groups = 1, .group_rows = 30, .page_values = 10});
            change_field(content, 3, 30, 30 + change);
            assert_contains(failure_of(content, SIZE_MAX).message, "do not have the row group's");

            content = write_one(column, (parquet_style){.groups = 1,
                                                        .group_rows = 30,
                                                        .page_values = 10,
                                                        .has_offset_index = true});
            change_field(content, 3, 20, 20 + change);
            assert_contains(failure_of(content, SIZE_MAX).message, "the offset index miscounts");
        }
}

Test(chunks, lzo_is_refused_by_name)
{
    hr_buf content = write_one(
        (parquet_column){0},
        (parquet_style){.groups = 1, .group_rows = 9, .page_values = 9, .codec = HR_PARQUET_LZO});
    assert_contains(failure_of(content, SIZE_MAX).message, "compressed with LZO");
}

static long calls, due;
static hr_fault_site chosen;

static int fail_once(hr_fault_site site)
{
    if (site != chosen || calls++ != due) return 0;
    return site == HR_FAULT_ALLOC ? ENOMEM : EIO;
}

/* Without a list of pages, no row of a list after the damage can be found. */
Test(chunks, a_damaged_page_and_those_before_it_are_read_once)
{
    enum { ROWS = 400, PAGE_ROWS = 10, BAD_PAGE = 20, FIRST_BAD = BAD_PAGE * PAGE_ROWS };
    for (int lists = 0; lists < 2; lists++) {
        parquet_column column = {
            .type = HR_PARQUET_INT32, .counts = true, .lists = lists, .list_size = 1};
        parquet_style style = {
            .groups = 1, .group_rows = ROWS, .page_values = PAGE_ROWS, .has_checksums = true};
        hr_buf content = write_one(column, style);
        int32_t bad_values[] = {FIRST_BAD, FIRST_BAD + 1};
        uint8_t *at = content.data;
        while (memcmp(at, bad_values, sizeof bad_values) != 0) at++;
        *at ^= 1;
        opened table = open_written(content, false);
        hr_parquet_chunk chunk = hr_parquet_chunk_of(&table.footer, table.file, 0, 0);
        hr_parquet_cursor *cursor = hr_parquet_cursor_create(NULL);
        hr_parquet_dictionary none = {0};
        hr_parquet_scratch scratch = {0};
        hr_gathered got = {.column = table.footer.schema.fields};
        hr_parquet_cursor_start(cursor, &chunk, &none, NULL);
        count_reads();
        for (int row = 0; row < ROWS; row++) {
            hr_error err;
            cr_assert(hr_gathered_clear(&got));
            hr_status rc = hr_parquet_read(cursor, row, 1, SIZE_MAX, &scratch, &got, &err);
            /* A list may go on in the next page. */
            bool is_bad = lists ? row >= FIRST_BAD - 1 : row / PAGE_ROWS == BAD_PAGE;
            cr_assert_eq(rc, is_bad ? HR_EDATA : HR_OK, "row %d", row);
            if (is_bad)
                assert_contains(err.message, "it has a wrong checksum");
            else
                cr_assert_eq(*HR_BUF_ITEMS(got.values, int32_t), row);
        }
        atomic_store(&hr_fault_hook, NULL);
        /* Each page's header and body, and the damaged header for each bad row. The damage also
         * has the counts of all headers added up. */
        cr_assert_leq(reads_made - ROWS / PAGE_ROWS, lists ? 2 * (BAD_PAGE + 1) + ROWS - FIRST_BAD
                                                           : 2 * ROWS / PAGE_ROWS + PAGE_ROWS);
        hr_gathered_free(&got);
        hr_parquet_scratch_free(&scratch);
        hr_parquet_cursor_free(cursor);
        close_opened(&table);
    }
}

static hr_status read_all(hr_file *file)
{
    hr_parquet_footer footer;
    hr_status rc = hr_parquet_footer_read(&footer, file, NULL);
    for (int c = 0; !rc && c < footer.schema.column_count; c++) {
        column_reading got = read_column(&footer, file, c, SIZE_MAX, &(hr_rng){0});
        hr_gathered_free(&got.rows);
        rc = got.error.status;
    }
    hr_parquet_footer_free(&footer);
    return rc;
}

Test(chunks, each_allocation_and_read_may_fail)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        hr_rng rng = {hr_mix(seed)};
        parquet_style style = draw_parquet_style(12, &rng);
        parquet_column column = draw_parquet_column("a", &rng);
        column.list_size = 3;
        style.arrow_schema = seed % 2 ? parquet_triples_schema : NULL;
        opened table = open_written(write_one(column, style), false);
        chosen = seed % 3 ? HR_FAULT_ALLOC : HR_FAULT_READ;
        for (due = 0;; due++) {
            calls = 0;
            atomic_store(&hr_fault_hook, fail_once);
            hr_status rc = read_all(table.file);
            atomic_store(&hr_fault_hook, NULL);
            cr_assert_eq(rc, calls <= due ? HR_OK : chosen == HR_FAULT_ALLOC ? HR_ENOMEM : HR_EIO);
            if (!rc) break;
        }
        close_opened(&table);
    }
}
