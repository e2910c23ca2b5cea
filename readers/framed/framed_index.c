/* Record indexes of framed files. In text, an entry's detail is the number of line ends inside the
 * records before it. */
#include "io/files/url.h"
#include "io/text/delimited.h"
#include "readers/framed/framed.h"
#include "readers/index/index_store.h"

/* Anchors of smaller records are found at once, and their indexes are large. */
#define LEAST_KEPT_RECORD_BYTES 2048

static const hr_inputs *inputs_of(const hr_source *source)
{
    return &((const hr_framed *)source)->inputs;
}

static uint64_t rules(const hr_source *source, int64_t file)
{
    const hr_framed *self = (const hr_framed *)source;
    uint64_t hash = hr_key((uint64_t)self->files[file].start, self->files[file].layout.separator);
    for (const char *at = self->framing->name; *at; at++) hash = hr_key(hash, (uint8_t)*at);
    if (self->rules) hash = hr_key(hash, self->rules);
    const struct hr_framed_file *its = &self->files[file];
    uint64_t variant = 2 * its->variant + (its->layout.separator && its->layout.has_backslashes);
    return variant ? hr_key(hash, variant) : hash;
}

void hr_framed_correct(const hr_framed *self, hr_block *block)
{
    block->corrections = self->framing->correction;
    hr_correct(self->source.corrections, block->corrections);
}

static bool needs_sure_index(const hr_framed *self)
{
    const hr_corrections *corrections = self->source.corrections;
    return self->framing->correction && corrections && corrections->needs_sure_indexes;
}

/* Damage to the index ends the search, and shows when the index is used. */
static hr_status search_gaps(const hr_framed *self, int64_t file, const hr_index_view *view,
                             bool *found, hr_error *err)
{
    hr_file_window window = {.file = self->inputs.items[file].file};
    hr_index_walk walk = {.view = view};
    hr_status rc = HR_OK;
    int64_t end = 0, offset, size;
    for (; !rc && !*found && hr_index_walk_next(&walk, &offset, &size); end = offset + size)
        if (offset > end)
            rc = self->framing->gap_has_records(self, &window, (hr_byte_range){end, offset}, found,
                                                err);
    hr_byte_range rest = {end, hr_file_size(window.file)};
    if (!rc && !*found && walk.number == view->count)
        rc = self->framing->gap_has_records(self, &window, rest, found, err);
    hr_buf_free(&window.buffer);
    return rc;
}

static hr_status accept(hr_source *source, int64_t file, const hr_index_view *view,
                        hr_index_mark mark, bool *fits, hr_error *err)
{
    hr_framed *self = (hr_framed *)source;
    if (mark == HR_INDEX_CORRECTED) hr_correct(source->corrections, self->framing->correction);
    if (mark) return HR_OK;
    bool is_stale = needs_sure_index(self);
    hr_status rc = HR_OK;
    /* Other rules are none of the first release's. */
    if (!is_stale && self->framing->gap_has_records && !self->rules)
        rc = search_gaps(self, file, view, &is_stale, err);
    *fits = !is_stale;
    self->files[file].has_unmarked_index = *fits;
    return rc;
}

static hr_status scan(hr_source *source, int64_t file, hr_index_builder *builder, hr_error *err)
{
    const hr_framing *framing = ((hr_framed *)source)->framing;
    const struct hr_framed_file *its = &((hr_framed *)source)->files[file];
    /* A stream does not count what decode() skips. */
    int64_t shift = its->start - (int64_t)its->layout.start;
    hr_block *block = hr_block_create();
    if (!block) return hr_no_memory(err);
    hr_pass pass;
    uint64_t inner_lines = 0;
    int64_t end = 0;
    bool has_gaps = false, is_corrected = false;
    hr_status rc = hr_pass_open(&pass, source, file, err);
    while (!rc) {
        rc = hr_pass_next(&pass, block, err);
        is_corrected |= block->corrections != 0;
        if (rc) break;
        const hr_record *record = HR_BUF_ITEMS(block->records, hr_record);
        bool has_lines = its->layout.separator && memchr(block->bytes.data, '"', block->bytes.size);
        for (size_t left = hr_block_count(block); left && !rc; left--, record++) {
            hr_index_entry entry = {record->offset + shift, record->size, inner_lines, NULL};
            has_gaps |= entry.offset != end;
            end = entry.offset + entry.size;
            if (framing->detail && record->data)
                entry.detail = framing->detail((hr_bytes){record->data, record->size});
            rc = hr_index_add_record(builder, source, record, entry, err);
            if (has_lines && record->data)
                inner_lines +=
                    hr_count_lines((hr_bytes){record->data, record->size}, its->keeps_returns);
        }
    }
    if (is_corrected)
        builder->mark = HR_INDEX_CORRECTED;
    else if (needs_sure_index((hr_framed *)source) || (has_gaps && framing->gap_has_records))
        builder->mark = HR_INDEX_SURE;
    hr_pass_close(&pass);
    hr_block_release(block);
    return rc == HR_END ? HR_OK : rc;
}

static void describe(const hr_source *source, const hr_index_entry *entry, hr_block *block)
{
    block->context = ((const hr_framed *)source)->files[block->file].layout.context;
    block->detail = entry->reason ? -1 : (int64_t)entry->detail;
}

