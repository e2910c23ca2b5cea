#include "tests/readers/parquet/file/encoders.h"

#include <zlib.h>

const char parquet_triples_schema[] =
    "/////7AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAEAAAAEAAAAyP///wAAARAU"
    "AAAAJAAAAAQAAAABAAAAMAAAAAYAAAB0cmlwbGUAAAAABgAIAAQABgAAAAMAAAAQABQACAAGAAcADAAAABAAEAAAAAAA"
    "AQMQAAAAHAAAAAQAAAAAAAAABAAAAGl0ZW0AAAYACAAGAAYAAAAAAAEAAAAAAA==";

#define LONGEST_VALUE 48
/* A column's values are drawn from so many, which are also its dictionary. */
#define MOST_CHOICES 70

/* One value, null or empty list. */
typedef struct entry {
    uint8_t repetition, definition;
    uint32_t choice;
} entry;

typedef struct choice {
    uint8_t bytes[LONGEST_VALUE];
    size_t size;
} choice;

typedef struct writing {
    parquet_style style;
    hr_rng *rng;
    hr_buf file, groups;
    /* Of the chunk in hand. */
    parquet_column *column;
    hr_buf choices, entries, locations;
    int pages;
} writing;

/* ---- Thrift ---- */

/* Each field states its number, so that nothing needs to know the one before. */
static void put_field(hr_buf *to, int id, hr_thrift_type type)
{
    put(to, &(uint8_t){(uint8_t)type}, 1);
    put_zigzag(to, id);
}

static void put_int(hr_buf *to, int id, int64_t value)
{
    put_field(to, id, HR_THRIFT_I32);
    put_zigzag(to, value);
}

static void put_long(hr_buf *to, int id, int64_t value)
{
    put_field(to, id, HR_THRIFT_I64);
    put_zigzag(to, value);
}

static void put_text(hr_buf *to, int id, const char *text)
{
    put_field(to, id, HR_THRIFT_BINARY);
    put_varint(to, strlen(text));
    put(to, text, strlen(text));
}

static void put_list(hr_buf *to, int id, hr_thrift_type type, int count)
{
    put_field(to, id, HR_THRIFT_LIST);
    put(to, &(uint8_t){(uint8_t)(0xF0 | type)}, 1);
    put_varint(to, (uint64_t)count);
}

static void put_stop(hr_buf *to)
{
    put(to, "", 1);
}

/* ---- Values ---- */

static size_t size_of(hr_parquet_type type)
{
    static const uint8_t sizes[] = {1, 4, 8, 12, 4, 8, 0, PARQUET_FIXED_BYTES};
    return sizes[type];
}

static int max_definition(const parquet_column *column)
{
    return column->lists + (column->is_optional ? column->lists + 1 : 0);
}

static void draw_choices(writing *self, int64_t first_row)
{
    const parquet_column *column = self->column;
    uint64_t count = 1 + hr_rng_below(self->rng, MOST_CHOICES), bits = hr_rng_below(self->rng, 80);
    if (column->type == HR_PARQUET_BOOLEAN) count = 2;
    if (column->counts) count = (uint64_t)self->style.group_rows;
    for (uint64_t i = 0; i < count; i++) {
        choice next = {.size = size_of(column->type)};
        if (!next.size) next.size = hr_rng_below(self->rng, LONGEST_VALUE) * (i % 4 > 0);
        for (size_t byte = 0; byte < next.size; byte++)
            next.bytes[byte] = (uint8_t)hr_rng_below(self->rng, byte % 8 < 2 ? 2 : 256);
        if (column->type <= HR_PARQUET_INT64) {
            uint64_t number = hr_rng_next(self->rng) >> (bits < 63 ? 63 - bits : 0);
            bool counts = column->counts || column->type == HR_PARQUET_BOOLEAN;
            hr_store_le64(next.bytes,
                          counts ? i + (column->counts ? (uint64_t)first_row : 0) : number);
        }
        put(&self->choices, &next, sizeof next);
    }
}

static void end_list(hr_buf *lod, size_t items)
{
    int64_t end = HR_BUF_ITEMS(*lod, int64_t)[HR_BUF_COUNT(*lod, int64_t) - 1] + (int64_t)items;
    put(lod, &end, sizeof end);
}

