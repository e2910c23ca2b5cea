#include "readers/files/file_set.h"

#include "core/base/span.h"
#include "core/base/suggest.h"
#include "io/files/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

typedef struct class_entry {
    hr_bytes name;
    int64_t label;
} class_entry;

typedef struct destination {
    hr_sample *sample;
    int slot;
} destination;

static const hr_file_entry *entry_of(const hr_source *source, const hr_record *record)
{
    return HR_BUF_ITEMS(((const hr_file_set *)source)->entries, hr_file_entry) + record->offset;
}

static void *room_in_sample(void *data, size_t size)
{
    const destination *to = data;
    return hr_sample_output(to->sample, to->slot, (int64_t[]){(int64_t)size});
}

hr_status hr_file_set_read(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                           hr_error *err)
{
    const hr_file_entry *entry = entry_of(source, record);
    if (entry->problem) return hr_fail(err, HR_EDATA, "%s", entry->problem);
    if (!hr_sample_wants(sample, slot)) return HR_OK;
    hr_status rc = hr_read_whole_with(source->filesystem, entry->path, source->max_record_bytes,
                                      room_in_sample, &(destination){sample, slot}, err);
    if (rc == HR_EDATA) hr_error_append(err, " (max_record_bytes)");
    if (rc) return hr_bad_if_unreadable(source->filesystem, entry->path, rc, err);
    if (!hr_sample_input(sample, slot)->size) return hr_fail(err, HR_EDATA, "the file is empty");
    return HR_OK;
}

static hr_status read_file(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                           hr_error *err)
{
    if (source->field_count > 1)
        hr_sample_view(sample, slot + 1, &entry_of(source, record)->label, NULL);
    return hr_file_set_read(source, record, sample, slot, err);
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    (void)as_key;
    snprintf(location->text, sizeof location->text, "%s", entry_of(source, record)->path);
}

static void close_set(hr_source *source)
{
    hr_buf_free(&((hr_file_set *)source)->entries);
}

static uint64_t stamp(hr_source *source, int64_t index)
{
    const hr_file_entry *entry = entry_of(source, &(hr_record){.offset = index});
    uint64_t name = XXH3_64bits(entry->path, strlen(entry->path));
    uint64_t content = hr_file_stamp(source->filesystem, entry->path);
    return hr_key(hr_key(name, (uint64_t)entry->label), content);
}

const hr_source_ops hr_file_set_ops = {
    .read = read_file, .locate = locate, .close = close_set, .stamp = stamp};

void hr_file_set_finish(hr_file_set *set, bool labelled)
{
    static const hr_field fields[] = {{"data", HR_UINT8, 1, {HR_VARIES}, 1},
                                      {"label", HR_INT64, 0, {0}, 0}};
    static const hr_field with_fractions[] = {{"data", HR_UINT8, 1, {HR_VARIES}, 1},
                                              {"label", HR_FLOAT32, 0, {0}, 0}};
    hr_source *source = &set->source;
    source->access = HR_ADDRESSABLE;
    source->fields = set->fractions ? with_fractions : fields;
    source->field_count = labelled ? 2 : 1;
    source->count = (int64_t)HR_BUF_COUNT(set->entries, hr_file_entry);
    source->files = source->count;
}

/* A class_entry starts with its name. */
static int by_name(const void *first, const void *second)
{
    const hr_bytes *a = first, *b = second;
    int order = memcmp(a->data, b->data, HR_MIN(a->size, b->size));
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

static bool add_class(hr_buf *table, hr_bytes name)
{
    size_t count = HR_BUF_COUNT(*table, class_entry);
    return hr_buf_append(table, &(class_entry){name, (int64_t)count}, sizeof(class_entry));
}

/* Makes the source's classes of the names that occur. */
static bool collect_classes(hr_file_set *set, hr_buf *table)
{
    const hr_file_entry *entries = HR_BUF_ITEMS(set->entries, hr_file_entry);
    const hr_bytes *last = NULL;
    for (size_t i = 0; i < HR_BUF_COUNT(set->entries, hr_file_entry); i++) {
        if (entries[i].problem || (last && by_name(last, &entries[i].name) == 0)) continue;
        last = &entries[i].name;
        if (!add_class(table, *last)) return false;
    }
    class_entry *found = HR_BUF_ITEMS(*table, class_entry);
    size_t total = HR_BUF_COUNT(*table, class_entry), count = 0;
    qsort(found, total, sizeof *found, by_name);
    for (size_t i = 0; i < total; i++)
        if (!count || by_name(&found[count - 1], &found[i])) found[count++] = found[i];
    hr_arena *arena = &set->source.arena;
    const char **names = hr_arena_calloc(arena, count, sizeof *names);
    for (size_t i = 0; names && i < count; i++) {
        hr_bytes name = found[i].name;
        names[i] = hr_arena_strndup(arena, (const char *)name.data, name.size);
        if (!names[i]) return false;
    }
    set->source.classes = (hr_strings){names, count};
    table->size = 0;
    return names != NULL;
}

static hr_status unknown_class(const hr_file_entry *entry, hr_strings classes, hr_error *err)
{
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)HR_MIN(entry->name.size, sizeof name),
             (const char *)entry->name.data);
    hr_suggestion nearest = {.given = name};
    for (size_t i = 0; i < classes.count; i++) hr_suggest(&nearest, classes.items[i]);
    hr_error_set(err, HR_EDATA, "%s: its class '%s' is not in `classes`", entry->path, name);
    hr_error_suggest(err, &nearest);
    return HR_EDATA;
}

static hr_status look_up_labels(hr_file_set *set, hr_buf *table, hr_error *err)
{
    hr_strings classes = set->source.classes;
    for (size_t i = 0; i < classes.count; i++)
        if (!add_class(table, hr_text_bytes(classes.items[i]))) return hr_no_memory(err);
    qsort(table->data, classes.count, sizeof(class_entry), by_name);
    const class_entry *found = NULL;
    for (size_t i = 0; i < HR_BUF_COUNT(set->entries, hr_file_entry); i++) {
        hr_file_entry *entry = &HR_BUF_ITEMS(set->entries, hr_file_entry)[i];
        if (entry->problem) continue;
        if (!found || by_name(found, &entry->name))
            found = bsearch(&entry->name, table->data, classes.count, sizeof *found, by_name);
        if (!found) return unknown_class(entry, classes, err);
        entry->label = found->label;
    }
    return HR_OK;
}

hr_status hr_file_set_number(hr_file_set *set, hr_strings classes, hr_error *err)
{
    hr_buf table = {0};
    set->source.classes = classes;
    bool ready = hr_buf_room(&table, 0) && (classes.count || collect_classes(set, &table));
    hr_status rc = ready ? look_up_labels(set, &table, err) : hr_no_memory(err);
    hr_buf_free(&table);
    return rc;
}
