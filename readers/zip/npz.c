/* NumPy's .npz: the arrays of an archive side by side, with a record for each row. Stored arrays
 * are read in place, and compressed ones are inflated into memory. */
#include "core/base/number.h"
#include "core/base/span.h"
#include "io/files/paths.h"
#include "readers/common/array_rows.h"
#include "readers/common/row_files.h"
#include "readers/zip/member.h"

#include <inttypes.h>

#define SUFFIX ".npy"
/* As many as a chain has fields. */
#define MOST_ARRAYS 4096
/* More than the longest header that is read. */
#define HEAD_BYTES (12 << 10)
#define MOST_ADVISED 8

typedef struct npz_array {
    hr_bytes name;
    const hr_zip_member *member;
    hr_array_header header; /* its `start` is in the archive, or in the copy if there is one */
    hr_file *copy;
} npz_array;

typedef struct npz_file {
    hr_zip_directory directory;
    hr_buf arrays;
    size_t left_out;
    hr_buf note; /* on the arrays that are left out */
} npz_file;

typedef struct npz_source {
    hr_row_files rows;
    hr_strings wanted;
    const char *max_bytes;
    bool verify;
    int64_t limit; /* of the copies' bytes */
    const char *limit_name;
    _Atomic int64_t copied;
    npz_file *files;
} npz_source;

static npz_array *arrays_of(const npz_file *file)
{
    return HR_BUF_ITEMS(file->arrays, npz_array);
}

static size_t count_of(const npz_file *file)
{
    return HR_BUF_COUNT(file->arrays, npz_array);
}

static hr_quoted quote(hr_bytes name)
{
    return hr_quote(name.data, name.size);
}

static hr_status read_row(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                          hr_error *err)
{
    const npz_source *self = (npz_source *)source;
    int64_t file, row;
    hr_status rc = hr_row_files_find(&self->rows, record, &file, &row, err);
    for (int i = 0; !rc && i < source->field_count; i++) {
        if (!hr_sample_wants(sample, slot + i)) continue;
        const npz_array *array = &arrays_of(&self->files[file])[i];
        hr_file *bytes = array->copy ? array->copy : self->rows.inputs.items[file].file;
        rc = hr_array_read_row(bytes, &array->header, row, sample, slot + i, err);
    }
    return rc;
}

static void close_npz(hr_source *source)
{
    npz_source *self = (npz_source *)source;
    for (int64_t i = 0; i < self->rows.inputs.count; i++) {
        npz_file *file = &self->files[i];
        for (size_t a = 0; a < count_of(file); a++) hr_file_close(arrays_of(file)[a].copy);
        hr_buf_free(&file->arrays);
        hr_buf_free(&file->note);
        hr_zip_directory_free(&file->directory);
    }
    hr_row_files_close(source);
}

/* ---- One archive ---- */

/* Without its suffix. Empty unless it is an array's. */
static hr_bytes name_of(const hr_zip_member *member)
{
    hr_bytes name = hr_text_bytes(member->name + 1);
    name.size = hr_zip_name_ends_in(name, SUFFIX) ? name.size - strlen(SUFFIX) : 0;
    return name;
}

static hr_status check_rows(const npz_source *self, const npz_array *array, hr_error *err)
{
    const hr_array_header *header = &array->header;
    hr_field field = hr_array_row_field(header);
    size_t size;
    if (!header->rank) return hr_fail(err, HR_EDATA, "it is one number, and has no rows");
    if (!hr_field_is_fixed(&field, &size)) return hr_fail(err, HR_EDATA, "its rows are too large");
    if (!size) return hr_fail(err, HR_EDATA, "its rows hold no elements");
    return hr_row_files_check_size(&self->rows, size, err);
}

/* `*has_rows` is false, and `err` says why, if the archive is sound but this can be no field. */
static hr_status read_header(const npz_source *self, const hr_input *input, npz_array *array,
                             bool *has_rows, hr_error *err)
{
    uint8_t bytes[HEAD_BYTES];
    hr_bytes head = {bytes, (size_t)HR_MIN(array->member->size, HEAD_BYTES)};
    hr_array_header *header = &array->header;
    hr_status rc = hr_zip_member_check(array->member, err);
    if (!rc) rc = hr_zip_member_extract(input, array->member, bytes, head.size, err);
    if (!rc && !hr_is_npy(head)) rc = hr_fail(err, HR_EDATA, "is no .npy file");
    if (rc) return rc;
    *has_rows = !hr_array_header_parse(head, header, err) && !check_rows(self, array, err);
    header->column_major &= header->rank > 1;
    if (*has_rows && header->bytes > (uint64_t)(array->member->size - header->start))
        return hr_fail(err, HR_EDATA, "is shorter than its shape %s",
                       hr_shape_text(header->shape, header->rank).text);
    return HR_OK;
}