/* Returns how many bytes that is. */
static size_t put_choice(hr_buf *to, const choice *value, const parquet_column *column)
{
    put(to, value->bytes, value->size);
    for (int i = 0; i < column->padding; i++) put(to, "", 1);
    return value->size + (size_t)column->padding;
}

static void draw_item(writing *self, entry next, bool is_null)
{
    parquet_column *column = self->column;
    choice value = {.size = column->type >= HR_PARQUET_BYTE_ARRAY ? 0 : size_of(column->type)};
    if (!is_null) {
        next.choice = column->counts
                          ? next.choice
                          : (uint32_t)hr_rng_below(self->rng, HR_BUF_COUNT(self->choices, choice));
        value = HR_BUF_ITEMS(self->choices, choice)[next.choice];
    }
    put(&self->entries, &next, sizeof next);
    if (is_null)
        put(&column->values, value.bytes, value.size);
    else
        value.size = put_choice(&column->values, &value, column);
    if (column->type >= HR_PARQUET_BYTE_ARRAY) end_list(&column->lod[column->lists], value.size);
}

static void draw_node(writing *self, int depth, entry next)
{
    parquet_column *column = self->column;
    bool is_null = column->has_nulls && !hr_rng_below(self->rng, 5);
    next.definition += column->is_optional && !is_null;
    if (depth == column->lists) {
        draw_item(self, next, is_null);
        return;
    }
    size_t size = (size_t)column->list_size;
    if (!size) size = hr_rng_below(self->rng, hr_rng_below(self->rng, 16) ? 4 : 30);
    if (is_null) size = 0;
    end_list(&column->lod[depth], size);
    if (!size) put(&self->entries, &next, sizeof next);
    next.definition++;
    for (size_t i = 0; i < size; i++) {
        draw_node(self, depth + 1, next);
        next.repetition = (uint8_t)(depth + 1);
    }
}

/* ---- Pages ---- */

static void put_levels(writing *self, hr_buf *to, const hr_buf *levels, int greatest)
{
    const uint64_t *values = HR_BUF_ITEMS(*levels, uint64_t);
    size_t count = HR_BUF_COUNT(*levels, uint64_t), width = (size_t)bit_width((uint64_t)greatest);
    if (!greatest) return;
    if (self->style.version_2) {
        put_runs(to, values, count, (int)width, self->rng);
    } else if (!self->style.packs_levels) {
        put_sized_runs(to, values, count, (int)width, self->rng);
    } else {
        for (size_t bit = 0; bit < count * width; bit++) {
            if (bit % 8 == 0) put_stop(to);
            uint64_t is_set = values[bit / width] >> (width - 1 - bit % width) & 1;
            to->data[to->size - 1] |= (uint8_t)(is_set << (7 - bit % 8));
        }
    }
}

/* Takes over `header`, which has the struct of the page's kind, and `body`. The first `bare` bytes
 * of that are not compressed. */
static void put_page(writing *self, int type, hr_buf header, hr_buf body, size_t bare)
{
    hr_buf stored = {0};
    put(&body, "", 0);
    put(&stored, body.data, bare);
    put_compressed(&stored, self->style.codec, (hr_bytes){body.data + bare, body.size - bare});
    put_stop(&header);
    put_int(&header, 1, type);
    put_int(&header, 2, (int64_t)body.size);
    put_int(&header, 3, (int64_t)stored.size);
    if (self->style.has_checksums)
        put_int(&header, 4, (int32_t)crc32(0, stored.data, (uInt)stored.size));
    put_stop(&header);
    put(&self->file, header.data, header.size);
    put(&self->file, stored.data, stored.size);
    hr_buf_free(&header);
    hr_buf_free(&body);
    hr_buf_free(&stored);
}

