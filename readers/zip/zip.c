/* Zip archives, read like the folder that they unpack to. */
#include "core/base/span.h"
#include "io/files/glob.h"
#include "io/files/litter.h"
#include "io/files/paths.h"
#include "io/text/encoding.h"
#include "readers/files/class_notes.h"
#include "readers/files/file_set.h"
#include "readers/zip/member.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

/* Frozen: where one member in so many is named as media, the others are no samples. The
 * extensions of media are those that folders go by, and are frozen too. */
#define MEDIA_SHARE 4

typedef struct zip_record {
    const hr_zip_member *member; /* NULL for an archive that has a problem */
    int64_t file;
    int64_t label;
} zip_record;

typedef struct zip_source {
    hr_file_set set; /* its entries serve only to number the classes */
    const char *glob;
    bool labels;
    const char *encoding;
    hr_inputs inputs;
    hr_zip_directory *directories; /* by file */
    hr_buf records;
} zip_source;

static zip_record *records_of(const zip_source *self)
{
    return HR_BUF_ITEMS(self->records, zip_record);
}

static size_t count_of(const zip_source *self)
{
    return HR_BUF_COUNT(self->records, zip_record);
}

static const char *archive_of(const zip_source *self, const zip_record *record)
{
    return self->inputs.items[record->file].path;
}

/* ---- Reading ---- */

static hr_status read_member(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    const zip_source *self = (zip_source *)source;
    const zip_record *own = &records_of(self)[record->offset];
    const hr_input *input = &self->inputs.items[own->file];
    if (!own->member) return hr_error_copy(err, input->problem);
    if (source->field_count > 1) hr_sample_view(sample, slot + 1, &own->label, NULL);
    if (!hr_sample_wants(sample, slot)) return HR_OK;
    hr_status rc = hr_zip_member_check(own->member, err);
    if (rc) return rc;
    if (!own->member->size) return hr_fail(err, HR_EDATA, "the file is empty");
    if (own->member->size > source->max_record_bytes)
        return hr_fail(err, HR_EDATA,
                       "has %" PRId64 " bytes, more than max_record_bytes (%" PRId64 ")",
                       own->member->size, source->max_record_bytes);
    return hr_zip_member_read(input, own->member, sample, slot, err);
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    (void)as_key;
    const zip_source *self = (zip_source *)source;
    const zip_record *own = &records_of(self)[record->offset];
    snprintf(location->text, sizeof location->text, "%s%s", archive_of(self, own),
             own->member ? own->member->name : "");
}

static void close_zip(hr_source *source)
{
    zip_source *self = (zip_source *)source;
    for (int64_t i = 0; i < self->inputs.count; i++) hr_zip_directory_free(&self->directories[i]);
    hr_inputs_close(&self->inputs);
    hr_buf_free(&self->records);
    hr_buf_free(&self->set.entries);
}

/* ---- Which members are samples ---- */

static hr_status examine(hr_source *source, int64_t file, hr_bytes head, hr_error *err)
{
    (void)head;
    zip_source *self = (zip_source *)source;
    return hr_zip_directory_read(&self->inputs.items[file], self->encoding,
                                 &self->directories[file], err);
}

/* What the user spells out is never litter. */
static bool is_chosen(const zip_source *self, const char *name)
{
    const char *glob = self->glob ? self->glob + strspn(self->glob, "/") : "";
    size_t size = strlen(glob);
    bool is_named = strncmp(name, glob, size) == 0 &&
                    (!size || glob[size - 1] == '/' || !name[size] || name[size] == '/');
    if (!is_named && !hr_path_glob_match(glob, name)) return false;
    while (!is_named && size && (glob[size - 1] != '/' || size > strcspn(glob, HR_WILDCARDS)))
        size--;
    return !hr_path_has_litter(name + HR_MIN(size, strlen(name)), NULL);
}

