#include "readers/parquet/file/cursor.h"

#include "core/base/span.h"
#include "readers/parquet/file/lists.h"
#include "readers/parquet/file/page.h"

/* The `row` of a cursor that must start anew. */
#define NOWHERE INT64_MAX

/* No checksum covers a page's header, and a wrong count there would shift all later rows. So rows
 * are given only while each page so far has proved its count, or if all counts add up. Adding them
 * waits for the first doubt, since over a network it may take a request for each page. A list of
 * pages proves the rows of each, and leaves in doubt only where its last list ends. */
typedef struct tally {
    enum { NOT_ADDED, ADDS_UP, DIFFERS } state;
    int64_t first_doubt; /* the offset from which no page is read, or INT64_MAX */
    int64_t page;        /* the offset of the one that `message` is about; or 0 */
    hr_buf message;
} tally;

struct hr_parquet_cursor {
    hr_parquet_chunk chunk;
    const hr_parquet_dictionary *dictionary;
    const hr_buf *starts;
    int64_t row;       /* the next to start */
    int64_t page;      /* the offset of this one, for messages; or 0 */
    int64_t next_page; /* likewise of the next */
    size_t left;       /* of this page's values, with nulls and empty lists */
    hr_page_parts parts;
    hr_values values;
    hr_buf body, levels;
    /* Each block of a damaged page asks for it anew. These spare it the way there and the page. */
    hr_parquet_page_start reached; /* the last page looked for, and the rows that start before it */
    int64_t bad_page;              /* the offset of the last that could not be loaded; or 0 */
    hr_buf damage;                 /* the message for that one */
    tally counts;
};

/* One call's move through the rows. */
typedef struct passage {
    hr_parquet_cursor *cursor;
    hr_parquet_scratch *scratch;
    const hr_items *items; /* NULL while rows are skipped */
    hr_lists lists;
    hr_error *err;
} passage;

hr_parquet_cursor *hr_parquet_cursor_create(const hr_allocator *allocator)
{
    hr_parquet_cursor *self = hr_calloc(1, sizeof *self);
    if (self) self->body.allocator = self->values.assembled.allocator = allocator;
    return self;
}

void hr_parquet_cursor_free(hr_parquet_cursor *self)
{
    if (!self) return;
    hr_values_free(&self->values);
    hr_buf_free(&self->body);
    hr_buf_free(&self->levels);
    hr_buf_free(&self->damage);
    hr_buf_free(&self->counts.message);
    hr_free(self);
}

size_t hr_parquet_cursor_bytes(const hr_parquet_cursor *self)
{
    return sizeof *self + self->body.capacity + self->levels.capacity +
           self->values.assembled.capacity;
}

void hr_parquet_cursor_start(hr_parquet_cursor *self, const hr_parquet_chunk *chunk,
                             const hr_parquet_dictionary *dictionary, const hr_buf *starts)
{
    self->chunk = *chunk;
    self->dictionary = dictionary;
    self->starts = starts;
    self->row = NOWHERE;
    self->reached = (hr_parquet_page_start){0};
    self->bad_page = 0;
    self->counts.state = starts && !chunk->column->max_repetition ? ADDS_UP : NOT_ADDED;
    self->counts.first_doubt = INT64_MAX;
}

static bool has_values(const hr_parquet_cursor *self)
{
    return self->chunk.column->conversion != HR_PARQUET_ALL_NULL;
}

static hr_status load_page(const passage *pass, const hr_page *page, hr_bytes *body)
{
    hr_parquet_cursor *self = pass->cursor;
    if (page->offset == self->bad_page)
        return hr_fail(pass->err, HR_EDATA, "%s", (const char *)self->damage.data);
    hr_error why;
    hr_status rc = hr_page_load(&self->chunk, page, pass->scratch, &self->body, body, &why);
    if (!rc) return HR_OK;
    if (rc == HR_EDATA) {
        self->damage.size = 0;
        if (!hr_buf_printf(&self->damage, "%s", why.message)) return hr_no_memory(pass->err);
        self->bad_page = page->offset;
    }
    hr_error_copy(pass->err, &why);
    return rc;
}

