#include "parsers/image/targets/targets.h"

#include "parsers/image/targets/points.h"
#include "parsers/image/targets/raw.h"
#include "parsers/image/targets/rows.h"

#include <inttypes.h>

struct hr_targets {
    hr_followed *items; /* one for each field of the carriage that has an output */
    int count;
    hr_image_transform *transform;
    hr_move_log *log;
    const hr_settings *settings;
    hr_arena *arena;
};

static hr_follower_role role_of(const hr_followed *item)
{
    return item->follower->role;
}

/* Boxes, keypoints and a transform are copies, which may be changed. */
static float *floats_of(const hr_followed *item)
{
    return (float *)item->value.data;
}

/* ---- Objects ---- */

static hr_followed *find_boxes(const hr_targets *targets)
{
    for (int i = 0; i < targets->count; i++)
        if (role_of(&targets->items[i]) == HR_BOXES) return &targets->items[i];
    return NULL;
}

static bool has_objects(const hr_followed *item)
{
    hr_follower_role role = role_of(item);
    return role == HR_BOXES || role == HR_PER_OBJECT || role == HR_OBJECT_MASKS ||
           (role == HR_KEYPOINTS && item->field->rank == 3);
}

static int64_t count_objects(const hr_followed *item)
{
    if (role_of(item) == HR_OBJECT_MASKS) return (int64_t)item->masks.count;
    return hr_object_count(item->field, &item->value);
}

static hr_status check_counts(const hr_targets *targets, hr_error *err)
{
    const hr_followed *boxes = find_boxes(targets);
    for (int i = 0; boxes && i < targets->count; i++) {
        const hr_followed *item = &targets->items[i];
        if (has_objects(item) && count_objects(item) != count_objects(boxes))
            return hr_fail(err, HR_EDATA, "'%s' has %" PRId64 " objects, but '%s' has %" PRId64,
                           item->field->name, count_objects(item), boxes->field->name,
                           count_objects(boxes));
    }
    return HR_OK;
}

static bool keep_objects(hr_targets *targets, const bool *kept)
{
    for (hr_followed *item = targets->items; item < targets->items + targets->count; item++) {
        if (role_of(item) == HR_OBJECT_MASKS)
            hr_masks_keep(&item->masks, kept);
        else if (has_objects(item) &&
                 !hr_objects_keep(item->field, &item->value, kept, targets->arena))
            return false;
    }
    return true;
}

/* ---- Moving ---- */

static void move_keypoints(const hr_targets *targets, hr_followed *item)
{
    size_t count = item->value.size / sizeof(float[3]);
    hr_keypoints_move(floats_of(item), count, targets->log);
    if (!count || !hr_moves_mirror(targets->log)) return;
    hr_ints pairs = item->follower->flip_pairs;
    if (!pairs.items)
        hr_note(targets->settings->notes,
                "'%s' is mirrored, but no left and right keypoints change places; follow takes "
                "flip_pairs=[[LEFT, RIGHT], ...], or flip_pairs=[] if there are none",
                item->field->name);
    size_t per_object = (size_t)item->value.shape[item->field->rank - 2];
    hr_keypoints_swap(floats_of(item), count, per_object, pairs);
}

static void move_matrix(float *matrix, const hr_move_log *log)
{
    double m[6];
    for (int i = 0; i < 6; i++) m[i] = matrix[i];
    for (int i = 0; i < log->count; i++) hr_matrix_append(m, log->items[i].forward);
    for (int i = 0; i < 6; i++) matrix[i] = (float)m[i];
}

