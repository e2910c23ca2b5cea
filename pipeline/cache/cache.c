/* The `cache` step. It keeps each sample that reaches it, and recalls it in later epochs. */
#include "core/base/clock.h"
#include "core/base/number.h"
#include "io/manifest/file_field.h"
#include "io/store/journal.h"
#include "pipeline/cache/sample_codec.h"
#include "pipeline/open/identity.h"
#include "pipeline/open/origin.h"

#define DEFAULT_BYTES ((int64_t)2 << 30)
/* Slabs double in size, so that a small data set takes little and a large one few allocations. */
#define FIRST_SLAB_BYTES ((size_t)64 << 10)
#define LARGEST_SLAB_BYTES ((size_t)64 << 20)
/* Looking at the source's files again takes at most a hundredth of one thread's time. */
#define LEAST_CHECK_NANOSECONDS 1000000000
#define CHECK_PAUSE_FACTOR 100

/* An entry's label: its record's index and stamp, and what a block knows of that record. Frozen:
 * cache files hold the words in this order. */
enum { INDEX, STAMP, FILE_NUMBER, OFFSET, SIZE };

typedef struct hr_cache {
    const char *max_bytes, *file;
    bool same_draws;

    hr_source *source;
    const hr_source_plan *plan;
    hr_slots slots;
    hr_file_field *file_fields; /* before it; their paths are among the slots */
    int64_t budget;
    /* By record. In memory, the content follows the entry. */
    _Atomic(const hr_journal_entry *) *entries;
    hr_journal *journal;

    uint64_t files;
    atomic_int_fast64_t next_check;
    atomic_bool stale; /* the files have changed, so nothing is served or kept any more */
    hr_step_counter *hits, *bytes;

    pthread_mutex_t lock;
    hr_buf slabs; /* of void * */
    uint8_t *room;
    size_t room_size, slab_size;
    int64_t allocated;
} hr_cache;

static bool add_slab(hr_cache *cache, size_t least)
{
    size_t left = cache->file ? SIZE_MAX : (size_t)(cache->budget - cache->allocated);
    cache->slab_size = HR_MIN(HR_MAX(2 * cache->slab_size, FIRST_SLAB_BYTES), LARGEST_SLAB_BYTES);
    size_t size = HR_MIN(HR_MAX(cache->slab_size, least), left);
    if (size < least || !hr_buf_room(&cache->slabs, sizeof(void *))) return false;
    void *slab = hr_malloc_aligned(size + HR_PAD);
    if (!slab || !hr_buf_append(&cache->slabs, &slab, sizeof slab)) return false;
    cache->room = slab;
    cache->room_size = size;
    cache->allocated += (int64_t)size;
    return true;
}

