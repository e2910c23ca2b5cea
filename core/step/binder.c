#include "core/step/binder.h"

#include "core/base/suggest.h"
#include "core/options/globs.h"
#include "core/step/attributes.h"
#include "core/step/epoch_probe.h"
#include "core/step/followers.h"
#include "core/step/padding.h"

#include <xxhash.h>

hr_status hr_binder_init(hr_binder *binder, const hr_settings *settings, size_t most_steps,
                         hr_error *err)
{
    binder->settings = settings;
    binder->fields = hr_malloc(HR_MAX_SLOTS * sizeof *binder->fields);
    binder->live = hr_malloc(HR_MAX_SLOTS * sizeof *binder->live);
    binder->steps = hr_calloc(most_steps + 1, sizeof *binder->steps);
    binder->fills = hr_calloc(HR_MAX_SLOTS, sizeof *binder->fills);
    binder->is_read = hr_calloc(HR_MAX_SLOTS, sizeof *binder->is_read);
    binder->attributes = hr_calloc(HR_MAX_SLOTS, sizeof(hr_attribute_list *));
    binder->lineage = hr_calloc(HR_MAX_SLOTS, sizeof *binder->lineage);
    binder->takes_missing = hr_calloc(HR_MAX_SLOTS, sizeof *binder->takes_missing);
    bool made = binder->fields && binder->live && binder->steps && binder->fills &&
                binder->is_read && binder->attributes && binder->lineage && binder->takes_missing;
    return made ? HR_OK : hr_no_memory(err);
}

void hr_binder_free(hr_binder *binder)
{
    /* A step whose binding failed lies just past the complete ones. */
    for (int i = binder->steps ? binder->step_count : -1; i >= 0; i--) {
        const hr_step *step = &binder->steps[i];
        if (step->state && step->parser->free_state) step->parser->free_state(step->state);
    }
    hr_free(binder->fields);
    hr_free(binder->fills);
    hr_free(binder->is_read);
    hr_free(binder->attributes);
    hr_free(binder->lineage);
    hr_free(binder->takes_missing);
    hr_free(binder->live);
    hr_free(binder->steps);
    hr_arena_free(&binder->arena);
}

static hr_step *current(const hr_binder *binder)
{
    return &binder->steps[binder->step_count];
}

const hr_settings *hr_bind_settings(const hr_binder *binder)
{
    return binder->settings;
}

hr_arena *hr_bind_arena(hr_binder *binder)
{
    return &binder->arena;
}

int hr_bind_rng_id(hr_binder *binder)
{
    current(binder)->random = true;
    return current(binder)->number;
}

void hr_bind_uncounted(hr_binder *binder)
{
    current(binder)->uncounted = true;
}

void hr_bind_code_identity(hr_binder *binder, uint64_t identity)
{
    current(binder)->code_identity = identity;
}

/* Frozen: saved states depend on this hash. */
void hr_bind_content(hr_binder *binder, hr_bytes content)
{
    hr_step *step = current(binder);
    step->content = hr_key(step->content, XXH3_64bits(content.data, content.size)) | 1;
}

hr_status hr_bind_counter(hr_binder *binder, const char *name, hr_step_counter **counter,
                          hr_error *err)
{
    hr_step_counter **link = &binder->counters;
    while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;
    if (!*link) {
        /* The arena gives each one a cache line of its own. */
        *link = hr_arena_calloc(&binder->arena, 1, sizeof **link);
        if (!*link) return hr_no_memory(err);
        (*link)->name = name;
        binder->counter_count++;
    }
    *counter = *link;
    return HR_OK;
}

hr_status hr_bind_seek_store(hr_binder *binder, const struct hr_seek_kind *kind,
                             struct hr_seek_store **store, hr_error *err)
{
    *store = NULL;
    hr_seek_provider *provider = binder->seek_provider;
    return provider ? provider->provide(provider, kind, store, err) : HR_OK;
}

void hr_bind_emits(hr_binder *binder)
{
    current(binder)->emits = true;
}

void hr_bind_pad(hr_binder *binder, int slot, const struct hr_padding *padding)
{
    binder->fills[slot] = padding;
}

