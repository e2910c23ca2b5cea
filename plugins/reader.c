/* The `plugin` reader. Its files are streams, unless the plugin can seek. */
#include "core/base/search.h"
#include "core/source/source.h"
#include "core/threads/activity.h"
#include "io/files/local.h"
#include "io/files/url.h"
#include "plugins/host.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#define SMALL_BLOCK_BYTES ((size_t)64 << 10)
#define LARGE_BLOCK_BYTES ((size_t)512 << 10)
#define LARGE_BLOCK_RECORDS 4096
#define MOST_IDLE_CURSORS 64
#define MOST_RECORDS ((int64_t)1 << 56)

/* A file that the plugin has open. */
typedef struct cursor {
    hr_plugin_file file; /* first: the plugin's pointer to it leads to the rest */
    hr_plugin_verdict verdict;
    int64_t number, next_record;
    hr_arena arena;
} cursor;

typedef struct plugin_source {
    hr_source base;
    hr_plugin_host host;
    const hr_plugin_reader *reader;
    const hr_path *paths;
    hr_watched_file *watched; /* by file, from when the source was opened; zeroed if unknown */
    size_t block_records, block_bytes;
    /* By file, if the plugin counts. One that cannot be counted stands as one bad record. */
    int64_t *first_record;
    hr_error **count_errors;
    pthread_mutex_t lock;
    cursor *idle[MOST_IDLE_CURSORS]; /* the one used longest ago first */
    int idle_count;
} plugin_source;

HR_PRINTF(3, 4)
static hr_status fail(hr_plugin_file *file, hr_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    status = hr_plugin_vfail(&((cursor *)file)->verdict, status, format, args);
    va_end(args);
    return status;
}

static void close_cursor(const plugin_source *source, cursor *at)
{
    if (!at) return;
    if (source->reader->close) source->reader->close(&at->file);
    hr_free(at->file.local);
    hr_arena_free(&at->arena);
    hr_free(at);
}

/* The plugin opens its files again and again, and must find the same ones. */
static hr_status check_file(const plugin_source *source, int64_t file, hr_error *err)
{
    const char *path = source->paths[file].path;
    struct stat now;
    if (!source->watched[file].path || !hr_local_examine(source->base.filesystem, path, &now))
        return HR_OK;
    return hr_check_unchanged(path, &source->watched[file].opened, &now, err);
}

/* Close `*out` after a failure too. */
static hr_status open_cursor(const plugin_source *source, int64_t file, cursor **out, hr_error *err)
{
    if (source->count_errors && source->count_errors[file])
        return hr_fail(err, HR_EDATA, "%s", source->count_errors[file]->message);
    const char *path = source->paths[file].path;
    hr_activity_note_file(path);
    hr_status rc = check_file(source, file, err);
    if (rc) return rc;
    cursor *at = hr_malloc(sizeof *at);
    void *local = at ? hr_calloc(1, source->reader->local_size) : NULL;
    if (!local) {
        hr_free(at);
        return hr_no_memory(err);
    }
    hr_arena arena = {0};
    if (!hr_is_url(path)) path = hr_local_path_for_others(source->base.filesystem, path, &arena);
    if (!path) {
        hr_free(local);
        hr_free(at);
        return hr_no_memory(err);
    }
    *at = (cursor){
        .arena = arena,
        .file = {path, source->host.state, local, source->host.data, source->base.max_record_bytes,
                 fail},
        .verdict = {HR_OK, err},
        .number = file,
    };
    *out = at;
    return hr_plugin_outcome(&at->verdict, "open", source->reader->open(&at->file), HR_OK);
}

static int64_t counted_records(const plugin_source *source, int64_t file)
{
    return source->first_record[file + 1] - source->first_record[file];
}

static hr_status next_record(const plugin_source *source, cursor *at, hr_bytes *record,
                             hr_error *err)
{
    const void *data = NULL;
    size_t size = 0;
    at->verdict = (hr_plugin_verdict){HR_OK, err};
    hr_activity_note_file(at->file.path);
    hr_status rc = source->reader->next(&at->file, &data, &size);
    rc = hr_plugin_outcome(&at->verdict, "next", rc, HR_END);
    if (!rc && size && !data) return hr_fail(err, HR_EPLUGIN, "next() gave no record");
    if (rc == HR_END && source->first_record &&
        at->next_record < counted_records(source, at->number))
        return hr_fail(err, HR_EDATA, "the file ends, but count() gave %" PRId64 " records",
                       counted_records(source, at->number));
    at->next_record += !rc;
    *record = (hr_bytes){data, size};
    return rc;
}