static void put_chosen(writing *self, hr_buf *to, const hr_buf *chosen,
                       hr_parquet_encoding encoding)
{
    const uint64_t *numbers = HR_BUF_ITEMS(*chosen, uint64_t);
    size_t count = HR_BUF_COUNT(*chosen, uint64_t);
    if (encoding == HR_PARQUET_RLE_DICTIONARY) {
        uint8_t width = (uint8_t)bit_width(HR_BUF_COUNT(self->choices, choice) - 1);
        put(to, &width, 1);
        put_runs(to, numbers, count, width, self->rng);
        return;
    }
    hr_buf values = {0}, content = {0};
    for (size_t i = 0; i < count; i++) {
        const choice *value = &HR_BUF_ITEMS(self->choices, choice)[numbers[i]];
        hr_bytes padded = {.size = put_choice(&content, value, self->column)};
        put(&values, &padded, sizeof padded);
    }
    for (size_t i = 0, at = 0; i < count; i++) {
        HR_BUF_ITEMS(values, hr_bytes)[i].data = content.data + at;
        at += HR_BUF_ITEMS(values, hr_bytes)[i].size;
    }
    put_values(to, self->column->type, encoding, HR_BUF_ITEMS(values, hr_bytes), count, self->rng);
    hr_buf_free(&values);
    hr_buf_free(&content);
}

static void put_dictionary(writing *self)
{
    hr_buf header = {0}, body = {0}, all = {0};
    uint64_t count = 0;
    for (; count < HR_BUF_COUNT(self->choices, choice); count++) put(&all, &count, sizeof count);
    put_chosen(self, &body, &all, HR_PARQUET_PLAIN);
    put_field(&header, 7, HR_THRIFT_STRUCT);
    put_int(&header, 1, (int64_t)count);
    put_int(&header, 2, HR_PARQUET_PLAIN);
    put_page(self, 2, header, body, 0);
    hr_buf_free(&all);
}

/* Returns how many rows start in it. */
static int64_t put_data_page(writing *self, const entry *entries, size_t count)
{
    const parquet_column *column = self->column;
    hr_buf repetitions = {0}, definitions = {0}, chosen = {0}, header = {0}, body = {0};
    int64_t rows = 0;
    for (const entry *each = entries; each < entries + count; each++) {
        rows += !each->repetition;
        put(&repetitions, &(uint64_t){each->repetition}, sizeof(uint64_t));
        put(&definitions, &(uint64_t){each->definition}, sizeof(uint64_t));
        if (each->definition == max_definition(column))
            put(&chosen, &(uint64_t){each->choice}, sizeof(uint64_t));
    }
    put_levels(self, &body, &repetitions, column->lists);
    size_t repetition_bytes = body.size;
    put_levels(self, &body, &definitions, max_definition(column));
    size_t level_bytes = body.size;
    put_chosen(self, &body, &chosen, column->encoding);
    put_field(&header, self->style.version_2 ? 8 : 5, HR_THRIFT_STRUCT);
    put_int(&header, 1, (int64_t)count);
    if (self->style.version_2) {
        put_int(&header, 2, (int64_t)(count - HR_BUF_COUNT(chosen, uint64_t)));
        put_int(&header, 3, rows);
        put_int(&header, 4, column->encoding);
        put_int(&header, 5, (int64_t)(level_bytes - repetition_bytes));
        put_int(&header, 6, (int64_t)repetition_bytes);
        put_page(self, 3, header, body, level_bytes);
    } else {
        put_int(&header, 2, column->encoding);
        for (int id = 3; id <= 4; id++)
            put_int(&header, id, self->style.packs_levels ? HR_PARQUET_BIT_PACKED : HR_PARQUET_RLE);
        put_page(self, 0, header, body, 0);
    }
    hr_buf_free(&repetitions);
    hr_buf_free(&definitions);
    hr_buf_free(&chosen);
    return rows;
}

static void put_data_pages(writing *self)
{
    const entry *entries = HR_BUF_ITEMS(self->entries, entry);
    size_t count = HR_BUF_COUNT(self->entries, entry);
    int64_t row = 0;
    self->pages = 0;
    for (size_t first = 0, end; first < count; first = end, self->pages++) {
        end = HR_MIN(count, first + (size_t)self->style.page_values);
        while (self->style.has_offset_index && end < count && entries[end].repetition) end++;
        size_t start = self->file.size;
        put_long(&self->locations, 1, (int64_t)start);
        put_long(&self->locations, 3, row);
        row += put_data_page(self, entries + first, end - first);
        put_int(&self->locations, 2, (int64_t)(self->file.size - start));
        put_stop(&self->locations);
    }
}