static hr_status add_counts(const passage *pass)
{
    tally *counts = &pass->cursor->counts;
    if (counts->state != NOT_ADDED) return HR_OK;
    hr_error why;
    hr_status rc =
        hr_parquet_check_counts(&pass->cursor->chunk, pass->scratch, &counts->page, &why);
    if (rc && rc != HR_EDATA) return hr_error_copy(pass->err, &why);
    counts->message.size = 0;
    if (rc && !hr_buf_printf(&counts->message, "%s", why.message)) return hr_no_memory(pass->err);
    counts->state = rc ? DIFFERS : ADDS_UP;
    return HR_OK;
}

static hr_status miscounted(const passage *pass)
{
    const tally *counts = &pass->cursor->counts;
    pass->cursor->page = counts->page;
    return hr_fail(pass->err, HR_EDATA, "%s", (const char *)counts->message.data);
}

/* Fails, for the page at that offset and all later ones, unless the counts add up. */
static hr_status doubt(const passage *pass, int64_t offset)
{
    if (pass->cursor->starts) return HR_OK;
    tally *counts = &pass->cursor->counts;
    hr_status rc = add_counts(pass);
    if (rc || counts->state == ADDS_UP) return rc;
    counts->first_doubt = offset;
    return miscounted(pass);
}

/* An offset index counts rows, so it cannot tell that the last one of a page lacks some items. */
static hr_status check_last_list(const passage *pass, const hr_page *page)
{
    const hr_parquet_cursor *self = pass->cursor;
    if (!self->chunk.info->index_size || !hr_page_seems_to_go_on(page, &self->parts)) return HR_OK;
    hr_status rc = add_counts(pass);
    if (rc || self->counts.state == ADDS_UP) return rc;
    return hr_fail(pass->err, HR_EDATA, "its header counts fewer values than it has");
}

static hr_status check_page_count(const passage *pass, const hr_page *page, bool is_split)
{
    const hr_parquet_cursor *self = pass->cursor;
    if (self->counts.state == ADDS_UP) return HR_OK;
    if (!is_split) return doubt(pass, page->offset);
    if (self->starts) return check_last_list(pass, page);
    if (hr_page_proves_count(self->chunk.column, page, &self->parts)) return HR_OK;
    return doubt(pass, page->offset);
}

static hr_status open_page(const passage *pass, const hr_page *page)
{
    hr_parquet_cursor *self = pass->cursor;
    const hr_parquet_column *column = self->chunk.column;
    hr_cpu_flags cpu = pass->scratch->cpu;
    hr_bytes body;
    hr_status rc = load_page(pass, page, &body);
    if (!rc) rc = hr_page_split(column, page, body, cpu, &self->levels, &self->parts, pass->err);
    if (rc && rc != HR_EDATA) return rc;
    hr_status verdict = check_page_count(pass, page, !rc);
    if (verdict) return verdict;
    self->left = (size_t)page->count;
    if (rc || !has_values(self)) return rc;
    hr_values_layout layout = {page->encoding, column->type, column->stored_size,
                               self->dictionary->count, hr_page_kernels_for(cpu)};
    return hr_values_start(&self->values, layout, self->parts.values, pass->err);
}

/* Whether the list of pages, if there is one, lets the next page come after `row` rows have
 * started. An offset index that lies would otherwise shift rows unnoticed. */
static bool agrees_with_starts(const hr_parquet_cursor *self, int64_t row)
{
    if (!self->starts || row >= self->chunk.rows) return row <= self->chunk.rows;
    const hr_parquet_page_start *start = hr_parquet_page_of(self->starts, row);
    if (row == start->row) return self->next_page <= start->offset;
    return self->next_page > start->offset && self->next_page < start[1].offset;
}

static hr_status check_count(const passage *pass, int64_t row)
{
    if (agrees_with_starts(pass->cursor, row)) return HR_OK;
    if (row > pass->cursor->chunk.rows) return hr_chunk_miscounted(&pass->cursor->chunk, pass->err);
    return hr_page_misindexed(pass->err);
}

/* Reads the header of the next page with rows. HR_END at the end of the chunk. */
static hr_status next_header(const passage *pass, hr_page *page)
{
    hr_parquet_cursor *self = pass->cursor;
    self->reached = (hr_parquet_page_start){self->next_page, self->row};
    for (;;) {
        if (self->next_page >= hr_chunk_end(&self->chunk)) return HR_END;
        if (self->next_page >= self->counts.first_doubt) return miscounted(pass);
        self->page = self->next_page;
        hr_status rc =
            hr_page_read_header(&self->chunk, self->page, pass->scratch, page, pass->err);
        if (rc) return rc;
        self->next_page = page->end;
        if (hr_page_has_rows(page)) return HR_OK;
        /* It may have had rows before its header was damaged. */
        if (page->type != HR_PAGE_DICTIONARY || !self->chunk.info->has_dictionary)
            rc = doubt(pass, page->offset);
        if (rc) return rc;
    }
}

