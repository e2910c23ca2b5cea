#include "io/manifest/file_field.h"

#include "io/files/file.h"
#include "io/files/url.h"

#include <xxhash.h>

void hr_file_field_open(hr_file_field *field, const hr_settings *settings)
{
    field->settings = settings;
    pthread_mutex_init(&field->lock, NULL);
    hr_mapped_files_init(&field->mapped);
}

void hr_file_field_close(hr_file_field *field)
{
    if (!field->settings) return;
    pthread_mutex_destroy(&field->lock);
    hr_mapped_files_free(&field->mapped);
    hr_buf_free(&field->secret_names);
    hr_arena_free(&field->arena);
    field->settings = NULL;
}

const hr_file_field *hr_bind_file_field(const hr_binder *binder, int slot)
{
    hr_earlier_step step;
    for (int back = 0; hr_bind_earlier(binder, back, &step); back++)
        if (step.parser->file_field && step.first_output == slot)
            return step.parser->file_field(step.state);
    return NULL;
}

/* ---- A value is one string, or lists of them ---- */

static bool is_list(const hr_sample *sample, int slot)
{
    return sample->fields[slot].lod_levels > 1;
}

/* Where the strings of a list begin and end. */
static hr_offsets *borders_of(const hr_sample *sample, int slot)
{
    return &sample->values[slot].inner[sample->fields[slot].lod_levels - 2];
}

static size_t count_of(const hr_sample *sample, int slot)
{
    return is_list(sample, slot) ? borders_of(sample, slot)->count - 1 : 1;
}

static hr_bytes string_at(const hr_sample *sample, int slot, size_t index)
{
    hr_bytes all = hr_sample_bytes(sample, slot);
    if (!is_list(sample, slot)) return all;
    const int64_t *at = borders_of(sample, slot)->items + index;
    return (hr_bytes){all.data + at[0], (size_t)(at[1] - at[0])};
}

/* ---- From a cell to what is opened ---- */

static const char *folder_of(const hr_manifest_folders *folders, const hr_record *record)
{
    hr_strings by_file = folders->by_file;
    if (by_file.count < 2) return by_file.count ? by_file.items[0] : "";
    if (record->block && (uint64_t)record->block->file < by_file.count)
        return by_file.items[record->block->file];
    /* Of a record that is only an index, the location alone tells the file. Its key would not do:
     * that of a tar's sample is a name that the archive chose. */
    hr_location location;
    folders->source->ops->locate(folders->source, record, false, &location);
    const char *found = "";
    for (size_t i = 0; i < by_file.count; i++) {
        const char *folder = by_file.items[i];
        if (i && folder == by_file.items[i - 1]) continue;
        size_t size = strlen(folder);
        if (size > strlen(found) && strncmp(location.text, folder, size) == 0) found = folder;
    }
    return found;
}

/* The remote would take a URL for a new object each time, if it differs from another only by its
 * secrets. What was fetched ahead would then be fetched again. Called with the lock. */
static hr_status name_secret_url(hr_file_field *field, const char *url, const char **name,
                                 hr_error *err)
{
    int64_t number = hr_string_table_find(&field->secret_urls, hr_text_bytes(url));
    if (number >= 0) {
        *name = HR_BUF_ITEMS(field->secret_names, const char *)[number];
        return HR_OK;
    }
    hr_status rc = hr_url_name(field->settings->filesystem, url, true, name, err);
    if (rc) return rc;
    bool kept = hr_buf_room(&field->secret_names, sizeof *name) &&
                hr_string_table_append(&field->secret_urls, &field->arena, hr_text_bytes(url)) &&
                hr_buf_append(&field->secret_names, name, sizeof *name);
    return kept ? HR_OK : hr_no_memory(err);
}

typedef struct named_file {
    char path[PATH_MAX];
    const char *name; /* to open and to show: the path, or a URL without its secrets */
    bool is_remote;
} named_file;

static hr_status find_file(hr_file_field *field, const hr_sample *sample, size_t index,
                           named_file *file, hr_error *err)
{
    const char *folder = folder_of(&field->folders, sample->record);
    hr_bytes cell = string_at(sample, field->named, index);
    hr_status rc = hr_named_path(&field->rules, folder, cell, file->path, err);
    file->name = file->path;
    file->is_remote = !rc && hr_is_url(file->path);
    if (!file->is_remote) return rc;
    hr_url parts = hr_url_split(file->path);
    if (!parts.user.size && !parts.query.size) {
        bool borrows = hr_lies_at_home(&field->rules, folder, file->path);
        return hr_url_name(field->settings->filesystem, file->path, !borrows, &file->name, err);
    }
    pthread_mutex_lock(&field->lock);
    rc = name_secret_url(field, file->path, &file->name, err);
    pthread_mutex_unlock(&field->lock);
    return rc;
}