/* Takes them through the log. With `only_raw`, the others are in place already. */
static bool move_items(hr_targets *targets, bool only_raw)
{
    const hr_move_log *log = targets->log;
    const hr_followed *boxes = find_boxes(targets);
    size_t count = boxes ? (size_t)count_objects(boxes) : 0;
    bool *shows = hr_arena_alloc(targets->arena, count);
    if (!shows) return false;
    memset(shows, true, count);
    for (hr_followed *item = targets->items; item < targets->items + targets->count; item++) {
        if (only_raw && !item->follower->is_raw) continue;
        hr_follower_role role = role_of(item);
        if (role == HR_BOXES)
            hr_boxes_move(floats_of(item), count, item->follower->box_format, log, shows);
        if (role == HR_KEYPOINTS) move_keypoints(targets, item);
        if (role == HR_TRANSFORM) move_matrix(floats_of(item), log);
        for (int i = 0; hr_role_is_mask(role) && i < log->count; i++)
            if (!hr_masks_move(&item->masks, &log->items[i], targets->arena)) return false;
    }
    return !memchr(shows, false, count) || keep_objects(targets, shows);
}

hr_status hr_targets_end(hr_targets *targets, hr_error *err)
{
    bool is_logging = targets->transform->log != NULL;
    targets->transform->log = NULL;
    if (!is_logging || !targets->log->count) return HR_OK;
    if (targets->log->count > HR_MOST_MOVES)
        return hr_fail(err, HR_EINVAL, "targets can follow at most %d moves of one step",
                       HR_MOST_MOVES);
    return move_items(targets, false) ? HR_OK : hr_no_memory(err);
}

/* ---- Taking up ---- */

static bool copy_value(hr_value *value, hr_arena *arena)
{
    void *copy = hr_arena_alloc(arena, value->size);
    if (copy && value->size) memcpy(copy, value->data, value->size);
    value->data = copy;
    return copy != NULL;
}

static hr_status make_item(const hr_targets *targets, hr_followed *item, hr_error *err)
{
    const hr_image_transform *transform = targets->transform;
    float matrix[6];
    for (int i = 0; i < 6; i++) matrix[i] = (float)transform->m[i];
    int64_t sides[2] = {transform->stored.height, transform->stored.width};
    item->value = role_of(item) == HR_TRANSFORM
                      ? (hr_value){.data = matrix, .size = sizeof matrix, .shape = {2, 3}}
                      : (hr_value){.data = sides, .size = sizeof sides, .shape = {2}};
    return copy_value(&item->value, targets->arena) ? HR_OK : hr_no_memory(err);
}

/* `is_held` if an absorbed step has handed it on. Otherwise its value is the sample's. */
static hr_status take_item(const hr_targets *targets, hr_followed *item, bool is_held, hr_size size,
                           hr_error *err)
{
    hr_follower_role role = role_of(item);
    hr_arena *arena = targets->arena;
    if (hr_role_is_mask(role) && !is_held)
        return hr_take_masks(item, size, targets->settings, arena, err);
    if (hr_role_is_mask(role) && item->masks.fill != item->follower->fill) {
        /* What has been added so far keeps the old fill. */
        if (role == HR_CLASS_MASK && !hr_masks_flatten(&item->masks, arena))
            return hr_no_memory(err);
        item->masks.fill = item->follower->fill;
    }
    bool is_raw = item->follower->is_raw;
    bool converts = item->follower->raw_format != item->follower->box_format;
    if (role == HR_BOXES && (is_raw || converts))
        return hr_take_boxes(item, size, targets->settings->notes, arena, err);
    if (is_raw && role == HR_KEYPOINTS) return hr_take_keypoints(item, size, arena, err);
    bool is_changed = role == HR_BOXES || role == HR_KEYPOINTS || role == HR_TRANSFORM;
    /* What becomes ragged needs readable bytes after it. */
    bool is_copied = is_changed || (role == HR_PER_OBJECT && !item->field->lod_levels);
    return is_held || !is_copied || copy_value(&item->value, arena) ? HR_OK : hr_no_memory(err);
}

static hr_status check_flip_pairs(const hr_followed *item, hr_error *err)
{
    hr_ints pairs = item->follower->flip_pairs;
    int64_t points = item->value.shape[item->field->rank - 2];
    for (size_t i = 0; item->value.size && i < pairs.count; i++)
        if (pairs.items[i] >= points)
            return hr_fail(err, HR_EDATA,
                           "flip_pairs names keypoint %" PRId64 ", but '%s' has only %" PRId64,
                           pairs.items[i], item->field->name, points);
    return HR_OK;
}

