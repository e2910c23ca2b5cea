#include "queues/mix/mixer.h"

#include "queues/mix/supply.h"

#include <math.h>

/* Bounds a job where samples are tiny. */
#define MOST_JOB_DRAWS 2048
/* Frozen: epochs wrap around, so that a state can hold one together with its passes. */
#define EPOCH_BITS 29

/* The draws of one job. Their samples are held until all are parsed, and the draws themselves until
 * the consumer has passed them, since they tell the sources' positions. */
typedef struct draw_list draw_list;
struct draw_list {
    draw_list *next;
    int64_t first; /* the draws of the epoch before it */
    int64_t count, taken, parsed;
    hr_buf draws, records;
    hr_buf runs; /* of hr_host_batch * */
};

typedef struct mixed_source {
    hr_supply_line line;
    const hr_rows *held; /* the last of its runs that the list holds */
} mixed_source;

struct hr_mixer {
    const hr_mixing *mixing;
    const char *const *names;
    hr_block block; /* of all records, which only a block makes count their sizes */
    int64_t epoch;

    /* The job's own while it runs. */
    mixed_source *sources;
    double *due;       /* by source: the least is next */
    size_t unfinished; /* sources with a weight that have ended no pass */
    int64_t drawn;
    draw_list *filling;
    int lacking;   /* the source that has stopped the job, or -1 */
    hr_error stop; /* HR_END or a failure, which follows the draws */

    bool working, stopped, stop_taken;
    int awaited;
    /* One list, in order: consumed in part, held, not all taken. Each may be NULL. */
    draw_list *oldest, *holding, *taking, *newest;
    draw_list *spare;

    int64_t consumed;
    hr_position *positions;
    hr_source_totals *totals;
};

hr_mixer *hr_mixer_create(const hr_mixing *mixing, const char *const *names)
{
    hr_mixer *mixer = hr_calloc(1, sizeof *mixer);
    if (!mixer) return NULL;
    mixer->mixing = mixing;
    mixer->names = names;
    mixer->sources = hr_calloc(mixing->count, sizeof *mixer->sources);
    mixer->due = hr_calloc(mixing->count, sizeof *mixer->due);
    mixer->positions = hr_calloc(mixing->count, sizeof *mixer->positions);
    mixer->totals = hr_calloc(mixing->count, sizeof *mixer->totals);
    if (mixer->sources && mixer->due && mixer->positions && mixer->totals) return mixer;
    hr_mixer_free(mixer);
    return NULL;
}

/* ---- Lists of draws ---- */

static void release_samples(draw_list *self)
{
    for (size_t i = 0; i < HR_BUF_COUNT(self->runs, hr_host_batch *); i++)
        hr_host_batch_release(HR_BUF_ITEMS(self->runs, hr_host_batch *)[i]);
    self->runs.size = 0;
}

static void make_spare(hr_mixer *mixer, draw_list *self)
{
    release_samples(self);
    for (int64_t i = 0; i < self->count; i++) hr_free(HR_BUF_ITEMS(self->draws, hr_draw)[i].why);
    self->draws.size = self->records.size = 0;
    *self = (draw_list){
        .next = mixer->spare, .draws = self->draws, .records = self->records, .runs = self->runs};
    mixer->spare = self;
}

static void drop_oldest(hr_mixer *mixer)
{
    draw_list *oldest = mixer->oldest;
    mixer->oldest = oldest->next;
    if (mixer->holding == oldest) mixer->holding = oldest->next;
    if (mixer->taking == oldest) mixer->taking = oldest->next;
    if (mixer->newest == oldest) mixer->newest = NULL;
    make_spare(mixer, oldest);
}

void hr_mixer_free(hr_mixer *mixer)
{
    if (!mixer) return;
    while (mixer->oldest) drop_oldest(mixer);
    while (mixer->spare) {
        draw_list *spare = mixer->spare;
        mixer->spare = spare->next;
        hr_buf_free(&spare->draws);
        hr_buf_free(&spare->records);
        hr_buf_free(&spare->runs);
        hr_free(spare);
    }
    hr_free(mixer->sources);
    hr_free(mixer->due);
    hr_free(mixer->positions);
    hr_free(mixer->totals);
    hr_free(mixer);
}

/* ---- Drawing ---- */

/* Frozen: the mixture's order depends on it. The half spreads a source's turns evenly from the
 * start, and ties go to the first source. */
static void set_due(hr_mixer *mixer, size_t source)
{
    const hr_supply_line *line = &mixer->sources[source].line;
    double weight = line->terms->weight;
    mixer->due[source] = weight > 0 ? ((double)hr_supply_given(line) + 0.5) / weight : INFINITY;
}

static bool ends_with_sources(const hr_mixing *mixing)
{
    return !mixing->endless && mixing->limit == INT64_MAX;
}

/* An epoch ends right after the last new sample. So a source in its first pass is looked at at
 * once, before its turn, which a negative `due` asks for. */
