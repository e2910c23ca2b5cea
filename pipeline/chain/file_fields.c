#include "pipeline/chain/file_fields.h"

#include "io/files/paths.h"

/* That of a file which was found in a folder is that folder, as with the parts of a data set. */
static hr_bytes folder_of(hr_path file)
{
    size_t size = file.below ? file.below : (size_t)(hr_base_name(file.path) - file.path);
    return (hr_bytes){(const uint8_t *)file.path, size};
}

static hr_status find_folders(hr_chain *chain, hr_manifest_folders *folders, hr_error *err)
{
    const hr_origin *origin = chain->request.origin;
    size_t count = origin ? HR_BUF_COUNT(origin->files, hr_source_file) : 0;
    if (!count) return HR_OK;
    const hr_source_file *files = HR_BUF_ITEMS(origin->files, hr_source_file);
    hr_arena *arena = &chain->binder.arena;
    const char **items = hr_arena_calloc(arena, count, sizeof *items);
    if (!items) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        hr_bytes folder = folder_of(files[i].path);
        bool repeats = i && hr_bytes_equal(folder, hr_text_bytes(items[i - 1]));
        items[i] =
            repeats ? items[i - 1] : hr_arena_strndup(arena, files[i].path.path, folder.size);
        if (!items[i]) return hr_no_memory(err);
    }
    *folders = (hr_manifest_folders){chain->request.source, {items, count}};
    if (items[0] == items[count - 1] || origin->plan.names.count) folders->by_file.count = 1;
    /* Side by side, a path may come from any source, so it is trusted no more than a URL. */
    for (size_t i = 0; origin->plan.names.count && i < count && !hr_is_url(items[0]); i++)
        if (hr_is_url(items[i])) items[0] = items[i];
    return HR_OK;
}

static hr_status add_field(hr_chain *chain, hr_file_field *field, int step, hr_error *err)
{
    hr_file_field *other = chain->binder.file_fields;
    const hr_origin *origin = chain->request.origin;
    field->maps = origin && origin->plan.buffer_type == HR_BUFFER_MMAP;
    field->step = step;
    field->next = other;
    chain->binder.file_fields = field;
    if (!other) return find_folders(chain, &field->folders, err);
    field->folders = other->folders;
    return HR_OK;
}

/* Takes a field out of the sample, and leaves its slot. */
static void hide(hr_binder *binder, int slot)
{
    int kept = 0;
    for (int i = 0; i < binder->live_count; i++)
        if (binder->live[i] != slot) binder->live[kept++] = binder->live[i];
    binder->live_count = kept;
}

static hr_status add_source_field(hr_chain *chain, int bytes, int paths, hr_error *err)
{
    hr_binder *binder = &chain->binder;
    hr_file_field *field = hr_arena_calloc(&binder->arena, 1, sizeof *field);
    hr_field named = binder->fields[paths];
    named.name = hr_arena_printf(&binder->arena, "%s (read)", named.name);
    if (!field || !named.name) return hr_no_memory(err);
    hr_status rc = hr_binder_add_field(binder, &named, &field->named, err);
    if (rc) return rc;
    hide(binder, field->named);
    field->bytes = bytes;
    field->paths = paths;
    /* These files are the source's, so they are read with its rights. */
    const hr_origin *origin = chain->request.origin;
    hr_file_field_open(field, origin ? origin->plan.settings : binder->settings);
    return add_field(chain, field, -1, err);
}

hr_status hr_file_fields_add_source(hr_chain *chain, hr_error *err)
{
    hr_binder *binder = &chain->binder;
    const hr_corrections *corrections = binder->settings->corrections;
    hr_status rc = HR_OK;
    for (int slot = 0; !rc && slot < chain->request.source->field_count; slot++) {
        const hr_attribute *link = hr_bind_attribute(binder, slot, HR_PATH_SLOT);
        if (!link) continue;
        int paths = (int)link->number;
        if (link->text) hide(binder, paths);
        if (!corrections || !corrections->withheld) rc = add_source_field(chain, slot, paths, err);
    }
    return rc;
}

