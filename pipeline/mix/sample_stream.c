#include "pipeline/chain/sample_runner.h"
#include "pipeline/mix/sample_source.h"

typedef struct input_walk {
    hr_cursor cursor;
    hr_sample_runner *runner; /* NULL until its first turn */
    hr_rows rows;
    bool has_ended;
} input_walk;

typedef struct sample_stream {
    const hr_sample_source *owner;
    hr_arena arena;
    size_t next, left; /* among the inputs */
    hr_error why;      /* of the last record */
    input_walk walks[];
} sample_stream;

hr_status hr_sample_stream_open(hr_source *source, int64_t part, void **stream, hr_error *err)
{
    (void)part;
    const hr_sample_source *owner = (hr_sample_source *)source;
    const hr_mixing *mixing = owner->mixing;
    sample_stream *self = hr_calloc(1, sizeof *self + mixing->count * sizeof(input_walk));
    if (!self) return hr_no_memory(err);
    self->owner = owner;
    for (size_t i = 0; i < mixing->count; i++) {
        self->walks[i].has_ended = !(mixing->terms[i].weight > 0);
        self->left += !self->walks[i].has_ended;
    }
    *stream = self;
    return HR_OK;
}

/* False when out of memory. */
static bool begin_walk(input_walk *walk, const hr_chain *chain, hr_arena *arena)
{
    hr_source *source = chain->request.source;
    bool *wanted = hr_chain_needed_slots(chain, arena);
    walk->runner = hr_sample_runner_create(chain);
    if (!wanted || !walk->runner || !hr_rows_init(&walk->rows, &chain->layout, NULL)) return false;
    walk->cursor = (hr_cursor){.source = source, .wanted = source->clusters ? wanted : NULL};
    hr_sample_runner_aim(walk->runner, &walk->rows);
    walk->runner->sample.is_delivered = false;
    return true;
}

/* Parses the input's next record into its rows. A bad one is no failure, and sets `why`. */
static hr_status parse_next(sample_stream *self, size_t input, hr_error *err)
{
    input_walk *walk = &self->walks[input];
    const hr_chain *chain = &self->owner->inputs[input].chain;
    if (!walk->runner && !begin_walk(walk, chain, &self->arena)) return hr_no_memory(err);
    hr_record record;
    hr_status rc = hr_cursor_next(&walk->cursor, &record, err);
    if (rc) return rc;
    hr_rows_clear(&walk->rows);
    uint64_t key = hr_epoch_key(chain->request.seed, 0, HR_FOR_SAMPLES);
    rc = hr_sample_runner_parse(walk->runner, &record, key, &self->why);
    self->why.status = rc;
    return rc && rc != HR_EDATA ? hr_error_copy(err, &self->why) : HR_OK;
}

static hr_status list_draws(sample_stream *self, size_t input, hr_block *block, hr_error *err)
{
    const hr_rows *rows = &self->walks[input].rows;
    hr_error *why = self->why.status ? &self->why : NULL;
    size_t count = why ? 1 : (size_t)rows->count;
    hr_draw *draws = (hr_draw *)hr_block_room(block, count * sizeof *draws);
    if (!draws) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        draws[i] = (hr_draw){.rows = rows, .row = (int64_t)i, .why = why, .source = input};
        if (!hr_block_add(block, (const uint8_t *)&draws[i], 0, 0)) return hr_no_memory(err);
    }
    return HR_OK;
}

hr_status hr_sample_stream_next(void *stream, hr_block *block, hr_error *err)
{
    sample_stream *self = stream;
    while (self->left) {
        size_t input = self->next;
        self->next = (input + 1) % self->owner->mixing->count;
        if (self->walks[input].has_ended) continue;
        hr_status rc = parse_next(self, input, err);
        if (rc != HR_END) return rc ? rc : list_draws(self, input, block, err);
        self->walks[input].has_ended = true;
        self->left--;
    }
    return HR_END;
}

void hr_sample_stream_close(void *stream)
{
    sample_stream *self = stream;
    for (size_t i = 0; i < self->owner->mixing->count; i++) {
        input_walk *walk = &self->walks[i];
        hr_sample_runner_free(walk->runner);
        hr_cursor_close(&walk->cursor);
        hr_rows_free(&walk->rows);
    }
    hr_arena_free(&self->arena);
    hr_free(self);
}