/* False when out of memory. */
static bool note_left_out(npz_file *file, hr_bytes name, const char *cause)
{
    size_t before = file->left_out++;
    if (!before) return hr_buf_printf(&file->note, "%s is left out: %s", quote(name).text, cause);
    if (before < MOST_ADVISED)
        return hr_buf_printf(&file->note, "; %s is left out too", quote(name).text);
    return before > MOST_ADVISED || hr_buf_printf(&file->note, "; so are others");
}

static hr_status add_array(npz_source *self, int64_t index, const hr_zip_member *member,
                           hr_error *err)
{
    npz_file *file = &self->files[index];
    npz_array array = {.name = name_of(member), .member = member};
    if (count_of(file) == MOST_ARRAYS)
        return hr_fail(err, HR_EDATA,
                       "has over %d arrays; name some, as in npz(x, y), or if each is a sample, "
                       "give the format zip",
                       MOST_ARRAYS);
    bool has_rows = false;
    hr_status rc = read_header(self, &self->rows.inputs.items[index], &array, &has_rows, err);
    if (!rc && !has_rows && self->wanted.count) rc = HR_EDATA;
    if (rc == HR_EDATA) hr_error_prefix(err, "the array %s", quote(array.name).text);
    if (rc) return rc;
    bool added = has_rows ? hr_buf_append(&file->arrays, &array, sizeof array)
                          : note_left_out(file, array.name, err->message);
    return added ? HR_OK : hr_no_memory(err);
}

static hr_status add_named(npz_source *self, int64_t index, const char *name, hr_error *err)
{
    const hr_zip_directory *directory = &self->files[index].directory;
    const hr_zip_member *members = hr_zip_members(directory);
    for (size_t i = 0; *name && i < hr_zip_count(directory); i++)
        if (hr_bytes_equal(name_of(&members[i]), hr_text_bytes(name)))
            return add_array(self, index, &members[i], err);
    hr_error_set(err, HR_EDATA, "has no array %s", quote(hr_text_bytes(name)).text);
    for (size_t i = 0; i < HR_MIN(hr_zip_count(directory), MOST_ADVISED); i++)
        hr_error_append(err, "%s%s", i ? ", " : "; it has ", quote(name_of(&members[i])).text);
    return HR_EDATA;
}

static hr_status add_arrays(npz_source *self, int64_t index, hr_error *err)
{
    npz_file *file = &self->files[index];
    const hr_zip_member *members = hr_zip_members(&file->directory);
    hr_status rc = HR_OK;
    for (size_t i = 0; !rc && i < self->wanted.count; i++)
        rc = add_named(self, index, self->wanted.items[i], err);
    for (size_t i = 0; !rc && !self->wanted.count && i < hr_zip_count(&file->directory); i++)
        if (name_of(&members[i]).size) rc = add_array(self, index, &members[i], err);
    if (rc || count_of(file)) return rc;
    return hr_fail(err, HR_EDATA, "has no array with rows%s%s", file->note.size ? "; " : "",
                   file->note.size ? (char *)file->note.data : "");
}

/* One archive often holds both a training and a test set. */
static hr_status check_lengths(const npz_file *file, hr_error *err)
{
    const npz_array *first = arrays_of(file), *end = first + count_of(file), *other = first;
    int64_t rows = first->header.shape[0];
    while (other < end && other->header.shape[0] == rows) other++;
    if (other == end) return HR_OK;
    hr_error_set(err, HR_EDATA,
                 "the array %s has %" PRId64 " rows, but %s has %" PRId64
                 "; name those that go together, as in npz(",
                 quote(first->name).text, rows, quote(other->name).text, other->header.shape[0]);
    int advised = 0;
    for (const npz_array *each = first; each < end && advised < MOST_ADVISED; each++)
        if (each->header.shape[0] == rows)
            hr_error_append(err, "%s%s", advised++ ? ", " : "", quote(each->name).text);
    hr_error_append(err, ")");
    return HR_EDATA;
}