hr_padder *hr_bind_padder(const hr_binder *binder, int slot)
{
    return binder->fills[slot] ? binder->fills[slot]->padder : NULL;
}

bool hr_bind_leave_to_padder(hr_binder *binder, int slot, const hr_field *stored)
{
    if (!binder->settings->fuse || binder->is_read[slot]) return false;
    const char *name = binder->fields[slot].name;
    binder->fields[slot] = *stored;
    binder->fields[slot].name = name;
    return true;
}

const hr_field *hr_bind_field(const hr_binder *binder, int slot)
{
    return &binder->fields[slot];
}

int hr_bind_slot_at(const hr_binder *binder, int index)
{
    return index >= 0 && index < binder->live_count ? binder->live[index] : -1;
}

static int position_of(const hr_binder *binder, int slot)
{
    for (int i = 0; i < binder->live_count; i++)
        if (binder->live[i] == slot) return i;
    return -1;
}

static int slot_named(const hr_binder *binder, const char *name)
{
    for (int i = 0; i < binder->live_count; i++)
        if (strcmp(binder->fields[binder->live[i]].name, name) == 0) return binder->live[i];
    return -1;
}

static hr_status list_fields(const hr_binder *binder, hr_error *err)
{
    hr_error_append(err, "; the fields are: %s", binder->live_count ? "" : "none");
    for (int i = 0; i < binder->live_count; i++) {
        /* What a padded field's slot holds depends on fusing. */
        const hr_padder *padder = hr_bind_padder(binder, binder->live[i]);
        hr_field field = padder ? padder->field : binder->fields[binder->live[i]];
        field.name = binder->fields[binder->live[i]].name;
        hr_error_append(err, "%s%s", i ? ", " : "", hr_field_text(&field).text);
    }
    return HR_EINVAL;
}

/* Whether the name is that of a struct with this field in it, or the field's own within that. */
static bool is_part_of_path(const char *name, const char *field)
{
    size_t length = strlen(name);
    const char *dot = strrchr(field, '.');
    if (!dot) return false;
    return strcmp(dot + 1, name) == 0 ||
           (strncmp(field, name, length) == 0 && field[length] == '.');
}

hr_status hr_binder_find(const hr_binder *binder, const char *name, int *slot, hr_error *err)
{
    *slot = slot_named(binder, name);
    if (*slot >= 0) return HR_OK;
    hr_suggestion nearest = {.given = name};
    for (int i = 0; i < binder->live_count; i++) {
        const char *field = binder->fields[binder->live[i]].name;
        if (is_part_of_path(name, field)) {
            nearest = (hr_suggestion){.given = name, .best = field};
            break;
        }
        hr_suggest(&nearest, field);
    }
    hr_error_set(err, HR_EINVAL, "there is no field '%s'", name);
    list_fields(binder, err);
    if (!hr_error_suggest(err, &nearest) && !binder->step_count && binder->no_field_advice)
        hr_error_append(err, "; %s", binder->no_field_advice);
    return HR_EINVAL;
}

/* A step that does all its work while it binds reads no sample. */
static bool reads_samples(const hr_binder *binder)
{
    return current(binder)->parser->parse || current(binder)->parser->finish;
}

static hr_status refuse_padded(const hr_binder *binder, int slot, hr_error *err)
{
    if (!binder->fills[slot]) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "'%s' is padded only once its batch is known, so put this step before that",
                   binder->fields[slot].name);
}

static void note_read(hr_binder *binder, int slot)
{
    if (!reads_samples(binder)) return;
    current(binder)->reads[slot / 8] |= (uint8_t)(1 << slot % 8);
    binder->is_read[slot] = true;
}

hr_status hr_bind_find(hr_binder *binder, const char *name, int *slot, hr_error *err)
{
    hr_status rc = hr_binder_find(binder, name, slot, err);
    if (!rc && hr_bind_padder(binder, *slot) && reads_samples(binder))
        rc = refuse_padded(binder, *slot, err);
    if (!rc) note_read(binder, *slot);
    return rc;
}

void hr_bind_remove(hr_binder *binder, int slot)
{
    note_read(binder, slot);
    int at = position_of(binder, slot);
    if (at < 0) return;
    binder->live_count--;
    memmove(binder->live + at, binder->live + at + 1,
            (size_t)(binder->live_count - at) * sizeof *binder->live);
    if (binder->insert_at > at) binder->insert_at--;
}

