#include "pipeline/lookup/collect.h"

#include "pipeline/chain/sample_runner.h"
#include "pipeline/lookup/lone_batch.h"

typedef struct field_pass {
    const hr_chain *chain;
    int slot;                  /* -1 for the keys */
    bool wanted[HR_MAX_SLOTS]; /* that slot, and all that it is made from */
    hr_cursor cursor;
    hr_sample_runner *runner;
    hr_block *spare;           /* for the bytes of a block that was recalled */
    int64_t file, row_in_file; /* of the next record */
} field_pass;

/* ---- Which slot, and which steps ---- */

/* Whether the slot gets its value, whole, while a record is parsed. */
static bool is_filled(const hr_chain *chain, int slot)
{
    const hr_binder *binder = &chain->binder;
    const hr_source *source = chain->request.source;
    if (slot < source->field_count) {
        for (int i = 0; i < binder->live_count; i++)
            if (binder->live[i] == slot) return true;
        return binder->is_read[slot] || !source->running || !source->ops->choose_fields;
    }
    for (int i = 0; i < binder->step_count; i++) {
        const hr_step *step = &binder->steps[i];
        if (slot >= step->first_output + step->output_count) continue;
        bool is_deferred = binder->expansion.table && i + 1 == binder->step_count;
        return step->parser->parse && !step->absorbed && !is_deferred;
    }
    return true;
}

/* Sets `wanted`. False unless each record has one value in the slot, the same in every epoch. */
static bool trace(const hr_chain *chain, int slot, bool *wanted)
{
    const hr_binder *binder = &chain->binder;
    memset(wanted, 0, (size_t)binder->slot_count * sizeof *wanted);
    wanted[slot] = true;
    for (int i = binder->step_count; i--;) {
        const hr_step *step = &binder->steps[i];
        if (!hr_step_makes_any(step, wanted)) continue;
        if (step->random || step->emits) return false;
        hr_step_mark_inputs(step, wanted);
    }
    return is_filled(chain, slot) &&
           hr_column_type_of(&binder->fields[slot], binder->fills[slot]).kind != HR_COLUMN_LOOSE;
}

static bool is_one_number(const hr_field *field)
{
    size_t bytes;
    return hr_field_is_fixed(field, &bytes) && bytes == hr_item_size(field->dtype);
}

/* A step that changes a field gives it a new slot. This takes the last one that is one number, so
 * that a label is its class before `one_hot` and after `class_id`; else the last. */
static hr_status choose_slot(field_pass *pass, const char *name, hr_error *err)
{
    const hr_binder *binder = &pass->chain->binder;
    for (int slot = binder->slot_count; slot--;) {
        const hr_field *field = &binder->fields[slot];
        if (strcmp(field->name, name) != 0 || !trace(pass->chain, slot, pass->wanted)) continue;
        if (is_one_number(field)) {
            pass->slot = slot;
            break;
        }
        if (pass->slot < 0) pass->slot = slot;
    }
    if (pass->slot >= 0) {
        trace(pass->chain, pass->slot, pass->wanted);
        return HR_OK;
    }
    int slot;
    if (hr_binder_find(binder, name, &slot, err)) {
        hr_error_append(err, "; a step such as rename or csv(label=) makes one");
        return HR_EINVAL;
    }
    return hr_fail(err, HR_EINVAL,
                   "a record has no one value of '%s': it is random, differs in shape, or comes "
                   "from a step that makes several samples",
                   name);
}

static void narrow_runner(field_pass *pass)
{
    hr_sample_runner *runner = pass->runner;
    int *kept = runner->active;
    for (const int *index = runner->active; *index >= 0; index++)
        if (hr_step_makes_any(&pass->chain->binder.steps[*index], pass->wanted)) *kept++ = *index;
    *kept = -1;
    runner->recall_at = -1;
    runner->finish = hr_sample_runner_mark;
    runner->sample.wanted = pass->wanted;
}

/* ---- Rows ---- */

