/* What normalizers and pre-tokenizers promise whatever the text, their file and the memory. The
 * Python tests compare them with Hugging Face's. */
#include "core/base/fault.h"
#include "core/random/rng.h"
#include "io/text/utf8.h"
#include "parsers/tokenizer/normalizers/normalizers.h"
#include "parsers/tokenizer/splitting/byte_sets.h"
#include "parsers/tokenizer/splitting/splitting.h"
#include "parsers/tokenizer/unicode/unicode.h"
#include "tests/support/cpu_sets.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <stdlib.h>

typedef struct text_part {
    const hr_normalizer *normalizer;
    const hr_pre_tokenizer *splitter;
    const char *members; /* of its JSON, with ` for a quote */
} text_part;

#define PATTERN "(?i:'s|[a-k])|\\\\b\\\\p{Lu}{1,2}+|[^\\\\s[é-ü]&&\\\\W]+|(?<=a)\\\\x{4e2d}*$"

static const text_part parts[] = {
    {&hr_normalizer_bert, NULL, ""},
    {&hr_normalizer_byte_level, NULL, ""},
    {&hr_normalizer_lowercase, NULL, ""},
    {&hr_normalizer_nfc, NULL, ""},
    {&hr_normalizer_nfkd, NULL, ""},
    {&hr_normalizer_nmt, NULL, ""},
    {&hr_normalizer_prepend, NULL, ",`prepend`:`▁`"},
    {&hr_normalizer_replace, NULL, ",`pattern`:{`String`:` `},`content`:`▁`"},
    {&hr_normalizer_replace, NULL, ",`pattern`:{`Regex`:`a*`},`content`:``"},
    {&hr_normalizer_strip, NULL, ""},
    {&hr_normalizer_strip_accents, NULL, ""},
    {NULL, &hr_pre_tokenizer_bert, ""},
    {NULL, &hr_pre_tokenizer_byte_level, ""},
    {NULL, &hr_pre_tokenizer_delimiter, ",`delimiter`:`é`"},
    {NULL, &hr_pre_tokenizer_digits, ""},
    {NULL, &hr_pre_tokenizer_fixed_length, ""},
    {NULL, &hr_pre_tokenizer_metaspace, ",`replacement`:`▁`"},
    {NULL, &hr_pre_tokenizer_punctuation, ",`behavior`:`MergedWithNext`"},
    {NULL, &hr_pre_tokenizer_split, ",`pattern`:{`Regex`:`" PATTERN "`}"},
    {NULL, &hr_pre_tokenizer_whitespace, ""},
};

typedef struct loaded_part {
    text_part part;
    const hr_tokenizer_component *component;
    hr_arena arena;
    void *state;
} loaded_part;

static hr_status load_part(loaded_part *loaded, text_part part, hr_cpu_flags cpu)
{
    *loaded = (loaded_part){.part = part};
    loaded->component = part.normalizer ? &part.normalizer->component : &part.splitter->component;
    loaded->state = calloc(1, loaded->component->state_size + 1);
    hr_buf text = {0};
    hr_json_tape tape = {0};
    const hr_json_token *json;
    hr_status status = HR_ENOMEM;
    if (hr_buf_printf(&text, "{`type`:`%s`%s}", loaded->component->type, part.members)) {
        for (char *quote; (quote = strchr((char *)text.data, '`'));) *quote = '"';
        status = hr_json_read(&tape, (hr_bytes){text.data, text.size}, &json, NULL);
    }
    hr_settings settings = {.cpu = cpu, .fuse = cpu != HR_CPU_C};
    hr_tokenizer_loading loading = {.arena = &loaded->arena, .settings = &settings};
    __auto_type load = part.normalizer ? part.normalizer->load : part.splitter->load;
    if (!status && load) status = load(loaded->state, json, &loading, NULL);
    hr_json_tape_free(&tape);
    hr_buf_free(&text);
    return status;
}

static void free_part(loaded_part *loaded)
{
    if (loaded->component->free_state) loaded->component->free_state(loaded->state);
    free(loaded->state);
    hr_arena_free(&loaded->arena);
}

static bool is_whole_utf8(hr_bytes text)
{
    if (!text.size) return true;
    const uint8_t *end = text.data + text.size, *last = hr_code_before(end);
    hr_next_code(&last);
    return hr_utf8_valid_size(text) == text.size && last == end;
}

static uint64_t digest_words(const hr_bytes *words, size_t count, size_t lead)
{
    uint64_t digest = lead;
    bool is_sound = true;
    for (size_t i = 0; i < count; i++) {
        is_sound &= is_whole_utf8(words[i]) &&
                    is_whole_utf8((hr_bytes){words[i].data, HR_MIN(lead, words[i].size)});
        lead -= HR_MIN(lead, words[i].size);
        digest = hr_key(digest, words[i].size);
        for (size_t at = 0; at < words[i].size; at++) digest = hr_key(digest, words[i].data[at]);
    }
    if (!is_sound || lead) cr_assert_fail("a word or the lead ends within a character");
    return digest;
}