/* Each element of a column-major row lies elsewhere, which is too many reads. */
static bool needs_copy(const hr_input *input, const npz_array *array)
{
    return hr_zip_is_compressed(array->member) ||
           (array->header.column_major && !hr_file_memory(input->file));
}

/* HR_EINVAL, since the limit is the source's, and no one archive is to blame. */
static hr_status claim_memory(npz_source *self, const hr_input *input, const npz_file *file,
                              hr_error *err)
{
    for (size_t i = 0; i < count_of(file); i++) {
        const npz_array *array = &arrays_of(file)[i];
        int64_t size = array->member->size;
        if (needs_copy(input, array) && atomic_fetch_add(&self->copied, size) > self->limit - size)
            return hr_fail(err, HR_EINVAL,
                           "%s: the arrays inflate to more than %" PRId64
                           " bytes (%s); raise that, "
                           "name fewer, or save them with numpy.savez, which is read in place",
                           input->path, self->limit, self->limit_name);
    }
    return HR_OK;
}

static hr_status make_readable(const npz_source *self, const hr_input *input, npz_array *array,
                               hr_error *err)
{
    size_t size = (size_t)array->member->size;
    if (!needs_copy(input, array)) {
        int64_t start;
        hr_status rc = hr_zip_member_find(input, array->member, &start, err);
        array->header.start += start;
        return rc || !self->verify ? rc
                                   : hr_zip_member_extract(input, array->member, NULL, size, err);
    }
    hr_buf content = {0};
    uint8_t *into = hr_buf_extend(&content, size);
    hr_status rc =
        into ? hr_zip_member_extract(input, array->member, into, size, err) : hr_no_memory(err);
    if (!rc) return hr_file_from_memory(input->path, &content, &array->copy, err);
    hr_buf_free(&content);
    return rc;
}

static hr_status examine(hr_source *source, int64_t index, hr_bytes head, hr_error *err)
{
    (void)head;
    npz_source *self = (npz_source *)source;
    const hr_input *input = &self->rows.inputs.items[index];
    npz_file *file = &self->files[index];
    hr_status rc = hr_zip_directory_read(input, NULL, &file->directory, err);
    if (rc) return rc;
    hr_zip_sort_by_offset(&file->directory);
    rc = add_arrays(self, index, err);
    if (!rc) rc = check_lengths(file, err);
    if (!rc) rc = claim_memory(self, input, file, err);
    for (size_t i = 0; !rc && i < count_of(file); i++) {
        rc = make_readable(self, input, &arrays_of(file)[i], err);
        if (rc == HR_EDATA)
            hr_error_prefix(err, "the array %s", quote(arrays_of(file)[i].name).text);
    }
    if (!rc) self->rows.files[index].rows = arrays_of(file)->header.shape[0];
    return rc;
}

/* ---- All archives ---- */

static hr_status declare_fields(hr_source *source, const npz_file *first, hr_error *err)
{
    hr_field *fields = hr_arena_calloc(&source->arena, count_of(first), sizeof *fields);
    if (!fields) return hr_no_memory(err);
    for (size_t i = 0; i < count_of(first); i++) {
        const npz_array *array = &arrays_of(first)[i];
        fields[i] = hr_array_row_field(&array->header);
        fields[i].name =
            hr_arena_strndup(&source->arena, (const char *)array->name.data, array->name.size);
        if (!fields[i].name) return hr_no_memory(err);
    }
    source->fields = fields;
    source->field_count = (int)count_of(first);
    return HR_OK;
}

/* Puts an archive's arrays in the order of the fields. */
static hr_status match_fields(const hr_source *source, npz_file *file, const char *first_path,
                              hr_error *err)
{
    npz_array *arrays = arrays_of(file);
    size_t count = (size_t)source->field_count;
    for (size_t i = 0; i < count; i++) {
        const hr_field *wanted = &source->fields[i];
        size_t at = i;
        while (at < count_of(file) && !hr_bytes_equal(arrays[at].name, hr_text_bytes(wanted->name)))
            at++;
        if (at == count_of(file))
            return hr_fail(err, HR_EDATA, "has no array %s with rows, unlike %s",
                           quote(hr_text_bytes(wanted->name)).text, first_path);
        npz_array found = arrays[at];
        arrays[at] = arrays[i];
        arrays[i] = found;
        hr_field own = hr_array_row_field(&found.header);
        own.name = wanted->name;
        if (own.dtype != wanted->dtype || own.rank != wanted->rank ||
            memcmp(own.shape, wanted->shape, sizeof own.shape) != 0)
            return hr_fail(err, HR_EDATA, "has rows of %s, but %s has %s", hr_field_text(&own).text,
                           first_path, hr_field_text(wanted).text);
    }
    if (count_of(file) == count) return HR_OK;
    return hr_fail(err, HR_EDATA, "has an array %s, unlike %s; name the others, as in npz(%s)",
                   quote(arrays[count].name).text, first_path, quote(arrays->name).text);
}

