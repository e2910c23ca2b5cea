#include "readers/parquet/dictionaries.h"

/* On average. Shorter strings are better copied, so that neighbouring rows share cache lines. */
#define LEAST_KEPT_STRING_BYTES 512

void hr_dictionaries_init(hr_dictionaries *all, const hr_allocator *allocator)
{
    *all = (hr_dictionaries){.allocator = allocator};
    pthread_mutex_init(&all->lock, NULL);
}

static hr_status offer_page(hr_shared_dictionary *dictionary, hr_error *err)
{
    const hr_parquet_dictionary *content = &dictionary->content;
    if (!content->spans.size || content->values.size / content->count < LEAST_KEPT_STRING_BYTES)
        return HR_OK;
    dictionary->page = hr_block_create();
    if (!dictionary->page) return hr_no_memory(err);
    dictionary->page->bytes = content->values;
    return HR_OK;
}

/* Of a dictionary with no user, so no tile can take the page meanwhile. Its memory goes back to the
 * dictionary, unless a tile still keeps it. */
static void withdraw_page(hr_shared_dictionary *dictionary)
{
    hr_block *page = dictionary->page;
    if (!page) return;
    if (atomic_load(&page->references) == 1)
        page->bytes = (hr_buf){0};
    else
        dictionary->content.values = (hr_buf){0};
    hr_block_release(page);
    dictionary->page = NULL;
}

static void free_dictionary(hr_shared_dictionary *dictionary)
{
    if (!dictionary) return;
    withdraw_page(dictionary);
    hr_parquet_dictionary_free(&dictionary->content);
    hr_free(dictionary);
}

static int64_t bytes_of(const hr_shared_dictionary *dictionary)
{
    return (int64_t)(dictionary->content.values.capacity + dictionary->content.spans.capacity);
}

/* Needs the lock. NULL if that field has none. */
static hr_shared_dictionary *take_unused(hr_dictionaries *all, int field)
{
    if (!all->lists) return NULL;
    hr_shared_dictionary **link = &all->lists[field];
    while (*link && (*link)->users) link = &(*link)->next;
    hr_shared_dictionary *unused = *link;
    if (unused) *link = unused->next;
    return unused;
}

void hr_dictionaries_trim(hr_dictionaries *all, int field)
{
    pthread_mutex_lock(&all->lock);
    hr_shared_dictionary *unused = take_unused(all, field);
    pthread_mutex_unlock(&all->lock);
    free_dictionary(unused);
}

void hr_dictionaries_free(hr_dictionaries *all)
{
    for (int field = 0; field < all->field_count; field++) hr_dictionaries_trim(all, field);
    hr_free(all->lists);
    pthread_mutex_destroy(&all->lock);
}

int64_t hr_dictionaries_bytes(hr_dictionaries *all)
{
    pthread_mutex_lock(&all->lock);
    int64_t bytes = all->bytes;
    pthread_mutex_unlock(&all->lock);
    return bytes;
}

/* Needs the lock. NULL if it is not loaded. */
static hr_shared_dictionary *use(hr_dictionaries *all, int field, const hr_parquet_chunk_info *of)
{
    hr_shared_dictionary *found = all->lists ? all->lists[field] : NULL;
    while (found && found->of != of) found = found->next;
    if (found && !found->users++) all->bytes += bytes_of(found);
    return found;
}

/* Another thread may have loaded the same meanwhile, and then `loaded` is freed. NULL when out of
 * memory. */
static hr_shared_dictionary *share(hr_dictionaries *all, hr_shared_dictionary *loaded,
                                   int field_count)
{
    pthread_mutex_lock(&all->lock);
    if (!all->lists) {
        all->lists = hr_calloc((size_t)field_count, sizeof(hr_shared_dictionary *));
        if (all->lists) all->field_count = field_count;
    }
    hr_shared_dictionary *shared = use(all, loaded->field, loaded->of);
    if (!shared && all->lists) {
        loaded->next = all->lists[loaded->field];
        all->lists[loaded->field] = loaded;
        shared = use(all, loaded->field, loaded->of);
    }
    pthread_mutex_unlock(&all->lock);
    if (shared != loaded) free_dictionary(loaded);
    return shared;
}

hr_status hr_dictionaries_take(hr_dictionaries *all, int field, int field_count,
                               const hr_parquet_chunk *chunk, hr_parquet_scratch *scratch,
                               hr_shared_dictionary **taken, hr_error *err)
{
    pthread_mutex_lock(&all->lock);
    *taken = use(all, field, chunk->info);
    hr_shared_dictionary *own = *taken ? NULL : take_unused(all, field);
    pthread_mutex_unlock(&all->lock);
    if (*taken) return HR_OK;
    if (!own) own = hr_calloc(1, sizeof *own);
    if (!own) return hr_no_memory(err);
    withdraw_page(own);
    own->field = field;
    own->of = chunk->info;
    own->content.values.allocator = all->allocator;
    hr_status rc = hr_parquet_dictionary_load(&own->content, chunk, scratch, err);
    if (!rc) rc = offer_page(own, err);
    if (rc) {
        free_dictionary(own);
        return rc;
    }
    *taken = share(all, own, field_count);
    return *taken ? HR_OK : hr_no_memory(err);
}

void hr_dictionaries_give_back(hr_dictionaries *all, hr_shared_dictionary *dictionary)
{
    if (!dictionary) return;
    hr_shared_dictionary *older = NULL;
    pthread_mutex_lock(&all->lock);
    if (dictionary->users == 1) {
        older = take_unused(all, dictionary->field);
        all->bytes -= bytes_of(dictionary);
    }
    dictionary->users--;
    pthread_mutex_unlock(&all->lock);
    free_dictionary(older);
}
