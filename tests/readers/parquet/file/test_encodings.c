/* What files seldom reach: every case of the kernels, odd snappy data, and pages that inflate a
 * thousandfold. */
#include "readers/parquet/encodings/snappy.h"
#include "tests/readers/parquet/file/encoders.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

#include <snappy-c.h>
#include <stdlib.h>

Test(encodings, unpacking_undoes_packing_on_every_tier)
{
    hr_rng rng = {1};
    for (int width = 0; width <= 32; width++)
        for (size_t groups = 0; groups <= 5; groups++) {
            uint64_t values[40];
            uint32_t want[48] = {0}, greatest = 0;
            for (size_t i = 0; i < 8 * groups; i++) {
                want[1 + i] = (uint32_t)(values[i] = hr_rng_below(&rng, (uint64_t)1 << width));
                greatest = HR_MAX(greatest, want[1 + i]);
            }
            hr_buf packed = {0};
            put(&packed, "\xFF", 1);
            put_packed(&packed, values, 8 * groups, width);
            put(&packed, &(uint64_t){UINT64_MAX}, 8);
            for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
                uint32_t got[48] = {0};
                cr_assert_eq(
                    hr_page_kernels_for(cpu)->unpack(packed.data + 1, width, groups, got + 1),
                    greatest);
                cr_assert_arr_eq(got, want, sizeof want, "width %d", width);
            }
            hr_buf_free(&packed);
        }
}

Test(encodings, looking_up_gives_the_named_items_on_every_tier)
{
    hr_rng rng = {2};
    static const uint8_t sizes[][2] = {{1, 1}, {2, 2}, {4, 4}, {8, 8}, {8, 4}, {8, 2}, {4, 2}};
    uint8_t items[1 + 100 * 8 + HR_PAD];
    for (size_t i = 0; i < sizeof items; i++) items[i] = (uint8_t)hr_rng_next(&rng);
    for (int turn = 0; turn < 2000; turn++) {
        hr_item_table table = {items + 1, sizes[turn % 7][0], sizes[turn % 7][1]};
        size_t count = hr_rng_below(&rng, 70);
        uint64_t strays = hr_rng_below(&rng, 3) ? 20 : 1;
        uint32_t indices[70];
        uint8_t want[72 * 8] = {0};
        for (size_t i = 0, next = 100 - count; i < count; i++) {
            indices[i] = (uint32_t)(hr_rng_below(&rng, strays) ? next++ : hr_rng_below(&rng, 100));
            memcpy(want + 1 + i * table.size, table.items + indices[i] * table.stored_size,
                   table.stored_size);
        }
        for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
            uint8_t got[sizeof want] = {0};
            hr_page_kernels_for(cpu)->look_up(&table, indices, count, got + 1);
            cr_assert_arr_eq(got, want, sizeof want);
        }
    }
}

Test(encodings, narrowing_notices_any_high_half_on_every_tier)
{
    enum { MOST = 20 };
    hr_rng rng = {5};
    for (size_t count = 0; count <= MOST; count++)
        for (size_t wide = 0; wide <= count; wide++) {
            uint8_t from[1 + MOST * 8], want[2 + MOST * 4] = {0};
            for (size_t i = 0; i < count; i++) {
                uint32_t low = (uint32_t)hr_rng_next(&rng);
                uint64_t high = (uint64_t)(i == wide) << (32 + hr_rng_below(&rng, 32));
                hr_store_le64(from + 1 + 8 * i, high | low);
                hr_store_le32(want + 1 + 4 * i, low);
            }
            for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
                uint8_t got[sizeof want] = {0};
                cr_assert_eq(hr_page_kernels_for(cpu)->narrow(from + 1, count, got + 1),
                             wide == count);
                cr_assert_arr_eq(got, want, sizeof want);
            }
        }
}

