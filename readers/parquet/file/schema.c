#include "readers/parquet/file/schema.h"

#include "core/base/span.h"

typedef struct ArrowSchema arrow_schema;
typedef hr_parquet_element element;

/* Until the columns are made, the `private_data` of a leaf is its element, and that of a list is
 * the element that repeats. The functions that build the tree give false when out of memory. */

static const char *const physical_formats[] = {
    [HR_PARQUET_BOOLEAN] = "b",   [HR_PARQUET_INT32] = "i", [HR_PARQUET_INT64] = "l",
    [HR_PARQUET_INT96] = "tsn:",  [HR_PARQUET_FLOAT] = "f", [HR_PARQUET_DOUBLE] = "g",
    [HR_PARQUET_BYTE_ARRAY] = "z"};
static const uint8_t physical_sizes[] = {1, 4, 8, 12, 4, 8, 0};

static const struct {
    hr_parquet_type type;
    hr_parquet_annotation annotation;
    const char *format;
} annotated_formats[] = {
    {HR_PARQUET_INT32, {HR_MEANS_SIGNED, 8}, "c"},
    {HR_PARQUET_INT32, {HR_MEANS_SIGNED, 16}, "s"},
    {HR_PARQUET_INT32, {HR_MEANS_UNSIGNED, 8}, "C"},
    {HR_PARQUET_INT32, {HR_MEANS_UNSIGNED, 16}, "S"},
    {HR_PARQUET_INT32, {HR_MEANS_UNSIGNED, 32}, "I"},
    {HR_PARQUET_INT64, {HR_MEANS_UNSIGNED, 64}, "L"},
    {HR_PARQUET_INT32, {HR_MEANS_DATE, 0}, "tdD"},
    {HR_PARQUET_INT32, {HR_MEANS_TIME, 3}, "ttm"},
    {HR_PARQUET_INT64, {HR_MEANS_TIME, 6}, "ttu"},
    {HR_PARQUET_INT64, {HR_MEANS_TIME, 9}, "ttn"},
    {HR_PARQUET_INT64, {HR_MEANS_TIMESTAMP, 3}, "tsm:"},
    {HR_PARQUET_INT64, {HR_MEANS_TIMESTAMP, 6}, "tsu:"},
    {HR_PARQUET_INT64, {HR_MEANS_TIMESTAMP, 9}, "tsn:"},
    {HR_PARQUET_BYTE_ARRAY, {HR_MEANS_TEXT, 0}, "u"},
};

static bool is_decimal(const element *leaf)
{
    return leaf->annotation.meaning == HR_MEANS_DECIMAL &&
           (leaf->type == HR_PARQUET_INT32 || leaf->type == HR_PARQUET_INT64 ||
            leaf->type >= HR_PARQUET_BYTE_ARRAY);
}

/* An annotation that is unknown, or not for this type, leaves the values as they are stored. */
static const char *leaf_format(const element *leaf, hr_arena *arena)
{
    hr_parquet_annotation is = leaf->annotation;
    bool is_fixed = leaf->type == HR_PARQUET_FIXED_BYTE_ARRAY;
    if ((uint32_t)leaf->type > HR_PARQUET_FIXED_BYTE_ARRAY || (is_fixed && leaf->length <= 0))
        return "?";
    if (is.meaning == HR_MEANS_NULL) return "n";
    if (is_decimal(leaf)) return "g";
    if (is_fixed && is.meaning == HR_MEANS_HALF && leaf->length == 2) return "e";
    if (is_fixed) return hr_arena_printf(arena, "w:%d", leaf->length);
    for (size_t i = 0; i < HR_COUNT(annotated_formats); i++)
        if ((int32_t)annotated_formats[i].type == leaf->type &&
            annotated_formats[i].annotation.meaning == is.meaning &&
            annotated_formats[i].annotation.detail == is.detail)
            return annotated_formats[i].format;
    return physical_formats[leaf->type];
}

static bool add_children(arrow_schema *node, const char *format, int32_t count, hr_arena *arena)
{
    arrow_schema *children = hr_arena_calloc(arena, (size_t)count, sizeof *children);
    node->children = hr_arena_calloc(arena, (size_t)count, sizeof *node->children);
    if (!children || !node->children) return false;
    node->format = format;
    node->n_children = count;
    for (int32_t i = 0; i < count; i++) {
        children[i] = (arrow_schema){.name = "item", .flags = ARROW_FLAG_NULLABLE};
        node->children[i] = &children[i];
    }
    return true;
}

static bool make_field(arrow_schema *node, const element *from, hr_arena *arena);

static bool make_struct(arrow_schema *node, const element *group, hr_arena *arena)
{
    if (!add_children(node, "+s", group->children, arena)) return false;
    const element *member = group + 1;
    for (int32_t i = 0; i < group->children; i++, member = member->next) {
        arrow_schema *child = node->children[i];
        child->name = hr_arena_strndup(arena, (const char *)member->name.data, member->name.size);
        if (!child->name || !make_field(child, member, arena)) return false;
    }
    return true;
}

/* Today a list repeats a wrapper around its item. Older writers repeated the item itself, and the
 * format tells the two apart by these rules. */
static bool is_wrapper(const element *repeated, const element *list)
{
    hr_bytes name = repeated->name, own = list->name;
    bool is_tuple = hr_starts_with(name, (const char *)own.data, own.size) &&
                    hr_bytes_equal((hr_bytes){name.data + own.size, name.size - own.size},
                                   hr_text_bytes("_tuple"));
    return repeated->children == 1 && !repeated[1].is_repeated && !is_tuple &&
           !hr_bytes_equal(name, hr_text_bytes("array"));
}

