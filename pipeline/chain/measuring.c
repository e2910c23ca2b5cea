#include "pipeline/chain/measuring.h"

#include "core/step/padding.h"
#include "pipeline/chain/file_fields.h"
#include "pipeline/chain/sample_runner.h"

#include <math.h>

/* `_index`, `_key`, `_source` and `_valid` get their slots later. */
#define LATER_SLOTS 4

/* ---- Planning ---- */

static const hr_measurer *offer_of(const hr_step *step)
{
    return step->parser->measurer ? step->parser->measurer(step->state) : NULL;
}

static const hr_measurer *offer_named(const hr_step *step, const char *name)
{
    const hr_measurer *offer = offer_of(step);
    return offer && strcmp(offer->name, name) == 0 ? offer : NULL;
}

static bool can_tell(const hr_measurer *offer)
{
    return offer->way.measure || offer->obstacle;
}

/* False if no step can tell that number. */
static bool ask_steps(const hr_binder *binder, const char *name, hr_measuring *measuring)
{
    bool found = false;
    for (int i = 0; i < binder->step_count; i++) {
        const hr_measurer *offer = offer_named(&binder->steps[i], name);
        if (!offer) continue;
        if (can_tell(offer) && (!found || (offer->group && !measuring->measurer.group))) {
            measuring->measurer = *offer;
            measuring->step = i;
            found = true;
        }
        measuring->measurer.tokens_per_unit = offer->tokens_per_unit;
    }
    return found;
}

void hr_measuring_advise(const hr_binder *binder, hr_error *err)
{
    const char *remedy = NULL;
    for (const hr_step *step = binder->steps; step < binder->steps + binder->step_count; step++) {
        const hr_measurer *offer = offer_of(step);
        if (offer && offer->remedy) remedy = offer->remedy;
        if (!offer || !offer->group) continue;
        hr_error_append(err, "; %s needs the option bucket_by=%s", step->parser->name, offer->name);
        return;
    }
    if (remedy) hr_error_append(err, "; %s", remedy);
}

/* Frozen: batches depend on which filters act before the cutting. Those that come before all
 * decoding and reading of files cost little, and then leave no gaps in the batches. */
static int first_costly_step(const hr_binder *binder)
{
    int i = 0;
    while (i < binder->step_count && !binder->steps[i].parser->measurer &&
           !binder->steps[i].parser->file_field && !binder->steps[i].parser->decodes)
        i++;
    return i;
}

static hr_status add_pass(hr_measuring *measuring, hr_binder *binder, hr_measure_way way,
                          hr_error *err)
{
    int count = binder->step_count, first = count, costly = first_costly_step(binder);
    bool *wanted =
        hr_arena_calloc(&binder->arena, (size_t)binder->slot_count + LATER_SLOTS, sizeof *wanted);
    int *steps = hr_arena_calloc(&binder->arena, (size_t)count + 1, sizeof *steps);
    if (!wanted || !steps) return hr_no_memory(err);
    binder->is_read[way.slot] = wanted[way.slot] = true;
    for (int i = 0; i < measuring->branch_count; i++) {
        const hr_measurer *origin = measuring->branches[i].origin;
        if (origin) binder->is_read[origin->way.slot] = wanted[origin->way.slot] = true;
    }
    steps[count] = -1;
    for (int i = count; i--;) {
        const hr_step *step = &binder->steps[i];
        if (!hr_step_makes_any(step, wanted) && !(step->parser->filters && i < costly)) continue;
        hr_step_mark_inputs(step, wanted);
        if (step->parser->parse && !step->absorbed) steps[--first] = i;
    }
    for (const hr_file_field *field = binder->file_fields; field; field = field->next)
        if (wanted[field->bytes]) wanted[field->paths] = true;
    measuring->passes[measuring->pass_count++] = (hr_measure_pass){way, wanted, steps + first};
    return HR_OK;
}

/* Goes back over step `last` and those that lead to it. Of several that can tell the number, the
 * first is the origin. A field of that name speaks for them all. False when out of memory. */
static bool trace_branch(const hr_measuring *measuring, hr_binder *binder, int last,
                         hr_measure_branch *branch)
{
    size_t first = (size_t)last + 1;
    bool *wanted = hr_arena_calloc(&binder->arena, (size_t)binder->slot_count, sizeof *wanted);
    const hr_measurer **changes =
        hr_arena_calloc(&binder->arena, first + 1, sizeof(const hr_measurer *));
    if (!wanted || !changes) return false;
    for (int i = last; i >= 0; i--) {
        const hr_step *step = &binder->steps[i];
        if (i < last && !hr_step_makes_any(step, wanted)) continue;
        hr_step_mark_inputs(step, wanted);
        const hr_measurer *offer = offer_named(step, measuring->measurer.name);
        if (offer && offer->change) changes[--first] = offer;
        if (!offer || !can_tell(offer) || measuring->step < 0) continue;
        branch->origin = i == measuring->step ? NULL : offer;
        branch->origin_step = i;
    }
    branch->changes = changes + first;
    return true;
}