/* Elements of all kinds, also those that no compressor writes. Returns the size of the content. */
static size_t put_snappy_elements(hr_buf *to, hr_rng *rng)
{
    size_t made = 0;
    bool has_pairs = !hr_rng_below(rng, 3); /* of a tiny literal and a copy, as small int64 give */
    for (uint64_t left = 1 + hr_rng_below(rng, 150); left; left--) {
        size_t kind = made ? hr_rng_below(rng, 4) : 0;
        size_t size = 1 + hr_rng_below(rng, hr_rng_below(rng, 4) ? 18 : 64);
        if (has_pairs && made && hr_rng_below(rng, 20)) {
            kind = left % 2 ? 0 : 1 + hr_rng_below(rng, 2);
            size = 1 + hr_rng_below(rng, kind ? 17 : 5);
        }
        size_t reach = hr_rng_below(rng, 2) ? 20 : 2047;
        size_t offset = made ? 1 + hr_rng_below(rng, HR_MIN(made, reach)) : 0;
        if (kind == 1) {
            size = 4 + size % 8;
            put(to, (uint8_t[]){(uint8_t)(offset >> 8 << 5 | (size - 4) << 2 | 1), (uint8_t)offset},
                2);
        } else if (kind) {
            put(to, &(uint64_t){offset << 8 | (size - 1) << 2 | kind}, kind == 2 ? 3 : 5);
        } else {
            size_t extra = size > 60 || !hr_rng_below(rng, 9) ? 1 + hr_rng_below(rng, 4) : 0;
            put(to, &(uint64_t){extra ? (size - 1) << 8 | (59 + extra) << 2 : (size - 1) << 2},
                1 + extra);
            for (size_t i = 0; i < size; i++) put(to, &(uint64_t){hr_rng_next(rng)}, 1);
        }
        made += size;
    }
    return made;
}

Test(encodings, snappy_gives_the_verdict_and_the_bytes_of_its_library)
{
    hr_rng rng = {3};
    for (int turn = 0; turn < 3000; turn++) {
        hr_buf elements = {0};
        size_t size = put_snappy_elements(&elements, &rng), got_size = size, want_size = size;
        if (turn % 2) elements.data[hr_rng_below(&rng, elements.size)] = (uint8_t)hr_rng_next(&rng);
        /* Without padding, so that the sanitizers see any step outside. */
        uint8_t head[10];
        size_t head_size = (size_t)(hr_write_varint(head, size) - head);
        size_t stored_size = head_size + elements.size;
        char *stored = malloc(stored_size), *want = malloc(size);
        uint8_t *got = malloc(size);
        memcpy(stored, head, head_size);
        memcpy(stored + head_size, elements.data, elements.size);
        bool is_valid = snappy_uncompress(stored, stored_size, want, &want_size) == SNAPPY_OK;
        cr_assert(is_valid || turn % 2);
        cr_assert_eq(hr_snappy_inflate((hr_bytes){(uint8_t *)stored, stored_size}, got, &got_size),
                     is_valid, "turn %d", turn);
        cr_assert(!is_valid || (got_size == size && memcmp(got, want, size) == 0), "turn %d", turn);
        free(stored);
        free(want);
        free(got);
        hr_buf_free(&elements);
    }
}

Test(encodings, snappy_literals_are_joined_where_they_lie)
{
    static uint8_t content[200000];
    hr_rng rng = {4};
    for (size_t i = 0; i < sizeof content; i++) content[i] = (uint8_t)hr_rng_next(&rng);
    for (int has_copies = 0; has_copies < 2; has_copies++) {
        if (has_copies) memset(content + 150000, 0, 9000);
        hr_buf stored = {0}, before = {0};
        put_compressed(&stored, HR_PARQUET_SNAPPY, (hr_bytes){content, sizeof content});
        put(&before, stored.data, stored.size);
        cr_assert_not(hr_snappy_join_literals(stored.data, stored.size - 1, sizeof content));
        cr_assert_not(hr_snappy_join_literals(stored.data, stored.size, sizeof content - 1));
        cr_assert_eq(hr_snappy_join_literals(stored.data, stored.size, sizeof content),
                     !has_copies);
        cr_assert_eq(has_copies ? memcmp(stored.data, before.data, before.size)
                                : memcmp(stored.data, content, sizeof content),
                     0);
        hr_buf_free(&stored);
        hr_buf_free(&before);
    }
}