/* ---- The file ---- */

static void put_offset_index(writing *self)
{
    size_t start = self->file.size;
    put_list(&self->file, 1, HR_THRIFT_STRUCT, self->pages);
    put(&self->file, self->locations.data, self->locations.size);
    put_stop(&self->file);
    put_long(&self->groups, 4, (int64_t)start);
    put_int(&self->groups, 5, (int64_t)(self->file.size - start));
}

static void put_chunk(writing *self, int64_t first_row)
{
    self->choices.size = self->entries.size = self->locations.size = 0;
    draw_choices(self, first_row);
    for (int row = 0; row < self->style.group_rows; row++)
        draw_node(self, 0, (entry){.choice = (uint32_t)row});
    hr_buf *to = &self->groups;
    int64_t start = (int64_t)self->file.size;
    put_long(to, 2, 0);
    put_field(to, 3, HR_THRIFT_STRUCT);
    put_int(to, 1, self->column->type);
    put_list(to, 2, HR_THRIFT_I32, 0);
    put_list(to, 3, HR_THRIFT_BINARY, 0);
    put_int(to, 4, self->style.codec);
    put_long(to, 5, (int64_t)HR_BUF_COUNT(self->entries, entry));
    if (self->column->encoding == HR_PARQUET_RLE_DICTIONARY) {
        put_long(to, 11, start);
        put_dictionary(self);
    }
    put_long(to, 9, (int64_t)self->file.size);
    put_data_pages(self);
    for (int id = 6; id <= 7; id++) put_long(to, id, (int64_t)self->file.size - start);
    put_stop(to);
    if (self->style.has_offset_index) put_offset_index(self);
    put_stop(to);
}

static void put_elements(hr_buf *to, const parquet_column *column)
{
    enum { REPEATED = 2, LIST = 3, DECIMAL = 5 };
    const char *name = column->name;
    for (int depth = 0; depth < column->lists; depth++, name = "element") {
        put_int(to, 3, column->is_optional);
        put_text(to, 4, name);
        put_int(to, 5, 1);
        put_int(to, 6, LIST);
        put_stop(to);
        put_int(to, 3, REPEATED);
        put_text(to, 4, "list");
        put_int(to, 5, 1);
        put_stop(to);
    }
    put_int(to, 1, column->type);
    if (column->type == HR_PARQUET_FIXED_BYTE_ARRAY) put_int(to, 2, PARQUET_FIXED_BYTES);
    put_int(to, 3, column->is_optional);
    put_text(to, 4, name);
    if (column->converted_type) put_int(to, 6, column->converted_type);
    if (column->converted_type == DECIMAL) put_int(to, 7, 2);
    put_stop(to);
}

static void put_footer(writing *self, const parquet_column *columns, int count)
{
    hr_buf *to = &self->file;
    size_t start = to->size;
    int elements = 1;
    for (int c = 0; c < count; c++) elements += 1 + 2 * columns[c].lists;
    put_int(to, 1, 1);
    put_list(to, 2, HR_THRIFT_STRUCT, elements);
    put_text(to, 4, "schema");
    put_int(to, 5, count);
    put_stop(to);
    for (int c = 0; c < count; c++) put_elements(to, &columns[c]);
    put_long(to, 3, (int64_t)self->style.groups * self->style.group_rows);
    put_list(to, 4, HR_THRIFT_STRUCT, self->style.groups);
    put(to, self->groups.data, self->groups.size);
    if (self->style.arrow_schema) {
        put_list(to, 5, HR_THRIFT_STRUCT, 1);
        put_text(to, 1, "ARROW:schema");
        put_text(to, 2, self->style.arrow_schema);
        put_stop(to);
    }
    put_stop(to);
    put(to, &(uint32_t){(uint32_t)(to->size - start)}, 4);
    put(to, "PAR1", 4);
}

