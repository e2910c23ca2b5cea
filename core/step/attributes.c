#include "core/step/attributes.h"

#include "core/step/binder.h"
#include "core/step/text.h"

/* The newest first. Links never change, so slots may share a tail. */
struct hr_attribute_list {
    hr_attribute attribute;
    const hr_attribute_list *next;
};

hr_status hr_bind_set_attribute(hr_binder *binder, int slot, hr_attribute attribute, hr_error *err)
{
    hr_attribute_list *link = hr_arena_alloc(&binder->arena, sizeof *link);
    const char *name = hr_arena_strdup(&binder->arena, attribute.name);
    const char *text = attribute.text ? hr_arena_strdup(&binder->arena, attribute.text) : NULL;
    if (!link || !name || (attribute.text && !text)) return hr_no_memory(err);
    attribute.name = name;
    attribute.text = text;
    *link = (hr_attribute_list){attribute, binder->attributes[slot]};
    binder->attributes[slot] = link;
    return HR_OK;
}

const hr_attribute *hr_bind_attribute(const hr_binder *binder, int slot, const char *name)
{
    for (const hr_attribute_list *link = binder->attributes[slot]; link; link = link->next)
        if (strcmp(link->attribute.name, name) == 0) return &link->attribute;
    return NULL;
}

const hr_attribute *hr_bind_attribute_at(const hr_binder *binder, int slot, int number)
{
    const hr_attribute_list *link = binder->attributes[slot];
    for (; link && number; number--) link = link->next;
    return link ? &link->attribute : NULL;
}

hr_status hr_bind_output_like(hr_binder *binder, int input, const hr_field *field, int *slot,
                              hr_error *err)
{
    hr_status rc = hr_bind_output(binder, field, slot, err);
    if (rc) return rc;
    binder->attributes[*slot] = binder->attributes[input];
    binder->lineage[*slot].columns = binder->lineage[input].columns;
    return hr_field_holds_strings(field) ? HR_OK : hr_bind_set_text(binder, *slot, false, err);
}