static bool reads_any(const hr_step *step, const bool *slots)
{
    for (int slot = 0; slot < step->first_output; slot++)
        if (slots[slot] && hr_step_reads(step, slot)) return true;
    return false;
}

/* Whether the output of step `last` reaches the batch as a ragged field, past no other step with an
 * offer. Its type tells it from what else the steps on the way make, such as texts and masks. */
static bool reaches_batch(const hr_binder *binder, const char *name, int last, int64_t *multiple)
{
    bool made[HR_MAX_SLOTS] = {0}, reaches = false;
    for (int i = last; i < binder->step_count; i++) {
        const hr_step *step = &binder->steps[i];
        if (i > last && (offer_named(step, name) || !reads_any(step, made))) continue;
        for (int output = 0; output < step->output_count; output++)
            made[step->first_output + output] = true;
    }
    hr_dtype dtype = binder->fields[binder->steps[last].first_output].dtype;
    for (int i = 0; i < binder->live_count; i++) {
        int slot = binder->live[i];
        const hr_field *field = &binder->fields[slot];
        if (!made[slot] || !field->lod_levels || field->dtype != dtype) continue;
        reaches = true;
        if (binder->fills[slot]) *multiple = HR_MAX(*multiple, binder->fills[slot]->multiple);
    }
    return reaches;
}

/* Frozen: batches depend on which branches count. One ends at the last step with an offer, and one
 * at each other whose output the batch still holds. */
static hr_status find_branches(hr_measuring *measuring, hr_binder *binder, hr_error *err)
{
    const char *name = measuring->measurer.name;
    measuring->branches =
        hr_arena_calloc(&binder->arena, (size_t)binder->step_count + 1, sizeof(hr_measure_branch));
    if (!measuring->branches) return hr_no_memory(err);
    for (int i = binder->step_count; i--;) {
        const hr_measurer *offer = offer_named(&binder->steps[i], name);
        if (!offer || !offer->tokens_per_unit) continue;
        hr_measure_branch branch = {.tokens_per_unit = offer->tokens_per_unit};
        if (!reaches_batch(binder, name, i, &branch.multiple) && measuring->branch_count) continue;
        if (!trace_branch(measuring, binder, i, &branch)) return hr_no_memory(err);
        measuring->branches[measuring->branch_count++] = branch;
    }
    return HR_OK;
}

static hr_status check_chain(const hr_chain *chain, const hr_measurer *measurer, hr_error *err)
{
    if (measurer->obstacle) return hr_fail(err, HR_EINVAL, "%s", measurer->obstacle);
    if (chain->emits)
        return hr_fail(err, HR_EINVAL,
                       "sorts records before they are parsed, so no step may make several samples "
                       "of one");
    if (chain->partners &&
        measurer->way.slot >= chain->binder.steps[chain->partner_step].first_output)
        return hr_fail(err, HR_EINVAL, "cannot come from a step that takes other records");
    if (chain->request.trace_back)
        return hr_fail(err, HR_EINVAL,
                       "sorts records before they are parsed, so it goes with neither "
                       "source_chains, source_formats nor weights_by");
    return HR_OK;
}

hr_status hr_measuring_plan(hr_chain *chain, const char *name, hr_error *err)
{
    hr_binder *binder = &chain->binder;
    hr_measuring plan = {.measurer = {.name = name, .tokens_per_unit = 1}};
    hr_measurer *measurer = &plan.measurer;
    bool found = ask_steps(binder, name, &plan);
    int slot;
    hr_error no_field;
    if (hr_binder_find(binder, name, &slot, &no_field) == HR_OK) {
        found = hr_measure_field(&binder->fields[slot], slot, &measurer->way);
        if (found && measurer->stated && slot < binder->steps[plan.step].first_output)
            *measurer->stated = measurer->way;
        measurer->claim = (hr_measure_way){0};
        measurer->obstacle = NULL;
        plan.step = -1;
    }
    if (!found) return HR_OK;
    /* A sample that is recalled lacks the bytes to check a claim against. */
    if (chain->recall.ops && measurer->group) measurer->claim = (hr_measure_way){0};
    hr_status rc = find_branches(&plan, binder, err);
    if (rc) return rc;
    rc = check_chain(chain, measurer, err);
    for (int i = 0; !rc && i < plan.branch_count; i++)
        if (plan.branches[i].origin) rc = check_chain(chain, plan.branches[i].origin, err);
    if (rc) hr_error_prefix(err, "bucket_by=%s", name);
    if (!rc && measurer->claim.measure) rc = add_pass(&plan, binder, measurer->claim, err);
    if (!rc) rc = add_pass(&plan, binder, measurer->way, err);
    if (rc) return rc;
    hr_measuring *kept = hr_arena_alloc(&binder->arena, sizeof *kept);
    if (!kept) return hr_no_memory(err);
    *kept = plan;
    chain->measuring = kept;
    return HR_OK;
}

