/* Processes that need the same indexes take no locks. An index appears whole or not at all, and is
 * the same whoever builds it. Each process starts at another file, so they share the work. */
#include "readers/index/index_store.h"

#include "core/base/clock.h"
#include "io/files/cache_folder.h"
#include "io/files/local.h"
#include "io/files/output.h"
#include "io/files/paths.h"
#include "io/files/url.h"
#include "io/streams/checksum.h"

#include <limits.h>
#include <unistd.h>

#define SUFFIX ".record-index"
/* A smaller file, or source, is scanned about as fast as its index is found. */
#define LEAST_FILE_BYTES ((int64_t)64 << 10)
#define LEAST_SOURCE_BYTES ((int64_t)4 << 20)
/* A smaller index is not worth one of the process's mappings. */
#define LEAST_MAPPED_BYTES 4096
#define STAMPED_BYTES 4096
/* The part of a stamp that depends on time. The rest depends on content alone. */
#define DATED_BITS (~(uint64_t)0 << 32)

typedef struct obtaining {
    hr_source *source;
    const hr_indexing *indexing;
    const hr_inputs *inputs;
    hr_stored_index *indexes;
    hr_index_policy policy;
    int64_t first_file, total_bytes;
    _Atomic int64_t built;
    atomic_bool unstored;
    hr_error why_unstored; /* of the first */
} obtaining;

/* The search for one file's index. */
typedef struct index_search {
    const hr_filesystem *filesystem;
    const obtaining *job;
    int64_t file;
    hr_file *data;
    hr_index_origin origin; /* its stamp is 0 until needed, since that takes reads */
    bool is_built;
    hr_stored_index *index;
    hr_arena arena;
} index_search;

/* Clocks of file systems are coarse, so the file's two ends count as well as its size and time. */
static hr_status take_stamp(index_search *self, hr_error *err)
{
    if (self->origin.stamp) return HR_OK;
    uint8_t ends[2 * STAMPED_BYTES];
    int64_t total = hr_file_size(self->data);
    size_t size = (size_t)HR_MIN(total, STAMPED_BYTES);
    hr_status rc = hr_file_read(self->data, 0, ends, size, err);
    if (!rc) rc = hr_file_read(self->data, total - (int64_t)size, ends + size, size, err);
    if (rc) return rc;
    self->origin.stamp = (hr_file_version(self->data) & DATED_BITS) |
                         (hr_key((uint64_t)total, hr_crc32(ends, 2 * size)) & ~DATED_BITS);
    return HR_OK;
}

static hr_status open_in_memory(const hr_filesystem *filesystem, const char *path, hr_file **file,
                                hr_error *err)
{
    hr_status rc = hr_file_map_stored(filesystem, path, file, err);
    if (rc || (hr_file_memory(*file) && hr_file_size(*file) >= LEAST_MAPPED_BYTES)) return rc;
    hr_buf content = {0};
    size_t size = (size_t)hr_file_size(*file);
    rc = hr_buf_set_capacity(&content, size) ? hr_file_read(*file, 0, content.data, size, err)
                                             : hr_no_memory(err);
    content.size = size;
    hr_file_close(*file);
    *file = NULL;
    if (!rc) return hr_file_from_memory(path, &content, file, err);
    hr_buf_free(&content);
    return rc;
}

static hr_index_origin marked(hr_index_origin origin, hr_index_mark mark)
{
    if (mark) origin.rules = hr_key(origin.rules, mark);
    return origin;
}

/* Makes `file` the index, or closes it if it is no index of the data. */
static hr_status adopt(index_search *self, hr_file *file, hr_error *err)
{
    hr_index_view view;
    hr_bytes content = {hr_file_memory(file), (size_t)hr_file_size(file)};
    hr_index_origin origin = self->origin;
    /* An index that was uploaded with its data cannot know that object's date. */
    if (hr_is_url(hr_file_path(file)))
        origin.stamp ^= (origin.stamp ^ hr_index_stamp(content)) & DATED_BITS;
    hr_index_mark mark = HR_INDEX_UNMARKED;
    while (mark <= HR_INDEX_CORRECTED && !hr_index_open(content, marked(origin, mark), &view))
        mark++;
    bool fits = mark <= HR_INDEX_CORRECTED;
    const hr_indexing *indexing = self->job->indexing;
    hr_status rc = HR_OK;
    if (fits && indexing->accept && !self->is_built)
        rc = indexing->accept(self->job->source, self->file, &view, mark, &fits, err);
    hr_file_close(fits ? self->index->file : file);
    if (fits) *self->index = (hr_stored_index){file, view};
    return rc;
}

/* An index that is missing, unreadable, forbidden or stale is no failure. */
static hr_status try_stored(index_search *self, const char *path, hr_error *err)
{
    hr_file *file = NULL;
    if (!*path || !hr_local_allows(self->filesystem, HR_MAY_READ, path)) return HR_OK;
    hr_status rc = open_in_memory(self->filesystem, path, &file, NULL);
    if (rc) return rc == HR_ENOMEM ? hr_no_memory(err) : HR_OK;
    rc = take_stamp(self, err);
    if (!rc) return adopt(self, file, err);
    hr_file_close(file);
    return rc;
}

static hr_status build(const obtaining *job, int64_t file, index_search *self, hr_error *err)
{
    hr_index_builder builder = {0};
    hr_file *content = NULL;
    hr_status rc = take_stamp(self, err);
    if (!rc) rc = job->indexing->scan(job->source, file, &builder, err);
    if (!rc && !hr_index_finish(&builder, marked(self->origin, builder.mark)))
        rc = hr_no_memory(err);
    if (!rc) rc = hr_file_from_memory("in memory", &builder.content, &content, err);
    self->is_built = true;
    if (!rc) rc = adopt(self, content, err);
    hr_index_builder_free(&builder);
    return rc;
}

