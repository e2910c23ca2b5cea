#include "parsers/chat/table_row.h"

#include "parsers/tensor/convert.h"

#include <math.h>

/* What follows "column." in a field's name; "" for the column itself, and NULL for another. */
static const char *path_within(const char *field, const char *column)
{
    size_t size = strlen(column);
    if (strncmp(field, column, size) != 0) return NULL;
    return !field[size] ? "" : field[size] == '.' ? field + size + 1 : NULL;
}

static hr_bytes first_key(const char *path)
{
    return (hr_bytes){(const uint8_t *)path, strcspn(path, ".")};
}

/* One level is a string, two a list of strings, and three a list of such lists. */
static bool is_text(const hr_field *field, int levels)
{
    return field->dtype == HR_UINT8 && field->rank == 1 && field->lod_levels == levels;
}

static bool has_column(const hr_binder *binder, const char *name)
{
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++)
        if (path_within(hr_bind_field(binder, slot)->name, name)) return true;
    return false;
}

/* Room for a slot of each of the sample's fields. */
static int *slot_room(hr_binder *binder)
{
    int count = 0;
    while (hr_bind_slot_at(binder, count) >= 0) count++;
    return hr_arena_calloc(hr_bind_arena(binder), (size_t)count, sizeof(int));
}

/* Where the column keeps a field at that path, or NULL if it has no use for it. */
static int *place_for(hr_chat_column *column, const char *path, const hr_field *field)
{
    if (!*path) return is_text(field, 1) ? &column->text : NULL;
    hr_bytes key = first_key(path);
    const char *rest = path + key.size;
    bool is_number = !*rest && field->lod_levels == 1 && field->rank == 1;
    switch (hr_message_key_of(key)) {
    case HR_KEY_ROLE: return !*rest && is_text(field, 2) ? &column->role : NULL;
    case HR_KEY_WEIGHT: return is_number ? &column->weight : NULL;
    case HR_KEY_MASKED: return is_number ? &column->masked : NULL;
    case HR_KEY_LEARNT: return is_number ? &column->learnt : NULL;
    case HR_KEY_CONTENT:
        if (!*rest && is_text(field, 2)) return &column->content;
        if (!is_text(field, 3)) return NULL;
        if (!*rest || strcmp(rest, ".text") == 0) return &column->content;
        return strcmp(rest, ".type") == 0 ? &column->part_type : NULL;
    default: return NULL;
    }
}

/* Beside their type and text, parts have members only if they are media or tool calls. */
static bool is_unrendered(const char *path, const hr_field *field)
{
    hr_message_key key = hr_message_key_of(first_key(path));
    return field->dtype == HR_UINT8 && (key == HR_KEY_UNRENDERED || key == HR_KEY_CONTENT);
}

/* With `keeps`, the fields stay for a step that reads another column of the same rows. */
static hr_status bind_column(hr_chat_column *column, const char *name, bool keeps,
                             hr_binder *binder, hr_error *err)
{
    int *unrendered = slot_room(binder);
    if (!unrendered) return hr_no_memory(err);
    *column = (hr_chat_column){name, -1, -1, -1, -1, -1, -1, -1, {unrendered, 0}};
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0;) {
        const hr_field *field = hr_bind_field(binder, slot);
        const char *path = path_within(field->name, name);
        if (!path) {
            i++;
            continue;
        }
        int *place = place_for(column, path, field);
        if (place && *place < 0)
            *place = slot;
        else if (is_unrendered(path, field))
            unrendered[column->unrendered.count++] = slot;
        if (keeps) {
            hr_status status = hr_bind_find(binder, field->name, &slot, err);
            if (status) return status;
            i++;
        } else {
            hr_bind_remove(binder, slot);
        }
    }
    if (column->text >= 0 || (column->role >= 0 && column->content >= 0)) return HR_OK;
    return hr_fail(
        err, HR_EINVAL,
        "'%s' is neither a string nor a list of messages, each with a role and a content "
        "that is text",
        name);
}