/* ---- Stamps ---- */

static uint64_t add_stamp(uint64_t hash, const hr_file_field *field, const named_file *file)
{
    hash = hr_key(hash, XXH3_64bits(file->path, strlen(file->path)));
    return hr_key(hash, hr_file_stamp(field->settings->filesystem, file->name));
}

static uint64_t stamp_files(hr_file_field *field, const hr_sample *sample, bool remote)
{
    uint64_t hash = 0;
    named_file file;
    for (size_t i = 0; i < count_of(sample, field->named); i++)
        if (!find_file(field, sample, i, &file, NULL) && file.is_remote == remote)
            hash = add_stamp(hash, field, &file);
    return hash;
}

uint64_t hr_file_field_stamp(hr_file_field *field, const hr_sample *sample)
{
    if (!hr_sample_input(sample, field->named)->size) return 0;
    return stamp_files(field, sample, false) ^ stamp_files(field, sample, true);
}

uint64_t hr_file_field_stamp_as_read(const hr_file_field *field, const hr_sample *sample)
{
    const hr_value *named = hr_sample_input(sample, field->named);
    return named->size ? *(const uint64_t *)named->companion : 0;
}

/* ---- Reading ---- */

typedef struct destination {
    hr_sample *sample;
    int slot; /* or -1 for scratch memory */
    hr_bytes content;
} destination;

static void *make_room(void *data, size_t size)
{
    destination *to = data;
    void *room = to->slot < 0 ? hr_sample_scratch(to->sample, size)
                              : hr_sample_output(to->sample, to->slot, (int64_t[]){(int64_t)size});
    to->content = (hr_bytes){room, size};
    return room;
}

/* The remote keeps no failure. So the pool would wait for the server to say again what it has told
 * the I/O pool. */
static hr_status read_object(hr_file_field *field, const char *name, int64_t limit, destination *to,
                             hr_error *err)
{
    pthread_mutex_lock(&field->lock);
    bool is_missing = hr_string_table_find(&field->missing, hr_text_bytes(name)) >= 0;
    pthread_mutex_unlock(&field->lock);
    if (!is_missing) {
        hr_status rc =
            hr_read_whole_with(field->settings->filesystem, name, limit, make_room, to, err);
        if (rc != HR_ENOTFOUND) return rc;
        pthread_mutex_lock(&field->lock);
        int64_t number =
            hr_string_table_intern(&field->missing, &field->arena, hr_text_bytes(name));
        pthread_mutex_unlock(&field->lock);
        if (number < 0) return hr_no_memory(err);
    }
    return hr_fail(err, HR_ENOTFOUND, "%s: there is no such object", name);
}

static hr_status read_local(hr_file_field *field, const char *path, int64_t limit, destination *to,
                            hr_error *err)
{
    const hr_filesystem *filesystem = field->settings->filesystem;
    /* A stamp is of the file that has the path now, which a mapping may no longer be. */
    if (field->maps && !field->keeps_stamps) {
        hr_status rc =
            hr_mapped_files_get(&field->mapped, filesystem, path, limit, &to->content, err);
        if (rc) return rc;
    }
    if (!to->content.data) return hr_read_whole_with(filesystem, path, limit, make_room, to, err);
    if (to->slot >= 0)
        hr_sample_view_bytes(to->sample, to->slot, to->content.data, to->content.size);
    return HR_OK;
}

static hr_status read_one(hr_file_field *field, size_t index, int64_t limit, destination *to,
                          hr_error *err)
{
    const hr_filesystem *filesystem = field->settings->filesystem;
    named_file file;
    hr_status rc = find_file(field, to->sample, index, &file, err);
    if (rc) return rc;
    rc = file.is_remote ? read_object(field, file.name, limit, to, err)
                        : read_local(field, file.name, limit, to, err);
    if (rc == HR_EDATA)
        hr_error_append(err, " (%smax_record_bytes)",
                        limit < field->settings->max_record_bytes ? "the row's rest of " : "");
    return rc ? hr_bad_if_unreadable(filesystem, file.name, rc, err) : HR_OK;
}

static bool is_of_source(const hr_file_field *field)
{
    return field->named != field->paths;
}