static void set_due_or_look(hr_mixer *mixer, size_t source)
{
    const hr_supply_line *line = &mixer->sources[source].line;
    if (ends_with_sources(mixer->mixing) && line->terms->weight > 0 && !line->position.passes)
        mixer->due[source] = -1;
    else
        set_due(mixer, source);
}

void hr_mixer_seek(hr_mixer *mixer, const hr_position *position, const hr_position *sources)
{
    const hr_mixing *mixing = mixer->mixing;
    while (mixer->oldest) drop_oldest(mixer);
    hr_position start = {.epoch = position->epoch % ((int64_t)1 << EPOCH_BITS) << HR_PASS_BITS};
    mixer->unfinished = 0;
    for (size_t i = 0; i < mixing->count; i++) {
        hr_position own = position->records ? sources[i] : start;
        mixer->positions[i] = own;
        mixer->sources[i].line = (hr_supply_line){
            .terms = &mixing->terms[i], .by_tokens = mixing->by_tokens, .position = own};
        mixer->unfinished += mixing->terms[i].weight > 0 && !own.passes;
        set_due_or_look(mixer, i);
    }
    mixer->epoch = position->epoch;
    mixer->drawn = mixer->consumed = position->records;
    mixer->awaited = -1;
    mixer->stop.status = HR_OK;
    mixer->stopped = mixer->stop_taken = false;
}

static size_t next_source(const hr_mixer *mixer)
{
    size_t next = 0;
    for (size_t i = 1; i < mixer->mixing->count; i++)
        if (mixer->due[i] < mixer->due[next]) next = i;
    return next;
}

/* False when out of memory. */
static bool draw_from(hr_mixer *mixer, size_t number)
{
    mixed_source *source = &mixer->sources[number];
    draw_list *self = mixer->filling;
    hr_host_batch *run = hr_supply_run(&source->line)->parsed;
    if (source->held != &run->rows) {
        if (!hr_buf_append(&self->runs, &run, sizeof(hr_host_batch *))) return false;
        source->held = &hr_host_batch_retain(run)->rows;
    }
    hr_draw *draw = hr_buf_extend(&self->draws, sizeof *draw);
    if (!draw) return false;
    hr_supply_take(&source->line, draw);
    draw->source = number;
    self->count++;
    set_due_or_look(mixer, number);
    return true;
}

/* Draws once, or learns something about one source. HR_PENDING if that has no run. */
static hr_status take_turn(hr_mixer *mixer, hr_error *err)
{
    size_t next = next_source(mixer);
    hr_supply_line *line = &mixer->sources[next].line;
    hr_supply_state state = hr_supply_look(line);
    if (state == HR_SUPPLY_LACKS_RUN) {
        mixer->lacking = (int)next;
        return HR_PENDING;
    }
    if (state == HR_SUPPLY_ENDED_PASS && line->position.passes == 1) mixer->unfinished--;
    if (state == HR_SUPPLY_BARREN)
        return hr_fail(err, HR_EDATA,
                       "%s: a whole pass has given this rank no %s, so its weight cannot be met; "
                       "give it the weight 0",
                       mixer->names[next], line->by_tokens ? "token" : "sample");
    if (mixer->due[next] < 0) {
        set_due(mixer, next);
        return HR_OK;
    }
    if (state == HR_SUPPLY_FAILED) return hr_error_copy(err, &hr_supply_run(line)->failure);
    return state != HR_SUPPLY_READY || draw_from(mixer, next) ? HR_OK : hr_no_memory(err);
}

static bool is_at_end(const hr_mixer *mixer)
{
    if (ends_with_sources(mixer->mixing)) return !mixer->unfinished;
    return mixer->drawn + mixer->filling->count >= mixer->mixing->limit;
}

/* False when out of memory. */
static bool list_records(const hr_mixer *mixer, draw_list *self)
{
    hr_record *records = hr_buf_extend(&self->records, (size_t)self->count * sizeof *records);
    for (int64_t i = 0; records && i < self->count; i++) {
        const hr_draw *draw = &HR_BUF_ITEMS(self->draws, hr_draw)[i];
        /* A record that gives several samples counts with its last. */
        bool counts = !draw->why && !draw->after.emitted;
        int64_t bytes =
            counts ? hr_draw_origin(draw, &mixer->mixing->terms[draw->source])->bytes : 0;
        records[i] = (hr_record){.block = &mixer->block,
                                 .data = (const uint8_t *)draw,
                                 .size = (uint32_t)HR_MIN(bytes, UINT32_MAX)};
    }
    return records != NULL;
}

void hr_mixer_work(hr_mixer *mixer)
{
    if (!mixer->filling) mixer->filling = hr_calloc(1, sizeof *mixer->filling);
    draw_list *self = mixer->filling;
    hr_status rc = self ? HR_OK : hr_no_memory(&mixer->stop);
    mixer->lacking = -1;
    while (!rc && self->count < MOST_JOB_DRAWS)
        rc = is_at_end(mixer) ? HR_END : take_turn(mixer, &mixer->stop);
    if (self && self->count && !list_records(mixer, self)) rc = hr_no_memory(&mixer->stop);
    if (rc != HR_PENDING) mixer->stop.status = rc;
}

