/* The step `chat` from C. The tests in Python compare it with transformers. */
#include "core/base/error.h"
#include "tests/parsers/chat/files.h"
#include "tests/parsers/faults.h"
#include "tests/support/fixtures.h"

#include <unistd.h>

enum { UNKNOWN, A, B, NEWLINE, AB, START, END };

static void write_model(void)
{
    cr_assert_eq(chdir(scratch_path(".")), 0);
    scratch_text("m/tokenizer.json", CHAT_TOKENIZER);
    scratch_text("t", CHAT_TEMPLATE);
}

static void expect_field(const hr_batch *batch, const char *name, const int64_t *values,
                         int64_t count)
{
    const hr_tensor *tensor = hr_batch_get(batch, name);
    cr_assert_eq(hr_tensor_shape(tensor)[0], count);
    cr_expect_arr_eq(hr_tensor_data(tensor), values, (size_t)count * sizeof *values, "%s", name);
}

Test(chat, a_token_that_straddles_the_edge_of_an_answer_is_learnt)
{
    write_model();
    const char *rows = scratch_text("rows", "{\"prompt\": \"a\", \"completion\": \"b\"}\n");
    hr_reader *reader = must_open(.source = rows, .parser_chain = "chat(m, template=t)");
    hr_batch *batch = must_next(reader);
    expect_field(batch, "ids", (int64_t[]){A, NEWLINE, A, AB, END, NEWLINE, B}, 7);
    expect_field(batch, "labels", (int64_t[]){-100, -100, -100, AB, END, -100, -100}, 7);
    hr_batch_release(batch);
    hr_reader_close(reader);
}

Test(chat, ids_are_decoded_as_far_as_there_is_room)
{
    write_model();
    hr_reader *reader = must_open(.source = scratch_text("rows", CHAT_ROWS),
                                  .parser_chain = "chat(m, template=t) | rename(ids=tokens)");
    hr_error err;
    char whole[32], cut[5] = "";
    size_t size = sizeof whole - 1;
    assert_ok(hr_reader_decode_token(reader, "tokens", END, whole, &size, &err), err);
    whole[size] = '\0';
    assert_contains(whole, "<|im_end|>");
    size = sizeof cut - 1;
    assert_ok(hr_reader_decode_token(reader, "tokens", END, cut, &size, &err), err);
    cr_expect(size == 4 && strncmp(cut, whole, 4) == 0 && !cut[4]);
    assert_ok(hr_reader_decode_token(reader, "tokens", ((int64_t)1 << 32) + A, cut, &size, &err),
              err);
    cr_expect_eq(size, 0);
    cr_expect_eq(hr_reader_decode_token(reader, "labels", A, cut, &size, &err), HR_ENOTFOUND);
    hr_reader_close(reader);
}

Test(chat, a_template_of_the_model_is_recognised_however_it_is_laid_out)
{
    write_model();
    scratch_text("m/chat_template.jinja", CHAT_JINJA);
    const char *rows = scratch_text("rows", "{\"prompt\": \"a\", \"completion\": \"b\"}\n");
    hr_reader *reader = must_open(.source = rows, .parser_chain = "chat(m)");
    epoch_field ids = read_epoch(reader, "ids");
    assert_contains(hr_reader_get_stats(reader)->notes, "chatml with a default system prompt");
    static const int64_t default_prompt[] = {NEWLINE, B, END, NEWLINE, START};
    cr_expect(memmem(ids.data, ids.bytes, default_prompt, sizeof default_prompt));
    hr_reader_close(reader);
}

Test(chat, every_allocation_and_read_may_fail)
{
    write_model();
    const char *rows = scratch_text("rows", CHAT_ROWS);
    fail_each_call(rows, "chat(m, template=t, split_special=true)");
    scratch_text("m/tokenizer_config.json", CHAT_CONFIG);
    fail_each_call(rows, "chat(m, template=chatml)");
    rows = scratch_text("fields", CHAT_FIELDS_ROWS);
    scratch_text("m/chat_template.jinja", CHAT_JINJA);
    fail_each_call(rows, "chat(m)");
    fail_each_call(rows, CHAT_FIELDS_CHAIN);
    fail_each_call(rows, CHAT_JOINED_CHAIN);
    fail_each_call(scratch_text("pair", "{\"prompt\": \"a\", \"completion\": \"b\"}\n"), "chat(m)");
}
