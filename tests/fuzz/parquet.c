/* Parquet files, through a reader and also column by column: any range of rows, on any tier, must
 * be what the whole chunk has there. */
#include "tests/fuzz/fuzz.h"
#include "tests/readers/parquet/file/ranges.h"
#include "tests/readers/parquet/file/writer.h"

#include <xxhash.h>

#define NAME "table.parquet"
#define OPTIONS "source=" NAME "\nformat=parquet(fill=0)"
#define MOST_BYTES (1 << 20)
#define MOST_COLUMNS 16
/* A reader takes far longer than the columns alone, so it gets this part of the inputs. */
#define READER_PART 8

static bool check_columns(hr_bytes content)
{
    hr_buf copy = {0};
    hr_file *file;
    hr_parquet_footer footer;
    hr_error err;
    require(hr_buf_append(&copy, content.data, content.size) &&
                !hr_file_from_memory(NAME, &copy, &file, NULL),
            "out of memory");
    hr_status rc = hr_parquet_footer_read(&footer, file, &err);
    require(!rc || rc == HR_EDATA, "%s", err.message);
    hr_rng rng = {content.size};
    bool is_valid = !rc;
    for (int c = 0; !rc && c < HR_MIN(footer.schema.column_count, MOST_COLUMNS); c++) {
        if (footer.schema.fields[c].problem) continue;
        column_reading got = read_column(&footer, file, c, MOST_BYTES, &rng);
        require(!got.difference, "%s", got.difference);
        require(got.error.status != HR_ENOMEM, "%s", got.error.message);
        if (got.error.status) is_valid = false;
        hr_gathered_free(&got.rows);
    }
    hr_parquet_footer_free(&footer);
    hr_file_close(file);
    return is_valid;
}

static bool run(hr_bytes input)
{
    fuzz_job given;
    if (!job_parse(input, &given) || !given.file_count) return false;
    bool is_valid = check_columns(given.files[0].content);
    return XXH3_64bits(input.data, input.size) % READER_PART ? is_valid : run_job(input);
}

static void add_seed(seed_list *list, parquet_column *columns, int count, parquet_style style,
                     hr_rng *rng)
{
    hr_buf file = write_parquet(columns, count, style, rng);
    seed_job(list, OPTIONS);
    seed_file(list, NAME, (hr_bytes){file.data, file.size});
    hr_buf_free(&file);
    free_parquet_columns(columns, count);
}

static void seeds(seed_list *list)
{
    enum { DECIMAL = 5, TIMESTAMP_MILLIS = 9, UINT_8 = 11, INT_16 = 16 };
    hr_rng rng = {1};
    while (seed_count(list) < 60) {
        parquet_column column = draw_parquet_column("a", &rng);
        add_seed(list, &column, 1, draw_parquet_style(seed_count(list) % 6 ? 8 : 80, &rng), &rng);
    }
    parquet_style style = {.groups = 1, .group_rows = 5, .page_values = 4};
    parquet_column converted[] = {
        {.name = "a", .type = HR_PARQUET_INT96},
        {.name = "b", .type = HR_PARQUET_INT32, .converted_type = UINT_8},
        {.name = "c", .type = HR_PARQUET_INT32, .converted_type = INT_16},
        {.name = "d", .type = HR_PARQUET_INT64, .converted_type = TIMESTAMP_MILLIS},
        {.name = "e", .type = HR_PARQUET_INT64, .converted_type = DECIMAL},
        {.name = "f", .type = HR_PARQUET_FIXED_BYTE_ARRAY, .converted_type = DECIMAL},
    };
    add_seed(list, converted, HR_COUNT(converted), style, &rng);
    parquet_column triples = {.name = "a",
                              .type = HR_PARQUET_FLOAT,
                              .is_optional = true,
                              .has_nulls = true,
                              .lists = 1,
                              .list_size = 3};
    style.arrow_schema = parquet_triples_schema;
    add_seed(list, &triples, 1, style, &rng);
}

const fuzz_target fuzz_parquet = {.name = "parquet", .seeds = seeds, .run = run};