/* ---- Streams ---- */

typedef struct stream {
    const plugin_source *source;
    int64_t file;
    cursor *at;
    /* How the file ended, kept until the records before are handed over. */
    hr_status ending;
    hr_error why;
    int64_t bad_left;
} stream;

static hr_status stream_open(hr_source *base, int64_t part, void **out, hr_error *err)
{
    stream *pass = hr_calloc(1, sizeof *pass);
    if (!pass) return hr_no_memory(err);
    pass->source = (plugin_source *)base;
    pass->file = part;
    *out = pass;
    return HR_OK;
}

static void stream_close(void *data)
{
    stream *pass = data;
    if (pass) close_cursor(pass->source, pass->at);
    hr_free(pass);
}

static int64_t records_read(const stream *pass)
{
    return pass->at ? pass->at->next_record : 0;
}

/* Leaves the record without its address, as the block's bytes may yet move. */
static hr_status copy_next(stream *pass, hr_block *block, hr_error *err)
{
    const plugin_source *source = pass->source;
    hr_bytes record;
    hr_status rc = pass->at ? HR_OK : open_cursor(source, pass->file, &pass->at, err);
    if (!rc) rc = next_record(source, pass->at, &record, err);
    if (rc) return rc;
    if (source->first_record && records_read(pass) > counted_records(source, pass->file))
        return hr_fail(err, HR_EPLUGIN, "next() gives more than the %" PRId64 " records of count()",
                       counted_records(source, pass->file));
    bool fits = record.size <= (size_t)source->base.max_record_bytes;
    bool kept = !fits || hr_buf_append(&block->bytes, record.data, record.size);
    return kept && hr_block_add(block, NULL, record.size, records_read(pass) - 1)
               ? HR_OK
               : hr_no_memory(err);
}

static void point_at_copies(const plugin_source *source, hr_block *block)
{
    size_t start = 0;
    for (size_t i = 0; i < hr_block_count(block); i++) {
        hr_record *record = &HR_BUF_ITEMS(block->records, hr_record)[i];
        if (record->size > source->base.max_record_bytes) continue;
        record->data = block->bytes.data + start;
        start += record->size;
    }
}

static void end_stream(stream *pass, hr_status ending)
{
    const plugin_source *source = pass->source;
    pass->ending = ending;
    if (ending == HR_EDATA) {
        hr_error_append(&pass->why, "; the rest of the file cannot be read");
        pass->bad_left =
            source->first_record ? counted_records(source, pass->file) - records_read(pass) : 1;
    }
    /* With nothing counted left, no bad record could carry the failure. */
    if (ending == HR_EDATA && !pass->bad_left) {
        pass->ending = HR_EPLUGIN;
        pass->why.status = HR_EPLUGIN;
    }
    if (pass->ending < 0 && !pass->bad_left)
        hr_error_prefix(&pass->why, "%s: record %" PRId64, source->paths[pass->file].path,
                        records_read(pass));
}

static hr_status stream_next(void *data, hr_block *block, hr_error *err)
{
    stream *pass = data;
    const plugin_source *source = pass->source;
    block->file = pass->file;
    while (!pass->ending && hr_block_count(block) < source->block_records &&
           block->bytes.size < source->block_bytes) {
        hr_status rc = copy_next(pass, block, &pass->why);
        if (rc) end_stream(pass, rc);
    }
    point_at_copies(source, block);
    hr_status changed = check_file(source, pass->file, err);
    if (changed) return changed;
    if (hr_block_count(block)) return HR_OK;
    if (!pass->bad_left)
        return pass->ending == HR_END || pass->ending == HR_EDATA ? HR_END
                                                                  : hr_error_copy(err, &pass->why);
    int64_t count = HR_MIN(pass->bad_left, (int64_t)source->block_records);
    pass->bad_left -= count;
    return hr_block_add_bad(block, count, records_read(pass), &pass->why, err);
}

/* ---- Seeking ---- */