/* Of a source's field, whose lists the reader has made alike. */
static bool lies_apart(const hr_file_field *field, const hr_sample *sample, size_t index)
{
    return !string_at(sample, field->bytes, index).size &&
           string_at(sample, field->paths, index).size;
}

static hr_status read_list(hr_file_field *field, hr_sample *sample, hr_error *err)
{
    size_t count = count_of(sample, field->named);
    hr_bytes *contents = hr_sample_scratch(sample, count * sizeof *contents);
    int64_t *borders = hr_sample_scratch(sample, (count + 1) * sizeof *borders);
    if (!contents || !borders) return hr_no_memory(err);
    borders[0] = 0;
    for (size_t i = 0; i < count; i++) {
        destination to = {sample, -1, {0}};
        int64_t left = HR_MAX(field->settings->max_record_bytes - borders[i], 0);
        hr_status rc = HR_OK;
        if (!is_of_source(field) || lies_apart(field, sample, i))
            rc = read_one(field, i, left, &to, err);
        else
            to.content = string_at(sample, field->bytes, i);
        if (rc) return rc;
        contents[i] = to.content;
        borders[i + 1] = borders[i] + (int64_t)to.content.size;
    }
    /* A source may have written its own bytes where the batch wants these. */
    size_t size = (size_t)borders[count];
    uint8_t *all = is_of_source(field) ? hr_sample_scratch(sample, size)
                                       : hr_sample_output(sample, field->bytes, &borders[count]);
    if (!all) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++)
        if (contents[i].size) memcpy(all + borders[i], contents[i].data, contents[i].size);
    hr_sample_view_bytes(sample, field->bytes, all, size);
    hr_value *value = &sample->values[field->bytes];
    memcpy(value->inner, sample->values[field->named].inner, sizeof value->inner);
    *borders_of(sample, field->bytes) = (hr_offsets){borders, count + 1};
    return HR_OK;
}

void hr_file_field_name(const hr_file_field *field, hr_sample *sample)
{
    static const int64_t no_strings[] = {0};
    hr_value *named = &sample->values[field->named];
    *named = (hr_value){.data = no_strings};
    for (size_t level = 0; level < HR_COUNT(named->inner); level++)
        named->inner[level] = (hr_offsets){no_strings, 1};
    if (field->is_unneeded || !hr_sample_wants(sample, field->bytes)) return;
    if (!hr_sample_wants(sample, field->paths) ||
        count_of(sample, field->paths) != count_of(sample, field->bytes))
        return;
    for (size_t i = 0; i < count_of(sample, field->paths) && !named->size; i++)
        if (lies_apart(field, sample, i)) *named = sample->values[field->paths];
}

hr_status hr_file_field_read(hr_file_field *field, hr_sample *sample, hr_error *err)
{
    hr_value *named = &sample->values[field->named];
    if (is_of_source(field) && !named->size) return HR_OK;
    uint64_t *stamp = NULL;
    if (field->keeps_stamps) {
        named->companion = stamp = hr_sample_scratch(sample, sizeof *stamp);
        if (!stamp) return hr_no_memory(err);
        *stamp = stamp_files(field, sample, false);
    }
    hr_status rc = is_list(sample, field->named)
                       ? read_list(field, sample, err)
                       : read_one(field, 0, field->settings->max_record_bytes,
                                  &(destination){sample, field->bytes, {0}}, err);
    /* An object cannot change under a reader, and asking beforehand would cost a request. */
    if (!rc && stamp) *stamp ^= stamp_files(field, sample, true);
    return rc;
}

void hr_file_field_note_part(const hr_file_field *field, size_t size)
{
    if (field->maps || field->keeps_stamps || size < HR_LEAST_MAPPED_BYTES) return;
    hr_note(field->settings->notes, "rows that need a small part of a large file each read all of "
                                    "it; for local files, buffer_type=mmap is much faster");
}

bool hr_file_field_is_remote(hr_file_field *field, const hr_sample *sample)
{
    named_file file;
    for (size_t i = 0; i < count_of(sample, field->named); i++)
        if (!find_file(field, sample, i, &file, NULL) && file.is_remote) return true;
    return false;
}

void hr_file_field_blame(hr_file_field *field, const hr_sample *sample, hr_error *err)
{
    named_file file;
    if (count_of(sample, field->named) == 1 && !find_file(field, sample, 0, &file, NULL))
        hr_error_prefix(err, "%s", file.name);
}