static hr_status name_slot(hr_binder *binder, int slot, const char *name, hr_error *err)
{
    int holder = slot_named(binder, name);
    if (holder >= 0 && holder != slot)
        return hr_fail(err, HR_EINVAL, "there is a field '%s' already; out= gives another name",
                       name);
    if (!*name) return hr_fail(err, HR_EINVAL, "a field's name cannot be empty");
    const char *copy = hr_arena_strdup(&binder->arena, name);
    if (!copy) return hr_no_memory(err);
    binder->fields[slot].name = copy;
    return HR_OK;
}

hr_status hr_bind_rename(hr_binder *binder, int slot, const char *name, hr_error *err)
{
    return name_slot(binder, slot, name, err);
}

/* What such a step has padded stays in its slot, and is as much its result as its outputs are. */
static bool has_padded(const hr_binder *binder, const hr_step *step)
{
    for (int slot = 0; slot < step->first_output; slot++)
        if (hr_step_reads(step, slot) && hr_bind_padder(binder, slot)) return true;
    return false;
}

/* The only output of the step before, if the sample still has it. Otherwise -1. */
static int previous_output(const hr_binder *binder)
{
    int index = binder->step_count - 1;
    while (index > 0 && !binder->steps[index].output_count) index--;
    const hr_step *step = index >= 0 ? &binder->steps[index] : NULL;
    if (step && has_padded(binder, step)) return -1;
    return step && hr_step_own_outputs(step) == 1 && position_of(binder, step->first_output) >= 0
               ? step->first_output
               : -1;
}

/* For a step that has refused this field, and would take a text. */
static void explain_type(const hr_binder *binder, int slot, bool (*fits)(const hr_field *),
                         hr_error *err)
{
    const hr_attribute *cause = hr_bind_attribute(binder, slot, HR_NOT_TEXT);
    hr_field text = hr_bytes_field(binder->fields[slot].name);
    if (cause && fits && fits(&text)) hr_error_append(err, "; %s", cause->text);
}

static hr_status choose_input(const hr_binder *binder, const char *name,
                              bool (*fits)(const hr_field *), const char *wanted, int *slot,
                              hr_error *err)
{
    if (name) {
        hr_status rc = hr_binder_find(binder, name, slot, err);
        if (rc || !fits || fits(&binder->fields[*slot])) return rc;
        hr_error_set(err, HR_EINVAL, "needs %s, but its input is %s", wanted,
                     hr_field_text(&binder->fields[*slot]).text);
        explain_type(binder, *slot, fits, err);
        return HR_EINVAL;
    }
    *slot = previous_output(binder);
    if (*slot >= 0 && (!fits || fits(&binder->fields[*slot]))) return HR_OK;
    int fitting = 0;
    for (int i = 0; i < binder->live_count; i++) {
        if (fits && !fits(&binder->fields[binder->live[i]])) continue;
        *slot = binder->live[i];
        fitting++;
    }
    if (fitting == 1) return HR_OK;
    if (fitting)
        hr_error_set(err, HR_EINVAL, "several fields could be its input, so name one with in=");
    else
        hr_error_set(err, HR_EINVAL, "needs %s, but no field fits", wanted ? wanted : "a field");
    list_fields(binder, err);
    for (int i = 0; !fitting && i < binder->live_count; i++)
        explain_type(binder, binder->live[i], fits, err);
    return HR_EINVAL;
}

/* Of a field that has a padder, that tells what the batch will have. */
static bool will_fit(const hr_binder *binder, int slot, bool (*fits)(const hr_field *))
{
    const hr_padder *padder = hr_bind_padder(binder, slot);
    return fits(padder ? &padder->field : &binder->fields[slot]);
}

int hr_bind_join_padder(hr_binder *binder, bool (*fits)(const hr_field *))
{
    int slot = binder->in ? slot_named(binder, binder->in) : previous_output(binder);
    for (int i = 0; !binder->in && i < binder->live_count; i++) {
        if (slot >= 0 && will_fit(binder, slot, fits)) break;
        const hr_padder *padder = hr_bind_padder(binder, binder->live[i]);
        slot = padder && !padder->is_aside ? binder->live[i] : -1;
    }
    if (slot < 0 || !hr_bind_padder(binder, slot) || !will_fit(binder, slot, fits)) return -1;
    binder->took_input = true;
    current(binder)->absorbed = true;
    return slot;
}

