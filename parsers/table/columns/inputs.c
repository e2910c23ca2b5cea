#include "parsers/table/columns/inputs.h"

#include "parsers/tensor/transform.h"

static int find(const hr_binder *binder, const char *name)
{
    int index = 0;
    while (strcmp(hr_bind_field(binder, hr_bind_slot_at(binder, index))->name, name) != 0) index++;
    return hr_bind_slot_at(binder, index);
}

static bool is_kept(const hr_binder *binder, int slot, hr_strings keep)
{
    const char *name = hr_bind_field(binder, slot)->name;
    if (hr_bind_attribute(binder, slot, HR_NAMES_ROWS)) return true;
    return keep.items ? hr_is_listed(keep, name) : strcmp(name, "label") == 0;
}

hr_status hr_choose_inputs(hr_binder *binder, hr_field_choice choice,
                           bool (*fits)(const hr_field *), const char *wanted, hr_slots *slots,
                           hr_error *err)
{
    if (choice.in.count && choice.keep.count)
        return hr_fail(err, HR_EINVAL, "name either the fields to change or those to keep");
    size_t most = choice.in.count;
    while (!choice.in.count && hr_bind_slot_at(binder, (int)most) >= 0) most++;
    int *items = hr_arena_calloc(hr_bind_arena(binder), most, sizeof *items);
    if (!items) return hr_no_memory(err);
    *slots = (hr_slots){items, 0};
    for (size_t i = 0; i < most; i++) {
        /* The binder has checked the names. */
        int slot =
            choice.in.count ? find(binder, choice.in.items[i]) : hr_bind_slot_at(binder, (int)i);
        const hr_field *field = hr_bind_field(binder, slot);
        if (choice.in.count && hr_is_listed((hr_strings){choice.in.items, i}, field->name))
            return hr_fail(err, HR_EINVAL, "in= names '%s' twice", field->name);
        bool is_fit = !fits || fits(field);
        if (choice.in.count && !is_fit)
            return hr_fail(err, HR_EINVAL, "needs %s, but its input is %s", wanted,
                           hr_field_text(field).text);
        if (choice.in.count || (is_fit && !is_kept(binder, slot, choice.keep)))
            items[slots->count++] = slot;
    }
    return HR_OK;
}

hr_status hr_check_per_column(const char *name, size_t given, size_t columns, hr_error *err)
{
    if (given == 1 || given == columns) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "%s has %zu numbers for %zu column%s; give one for all or one for each, or "
                   "choose the fields with in=",
                   name, given, columns, columns == 1 ? "" : "s");
}
