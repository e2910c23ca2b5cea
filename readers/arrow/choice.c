#include "readers/arrow/choice.h"

#include "core/base/suggest.h"
#include "core/options/globs.h"
#include "core/step/binder.h"

/* A struct's name stands for all its members. */
static bool is_named(const char *column, const char *name)
{
    size_t length = strlen(name);
    return strncmp(column, name, length) == 0 && (!column[length] || column[length] == '.');
}

static bool is_among(const char *column, hr_strings names)
{
    for (size_t i = 0; i < names.count; i++)
        if (is_named(column, names.items[i])) return true;
    return false;
}

hr_status hr_arrow_check_names(const hr_buf *columns, hr_strings names, hr_error *err)
{
    const hr_arrow_column *all = HR_BUF_ITEMS(*columns, hr_arrow_column);
    size_t count = HR_BUF_COUNT(*columns, hr_arrow_column);
    for (size_t i = 0; i < names.count; i++) {
        size_t c = 0;
        while (c < count && !is_named(all[c].field.name, names.items[i])) c++;
        if (c < count) continue;
        hr_suggestion nearest = {.given = names.items[i]};
        for (c = 0; c < count; c++) hr_suggest(&nearest, all[c].field.name);
        hr_error_set(err, HR_EINVAL, "there is no column '%s'", names.items[i]);
        hr_error_suggest(err, &nearest);
        for (c = 0; c < count; c++)
            hr_error_append(err, "%s%s", c ? ", " : "; the columns are: ", all[c].field.name);
        return HR_EINVAL;
    }
    return HR_OK;
}

static bool is_struct(const hr_buf *columns, const char *name)
{
    for (size_t c = 0; c < HR_BUF_COUNT(*columns, hr_arrow_column); c++) {
        const char *column = HR_BUF_ITEMS(*columns, hr_arrow_column)[c].field.name;
        if (is_named(column, name) && column[strlen(name)]) return true;
    }
    return false;
}

hr_status hr_arrow_expand_globs(const hr_buf *columns, hr_strings *names, hr_arena *arena,
                                hr_error *err)
{
    size_t count = HR_BUF_COUNT(*columns, hr_arrow_column), known = 0;
    if (!names->count) return HR_OK;
    const char **items = hr_arena_calloc(arena, count + names->count, sizeof *items);
    if (!items) return hr_no_memory(err);
    for (size_t c = 0; c < count; c++) {
        items[known] =
            hr_arena_strdup(arena, HR_BUF_ITEMS(*columns, hr_arrow_column)[c].field.name);
        if (!items[known++]) return hr_no_memory(err);
    }
    /* A struct's name is no glob either. */
    for (size_t i = 0; i < names->count; i++)
        if (is_struct(columns, names->items[i])) items[known++] = names->items[i];
    return hr_expand_globs(names, (hr_strings){items, known}, "column", arena, err);
}

const hr_arrow_column *hr_arrow_find(const hr_buf *columns, const char *name)
{
    const hr_arrow_column *all = HR_BUF_ITEMS(*columns, hr_arrow_column);
    for (size_t c = 0; c < HR_BUF_COUNT(*columns, hr_arrow_column); c++)
        if (strcmp(all[c].field.name, name) == 0) return &all[c];
    return NULL;
}

static hr_status add_chosen(const hr_arrow_column *column, hr_buf *chosen, hr_error *err)
{
    const char *name = column->field.name;
    if (column->problem)
        return hr_fail(err, HR_EINVAL,
                       "column '%s' is %s; cast it, or leave it out with "
                       "format=\"arrow(drop='%s')\"",
                       name, column->problem, name);
    if (HR_BUF_COUNT(*chosen, hr_arrow_column) == HR_MAX_SLOTS)
        return hr_fail(err, HR_EINVAL, "there are more than %d columns", HR_MAX_SLOTS);
    if (hr_arrow_find(chosen, name))
        return hr_fail(err, HR_EINVAL, "column '%s' occurs twice", name);
    return hr_buf_append(chosen, column, sizeof *column) ? HR_OK : hr_no_memory(err);
}

hr_status hr_arrow_choose(hr_buf *columns, hr_strings wanted, hr_strings drop, hr_error *err)
{
    const hr_arrow_column *all = HR_BUF_ITEMS(*columns, hr_arrow_column);
    hr_buf chosen = {0};
    hr_status rc = hr_arrow_check_names(columns, wanted, err);
    for (size_t i = 0; !rc && i < HR_MAX(wanted.count, 1); i++)
        for (size_t c = 0; !rc && c < HR_BUF_COUNT(*columns, hr_arrow_column); c++)
            if ((!wanted.count || is_named(all[c].field.name, wanted.items[i])) &&
                !is_among(all[c].field.name, drop))
                rc = add_chosen(&all[c], &chosen, err);
    hr_buf_free(columns);
    *columns = chosen;
    return rc;
}
