#include "queues/batch/draft.h"

#include <pthread.h>

struct hr_placements {
    pthread_mutex_t lock;
    hr_placement *spare;
    const hr_allocator *allocator;
};

hr_placements *hr_placements_create(const hr_allocator *allocator)
{
    hr_placements *placements = hr_calloc(1, sizeof *placements);
    if (!placements) return NULL;
    pthread_mutex_init(&placements->lock, NULL);
    placements->allocator = allocator;
    return placements;
}

void hr_placements_free(hr_placements *placements)
{
    if (!placements) return;
    while (placements->spare) {
        hr_placement *placement = placements->spare;
        placements->spare = placement->next_spare;
        hr_buf_free(&placement->pieces);
        hr_buf_free(&placement->picks);
        hr_buf_free(&placement->holes);
        hr_buf_free(&placement->runs);
        hr_buf_free(&placement->items);
        hr_buf_free(&placement->parts);
        hr_buf_free(&placement->windows);
        hr_free(placement);
    }
    pthread_mutex_destroy(&placements->lock);
    hr_free(placements);
}

bool hr_draft_place(hr_draft *draft, hr_placements *placements)
{
    if (draft->placement) return true;
    pthread_mutex_lock(&placements->lock);
    hr_placement *placement = placements->spare;
    if (placement) placements->spare = placement->next_spare;
    pthread_mutex_unlock(&placements->lock);
    if (!placement) placement = hr_calloc(1, sizeof *placement);
    if (!placement) return false;
    placement->owner = placements;
    placement->items.allocator = placement->parts.allocator = placements->allocator;
    atomic_store_explicit(&placement->references, 1, memory_order_relaxed);
    draft->placement = placement;
    return true;
}

/* Runs come in order, so only the last can be the same. */
bool hr_placement_keep_run(hr_placement *placement, hr_host_batch *run)
{
    size_t count = HR_BUF_COUNT(placement->runs, hr_host_batch *);
    if (count && HR_BUF_ITEMS(placement->runs, hr_host_batch *)[count - 1] == run) return true;
    if (!hr_buf_append(&placement->runs, &run, sizeof(hr_host_batch *))) return false;
    hr_host_batch_retain(run);
    return true;
}

bool hr_draft_keep_window(hr_draft *draft, hr_placements *placements, hr_placement *window)
{
    if (!hr_draft_place(draft, placements)) return false;
    hr_buf *windows = &draft->placement->windows;
    size_t count = HR_BUF_COUNT(*windows, hr_placement *);
    if (count && HR_BUF_ITEMS(*windows, hr_placement *)[count - 1] == window) return true;
    if (!hr_buf_append(windows, &window, sizeof(hr_placement *))) return false;
    atomic_fetch_add_explicit(&window->references, 1, memory_order_relaxed);
    return true;
}

bool hr_draft_add_piece(hr_draft *draft, hr_placements *placements, hr_host_batch *run,
                        hr_piece piece)
{
    if (!hr_draft_place(draft, placements) || !hr_placement_keep_run(draft->placement, run) ||
        !hr_buf_append(&draft->placement->pieces, &piece, sizeof piece))
        return false;
    draft->end++;
    return true;
}

hr_draft hr_draft_part(const hr_draft *draft, size_t first, size_t end)
{
    atomic_fetch_add_explicit(&draft->placement->references, 1, memory_order_relaxed);
    return (hr_draft){
        .placement = draft->placement, .first = first, .end = end, .rows = (int64_t)(end - first)};
}

/* Whether that was the last reference, so that the placement must be put back. */
static bool let_go(hr_placement *placement)
{
    return placement && atomic_fetch_sub(&placement->references, 1) == 1;
}

static void put_back(hr_placement *placement)
{
    for (size_t i = 0; i < HR_BUF_COUNT(placement->runs, hr_host_batch *); i++)
        hr_host_batch_release(HR_BUF_ITEMS(placement->runs, hr_host_batch *)[i]);
    placement->pieces.size = placement->picks.size = placement->holes.size = 0;
    placement->runs.size = placement->items.size = placement->parts.size = 0;
    placement->windows.size = 0;
    hr_placements *owner = placement->owner;
    pthread_mutex_lock(&owner->lock);
    placement->next_spare = owner->spare;
    owner->spare = placement;
    pthread_mutex_unlock(&owner->lock);
}

static void release_placement(hr_placement *placement)
{
    if (!let_go(placement)) return;
    hr_placement **windows = HR_BUF_ITEMS(placement->windows, hr_placement *);
    for (size_t i = 0; i < HR_BUF_COUNT(placement->windows, hr_placement *); i++)
        if (let_go(windows[i])) put_back(windows[i]);
    put_back(placement);
}

void hr_draft_drop_pieces(hr_draft *draft)
{
    release_placement(draft->placement);
    draft->placement = NULL;
    draft->first = draft->end = 0;
}

void hr_draft_discard(hr_draft *draft)
{
    release_placement(draft->placement);
    hr_host_batch_release(draft->host_batch);
    *draft = (hr_draft){0};
}
