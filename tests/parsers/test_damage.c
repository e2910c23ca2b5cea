/* Every parser of text under damaged input and failing allocations. The sanitizers judge the rest.
 */
#include "core/base/error.h"
#include "core/base/fault.h"
#include "core/random/rng.h"
#include "tests/support/fixtures.h"

#include <errno.h>
#include <stdlib.h>

typedef struct example {
    const char *chain, *head, *rows;
} example;

static const example examples[] = {
    {"ints | truncate(2) | one_hot(99) | pad_sequence(3)", "", "1 22 3\n\n4\n"},
    {"floats(separator=\",\") | log1p | filter(finite=true)", "", "1.5,-2e3,inf\n.25\n"},
    {"criteo | hash(10, in=sparse)", "", "1\t5\t\t-1\t\t\t\t\t\t\t\t\t\t\t68fd1e64\t\t0a\n"},
    {"libsvm(qid=true, multilabel=true)", "# a\n", "1,2 qid:3 4:.5 6:7 # b\n"},
    {"multislot(a:uint64, _, b:float:2)", "", "2 7 9 1 3 2 .5 1\n"},
    {"tokenize(buckets=9, lower=true, punctuation=true)", "", "It's a cat.\n"},
    {"csv", "a b\n", "1.5  2\n\"3\" NA\n"},
    {"csv(thousands=\".\")", "Title\n\na;b;\n", "1.000,5;2;\r\n;;\r\n3;TRUE;\r\n"},
    {"csv(label=c, text=b, ints=d, hashed=c)", "a,b,c,d\n", "1,\"x,\"\"\ny\",cat,4\n2,z,dog,5\n"},
    {"json", "", "{\"a\": {\"b\": \"\\ud83d\\ude00\\n\"}, \"c\": [[1.5e3], []], \"d\": true}\n"},
    {"json(a.0.b, a.b, c:int8:2, default=1)", "",
     "{\"a\": [{\"b\": \"x\"}, {}], \"c\": [1, null]}\n"},
};

enum { REPEATS = 12, ROOM = 2048 };

static size_t write_example(const example *from, char *text)
{
    char *end = stpcpy(text, from->head);
    for (int i = 0; i < REPEATS; i++) end = stpcpy(end, from->rows);
    return (size_t)(end - text);
}

/* The status that ends an epoch, and a hash of the batches before it. */
static hr_status run(hr_reader_options options, uint64_t *hash, hr_error *err)
{
    options.struct_size = sizeof options;
    options.error = err;
    options.batch_size = 5;
    hr_reader *reader = hr_reader_open(&options);
    hr_status status = reader ? HR_OK : err->status;
    *hash = 0;
    for (hr_batch *batch; !status && !(status = hr_reader_next(reader, &batch, err));) {
        *hash = hr_key(*hash, hash_batch(batch));
        hr_batch_release(batch);
    }
    hr_reader_close(reader);
    return status;
}

static void damage(hr_rng *rng, char *text, size_t size)
{
    static const char marks[] = "\"\",,;\t\n\n\r []{}:\\-.e09#\x01\x0A\x12\x7F\x80\xFF";
    for (uint64_t left = 1 + hr_rng_below(rng, 6); left; left--)
        text[hr_rng_below(rng, size)] = marks[hr_rng_below(rng, sizeof marks)];
}

/* Damage ends in an error or is skipped, and the outcome does not depend on the kernels. True if
 * the epoch ended. */
static bool check_damaged(hr_reader_options options)
{
    hr_error fast, plain;
    uint64_t hashes[2];
    options.threads = 1;
    unsetenv("HEADRACE_CPU");
    hr_status status = run(options, &hashes[0], &fast);
    cr_assert(status == HR_END || status == HR_EDATA || status == HR_EINVAL, "%s", fast.message);
    setenv("HEADRACE_CPU", "c", 1);
    cr_assert_eq(run(options, &hashes[1], &plain), status, "%s", options.parser_chain);
    cr_assert_eq(hashes[0], hashes[1], "%s", options.parser_chain);
    if (status != HR_END) cr_assert_str_eq(fast.message, plain.message);
    return status == HR_END;
}

