/* `select` and `rename`, which do all their work while the chain is compiled. */
#include "parsers/tensor/transform.h"

typedef struct naming {
    hr_strings names;
    hr_arguments pairs;
} naming;

static hr_status bind_select(void *state, hr_binder *binder, hr_error *err)
{
    const naming *step = state;
    if (!step->names.count) return hr_fail(err, HR_EINVAL, "name at least one field");
    for (int index = 0; hr_bind_slot_at(binder, index) >= 0;) {
        int slot = hr_bind_slot_at(binder, index);
        if (hr_is_listed(step->names, hr_bind_field(binder, slot)->name))
            index++;
        else
            hr_bind_remove(binder, slot);
    }
    return HR_OK;
}

static hr_status rename_one(hr_binder *binder, const char *from, const char *to, hr_error *err)
{
    if (!to) return hr_fail(err, HR_EINVAL, "the new name of '%s' cannot be a list", from);
    int slot;
    hr_status status = hr_bind_find(binder, from, &slot, err);
    return status ? status : hr_bind_rename(binder, slot, to, err);
}

static hr_status bind_rename(void *state, hr_binder *binder, hr_error *err)
{
    const naming *step = state;
    if (step->names.count % 2 || !(step->names.count + step->pairs.count))
        return hr_fail(err, HR_EINVAL, "write rename(old, new) or rename(old=new)");
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < step->names.count; i += 2)
        status = rename_one(binder, step->names.items[i], step->names.items[i + 1], err);
    for (size_t i = 0; !status && i < step->pairs.count; i++)
        status = rename_one(binder, step->pairs.items[i].key, step->pairs.items[i].value.text, err);
    return status;
}

static const hr_option select_options[] = {
    {.name = "names",
     .help = "The fields to keep, as names or globs",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(naming, names),
     .flags = HR_POSITIONAL | HR_REQUIRED | HR_VARIADIC | HR_NAMES_FIELDS},
    {0},
};

const hr_parser hr_parser_select = {
    .name = "select",
    .help = "Removes all fields but the ones named",
    .options = select_options,
    .state_size = sizeof(naming),
    .bind = bind_select,
};

static const hr_option rename_options[] = {
    {.name = "names",
     .help = "Pairs of an old and a new name",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(naming, names),
     .flags = HR_POSITIONAL | HR_VARIADIC},
    {.name = "OLD",
     .help = "The new name of the field OLD",
     .type = HR_OPT_REST,
     .offset = offsetof(naming, pairs)},
    {0},
};

const hr_parser hr_parser_rename = {
    .name = "rename",
    .help = "Gives fields new names, one after the other",
    .options = rename_options,
    .state_size = sizeof(naming),
    .bind = bind_rename,
};