/* ---- Jobs ---- */

bool hr_mixer_wants_job(const hr_mixer *mixer)
{
    /* One list is drawn while another is taken. */
    return !mixer->working && !mixer->stopped && (!mixer->taking || !mixer->taking->next);
}

int hr_mixer_awaited(const hr_mixer *mixer)
{
    return mixer->awaited;
}

void hr_mixer_claim(hr_mixer *mixer)
{
    mixer->working = true;
    mixer->awaited = -1;
    mixer->filling = mixer->spare;
    if (mixer->spare) mixer->spare = mixer->spare->next;
    for (size_t i = 0; i < mixer->mixing->count; i++) {
        mixed_source *source = &mixer->sources[i];
        source->line.offered = source->line.used = 0;
        source->held = NULL;
    }
}

bool hr_mixer_offer(hr_mixer *mixer, size_t source, hr_run *run)
{
    hr_supply_line *line = &mixer->sources[source].line;
    line->runs[line->offered++] = run;
    return line->offered < HR_MOST_OFFERED_RUNS;
}

void hr_mixer_finish(hr_mixer *mixer)
{
    draw_list *self = mixer->filling;
    mixer->working = false;
    mixer->awaited = mixer->lacking;
    mixer->stopped = mixer->stop.status != HR_OK;
    if (!self) return;
    if (!self->records.size) {
        make_spare(mixer, self);
        return;
    }
    self->next = NULL;
    self->first = mixer->drawn;
    mixer->drawn += self->count;
    *(mixer->newest ? &mixer->newest->next : &mixer->oldest) = self;
    mixer->newest = self;
    if (!mixer->holding) mixer->holding = self;
    if (!mixer->taking) mixer->taking = self;
}

int hr_mixer_used_runs(const hr_mixer *mixer, size_t source)
{
    return mixer->sources[source].line.used;
}

/* ---- Slices ---- */

bool hr_mixer_is_ready(const hr_mixer *mixer)
{
    return mixer->taking || (mixer->stopped && !mixer->stop_taken);
}

hr_status hr_mixer_take(hr_mixer *mixer, int64_t most, hr_order_slice *slice, hr_error *err)
{
    draw_list *self = mixer->taking;
    *slice = (hr_order_slice){.start = {.epoch = mixer->epoch, .records = mixer->drawn}};
    if (!self) {
        mixer->stop_taken = true;
        return mixer->stop.status == HR_END ? HR_END : hr_error_copy(err, &mixer->stop);
    }
    slice->start.records = self->first + self->taken;
    slice->count = HR_MIN(most, self->count - self->taken);
    slice->records = HR_BUF_ITEMS(self->records, hr_record) + self->taken;
    self->taken += slice->count;
    if (self->taken == self->count) mixer->taking = self->next;
    return HR_OK;
}

void hr_mixer_give_back(hr_mixer *mixer, hr_order_slice *slice)
{
    if (!slice->records) return;
    slice->records = NULL;
    draw_list *self = mixer->holding;
    while (slice->start.records >= self->first + self->count) self = self->next;
    self->parsed += slice->count;
    if (self->parsed == self->count) release_samples(self);
    while (mixer->holding && mixer->holding->parsed == mixer->holding->count)
        mixer->holding = mixer->holding->next;
}

/* ---- The consumer's side ---- */

static void reach(hr_mixer *mixer, size_t source, const hr_position *position)
{
    hr_position *last = &mixer->positions[source];
    hr_source_totals *totals = &mixer->totals[source];
    totals->samples += position->steps - last->steps;
    totals->tokens += position->used - last->used;
    totals->passes += position->passes - last->passes;
    *last = *position;
}

void hr_mixer_consume(hr_mixer *mixer, int64_t draws)
{
    while (mixer->consumed < draws && mixer->oldest) {
        const draw_list *self = mixer->oldest;
        int64_t end = self->first + self->count;
        for (; mixer->consumed < HR_MIN(draws, end); mixer->consumed++) {
            const hr_draw *draw =
                &HR_BUF_ITEMS(self->draws, hr_draw)[mixer->consumed - self->first];
            reach(mixer, draw->source, &draw->after);
        }
        if (mixer->consumed == end) drop_oldest(mixer);
    }
}

void hr_mixer_consume_epoch(hr_mixer *mixer)
{
    hr_mixer_consume(mixer, mixer->drawn);
    for (size_t i = 0; i < mixer->mixing->count; i++)
        reach(mixer, i, &mixer->sources[i].line.position);
}

const hr_position *hr_mixer_positions(const hr_mixer *mixer)
{
    return mixer->positions;
}

const hr_source_totals *hr_mixer_totals(const hr_mixer *mixer)
{
    return mixer->totals;
}
