#include "pipeline/plan/packing.h"

#include "core/base/number.h"
#include "core/step/labels.h"
#include "parsers/tensor/convert.h"

static bool is_packable(const hr_column_type *type)
{
    return type->field.lod_levels == 1 && !type->padded && type->field.rank < HR_MAX_RANK;
}

static hr_status check_only_field(const hr_chain *chain, hr_error *err)
{
    const hr_layout *layout = &chain->layout;
    int fields = layout->count - (chain->valid_slot >= 0);
    if (fields > 1)
        return hr_fail(
            err, HR_EINVAL,
            "pack_length needs samples of one field, not %d; select(NAME) keeps one, "
            "and pack=cut packs all, as does pack=whole, which keeps each chat in one row",
            fields);
    if (!is_packable(layout->types))
        return hr_fail(err, HR_EINVAL, "pack_length needs an unpadded sequence, not %s",
                       hr_field_text(&layout->types->field).text);
    return HR_OK;
}

/* Such a step takes a row of its fields for a sample. */
static hr_status refuse_batch_steps(const hr_binder *binder, hr_error *err)
{
    for (const hr_step *step = binder->steps; step < binder->steps + binder->step_count; step++)
        if (step->parser->finish)
            return hr_fail(err, HR_EINVAL,
                           "pack does not go with %s, which needs one sample in each row",
                           step->parser->name);
    return HR_OK;
}

static hr_status find_sequences(hr_chain *chain, hr_error *err)
{
    chain->sequences = hr_arena_calloc(&chain->binder.arena, (size_t)chain->layout.count,
                                       sizeof *chain->sequences);
    if (!chain->sequences) return hr_no_memory(err);
    for (int c = 0; c < chain->layout.count; c++) {
        const hr_column_type *type = &chain->layout.types[c];
        if (hr_choice_index("_segments|_positions|_cu_seqlens", type->field.name) >= 0)
            return hr_fail(err, HR_EINVAL, "pack adds the field '%s', so rename the sample's own",
                           type->field.name);
        if (type->field.lod_levels && !is_packable(type))
            return hr_fail(err, HR_EINVAL,
                           "pack needs unpadded sequences of one level, not %s; select(...) keeps "
                           "only some fields",
                           hr_field_text(&type->field).text);
        if (type->padding.padder)
            return hr_fail(err, HR_EINVAL,
                           "pack cannot carry '%s', which is padded only once its batch is known; "
                           "give it a fixed size instead, or leave it out with select(...)",
                           type->field.name);
        if (type->field.lod_levels && chain->binder.live[c] != chain->key_slot)
            chain->sequences[chain->sequence_count++] = c;
    }
    if (chain->sequence_count) return HR_OK;
    return hr_fail(err, HR_EINVAL, "pack needs a ragged field, and the samples have none");
}

/* The text that `pad_values` has for the sample's ragged field number `i`, or NULL. */
static const char *given_value(const char *const *items, int i, const char *name)
{
    const char *found = NULL;
    for (int at = 0; items && items[at]; at++) {
        const char *sign = strrchr(items[at], '=');
        size_t length = sign ? (size_t)(sign - items[at]) : 0;
        if (!sign && at == i) found = items[at];
        if (sign && strlen(name) == length && memcmp(items[at], name, length) == 0)
            found = sign + 1;
    }
    return found;
}

/* Each item must be the one that some field takes. */
static hr_status check_items(const char *const *items, const hr_chain *chain, hr_error *err)
{
    for (const char *const *item = items; items && *item; item++) {
        const char *sign = strrchr(*item, '='), *value = sign ? sign + 1 : *item;
        bool is_taken = false;
        for (int i = 0; i < chain->sequence_count; i++)
            is_taken |=
                given_value(items, i, chain->layout.types[chain->sequences[i]].field.name) == value;
        if (is_taken) continue;
        hr_error_set(err, HR_EINVAL, "%s is for no field, or for one that has a value already",
                     hr_quote(*item, strlen(*item)).text);
        for (int i = 0; i < chain->sequence_count; i++)
            hr_error_append(err, "%s%s", i ? ", " : "; the ragged fields are: ",
                            chain->layout.types[chain->sequences[i]].field.name);
        return HR_EINVAL;
    }
    return HR_OK;
}

