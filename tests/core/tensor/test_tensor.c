#include "core/tensor/batch.h"
#include "core/tensor/serialize.h"
#include "tests/support/fixtures.h"

static float elements[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
static const int64_t outer[] = {0, 2, 3}, inner[] = {0, 1, 1, 5};
static const hr_tensor nested = {.dtype = HR_FLOAT32,
                                 .rank = 2,
                                 .shape = {5, 2},
                                 .data = elements,
                                 .lod_levels = 2,
                                 .lod = {{outer, 3}, {inner, 4}}};

Test(tensor, the_stream_is_laid_out_as_fluid_lays_it)
{
    static const uint8_t expected[] = {0, 0, 0, 0, 0, 0, 0,    0, 0,    0, 0, 0, 0, 0, 0, 0,
                                       4, 0, 0, 0, 8, 2, 0x10, 2, 0xFF, 0, 0, 0, 1, 0, 0, 0};
    int32_t numbers[] = {255, 1};
    hr_tensor tensor = {.dtype = HR_INT32, .rank = 1, .shape = {2}, .data = numbers};
    hr_buf out = {0};
    cr_assert_eq(hr_tensor_encode(&tensor, &out, NULL), HR_OK);
    cr_assert_eq(out.size, sizeof expected);
    cr_assert_arr_eq(out.data, expected, sizeof expected);
    hr_buf_free(&out);
}

Test(tensor, a_stream_reads_back_whole_or_not_at_all)
{
    hr_buf out = {0};
    hr_arena arena = {0};
    hr_tensor back;
    cr_assert_eq(hr_tensor_encode(&nested, &out, NULL), HR_OK);
    for (size_t size = 0; size < out.size; size++)
        cr_assert_eq(hr_tensor_decode(&(hr_bytes){out.data, size}, &back, &arena, NULL), HR_EDATA);
    hr_bytes input = {out.data, out.size};
    cr_assert_eq(hr_tensor_decode(&input, &back, &arena, NULL), HR_OK);
    cr_assert(input.size == 0 && back.lod_levels == 2 && back.shape[1] == 2);
    cr_assert_arr_eq(back.lod[1].items, inner, sizeof inner);
    cr_assert_arr_eq(back.data, elements, sizeof elements);
    hr_arena_free(&arena);
    hr_buf_free(&out);
}

Test(tensor, offsets_must_ascend_to_the_next_level)
{
    cr_assert_eq(hr_tensor_check_lod(&nested, NULL), HR_OK);
    static const int64_t wrong[][4] = {{1, 1, 1, 5}, {0, 2, 1, 5}, {0, 1, 1, 4}};
    for (size_t i = 0; i < HR_COUNT(wrong); i++) {
        hr_tensor tensor = nested;
        tensor.lod[1].items = wrong[i];
        cr_assert_eq(hr_tensor_check_lod(&tensor, NULL), HR_EDATA);
    }
}

Test(tensor, a_sample_of_a_nested_batch_has_offsets_of_its_own)
{
    hr_arena arena = {0};
    hr_tensor second;
    cr_assert_eq(hr_tensor_sample(&nested, 1, &arena, &second, NULL), HR_OK);
    cr_assert(second.data == elements + 2 && second.shape[0] == 4);
    cr_assert_arr_eq(second.lod[0].items, ((int64_t[]){0, 1}), 16);
    cr_assert_arr_eq(second.lod[1].items, ((int64_t[]){0, 4}), 16);
    hr_arena_free(&arena);
}
