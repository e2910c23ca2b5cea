#include "core/step/followers.h"

#include "core/step/binder.h"

#include <inttypes.h>

/* The number of each is the group's, or -1 once the tie is undone. */
#define LEADS "targets"
#define FOLLOWS "way of following"

static hr_step *current(const hr_binder *binder)
{
    return &binder->steps[binder->step_count];
}

static int group_of(const hr_binder *binder, int slot, const char *tie)
{
    const hr_attribute *attribute = hr_bind_attribute(binder, slot, tie);
    return attribute ? (int)attribute->number : -1;
}

static hr_status set_group(hr_binder *binder, int slot, const char *tie, int group, hr_error *err)
{
    if (group_of(binder, slot, tie) == group) return HR_OK;
    return hr_bind_set_attribute(binder, slot, (hr_attribute){.name = tie, .number = group}, err);
}

hr_status hr_bind_lead_group(hr_binder *binder, int slot, int group, hr_error *err)
{
    return set_group(binder, slot, LEADS, group, err);
}

static bool is_in_use(const hr_binder *binder, int group, int but)
{
    for (int i = 0; i < binder->live_count; i++) {
        int slot = binder->live[i];
        if (group_of(binder, slot, FOLLOWS) == group) return true;
        if (slot != but && group_of(binder, slot, LEADS) == group) return true;
    }
    return false;
}

/* The lowest free number, so that the sources of a mixture come to the same one. */
hr_status hr_bind_lead(hr_binder *binder, int slot, int *group, hr_error *err)
{
    for (*group = 0; is_in_use(binder, *group, slot); ++*group) continue;
    return hr_bind_lead_group(binder, slot, *group, err);
}

/* Mixtures compare followers by this text. */
static const char *describe(const hr_follower *f, hr_arena *arena)
{
    uint64_t numbers = f->flip_pairs.count;
    for (size_t i = 0; i < f->flip_pairs.count; i++)
        numbers = hr_key(numbers, (uint64_t)f->flip_pairs.items[i]);
    for (size_t i = 0; i < f->raw_shape.count; i++)
        numbers = hr_key(numbers, (uint64_t)f->raw_shape.items[i]);
    return hr_arena_printf(arena, "%d %d %a %d %d %d %d %d %d %" PRIx64, f->role, f->box_format,
                           f->fill, f->changed_by != NULL, f->is_raw, f->in_fractions,
                           f->is_outlines, f->drawn_on, f->raw_format, numbers);
}

hr_status hr_bind_follow(hr_binder *binder, int group, int slot, hr_follower follower,
                         hr_error *err)
{
    hr_follower *copy = hr_arena_alloc(&binder->arena, sizeof *copy);
    const char *text = describe(&follower, &binder->arena);
    if (!copy || !text) return hr_no_memory(err);
    *copy = follower;
    return hr_bind_set_attribute(
        binder, slot, (hr_attribute){FOLLOWS, .number = group, .text = text, .object = copy}, err);
}

hr_status hr_bind_untie(hr_binder *binder, int slot, hr_error *err)
{
    hr_status rc = set_group(binder, slot, LEADS, -1, err);
    return rc ? rc : set_group(binder, slot, FOLLOWS, -1, err);
}

int hr_bind_led_group(const hr_binder *binder, int slot)
{
    return group_of(binder, slot, LEADS);
}

const hr_follower *hr_bind_follower(const hr_binder *binder, int slot, int *group)
{
    const hr_attribute *attribute = hr_bind_attribute(binder, slot, FOLLOWS);
    if (group) *group = attribute ? (int)attribute->number : -1;
    return attribute ? attribute->object : NULL;
}

bool hr_bind_has_followed(const hr_binder *binder, int slot)
{
    return hr_bind_attribute(binder, slot, FOLLOWS) != NULL;
}

int hr_bind_next_follower(const hr_binder *binder, int group, int *index)
{
    while (group >= 0 && *index < binder->live_count) {
        int slot = binder->live[(*index)++];
        if (group_of(binder, slot, FOLLOWS) == group) return slot;
    }
    return -1;
}

bool hr_attribute_is_tie(const hr_attribute *attribute)
{
    return strcmp(attribute->name, LEADS) == 0 || strcmp(attribute->name, FOLLOWS) == 0;
}

hr_status hr_bind_leading_input(hr_binder *binder, bool (*fits)(const hr_field *),
                                const char *wanted, int *slot, hr_error *err)
{
    const char *only = NULL;
    int fitting = 0;
    for (int i = 0; i < binder->live_count; i++) {
        const hr_field *field = &binder->fields[binder->live[i]];
        const hr_follower *follower = hr_bind_follower(binder, binder->live[i], NULL);
        if (!fits(field) || (follower && !follower->changed_by)) continue;
        only = field->name;
        fitting++;
    }
    const char *name = !binder->in && fitting == 1 ? only : binder->in;
    return hr_bind_named_input(binder, name, fits, wanted, slot, err);
}

void hr_bind_carry(hr_binder *binder, int slot)
{
    current(binder)->carries[slot / 8] |= (uint8_t)(1 << slot % 8);
}