hr_status hr_bind_input(hr_binder *binder, bool (*fits)(const hr_field *), const char *wanted,
                        int *slot, hr_error *err)
{
    return hr_bind_named_input(binder, binder->in, fits, wanted, slot, err);
}

hr_status hr_bind_named_input(hr_binder *binder, const char *name, bool (*fits)(const hr_field *),
                              const char *wanted, int *slot, hr_error *err)
{
    hr_status rc = choose_input(binder, name, fits, wanted, slot, err);
    if (!rc) rc = refuse_padded(binder, *slot, err);
    if (rc) return rc;
    binder->took_input = true;
    current(binder)->input = *slot;
    int at = position_of(binder, *slot);
    hr_bind_remove(binder, *slot);
    if (binder->insert_at < 0) binder->insert_at = at;
    return HR_OK;
}

static hr_status insert_field(hr_binder *binder, const hr_field *field, const char *name, int at,
                              int *slot, hr_error *err)
{
    if (binder->slot_count == HR_MAX_SLOTS)
        return hr_fail(err, HR_EINVAL, "the chain has more than %d fields", HR_MAX_SLOTS);
    if (field->rank + !field->lod_levels > HR_MAX_RANK || field->lod_levels > HR_MAX_LOD)
        return hr_fail(err, HR_EINVAL,
                       "a batch of '%s' would pass the limit of %d dimensions or %d LoD levels",
                       name, HR_MAX_RANK, HR_MAX_LOD);
    *slot = binder->slot_count;
    binder->fields[*slot] = *field;
    hr_status rc = name_slot(binder, *slot, name, err);
    if (rc) return rc;
    binder->slot_count++;
    memmove(binder->live + at + 1, binder->live + at,
            (size_t)(binder->live_count - at) * sizeof *binder->live);
    binder->live_count++;
    binder->live[at] = *slot;
    return HR_OK;
}

hr_status hr_binder_add_field(hr_binder *binder, const hr_field *field, int *slot, hr_error *err)
{
    return insert_field(binder, field, field->name, binder->live_count, slot, err);
}

hr_status hr_bind_output(hr_binder *binder, const hr_field *field, int *slot, hr_error *err)
{
    size_t number = (size_t)current(binder)->output_count++;
    const char *name = number < binder->out.count ? binder->out.items[number] : field->name;
    int at = binder->live_count;
    if (binder->insert_at >= 0) at = binder->insert_at++;
    return insert_field(binder, field, name, at, slot, err);
}

hr_status hr_bind_replace(hr_binder *binder, int input, const hr_field *field, int *slot,
                          hr_error *err)
{
    hr_status rc = refuse_padded(binder, input, err);
    if (rc) return rc;
    int at = position_of(binder, input);
    hr_bind_remove(binder, input);
    binder->insert_at = at;
    rc = hr_bind_output_like(binder, input, field, slot, err);
    binder->insert_at = -1;
    return rc;
}

const struct hr_origin *hr_bind_origin(const hr_binder *binder)
{
    return binder->origin;
}

static hr_status check_recall(const hr_binder *binder, hr_error *err)
{
    for (const hr_step *step = binder->steps; step < current(binder); step++)
        if (step->parser->recall) return hr_fail(err, HR_EINVAL, "a chain can have only one");
    for (const hr_step *step = binder->steps; step < current(binder); step++) {
        if (step->random)
            return hr_fail(err, HR_EINVAL,
                           "would repeat the random choices of %s in every epoch, so put it before "
                           "that step",
                           step->parser->name);
        if (step->emits)
            return hr_fail(err, HR_EINVAL, "cannot follow %s, which makes several samples of one",
                           step->parser->name);
    }
    return HR_OK;
}