static int64_t file_of(const plugin_source *source, int64_t index)
{
    return hr_range_of(source->first_record, source->base.files, index);
}

/* Needs the lock. */
static cursor *remove_idle(plugin_source *source, int position)
{
    cursor *at = source->idle[position];
    memmove(source->idle + position, source->idle + position + 1,
            (size_t)(--source->idle_count - position) * sizeof *source->idle);
    return at;
}

/* NULL if the file has none. One that needs no seek comes first. */
static cursor *take_idle(plugin_source *source, int64_t file, int64_t record)
{
    pthread_mutex_lock(&source->lock);
    int best = -1;
    for (int i = 0; i < source->idle_count; i++)
        if (source->idle[i]->number == file && (best < 0 || source->idle[i]->next_record == record))
            best = i;
    cursor *at = best < 0 ? NULL : remove_idle(source, best);
    pthread_mutex_unlock(&source->lock);
    return at;
}

static void leave_idle(plugin_source *source, cursor *at)
{
    pthread_mutex_lock(&source->lock);
    cursor *oldest = source->idle_count == MOST_IDLE_CURSORS ? remove_idle(source, 0) : NULL;
    source->idle[source->idle_count++] = at;
    pthread_mutex_unlock(&source->lock);
    close_cursor(source, oldest);
}

static hr_status read_at(const plugin_source *source, cursor *at, int64_t number, hr_sample *sample,
                         int slot, hr_error *err)
{
    hr_status rc = HR_OK;
    if (at->next_record != number) {
        at->verdict = (hr_plugin_verdict){HR_OK, err};
        at->next_record = number;
        rc =
            hr_plugin_outcome(&at->verdict, "seek", source->reader->seek(&at->file, number), HR_OK);
    }
    hr_bytes record;
    if (rc) return rc;
    rc = next_record(source, at, &record, err);
    if (rc) return rc;
    if (record.size > (size_t)source->base.max_record_bytes)
        return hr_fail(err, HR_EDATA, "the record is longer than max_record_bytes (%" PRId64 ")",
                       source->base.max_record_bytes);
    void *copy = hr_sample_output(sample, slot, &(int64_t){(int64_t)record.size});
    if (!copy) return hr_no_memory(err);
    if (record.size) memcpy(copy, record.data, record.size);
    return HR_OK;
}

static hr_status read_record(hr_source *base, const hr_record *record, hr_sample *sample, int slot,
                             hr_error *err)
{
    plugin_source *source = (plugin_source *)base;
    int64_t file = file_of(source, record->offset);
    int64_t number = record->offset - source->first_record[file];
    if (source->watched[file].path) hr_checks_add(&source->watched[file]);
    cursor *at = take_idle(source, file, number);
    hr_status rc = at ? HR_OK : open_cursor(source, file, &at, err);
    if (!rc) rc = read_at(source, at, number, sample, slot, err);
    if (rc)
        close_cursor(source, at);
    else
        leave_idle(source, at);
    return rc;
}

/* ---- The source ---- */

static void locate(hr_source *base, const hr_record *record, bool as_key, hr_location *location)
{
    const plugin_source *source = (plugin_source *)base;
    int64_t file = record->block ? record->block->file : file_of(source, record->offset);
    int64_t number = record->offset - (record->block ? 0 : source->first_record[file]);
    snprintf(location->text, sizeof location->text, "%s:%s%" PRId64, source->paths[file].path,
             as_key ? "" : " record ", number);
}

static hr_status count_file(void *data, int64_t file, hr_error *err)
{
    plugin_source *source = data;
    int64_t *count = &source->first_record[file + 1];
    cursor *at = NULL;
    hr_error why;
    hr_status rc = open_cursor(source, file, &at, &why);
    if (!rc)
        rc = hr_plugin_outcome(&at->verdict, "count", source->reader->count(&at->file, count),
                               HR_OK);
    close_cursor(source, at);
    if (!rc && (*count < 0 || *count > MOST_RECORDS / source->base.files))
        rc = hr_fail(&why, HR_EDATA, "count() gave %" PRId64 " records", *count);
    if (!rc) return HR_OK;
    if (rc != HR_EDATA) {
        hr_error_prefix(&why, "%s", source->paths[file].path);
        return hr_error_copy(err, &why);
    }
    *count = 1;
    source->count_errors[file] = hr_malloc(sizeof why);
    if (!source->count_errors[file]) return hr_no_memory(err);
    *source->count_errors[file] = why;
    return HR_OK;
}