static hr_status bind_row_fields(hr_chat_table *table, bool keeps, hr_binder *binder, hr_error *err)
{
    int *tools = slot_room(binder);
    if (!tools) return hr_no_memory(err);
    table->system = table->label = -1;
    table->tools.items = tools;
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0;) {
        const hr_field *field = hr_bind_field(binder, slot);
        bool is_system = strcmp(field->name, "system") == 0 && is_text(field, 1);
        bool is_tool = hr_names_tools(first_key(field->name));
        bool is_label = strcmp(field->name, "label") == 0 && field->dtype == HR_BOOL &&
                        !field->lod_levels &&
                        (!field->rank || (field->rank == 1 && field->shape[0] == 1));
        if (is_label) table->label = slot;
        if (is_system) table->system = slot;
        if (is_tool && field->dtype == HR_UINT8) tools[table->tools.count++] = slot;
        if (!is_system && !is_tool && !is_label) {
            i++;
        } else if (keeps || is_label) {
            hr_status status = hr_bind_find(binder, field->name, &slot, err);
            if (status) return status;
            i++;
        } else {
            hr_bind_remove(binder, slot);
        }
    }
    return HR_OK;
}

hr_status hr_chat_table_bind(hr_chat_table *table, const char *name, hr_binder *binder,
                             hr_error *err)
{
    static const char *const usual[] = HR_CHAT_LIST_NAMES;
    const char *found = name && has_column(binder, name) ? name : NULL;
    for (size_t i = 0; !name && !found && i < HR_COUNT(usual); i++)
        if (has_column(binder, usual[i])) found = usual[i];
    table->is_named = name != NULL;
    bool is_answer = name && found && strcmp(name, "prompt") != 0;
    if (!name && !found && has_column(binder, "prompt") && has_column(binder, "completion")) {
        found = "completion";
        is_answer = true;
    }
    if (!found) return HR_OK;
    hr_status status = HR_OK;
    if (is_answer && has_column(binder, "prompt"))
        status = bind_column(&table->prompt, "prompt", table->is_named, binder, err);
    if (!status) status = bind_column(&table->main, found, false, binder, err);
    return status ? status : bind_row_fields(table, name != NULL, binder, err);
}

static size_t count_items(const hr_value *list)
{
    return list->inner[0].count - 1;
}

static hr_bytes string_at(const hr_value *list, int level, size_t number)
{
    const int64_t *at = list->inner[level].items + number;
    return (hr_bytes){(const uint8_t *)list->data + at[0], (size_t)(at[1] - at[0])};
}

static hr_status refuse_text(const hr_sample *sample, hr_slots slots, hr_error *err)
{
    for (int i = 0; i < slots.count; i++) {
        const hr_field *field = &sample->fields[slots.items[i]];
        const hr_value *value = hr_sample_input(sample, slots.items[i]);
        int level = field->lod_levels - 2;
        bool has_text = level < 0 && !hr_says_nothing(hr_sample_bytes(sample, slots.items[i]));
        for (size_t s = 0; level >= 0 && !has_text && s + 1 < value->inner[level].count; s++)
            has_text = !hr_says_nothing(string_at(value, level, s));
        if (!has_text) continue;
        const char *dot = strchr(field->name, '.');
        if (dot && hr_message_key_of(first_key(dot + 1)) == HR_KEY_CONTENT)
            return hr_fail(err, HR_EDATA, "it has '%s', and only parts of text are rendered",
                           field->name);
        return hr_fail_unrendered(hr_text_bytes(field->name), err);
    }
    return HR_OK;
}

/* Steps that make such fields one by one, as `json` does, need not give them the same lengths. */
static bool are_aligned(const hr_chat_column *column, const hr_sample *sample)
{
    const hr_value *content = hr_sample_input(sample, column->content);
    size_t count = count_items(hr_sample_input(sample, column->role));
    if (count_items(content) != count) return false;
    const int numbers[] = {column->weight, column->masked, column->learnt};
    for (size_t i = 0; i < HR_COUNT(numbers); i++)
        if (numbers[i] >= 0 && (size_t)hr_sample_input(sample, numbers[i])->shape[0] != count)
            return false;
    if (column->part_type < 0) return true;
    const hr_value *types = hr_sample_input(sample, column->part_type);
    return sample->fields[column->content].lod_levels == 3 && count_items(types) == count &&
           !memcmp(types->inner[0].items, content->inner[0].items, (count + 1) * sizeof(int64_t));
}