/* The first raw field tells which way up all are. `frame->way.log` stays NULL if there is none. */
static hr_status find_frame(const hr_targets *targets, const hr_carriage *carriage,
                            const hr_sample *sample, hr_raw_frame *frame, hr_error *err)
{
    const hr_follower *raw = NULL;
    const hr_value *stated = NULL;
    for (int i = 0; i < carriage->count; i++) {
        const hr_carried_field *field = &carriage->fields[i];
        if (field->follower.role == HR_STATED_SIZE) stated = hr_sample_input(sample, field->input);
        if (field->follower.is_raw && !raw) raw = &field->follower;
    }
    if (!raw) return HR_OK;
    return hr_raw_frame_find(frame, targets->transform, raw->drawn_on, stated, targets->log,
                             targets->settings->notes, err);
}

static const hr_followed *find_slot(const hr_followed *items, int count, int slot)
{
    for (int i = 0; i < count; i++)
        if (items[i].slot == slot) return &items[i];
    return NULL;
}

static hr_status take_items(hr_targets *targets, const hr_carriage *carriage,
                            const hr_sample *sample, hr_size raw_size, hr_error *err)
{
    const hr_followed *before = targets->items;
    int count_before = targets->count;
    targets->items = hr_arena_alloc(targets->arena, carriage->count * sizeof *targets->items);
    targets->count = 0;
    hr_status status = targets->items ? HR_OK : hr_no_memory(err);
    for (int i = 0; !status && i < carriage->count; i++) {
        const hr_carried_field *field = &carriage->fields[i];
        if (field->output < 0) continue;
        const hr_followed *held = find_slot(before, count_before, field->input);
        hr_followed *item = &targets->items[targets->count++];
        *item = held ? *held : (hr_followed){0};
        item->follower = &field->follower;
        if (field->input < 0) {
            status = make_item(targets, item, err);
        } else {
            if (!held) item->value = *hr_sample_input(sample, field->input);
            item->field = &sample->fields[field->input];
            hr_size size = field->follower.is_raw ? raw_size : targets->transform->output;
            status = take_item(targets, item, held != NULL, size, err);
        }
        item->slot = field->output;
        item->field = &sample->fields[field->output];
        if (!status && role_of(item) == HR_KEYPOINTS) status = check_flip_pairs(item, err);
    }
    return status;
}

hr_status hr_targets_begin(hr_targets **out, const hr_carriage *carriage, const hr_sample *sample,
                           hr_image_transform *transform, hr_arena *arena, hr_error *err)
{
    if (!*out) {
        hr_move_log *log = hr_arena_alloc(arena, sizeof *log);
        *out = log ? hr_arena_alloc(arena, sizeof **out) : NULL;
        if (!*out) return hr_no_memory(err);
        **out = (hr_targets){.log = log, .settings = carriage->settings, .arena = arena};
    }
    hr_targets *targets = *out;
    targets->transform = transform;
    hr_raw_frame frame = {0};
    hr_status status = find_frame(targets, carriage, sample, &frame, err);
    if (!status) status = take_items(targets, carriage, sample, frame.size, err);
    if (!status) status = check_counts(targets, err);
    if (!status && frame.way.log && !move_items(targets, true)) status = hr_no_memory(err);
    targets->log->count = 0;
    transform->log = targets->log;
    return status;
}

/* ---- Writing ---- */

static bool write_item(const hr_followed *item, hr_sample *sample)
{
    const hr_masks *masks = &item->masks;
    if (hr_role_is_mask(role_of(item))) {
        int64_t shape[HR_MAX_RANK] = {(int64_t)masks->count, masks->size.height, masks->size.width,
                                      (int64_t)masks->bands};
        uint8_t *out =
            hr_sample_output(sample, item->slot, shape + (role_of(item) == HR_CLASS_MASK));
        return out && hr_masks_write(masks, out, &sample->scratch);
    }
    hr_sample_view(sample, item->slot, item->value.data, item->value.shape);
    sample->values[item->slot].inner[0] = item->value.inner[0];
    return true;
}

