/* Ranks that take the blocks of one stream, each on a thread and at a pace of its own. */
#include "pipeline/parts.h"
#include "tests/support/numbered.h"

TestSuite(shared_streams_threads, .timeout = 600);

enum { SHARES = 4, RECORDS = 3000 };

typedef struct taker {
    hr_shared_streams *streams;
    int64_t share, first_block;
    int8_t *shares; /* by record: one more than the share that got it */
    hr_status status;
} taker;

static void *take_all(void *data)
{
    taker *self = data;
    hr_stream_place place;
    hr_shared_streams_enter(self->streams, &place, 0, self->first_block);
    hr_block *block = hr_block_create();
    for (int64_t weight; !self->status; hr_block_clear(block)) {
        self->status = hr_shared_streams_take(
            self->streams, &place, (hr_stream_claim){self->share, SHARES}, block, &weight, NULL);
        for (size_t i = 0; i < hr_block_count(block); i++) {
            const hr_record *record = &HR_BUF_ITEMS(block->records, hr_record)[i];
            self->shares[strtol((const char *)record->data, NULL, 10)] += (int8_t)(self->share + 1);
        }
    }
    hr_block_release(block);
    hr_shared_streams_leave(self->streams, &place);
    return NULL;
}

/* Hand h starts at the block h * `stagger`. */
static void deal_out(const hr_selection *selection, int64_t memory, int64_t stagger, int8_t *shares)
{
    hr_shared_streams *streams = hr_shared_streams_create(selection, memory, NULL);
    taker takers[SHARES];
    pthread_t threads[SHARES];
    for (int share = 0; share < SHARES; share++) {
        takers[share] = (taker){streams, share, share * stagger, shares, HR_OK};
        cr_assert_eq(pthread_create(&threads[share], NULL, take_all, &takers[share]), 0);
    }
    for (int share = 0; share < SHARES; share++) {
        pthread_join(threads[share], NULL);
        cr_assert_eq(takers[share].status, HR_END);
    }
    hr_shared_streams_free(streams);
}

Test(shared_streams_threads, neither_memory_nor_a_late_start_changes_a_share)
{
    hr_reader_options options = numbered(GZIP, RECORDS, 1, 64);
    options.virtual_ranks = options.batch_size = SHARES;
    options.epochs = HR_FOREVER;
    options.shuffle = 1;
    options.buffer_size = 1;
    hr_stage *stage = must_open_stage(&options);
    const hr_selection *selection = &((hr_pipeline *)stage)->ranks->plan.selection;
    for (int variant = 0; variant < 6; variant++) {
        int8_t shares[RECORDS] = {0};
        int64_t stagger = variant % 2 ? 30 : 0;
        deal_out(selection, (const int64_t[]){0, 20000, 1 << 30}[variant / 2], stagger, shares);
        /* Records of one size go round. A block has 8 of them. */
        for (int id = 0; id < RECORDS; id++)
            if (shares[id] != (id / 8 >= id % SHARES * stagger ? id % SHARES + 1 : 0))
                cr_assert_fail("variant %d: record %d went to %d", variant, id, shares[id] - 1);
    }
    hr_stage_close(stage);
}

/* Dealt by their number, one rank would get all long documents, and fall ever further behind. */
Test(shared_streams_threads, ranks_that_pack_keep_pace_through_a_stream)
{
    hr_buf text = {0};
    for (int id = 0; id < RECORDS; id++) {
        for (int i = 0; i < (id % SHARES ? 1 : 20); i++) hr_buf_printf(&text, "%04d ", id);
        hr_buf_printf(&text, "\n");
    }
    hr_reader *reader = must_open(.source = scratch_gzip("a.txt.gz", text.data, text.size),
                                  .parser_chain = "ints", .virtual_ranks = SHARES,
                                  .batch_size = SHARES, .pack_length = 2000, .epochs = HR_FOREVER);
    hr_batch *batch = must_next(reader);
    const int64_t *ids = int64s(batch, "ids");
    for (int rank = 1; rank < SHARES; rank++)
        cr_assert_lt(labs(ids[rank * 2000 + 1999] - ids[1999]), 100);
    hr_batch_release(batch);
    hr_reader_close(reader);
    hr_buf_free(&text);
}
