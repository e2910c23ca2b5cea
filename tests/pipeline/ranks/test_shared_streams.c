/* Ranks that take the blocks of one stream, each on a thread and at a pace of its own. */
#include "pipeline/parts.h"
#include "tests/support/numbered.h"

TestSuite(shared_streams_threads, .timeout = 600);

enum { HANDS = 4, RECORDS = 3000 };

typedef struct taker {
    hr_shared_streams *streams;
    int64_t hand, first_block;
    int8_t *hands; /* by record: one more than the hand that got it */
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
            self->streams, &place, (hr_stream_claim){self->hand, HANDS}, block, &weight, NULL);
        for (size_t i = 0; i < hr_block_count(block); i++) {
            const hr_record *record = &HR_BUF_ITEMS(block->records, hr_record)[i];
            self->hands[strtol((const char *)record->data, NULL, 10)] += (int8_t)(self->hand + 1);
        }
    }
    hr_block_release(block);
    hr_shared_streams_leave(self->streams, &place);
    return NULL;
}

/* Hand h starts at the block h * `stagger`. */
static void deal_out(const hr_selection *selection, int64_t memory, int64_t stagger, int8_t *hands)
{
    hr_shared_streams *streams = hr_shared_streams_create(selection, memory, NULL);
    taker takers[HANDS];
    pthread_t threads[HANDS];
    for (int hand = 0; hand < HANDS; hand++) {
        takers[hand] = (taker){streams, hand, hand * stagger, hands, HR_OK};
        cr_assert_eq(pthread_create(&threads[hand], NULL, take_all, &takers[hand]), 0);
    }
    for (int hand = 0; hand < HANDS; hand++) {
        pthread_join(threads[hand], NULL);
        cr_assert_eq(takers[hand].status, HR_END);
    }
    hr_shared_streams_free(streams);
}

Test(shared_streams_threads, neither_memory_nor_a_late_start_changes_a_hand)
{
    hr_reader_options options = numbered(GZIP, RECORDS, 1, 64);
    options.virtual_ranks = options.batch_size = HANDS;
    options.epochs = HR_FOREVER;
    options.shuffle = 1;
    options.buffer_size = 1;
    hr_stage *stage = must_open_stage(&options);
    const hr_selection *selection = &((hr_pipeline *)stage)->strands->plan.selection;
    for (int variant = 0; variant < 6; variant++) {
        int8_t hands[RECORDS] = {0};
        int64_t stagger = variant % 2 ? 30 : 0;
        deal_out(selection, (const int64_t[]){0, 20000, 1 << 30}[variant / 2], stagger, hands);
        /* Records of one size go round. A block has 8 of them. */
        for (int id = 0; id < RECORDS; id++)
            if (hands[id] != (id / 8 >= id % HANDS * stagger ? id % HANDS + 1 : 0))
                cr_assert_fail("variant %d: record %d went to %d", variant, id, hands[id] - 1);
    }
    hr_stage_close(stage);
}

/* Dealt by their number, one rank would get all long documents, and fall ever further behind. */
Test(shared_streams_threads, ranks_that_pack_keep_pace_through_a_stream)
{
    hr_buf text = {0};
    for (int id = 0; id < RECORDS; id++) {
        for (int i = 0; i < (id % HANDS ? 1 : 20); i++) hr_buf_printf(&text, "%04d ", id);
        hr_buf_printf(&text, "\n");
    }
    hr_reader *reader = must_open(.source = scratch_gzip("a.txt.gz", text.data, text.size),
                                  .parser_chain = "ints", .virtual_ranks = HANDS,
                                  .batch_size = HANDS, .pack_length = 2000, .epochs = HR_FOREVER);
    hr_batch *batch = must_next(reader);
    const int64_t *ids = int64s(batch, "ids");
    for (int rank = 1; rank < HANDS; rank++)
        cr_assert_lt(labs(ids[rank * 2000 + 1999] - ids[1999]), 100);
    hr_batch_release(batch);
    hr_reader_close(reader);
    hr_buf_free(&text);
}
