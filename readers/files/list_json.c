#include "readers/files/list_json.h"

/* False after the last line that is not blank. */
static bool next_line(hr_list_rows *rows, hr_bytes *line)
{
    for (*line = (hr_bytes){0}; !line->size && rows->text.size; rows->line++) {
        const uint8_t *feed = memchr(rows->text.data, '\n', rows->text.size);
        size_t size = feed ? (size_t)(feed + 1 - rows->text.data) : rows->text.size;
        *line = hr_trim((hr_bytes){rows->text.data, size});
        rows->text = (hr_bytes){rows->text.data + size, rows->text.size - size};
    }
    return line->size > 0;
}

/* A member's value follows its key. */
static const hr_json_token *next_key(const hr_json_token *key)
{
    return key + 1 + key[1].extent;
}

static const hr_json_token *member(const hr_json_token *object, const char *name)
{
    for (const hr_json_token *key = object + 1; key < object + object->extent; key = next_key(key))
        if (hr_bytes_equal(key->text, hr_text_bytes(name))) return key + 1;
    return NULL;
}

static hr_status check_key(const hr_list_layout *layout, const hr_json_token *object,
                           const char *name, hr_error *err)
{
    if (member(object, name)) return HR_OK;
    hr_error_set(err, HR_EINVAL, "%s: has no key '%s'; its first row has", layout->list, name);
    for (const hr_json_token *key = object + 1; key < object + object->extent; key = next_key(key))
        hr_error_append(err, " %s", hr_quote(key->text.data, key->text.size).text);
    hr_error_append(err, "; a chain such as json | read_file(in=KEY) takes any key");
    return HR_EINVAL;
}

static hr_status choose_keys(hr_json_list *list, const hr_list_layout *layout,
                             const hr_json_token *object, hr_arena *arena, hr_error *err)
{
    for (const hr_json_token *key = object + 1; key < object + object->extent;
         key = next_key(key)) {
        const char *name = hr_arena_strndup(arena, (const char *)key->text.data, key->text.size);
        if (!name) return hr_no_memory(err);
        if (!list->path && key[1].kind == HR_JSON_STRING &&
            hr_is_media_name(layout->rows.media, key[1].text))
            list->path = name;
        if (!list->label && hr_choice_index(HR_LABEL_TITLES, name) >= 0) list->label = name;
    }
    if (!list->path) list->path = "file_name";
    if (list->label && strcmp(list->label, "none") == 0) list->label = NULL;
    hr_status rc = check_key(layout, object, list->path, err);
    return rc || !list->label ? rc : check_key(layout, object, list->label, err);
}

hr_status hr_json_list_start(hr_json_list *list, const hr_list_options *options,
                             hr_list_layout *layout, hr_arena *arena, hr_error *err)
{
    hr_list_rows rows = layout->rows;
    hr_bytes line;
    if (!next_line(&rows, &line) || line.data[0] != '{') return HR_OK;
    const hr_json_token *object;
    hr_status rc = hr_json_read(&list->tape, line, &object, NULL);
    if (rc) return rc == HR_ENOMEM ? hr_no_memory(err) : HR_OK;
    list->path = options->path;
    list->label = options->label;
    rc = choose_keys(list, layout, object, arena, err);
    layout->path = 0;
    layout->label = list->label ? 1 : HR_NO_COLUMN;
    layout->cells = list->label ? 2 : 1;
    layout->rows.separator = '\n'; /* no space in a path parts a label from it */
    return rc;
}

static hr_status add_cell(const hr_json_token *object, const char *name, hr_list_row *row,
                          hr_error *err)
{
    const hr_json_token *value = member(object, name);
    if (value && value->kind >= HR_JSON_ARRAY)
        return hr_fail(err, HR_EDATA,
                       "'%s' holds several values, but a list takes one; a chain such as "
                       "json | read_file(in=KEY) takes any",
                       name);
    row->cells[row->count++] = value && value->kind != HR_JSON_NULL ? value->text : (hr_bytes){0};
    return HR_OK;
}

hr_status hr_json_list_next(hr_json_list *list, hr_list_rows *rows, hr_list_row *row, hr_error *err)
{
    hr_bytes line;
    if (!next_line(rows, &line)) return HR_END;
    row->line = rows->line;
    row->count = 0;
    const hr_json_token *object;
    hr_status rc = hr_json_read(&list->tape, line, &object, err);
    if (rc) return rc;
    if (object->kind != HR_JSON_OBJECT) return hr_fail(err, HR_EDATA, "the row is no JSON object");
    rc = add_cell(object, list->path, row, err);
    return rc || !list->label ? rc : add_cell(object, list->label, row, err);
}