static hr_status collect(zip_source *self, hr_buf *notes, hr_error *err)
{
    bool ok = true, is_noted = false;
    for (int64_t file = 0; ok && file < self->inputs.count; file++) {
        const hr_zip_directory *directory = &self->directories[file];
        zip_record record = {.file = file};
        if (self->inputs.items[file].problem) {
            ok = hr_buf_append(&self->records, &record, sizeof record);
            continue;
        }
        for (size_t i = 0; ok && i < hr_zip_count(directory); i++) {
            record.member = &hr_zip_members(directory)[i];
            if (is_chosen(self, record.member->name + 1))
                ok = hr_buf_append(&self->records, &record, sizeof record);
        }
        if (!ok || is_noted || !directory->has_guessed_names) continue;
        is_noted = true;
        ok = hr_buf_printf(
            notes, "%s: some names are not UTF-8, and are read as cp437; " HR_ENCODING_ADVICE "\n",
            archive_of(self, &record));
    }
    return ok ? HR_OK : hr_no_memory(err);
}

/* The name of the first member. There is one. */
static const char *first_name(const zip_source *self)
{
    const zip_record *record = records_of(self);
    while (!record->member) record++;
    return record->member->name;
}

/* The length of the folders that all samples lie in, with the last slash. */
static size_t wrapper_size(const zip_source *self, hr_strings classes)
{
    const char *first = first_name(self);
    size_t common = (size_t)(hr_base_name(first) - first);
    for (size_t i = 0; i < count_of(self); i++) {
        const hr_zip_member *member = records_of(self)[i].member;
        while (member && strncmp(member->name, first, common) != 0)
            common = (size_t)((const char *)memrchr(first, '/', common - 1) + 1 - first);
    }
    /* Samples of one class share its folder too. */
    const char *slash = memrchr(first, '/', common - 1);
    if (!slash || strchr(first + common, '/')) return common;
    hr_bytes folder = {(const uint8_t *)slash + 1, (size_t)(first + common - slash - 2)};
    for (size_t i = 0; i < classes.count; i++)
        if (hr_bytes_equal(folder, hr_text_bytes(classes.items[i])))
            return (size_t)(slash + 1 - first);
    return common;
}

static bool is_media(const hr_source_request *request, const zip_record *record)
{
    return record->member &&
           hr_media_has_extension(request->media, hr_extension_of(record->member->name).text);
}

/* As in a folder, only at the top. */
static bool is_documentation(const zip_record *record, size_t wrapper)
{
    const char *name = record->member->name + wrapper;
    return !strchr(name, '/') && hr_is_documentation(name);
}

/* Takes out the records whose label is -1, with a note. Never all members. */
static hr_status leave_out(zip_source *self, const char *what, hr_buf *notes, hr_error *err)
{
    zip_record *records = records_of(self), example = {0};
    size_t count = count_of(self), kept = 0, members = 0;
    for (size_t i = 0; i < count; i++) members += records[i].member && records[i].label >= 0;
    for (size_t i = 0; i < count; i++) {
        if (records[i].label >= 0 || !members)
            records[kept++] = (zip_record){records[i].member, records[i].file, 0};
        else if (!example.member)
            example = records[i];
    }
    self->records.size = kept * sizeof *records;
    bool noted =
        !example.member ||
        hr_buf_printf(notes, "%s: ignored %zu %s, such as %s\n", archive_of(self, &example),
                      count - kept, what,
                      hr_quote(example.member->name + 1, strlen(example.member->name + 1)).text);
    return noted ? HR_OK : hr_no_memory(err);
}

static hr_status leave_out_others(zip_source *self, const hr_source_request *request, hr_error *err)
{
    zip_record *records = records_of(self);
    size_t count = count_of(self), media = 0, members = 0;
    for (size_t i = 0; i < count; i++) {
        records[i].label = is_media(request, &records[i]) || !records[i].member ? 0 : -1;
        media += records[i].member && !records[i].label;
        members += records[i].member != NULL;
    }
    size_t wrapper = members ? wrapper_size(self, request->settings->classes) : 0;
    for (size_t i = 0; MEDIA_SHARE * media < count && i < count; i++)
        if (records[i].label && !is_documentation(&records[i], wrapper)) records[i].label = 0;
    return leave_out(self, "members of other kinds", request->notes, err);
}