static bool add_missing(hr_rows *rows)
{
    const hr_column_type *type = rows->layout->types;
    hr_column *column = rows->columns;
    if (type->kind == HR_COLUMN_RAGGED) {
        hr_buf *lod = column->lod;
        int64_t end = HR_BUF_ITEMS(*lod, int64_t)[rows->count];
        return hr_buf_append(lod, &end, sizeof end);
    }
    void *row = hr_buf_extend(&column->values.rows, type->bytes);
    if (row) memset(row, type->field.dtype == HR_BOOL ? 0 : UINT8_MAX, type->bytes);
    return row != NULL;
}

static hr_status add_value(field_pass *pass, const hr_record *record, hr_rows *rows, hr_error *err)
{
    hr_sample_runner *runner = pass->runner;
    hr_status rc = hr_sample_runner_parse(runner, record, 0, err);
    if (rc && (rc != HR_EDATA || !pass->chain->request.skips)) return rc;
    const hr_value *value = &runner->sample.values[pass->slot];
    bool added = !rc && runner->emitted ? hr_column_add(rows->columns, rows->layout->types, value)
                                        : add_missing(rows);
    return added ? HR_OK : hr_no_memory(err);
}

/* A key has the record's number in its file, which a source knows only once it is counted. */
static void number_in_file(field_pass *pass)
{
    hr_block *block = pass->cursor.block;
    if (!block || pass->cursor.source->first_index) return;
    if (block->file != pass->file) pass->row_in_file = 0;
    pass->file = block->file;
    if (block->first_in_file < 0) block->first_in_file = pass->row_in_file;
    pass->row_in_file++;
}

static hr_status add_key(field_pass *pass, const hr_record *record, hr_rows *rows, hr_error *err)
{
    hr_source *source = pass->cursor.source;
    hr_location location;
    number_in_file(pass);
    source->ops->locate(source, record, true, &location);
    size_t size = strlen(location.text);
    hr_value key = {.data = location.text, .size = size, .shape = {(int64_t)size}};
    return hr_column_add(rows->columns, rows->layout->types, &key) ? HR_OK : hr_no_memory(err);
}

static hr_status add_all(void *data, hr_rows *rows, hr_error *err)
{
    field_pass *pass = data;
    for (;; rows->count++) {
        hr_record next;
        const hr_record *record = &next;
        hr_status rc = hr_cursor_next(&pass->cursor, &next, err);
        if (rc) return rc == HR_END ? HR_OK : rc;
        if (next.block && next.block->unloaded)
            rc = hr_source_load_record(pass->cursor.source, &record, pass->spare, err);
        if (!rc) rc = (pass->slot < 0 ? add_key : add_value)(pass, record, rows, err);
        if (rc) return rc;
    }
}

hr_status hr_collect_field(const hr_chain *chain, const char *name, hr_batch **batch, hr_error *err)
{
    hr_source *source = chain->request.source;
    field_pass pass = {.chain = chain, .slot = -1, .cursor.source = source};
    *batch = NULL;
    hr_status rc = hr_check_readable_again(source, err);
    if (!rc && strcmp(name, "_key") != 0) rc = choose_slot(&pass, name, err);
    if (rc) return rc;
    /* A key may come from any of a record's bytes. */
    if (pass.slot >= 0) pass.cursor.wanted = pass.wanted;
    pass.runner = hr_sample_runner_create(chain);
    pass.spare = hr_block_create();
    if (pass.runner && pass.spare) {
        narrow_runner(&pass);
        hr_field field = pass.slot < 0 ? hr_bytes_field(name) : chain->binder.fields[pass.slot];
        hr_column_type type = hr_column_type_of(&field, NULL);
        rc = hr_lone_batch_make(&(hr_layout){&type, 1}, add_all, &pass, batch, err);
    } else {
        rc = hr_no_memory(err);
    }
    hr_cursor_close(&pass.cursor);
    hr_block_release(pass.spare);
    hr_sample_runner_free(pass.runner);
    return rc;
}
