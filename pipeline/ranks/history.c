#include "pipeline/ranks/history.h"

#include "core/base/alloc.h"

#include <pthread.h>
#include <string.h>

struct hr_history {
    int64_t entries, length;
    pthread_mutex_t lock; /* of all that follows */
    int64_t last_id;
    hr_position ring[];
};

hr_history *hr_history_create(int64_t entries, int64_t length)
{
    hr_history *history =
        hr_malloc(sizeof *history + (size_t)(entries * length) * sizeof(hr_position));
    if (!history) return NULL;
    *history = (hr_history){.entries = entries, .length = length};
    pthread_mutex_init(&history->lock, NULL);
    return history;
}

void hr_history_free(hr_history *history)
{
    if (history) pthread_mutex_destroy(&history->lock);
    hr_free(history);
}

static hr_position *entry_of(hr_history *history, int64_t id)
{
    return history->ring + id % history->entries * history->length;
}

int64_t hr_history_add(hr_history *history, const hr_position *positions)
{
    pthread_mutex_lock(&history->lock);
    int64_t id = ++history->last_id;
    memcpy(entry_of(history, id), positions, (size_t)history->length * sizeof *positions);
    pthread_mutex_unlock(&history->lock);
    return id;
}

hr_status hr_history_get(hr_history *history, int64_t id, hr_position *positions, hr_error *err)
{
    pthread_mutex_lock(&history->lock);
    bool is_kept = history->last_id - id < history->entries;
    if (is_kept)
        memcpy(positions, entry_of(history, id), (size_t)history->length * sizeof *positions);
    pthread_mutex_unlock(&history->lock);
    if (is_kept) return HR_OK;
    return hr_fail(err, HR_EINVAL, "that position was forgotten when other states were restored");
}