/* ---- Measuring ---- */

static hr_status measure(hr_measure_way way, hr_sample *sample, double *value, hr_error *err)
{
    return way.measure(way.state, sample, way.slot, value, err);
}

hr_status hr_measuring_check(const hr_measuring *measuring, hr_sample *sample, hr_error *err)
{
    const hr_measurer *measurer = &measuring->measurer;
    if (!measurer->claim.measure || !measurer->group) return HR_OK;
    double claimed, value;
    hr_status rc = measure(measurer->claim, sample, &claimed, err);
    if (rc == HR_DROP) return HR_OK;
    if (!rc) rc = measure(measurer->way, sample, &value, err);
    if (rc || measurer->group(measurer->state, claimed) == measurer->group(measurer->state, value))
        return rc;
    return hr_fail(err, HR_EDATA, "its %s is not the one that the source has stated; %s",
                   measurer->name, measurer->advice);
}

static hr_sample_runner *create_runner(const hr_chain *chain, const hr_measure_pass *pass)
{
    hr_sample_runner *runner = hr_sample_runner_create(chain);
    if (!runner) return NULL;
    int count = 0;
    for (; pass->steps[count] >= 0; count++) runner->active[count] = pass->steps[count];
    runner->active[count] = -1;
    runner->recall_at = -1;
    runner->only_fetches = true;
    runner->finish = hr_sample_runner_mark;
    runner->sample.wanted = pass->wanted;
    return runner;
}

static void blame(hr_sample_runner *runner, int step, hr_error *err)
{
    const hr_chain *chain = runner->chain;
    hr_error_prefix(err, "bucket_by");
    if (step >= 0 && chain->binder.file_fields)
        hr_file_fields_blame(chain, step, &runner->sample, err);
    hr_sample_runner_blame(runner, err);
}

static double follow_branch(const hr_measure_branch *branch, const hr_sample *sample, double value)
{
    for (const hr_measurer *const *step = branch->changes; *step; step++)
        value = (*step)->change((*step)->state, sample, value);
    if (!branch->multiple) return value;
    double tokens = value * branch->tokens_per_unit - HR_TOKEN_SLACK;
    double multiple = (double)branch->multiple;
    return ceil(tokens / multiple) * multiple / branch->tokens_per_unit;
}

/* Turns the value of the step that is asked into the greatest that the batch gets. */
static hr_status follow_branches(hr_sample_runner *runner, double *value, hr_error *err)
{
    const hr_measuring *measuring = runner->chain->measuring;
    double greatest = measuring->branch_count ? -INFINITY : *value;
    for (int i = 0; i < measuring->branch_count; i++) {
        const hr_measure_branch *branch = &measuring->branches[i];
        double start = *value;
        hr_status rc =
            branch->origin ? measure(branch->origin->way, &runner->sample, &start, err) : HR_OK;
        if (rc < 0) blame(runner, branch->origin_step, err);
        if (rc) return rc;
        greatest = fmax(greatest, follow_branch(branch, &runner->sample, start));
    }
    *value = greatest;
    return HR_OK;
}

hr_status hr_measure_record(hr_measure_runner *self, const hr_chain *chain, const hr_record *record,
                            uint64_t epoch_key, double *value, hr_error *err)
{
    const hr_measuring *measuring = chain->measuring;
    hr_status rc = HR_DROP;
    for (int i = 0; rc == HR_DROP && i < measuring->pass_count; i++) {
        const hr_measure_pass *pass = &measuring->passes[i];
        if (!self->runners[i]) self->runners[i] = create_runner(chain, pass);
        hr_sample_runner *runner = self->runners[i];
        if (!runner) return hr_no_memory(err);
        rc = hr_sample_runner_parse(runner, record, epoch_key, err);
        if (rc || !runner->emitted) return rc ? rc : HR_DROP;
        rc = measure(pass->way, &runner->sample, value, err);
        if (rc < 0) blame(runner, measuring->step, err);
        if (!rc) rc = follow_branches(runner, value, err);
    }
    return rc;
}

void hr_measure_runner_trim(hr_measure_runner *self)
{
    for (size_t i = 0; i < HR_COUNT(self->runners); i++)
        if (self->runners[i]) hr_arena_free(&self->runners[i]->sample.scratch);
}

void hr_measure_runner_free(hr_measure_runner *self)
{
    for (size_t i = 0; i < HR_COUNT(self->runners); i++) hr_sample_runner_free(self->runners[i]);
}
