#include "pipeline/chain/partners.h"

#include "io/files/file.h"
#include "pipeline/chain/file_fields.h"
#include "queues/order/selection.h"

/* Frozen: after so many records in a row that were dropped, the sample stands in for a partner. */
#define MOST_TRIES 64
/* Frozen: of a mixture's draws, partners take one of so many first ones. */
#define MIXTURE_DRAWS ((uint64_t)1 << 62)

struct hr_partner_runner {
    hr_sample_runner *runner; /* NULL until used */
    hr_cursor cursor;
    hr_record record;
};

/* ---- Which records ---- */

/* Frozen: the partners of a seed depend on these three functions. Part 0 of this key decides
 * whether there are any, and partner n draws from part n + 1. */
static hr_rng draws_of(const hr_chain *chain, uint64_t sample_key, int part)
{
    uint64_t step_key = hr_key(sample_key, (uint64_t)chain->partners->rng_id);
    return (hr_rng){hr_key(hr_mix(step_key), (uint64_t)part)};
}

static int count_partners(const hr_chain *chain, uint64_t sample_key, int64_t epoch)
{
    const hr_partners *partners = chain->partners;
    if (partners->end_epoch >= 0 && epoch >> chain->request.pass_bits >= partners->end_epoch)
        return 0;
    hr_rng rng = draws_of(chain, sample_key, 0);
    return hr_rng_uniform(&rng) < partners->chance ? partners->count : 0;
}

static int64_t draw_index(const hr_selection *selection, hr_rng *rng)
{
    uint64_t round;
    if (selection->mixture.count)
        return hr_mixture_draw(&selection->mixture, hr_rng_below(rng, MIXTURE_DRAWS), false, 0,
                               &round);
    int64_t number = (int64_t)hr_rng_below(rng, (uint64_t)hr_selection_total(selection));
    if (selection->indices.items) return selection->indices.items[number];
    return selection->split.given ? hr_split_record(&selection->split, number) : number;
}

/* A look-up may come before a sampler has drawn anything. */
static bool has_records(const hr_chain *chain)
{
    return chain->selection && hr_selection_total(chain->selection) > 0;
}

int hr_partners_foresee(const hr_chain *chain, const hr_record *record, int64_t epoch,
                        uint64_t epoch_key, int64_t indexes[HR_MOST_PARTNERS])
{
    if (!chain->partners || !has_records(chain)) return 0;
    uint64_t key = hr_key(epoch_key, hr_record_id(chain->request.source, record));
    int count = count_partners(chain, key, epoch);
    for (int i = 0; i < count; i++) {
        hr_rng rng = draws_of(chain, key, i + 1);
        indexes[i] = draw_index(chain->selection, &rng);
    }
    return count;
}

/* ---- Running them ---- */

static bool start_runner(hr_partner_runner *partner, const hr_sample_runner *owner)
{
    const hr_chain *chain = owner->chain;
    hr_sample_runner *runner = hr_sample_runner_create(chain);
    if (!runner) return false;
    int *end = runner->active;
    while (*end >= 0 && *end < chain->partner_step) end++;
    *end = -1;
    runner->finish = hr_sample_runner_mark;
    runner->is_partner = true;
    if (owner->frugal) hr_sample_runner_make_frugal(runner);
    partner->runner = runner;
    partner->cursor = (hr_cursor){.source = chain->request.source,
                                  .allocator = owner->frugal ? &hr_frugal_allocator : NULL};
    return true;
}

/* Leaves `*found` as it is if every record that it tries is dropped. */
static hr_status find_partner(hr_sample_runner *owner, int number, hr_sample **found, hr_error *err)
{
    hr_partner_runner *partner = &owner->partners[number];
    if (!partner->runner && !start_runner(partner, owner)) return hr_no_memory(err);
    hr_sample_runner *runner = partner->runner;
    hr_record *record = &partner->record;
    hr_rng rng = draws_of(owner->chain, owner->sample.key, number + 1);
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        int64_t index = draw_index(owner->chain->selection, &rng);
        hr_status rc = hr_cursor_fetch(&partner->cursor, index, record, err);
        if (!rc && record->block && record->block->mapped) hr_file_note_use(record->block->mapped);
        /* With a key of its own, it draws anew in the random steps that it passes. */
        if (!rc) rc = hr_sample_runner_parse(runner, record, hr_rng_next(&rng), err);
        if (rc) {
            owner->partner_failed = true;
            return rc;
        }
        owner->partner_bytes += hr_sample_runner_record_bytes(runner, record);
        if (!runner->emitted) continue;
        *found = &runner->sample;
        break;
    }
    return HR_OK;
}