static hr_status count_files(plugin_source *source, hr_pool *pool, hr_error *err)
{
    hr_source *base = &source->base;
    size_t files = (size_t)base->files;
    source->first_record = hr_arena_calloc(&base->arena, files + 1, sizeof *source->first_record);
    source->count_errors = hr_arena_calloc(&base->arena, files, sizeof *source->count_errors);
    if (!source->first_record || !source->count_errors) return hr_no_memory(err);
    hr_status rc = hr_pool_for(pool, base->files, count_file, source, err);
    if (rc) return rc;
    for (size_t i = 0; i < files; i++) source->first_record[i + 1] += source->first_record[i];
    base->count = source->first_record[files];
    if (base->access == HR_STREAMS) base->first_index = source->first_record;
    return HR_OK;
}

static hr_status watch_files(plugin_source *source, hr_error *err)
{
    hr_source *base = &source->base;
    source->watched = hr_arena_calloc(&base->arena, (size_t)base->files, sizeof *source->watched);
    if (!source->watched) return hr_no_memory(err);
    for (int64_t i = 0; i < base->files; i++) {
        const char *path = source->paths[i].path;
        struct stat info;
        if (hr_local_examine(base->filesystem, path, &info) && S_ISREG(info.st_mode))
            source->watched[i] = hr_watch_file(path, hr_local_start(base->filesystem), &info);
    }
    return HR_OK;
}

static void close_source(hr_source *base)
{
    plugin_source *source = (plugin_source *)base;
    for (int i = 0; i < source->idle_count; i++) close_cursor(source, source->idle[i]);
    for (int64_t i = 0; source->count_errors && i < base->files; i++)
        hr_free(source->count_errors[i]);
    pthread_mutex_destroy(&source->lock);
    hr_plugin_unload(&source->host);
}

static const hr_source_ops stream_ops = {.locate = locate,
                                         .stream_open = stream_open,
                                         .stream_next = stream_next,
                                         .stream_close = stream_close,
                                         .close = close_source};
static const hr_source_ops seeking_ops = {
    .read = read_record, .locate = locate, .close = close_source};

static hr_status open_source(hr_source *base, const hr_source_request *request, hr_error *err)
{
    static const hr_field data = {"data", HR_UINT8, 1, {HR_VARIES}, 1};
    plugin_source *source = (plugin_source *)base;
    pthread_mutex_init(&source->lock, NULL);
    base->ops = &stream_ops;
    hr_status rc = hr_plugin_load(&source->host, base->filesystem, err);
    if (rc) return rc;
    base->code_identity = source->host.identity;
    const hr_plugin_reader *reader = source->reader = source->host.plugin.reader;
    if (!reader)
        return hr_fail(err, HR_EINVAL, "%s is a parser, not a reader: put it in the chain",
                       source->host.library);
    rc = hr_plugin_configure(&source->host, base->filesystem, reader->options, reader->state_size,
                             &base->arena, err);
    if (rc) return rc;

    source->paths = request->paths;
    source->block_records =
        request->block_records ? (size_t)request->block_records : LARGE_BLOCK_RECORDS;
    source->block_bytes = request->block_records ? SMALL_BLOCK_BYTES : LARGE_BLOCK_BYTES;
    if (reader->seek) base->ops = &seeking_ops;
    base->access = reader->seek ? HR_ADDRESSABLE : HR_STREAMS;
    base->keyed_by_offset = !reader->seek;
    base->fields = &data;
    base->field_count = 1;
    base->files = (int64_t)request->path_count;
    base->parts = reader->seek ? 0 : base->files;
    base->max_record_bytes = HR_MIN(request->settings->max_record_bytes, UINT32_MAX - 1);
    rc = watch_files(source, err);
    return !rc && reader->count ? count_files(source, request->pool, err) : rc;
}

static const hr_option options[] = HR_PLUGIN_HOST_OPTIONS(plugin_source);

const hr_format hr_format_plugin = {
    .name = "plugin",
    .help = "Reads a container of your own, through a reader written against headrace/plugin.h. "
            "Gives `data`",
    .options = options,
    .source_size = sizeof(plugin_source),
    .open = open_source,
};