/* The type of one instance of the element, whether or not that repeats. */
static bool make_type(arrow_schema *node, const element *from, hr_arena *arena)
{
    if (from->leaf >= 0) {
        node->private_data = (void *)from;
        node->format = leaf_format(from, arena);
        return node->format != NULL;
    }
    hr_parquet_meaning meaning = from->annotation.meaning;
    const element *repeated = from + 1;
    if ((meaning != HR_MEANS_LIST && meaning != HR_MEANS_MAP) || from->children != 1 ||
        !repeated->is_repeated)
        return make_struct(node, from, arena);
    bool is_map = meaning == HR_MEANS_MAP && repeated->children == 2;
    node->private_data = (void *)repeated;
    if (!add_children(node, is_map ? "+m" : "+l", 1, arena)) return false;
    return is_wrapper(repeated, from) ? make_type(node->children[0], repeated + 1, arena)
                                      : make_type(node->children[0], repeated, arena);
}

static bool make_field(arrow_schema *node, const element *from, hr_arena *arena)
{
    if (!from->is_repeated) return make_type(node, from, arena);
    node->private_data = (void *)from;
    return add_children(node, "+l", 1, arena) && make_type(node->children[0], from, arena);
}

static bool has_format(const arrow_schema *node, const char *start)
{
    return node->format && strncmp(node->format, start, strlen(start)) == 0;
}

/* Parquet has no fixed-size lists and no durations. All else that pyarrow takes from the stored
 * schema leaves a field as it is. Like pyarrow, this pairs the nodes by their places. */
static bool restore_types(arrow_schema *node, const arrow_schema *stored, hr_arena *arena)
{
    if (node->n_children != stored->n_children ||
        has_format(node, "+s") != has_format(stored, "+s"))
        return true;
    if ((has_format(node, "+l") && has_format(stored, "+w:")) ||
        (has_format(node, "l") && has_format(stored, "tD")))
        node->format = hr_arena_strdup(arena, stored->format);
    for (int64_t i = 0; i < node->n_children; i++)
        if (!restore_types(node->children[i], stored->children[i], arena)) return false;
    return node->format != NULL;
}

static hr_parquet_conversion conversion_of(const element *leaf, const hr_hop *hop)
{
    if (hop->kind == HR_HOP_NULLS) return HR_PARQUET_ALL_NULL;
    if (hop->level >= 0) return HR_PARQUET_BYTES;
    if (is_decimal(leaf)) return HR_PARQUET_DECIMAL;
    if (leaf->type == HR_PARQUET_INT96) return HR_PARQUET_NANOSECONDS;
    bool is_narrow = leaf->type == HR_PARQUET_INT32 && hr_item_size(hop->dtype) < 4;
    return is_narrow ? HR_PARQUET_NARROWED : HR_PARQUET_AS_STORED;
}

/* Follows the field's hops to its leaf. */
static bool make_column(hr_parquet_column *column, const hr_arrow_column *field,
                        const arrow_schema *node, hr_arena *arena)
{
    *column = (hr_parquet_column){.leaf = -1, .name = field->field.name};
    if (field->problem) return true;
    hr_parquet_list lists[HR_PARQUET_MAX_LISTS];
    const hr_hop *hop = field->hops;
    for (; hop->kind < HR_HOP_NULLS; hop++) {
        const element *repeated = node->private_data;
        if (hop->kind != HR_HOP_MEMBER)
            lists[column->max_repetition++] =
                (hr_parquet_list){repeated->definition, hop->level, hop->size};
        node = node->children[hop->kind == HR_HOP_MEMBER ? hop->size : 0];
    }
    const element *leaf = node->private_data;
    column->leaf = leaf->leaf;
    column->type = (hr_parquet_type)leaf->type;
    column->conversion = conversion_of(leaf, hop);
    column->stored_size = leaf->type == HR_PARQUET_FIXED_BYTE_ARRAY ? (uint32_t)leaf->length
                                                                    : physical_sizes[leaf->type];
    column->item_size = (uint32_t)hr_item_size(field->field.dtype);
    column->scale = leaf->annotation.detail;
    column->lod_levels = field->field.lod_levels;
    column->max_definition = leaf->definition;
    size_t size = (size_t)column->max_repetition * sizeof *lists;
    void *kept = hr_arena_alloc(arena, size);
    column->lists = kept ? memcpy(kept, lists, size) : NULL;
    return kept != NULL;
}

static bool make_columns(hr_parquet_schema *schema, const hr_buf *found, hr_arena *arena)
{
    size_t count = HR_BUF_COUNT(*found, hr_arrow_column);
    hr_arrow_column *fields = hr_arena_calloc(arena, count, sizeof *fields);
    hr_parquet_column *columns = hr_arena_calloc(arena, count, sizeof *columns);
    if (!fields || !columns) return false;
    for (size_t c = 0; c < count; c++) {
        fields[c] = HR_BUF_ITEMS(*found, hr_arrow_column)[c];
        if (!make_column(&columns[c], &fields[c], &schema->arrow, arena)) return false;
    }
    schema->fields = fields;
    schema->columns = columns;
    schema->column_count = (int)count;
    return true;
}

hr_status hr_parquet_schema_make(hr_parquet_schema *schema, const hr_parquet_element *root,
                                 const struct ArrowSchema *stored, hr_arena *arena, hr_error *err)
{
    *schema = (hr_parquet_schema){.arrow.name = ""};
    if (!make_struct(&schema->arrow, root, arena) ||
        (stored && !restore_types(&schema->arrow, stored, arena)))
        return hr_no_memory(err);
    hr_buf found = {0};
    hr_status rc = hr_arrow_columns(&schema->arrow, arena, &found, err);
    if (!rc && !make_columns(schema, &found, arena)) rc = hr_no_memory(err);
    hr_buf_free(&found);
    return rc;
}
