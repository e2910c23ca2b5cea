/* What other steps ask of a tokenizer: marks, plain ranges and text. Ids are tested in Python. */
#include "parsers/tokenizer/tokenizer.h"
#include "pipeline/parts.h"
#include "tests/parsers/faults.h"
#include "tests/parsers/tokenizer/samples.h"
#include "tests/support/fixtures.h"
#include "tests/support/numbered.h"

#include <stdio.h>
#include <unistd.h>

typedef struct bench {
    hr_tokenizer *tokenizer;
    hr_token_encoder encoder;
    hr_buf text, shown;
} bench;

static bench start(sample_kind kind)
{
    bench self = {0};
    hr_error err;
    hr_settings settings = {.cpu = hr_cpu_supported(), .fuse = true};
    const char *path = scratch_text("tokenizer.json", sample_tokenizers[kind]);
    hr_tokenizer_file file = {0};
    assert_ok(hr_tokenizer_file_read(path, &settings, &file, &err), err);
    hr_bytes text = {file.text.data, file.text.size};
    assert_ok(hr_tokenizer_load(text, &settings, &self.tokenizer, &err), err);
    hr_tokenizer_file_free(&file);
    return self;
}

static void finish(bench *self)
{
    hr_token_encoder_free(&self->encoder);
    hr_tokenizer_free(self->tokenizer);
    hr_buf_free(&self->text);
    hr_buf_free(&self->shown);
}

static void encode(bench *self, hr_encode_request request)
{
    hr_error err;
    hr_bytes text = {self->text.data, self->text.size};
    assert_ok(hr_tokenizer_encode(self->tokenizer, &self->encoder, text, &request, &err), err);
}

/* In `given`, ^ is a mark, and braces enclose plain text. `expected` has each token's text and a
 * bar after it, and then each mark's two answers. */
static void check(sample_kind kind, const char *given, const char *expected)
{
    bench self = start(kind);
    hr_token_mark marks[8];
    hr_span plain[4] = {0};
    hr_encode_request request = {.marks = marks, .plain = plain};
    for (const char *at = given; *at; at++) {
        uint32_t offset = (uint32_t)self.text.size;
        switch (*at) {
        case '^': marks[request.mark_count++].offset = offset; break;
        case '{': plain[request.plain_count].begin = offset; break;
        case '}': plain[request.plain_count++].end = offset; break;
        default: cr_assert(hr_buf_append(&self.text, at, 1));
        }
    }
    encode(&self, request);
    for (size_t i = 0; i < HR_BUF_COUNT(self.encoder.ids, uint32_t); i++) {
        uint32_t id = HR_BUF_ITEMS(self.encoder.ids, uint32_t)[i];
        cr_assert(hr_tokenizer_decode(self.tokenizer, id, &self.shown));
        cr_assert(hr_buf_printf(&self.shown, "|"));
    }
    for (size_t i = 0; i < request.mark_count; i++)
        cr_assert(hr_buf_printf(&self.shown, " %zu-%zu", marks[i].ended, marks[i].begun));
    cr_expect_str_eq((const char *)self.shown.data, expected, "%s gives %s", given,
                     (const char *)self.shown.data);
    finish(&self);
}

Test(tokenizer, marks_lie_between_tokens_or_within_one)
{
    check(SAMPLE_GPT2, "^t^he^ ^the\n^\né^", "the| the|\n|\n|é| 0-0 0-1 1-1 1-2 3-3 5-5");
    check(SAMPLE_GPT2, "a^<^s>^a ^ <mask>^", "a|<s>|a|<mask>| 1-1 1-2 2-2 3-4 4-4");
    check(SAMPLE_LLAMA2, "^the^ ^the</s> ^ ^é^a",
          " the| the|</s>| |\xC3|\xA9|a| 0-0 1-1 1-2 2-3 3-3 6-6");
    check(SAMPLE_BERT, "THÉ^ ^C^Á^T, ^Ha^ts^", " the| c|at| ,| Hats| 1-1 1-1 2-2 2-3 4-4 4-5 5-5");
    check(SAMPLE_T5, "  ^the  ^ t^he^A^A ", "t|h|e| the|aa| 0-0 3-3 3-4 4-4 4-5");
    check(SAMPLE_CLIP, "th^e ^a^t^", "the |a|t | 0-1 1-1 2-2 3-3");
}

