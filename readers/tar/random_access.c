/* A tar as an addressable source, made from a listing of all its members. */
#include "io/files/paths.h"
#include "readers/files/class_notes.h"
#include "readers/files/file_set.h"
#include "readers/tar/tar.h"

#include <inttypes.h>
#include <stdio.h>

/* A note offers no more patterns for `ignore`. */
#define MOST_PATTERNS 8

/* A link of a sample's list of members. */
typedef struct member_link {
    const hr_tar_entry *entry;
    int64_t next; /* -1 for none */
} member_link;

typedef struct listed_sample {
    int64_t file;
    const hr_tar_entry *first; /* NULL if the file has a problem */
    int64_t more, last;        /* its other members; -1 for none */
    int64_t label;
    bool is_classless; /* and so a bad record */
} listed_sample;

static listed_sample *samples_of(const hr_tar *self)
{
    return HR_BUF_ITEMS(self->samples, listed_sample);
}

static size_t sample_count(const hr_tar *self)
{
    return HR_BUF_COUNT(self->samples, listed_sample);
}

/* NULL for a bad record. */
static const char *name_of(const listed_sample *sample)
{
    return sample->first ? sample->first->name : NULL;
}

static hr_status refuse_classless(const hr_tar *self, const char *name, hr_error *err)
{
    hr_error_set(err, HR_EDATA, "%s lies in no class folder", hr_quote(name, strlen(name)).text);
    hr_tar_advise_ignoring(self, hr_text_bytes(name), err);
    return HR_EDATA;
}

static hr_status read_sample(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    hr_tar *self = (hr_tar *)source;
    const listed_sample *listed = &samples_of(self)[record->offset];
    const member_link *links = HR_BUF_ITEMS(self->members, member_link);
    if (!listed->first) return hr_error_copy(err, self->framed.inputs.items[listed->file].problem);
    if (listed->first->problem) return hr_fail(err, HR_EDATA, "%s", listed->first->problem);
    hr_tar_sample into = {.tar = self, .file = listed->file, .sample = sample, .slot = slot};
    if (listed->more < 0) into.alone = hr_text_bytes(listed->first->name);
    hr_status rc = hr_tar_put_entry(&into, listed->first, err);
    for (int64_t at = listed->more; !rc && at >= 0; at = links[at].next)
        rc = hr_tar_put_entry(&into, links[at].entry, err);
    if (self->labels == HR_TAR_TRUE)
        hr_sample_view(sample, slot + (int)self->wanted.count, &listed->label, NULL);
    if (!rc) rc = hr_tar_finish_sample(&into, err);
    return rc || !listed->is_classless ? rc : refuse_classless(self, listed->first->name, err);
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    const hr_tar *self = (hr_tar *)source;
    const listed_sample *listed = &samples_of(self)[record->offset];
    const char *path = self->framed.inputs.items[listed->file].path, *name = name_of(listed);
    char *text = location->text;
    size_t room = sizeof location->text;
    int size = !name ? 0 : (int)(self->whole_files ? strlen(name) : listed->first->key_size);
    if (!listed->first)
        snprintf(text, room, "%s", path);
    else if (!name)
        snprintf(text, room, "%s: offset %" PRId64, path, listed->first->offset);
    else if (as_key)
        snprintf(text, room, "%.*s", size, name);
    else
        snprintf(text, room, "%s: sample %.*s", path, size, name);
}

/* ---- From members to samples ---- */

static hr_status list_file(void *data, int64_t file, hr_error *err)
{
    hr_tar *self = data;
    hr_input *input = &self->framed.inputs.items[file];
    hr_tar_listing *listing = &self->listings[file];
    if (input->problem) return HR_OK;
    hr_error why;
    hr_status inflated = hr_input_inflate(input, &why);
    if (inflated && inflated != HR_EDATA) return hr_error_copy(err, &why);
    hr_status rc = hr_tar_list(input, listing, err);
    if (rc || !inflated) return rc;
    /* The damage is why the listing ends as it does. */
    size_t count = hr_tar_entry_count(listing);
    if (count && hr_tar_entries(listing)[count - 1].problem)
        listing->entries.size -= sizeof(hr_tar_entry);
    hr_tar_entry damage = {.offset = hr_file_size(input->file),
                           .problem = hr_arena_strdup(&listing->arena, why.message)};
    bool added = damage.problem && hr_buf_append(&listing->entries, &damage, sizeof damage);
    return added ? HR_OK : hr_no_memory(err);
}