Test(damage, text_is_refused_or_skipped_alike_on_every_tier)
{
    hr_rng rng = {6};
    int finished = 0;
    for (size_t round = 0; round < 150 * HR_COUNT(examples); round++) {
        const example *from = &examples[round % HR_COUNT(examples)];
        char text[ROOM];
        size_t size = write_example(from, text);
        if (!hr_rng_below(&rng, 3)) size = 1 + hr_rng_below(&rng, size / 3);
        damage(&rng, text, size);
        finished +=
            check_damaged((hr_reader_options){.source = scratch_file("damaged", text, size),
                                              .format = "text",
                                              .parser_chain = from->chain,
                                              .on_error = hr_rng_below(&rng, 3) ? "skip" : "fail"});
    }
    cr_assert_gt(finished, 800);
}

/* The features n = [300, 1], f = [1.0] and s = ["ab"], then the feature list q = [["c"], []]. */
static const char sequence_example[] =
    "\x0A\x2A"
    "\x0A\x0C\x0A\x01n\x12\x07\x1A\x05\x0A\x03\xAC\x02\x01"
    "\x0A\x0D\x0A\x01\x66\x12\x08\x12\x06\x0A\x04\0\0\x80\x3F"
    "\x0A\x0B\x0A\x01s\x12\x06\x0A\x04\x0A\x02\x61\x62"
    "\x12\x10"
    "\x0A\x0E\x0A\x01q\x12\x09\x0A\x05\x0A\x03\x0A\x01\x63\x0A\0";

/* A valid record among others that, given `rng`, have one bit changed each. */
static hr_reader_options write_examples(hr_rng *rng, int count, const char *chain)
{
    hr_error err;
    const char *path = scratch_path("examples");
    hr_writer *writer = hr_writer_open(path, NULL, HR_OVERWRITE, &err);
    cr_assert(writer, "%s", err.message);
    for (int i = 0; i < count; i++) {
        uint8_t record[sizeof sequence_example - 1];
        memcpy(record, sequence_example, sizeof record);
        if (rng && i != 1) record[hr_rng_below(rng, sizeof record)] ^= 1 << hr_rng_below(rng, 8);
        assert_ok(hr_writer_add_bytes(writer, record, sizeof record, &err), err);
    }
    assert_ok(hr_writer_finish(writer, &err), err);
    return (hr_reader_options){.source = path, .parser_chain = chain, .on_error = "skip"};
}

Test(damage, tf_example)
{
    hr_rng rng = {7};
    int finished = 0;
    for (int round = 0; round < 40; round++)
        finished += check_damaged(
            write_examples(&rng, 200, round % 2 ? "tf_example" : "tf_example(n, f, s, q)"));
    cr_assert_gt(finished, 10);
}

static atomic_int allocations_left;

static int fail_one_allocation(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && atomic_fetch_sub(&allocations_left, 1) == 0 ? ENOMEM : 0;
}

static void fail_each_allocation(hr_reader_options options)
{
    hr_error err;
    uint64_t valid, hash;
    options.threads = 1;
    cr_assert_eq(run(options, &valid, &err), HR_END, "%s", err.message);
    options.on_error = "skip";
    for (int nth = 0;; nth++) {
        allocations_left = nth;
        hr_fault_hook = fail_one_allocation;
        hr_status status = run(options, &hash, &err);
        hr_fault_hook = NULL;
        cr_assert(status == HR_ENOMEM || (status == HR_END && hash == valid),
                  "%s, allocation %d: %s", options.parser_chain, nth,
                  status == HR_END ? "other batches" : err.message);
        if (allocations_left >= 0) return;
    }
}

Test(damage, every_allocation_may_fail)
{
    for (size_t i = 0; i < HR_COUNT(examples); i++) {
        char text[ROOM];
        const char *path = scratch_file("valid", text, write_example(&examples[i], text));
        fail_each_allocation(
            (hr_reader_options){.source = path, .parser_chain = examples[i].chain});
    }
    fail_each_allocation(write_examples(NULL, 2, "tf_example"));
    const char *const files[] = {scratch_text("a", "a,b\n1,2\n"), scratch_text("b", "b;a\n3;4\n"),
                                 NULL};
    fail_each_allocation((hr_reader_options){.sources = files, .parser_chain = "csv"});
}