static hr_status unify(npz_source *self, hr_buf *notes, hr_error *err)
{
    hr_source *source = &self->rows.source;
    const char *first_path = NULL;
    hr_status rc = HR_OK;
    for (int64_t i = 0; !rc && i < self->rows.inputs.count; i++) {
        const hr_input *input = &self->rows.inputs.items[i];
        npz_file *file = &self->files[i];
        if (input->problem) continue;
        if (first_path) {
            rc = match_fields(source, file, first_path, err);
            if (rc) hr_error_prefix(err, "%s", input->path);
            continue;
        }
        first_path = input->path;
        rc = declare_fields(source, file, err);
        if (!rc && file->note.size &&
            !hr_buf_printf(notes, "%s: the array %s; name those to read, as in npz(%s)\n",
                           first_path, file->note.data, quote(arrays_of(file)->name).text))
            rc = hr_no_memory(err);
    }
    return rc;
}

static hr_status check_options(npz_source *self, const hr_settings *settings, hr_error *err)
{
    int64_t most;
    if (!hr_parse_size(self->max_bytes, &most) || most <= 0)
        return hr_fail(err, HR_EINVAL, "npz: max_bytes must be a size such as 8G, not %s",
                       quote(hr_text_bytes(self->max_bytes)).text);
    self->limit = hr_budget_offer(settings->budget, HR_BUDGET_SOURCE, most);
    self->limit_name = self->limit < most ? "their share of memory_limit" : "npz(max_bytes=)";
    self->verify = settings->verify;
    for (size_t i = 0; i < HR_MIN(self->wanted.count, MOST_ARRAYS); i++)
        for (size_t j = 0; j < i; j++)
            if (strcmp(self->wanted.items[i], self->wanted.items[j]) == 0)
                return hr_fail(err, HR_EINVAL, "npz: the array %s is named twice",
                               quote(hr_text_bytes(self->wanted.items[i])).text);
    return HR_OK;
}

static hr_status open_npz(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {
        .read = read_row, .locate = hr_row_files_locate, .close = close_npz};
    npz_source *self = (npz_source *)source;
    source->ops = &ops;
    self->rows.inputs.takes_refused = true;
    self->files = hr_arena_calloc(&source->arena, request->path_count, sizeof *self->files);
    hr_status rc = self->files ? check_options(self, request->settings, err) : hr_no_memory(err);
    if (!rc) rc = hr_row_files_open(&self->rows, request, examine, err);
    if (rc) return rc;
    (void)hr_budget_take(request->settings->budget, HR_BUDGET_SOURCE, self->copied);
    return unify(self, request->notes, err);
}

/* A .zip of .npy files more likely has one for each sample. */
static hr_match sniff(const hr_candidate *file)
{
    hr_bytes first = hr_zip_first_name(file->head);
    bool has_array = hr_zip_name_ends_in(first, SUFFIX) && !memchr(first.data, '/', first.size);
    bool is_npz =
        hr_has_extension(file->path, "npz") || (has_array && !hr_has_extension(file->path, "zip"));
    return first.size && is_npz ? HR_MATCH_MAGIC : HR_MATCH_NONE;
}

static const hr_option options[] = {
    {.name = "arrays",
     .help = "The arrays to read, which must have equally many rows (all)",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(npz_source, wanted),
     .flags = HR_VARIADIC},
    {.name = "max_bytes",
     .help = "The most memory that compressed arrays may take once inflated",
     .type = HR_OPT_STRING,
     .offset = offsetof(npz_source, max_bytes),
     .def = "8G"},
    {0},
};

const hr_format hr_format_npz = {
    .name = "npz",
    .help = "The rows of NumPy's .npz archives, with a field for each array",
    .options = options,
    .source_size = sizeof(npz_source),
    .common_extensions = "npz",
    .precedence = HR_PRECEDENCE_LAST_RESORT,
    .sniff = sniff,
    .open = open_npz,
};