static bool add_sample(hr_tar *self, int64_t file, const hr_tar_entry *first)
{
    listed_sample sample = {.file = file, .first = first, .more = -1, .last = -1};
    return hr_buf_append(&self->samples, &sample, sizeof sample);
}

static bool add_member(hr_tar *self, listed_sample *sample, const hr_tar_entry *entry)
{
    int64_t number = (int64_t)HR_BUF_COUNT(self->members, member_link);
    if (!hr_buf_append(&self->members, &(member_link){entry, -1}, sizeof(member_link)))
        return false;
    member_link *links = HR_BUF_ITEMS(self->members, member_link);
    *(sample->last < 0 ? &sample->more : &links[sample->last].next) = number;
    sample->last = number;
    return true;
}

static bool is_data(const hr_tar *self, const hr_tar_entry *entry)
{
    if (hr_tar_ignores(self, hr_text_bytes(entry->name))) return false;
    return (entry->key_size || self->whole_files) && !hr_tar_litter_in(entry->name).size;
}

/* Samples come in the order of their first members, and never span files. */
static hr_status collect_samples(hr_tar *self, int64_t file, hr_error *err)
{
    const hr_tar_listing *listing = &self->listings[file];
    hr_string_table keys = {0};
    hr_arena arena = {0};
    size_t first = sample_count(self);
    bool ok = !self->framed.inputs.items[file].problem || add_sample(self, file, NULL);
    for (size_t i = 0; ok && i < hr_tar_entry_count(listing); i++) {
        const hr_tar_entry *entry = &hr_tar_entries(listing)[i];
        if (entry->name && !is_data(self, entry)) continue;
        bool grouped = entry->name && !self->whole_files;
        hr_bytes key = {(const uint8_t *)(grouped ? entry->name : ""),
                        grouped ? entry->key_size : 0};
        int64_t number = grouped ? hr_string_table_find(&keys, key) : -1;
        if (number >= 0)
            ok = add_member(self, &samples_of(self)[first + (size_t)number], entry);
        else
            ok = add_sample(self, file, entry) &&
                 (self->whole_files || hr_string_table_append(&keys, &arena, key));
    }
    hr_arena_free(&arena);
    return ok ? HR_OK : hr_no_memory(err);
}

static bool is_lone_link(const listed_sample *sample)
{
    return name_of(sample) && sample->more < 0 && sample->first->kind == HR_TAR_SYMBOLIC_LINK;
}

/* A symbolic link is a sample by itself only if it leads to a file, and samples have one field. */
static void leave_out_lone_links(hr_tar *self)
{
    listed_sample *samples = samples_of(self);
    size_t count = sample_count(self), usual = 0, kept = 0;
    while (usual < count && (!name_of(&samples[usual]) || is_lone_link(&samples[usual]))) usual++;
    bool has_one_field =
        self->stated ? self->wanted.count == 1 : usual == count || samples[usual].more < 0;
    for (size_t i = 0; i < count; i++) {
        if (is_lone_link(&samples[i]) && (!has_one_field || samples[i].first->target < 0))
            hr_tar_note_passed_link(self, samples[i].file, hr_text_bytes(name_of(&samples[i])),
                                    true);
        else
            samples[kept++] = samples[i];
    }
    self->samples.size = kept * sizeof *samples;
}

static bool names_media(const hr_source_request *request, const char *name)
{
    return hr_media_has_extension(request->media, hr_extension_of(name).text);
}

static bool matches_a_sample(const hr_tar *self, const char *pattern)
{
    for (size_t i = 0; i < sample_count(self); i++) {
        const char *name = name_of(&samples_of(self)[i]);
        if (name && hr_tar_matches((hr_strings){&pattern, 1}, hr_text_bytes(name))) return true;
    }
    return false;
}