hr_status hr_targets_write(hr_targets *targets, hr_sample *sample, hr_error *err)
{
    for (int i = 0; i < targets->count; i++)
        if (!write_item(&targets->items[i], sample)) return hr_no_memory(err);
    return HR_OK;
}

/* ---- Joining ---- */

static bool join_masks(hr_followed *joined, const hr_target_tile *tiles, int count, int index,
                       hr_size size, hr_arena *arena)
{
    size_t patches = 0;
    for (int t = 0; t < count; t++) patches += tiles[t].targets->items[index].masks.count;
    if (!hr_masks_init(&joined->masks, patches, size, arena)) return false;
    hr_mask_patch *next = joined->masks.patches;
    for (int t = 0; t < count; t++) {
        hr_masks *masks = &tiles[t].targets->items[index].masks;
        if (!hr_masks_settle(masks, arena)) return false;
        for (size_t i = 0; i < masks->count; i++, next++) {
            *next = masks->patches[i];
            next->place.x += tiles[t].left;
            next->place.y += tiles[t].top;
        }
    }
    return role_of(joined) == HR_OBJECT_MASKS || hr_masks_flatten(&joined->masks, arena);
}

static bool have_like_rows(const hr_followed *a, const hr_followed *b)
{
    if (hr_role_is_mask(role_of(a))) return a->masks.bands == b->masks.bands;
    if (!has_objects(a) || !a->value.shape[0] || !b->value.shape[0]) return true;
    return memcmp(a->value.shape + 1, b->value.shape + 1,
                  (size_t)(a->field->rank - 1) * sizeof *a->value.shape) == 0;
}

/* Moves all but the masks to the tile's place in the whole. */
static void place_tile(hr_target_tile tile, hr_size size)
{
    hr_targets *targets = tile.targets;
    hr_image_transform way = {.log = targets->log};
    targets->log->count = 0;
    hr_transform_crop(&way, -tile.left, -tile.top, size);
    for (hr_followed *item = targets->items; item < targets->items + targets->count; item++) {
        if (role_of(item) == HR_KEYPOINTS) move_keypoints(targets, item);
        if (role_of(item) == HR_TRANSFORM) move_matrix(floats_of(item), targets->log);
        for (int64_t i = 0; role_of(item) == HR_BOXES && i < count_objects(item); i++)
            hr_boxes_move(floats_of(item) + 4 * i, 1, item->follower->box_format, targets->log,
                          &(bool){true});
    }
}

static hr_status join_item(hr_followed *joined, const hr_target_tile *tiles, int count, int index,
                           hr_size size, hr_arena *arena, hr_error *err)
{
    *joined = tiles->targets->items[index];
    for (int t = 1; t < count; t++) {
        const hr_followed *more = &tiles[t].targets->items[index];
        if (!have_like_rows(joined, more))
            return hr_fail(err, HR_EDATA, "'%s' differs in shape among the images that are joined",
                           joined->field->name);
        if (has_objects(joined) && !hr_role_is_mask(role_of(joined)) &&
            !hr_objects_append(joined->field, &joined->value, &more->value, arena))
            return hr_no_memory(err);
    }
    if (!hr_role_is_mask(role_of(joined))) return HR_OK;
    return join_masks(joined, tiles, count, index, size, arena) ? HR_OK : hr_no_memory(err);
}

hr_status hr_targets_join(hr_targets *whole, const hr_target_tile *tiles, int count, hr_size size,
                          hr_error *err)
{
    hr_followed *items = hr_arena_calloc(whole->arena, (size_t)whole->count, sizeof *items);
    hr_status status = items ? HR_OK : hr_no_memory(err);
    for (int t = 0; !status && t < count; t++) {
        status = hr_targets_end(tiles[t].targets, err);
        if (!status) place_tile(tiles[t], size);
    }
    for (int i = 0; !status && i < whole->count; i++)
        status = join_item(&items[i], tiles, count, i, size, whole->arena, err);
    whole->items = items;
    whole->transform->log = NULL;
    return status;
}