hr_status hr_bind_recall(hr_binder *binder, hr_slots *slots, size_t *steps, hr_error *err)
{
    hr_status rc = check_recall(binder, err);
    /* What a padder's rows hold depends on fusing. */
    for (int i = 0; !rc && i < binder->live_count; i++)
        if (hr_bind_padder(binder, binder->live[i]))
            rc = refuse_padded(binder, binder->live[i], err);
    if (!rc) rc = binder->count_source(binder, err);
    if (rc) return rc;
    int *items = hr_arena_calloc(&binder->arena, (size_t)binder->live_count, sizeof *items);
    if (!items) return hr_no_memory(err);
    for (int i = 0; i < binder->live_count; i++) {
        items[i] = binder->live[i];
        note_read(binder, items[i]);
    }
    *slots = (hr_slots){items, binder->live_count};
    *steps = (size_t)binder->step_count;
    return HR_OK;
}

hr_status hr_bind_probe(hr_binder *binder, int64_t index, const hr_sample **sample, hr_error *err)
{
    return binder->probe(binder, index, sample, err);
}

hr_status hr_bind_probe_epoch(hr_binder *binder, int64_t number, const hr_sample **sample,
                              hr_error *err)
{
    return binder->probe_epoch(binder, number, sample, err);
}

void hr_bind_probe_all(hr_binder *binder)
{
    binder->probes_all = true;
}

void hr_bind_classes(hr_binder *binder, hr_strings names)
{
    binder->classes = names;
}

void hr_bind_blame(hr_binder *binder, hr_error *err)
{
    hr_error_prefix(err, "%s", current(binder)->parser->name);
    binder->blame(binder, err);
}

bool hr_bind_earlier(const hr_binder *binder, int back, hr_earlier_step *step)
{
    if (back >= binder->step_count) return false;
    const hr_step *found = current(binder) - 1 - back;
    *step = (hr_earlier_step){found->parser, found->state, found->input, found->first_output,
                              found->output_count};
    return true;
}

void *hr_bind_producer(hr_binder *binder, int slot, const hr_parser **parser)
{
    if (!binder->settings->fuse || !binder->step_count) return NULL;
    const hr_step *step = current(binder) - 1;
    if (step->output_count != 1 || step->first_output != slot || step->emits) return NULL;
    *parser = step->parser;
    return step->state;
}

void hr_bind_absorb(hr_binder *binder)
{
    current(binder)[-1].absorbed = true;
}

hr_status hr_bind_defer(hr_binder *binder, hr_dtype dtype, int channels, bool planar, void **table,
                        hr_error *err)
{
    *table = NULL;
    if (!binder->may_defer || hr_item_size(dtype) == 1) return HR_OK;
    *table = hr_arena_calloc(&binder->arena, (size_t)channels * 256, hr_item_size(dtype));
    binder->expansion = (hr_expansion){NULL, dtype, channels, planar, *table};
    return *table ? HR_OK : hr_no_memory(err);
}

typedef struct wiring {
    const char *in;
    hr_strings out;
} wiring;

static const hr_option wiring_options[] = {
    {.name = "in", .type = HR_OPT_STRING, .offset = offsetof(wiring, in)},
    {.name = "out", .type = HR_OPT_STRINGS, .offset = offsetof(wiring, out)},
    {0},
};

static bool has_option(const hr_option *table, const char *name)
{
    for (; table && table->name; table++)
        if (strcmp(table->name, name) == 0) return true;
    return false;
}

/* Puts `in` and `out` in `wires`, unless the parser has its own, and the rest to the step. */
static hr_status apply_arguments(const hr_parser *parser, const hr_call *call, hr_arena *arena,
                                 void *state, wiring *wires, hr_error *err)
{
    size_t count = call->arguments.count;
    hr_argument *sorted = hr_arena_calloc(arena, 2 * count, sizeof *sorted);
    if (!sorted) return hr_no_memory(err);
    hr_call own = {call->name, {sorted, 0}, call->column};
    hr_call shared = {call->name, {sorted + count, 0}, call->column};
    for (size_t i = 0; i < count; i++) {
        const char *key = call->arguments.items[i].key;
        bool is_wire = key && has_option(wiring_options, key) && !has_option(parser->options, key);
        if (is_wire)
            sorted[count + shared.arguments.count++] = call->arguments.items[i];
        else
            sorted[own.arguments.count++] = call->arguments.items[i];
    }
    hr_status rc = hr_options_apply(wiring_options, &shared, arena, wires, err);
    return rc ? rc : hr_options_apply(parser->options, &own, arena, state, err);
}