/* NULL past the budget, or when out of memory: either way the sample is computed again. */
static hr_journal_entry *add_entry(hr_cache *cache, size_t content_size)
{
    size_t size = sizeof(hr_journal_entry) + content_size;
    void *entry = NULL;
    pthread_mutex_lock(&cache->lock);
    if (size <= cache->room_size || add_slab(cache, size)) {
        entry = cache->room;
        cache->room += size;
        cache->room_size -= size;
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

static void publish(hr_cache *cache, hr_journal_entry *kept, const hr_journal_entry *entry)
{
    *kept = *entry;
    hr_step_counter_add(cache->bytes, entry->size);
    atomic_store_explicit(&cache->entries[entry->label.words[INDEX]], kept, memory_order_release);
}

static const hr_journal_entry *entry_at(const hr_cache *cache, int64_t index)
{
    return atomic_load_explicit(&cache->entries[index], memory_order_acquire);
}

static bool is_stale(hr_cache *cache)
{
    int_fast64_t due = atomic_load_explicit(&cache->next_check, memory_order_relaxed);
    if (hr_coarse_now() >= due &&
        atomic_compare_exchange_strong(&cache->next_check, &due, INT64_MAX)) {
        int64_t start = hr_now();
        if (hr_files_identity(cache->plan) != cache->files) atomic_store(&cache->stale, true);
        int64_t pause = HR_MAX((hr_now() - start) * CHECK_PAUSE_FACTOR, LEAST_CHECK_NANOSECONDS);
        atomic_store(&cache->next_check, start + pause);
    }
    return atomic_load_explicit(&cache->stale, memory_order_relaxed);
}

static bool holds(const void *state, int64_t index)
{
    return entry_at(state, index) != NULL;
}

/* Adds the stamps of the files that a sample was made of, as they are `now` or were then. */
static uint64_t with_named_files(const hr_cache *cache, const hr_sample *sample, uint64_t stamp,
                                 bool now)
{
    for (hr_file_field *field = cache->file_fields; field; field = field->next)
        stamp = hr_key(stamp, now ? hr_file_field_stamp(field, sample)
                                  : hr_file_field_stamp_as_read(field, sample));
    return stamp;
}

/* The local state takes the record's stamp from before it is read, for keep() to store. */
static bool recall_sample(void *state, void *local, hr_sample *sample)
{
    hr_cache *cache = state;
    uint64_t *stamp = local;
    const hr_record *record = sample->record;
    hr_source *source = cache->source;
    *stamp = source->ops->stamp ? source->ops->stamp(source, hr_record_index(record)) : 0;
    const hr_journal_entry *entry = entry_at(cache, hr_record_index(record));
    if (!entry || is_stale(cache)) return false;
    uint64_t kept = (uint64_t)entry->label.words[STAMP];
    if (!cache->file_fields && kept != *stamp) return false;
    hr_bytes content = {(const uint8_t *)(entry + 1), (size_t)entry->size};
    if (cache->journal) {
        void *room = hr_sample_scratch(sample, content.size);
        if (!room || !hr_journal_read(cache->journal, entry, room)) return false;
        content.data = room;
    }
    if (!hr_sample_decode(content, cache->slots, sample)) return false;
    if (kept != with_named_files(cache, sample, *stamp, true)) return false;
    hr_step_counter_add(cache->hits, 1);
    return true;
}

/* A record without data would count as bad, so its entry stands in for its bytes. */
static bool recall_block(void *state, int64_t first, int64_t end, hr_block *block)
{
    hr_cache *cache = state;
    if (is_stale(cache)) return false;
    for (int64_t index = first; index < end; index++) {
        const hr_journal_entry *entry = entry_at(cache, index);
        const int64_t *words = entry ? entry->label.words : NULL;
        if (!words ||
            !hr_block_add(block, (const uint8_t *)entry, (size_t)words[SIZE], words[OFFSET]))
            return false;
        block->file = words[FILE_NUMBER];
    }
    return first < end;
}

static hr_status write_entry(hr_cache *cache, hr_journal_entry *entry, hr_sample *sample,
                             hr_error *err)
{
    uint8_t *content = hr_sample_scratch(sample, (size_t)entry->size);
    if (!content) return hr_no_memory(err);
    hr_sample_encode(sample, cache->slots, content);
    return hr_journal_add(cache->journal, entry, content, cache->budget, err);
}

static hr_status keep(const void *state, void *stamp, hr_sample *sample, hr_error *err)
{
    hr_cache *cache = (hr_cache *)state;
    const hr_record *record = sample->record;
    if (is_stale(cache)) return HR_OK;
    uint64_t stamps = with_named_files(cache, sample, *(const uint64_t *)stamp, false);
    hr_journal_entry entry = {{{[INDEX] = hr_record_index(record),
                                [STAMP] = (int64_t)stamps,
                                [FILE_NUMBER] = record->block ? record->block->file : 0,
                                [OFFSET] = record->offset,
                                [SIZE] = record->size}},
                              .size = (int64_t)hr_sample_encode(sample, cache->slots, NULL)};
    hr_status rc = cache->journal ? write_entry(cache, &entry, sample, err) : HR_OK;
    if (rc || entry.offset == HR_JOURNAL_FULL) return rc;
    hr_journal_entry *kept = add_entry(cache, cache->journal ? 0 : (size_t)entry.size);
    if (kept && !cache->journal) hr_sample_encode(sample, cache->slots, (uint8_t *)(kept + 1));
    if (kept) publish(cache, kept, &entry);
    return HR_OK;
}

static hr_status adopt_entry(void *data, const hr_journal_entry *entry, hr_error *err)
{
    hr_cache *cache = data;
    if ((uint64_t)entry->label.words[INDEX] >= (uint64_t)cache->source->count) return HR_OK;
    hr_journal_entry *kept = add_entry(cache, 0);
    if (!kept) return hr_no_memory(err);
    publish(cache, kept, entry);
    return HR_OK;
}

static hr_status choose_budget(hr_cache *cache, hr_budget *memory, hr_error *err)
{
    cache->budget = cache->file ? INT64_MAX : DEFAULT_BYTES;
    if (cache->max_bytes &&
        (!hr_parse_size(cache->max_bytes, &cache->budget) || cache->budget <= 0))
        return hr_fail(err, HR_EINVAL, "max_bytes must be a size such as 8G, not %s",
                       hr_quote(cache->max_bytes, strlen(cache->max_bytes)).text);
    if (!cache->file) cache->budget = hr_budget_take(memory, HR_BUDGET_RESULTS, cache->budget);
    return HR_OK;
}

/* A hit checks the files that its row named, so their paths are kept with the sample. */
static hr_status keep_paths(hr_cache *cache, hr_binder *binder, hr_error *err)
{
    cache->file_fields = binder->file_fields;
    size_t count = (size_t)cache->slots.count;
    for (hr_file_field *field = cache->file_fields; field; field = field->next) count++;
    int *slots = hr_arena_calloc(hr_bind_arena(binder), count, sizeof *slots);
    if (!slots) return hr_no_memory(err);
    memcpy(slots, cache->slots.items, (size_t)cache->slots.count * sizeof *slots);
    cache->slots.items = slots;
    for (hr_file_field *field = cache->file_fields; field; field = field->next) {
        field->keeps_stamps = true;
        slots[cache->slots.count++] = field->named;
    }
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    hr_cache *cache = state;
    const hr_origin *origin = hr_bind_origin(binder);
    if (!origin || !(origin->files.size || origin->source->identity))
        return hr_fail(err, HR_EINVAL, "needs records that come from files, or have an identity");
    pthread_mutex_init(&cache->lock, NULL);
    cache->source = origin->source;
    if (cache->same_draws) hr_bind_uncounted(binder);
    size_t steps_before;
    hr_status rc = choose_budget(cache, hr_bind_settings(binder)->budget, err);
    if (!rc) rc = hr_bind_counter(binder, "cache_hits", &cache->hits, err);
    if (!rc) rc = hr_bind_counter(binder, "cache_bytes", &cache->bytes, err);
    if (!rc) rc = hr_bind_recall(binder, &cache->slots, &steps_before, err);
    if (!rc) rc = keep_paths(cache, binder, err);
    if (rc) return rc;
    cache->entries = hr_calloc((size_t)cache->source->count, sizeof *cache->entries);
    if (!cache->entries) return hr_no_memory(err);
    cache->plan = &origin->plan;
    cache->files = hr_files_identity(cache->plan);
    cache->next_check = cache->files ? hr_now() + LEAST_CHECK_NANOSECONDS : INT64_MAX;
    if (cache->file) {
        uint64_t identity = hr_chain_identity(cache->plan, cache->source, binder, steps_before);
        rc = hr_journal_open(hr_bind_settings(binder)->filesystem, cache->file,
                             hr_key(identity, cache->files), adopt_entry, cache, &cache->journal,
                             err);
    }
    return rc;
}

static void free_cache(void *state)
{
    hr_cache *cache = state;
    if (!cache->source) return;
    for (size_t i = 0; i < HR_BUF_COUNT(cache->slabs, void *); i++)
        hr_free(HR_BUF_ITEMS(cache->slabs, void *)[i]);
    hr_buf_free(&cache->slabs);
    hr_free((void *)cache->entries);
    hr_journal_close(cache->journal);
    pthread_mutex_destroy(&cache->lock);
}

static const hr_option options[] = {
    {.name = "max_bytes",
     .help = "What does not fit is computed again; default: 2G in memory, no limit in a file",
     .type = HR_OPT_STRING,
     .offset = offsetof(hr_cache, max_bytes),
     .flags = HR_POSITIONAL},
    {.name = "file",
     .help = "Keeps the results in this file, also for later runs, instead of in memory",
     .type = HR_OPT_STRING,
     .offset = offsetof(hr_cache, file),
     .flags = HR_READS_PATH | HR_WRITES_PATH},
    {.name = "same_draws",
     .help = "Later random steps draw as they would without the cache",
     .type = HR_OPT_BOOL,
     .offset = offsetof(hr_cache, same_draws)},
    {0},
};

static const hr_recall_ops recall_ops = {
    .sample = recall_sample, .holds = holds, .block = recall_block};

const hr_parser hr_parser_cache = {
    .name = "cache",
    .help = "Keeps the results of the steps before it, which must not be random",
    .options = options,
    .state_size = sizeof(hr_cache),
    .local_size = sizeof(uint64_t),
    .options_keep_output = true,
    .bind = bind,
    .parse = keep,
    .recall = &recall_ops,
    .free_state = free_cache,
};
