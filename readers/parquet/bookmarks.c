#include "readers/parquet/bookmarks.h"

/* A lane that moves leaves its bookmark behind. With too few to spare it would take that of the
 * next lane, and that one the next's. */
#define MOST_KEPT (HR_SHUFFLE_LANES * 3 / 2)
/* Skipping so many rows of an open page is cheaper than opening another. */
#define MOST_SKIPPED_ROWS 1024

void hr_bookmarks_init(hr_bookmarks *all, const hr_parquet_table *table,
                       const hr_allocator *allocator)
{
    *all = (hr_bookmarks){.table = table};
    hr_dictionaries_init(&all->dictionaries, allocator);
    pthread_mutex_init(&all->lock, NULL);
}

static void close_field(hr_bookmarks *all, hr_bookmark *mark, int field)
{
    if (!mark->readers[field].cursor) return;
    hr_field_reader_close(&mark->readers[field], &all->dictionaries);
    hr_dictionaries_trim(&all->dictionaries, field);
}

void hr_bookmark_empty(hr_bookmarks *all, hr_bookmark *mark)
{
    for (int f = 0; f < all->table->source->field_count; f++) close_field(all, mark, f);
}

void hr_bookmarks_keep_fields(hr_bookmarks *all, const bool *fields)
{
    for (hr_bookmark *mark = all->newest; mark; mark = mark->older)
        for (int f = 0; f < all->table->source->field_count; f++)
            if (!fields[f]) close_field(all, mark, f);
}

/* Needs the lock, unless no other call is under way. */
static void free_unused(hr_bookmarks *all)
{
    while (all->newest) {
        hr_bookmark *mark = all->newest;
        all->newest = mark->older;
        all->count--;
        all->bytes -= mark->bytes;
        hr_bookmark_empty(all, mark);
        hr_free(mark);
    }
}

void hr_bookmarks_free(hr_bookmarks *all)
{
    free_unused(all);
    hr_dictionaries_free(&all->dictionaries);
    pthread_mutex_destroy(&all->lock);
}

/* Needs the lock. NULL if a new one is best. */
static hr_bookmark **choose(hr_bookmarks *all, const hr_row_group *group, int64_t row)
{
    hr_bookmark **nearest = NULL, **finished = NULL, **oldest = NULL;
    for (hr_bookmark **link = &all->newest; *link; link = &(*link)->older) {
        const hr_bookmark *mark = *link;
        if (mark->group == group && mark->next_row <= row &&
            (!nearest || mark->next_row > (*nearest)->next_row))
            nearest = link;
        if (mark->next_row == mark->group->rows) finished = link;
        oldest = link;
    }
    if (!atomic_load(&all->keeps_all)) return nearest ? nearest : oldest;
    if (nearest && row - (*nearest)->next_row <= MOST_SKIPPED_ROWS) return nearest;
    return finished || all->count < MOST_KEPT ? finished : oldest;
}

hr_bookmark *hr_bookmarks_take(hr_bookmarks *all, const hr_row_group *group, int64_t row)
{
    size_t readers = (size_t)all->table->source->field_count * sizeof(hr_field_reader);
    pthread_mutex_lock(&all->lock);
    hr_bookmark **link = choose(all, group, row);
    hr_bookmark *mark = link ? *link : hr_calloc(1, sizeof *mark + readers);
    if (link)
        *link = mark->older;
    else
        all->count += mark != NULL;
    pthread_mutex_unlock(&all->lock);
    return mark;
}

void hr_bookmarks_give_back(hr_bookmarks *all, hr_bookmark *mark, const hr_row_group *group,
                            int64_t next_row)
{
    bool keeps_all = atomic_load(&all->keeps_all);
    int64_t before = mark->bytes;
    mark->group = group;
    mark->next_row = next_row;
    mark->bytes = 0;
    for (int f = 0; keeps_all && f < all->table->source->field_count; f++)
        if (mark->readers[f].cursor)
            mark->bytes += (int64_t)hr_parquet_cursor_bytes(mark->readers[f].cursor);
    pthread_mutex_lock(&all->lock);
    all->bytes += mark->bytes - before;
    if (keeps_all && all->bytes + hr_dictionaries_bytes(&all->dictionaries) > all->memory) {
        atomic_store(&all->keeps_all, false);
        free_unused(all);
    }
    mark->older = all->newest;
    all->newest = mark;
    pthread_mutex_unlock(&all->lock);
}