static hr_status ends_early(const passage *pass)
{
    pass->cursor->page = 0;
    return hr_chunk_miscounted(&pass->cursor->chunk, pass->err);
}

static hr_status skip_values(const passage *pass, size_t count)
{
    hr_parquet_cursor *self = pass->cursor;
    uint32_t greatest = (uint32_t)self->chunk.column->max_definition;
    size_t values;
    if (!hr_runs_skip(&self->parts.repetitions, count) ||
        !hr_runs_count(&self->parts.definitions, count, greatest, &values))
        return hr_page_bad_levels(pass->err);
    return has_values(self) ? hr_values_skip(&self->values, values, pass->err) : HR_OK;
}

static hr_status read_flat(const passage *pass, size_t count)
{
    hr_runs *levels = &pass->cursor->parts.definitions;
    uint32_t greatest = (uint32_t)pass->cursor->chunk.column->max_definition;
    uint8_t definitions[HR_ITEM_BATCH];
    hr_status rc = HR_OK;
    for (size_t step; count && !rc; count -= step) {
        /* Where there is no null, no level needs decoding. */
        hr_runs ahead = *levels;
        step = hr_runs_skip_repeats(&ahead, count, greatest);
        if (step >= HR_MIN(count, HR_ITEM_BATCH)) {
            *levels = ahead;
            rc = hr_items_add_values(pass->items, step, pass->err);
            continue;
        }
        step = HR_MIN(count, HR_ITEM_BATCH);
        rc = hr_runs_read_bytes(levels, step, definitions)
                 ? hr_items_add(pass->items, definitions, step, pass->err)
                 : hr_page_bad_levels(pass->err);
    }
    return rc;
}

/* Moves to row `end` of a column in no list, where each value is a row. */
static hr_status pass_flat(passage *pass, int64_t end)
{
    hr_parquet_cursor *self = pass->cursor;
    while (self->row < end) {
        hr_status rc = HR_OK;
        if (!self->left) {
            hr_page page;
            rc = next_header(pass, &page);
            if (!rc) rc = check_count(pass, self->row + page.count);
            if (rc) return rc == HR_END ? ends_early(pass) : rc;
            bool is_skipped = !pass->items && page.count <= end - self->row;
            if (is_skipped) rc = add_counts(pass);
            if (rc) return rc;
            if (is_skipped && self->counts.state == ADDS_UP) {
                self->row += page.count;
                continue;
            }
            rc = open_page(pass, &page);
        }
        size_t count = HR_MIN(self->left, (size_t)(end - self->row));
        self->left -= count;
        self->row += (int64_t)count;
        if (!rc && pass->items) rc = read_flat(pass, count);
        if (!rc && !pass->items && self->left) rc = skip_values(pass, count);
        if (rc) return rc;
    }
    return HR_OK;
}

static hr_status read_nested(passage *pass, size_t count)
{
    hr_page_parts *parts = &pass->cursor->parts;
    uint8_t repetitions[HR_ITEM_BATCH], definitions[HR_ITEM_BATCH];
    hr_status rc = HR_OK;
    for (size_t step; count && !rc; count -= step) {
        step = HR_MIN(count, HR_ITEM_BATCH);
        if (!hr_runs_read_bytes(&parts->repetitions, step, repetitions) ||
            !hr_runs_read_bytes(&parts->definitions, step, definitions))
            return hr_page_bad_levels(pass->err);
        rc = hr_lists_add(&pass->lists, pass->items, repetitions, definitions, step, pass->err);
    }
    return rc;
}

/* Whether it is known without a look at the next page that no row goes on in it. */
static bool next_page_starts_row(const hr_parquet_cursor *self)
{
    if (!self->starts) return !self->row;
    const hr_parquet_page_start *start = hr_parquet_page_of(self->starts, self->row);
    return start->row == self->row && start->offset == self->next_page;
}