/* Offers patterns that match the files left out, and none of the samples. */
static bool note_others(const hr_tar *self, const listed_sample *others, size_t count,
                        hr_buf *notes)
{
    hr_tar_pattern patterns[MOST_PATTERNS];
    const char *items[MOST_PATTERNS];
    hr_strings more = {items, 0};
    for (size_t i = 0; i < count && more.count < MOST_PATTERNS; i++) {
        hr_bytes name = hr_text_bytes(name_of(&others[i]));
        if (hr_tar_matches(more, name)) continue;
        hr_tar_pattern *pattern = &patterns[more.count];
        *pattern = hr_tar_pattern_of_kind(name_of(&others[i]));
        if (matches_a_sample(self, pattern->text)) *pattern = hr_tar_pattern_of_path(name);
        items[more.count++] = pattern->text;
    }
    return hr_buf_printf(notes, "%s: %zu of its files are no samples; leave them out as in ",
                         self->framed.inputs.items[others->file].path, count) &&
           hr_tar_write_ignore(self, more, notes) && hr_buf_printf(notes, "\n");
}

/* As in a folder, files of other kinds among media are no samples, and nor is documentation. */
static hr_status leave_out_others(hr_tar *self, const hr_source_request *request, hr_error *err)
{
    listed_sample *samples = samples_of(self);
    size_t count = sample_count(self), media = 0, kept = 0;
    for (size_t i = 0; i < count; i++)
        media += name_of(&samples[i]) && names_media(request, name_of(&samples[i]));
    hr_buf others = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = name_of(&samples[i]);
        bool other = name && !names_media(request, name) &&
                     (4 * media >= count || hr_tar_is_documentation(name));
        if (other)
            ok = hr_buf_append(&others, &samples[i], sizeof *samples);
        else
            samples[kept++] = samples[i];
    }
    self->samples.size = kept * sizeof *samples;
    if (ok && others.size)
        ok = note_others(self, HR_BUF_ITEMS(others, listed_sample), count - kept, request->notes);
    hr_buf_free(&others);
    return ok ? HR_OK : hr_no_memory(err);
}

/* The extensions of the first sample. */
static hr_status learn_fields(hr_tar *self, const listed_sample *sample, hr_error *err)
{
    const member_link *links = HR_BUF_ITEMS(self->members, member_link);
    member_link link = {sample->first, sample->more};
    for (;; link = links[link.next]) {
        hr_bytes extension = hr_text_bytes(link.entry->name + link.entry->key_size + 1);
        hr_status rc = hr_tar_add_field(self, extension, err);
        if (rc || link.next < 0) return rc;
    }
}

/* ---- Labels ---- */

/* NULL for a sample that has no say in the classes. */
static const char *classed_name(const listed_sample *sample)
{
    return sample->is_classless ? NULL : name_of(sample);
}

/* A lone member that no field takes, such as a README, will be skipped, so its place must not
 * decide which folders are classes. Gives the name of the first other sample, or NULL. */
static const char *set_strays_aside(const hr_tar *self)
{
    const char *first = NULL;
    for (size_t i = 0; i < sample_count(self); i++) {
        listed_sample *sample = &samples_of(self)[i];
        const char *name = name_of(sample);
        if (!name) continue;
        sample->is_classless =
            sample->more < 0 &&
            !hr_tar_wants(self, hr_text_bytes(name + sample->first->key_size + 1));
        if (!first) first = classed_name(sample);
    }
    return first;
}

/* The length of the folders that all samples lie in, with the last slash. */
static size_t common_folders(const hr_tar *self, const char *first)
{
    size_t common = strlen(first);
    for (size_t i = 0; i < sample_count(self); i++) {
        const char *name = classed_name(&samples_of(self)[i]);
        size_t size = 0;
        while (name && size < common && name[size] == first[size]) size++;
        if (name) common = size;
    }
    const char *slash = memrchr(first, '/', common);
    return slash ? (size_t)(slash + 1 - first) : 0;
}