hr_status hr_bind_side_output(hr_binder *binder, int input, const hr_field *field, int *slot,
                              hr_error *err)
{
    hr_strings out = binder->out;
    binder->out.count = 0;
    binder->insert_at = -1;
    hr_status rc = input < 0 ? hr_bind_output(binder, field, slot, err)
                             : hr_bind_replace(binder, input, field, slot, err);
    binder->out = out;
    if (rc) return rc;
    if (input >= 0) hr_bind_carry(binder, input);
    current(binder)->side_outputs++;
    return HR_OK;
}

void *hr_bind_leading_producer(hr_binder *binder, int slot, const hr_parser **parser)
{
    if (!binder->settings->fuse || !binder->step_count) return NULL;
    const hr_step *step = current(binder) - 1;
    if (hr_step_own_outputs(step) != 1 || step->first_output != slot || step->emits) return NULL;
    *parser = step->parser;
    return step->state;
}

/* ---- Steps that know nothing of followers ---- */

static bool is_live(const hr_binder *binder, int slot)
{
    for (int i = 0; i < binder->live_count; i++)
        if (binder->live[i] == slot) return true;
    return false;
}

static bool tells_places(const hr_follower *follower)
{
    return follower->role != HR_PER_OBJECT && follower->role != HR_STATED_SIZE &&
           follower->role != HR_UNCHANGED;
}

hr_status hr_bind_refuse_followers(const hr_binder *binder, int leader, hr_error *err)
{
    int group = hr_bind_led_group(binder, leader);
    for (int index = 0, slot; (slot = hr_bind_next_follower(binder, group, &index)) >= 0;) {
        if (!tells_places(hr_bind_follower(binder, slot, NULL))) continue;
        return hr_fail(err, HR_EINVAL,
                       "may move the pixels of '%s', and cannot take '%s' along; remove that field "
                       "with select, or put unfollow before this step if it is to stay as it is",
                       binder->fields[leader].name, binder->fields[slot].name);
    }
    return HR_OK;
}

static hr_status check_leader(hr_binder *binder, int leader, hr_error *err)
{
    const hr_step *step = current(binder);
    int group = hr_bind_led_group(binder, leader), end = step->first_output + step->output_count;
    hr_status rc = HR_OK;
    for (int slot = step->first_output; !rc && slot < end; slot++)
        rc = hr_bind_lead_group(binder, slot, step->parser->elementwise ? group : -1, err);
    return rc || step->parser->elementwise ? rc : hr_bind_refuse_followers(binder, leader, err);
}

bool hr_step_only_copies(const hr_parser *parser, int output_count)
{
    return parser->elementwise && (output_count > 1 || parser->filters);
}

/* An output stands for the follower if it has its name, has taken over its attributes, or is the
 * only one of a step that takes no leader. */
static hr_status check_follower(hr_binder *binder, int input, bool takes_leader, hr_error *err)
{
    const hr_step *step = current(binder);
    int group;
    const hr_follower *follower = hr_bind_follower(binder, input, &group);
    if (!follower) return HR_OK;
    bool copies = hr_step_only_copies(step->parser, step->output_count);
    bool is_replaced = step->output_count == 1 && !takes_leader;
    hr_status rc = HR_OK;
    for (int i = 0; !rc && i < hr_step_own_outputs(step); i++) {
        int slot = step->first_output + i;
        const hr_field *field = &binder->fields[slot];
        if (hr_bind_follower(binder, slot, NULL) != follower && !is_replaced &&
            strcmp(field->name, binder->fields[input].name) != 0)
            continue;
        hr_follower changed = *follower;
        bool keeps_rows = follower->role == HR_PER_OBJECT && field->lod_levels &&
                          field->lod_levels <= 2 && !binder->fills[slot];
        if (!copies && !keeps_rows && follower->role != HR_UNCHANGED)
            changed.changed_by = step->parser->name;
        rc = hr_bind_follow(binder, group, slot, changed, err);
    }
    return rc;
}

/* Whether the step takes the field, and has not seen to its ties. */
static bool takes(const hr_binder *binder, int slot)
{
    const hr_step *step = current(binder);
    if (!hr_step_reads(step, slot) || step->carries[slot / 8] >> slot % 8 & 1) return false;
    /* A step that acts on whole batches changes its fields in place. */
    return !is_live(binder, slot) || step->parser->finish;
}

static bool takes_as_leader(const hr_binder *binder, int slot)
{
    return takes(binder, slot) && hr_bind_led_group(binder, slot) >= 0;
}

hr_status hr_binder_check_followers(hr_binder *binder, hr_error *err)
{
    int end = current(binder)->first_output;
    bool takes_leader = false;
    for (int slot = 0; slot < end; slot++) takes_leader |= takes_as_leader(binder, slot);
    hr_status rc = HR_OK;
    /* Followers come first, so that a leader finds the outputs that stand for them. */
    for (int slot = 0; !rc && slot < end; slot++)
        if (takes(binder, slot) && !takes_as_leader(binder, slot))
            rc = check_follower(binder, slot, takes_leader, err);
    for (int slot = 0; !rc && slot < end; slot++)
        if (takes_as_leader(binder, slot)) rc = check_leader(binder, slot, err);
    return rc;
}
