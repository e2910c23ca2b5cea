#include "pipeline/state/state.h"

#include "pipeline/builtin/lookup.h"
#include "pipeline/open/identity.h"
#include "pipeline/state/terms.h"

#include <inttypes.h>

static void describe_order(const hr_selection *selection, hr_state_terms *own)
{
    const hr_split *split = &selection->split;
    own->seed = selection->seed;
    own->shuffle_mode = selection->shuffle;
    if (selection->shuffle == HR_SHUFFLE_BUFFER) {
        own->buffer_size = (uint64_t)selection->buffer_size;
        own->buffer_bytes = (uint64_t)selection->buffer_bytes;
    }
    if (split->given) own->split = selection->split_seed;
    for (size_t i = 0; i < split->part_count; i++) {
        hr_split_part part = split->parts[i];
        own->split = hr_key(hr_key(own->split, (uint64_t)part.from), (uint64_t)part.to);
    }
    if (selection->stratified)
        own->stratify = selection->indices.hash;
    else
        own->indices = selection->indices.hash;
    for (size_t i = 0; i < selection->mixture.count; i++)
        own->weights = hr_key(own->weights, selection->mixture.sources[i].part);
    own->limit = (uint64_t)selection->given_limit;
    /* A window is found by its first block. */
    if (!hr_is_computed(selection) && selection->source->access == HR_BLOCKS)
        own->blocks = (uint64_t)selection->source->parts;
    if (selection->shard.by) {
        own->rank = (uint64_t)selection->shard.rank;
        own->world_size = (uint64_t)selection->shard.ranks;
    }
}

/* Ranks that share their batches depend only on the size of those, unless that is a budget. */
static void describe_sorting(const hr_batching *batching, hr_state_terms *own)
{
    own->bucket_by = batching->sorting.name;
    if (batching->batch_tokens) {
        if (batching->sorting.ranks > 1) own->world_size = (uint64_t)batching->sorting.ranks;
        return;
    }
    own->global_batch_size = (uint64_t)hr_global_batch_size(batching);
    own->batch_size = 0;
}

static void describe_batching(const hr_batching *batching, int64_t shards, hr_state_terms *own)
{
    if (batching->by_position)
        own->global_batch_size =
            (uint64_t)(batching->batch_size * HR_MAX(batching->stride, shards));
    else
        own->batch_size = (uint64_t)batching->batch_size;
    /* Shards are padded under both keep and pad. */
    bool as_keep = batching->by_position && batching->last_batch == HR_LAST_PAD;
    own->last_batch = as_keep ? HR_LAST_KEEP : batching->last_batch;
    own->refill = batching->refills;
    own->steps_per_epoch = batching->cuts_epochs ? (uint64_t)batching->steps : 0;
    own->bucket_by = (uint64_t)batching->length_column;
    if (batching->sorting.name) describe_sorting(batching, own);
    own->bucket_size = (uint64_t)batching->bucket_size;
    *(batching->sorting.counts_time ? &own->batch_seconds : &own->batch_tokens) =
        (uint64_t)batching->batch_tokens;
    own->pack_length = (uint64_t)batching->pack_length;
    own->pack = batching->pack;
    own->pack_window = (uint64_t)batching->pack_window;
    own->pack_overlong = batching->overlong;
    own->pad_values = batching->pad_values;
}

/* A state must not tell how many of the virtual ranks one process has, so it replaces what the
 * first one's selection and batching have said. */
static void describe_ranks(const hr_state_keeper *keeper, hr_state_terms *own)
{
    const hr_own_ranks *ranks = &keeper->ranks;
    own->rank = (uint64_t)ranks->first;
    own->ranks = (uint64_t)ranks->count;
    own->positions = (uint64_t)ranks->width;
    own->world_size = ranks->are_virtual ? 0 : (uint64_t)ranks->total;
    if (!ranks->are_virtual) return;
    own->virtual_ranks = (uint64_t)ranks->total;
    own->global_batch_size = (uint64_t)(keeper->batching->batch_size * ranks->total);
    own->batch_size = 0;
}

