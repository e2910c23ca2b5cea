#include "readers/arrow/columns.h"

#include "core/base/number.h"

#include <inttypes.h>

/* Bounds the recursion. A tensor has far fewer dimensions and levels. */
#define MOST_HOPS 32

typedef struct walk {
    hr_arena *arena;
    hr_buf *columns;
    hr_error *err;
    hr_hop hops[MOST_HOPS];
} walk;

/* A format that ends in ':' or stands for times is matched by its start. */
static const struct {
    const char *format;
    hr_hop_kind kind;
    hr_dtype dtype;
} types[] = {
    {"c", HR_HOP_NUMBERS, HR_INT8},
    {"C", HR_HOP_NUMBERS, HR_UINT8},
    {"s", HR_HOP_NUMBERS, HR_INT16},
    {"S", HR_HOP_NUMBERS, HR_UINT16},
    {"i", HR_HOP_NUMBERS, HR_INT32},
    {"I", HR_HOP_NUMBERS, HR_UINT32},
    {"l", HR_HOP_NUMBERS, HR_INT64},
    {"L", HR_HOP_NUMBERS, HR_UINT64},
    {"e", HR_HOP_NUMBERS, HR_FLOAT16},
    {"f", HR_HOP_NUMBERS, HR_FLOAT32},
    {"g", HR_HOP_NUMBERS, HR_FLOAT64},
    {"b", HR_HOP_BITS, HR_BOOL},
    {"n", HR_HOP_NULLS, HR_FLOAT32},
    {"z", HR_HOP_BYTES, HR_INT32},
    {"u", HR_HOP_BYTES, HR_INT32},
    {"Z", HR_HOP_BYTES, HR_INT64},
    {"U", HR_HOP_BYTES, HR_INT64},
    {"vz", HR_HOP_BYTES_VIEW, 0},
    {"vu", HR_HOP_BYTES_VIEW, 0},
    {"w:", HR_HOP_FIXED_BYTES, 0},
    {"tdD", HR_HOP_NUMBERS, HR_INT32},
    {"tdm", HR_HOP_NUMBERS, HR_INT64},
    {"tts", HR_HOP_NUMBERS, HR_INT32},
    {"ttm", HR_HOP_NUMBERS, HR_INT32},
    {"ttu", HR_HOP_NUMBERS, HR_INT64},
    {"ttn", HR_HOP_NUMBERS, HR_INT64},
    {"ts", HR_HOP_NUMBERS, HR_INT64},
    {"tD", HR_HOP_NUMBERS, HR_INT64},
    {"+s", HR_HOP_MEMBER, 0},
    {"+r", HR_HOP_RUNS, 0},
    {"+l", HR_HOP_LIST, HR_INT32},
    {"+L", HR_HOP_LIST, HR_INT64},
    {"+m", HR_HOP_LIST, HR_INT32},
    {"+vl", HR_HOP_LIST_VIEW, HR_INT32},
    {"+vL", HR_HOP_LIST_VIEW, HR_INT64},
    {"+w:", HR_HOP_FIXED_LIST, 0},
};

