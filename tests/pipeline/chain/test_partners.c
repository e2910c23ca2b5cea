/* Partners on several threads, for the sanitizers. Which records they are is tested in
 * tests/python/test_partners.py. */
#include "tests/support/numbered.h"

#include <stdio.h>

#define RECORDS 200
#define PIXEL "cast(uint8, in=id) | reshape([1, 1], in=id)"
#define MOSAIC "mosaic(8, in=id)"

/* Of two epochs. */
static uint64_t hash_mosaics(hr_reader_options options, const char *chain, int threads)
{
    options.parser_chain = chain;
    options.threads = threads;
    options.batch_size = 4;
    options.shuffle = 1;
    options.epochs = 2;
    hr_reader *reader = must_open_options(&options);
    uint64_t hash = hash_epoch(reader);
    hr_reader_close(reader);
    return hash;
}

Test(partners, are_the_same_on_any_threads)
{
    const char *chain = "plugin(number, drop=5) | " PIXEL " | " MOSAIC;
    for (container kind = 0; kind < CONTAINERS; kind++) {
        if (kind == GZIP) continue;
        hr_reader_options options = numbered(kind, RECORDS, 3, 16);
        cr_assert_eq(hash_mosaics(options, chain, 4), hash_mosaics(options, chain, 1));
    }
}

/* Several threads may keep one record at once, as a sample and as a partner. */
Test(partners, fill_a_cache_from_several_threads)
{
    char rows[RECORDS * sizeof "{\"id\": 000}\n"], *end = rows;
    for (int id = 0; id < RECORDS; id++) end += sprintf(end, "{\"id\": %d}\n", id);
    hr_reader_options options = {sizeof options, .source = scratch_text("ids.jsonl", rows)};
    cr_assert_eq(hash_mosaics(options, "json | " PIXEL " | cache(same_draws=true) | " MOSAIC, 4),
                 hash_mosaics(options, "json | " PIXEL " | " MOSAIC, 1));
}

Test(partners, cannot_come_from_a_step_that_makes_several_samples)
{
    hr_reader_options options = numbered(TEXT, 10, 1, 16);
    options.parser_chain = "plugin(numbers) | " PIXEL " | " MOSAIC;
    hr_error err = first_failure_of(&options);
    assert_contains(err.message, "mosaic: cannot follow plugin, which makes several samples");
}