hr_status hr_step_options_apply(const hr_parser *parser, const hr_call *call, hr_arena *arena,
                                void *state, hr_error *err)
{
    return apply_arguments(parser, call, arena, state, &(wiring){0}, err);
}

/* A field that only names the rows is taken by its name, but by no glob. */
static bool is_open_to(const hr_binder *binder, int slot, hr_strings names)
{
    if (!hr_bind_attribute(binder, slot, HR_NAMES_ROWS)) return true;
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], binder->fields[slot].name) == 0) return true;
    return false;
}

static hr_status resolve_names(hr_binder *binder, hr_strings *names, hr_error *err)
{
    const char **items = hr_arena_calloc(&binder->arena, (size_t)binder->live_count, sizeof *items);
    if (!items) return hr_no_memory(err);
    hr_strings known = {items, 0};
    for (int i = 0; i < binder->live_count; i++)
        if (is_open_to(binder, binder->live[i], *names))
            items[known.count++] = binder->fields[binder->live[i]].name;
    hr_status rc = hr_expand_globs(names, known, "field", &binder->arena, err);
    for (size_t i = 0; !rc && i < names->count; i++)
        rc = hr_binder_find(binder, names->items[i], &(int){0}, err);
    return rc;
}

static hr_status resolve_options(hr_binder *binder, const hr_step *step, hr_error *err)
{
    hr_status rc = HR_OK;
    for (const hr_option *option = step->parser->options; !rc && option && option->name; option++) {
        if (!(option->flags & HR_NAMES_FIELDS)) continue;
        hr_strings *names = (void *)((char *)step->state + option->offset);
        if (names->count) rc = resolve_names(binder, names, err);
    }
    return rc;
}

static hr_status bind_step(hr_binder *binder, hr_step *step, hr_error *err)
{
    binder->took_input = binder->probes_all = false;
    binder->insert_at = -1;
    if (binder->step_count && step[-1].parser->finish && !step->parser->finish)
        return hr_fail(err, HR_EINVAL, "must come before %s, which acts on whole batches",
                       step[-1].parser->name);
    hr_status rc = resolve_options(binder, step, err);
    if (!rc) rc = step->parser->bind(step->state, binder, err);
    if (rc) return rc;
    if (binder->in && !binder->took_input) return hr_fail(err, HR_EINVAL, "takes no in=");
    if (binder->out.count > (size_t)hr_step_own_outputs(step))
        return hr_fail(err, HR_EINVAL, "out= names %zu fields, but the step makes %d",
                       binder->out.count, hr_step_own_outputs(step));
    rc = hr_binder_check_followers(binder, err);
    if (rc) return rc;
    if (binder->expansion.table) binder->expansion.field = binder->fields[step->first_output].name;
    if (!binder->step_count || !step[-1].absorbed || !step[-1].output_count) return HR_OK;
    step->random |= step[-1].random;
    step->label = hr_arena_printf(&binder->arena, "%s+%s", step[-1].label, step->label);
    return step->label ? HR_OK : hr_no_memory(err);
}

hr_status hr_binder_add_step(hr_binder *binder, const hr_parser *parser, const hr_call *call,
                             hr_error *err)
{
    hr_step *step = current(binder);
    *step = (hr_step){
        .parser = parser, .label = parser->name, .input = -1, .first_output = binder->slot_count};
    if (binder->step_count) step->number = step[-1].number + !step[-1].uncounted;
    step->state = hr_arena_calloc(&binder->arena, 1, parser->state_size);
    if (!step->state) return hr_no_memory(err);
    wiring wires = {0};
    hr_status rc = apply_arguments(parser, call, &binder->arena, step->state, &wires, err);
    if (rc) return rc;
    binder->in = wires.in;
    binder->out = wires.out;
    rc = bind_step(binder, step, err);
    if (rc == HR_EINVAL) hr_error_prefix(err, "column %d: %s", call->column, parser->name);
    if (!rc) binder->step_count++;
    return rc;
}
