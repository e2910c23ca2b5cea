#include "core/options/catalog.h"

#include "core/base/buf.h"

struct hr_catalog {
    hr_arena arena;
    hr_buf entries;
};

hr_catalog *hr_catalog_create(void)
{
    return hr_calloc(1, sizeof(hr_catalog));
}

const char *hr_catalog_keep(hr_catalog *catalog, const char *text)
{
    return hr_arena_strdup(&catalog->arena, text);
}

hr_status hr_catalog_add(hr_catalog *catalog, const char *kind, const char *name, const char *help,
                         const hr_option *options, hr_error *err)
{
    size_t count = 0;
    while (options && options[count].name) count++;
    hr_catalog_option *items = hr_arena_calloc(&catalog->arena, count, sizeof *items);
    const hr_catalog_option **list = hr_arena_calloc(&catalog->arena, count + 1, sizeof *list);
    if (!items || !list) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        const hr_option *option = &options[i];
        items[i] = (hr_catalog_option){
            .name = option->name,
            .type = hr_option_type_name(option),
            .default_value = option->def,
            .help = option->help,
            .required = (option->flags & HR_REQUIRED) != 0,
            .positional = (option->flags & (HR_POSITIONAL | HR_VARIADIC)) != 0,
            .other_names = option->other_names,
        };
        list[i] = &items[i];
    }
    hr_catalog_entry entry = {kind, name, help, list};
    return hr_buf_append(&catalog->entries, &entry, sizeof entry) ? HR_OK : hr_no_memory(err);
}

const hr_catalog_entry *hr_catalog_entry_at(const hr_catalog *catalog, size_t index)
{
    if (index >= HR_BUF_COUNT(catalog->entries, hr_catalog_entry)) return NULL;
    return &HR_BUF_ITEMS(catalog->entries, hr_catalog_entry)[index];
}

void hr_catalog_close(hr_catalog *catalog)
{
    if (!catalog) return;
    hr_arena_free(&catalog->arena);
    hr_buf_free(&catalog->entries);
    hr_free(catalog);
}