hr_status hr_file_fields_add_step(hr_chain *chain, hr_error *err)
{
    int last = chain->binder.step_count - 1;
    const hr_step *step = &chain->binder.steps[last];
    return add_field(chain, step->parser->file_field(step->state), last, err);
}

static bool is_needed(const hr_binder *binder, int slot)
{
    for (int i = 0; i < binder->live_count; i++)
        if (binder->live[i] == slot) return true;
    return binder->is_read[slot];
}

bool hr_file_fields_settle(hr_chain *chain)
{
    hr_binder *binder = &chain->binder;
    bool any = false;
    for (hr_file_field *field = binder->file_fields; field; field = field->next) {
        if (field->step >= 0) continue;
        field->is_unneeded = !is_needed(binder, field->bytes);
        if (!field->is_unneeded) any = binder->is_read[field->paths] = true;
    }
    return any;
}

void hr_file_fields_free(hr_chain *chain)
{
    for (hr_file_field *field = chain->binder.file_fields; field; field = field->next)
        if (field->step < 0) hr_file_field_close(field);
}

/* ---- Which steps lead to which ---- */

/* As a step's `reads`. */
typedef struct slot_set {
    uint8_t bits[HR_MAX_SLOTS / 8];
} slot_set;

static bool has_slot(const slot_set *slots, int slot)
{
    return slots->bits[slot / 8] >> slot % 8 & 1;
}

static void add_slot(slot_set *slots, int slot)
{
    slots->bits[slot / 8] |= (uint8_t)(1 << slot % 8);
}

static bool makes_one_of(const hr_step *step, const slot_set *slots)
{
    for (int i = 0; i < step->output_count; i++)
        if (has_slot(slots, step->first_output + i)) return true;
    return false;
}

static void add_inputs(slot_set *slots, const hr_step *step)
{
    for (size_t i = 0; i < sizeof slots->bits; i++) slots->bits[i] |= step->reads[i];
}

/* The file fields whose bytes reach a step: their number, and one of them. */
static int fields_behind(const hr_binder *binder, int step, hr_file_field **found)
{
    slot_set inputs = {0};
    add_inputs(&inputs, &binder->steps[step]);
    for (int i = step; i--;) {
        const hr_step *earlier = &binder->steps[i];
        if (!earlier->parser->file_field && makes_one_of(earlier, &inputs))
            add_inputs(&inputs, earlier);
    }
    int count = 0;
    for (hr_file_field *field = binder->file_fields; field; field = field->next) {
        if (!has_slot(&inputs, field->bytes)) continue;
        *found = field;
        count++;
    }
    return count;
}

/* A filter on the row itself costs little, and spares the files of the rows that it drops. */
static bool spares_files(const hr_binder *binder, int step)
{
    hr_file_field *last = binder->file_fields, *ignored;
    return binder->steps[step].parser->filters && last && step < last->step &&
           !fields_behind(binder, step, &ignored);
}

void hr_file_fields_choose_steps(const hr_chain *chain, int first_read, int *steps)
{
    const hr_binder *binder = &chain->binder;
    slot_set wanted = {0};
    for (const hr_file_field *field = binder->file_fields; field; field = field->next)
        add_slot(&wanted, field->step >= first_read ? field->bytes : field->paths);
    /* They are found from the last to the first, and so are listed from the end of the room. */
    int first = binder->step_count;
    steps[first] = -1;
    for (int i = binder->step_count; i--;) {
        const hr_step *step = &binder->steps[i];
        if (!makes_one_of(step, &wanted) && !spares_files(binder, i)) continue;
        add_inputs(&wanted, step);
        if (step->parser->parse && !step->absorbed) steps[--first] = i;
    }
    memmove(steps, steps + first, (size_t)(binder->step_count + 1 - first) * sizeof *steps);
}

void hr_file_fields_blame(const hr_chain *chain, int step, const hr_sample *sample, hr_error *err)
{
    hr_file_field *field;
    if (fields_behind(&chain->binder, step, &field) == 1) hr_file_field_blame(field, sample, err);
}