Test(encodings, hadoop_may_put_several_lz4_blocks_after_one_size)
{
    /* In octal. Five bytes in two blocks of literals, one byte in one block, and none in none. */
    static const char stored[] = "\0\0\0\5\0\0\0\4\60abc\0\0\0\3\40de"
                                 "\0\0\0\1\0\0\0\2\20f"
                                 "\0\0\0\0";
    hr_parquet_codecs codecs = {0};
    hr_buf got = {0};
    hr_error err;
    hr_bytes input = {(const uint8_t *)stored, sizeof stored - 1};
    assert_ok(hr_parquet_inflate(&codecs, HR_PARQUET_LZ4, input, 6, &got, &err), err);
    cr_assert(got.size == 6 && memcmp(got.data, "abcdef", 6) == 0);
    for (input.size -= 5; input.size; input.size--)
        cr_assert_eq(hr_parquet_inflate(&codecs, HR_PARQUET_LZ4, input, 6, &got, &err), HR_EDATA);
    hr_buf_free(&got);
}

Test(encodings, only_values_and_not_padding_must_be_below_the_limit)
{
    /* One packed group of two bits: 0, 1, 2, 3, and nothing of the rest. */
    static const uint8_t input[2 + HR_PAD] = {3, 0xE4};
    uint32_t got[8];
    hr_runs below_3 = hr_runs_start((hr_bytes){input, 2}, 2, 3, &hr_page_kernels_c), copy = below_3;
    cr_assert(hr_runs_read(&below_3, 3, got));
    cr_assert_arr_eq(got, ((uint32_t[]){0, 1, 2}), 3 * sizeof *got);
    cr_assert_not(hr_runs_read(&copy, 4, got));
    hr_runs any = hr_runs_start((hr_bytes){input, 2}, 2, 4, &hr_page_kernels_c);
    cr_assert(hr_runs_read(&any, 4, got));
    cr_assert_not(hr_runs_read(&any, 1, got));
}

Test(encodings, a_page_gets_room_only_as_it_fills_it)
{
    static const uint8_t zeros[5 << 20];
    for (hr_parquet_codec codec = HR_PARQUET_SNAPPY; codec < HR_PARQUET_UNKNOWN_CODEC; codec++) {
        if (codec == HR_PARQUET_LZO) continue;
        hr_parquet_codecs codecs = {0};
        hr_buf stored = {0}, got = {0};
        hr_error err;
        put_compressed(&stored, codec, (hr_bytes){zeros, 100});
        hr_bytes input = {stored.data, stored.size};
        cr_assert_eq(hr_parquet_inflate(&codecs, codec, input, 1 << 30, &got, &err), HR_EDATA);
        assert_contains(err.message, "does not have the stated 1073741824 bytes");
        cr_assert_lt(got.capacity, 2 << 20);
        cr_assert_eq(hr_parquet_inflate(&codecs, codec, input, 99, &got, &err), HR_EDATA);

        stored.size = 0;
        put_compressed(&stored, codec, (hr_bytes){zeros, sizeof zeros});
        input = (hr_bytes){stored.data, stored.size};
        assert_ok(hr_parquet_inflate(&codecs, codec, input, sizeof zeros, &got, &err), err);
        cr_assert(got.size == sizeof zeros && memcmp(got.data, zeros, sizeof zeros) == 0);
        input.size--;
        cr_assert_eq(hr_parquet_inflate(&codecs, codec, input, sizeof zeros, &got, &err), HR_EDATA);
        hr_parquet_codecs_free(&codecs);
        hr_buf_free(&stored);
        hr_buf_free(&got);
    }
}