/* Tells at once of an archive of which nothing can be read. */
static hr_status require_sample(const zip_source *self, hr_error *err)
{
    const zip_record *first = NULL;
    for (size_t i = 0; i < count_of(self); i++) {
        const zip_record *record = &records_of(self)[i];
        if (record->member && !hr_zip_member_check(record->member, NULL)) return HR_OK;
        if (record->member && !first) first = record;
    }
    const char *path = first ? archive_of(self, first) : self->inputs.items->path;
    if (!first && self->glob)
        return hr_fail(err, HR_ENOTFOUND, "%s: no member matches %s", path,
                       hr_quote(self->glob, strlen(self->glob)).text);
    if (!first) return hr_fail(err, HR_EDATA, "%s: the archive holds no files", path);
    hr_status rc = hr_zip_member_check(first->member, err);
    hr_error_prefix(err, "%s%s", path, first->member->name);
    return rc;
}

static hr_status note_tables(const zip_source *self, hr_buf *notes, hr_error *err)
{
    for (size_t i = 0; !self->glob && i < count_of(self); i++) {
        const zip_record *record = &records_of(self)[i];
        if (!record->member || !hr_has_extension(record->member->name,
                                                 "csv|tsv|jsonl|ndjson|parquet|tfrecord|tar|zip"))
            continue;
        bool noted = hr_buf_printf(
            notes,
            "%s: each member is one record, also %s; unpack it to read its "
            "rows, or give zip(\"*\") if that is meant\n",
            archive_of(self, record),
            hr_quote(record->member->name + 1, strlen(record->member->name + 1)).text);
        return noted ? HR_OK : hr_no_memory(err);
    }
    return HR_OK;
}

/* A folder's files are told apart by their content. Here that would be too many reads. */
static hr_status note_kinds(const zip_source *self, const hr_source_request *request, hr_error *err)
{
    if (self->glob && strpbrk(self->glob, HR_WILDCARDS)) return HR_OK;
    const zip_record *first = records_of(self), *end = first + count_of(self);
    while (!first->member) first++;
    hr_extension kind = hr_extension_of(first->member->name);
    for (const zip_record *other = first; other < end; other++) {
        if (!other->member || strcmp(hr_extension_of(other->member->name).text, kind.text) == 0 ||
            (is_media(request, first) && is_media(request, other)))
            continue;
        const char *one = first->member->name + 1, *another = other->member->name + 1;
        bool noted = hr_buf_printf(
            request->notes,
            "%s: members of several kinds are samples, such as %s and %s; choose some, as in "
            "zip(\"**/*%s\")\n",
            archive_of(self, other), hr_quote(one, strlen(one)).text,
            hr_quote(another, strlen(another)).text, strrchr(*kind.text ? one : another, '.'));
        return noted ? HR_OK : hr_no_memory(err);
    }
    return HR_OK;
}

/* ---- Labels ---- */

/* Empty if it lies in none. */
static hr_bytes class_of(const zip_record *record, size_t wrapper)
{
    const char *folder = record->member ? record->member->name + wrapper : "";
    const char *slash = strchr(folder, '/');
    return (hr_bytes){(const uint8_t *)folder, slash ? (size_t)(slash - folder) : 0};
}

static hr_status leave_out_loose(zip_source *self, const hr_source_request *request, size_t wrapper,
                                 hr_error *err)
{
    for (size_t i = 0; i < count_of(self); i++) {
        zip_record *record = &records_of(self)[i];
        if (!record->member || class_of(record, wrapper).size) continue;
        if (is_media(request, record))
            return hr_fail(
                err, HR_EDATA,
                "%s%s: lies in no class folder, unlike other members; choose some, as in "
                "zip(\"%.*s*/\"), or read all without labels by the format "
                "zip(labels=false)",
                archive_of(self, record), record->member->name, (int)wrapper - 1,
                record->member->name + 1);
        record->label = -1;
    }
    return leave_out(self, "members beside the class folders", request->notes, err);
}

static hr_status note_classes(const zip_source *self, const hr_source_request *request,
                              size_t wrapper, hr_error *err)
{
    hr_path *paths = hr_calloc(count_of(self), sizeof *paths);
    if (!paths) return hr_no_memory(err);
    hr_source_request members = *request;
    members.paths = paths;
    members.path_count = 0;
    for (size_t i = 0; i < count_of(self); i++)
        if (records_of(self)[i].member)
            paths[members.path_count++] =
                (hr_path){records_of(self)[i].member->name, (uint32_t)wrapper};
    char before[HR_ZIP_LONGEST_NAME + 32];
    snprintf(before, sizeof before, "the format zip(\"%.*s", (int)wrapper - 1,
             first_name(self) + 1);
    hr_status rc = hr_note_archived_classes(&members, before, "\")", self->set.source.classes, err);
    hr_free(paths);
    return rc;
}

