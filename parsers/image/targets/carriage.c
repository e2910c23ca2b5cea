/* Which followers a step carries, and what becomes of their fields. */
#include "parsers/image/targets/raw.h"

/* What keep_transform adds. */
#define MOST_ADDED 2

static hr_field carried_field(hr_field field, const hr_follower *follower, hr_size size)
{
    hr_follower_role role = follower->role;
    if (follower->is_outlines)
        field = (hr_field){.name = role == HR_CLASS_MASK ? "mask" : "masks",
                           .dtype = HR_UINT8,
                           .rank = role == HR_CLASS_MASK ? 2 : 3};
    if (role == HR_BOXES) return (hr_field){field.name, HR_FLOAT32, 2, {HR_VARIES, 4}, 1};
    if (role == HR_KEYPOINTS && follower->raw_shape.count)
        return (hr_field){
            field.name, HR_FLOAT32, 3, {HR_VARIES, follower->raw_shape.items[0], 3}, 1};
    if (role == HR_KEYPOINTS) {
        field.dtype = HR_FLOAT32;
        field.shape[field.rank - 1] = 3;
    }
    if (hr_role_is_mask(role)) {
        field.shape[role == HR_OBJECT_MASKS] = size.height;
        field.shape[1 + (role == HR_OBJECT_MASKS)] = size.width;
    }
    if (role == HR_PER_OBJECT || role == HR_OBJECT_MASKS ||
        (role == HR_KEYPOINTS && field.rank == 3)) {
        field.shape[0] = HR_VARIES;
        field.lod_levels = HR_MAX(field.lod_levels, 1);
    }
    return field;
}

static hr_status carry(hr_carriage *carriage, hr_binder *binder, int slot, hr_size size,
                       hr_error *err)
{
    int group;
    const hr_follower *follower = hr_bind_follower(binder, slot, &group);
    const hr_field *field = hr_bind_field(binder, slot);
    if (follower->changed_by)
        return hr_fail(err, HR_EINVAL,
                       "cannot take '%s' along, since %s has changed it; put that step after the "
                       "last one that moves pixels, or put unfollow(%s) before this one",
                       field->name, follower->changed_by, field->name);
    hr_carried_field *carried = &carriage->fields[carriage->count++];
    *carried = (hr_carried_field){*follower, slot, -1};
    if (follower->role == HR_STATED_SIZE) {
        hr_bind_remove(binder, slot);
        hr_bind_carry(binder, slot);
        return HR_OK;
    }
    hr_field output = carried_field(*field, follower, size);
    hr_status status = hr_bind_side_output(binder, slot, &output, &carried->output, err);
    if (status) return status;
    hr_follower taken = {.role = follower->role,
                         .box_format = follower->box_format,
                         .raw_format = follower->box_format,
                         .fill = follower->fill,
                         .flip_pairs = follower->flip_pairs};
    return hr_bind_follow(binder, group, carried->output, taken, err);
}

/* Followers can go only one way. Of an encoded image, the copy that is decoded first takes them. */
static hr_status check_other_leaders(hr_binder *binder, int image, hr_error *err)
{
    int group = hr_bind_led_group(binder, image);
    int follower = hr_bind_next_follower(binder, group, &(int){0});
    hr_status status = HR_OK;
    for (int i = 0, slot; !status && (slot = hr_bind_slot_at(binder, i)) >= 0; i++) {
        if (follower < 0 || hr_bind_led_group(binder, slot) != group) continue;
        const hr_field *other = hr_bind_field(binder, slot);
        if (!hr_field_is_bytes(other))
            return hr_fail(err, HR_EINVAL,
                           "would move '%s' away from '%s', and '%s' follows both; put "
                           "unfollow(%s) before this step, or give each view its own copies with "
                           "duplicate and follow",
                           hr_bind_field(binder, image)->name, other->name,
                           hr_bind_field(binder, follower)->name, other->name);
        status = hr_bind_untie(binder, slot, err);
    }
    return status;
}

static hr_status check_boxes(const hr_carriage *carriage, const hr_binder *binder, hr_error *err)
{
    const char *first = NULL;
    for (int i = 0; i < carriage->count; i++) {
        if (carriage->fields[i].follower.role != HR_BOXES) continue;
        const char *name = hr_bind_field(binder, carriage->fields[i].input)->name;
        if (first)
            return hr_fail(err, HR_EINVAL,
                           "cannot take both '%s' and '%s' along, since one field of boxes decides "
                           "which objects stay; put unfollow(%s) before this step",
                           first, name, name);
        first = name;
    }
    return HR_OK;
}

/* An absorbed step does not run, so what it would have written must be carried on. */
static bool is_output_of(const hr_carriage *absorbed, int slot)
{
    for (int i = 0; absorbed && i < absorbed->count; i++)
        if (absorbed->fields[i].output == slot) return true;
    return false;
}

static bool is_carried(const hr_binder *binder, const hr_carriage_request *request, int slot)
{
    int group;
    if (!hr_bind_follower(binder, slot, &group) || slot >= request->output) return false;
    return is_output_of(request->absorbed, slot) ||
           (request->moves && group == hr_bind_led_group(binder, request->input));
}

hr_status hr_carriage_bind(hr_carriage *carriage, hr_binder *binder, hr_carriage_request request,
                           hr_error *err)
{
    int group = hr_bind_led_group(binder, request.input);
    carriage->settings = hr_bind_settings(binder);
    if (group < 0) return HR_OK;
    hr_bind_carry(binder, request.input);
    hr_status status = request.moves ? check_other_leaders(binder, request.input, err) : HR_OK;
    if (!status) status = hr_bind_lead_group(binder, request.output, group, err);
    if (status) return status;

    size_t most = MOST_ADDED;
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++)
        most += is_carried(binder, &request, slot);
    carriage->fields = hr_arena_calloc(hr_bind_arena(binder), most, sizeof *carriage->fields);
    if (!carriage->fields) return hr_no_memory(err);
    /* A carried field leaves its place to another, which is then looked at. */
    for (int i = 0, slot; !status && (slot = hr_bind_slot_at(binder, i)) >= 0;) {
        if (is_carried(binder, &request, slot))
            status = carry(carriage, binder, slot, request.size, err);
        else
            i++;
    }
    return status ? status : check_boxes(carriage, binder, err);
}

hr_status hr_carriage_add(hr_carriage *carriage, hr_binder *binder, int image,
                          const hr_field *field, hr_follower_role role, hr_error *err)
{
    hr_carried_field *added = &carriage->fields[carriage->count++];
    *added = (hr_carried_field){.follower = {.role = role}, .input = -1};
    hr_status status = hr_bind_side_output(binder, -1, field, &added->output, err);
    if (status) return status;
    return hr_bind_follow(binder, hr_bind_led_group(binder, image), added->output, added->follower,
                          err);
}