static hr_status describe_classes(const hr_tar *self, const hr_source_request *request,
                                  size_t common, hr_file_entry *entries, hr_error *err)
{
    bool deeper = request->settings->classes.count, any_class = false;
    for (size_t i = 0; i < sample_count(self) && !any_class; i++) {
        const char *name = classed_name(&samples_of(self)[i]);
        any_class = name && strchr(name + common, '/');
    }
    for (size_t i = 0; i < sample_count(self); i++) {
        listed_sample *sample = &samples_of(self)[i];
        const char *path = self->framed.inputs.items[sample->file].path;
        const char *name = classed_name(sample);
        entries[i] = (hr_file_entry){.problem = ""};
        if (!name) continue;
        const char *folder = name + common, *slash = strchr(folder, '/');
        sample->is_classless = !slash;
        if (!slash && any_class && request->settings->skips) continue;
        if (!slash) {
            refuse_classless(self, name, err);
            hr_error_prefix(err, "%s", path);
            return HR_EDATA;
        }
        entries[i] = (hr_file_entry){.path = name};
        entries[i].name = (hr_bytes){(const uint8_t *)folder, (size_t)(slash - folder)};
        if (deeper || !strchr(slash + 1, '/')) continue;
        deeper = true;
        if (!hr_buf_printf(request->notes,
                           "%s: the class of %s is %s; if that is right, give `classes`, and if it "
                           "is a split, leave out the others with tar(ignore=)\n",
                           path, hr_quote(name, strlen(name)).text,
                           hr_quote(folder, entries[i].name.size).text))
            return hr_no_memory(err);
    }
    return HR_OK;
}

/* Classes are the first level of folders at which the samples part, numbered as a folder's are. */
static hr_status give_labels(hr_tar *self, const hr_source_request *request, const char *first,
                             hr_error *err)
{
    hr_source *source = &self->framed.source;
    hr_strings given = request->settings->classes;
    if (request->settings->skips && self->stated) first = set_strays_aside(self);
    if (!first)
        return hr_fail(err, HR_EDATA, "%s: no sample has a member '%s'", request->paths[0].path,
                       self->wanted.items[0]);
    size_t common = common_folders(self, first);
    /* Samples of one class share its folder too. */
    if (common && !strchr(first + common, '/') && given.count) {
        const char *slash = memrchr(first, '/', common - 1);
        common = slash ? (size_t)(slash + 1 - first) : 0;
    }
    hr_file_set set = {.source.arena = source->arena};
    hr_file_entry *entries = hr_buf_extend(&set.entries, sample_count(self) * sizeof *entries);
    hr_status rc =
        entries ? describe_classes(self, request, common, entries, err) : hr_no_memory(err);
    if (!rc) rc = hr_file_set_number(&set, given, err);
    source->arena = set.source.arena;
    source->classes = set.source.classes;
    for (size_t i = 0; !rc && i < sample_count(self); i++)
        samples_of(self)[i].label = entries[i].label;
    hr_buf_free(&set.entries);
    if (!rc && hr_tar_field_of(self->wanted, hr_text_bytes("label")) >= 0)
        return hr_fail(err, HR_EINVAL, "tar: labels=true gives a second field 'label'");
    self->fields[source->field_count++] = (hr_field){"label", HR_INT64, 0, {0}, 0};
    return rc || given.count ? rc : hr_note_alike_classes(source->classes, request->notes, err);
}

hr_status hr_tar_open_random_access(hr_tar *self, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {.read = read_sample,
                                      .locate = locate,
                                      .close = hr_tar_close,
                                      .set_attributes = hr_tar_set_attributes};
    hr_source *source = &self->framed.source;
    source->ops = &ops;
    source->access = HR_ADDRESSABLE;
    source->indexing = NULL;
    source->parts = 0;
    source->keyed_by_offset = source->named_by_content = false;
    hr_status rc = hr_pool_for(request->pool, source->files, list_file, self, err);
    for (int64_t file = 0; !rc && file < source->files; file++)
        rc = collect_samples(self, file, err);
    if (!rc && !self->whole_files) leave_out_lone_links(self);
    if (!rc && self->whole_files) rc = leave_out_others(self, request, err);
    if (rc) return rc;
    source->count = (int64_t)sample_count(self);
    int64_t first = 0;
    while (first < source->count && !name_of(&samples_of(self)[first])) first++;
    if (first == source->count) return HR_END;
    const listed_sample *sample = &samples_of(self)[first];
    if (self->whole_files)
        rc = hr_tar_add_field(self, hr_text_bytes("data"), err);
    else if (!self->stated)
        rc = learn_fields(self, sample, err);
    if (!rc) rc = hr_tar_declare_fields(self, err);
    if (rc || self->labels != HR_TAR_TRUE) return rc;
    return give_labels(self, request, name_of(sample), err);
}