/* "PRECISION,SCALE", and perhaps ",BITS". */
static bool parse_decimal(const char *text, hr_hop *hop)
{
    int64_t numbers[] = {0, INT64_MAX, 128};
    for (size_t i = 0; i < HR_COUNT(numbers) && *text; i++) {
        size_t length = strcspn(text, ",");
        if (!hr_parse_int64(text, length, &numbers[i])) return false;
        text += length + (text[length] == ',');
    }
    int64_t scale = numbers[1], bits = numbers[2];
    *hop = (hr_hop){HR_HOP_DECIMALS, HR_FLOAT64, bits / 8, -1, (int32_t)scale};
    return !*text && hop->scale == scale &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

static bool parse_format(const char *format, hr_hop *hop)
{
    if (format && strncmp(format, "d:", 2) == 0) return parse_decimal(format + 2, hop);
    for (size_t i = 0; format && i < HR_COUNT(types); i++) {
        size_t length = strlen(types[i].format);
        if (strncmp(format, types[i].format, length) != 0) continue;
        *hop = (hr_hop){types[i].kind, types[i].dtype, 0, -1, 0};
        const char *rest = format + length;
        if (rest[-1] != ':') return !*rest || *format == 't';
        return hr_parse_int64(rest, strlen(rest), &hop->size) && hop->size >= 0 &&
               hop->size <= INT32_MAX;
    }
    return false;
}

static bool is_index(hr_hop hop)
{
    return hop.kind == HR_HOP_NUMBERS && !hr_dtype_is_float(hop.dtype);
}

static hr_time_unit time_unit(const char *format)
{
    const int64_t seconds = 86400;
    if (format[0] != 't') return (hr_time_unit){0};
    switch (format[2]) {
    case 's': return (hr_time_unit){format[1], seconds};
    case 'm': return (hr_time_unit){format[1], seconds * 1000};
    case 'u': return (hr_time_unit){format[1], seconds * 1000000};
    case 'n': return (hr_time_unit){format[1], seconds * 1000000000};
    default: return (hr_time_unit){format[1], 1};
    }
}

static const char *type_name(const char *format)
{
    if (strncmp(format, "+u", 2) == 0) return "a union";
    return strncmp(format, "ti", 2) == 0 ? "an interval" : "of an unknown type";
}

static hr_status add_column(walk *self, hr_arrow_column column)
{
    return hr_buf_append(self->columns, &column, sizeof column) ? HR_OK : hr_no_memory(self->err);
}

static hr_status refuse(walk *self, const char *name, const char *problem)
{
    if (!problem) return hr_no_memory(self->err);
    return add_column(self, (hr_arrow_column){.field.name = name, .problem = problem});
}

static bool varies(hr_hop_kind kind)
{
    return kind == HR_HOP_LIST || kind == HR_HOP_LIST_VIEW || kind >= HR_HOP_BYTES;
}

/* Fixed lists are dimensions, unless something that varies lies within them. */
static hr_status add_leaf(walk *self, const char *name, const char *format, int count)
{
    hr_hop *hops = hr_arena_calloc(self->arena, (size_t)count, sizeof *hops);
    if (!hops) return hr_no_memory(self->err);
    memcpy(hops, self->hops, (size_t)count * sizeof *hops);
    int ragged = count;
    while (ragged && !varies(hops[ragged - 1].kind)) ragged--;
    const hr_hop *leaf = &hops[count - 1];
    hr_field field = {name, varies(leaf->kind) ? HR_UINT8 : leaf->dtype, ragged > 0, {0}, 0};
    if (ragged) field.shape[0] = HR_VARIES;
    int structs = 0;
    for (int i = 0; i < count; i++) {
        structs += hops[i].kind == HR_HOP_MEMBER;
        if (!varies(hops[i].kind) && hops[i].kind != HR_HOP_FIXED_LIST) continue;
        /* A batch gives a field that is not ragged one more dimension. */
        int batch_rank = field.rank + (ragged ? 0 : 1);
        bool is_full = i < ragged ? field.lod_levels == HR_MAX_LOD : batch_rank == HR_MAX_RANK;
        if (is_full) return refuse(self, name, "nested too deeply for a tensor");
        if (i < ragged)
            hops[i].level = field.lod_levels++;
        else
            field.shape[field.rank++] = hops[i].size;
    }
    size_t bytes;
    int skipped = ragged > 0;
    if (!hr_shape_bytes(field.dtype, field.shape + skipped, field.rank - skipped, &bytes) ||
        bytes > UINT32_MAX)
        return refuse(self, name, "too large for a tensor");
    bool is_text =
        strcmp(format, "u") == 0 || strcmp(format, "U") == 0 || strcmp(format, "vu") == 0;
    return add_column(self, (hr_arrow_column){field, hops, NULL, time_unit(format), structs,
                                              varies(leaf->kind), is_text});
}

static hr_status visit(walk *self, const struct ArrowSchema *schema, const char *name, int depth);

static hr_status visit_members(walk *self, const struct ArrowSchema *schema, const char *name,
                               int depth)
{
    hr_status rc = HR_OK;
    const char *prefix = depth ? name : "", *dot = depth ? "." : "";
    for (int64_t i = 0; i < schema->n_children && !rc; i++) {
        const char *own = schema->children[i]->name;
        const char *path = own && *own
                               ? hr_arena_printf(self->arena, "%s%s%s", prefix, dot, own)
                               : hr_arena_printf(self->arena, "%s%scolumn%" PRId64, prefix, dot, i);
        self->hops[depth].size = i;
        rc = path ? visit(self, schema->children[i], path, depth + 1) : hr_no_memory(self->err);
    }
    return rc;
}

static hr_status visit(walk *self, const struct ArrowSchema *schema, const char *name, int depth)
{
    if (depth == MOST_HOPS) return refuse(self, name, "nested too deeply for a tensor");
    hr_hop *hop = &self->hops[depth], ends;
    const char *format = schema->format ? schema->format : "";
    if (!parse_format(format, hop))
        return refuse(self, name,
                      hr_arena_printf(self->arena, "%s (Arrow's format %s)", type_name(format),
                                      hr_quote(format, strlen(format)).text));
    if (schema->dictionary) {
        if (!is_index(*hop)) return refuse(self, name, "a dictionary without integer indices");
        hop->kind = HR_HOP_DICTIONARY;
        return visit(self, schema->dictionary, name, depth + 1);
    }
    if (hop->kind >= HR_HOP_NULLS) return add_leaf(self, name, format, depth + 1);
    if (hop->kind == HR_HOP_MEMBER) return visit_members(self, schema, name, depth);
    int values = hop->kind == HR_HOP_RUNS;
    if (schema->n_children != values + 1 ||
        (values && !(parse_format(schema->children[0]->format, &ends) && is_index(ends))))
        return refuse(self, name, "malformed in the schema");
    if (values) hop->dtype = ends.dtype;
    return visit(self, schema->children[values], name, depth + 1);
}

hr_status hr_arrow_columns(const struct ArrowSchema *schema, hr_arena *arena, hr_buf *columns,
                           hr_error *err)
{
    walk self = {.arena = arena, .columns = columns, .err = err};
    const char *name =
        hr_arena_strdup(arena, schema->name && *schema->name ? schema->name : "data");
    return name ? visit(&self, schema, name, 0) : hr_no_memory(err);
}