/* Goes on with the stored copy, whose pages the processes of a machine share. */
static hr_status store(index_search *self, const char *path, hr_error *err)
{
    if (!*path) return hr_fail(err, HR_EINVAL, "neither XDG_CACHE_HOME nor HOME is set");
    if (!hr_local_allows(self->filesystem, HR_MAY_WRITE, path))
        return hr_rights_refuse(HR_MAY_WRITE, path, err);
    const hr_file *built = self->index->file;
    hr_status rc = hr_make_folders_of(self->filesystem, path, &self->arena, err);
    if (!rc)
        rc = hr_write_whole(self->filesystem, path, hr_file_memory(built),
                            (size_t)hr_file_size(built), true, err);
    return rc ? rc : try_stored(self, path, err);
}

static hr_status store_if_possible(obtaining *job, index_search *self, const char *path,
                                   hr_error *err)
{
    hr_error why;
    hr_status rc = store(self, path, &why);
    if (rc == HR_ENOMEM) return hr_error_copy(err, &why);
    if (rc && !atomic_exchange(&job->unstored, true)) job->why_unstored = why;
    return HR_OK;
}

static hr_status obtain(obtaining *job, int64_t file, index_search *self, hr_error *err)
{
    char whole[PATH_MAX];
    const char *path = hr_file_path(self->data), *name = hr_base_name(path);
    const char *beside = hr_arena_printf(&self->arena, "%.*s" HR_SIDE_FOLDER "/%s" SUFFIX,
                                         (int)(name - path), path, name);
    const char *real = hr_local_real_path(self->filesystem, path, whole) ? whole : path;
    const char *cached = hr_cache_path("record-index", real, self->origin.rules, &self->arena);
    if (!beside || !cached) return hr_no_memory(err);
    bool anew = job->policy >= HR_INDEX_TO_CACHE;
    if (job->policy == HR_INDEX_TO_SIDE && hr_is_url(path))
        return hr_fail(err, HR_EINVAL, "%s: nothing can be written beside a URL", path);
    bool worthwhile = *cached && hr_file_size(self->data) >= LEAST_FILE_BYTES &&
                      job->total_bytes >= LEAST_SOURCE_BYTES;
    /* The cache comes first, since only there can every user replace an index that is damaged. */
    hr_status rc = anew ? HR_OK : try_stored(self, cached, err);
    if (!rc && !anew && !self->index->file) rc = try_stored(self, beside, err);
    if (rc || self->index->file || job->policy == HR_INDEX_STORED ||
        (job->policy == HR_INDEX_WORTHWHILE && !worthwhile))
        return rc;

    rc = build(job, file, self, err);
    if (rc) return rc;
    job->built++;
    if (job->policy == HR_INDEX_TO_SIDE) hr_remove_file(self->filesystem, cached);
    if (anew) return store(self, job->policy == HR_INDEX_TO_SIDE ? beside : cached, err);
    return worthwhile ? store_if_possible(job, self, cached, err) : HR_OK;
}

static hr_status obtain_in_turn(void *data, int64_t turn, hr_error *err)
{
    obtaining *job = data;
    int64_t file = (job->first_file + turn) % job->inputs->count;
    if (job->inputs->items[file].problem) return HR_OK;
    uint64_t rules = job->indexing->rules(job->source, file);
    index_search self = {
        .filesystem = job->source->filesystem,
        .job = job,
        .file = file,
        .data = job->inputs->items[file].file,
        .origin = {.rules = hr_key(rules, (uint64_t)job->source->max_record_bytes)},
        .index = &job->indexes[file]};
    hr_status rc = obtain(job, file, &self, err);
    hr_arena_free(&self.arena);
    return rc;
}

hr_status hr_indexes_obtain(hr_source *source, const hr_indexing *indexing,
                            hr_index_request *request, hr_pool *pool, hr_buf *notes,
                            hr_stored_index **indexes, hr_error *err)
{
    const hr_inputs *inputs = indexing->inputs(source);
    *indexes = hr_calloc((size_t)inputs->count, sizeof **indexes);
    if (!*indexes) return hr_no_memory(err);
    hr_rng rng = {hr_key((uint64_t)hr_now(), (uint64_t)getpid())};
    obtaining job = {.source = source,
                     .indexing = indexing,
                     .inputs = inputs,
                     .indexes = *indexes,
                     .policy = request->policy,
                     .first_file = (int64_t)hr_rng_below(&rng, (uint64_t)inputs->count)};
    for (int64_t i = 0; i < inputs->count; i++)
        if (!inputs->items[i].problem) job.total_bytes += hr_file_size(inputs->items[i].file);
    hr_status rc = hr_pool_for(pool, inputs->count, obtain_in_turn, &job, err);
    if (rc) return rc;
    request->built += job.built;
    for (int64_t i = 0; i < inputs->count; i++) {
        if (!job.indexes[i].file) continue;
        request->files++;
        request->bytes += hr_file_size(job.indexes[i].file);
    }
    if (job.unstored && notes &&
        !hr_buf_printf(notes, "record indexes are not kept for the next run: %s\n",
                       job.why_unstored.message))
        return hr_no_memory(err);
    return HR_OK;
}

void hr_indexes_free(hr_stored_index *indexes, int64_t files)
{
    for (int64_t i = 0; indexes && i < files; i++) hr_file_close(indexes[i].file);
    hr_free(indexes);
}
