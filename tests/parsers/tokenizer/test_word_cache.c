#include "core/random/rng.h"
#include "io/text/utf8.h"
#include "parsers/tokenizer/cache/word_cache.h"

#include <criterion/criterion.h>

enum { WORDS = 6000, MOST_BYTES = 300, MIB = 1 << 20 };

/* From none to many ids, which depend on every byte. `scratch` counts the calls. */
static hr_status encode(const void *model, void *scratch, hr_bytes word, hr_buf *ids, hr_error *err)
{
    (void)model;
    (void)err;
    ++*(size_t *)scratch;
    hr_rng rng = {word.size};
    for (size_t i = 0; i < word.size; i++) rng.counter = hr_mix(rng.counter + word.data[i]);
    for (size_t count = hr_rng_below(&rng, word.size + 3); count; count--) {
        uint32_t id = (uint32_t)hr_rng_next(&rng);
        if (!hr_buf_append(ids, &id, sizeof id)) return HR_ENOMEM;
    }
    return HR_OK;
}

typedef struct fixture {
    hr_arena arena;
    hr_budget budget;
    hr_cached_model cached;
    hr_bytes words[WORDS];
    hr_buf expected;
} fixture;

/* Words are mostly NULs, so that many differ only in their size, or in one byte. */
static void set_up(fixture *self, int64_t limit)
{
    self->budget.limit = limit;
    hr_tokenizer_loading loading = {&self->arena, &(hr_settings){.budget = &self->budget}};
    cr_assert_eq(hr_cached_model_init(&self->cached, encode, NULL, &loading, NULL), HR_OK);
    hr_rng rng = {1};
    for (size_t i = 0; i < WORDS; i++) {
        size_t size = 1 + hr_rng_below(&rng, i % 20 ? 34 : MOST_BYTES);
        uint8_t *text = hr_arena_calloc(&self->arena, size, 1);
        text[hr_rng_below(&rng, size)] = (uint8_t)hr_rng_below(&rng, 8);
        if (i % 3 == 0 && size > 1) hr_utf8_put(text + size - 2, 0xE9);
        self->words[i] = (hr_bytes){text, size};
        encode(NULL, &(size_t){0}, self->words[i], &self->expected, NULL);
    }
}

static void tear_down(fixture *self)
{
    hr_buf_free(&self->expected);
    hr_arena_free(&self->arena);
}

/* Returns how many words the model had to encode. */
static size_t check_pass(fixture *self, hr_word_cache *cache)
{
    hr_buf ids = {0};
    size_t calls = 0;
    cr_assert_eq(hr_encode_words(&self->cached, cache, &calls, self->words, WORDS, &ids, NULL),
                 HR_OK);
    cr_assert(hr_bytes_equal((hr_bytes){ids.data, ids.size},
                             (hr_bytes){self->expected.data, self->expected.size}));
    hr_buf_free(&ids);
    return calls;
}

Test(word_cache, spares_the_model_words_that_come_again)
{
    static fixture all;
    set_up(&all, 0);
    hr_word_cache cache = {0};
    size_t first = check_pass(&all, &cache);
    check_pass(&all, &cache); /* some long words are kept from their second time on */
    cr_assert_lt(check_pass(&all, &cache), first / 3);
    hr_word_cache_free(&all.cached, &cache);
    tear_down(&all);
}

Test(word_cache, seats_share_the_budget_and_give_the_same_ids)
{
    static const int64_t limits[] = {1, MIB / 2, 4 * MIB};
    static fixture all;
    for (size_t i = 0; i < HR_COUNT(limits); i++) {
        all = (fixture){0};
        set_up(&all, limits[i]);
        int64_t share = all.budget.taken[HR_BUDGET_STEP];
        hr_word_cache caches[3] = {0};
        for (size_t pass = 0; pass < 2 * HR_COUNT(caches); pass++)
            check_pass(&all, &caches[pass % HR_COUNT(caches)]);
        int64_t grown = 0;
        for (size_t seat = 0; seat < HR_COUNT(caches); seat++) {
            if (caches[seat].line_count > 64) grown += 64 * (int64_t)caches[seat].line_count;
            hr_word_cache_free(&all.cached, &caches[seat]);
        }
        cr_assert(grown <= share && (grown > 0) == (limits[i] > 1));
        cr_assert_eq(atomic_load(all.cached.bytes_left), share);
        tear_down(&all);
    }
}