Test(tokenizer, special_tokens_that_touch_a_plain_range_are_text)
{
    check(SAMPLE_GPT2, "<s>{<s>}<s>a<{s}><{}s>", "<s>|<|s|>|<s>|a|<|s|>|<s>|");
    /* These are found after normalizing, which makes each space three bytes. */
    check(SAMPLE_LLAMA2, "a</s>a a a <s>{ <s>} <s>", " |a|</s>| |a| |a| |a|<s>| |<|s|>|<s>|");
    check(SAMPLE_BERT, "{hats}", " Hats|");
}

Test(tokenizer, many_marks_in_one_passage)
{
    enum { WORDS = 400 };
    static hr_token_mark marks[2 * WORDS];
    static const sample_kind kinds[] = {SAMPLE_GPT2, SAMPLE_LLAMA2, SAMPLE_T5, SAMPLE_CLIP};
    for (size_t k = 0; k < HR_COUNT(kinds); k++) {
        bench self = start(kinds[k]);
        for (size_t i = 0; i < WORDS; i++) {
            cr_assert(hr_buf_printf(&self.text, i ? " the" : "the"));
            marks[2 * i].offset = self.text.size - 1;
            marks[2 * i + 1].offset = self.text.size;
        }
        encode(&self, (hr_encode_request){.marks = marks, .mark_count = HR_COUNT(marks)});
        for (size_t i = 0; i < HR_COUNT(marks); i++)
            cr_assert(marks[i].ended == (i + 1) / 2 && marks[i].begun == i / 2 + 1,
                      "kind %d, mark %zu: %zu-%zu", kinds[k], i, marks[i].ended, marks[i].begun);
        finish(&self);
    }
}

Test(tokenizer, every_allocation_and_read_may_fail)
{
    const char *lines = scratch_text("lines.txt", sample_text);
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        char chain[4200];
        snprintf(chain, sizeof chain, "tokenize(\"%s\", split_special=%s)",
                 scratch_text("tokenizer.json", sample_tokenizers[kind]),
                 kind % 2 ? "false" : "true");
        fail_each_call(lines, chain);
    }
    char chain[4200];
    scratch_text("ctc/vocab.json", "{\"<unk>\": 0, \"|\": 1, \"e\": 2}");
    snprintf(chain, sizeof chain, "tokenize(\"%s\", bos=[e, 7])", scratch_path("ctc"));
    fail_each_call(lines, chain);
}

Test(tokenizer, steps_of_one_chain_share_a_tokenizer_but_not_their_options)
{
    cr_assert(!chdir(scratch_path(".")));
    scratch_text("words.json", sample_tokenizers[SAMPLE_WORDS]);
    const char *rows = scratch_text("rows.jsonl", "{\"a\": \"the cat\", \"b\": \"cat\"}\n");
    const char *chain =
        "json(a, b) | tokenize(\"words.json\", in=a, out=first) | "
        "tokenize(\"words.json\", in=b, out=second, use_stored_length=false, eos=9)";
    hr_reader_options options = {sizeof options, .source = rows, .parser_chain = chain,
                                 .batch_size = 1};
    hr_stage *stage = must_open_stage(&options);
    const hr_binder *binder = &((hr_pipeline *)stage)->chain.binder;
    cr_assert_eq(binder->steps[2].sharing.lender, binder);
    hr_error err;
    hr_batch *batch;
    assert_ok(hr_stage_next(stage, &batch, &err), err);
    cr_assert_arr_eq(int64s(batch, "first"), ((int64_t[]){7, 2}), 2 * sizeof(int64_t));
    cr_assert_arr_eq(int64s(batch, "second"), ((int64_t[]){2, 9}), 2 * sizeof(int64_t));
    hr_batch_release(batch);
    hr_stage_close(stage);
    fail_each_call(rows, chain);
}