hr_buf write_parquet(parquet_column *columns, int count, parquet_style style, hr_rng *rng)
{
    writing self = {.style = style, .rng = rng};
    put(&self.file, "PAR1", 4);
    for (int c = 0; c < count; c++)
        for (int level = 0; level <= PARQUET_MOST_LISTS; level++)
            put(&columns[c].lod[level], &(int64_t){0}, sizeof(int64_t));
    for (int group = 0; group < style.groups; group++) {
        size_t start = self.file.size;
        put_list(&self.groups, 1, HR_THRIFT_STRUCT, count);
        for (self.column = columns; self.column < columns + count; self.column++)
            put_chunk(&self, (int64_t)group * style.group_rows);
        put_long(&self.groups, 2, (int64_t)(self.file.size - start));
        put_long(&self.groups, 3, style.group_rows);
        put_stop(&self.groups);
    }
    put_footer(&self, columns, count);
    hr_buf_free(&self.groups);
    hr_buf_free(&self.choices);
    hr_buf_free(&self.entries);
    hr_buf_free(&self.locations);
    return self.file;
}

void free_parquet_columns(parquet_column *columns, int count)
{
    for (int c = 0; c < count; c++) {
        hr_buf_free(&columns[c].values);
        for (int level = 0; level <= PARQUET_MOST_LISTS; level++)
            hr_buf_free(&columns[c].lod[level]);
    }
}

parquet_style draw_parquet_style(int most_rows, hr_rng *rng)
{
    parquet_style style = {.groups = 1 + (int)hr_rng_below(rng, 2)};
    style.group_rows = 1 + (int)hr_rng_below(rng, (uint64_t)most_rows);
    style.page_values = 1 + (int)hr_rng_below(rng, 2 * (uint64_t)style.group_rows);
    uint64_t codec = hr_rng_below(rng, 2 * HR_PARQUET_UNKNOWN_CODEC), flags = hr_rng_next(rng);
    if (codec < HR_PARQUET_UNKNOWN_CODEC && codec != HR_PARQUET_LZO) style.codec = codec;
    style.version_2 = flags & 1;
    style.has_offset_index = flags & 2;
    style.has_checksums = (flags & 12) == 0;
    style.packs_levels = (flags & 48) == 0;
    return style;
}

parquet_column draw_parquet_column(const char *name, hr_rng *rng)
{
    static const struct {
        hr_parquet_type type;
        hr_parquet_encoding encoding;
    } kinds[] = {
        {HR_PARQUET_BOOLEAN, HR_PARQUET_RLE},
        {HR_PARQUET_INT32, HR_PARQUET_DELTA_BINARY_PACKED},
        {HR_PARQUET_INT64, HR_PARQUET_DELTA_BINARY_PACKED},
        {HR_PARQUET_FLOAT, HR_PARQUET_BYTE_STREAM_SPLIT},
        {HR_PARQUET_DOUBLE, HR_PARQUET_BYTE_STREAM_SPLIT},
        {HR_PARQUET_BYTE_ARRAY, HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY},
        {HR_PARQUET_BYTE_ARRAY, HR_PARQUET_DELTA_BYTE_ARRAY},
        {HR_PARQUET_FIXED_BYTE_ARRAY, HR_PARQUET_DELTA_BYTE_ARRAY},
        {HR_PARQUET_FIXED_BYTE_ARRAY, HR_PARQUET_BYTE_STREAM_SPLIT},
    };
    uint64_t kind = hr_rng_below(rng, HR_COUNT(kinds)), nulls = hr_rng_below(rng, 4);
    hr_parquet_encoding encodings[] = {HR_PARQUET_PLAIN, HR_PARQUET_RLE_DICTIONARY,
                                       kinds[kind].encoding};
    parquet_column column = {
        .name = name, .type = kinds[kind].type, .is_optional = nulls > 0, .has_nulls = nulls > 1};
    column.encoding = encodings[hr_rng_below(rng, HR_COUNT(encodings))];
    column.lists = hr_rng_below(rng, 2) ? 0 : 1 + (int)hr_rng_below(rng, PARQUET_MOST_LISTS);
    return column;
}