static hr_status fetch(const hr_source *source, int64_t file, const hr_index_entry *entry,
                       hr_arena *arena, hr_bytes *record, hr_error *err)
{
    const hr_framed *self = (const hr_framed *)source;
    return self->framing->fetch(self, file, entry, arena, record, err);
}

static const hr_indexing indexing = {inputs_of, rules, accept, scan, describe, fetch};

hr_status hr_framed_offer_index(hr_framed *self, const hr_index_request *request, hr_error *err)
{
    for (int64_t i = 0; i < self->inputs.count; i++) {
        const hr_input *input = &self->inputs.items[i];
        hr_no_seeking why = self->files[i].no_seeking;
        if (input->problem || !why.cause) continue;
        if (!request->required) return HR_OK;
        return hr_fail(
            err, HR_EINVAL,
            "%s: is %s, so it can only be read from its start, which rules out an index "
            "and shuffle_mode=global; use shuffle_mode=buffer, %s, or `headrace pack` it",
            input->path, why.cause, why.remedy);
    }
    self->source.indexing = &indexing;
    self->sequential = true;
    return HR_OK;
}

/* ---- Blocks of remote files ---- */

hr_status hr_framed_keep_indexes(hr_framed *self, hr_pool *pool, hr_error *err)
{
    if (self->source.access != HR_BLOCKS || self->framing->unchecked ||
        self->record_bytes < LEAST_KEPT_RECORD_BYTES || !hr_is_url(self->inputs.items->path))
        return HR_OK;
    hr_index_request request = {.policy = HR_INDEX_STORED};
    return hr_indexes_obtain(&self->source, &indexing, &request, pool, NULL, &self->indexes, err);
}

int64_t hr_framed_indexed_start(const hr_framed *self, int64_t file, int64_t from)
{
    if (!self->indexes || !hr_index_is_clean(&self->indexes[file])) return -1;
    int64_t size = hr_file_size(self->inputs.items[file].file);
    if (!from || from >= size) return from ? size : 0;
    const hr_index_view *view = &self->indexes[file].view;
    hr_index_entry entry;
    int64_t low = 0;
    for (int64_t high = view->count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (!hr_index_look_up(view, middle, &entry)) return -1;
        if (entry.offset < from)
            low = middle + 1;
        else
            high = middle;
    }
    if (self->framing->settle) low = self->framing->settle_by_index(view, low, from);
    if (low == view->count) return size;
    return low >= 0 && hr_index_look_up(view, low, &entry) && entry.offset <= size ? entry.offset
                                                                                   : -1;
}

/* ---- Counting the records of blocks ---- */

typedef struct counting {
    const hr_framed *source;
    const hr_stored_index *indexes;
    int64_t *counts;
} counting;

/* The number of a range's first record, or -1 if the index is damaged. */
static hr_status first_of_range(const hr_framed *self, int64_t file, hr_file_window *window,
                                hr_index_walk *walk, int64_t range, int64_t *first, hr_error *err)
{
    const hr_framing *framing = self->framing;
    int64_t from = range * (int64_t)self->block_bytes, start;
    *first = -1;
    if (!hr_index_walk_to(walk, from + (int64_t)framing->lead)) return HR_OK;
    *first =
        framing->settle ? framing->settle_by_index(walk->view, walk->number, from) : walk->number;
    if (*first >= 0) return HR_OK;
    hr_index_walk further = *walk;
    hr_status rc =
        hr_framed_find_start(self, file, window, from, hr_file_size(window->file), &start, err);
    if (!rc && hr_index_walk_to(&further, start < 0 ? INT64_MAX : start)) *first = further.number;
    return rc;
}

static hr_status count_file(void *data, int64_t file, hr_error *err)
{
    const counting *job = data;
    const hr_framed *self = job->source;
    if (!hr_index_is_clean(&job->indexes[file])) return HR_OK;
    const hr_index_view *view = &job->indexes[file].view;
    int64_t *counts = job->counts + self->first_part[file];
    int64_t parts = self->first_part[file + 1] - self->first_part[file];
    hr_file_window window = {.file = self->inputs.items[file].file};
    hr_index_walk walk = {.view = view};
    hr_status rc = HR_OK;
    for (int64_t part = 0, first = 0, end; part < parts; part++, first = end) {
        end = view->count;
        if (part + 1 < parts) rc = first_of_range(self, file, &window, &walk, part + 1, &end, err);
        /* The parts after damage to the index are counted by loading them. */
        if (rc || end < first) break;
        counts[part] = end - first;
    }
    hr_buf_free(&window.buffer);
    return rc;
}

hr_status hr_framed_count(hr_source *source, hr_pool *pool, int64_t *counts, hr_error *err)
{
    const hr_framed *self = (hr_framed *)source;
    if (source->access != HR_BLOCKS) return HR_OK;
    hr_stored_index *indexes;
    hr_index_request request = {.policy = HR_INDEX_WORTHWHILE};
    hr_status rc = hr_indexes_obtain(source, &indexing, &request, pool, NULL, &indexes, err);
    counting job = {self, indexes, counts};
    if (!rc) rc = hr_pool_for(pool, self->inputs.count, count_file, &job, err);
    hr_indexes_free(indexes, self->inputs.count);
    return rc;
}