static hr_status describe_source(hr_state_keeper *keeper, hr_state_terms *own, hr_error *err)
{
    const hr_source_plan *plan = keeper->sources;
    hr_status rc = keeper->knows_data ? HR_OK : hr_data_fingerprint(plan, &keeper->data, err);
    if (rc) return rc;
    if (!keeper->knows_data) {
        keeper->data_has_gaps = hr_data_fingerprint_has_gaps(plan, keeper->selection->source);
        keeper->edition = hr_data_edition(plan);
    }
    own->edition = keeper->edition.content;
    own->commit = keeper->edition.commit;
    keeper->knows_data = true;
    own->files = (uint64_t)keeper->selection->source->files;
    /* A source that the program supplies has no files to be known by. */
    const char *identity = keeper->selection->source->identity;
    own->data = keeper->data ^ (identity ? hr_texts_fingerprint((hr_strings){&identity, 1}) : 0);
    own->format = hr_formats_fingerprint(plan->formats);
    own->names = hr_texts_fingerprint(plan->names);
    own->classes = hr_texts_fingerprint(plan->settings->classes);
    const char *encoding = plan->settings->encoding;
    own->encoding = hr_texts_fingerprint((hr_strings){&encoding, encoding != NULL});
    own->parser_chain = hr_steps_fingerprint(plan->steps, keeper->binder);
    describe_order(keeper->selection, own);
    describe_batching(keeper->batching, keeper->selection->shard.ranks, own);
    if (keeper->ranks.count) describe_ranks(keeper, own);
    return HR_OK;
}

/* The terms of version 2. */
static hr_status describe_contents(hr_state_keeper *keeper, hr_state_terms *own, hr_error *err)
{
    own->contents = keeper->contents;
    hr_status rc = own->contents
                       ? HR_OK
                       : hr_contents_fingerprint(keeper->sources, keeper->selection->source,
                                                 &own->contents, err);
    if (!rc) keeper->contents = own->contents;
    own->reader = hr_texts_fingerprint((hr_strings){&keeper->format, 1});
    return rc;
}

/* Frozen: how the terms of a mixture's sources become its own. */
static hr_status add_input(hr_state_keeper *input, double weight, hr_state_terms *own,
                           hr_error *err)
{
    hr_state_terms its = {0};
    hr_status rc = describe_source(input, &its, err);
    if (!rc && input->data_has_gaps) rc = describe_contents(input, &its, err);
    uint64_t weight_bits;
    memcpy(&weight_bits, &weight, sizeof weight_bits);
    own->data = hr_key(hr_key(hr_key(own->data, its.files), its.data), its.contents);
    if (its.edition) own->edition = hr_key(own->edition, its.edition);
    own->format = hr_key(own->format, its.format);
    own->weights = hr_key(own->weights, weight > 0 ? weight_bits : 0);
    own->source_chains = hr_key(own->source_chains, its.parser_chain);
    if (its.split) own->split = hr_key(own->split, its.split);
    own->shuffle_mode = HR_MAX(own->shuffle_mode, its.shuffle_mode);
    own->buffer_size = HR_MAX(own->buffer_size, its.buffer_size);
    own->buffer_bytes = HR_MAX(own->buffer_bytes, its.buffer_bytes);
    own->blocks += its.blocks;
    return rc;
}

static hr_status describe(hr_state_keeper *keeper, hr_state_terms *own, hr_error *err)
{
    hr_status rc = describe_source(keeper, own, err);
    for (size_t i = 0; !rc && keeper->mixing && i < keeper->mixing->count; i++)
        rc = add_input(&keeper->inputs[i], keeper->mixing->terms[i].weight, own, err);
    own->weights_by =
        hr_texts_fingerprint((hr_strings){&keeper->weights_by, keeper->weights_by != NULL});
    return rc;
}

/* Those that leave files out are not named where the state may have to equal the first release's.
 * That had no reader of low precedence. */
static uint64_t corrections_to_name(const hr_state_keeper *keeper)
{
    uint64_t made = hr_corrections_made(keeper->sources->settings->corrections);
    const hr_format *format = hr_format_named(keeper->format);
    bool is_new = format && format->precedence == HR_PRECEDENCE_LOW;
    return is_new ? made : made & ~(uint64_t)HR_CORRECTS_FILES;
}

const char *hr_state_write(hr_state_keeper *keeper, const hr_position *position,
                           const hr_position *list, hr_error *err)
{
    hr_state_terms own = {.epoch = (uint64_t)position->epoch,
                          .passes = (uint64_t)position->passes,
                          .records = (uint64_t)position->records,
                          .emitted = (uint64_t)position->emitted,
                          .used = (uint64_t)position->used,
                          .steps = (uint64_t)position->steps,
                          .window_block = (uint64_t)position->window_block,
                          .window_row = (uint64_t)position->window_row,
                          .window_records = (uint64_t)position->window_records};
    own.corrections = corrections_to_name(keeper);
    if (describe(keeper, &own, err)) return NULL;
    if (keeper->data_has_gaps && describe_contents(keeper, &own, err)) return NULL;
    return hr_state_print(own, list, &keeper->text, err) ? NULL : (const char *)keeper->text.data;
}