static hr_status gather(hr_sample *sample, hr_sample **partners, int *count, hr_error *err)
{
    hr_sample_runner *owner = (hr_sample_runner *)sample;
    const hr_chain *chain = owner->chain;
    *count = count_partners(chain, sample->key, owner->epoch);
    /* A probe may come before the records are chosen. */
    if (!*count || !sample->is_delivered || !has_records(chain)) return HR_OK;
    if (!owner->partners) owner->partners = hr_calloc(HR_MOST_PARTNERS, sizeof *owner->partners);
    if (!owner->partners) return hr_no_memory(err);
    hr_status rc = HR_OK;
    for (int i = 0; !rc && i < *count; i++) rc = find_partner(owner, i, &partners[i], err);
    return rc;
}

static void blame(hr_sample *sample, const hr_sample *partner, hr_error *err)
{
    hr_sample_runner *owner = (hr_sample_runner *)sample;
    hr_sample_runner *runner = (hr_sample_runner *)partner;
    int step = owner->active[owner->current];
    hr_error_prefix(err, "%s", owner->chain->binder.steps[step].label);
    if (owner->chain->binder.file_fields) hr_file_fields_blame(owner->chain, step, partner, err);
    hr_sample_runner_blame(runner, err);
    owner->partner_failed = true;
}

/* ---- Compiling ---- */

static hr_status check_chain(const hr_chain *chain, hr_error *err)
{
    const hr_binder *binder = &chain->binder;
    if (chain->partners)
        return hr_fail(err, HR_EINVAL, "a chain can have only one step that takes other records");
    for (int i = 0; i + 1 < binder->step_count; i++)
        if (binder->steps[i].emits)
            return hr_fail(err, HR_EINVAL, "cannot follow %s, which makes several samples of one",
                           binder->steps[i].parser->name);
    if (!chain->request.origin)
        return hr_fail(err, HR_EINVAL, "takes other records, which only a reader has");
    if (chain->request.source->access != HR_STREAMS) return HR_OK;
    hr_error_set(err, HR_EINVAL, "takes records from all over the source, but ");
    const hr_format *supplied = chain->request.origin->plan.supplied.format;
    if (supplied)
        hr_error_append(err,
                        "%s are read in order; give a table in memory, or write the data to a file",
                        supplied->supply->examples);
    else
        hr_error_append(err, "these files can only be read from their start, as compressed ones "
                             "are; decompress or `headrace pack` them");
    return HR_EINVAL;
}

hr_status hr_partners_add_step(hr_chain *chain, hr_error *err)
{
    hr_binder *binder = &chain->binder;
    int last = binder->step_count - 1;
    const hr_step *step = &binder->steps[last];
    hr_status rc = check_chain(chain, err);
    if (rc) {
        hr_error_prefix(err, "parser_chain: column %d: %s",
                        chain->request.steps.spec.calls[last].column, step->parser->name);
        return rc;
    }
    chain->partner_step = last;
    chain->partners = step->parser->partners(step->state);
    chain->partners->gather = gather;
    chain->partners->blame = blame;
    return binder->count_source(binder, err);
}

/* ---- Memory ---- */

void hr_partners_visit_buffers(hr_sample_runner *runner, void (*visit)(hr_buf *buffer))
{
    for (int i = 0; runner->partners && i < HR_MOST_PARTNERS; i++)
        if (runner->partners[i].runner)
            hr_sample_runner_visit_buffers(runner->partners[i].runner, visit);
}

void hr_partners_trim(hr_sample_runner *runner, size_t most_bytes)
{
    for (int i = 0; runner->partners && i < HR_MOST_PARTNERS; i++) {
        hr_partner_runner *partner = &runner->partners[i];
        if (!partner->runner) continue;
        hr_sample_runner_reset_scratch(partner->runner);
        hr_arena_trim(&partner->runner->sample.scratch, most_bytes);
        const hr_block *block = partner->cursor.block;
        if (block && block->bytes.capacity > most_bytes) hr_cursor_close(&partner->cursor);
    }
}

void hr_partners_free(hr_sample_runner *runner)
{
    for (int i = 0; runner->partners && i < HR_MOST_PARTNERS; i++) {
        hr_sample_runner_free(runner->partners[i].runner);
        hr_cursor_close(&runner->partners[i].cursor);
    }
    hr_free(runner->partners);
}