/* The text gets no more padding than is promised, and all buffers are new, so that ASan sees a
 * stray access. */
static hr_status run_part(const loaded_part *loaded, hr_bytes given, uint8_t padding,
                          uint64_t *digest)
{
    uint8_t *copy = malloc(given.size + HR_PAD);
    memset(mempcpy(copy, given.data, given.size), padding, HR_PAD);
    hr_bytes text = {copy, given.size};
    const uint8_t *second = copy;
    hr_next_code(&second);
    size_t lead = (size_t)(second - copy);

    void *local = calloc(1, loaded->component->local_size + 1);
    hr_words out = {0};
    hr_status status;
    if (loaded->part.normalizer) {
        hr_passage passage = {.text = text, .lead = lead, .most = 1 << 20};
        status =
            loaded->part.normalizer->normalize(loaded->state, local, &passage, &out.text, NULL);
        if (!status) *digest = digest_words(&passage.text, 1, passage.lead);
    } else {
        hr_words in = {.items = {.data = (uint8_t *)&text, .size = sizeof text}, .lead = lead};
        status = loaded->part.splitter->split(loaded->state, local, &in, &out, NULL);
        const hr_bytes *words = HR_BUF_ITEMS(out.items, hr_bytes);
        if (!status) *digest = digest_words(words, HR_BUF_COUNT(out.items, hr_bytes), out.lead);
    }
    if (out.text.size > out.text.capacity || out.items.size > out.items.capacity)
        cr_assert_fail("%s wrote past its room", loaded->component->type);
    if (loaded->component->free_local) loaded->component->free_local(loaded->state, local);
    free(local);
    hr_buf_free(&out.items);
    hr_buf_free(&out.text);
    free(copy);
    return status;
}

enum { LONGEST = 200 };

static hr_bytes random_text(hr_rng *rng, uint8_t text[4 * LONGEST])
{
    static const uint32_t codes[] = {
        'a',   'a',   'B',   ' ',    ' ',    '.',    '\'',   '1',    '\n',   '\r',    0,       0xE9,
        0x130, 0x301, 0x316, 0x200D, 0x2581, 0x3002, 0x4E2D, 0xAC01, 0xFDFA, 0x1D160, 0x10FFFF};
    uint8_t *to = text;
    size_t kinds = 1 + hr_rng_below(rng, HR_COUNT(codes));
    for (size_t count = 1 + hr_rng_below(rng, LONGEST); count--;)
        to = hr_utf8_put(to, codes[hr_rng_below(rng, kinds)]);
    return (hr_bytes){text, (size_t)(to - text)};
}

Test(text_parts, every_tier_marks_bytes_alike)
{
    hr_rng rng = {1};
    hr_byte_sets sets = {0};
    for (int i = 0; i < 100; i++) hr_byte_sets_add(&sets, i % 2, (uint8_t)hr_rng_below(&rng, 128));
    for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
        for (size_t size = 1; size <= HR_BYTE_WINDOW; size++) {
            uint8_t bytes[HR_BYTE_WINDOW];
            for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)hr_rng_next(&rng);
            hr_byte_marks want = hr_byte_marker_select(HR_CPU_C)(&sets, bytes, size);
            hr_byte_marks got = hr_byte_marker_select(cpu)(&sets, bytes, size);
            cr_assert_arr_eq(&want, &got, sizeof got);
        }
    }
}

Test(text_parts, results_depend_neither_on_the_tier_nor_on_what_follows_the_text)
{
    static const uint8_t paddings[] = {'a', ' ', '\n', 0x81, 0xCC, 0xFF};
    hr_rng rng = {2};
    for (size_t i = 0; i < HR_COUNT(parts); i++) {
        loaded_part plain, fast;
        cr_assert(!load_part(&plain, parts[i], HR_CPU_C));
        cr_assert(!load_part(&fast, parts[i], hr_cpu_supported()));
        bool same = true;
        for (size_t round = 0; round < 120; round++) {
            uint8_t room[4 * LONGEST];
            hr_bytes text = random_text(&rng, room);
            uint64_t want = 0, got = 0;
            same &= !run_part(&plain, text, 0, &want) &&
                    !run_part(&fast, text, paddings[round % sizeof paddings], &got) && want == got;
        }
        cr_assert(same, "%s", plain.component->type);
        free_part(&plain);
        free_part(&fast);
    }
}

/* These two take their room in advance, and run_part() checks that it was enough. */
Test(text_parts, no_character_outgrows_its_room)
{
    loaded_part bert, lowercase;
    cr_assert(!load_part(&bert, parts[0], HR_CPU_C) && !load_part(&lowercase, parts[2], HR_CPU_C));
    const hr_unicode *unicode = hr_unicode_tables();
    bool all_ran = true;
    for (uint32_t code = 0; code<0x30000; code += code> 0xAC20 && code < 0xD700 ? 0x100 : 1) {
        if (!(hr_traits_of(unicode, code) & (HR_TRAIT_NFD | HR_TRAIT_CAPITAL))) continue;
        uint8_t text[120], *to = text;
        while (to + 4 <= text + sizeof text) to = hr_utf8_put(to, code);
        uint64_t digest;
        all_ran &= !run_part(&bert, (hr_bytes){text, (size_t)(to - text)}, 0, &digest) &&
                   !run_part(&lowercase, (hr_bytes){text, (size_t)(to - text)}, 0, &digest);
    }
    cr_assert(all_ran);
    free_part(&bert);
    free_part(&lowercase);
}