static hr_status read_parts(const hr_chat_column *column, const hr_sample *sample, size_t number,
                            hr_messages *chat, hr_error *err)
{
    const hr_value *content = hr_sample_input(sample, column->content);
    const int64_t *range = content->inner[0].items + number;
    hr_status status = HR_OK;
    for (size_t part = (size_t)range[0]; !status && part < (size_t)range[1]; part++) {
        if (column->part_type >= 0)
            status = hr_part_check_type(
                string_at(hr_sample_input(sample, column->part_type), 1, part), err);
        if (!status) status = hr_messages_add_part(chat, string_at(content, 1, part), err);
    }
    return status;
}

static double number_at(int slot, const hr_sample *sample, size_t number)
{
    if (slot < 0) return NAN;
    hr_dtype dtype = sample->fields[slot].dtype;
    const uint8_t *numbers = hr_sample_input(sample, slot)->data;
    return hr_load_number(dtype, numbers + number * hr_item_size(dtype));
}

static hr_status read_message(const hr_chat_column *column, const hr_sample *sample, size_t number,
                              hr_messages *chat, hr_error *err)
{
    hr_message message = {.has_parts = sample->fields[column->content].lod_levels == 3};
    hr_status status = hr_chat_role_parse(
        string_at(hr_sample_input(sample, column->role), 0, number), &message.role, err);
    hr_loss_marks marks = {number_at(column->weight, sample, number),
                           number_at(column->masked, sample, number),
                           number_at(column->learnt, sample, number)};
    if (!status) status = hr_message_weigh(&message, marks, err);
    if (status) return status;
    const hr_value *content = hr_sample_input(sample, column->content);
    status = message.has_parts ? read_parts(column, sample, number, chat, err)
                               : hr_messages_add_part(chat, string_at(content, 0, number), err);
    return status ? status : hr_messages_add(chat, message, err);
}

/* A column that is a string is one message of that role. */
static hr_status read_column(const hr_chat_column *column, hr_chat_role role,
                             const hr_sample *sample, hr_messages *chat, hr_error *err)
{
    if (column->text >= 0)
        return hr_messages_add_text(chat, role, hr_sample_bytes(sample, column->text), err);
    if (!are_aligned(column, sample))
        return hr_fail(err, HR_EDATA, "the members of '%s' differ in length", column->name);
    for (size_t i = 0; i < count_items(hr_sample_input(sample, column->role)); i++) {
        hr_status status = read_message(column, sample, i, chat, err);
        if (status == HR_EDATA) hr_error_prefix(err, "%s[%zu]", column->name, i);
        if (status) return status;
    }
    return refuse_text(sample, column->unrendered, err);
}

/* Beside a prompt, a string that `in` names is the answer itself, unless it starts as a list of
 * messages does. */
static bool is_json(const hr_chat_table *table, const hr_sample *sample)
{
    static const char *const keys[] = {"\"role\"", "\"content\"", "\"from\"", "\"value\""};
    if (hr_chat_table_holds_json(table)) return true;
    if (table->main.text < 0 || !table->is_named) return false;
    hr_bytes text = hr_trim(hr_sample_bytes(sample, table->main.text));
    for (const char *opener = "[{"; *opener; opener++) {
        if (!hr_starts_with(text, opener, 1)) return false;
        text = hr_trim((hr_bytes){text.data + 1, text.size - 1});
    }
    for (size_t i = 0; i < HR_COUNT(keys); i++)
        if (hr_starts_with(text, keys[i], strlen(keys[i]))) return true;
    return false;
}

hr_status hr_table_row_read(const hr_chat_table *table, const hr_sample *sample, hr_json_tape *tape,
                            hr_messages *chat, hr_bytes *system, hr_error *err)
{
    if (table->system >= 0) *system = hr_sample_bytes(sample, table->system);
    chat->is_undesired = number_at(table->label, sample, 0) == 0;
    hr_status status = refuse_text(sample, table->tools, err);
    if (!status && table->prompt.name)
        status = read_column(&table->prompt, HR_ROLE_USER, sample, chat, err);
    if (status) return status;
    hr_messages_end_prompt(chat);
    size_t prompt_count = hr_messages_count(chat);
    status = is_json(table, sample)
                 ? hr_json_row_read(tape, hr_sample_bytes(sample, table->main.text), NULL, chat,
                                    system, err)
                 : read_column(&table->main, HR_ROLE_ASSISTANT, sample, chat, err);
    if (!status) hr_messages_drop_repeated_prompt(chat, prompt_count, table->prompt.text >= 0);
    return status;
}