/* Classes are the first level of folders at which the samples part. */
static hr_status give_labels(zip_source *self, const hr_source_request *request, bool *labelled,
                             hr_error *err)
{
    hr_strings given = request->settings->classes;
    size_t wrapper = wrapper_size(self, given);
    for (size_t i = 0; i < count_of(self) && !*labelled; i++)
        *labelled = class_of(&records_of(self)[i], wrapper).size;
    if (!*labelled) return HR_OK;
    hr_status rc = leave_out_loose(self, request, wrapper, err);
    if (rc) return rc;
    zip_record *records = records_of(self);
    hr_file_entry *entries = hr_buf_extend(&self->set.entries, count_of(self) * sizeof *entries);
    if (!entries) return hr_no_memory(err);
    for (size_t i = 0; i < count_of(self); i++)
        entries[i] = (hr_file_entry){archive_of(self, &records[i]), records[i].member ? NULL : "",
                                     .name = class_of(&records[i], wrapper)};
    rc = hr_file_set_number(&self->set, given, err);
    for (size_t i = 0; !rc && i < count_of(self); i++) records[i].label = entries[i].label;
    hr_buf_free(&self->set.entries);
    return rc || given.count ? rc : note_classes(self, request, wrapper, err);
}

static hr_status open_zip(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {.read = read_member, .locate = locate, .close = close_zip};
    zip_source *self = (zip_source *)source;
    source->ops = &ops;
    if (self->glob && strlen(self->glob) > HR_ZIP_LONGEST_NAME)
        return hr_fail(err, HR_EINVAL, "zip: members is longer than %d bytes", HR_ZIP_LONGEST_NAME);
    self->encoding = request->settings->encoding;
    self->inputs.takes_refused = true;
    self->directories =
        hr_arena_calloc(&source->arena, request->path_count, sizeof *self->directories);
    if (!self->directories) return hr_no_memory(err);
    hr_status rc = hr_inputs_open(&self->inputs, source, request,
                                  request->buffer_type == HR_BUFFER_MMAP, examine, err);
    bool labelled = false;
    if (!rc) rc = collect(self, request->notes, err);
    if (!rc) rc = leave_out_others(self, request, err);
    if (!rc) rc = require_sample(self, err);
    if (!rc && self->labels) rc = give_labels(self, request, &labelled, err);
    if (rc) return rc;
    hr_file_set_finish(&self->set, labelled);
    source->count = (int64_t)count_of(self);
    source->files = self->inputs.count;
    rc = note_tables(self, request->notes, err);
    return rc ? rc : note_kinds(self, request, err);
}

/* Documents and PyTorch's files are zip archives too, but hold no samples. */
static hr_match sniff(const hr_candidate *file)
{
    hr_bytes first = hr_zip_first_name(file->head);
    bool is_other = hr_has_extension(file->path, "xlsx|docx|pptx|ods|pt|pth|ckpt") ||
                    hr_zip_name_ends_in(first, "[Content_Types].xml") ||
                    hr_zip_name_ends_in(first, "/data.pkl");
    return first.size && !is_other ? HR_MATCH_MAGIC : HR_MATCH_NONE;
}

static const hr_option options[] = {
    {.name = "members",
     .help = "The folder to read, or a glob, from the archive's top (all)",
     .type = HR_OPT_STRING,
     .offset = offsetof(zip_source, glob),
     .flags = HR_POSITIONAL},
    {.name = "labels",
     .help = "Whether folders are classes",
     .type = HR_OPT_BOOL,
     .offset = offsetof(zip_source, labels),
     .def = "true"},
    {0},
};

const hr_format hr_format_zip = {
    .name = "zip",
    .help = "Each member of zip archives as `data`, with a `label` if there is a folder per class",
    .options = options,
    .source_size = sizeof(zip_source),
    .common_extensions = "zip",
    .precedence = HR_PRECEDENCE_LAST_RESORT,
    .sniff = sniff,
    .open = open_zip,
};