static int countdown;

static int fail_one_allocation(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && countdown-- == 0 ? ENOMEM : 0;
}

static hr_status load_and_run(text_part part, hr_bytes text, uint64_t *digest)
{
    loaded_part loaded;
    hr_status status = load_part(&loaded, part, HR_CPU_C);
    if (!status) status = run_part(&loaded, text, 0, digest);
    free_part(&loaded);
    return status;
}

Test(text_parts, a_failed_allocation_is_reported_or_changes_nothing)
{
    uint8_t room[200], *to = mempcpy(room, "It's é 中. ", 13);
    for (int i = 0; i < 40; i++) to = hr_utf8_put(to, i % 2 ? 0x301 : 0x316);
    hr_bytes text = {room, (size_t)(to - room)};
    for (size_t i = 0; i < HR_COUNT(parts); i++) {
        uint64_t want = 0, got = 0;
        cr_assert(!load_and_run(parts[i], text, &want));
        hr_fault_hook = fail_one_allocation;
        bool is_right = true;
        for (int failing = 0; !failing || countdown < 0; failing++) {
            countdown = failing;
            hr_status status = load_and_run(parts[i], text, &got);
            is_right &= status ? status == HR_ENOMEM : got == want;
        }
        hr_fault_hook = NULL;
        cr_assert(is_right, "part %zu", i);
    }
}

Test(text_parts, any_pattern_is_refused_or_runs)
{
    static const char *const bits[] = {"a", "é",  "(", ")", "(?", "(?i",  ":",      "<", "=", "[",
                                       "]", "[:", "^", "-", "&&", "\\\\", "\\\\p{", "L", "}", "{",
                                       "1", ",",  "+", "*", "?",  "|",    "x",      "w", "$"};
    hr_rng rng = {3};
    int ran = 0, refused = 0;
    for (int round = 0; round < 1000; round++) {
        char members[200], *to = stpcpy(members, ",`pattern`:{`Regex`:`");
        for (size_t count = hr_rng_below(&rng, 10); count--;)
            to = stpcpy(to, bits[hr_rng_below(&rng, HR_COUNT(bits))]);
        stpcpy(to, "`}");
        uint8_t room[4 * LONGEST];
        uint64_t digest;
        hr_status status = load_and_run((text_part){NULL, &hr_pre_tokenizer_split, members},
                                        random_text(&rng, room), &digest);
        ran += status == HR_OK;
        refused += status == HR_EINVAL;
    }
    cr_assert(ran > 100 && refused > 100 && ran + refused == 1000);
}

static void put_base64(char *to, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = (uint32_t)(bytes[at] << 16 | bytes[at + 1] << 8 | bytes[at + 2]);
        for (int shift = 18; shift >= 0; shift -= 6) *to++ = digits[bits >> shift & 63];
    }
    stpcpy(to, "`");
}

Test(text_parts, any_character_map_runs_or_is_called_damaged)
{
    enum { UNITS = 512, REPLACEMENTS = 4 + 4 * UNITS, SIZE = REPLACEMENTS + 12 };
    hr_rng rng = {4};
    int ran = 0, damaged = 0;
    for (int round = 0; round < 300; round++) {
        /* The root's children lead to the second block, whose units are values. A few are wild. */
        uint8_t map[SIZE];
        hr_store_le32(map, 4 * UNITS);
        for (uint32_t i = 0; i < UNITS; i++) {
            uint32_t unit = (uint32_t)hr_rng_next(&rng);
            if (hr_rng_below(&rng, 40))
                unit = i < 256 ? 256 << 10 | (unit & 0x100) : unit % 9 | 1u << 31;
            hr_store_le32(map + 4 + 4 * i, !i ? 0 : i < 256 ? (unit & 0x7FFFFF00) | i : unit);
        }
        static const char unterminated[] = "ab\0\0 cd\0é\0x";
        for (size_t i = 0; i < sizeof unterminated - 1; i++)
            map[REPLACEMENTS + i] = (uint8_t)unterminated[i];
        char members[2 * SIZE];
        put_base64(stpcpy(members, ",`precompiled_charsmap`:`"), map, SIZE);
        uint8_t room[4 * LONGEST];
        uint64_t digest;
        hr_status status = load_and_run((text_part){&hr_normalizer_precompiled, NULL, members},
                                        random_text(&rng, room), &digest);
        ran += status == HR_OK;
        damaged += status == HR_EDATA;
    }
    cr_assert(ran > 20 && damaged > 20 && ran + damaged == 300, "%d, %d", ran, damaged);
}