static bool covers(const hr_state_terms *saved, const hr_state_terms *own)
{
    return saved->rank <= own->rank && own->rank + own->ranks <= saved->rank + saved->ranks;
}

static hr_status refuse_part(const hr_state_terms *saved, const hr_state_terms *own, hr_error *err)
{
    return hr_fail(
        err, HR_EINVAL,
        "the state is of the virtual ranks %" PRIu64 " to %" PRIu64 ", and this reader has %" PRIu64
        " to %" PRIu64 "; save the states of all ranks, and join them with hr_state_join() or "
        "headrace.join_states()",
        saved->rank, saved->rank + saved->ranks - 1, own->rank, own->rank + own->ranks - 1);
}

/* As hr_state_compare(), for a state and a reader that may differ in their corrections. */
static hr_status accept(const hr_state_keeper *keeper, hr_state_terms *saved, hr_state_terms *own,
                        hr_error *err)
{
    hr_corrections *corrections = keeper->sources->settings->corrections;
    if (corrections->withheld && saved->corrections)
        return hr_fail(err, HR_EINVAL, "the state is of corrected data; leave out compat_level");
    hr_status rc = hr_state_compare(saved, own, err);
    if (rc) {
        /* A state that names a correction is not of the first release's stream. */
        uint64_t unknown = saved->corrections ? 0 : keeper->corrected_at_open;
        if (unknown && (saved->files != own->files || saved->data != own->data ||
                        saved->blocks != own->blocks)) {
            hr_error_append(err, "; ");
            hr_corrections_advise(unknown, err);
        }
        return rc;
    }
    if (own->virtual_ranks && !covers(saved, own)) return refuse_part(saved, own, err);
    corrections->unknown_to_state = ~(saved->corrections | HR_CORRECTS_FILES);
    hr_corrections_note_state(corrections, keeper->corrected_at_open);
    /* The next state needs them, even if this reader has not met their cause by then. */
    hr_correct(corrections, saved->corrections);
    return HR_OK;
}

static hr_status describe_and_accept(hr_state_keeper *keeper, hr_state_terms *saved,
                                     hr_state_terms *own, hr_error *err)
{
    hr_status rc = describe(keeper, own, err);
    if (!rc && saved->contents && saved->data == own->data && saved->files == own->files)
        rc = describe_contents(keeper, own, err);
    else
        saved->contents = saved->reader = 0;
    return rc ? rc : accept(keeper, saved, own, err);
}

/* Of a rank's positions, the first is that of its batches. Without its own, it makes them again. */
static void take_own_positions(const hr_state_keeper *keeper, const hr_state_terms *saved,
                               const hr_state_terms *own, const hr_position *from,
                               hr_position *list)
{
    bool is_own = covers(saved, own);
    if (is_own) from += (own->rank - saved->rank) * own->positions;
    for (uint64_t i = 0; i < own->ranks * own->positions; i++) {
        list[i] = is_own ? from[i] : (hr_position){0};
        if (i % own->positions == 0)
            list[i] = hr_position_to_resume(keeper->batching, from[i], is_own);
    }
}

static hr_position position_of(const hr_state_terms *saved)
{
    return (hr_position){.epoch = (int64_t)saved->epoch,
                         .passes = (int64_t)saved->passes,
                         .records = (int64_t)saved->records,
                         .emitted = (int64_t)saved->emitted,
                         .used = (int64_t)saved->used,
                         .steps = (int64_t)saved->steps,
                         .window_block = (int64_t)saved->window_block,
                         .window_row = (int64_t)saved->window_row,
                         .window_records = (int64_t)saved->window_records};
}

hr_status hr_state_read(hr_state_keeper *keeper, const char *text, hr_position *position,
                        hr_position *list, hr_error *err)
{
    hr_state_terms saved, own = {0};
    hr_buf listed = {0};
    hr_status rc = hr_state_parse(text, &saved, &listed, err);
    if (!rc) rc = describe_and_accept(keeper, &saved, &own, err);
    if (!rc && own.ranks) {
        *position = (hr_position){.epoch = (int64_t)saved.epoch, .steps = (int64_t)saved.steps};
        take_own_positions(keeper, &saved, &own, HR_BUF_ITEMS(listed, hr_position), list);
    } else if (!rc) {
        *position =
            hr_position_to_resume(keeper->batching, position_of(&saved), saved.rank == own.rank);
    }
    hr_buf_free(&listed);
    return rc;
}