/* `text` is NULL for the default. Adds to `*hash` unless the value is the default. */
static hr_status choose_padding(const hr_field *field, const char *text, hr_packed_column *column,
                                uint64_t *hash, hr_error *err)
{
    double usual = column->pads_starts ? HR_IGNORED_LABEL : 0, value = usual;
    if (text && !hr_parse_double(text, strlen(text), &value))
        return hr_fail(err, HR_EINVAL, "%s is no number", hr_quote(text, strlen(text)).text);
    uint8_t *element = column->padding.element;
    if (!hr_store_fitting_number(field->dtype, value, element))
        return hr_fail(err, HR_EINVAL, "%.15g does not fit %s; cast(int64, in=%s) widens it", value,
                       hr_field_text(field).text, field->name);
    /* Frozen: saved states depend on this hash. */
    if (value != usual)
        *hash = hr_key(hr_key(*hash, (uint64_t)column->from), hr_load_le64(element)) | 1;
    return HR_OK;
}

/* `_key` is left out, since a batch holds texts only by row. */
static hr_status list_columns(const char *const *pad_values, const hr_chain *chain,
                              hr_packed_column *columns, hr_batching *batching, hr_error *err)
{
    hr_status rc = check_items(pad_values, chain, err);
    for (int c = 0, ragged = 0; !rc && c < chain->layout.count; c++) {
        const hr_field *field = &chain->layout.types[c].field;
        int slot = chain->binder.live[c];
        if (slot == chain->key_slot || slot == chain->valid_slot) continue;
        hr_packed_column *column = &columns[batching->packed_count++];
        column->from = c;
        column->pads_starts = field->lod_levels && hr_bind_is_labels(&chain->binder, slot);
        if (field->lod_levels)
            rc = choose_padding(field, given_value(pad_values, ragged++, field->name), column,
                                &batching->pad_values, err);
    }
    if (rc) hr_error_prefix(err, "pad_values");
    return rc;
}

static hr_status add_counters(hr_binder *binder, hr_batching *batching, hr_error *err)
{
    hr_packing_counters *counters = &batching->counters;
    hr_status rc = hr_bind_counter(binder, "packed_elements", &counters->elements, err);
    if (!rc) rc = hr_bind_counter(binder, "packed_padding", &counters->padding, err);
    if (!rc && batching->pack == HR_PACK_WHOLE)
        rc = hr_bind_counter(binder, "overlong_documents", &counters->overlong, err);
    return rc;
}

hr_status hr_plan_packing(const hr_resolved_options *options, hr_chain *chain,
                          hr_batching *batching, hr_error *err)
{
    const hr_reader_options *values = &options->values;
    hr_packed_column *columns =
        hr_arena_calloc(&chain->binder.arena, (size_t)chain->layout.count, sizeof *columns);
    if (!columns) return hr_no_memory(err);
    batching->pack_length = values->pack_length;
    batching->pack = options->pack;
    batching->packed = columns;
    if (!options->pack) {
        batching->packed_count = 1;
        return check_only_field(chain, err);
    }
    /* These are the options of one rank, and a batch joins those of all. */
    if (values->batch_size * options->ranks_per_process * values->pack_length > INT32_MAX)
        return hr_fail(err, HR_EINVAL,
                       "batch_size times pack_length must be at most %d, for _cu_seqlens",
                       INT32_MAX);
    hr_status rc = refuse_batch_steps(&chain->binder, err);
    if (!rc) rc = find_sequences(chain, err);
    if (rc) return rc;
    batching->measured_column = chain->sequences[0];
    batching->padding_notes = options->settings->notes;
    /* As a rank's other batches are. */
    if (values->world_size && batching->last_batch == HR_LAST_KEEP)
        batching->last_batch = HR_LAST_PAD;
    if (options->overlong == HR_OVERLONG_FAIL) chain->longest = values->pack_length;
    if (options->pack == HR_PACK_WHOLE) {
        batching->pack_window = values->pack_window;
        batching->overlong = options->overlong;
        batching->overlong_notes = values->pack_overlong ? NULL : options->settings->notes;
    }
    rc = list_columns(values->pad_values, chain, columns, batching, err);
    return rc ? rc : add_counters(&chain->binder, batching, err);
}
