/* Records of a stream that are too long to hold on trust. A memory limit makes that happen at
 * 1 MiB, and without one all of these are held, which is the oracle. */
#include "core/base/fault.h"
#include "core/random/rng.h"
#include "tests/readers/reading.h"

#include <errno.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define MOST (3 * MIB)

typedef struct kind {
    const char *format, *chain;
    const char *start, *before, *filler, *after, *end; /* of the file, and around each record */
} kind;

static const kind kinds[] = {
    {"text", NULL, "a\n", "", "0123456789 ", "\n", "z"},
    {"text(line_ends=any)", NULL, "a\r", "", "x", "\r\n", ""},
    {"text(line_ends=lf)", NULL, "a\n", "", "kept\r", "x\n", ""},
    {"text", "csv(text=b)", "a,b\n", "1,\"", "x, ", "\"\n", "2,z\n"},
    {"text", "json", "[", "{\"a\": [\"", "]},\\\"\\\\", "\"]},\n", "{}]"},
};

static void add_record(hr_buf *text, const kind *of, size_t size)
{
    hr_buf_printf(text, "%s", of->before);
    size_t step = strlen(of->filler), total = (size + step - 1) / step * step;
    char *room = hr_buf_extend(text, total);
    for (size_t done = 0; done < total; done += HR_MAX(HR_MIN(done, total - done), step))
        memcpy(room + done, done ? room : of->filler, done ? HR_MIN(done, total - done) : step);
    hr_buf_printf(text, "%s", of->after);
}

static const char *write_file(const kind *of, const size_t *sizes, size_t count)
{
    hr_buf text = {0};
    hr_buf_printf(&text, "%s", of->start);
    for (size_t i = 0; i < count; i++) add_record(&text, of, sizes[i]);
    hr_buf_printf(&text, "%s", of->end);
    const char *path = scratch_gzip("long.gz", text.data, text.size);
    hr_buf_free(&text);
    return path;
}

static reading read_file(const char *path, const kind *of, int64_t memory_limit, int64_t blocks)
{
    return read_all(path, .format = of->format, .chain = of->chain, .max_record_bytes = MOST,
                    .memory_limit = memory_limit, .block_records = blocks, .watches_blocks = true);
}

static void assert_same(reading got, reading want)
{
    cr_assert_eq(got.status, want.status);
    cr_assert(got.size == want.size && !memcmp(got.text, want.text, want.size));
    cr_assert_str_eq(got.notes, want.notes);
    cr_assert_eq(got.ids, want.ids);
    cr_assert_eq(got.blocks, want.blocks);
}

Test(long_records, one_above_the_limit_is_never_held)
{
    for (const kind *of = kinds; of < kinds + HR_COUNT(kinds); of++) {
        const char *path = write_file(of, (size_t[]){5, 2 * MOST, 5}, 3);
        reading got = read_file(path, of, 1, 0), held = read_file(path, of, 0, 0);
        assert_same(got, held);
        cr_assert_eq(got.bad, 1);
        assert_contains(got.text, "max_record_bytes");
        cr_assert_gt(held.largest_block, MOST);
        cr_assert_lt(got.largest_block, MOST);
    }
}

Test(long_records, looking_ahead_changes_no_record_and_no_block)
{
    static const size_t marks[] = {0, 0, MIB, 2 * MIB, MOST, MOST + 1024, MOST + MIB};
    hr_rng rng = {1};
    for (size_t round = 0; round < 3 * HR_COUNT(kinds); round++) {
        const kind *of = &kinds[round % HR_COUNT(kinds)];
        size_t sizes[4];
        for (size_t i = 0; i < HR_COUNT(sizes); i++) {
            size_t mark = marks[hr_rng_below(&rng, HR_COUNT(marks))];
            sizes[i] = HR_MAX(mark, 20) - 20 + hr_rng_below(&rng, 40);
        }
        const char *path = write_file(of, sizes, HR_COUNT(sizes));
        size_t size;
        file_content(path, &size);
        if (round % 3 == 2)
            cr_assert_eq(truncate(path, (off_t)(size - hr_rng_below(&rng, size / 2))), 0);
        int64_t blocks = (int64_t)hr_rng_below(&rng, 2) * 100;
        assert_same(read_file(path, of, 1, blocks), read_file(path, of, 0, blocks));
    }
}

Test(long_records, good_ones_come_whole_between_bad_ones)
{
    size_t sizes[] = {2 * MIB, 2 * MOST, 2 * MIB, 2 * MIB, 5};
    reading got = read_file(write_file(&kinds[1], sizes, HR_COUNT(sizes)), &kinds[1], 1, 0);
    cr_assert(got.records == 6 && got.bad == 1);
    cr_assert_eq(strspn(got.text + 2, "x"), 2 * MIB);
    const char *rest = strchr(strchr(got.text, '!'), '\n') + 1;
    for (size_t i = 2; i < HR_COUNT(sizes); rest += sizes[i++] + 1)
        cr_assert_eq(strspn(rest, "x"), sizes[i]);
}

Test(long_records, a_plain_table_is_opened_alike)
{
    hr_buf text = {0};
    hr_buf_printf(&text, "a,b\n1,x\n");
    add_record(&text, &kinds[3], 3 * MOST);
    for (int i = 0; i < 30000; i++) hr_buf_printf(&text, "%d,\"two\nlines\"\n", i);
    const char *path = scratch_file("long.csv", text.data, text.size);
    hr_buf_free(&text);
    reading got = read_file(path, &kinds[3], 1, 0);
    cr_assert(got.records == 30002 && got.bad == 1);
    assert_same(got, read_file(path, &kinds[3], 0, 0));
}

Test(long_records, a_quote_in_the_tail_of_a_long_row_opens_no_row)
{
    static const kind open_quote = {"text", "csv(text=b)", "", "7,", "x", ",\"open\n", ""};
    hr_buf text = {0};
    hr_buf_printf(&text, "a,b\n");
    for (int i = 0; i < 9; i++) hr_buf_printf(&text, "%d,x\n", i);
    add_record(&text, &open_quote, 4 * MIB + MIB / 8);
    for (int i = 0; i < 100000; i++) hr_buf_printf(&text, "%d,x\n", i);
    hr_buf_printf(&text, "8,close\"\n9,x\n");
    const char *path = scratch_file("long.csv", text.data, text.size);
    hr_buf_free(&text);
    for (int64_t memory_limit = 0; memory_limit < 2; memory_limit++) {
        reading got = read_file(path, &open_quote, memory_limit, 0);
        cr_assert(got.records == 100012 && got.bad == 1);
    }
}

static long calls, due;
static hr_fault_site chosen;

static int fail_once(hr_fault_site site)
{
    return site == chosen && calls++ == due ? (site == HR_FAULT_ALLOC ? ENOMEM : EIO) : 0;
}

Test(long_records, each_allocation_and_read_may_fail)
{
    const char *path = write_file(&kinds[1], (size_t[]){MIB + MIB / 4}, 1);
    for (int reads = 0; reads < 2; reads++) {
        chosen = reads ? HR_FAULT_READ : HR_FAULT_ALLOC;
        for (due = 0;; due++) {
            calls = 0;
            atomic_store(&hr_fault_hook, fail_once);
            reading got = read_all(path, .format = kinds[1].format, .memory_limit = 1);
            atomic_store(&hr_fault_hook, NULL);
            if (got.status)
                cr_assert_eq(got.status, reads ? HR_EIO : HR_ENOMEM, "%s", got.text);
            else
                cr_assert_eq(got.size, MIB + MIB / 4 + 3);
            if (calls <= due) break;
        }
    }
}
