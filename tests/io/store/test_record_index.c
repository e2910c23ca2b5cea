#include "core/random/rng.h"
#include "io/store/record_index.h"
#include "tests/support/fixtures.h"

Test(record_index, gives_back_entries_of_every_width)
{
    static hr_index_entry entries[200];
    static const char *const reasons[] = {"cut off", "off", "wrong"};
    hr_rng rng = {3};
    for (int bits = 0; bits < 56; bits++) {
        hr_index_builder builder = {0};
        int64_t count = bits * 37 % 200, offset = 0;
        for (int64_t i = 0; i < count; i++) {
            bool bad = bits % 5 == 0 && i % 7 == 0;
            offset += (int64_t)hr_rng_below(&rng, (uint64_t)1 << bits) + 1;
            entries[i] = (hr_index_entry){offset, (uint32_t)hr_rng_below(&rng, (uint64_t)1 << bits),
                                          bad ? 0 : hr_rng_below(&rng, (uint64_t)1 << (62 - bits)),
                                          bad ? reasons[i % 3] : NULL};
            cr_assert(hr_index_add(&builder, &entries[i]));
        }
        hr_index_view view;
        cr_assert(hr_index_finish(&builder, (hr_index_origin){1, 2}));
        hr_bytes content = {builder.content.data, builder.content.size};
        cr_assert(!hr_index_open(content, (hr_index_origin){1, 3}, &view));
        cr_assert(hr_index_open(content, (hr_index_origin){1, 2}, &view) && view.count == count);
        hr_index_walk walk = {.view = &view};
        for (int64_t i = 0; i < count; i++) {
            hr_index_entry got, want = entries[i];
            cr_assert(hr_index_look_up(&view, i, &got));
            cr_assert(got.offset == want.offset && got.size == want.size &&
                      got.detail == want.detail);
            cr_assert(want.reason ? strcmp(got.reason, want.reason) == 0 : !got.reason);
            if (i % (bits * 2 + 1) == 0)
                cr_assert(hr_index_walk_to(&walk, want.offset) && walk.number == i);
        }
        hr_index_builder_free(&builder);
    }
}
