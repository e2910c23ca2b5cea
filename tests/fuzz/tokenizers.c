/* Changed tokenizer.json files, and any text through sound ones. */
#include "io/text/utf8.h"
#include "parsers/tokenizer/parts/utf8_check.h"
#include "parsers/tokenizer/tokenizer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/tokenizer/samples.h"

#define MOST_MARKS 16

static void file_seeds(seed_list *list)
{
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        seed_job(list, "source=lines\nformat=text\nparser_chain=tokenize(json%s)",
                 kind % 2 ? ", eos=3" : ", split_special=true");
        seed_file(list, "lines", hr_text_bytes(sample_text));
        seed_file(list, "json", hr_text_bytes(sample_tokenizers[kind]));
    }
    seed_job(list, "source=lines\nformat=text\nparser_chain=tokenize(json, bos=[e, 7])");
    seed_file(list, "lines", hr_text_bytes(sample_text));
    seed_file(list, "json", hr_text_bytes("{\"[UNK]\": 0, \"<s>\": 1, \"|\": 2, \"e\": 3}"));
}

static void text_seeds(seed_list *list)
{
    seed_bytes(list, hr_text_bytes(sample_text));
}

/* With readable bytes after it, and no more than were promised. */
static hr_buf padded(hr_bytes bytes)
{
    hr_buf copy = {0};
    require(hr_buf_set_capacity(&copy, bytes.size) && hr_buf_append(&copy, bytes.data, bytes.size),
            "out of memory");
    return copy;
}

static hr_tokenizer *load(sample_kind kind, bool fast)
{
    hr_settings settings = {.cpu = fast ? hr_cpu_supported() : HR_CPU_C, .fuse = fast};
    hr_buf json = padded(hr_text_bytes(sample_tokenizers[kind]));
    hr_tokenizer *tokenizer;
    hr_error err;
    require(!hr_tokenizer_load((hr_bytes){json.data, json.size}, &settings, &tokenizer, &err), "%s",
            err.message);
    hr_buf_free(&json);
    return tokenizer;
}

static size_t character_at(hr_bytes text, size_t offset)
{
    while (offset < text.size && hr_utf8_continues(text.data[offset])) offset++;
    return offset;
}

/* The fast way also gets marks, which must change no id. */
static bool encode_both_ways(hr_tokenizer *const ways[2], hr_bytes text)
{
    hr_span plain = {(uint32_t)character_at(text, text.size / 3),
                     (uint32_t)character_at(text, text.size / 2)};
    hr_token_mark marks[MOST_MARKS];
    for (size_t i = 0; i < MOST_MARKS; i++)
        marks[i].offset = character_at(text, text.size * i / (MOST_MARKS - 1));
    hr_token_encoder encoders[2] = {0};
    hr_status statuses[2];
    for (size_t fast = 0; fast < 2; fast++) {
        hr_encode_request request = {
            .plain = &plain, .plain_count = 1, .marks = marks, .mark_count = fast * MOST_MARKS};
        statuses[fast] = hr_tokenizer_encode(ways[fast], &encoders[fast], text, &request, NULL);
    }
    require(statuses[0] == statuses[1], "two ways give other verdicts");
    if (!statuses[0]) {
        const hr_buf *ids = &encoders[1].ids;
        require(hr_bytes_equal((hr_bytes){ids->data, ids->size},
                               (hr_bytes){encoders[0].ids.data, encoders[0].ids.size}),
                "two ways give other ids");
        size_t count = HR_BUF_COUNT(*ids, uint32_t);
        for (size_t i = 0; i < MOST_MARKS; i++)
            require(marks[i].ended >= (i ? marks[i - 1].ended : 0) &&
                        marks[i].begun - marks[i].ended <= 1 && marks[i].begun <= count,
                    "mark %zu is out of order", i);
        hr_buf decoded = {0};
        for (size_t i = 0; i < count; i++)
            require(hr_tokenizer_decode(ways[1], HR_BUF_ITEMS(*ids, uint32_t)[i], &decoded),
                    "out of memory");
        hr_buf_free(&decoded);
    }
    hr_token_encoder_free(&encoders[0]);
    hr_token_encoder_free(&encoders[1]);
    return !statuses[0];
}

static bool run_text(hr_bytes input)
{
    static hr_tokenizer *loaded[SAMPLE_KINDS][2];
    hr_buf text = padded(input);
    bool valid = true;
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        for (int fast = 0; fast < 2; fast++)
            if (!loaded[kind][fast]) loaded[kind][fast] = load(kind, fast);
        valid &= encode_both_ways(loaded[kind], (hr_bytes){text.data, text.size});
    }
    hr_buf_free(&text);
    return valid;
}

static size_t change_text(uint8_t *input, size_t size, size_t capacity, hr_rng *rng)
{
    /* Changed bytes alone would seldom be a character outside ASCII. */
    if (hr_rng_below(rng, 3)) return LLVMFuzzerMutate(input, size, capacity);
    uint8_t character[4];
    uint32_t code = (uint32_t)hr_rng_below(rng, hr_rng_below(rng, 2) ? 0x3400 : 0x110000);
    hr_bytes fresh = {character, (size_t)(hr_utf8_put(character, code) - character)};
    size_t at = character_at((hr_bytes){input, size}, hr_rng_below(rng, size + 1));
    return splice_input(input, size, capacity, (hr_bytes){input + at, 0}, fresh);
}

const fuzz_target fuzz_tokenizer_files = {
    .name = "tokenizer_files", .seeds = file_seeds, .run = run_job};
const fuzz_target fuzz_tokenizer_texts = {
    .name = "tokenizer_texts", .seeds = text_seeds, .run = run_text, .mutate = change_text};