/* This page has the start of the next row. With too high a count, that is its levels' padding. */
static hr_status check_next_row(const passage *pass)
{
    const hr_parquet_cursor *self = pass->cursor;
    if (self->row >= self->chunk.rows) return check_count(pass, self->row + 1);
    if (self->starts && hr_parquet_page_of(self->starts, self->row)->offset > self->page)
        return hr_page_misindexed(pass->err);
    return HR_OK;
}

/* Moves to row `end` of a column in lists. A row ends only where the next one starts, which may be
 * pages later. */
static hr_status pass_nested(passage *pass, int64_t end)
{
    hr_parquet_cursor *self = pass->cursor;
    for (;;) {
        hr_status rc;
        if (!self->left) {
            if (self->row == end && next_page_starts_row(self)) return HR_OK;
            hr_page page;
            rc = check_count(pass, self->row);
            if (!rc) rc = next_header(pass, &page);
            if (rc == HR_END) return self->row == end ? HR_OK : ends_early(pass);
            if (!rc) rc = open_page(pass, &page);
            if (rc) return rc;
        }
        size_t count = self->left;
        int64_t rows_left = end - self->row;
        if (!hr_runs_measure(self->parts.repetitions, &count, &rows_left))
            return hr_page_bad_levels(pass->err);
        self->left -= count;
        self->row = end - rows_left;
        if (pass->items)
            rc = read_nested(pass, count);
        else
            rc = self->left ? skip_values(pass, count) : HR_OK;
        if (rc) return rc;
        if (self->left) return check_next_row(pass);
    }
}

static hr_status pass_rows(passage *pass, int64_t end)
{
    return pass->cursor->chunk.column->max_repetition ? pass_nested(pass, end)
                                                      : pass_flat(pass, end);
}

/* Goes to the nearest known place at or before the row, and skips from there. */
static hr_status seek(passage *pass, int64_t row)
{
    hr_parquet_cursor *self = pass->cursor;
    if (self->row == row) return HR_OK;
    hr_parquet_page_start start = {self->chunk.info->offset, 0};
    if (self->starts) start = *hr_parquet_page_of(self->starts, row);
    if (self->reached.row > start.row && self->reached.row <= row) start = self->reached;
    if (self->row > row || self->row < start.row) {
        self->page = 0;
        hr_status rc = hr_chunk_check(&self->chunk, pass->err);
        if (rc) return rc;
        self->row = start.row;
        self->next_page = start.offset;
        self->left = 0;
    }
    return pass_rows(pass, row);
}

static hr_status read_rows(hr_parquet_cursor *self, int64_t first, int64_t count, hr_items items,
                           hr_parquet_scratch *scratch, hr_error *err)
{
    if (!count) return HR_OK;
    items.column = self->chunk.column;
    items.dictionary = self->dictionary;
    items.values = &self->values;
    items.kernels = hr_page_kernels_for(scratch->cpu);
    passage pass = {.cursor = self, .scratch = scratch, .err = err};
    hr_file_note_use(self->chunk.file);
    hr_status rc = seek(&pass, first);
    pass.items = &items;
    if (!rc) rc = pass_rows(&pass, first + count);
    if (!rc) rc = hr_lists_finish(&pass.lists, items.column, err);
    items.into->size = items.into->values.size;
    if (rc) self->row = NOWHERE;
    return hr_chunk_blame(&self->chunk, self->page, rc, err);
}

hr_status hr_parquet_read(hr_parquet_cursor *self, int64_t first, int64_t count, size_t most_bytes,
                          hr_parquet_scratch *scratch, hr_gathered *into, hr_error *err)
{
    hr_items items = {
        .into = into, .most_bytes = most_bytes, .size = self->chunk.column->item_size};
    return read_rows(self, first, count, items, scratch, err);
}

hr_status hr_parquet_read_narrow(hr_parquet_cursor *self, int64_t first, int64_t count,
                                 hr_parquet_scratch *scratch, hr_gathered *into, hr_error *err)
{
    hr_items items = {.into = into, .most_bytes = SIZE_MAX, .size = sizeof(uint32_t)};
    return read_rows(self, first, count, items, scratch, err);
}

hr_status hr_parquet_read_spans(hr_parquet_cursor *self, int64_t first, int64_t count,
                                hr_parquet_scratch *scratch, hr_gathered *into, hr_error *err)
{
    hr_items items = {
        .into = into, .most_bytes = SIZE_MAX, .size = sizeof(hr_span), .as_spans = true};
    return read_rows(self, first, count, items, scratch, err);
}
