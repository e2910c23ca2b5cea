#include "queues/batch/host_batch.h"

#include "core/threads/forks.h"

#include <pthread.h>

struct hr_rack {
    pthread_mutex_t lock;
    unsigned forks;
    hr_arena arena;
    hr_layout layout;
    const char **names;
    int64_t reserved;
    const hr_allocator *allocator;
    hr_tray *unused; /* the latest first */
    int64_t unused_count, most_unused, most_in_all;
    int64_t users; /* its owner, and the trays that are out */
};

static void free_tray(hr_tray *tray)
{
    for (int c = 0; tray->padded && c < tray->batch.field_count; c++) hr_buf_free(&tray->padded[c]);
    hr_rows_free(&tray->rows);
    hr_free(tray->padded);
    hr_free(tray->batch.tensors);
    hr_free(tray);
}

static void leave(hr_rack *rack)
{
    pthread_mutex_lock(&rack->lock);
    bool last = --rack->users == 0;
    pthread_mutex_unlock(&rack->lock);
    if (!last) return;
    pthread_mutex_destroy(&rack->lock);
    hr_arena_free(&rack->arena);
    hr_free(rack);
}

hr_rack *hr_rack_create(const hr_layout *layout, int64_t reserved, const hr_allocator *allocator)
{
    hr_rack *rack = hr_malloc(sizeof *rack);
    if (!rack) return NULL;
    *rack = (hr_rack){.reserved = reserved, .allocator = allocator, .most_unused = 2, .users = 1};
    pthread_mutex_init(&rack->lock, NULL);
    rack->forks = hr_forks();
    size_t count = (size_t)layout->count;
    hr_column_type *types = hr_arena_calloc(&rack->arena, count, sizeof *types);
    rack->names = hr_arena_calloc(&rack->arena, count, sizeof *rack->names);
    rack->layout = (hr_layout){types, layout->count};
    bool made = types && rack->names;
    for (size_t c = 0; made && c < count; c++) {
        types[c] = layout->types[c];
        rack->names[c] = types[c].field.name = hr_arena_strdup(&rack->arena, types[c].field.name);
        made = rack->names[c] != NULL;
    }
    if (made) return rack;
    leave(rack);
    return NULL;
}

void hr_rack_close(hr_rack *rack)
{
    if (!rack) return;
    pthread_mutex_lock(&rack->lock);
    hr_tray *unused = rack->unused;
    rack->unused = NULL;
    rack->most_unused = rack->most_in_all = 0;
    pthread_mutex_unlock(&rack->lock);
    while (unused) {
        hr_tray *next = unused->next;
        free_tray(unused);
        unused = next;
    }
    leave(rack);
}

const hr_layout *hr_rack_layout(const hr_rack *rack)
{
    return &rack->layout;
}

void hr_rack_keep(hr_rack *rack, int64_t most, int64_t in_all)
{
    pthread_mutex_lock(&rack->lock);
    /* Uploads hand trays back two at a time, and freeing page-locked memory stalls the GPU. */
    rack->most_unused = most + (rack->allocator ? 2 : 0);
    rack->most_in_all = in_all;
    pthread_mutex_unlock(&rack->lock);
}

static void put_back(hr_batch *batch)
{
    hr_tray *tray = (hr_tray *)batch;
    hr_rack *rack = tray->rack;
    if (rack->forks != hr_forks()) return;
    pthread_mutex_lock(&rack->lock);
    int64_t in_all = rack->users - 1 + rack->unused_count;
    bool keep = rack->unused_count < rack->most_unused ||
                (rack->most_in_all && in_all <= rack->most_in_all);
    if (keep) {
        tray->next = rack->unused;
        rack->unused = tray;
        rack->unused_count++;
        rack->users--;
    }
    pthread_mutex_unlock(&rack->lock);
    if (keep) return;
    free_tray(tray);
    leave(rack);
}

static hr_tray *make_tray(hr_rack *rack)
{
    hr_tray *tray = hr_calloc(1, sizeof *tray);
    if (!tray) return NULL;
    size_t count = (size_t)rack->layout.count;
    tray->rack = rack;
    tray->batch.field_count = rack->layout.count;
    tray->batch.names = rack->names;
    tray->batch.destroy = put_back;
    tray->batch.tensors = hr_calloc(count, sizeof *tray->batch.tensors);
    tray->padded = hr_calloc(count, sizeof *tray->padded);
    if (tray->batch.tensors && tray->padded &&
        hr_rows_init(&tray->rows, &rack->layout, rack->allocator) &&
        hr_rows_reserve(&tray->rows, rack->reserved))
        return tray;
    free_tray(tray);
    return NULL;
}

static hr_tray *take_unused(hr_rack *rack, int seat)
{
    pthread_mutex_lock(&rack->lock);
    hr_tray **link = &rack->unused;
    while (*link && (*link)->seat != seat) link = &(*link)->next;
    if (!*link) link = &rack->unused;
    hr_tray *tray = *link;
    if (tray) {
        *link = tray->next;
        rack->unused_count--;
    }
    rack->users++;
    pthread_mutex_unlock(&rack->lock);
    return tray;
}

hr_tray *hr_rack_take(hr_rack *rack, int seat)
{
    hr_tray *tray = take_unused(rack, seat);
    if (!tray && !(tray = make_tray(rack))) {
        leave(rack);
        return NULL;
    }
    hr_rows_clear(&tray->rows);
    atomic_store_explicit(&tray->batch.references, 1, memory_order_relaxed);
    tray->seat = seat;
    return tray;
}

static void fill_elements(uint8_t *to, size_t size, const uint8_t *element, size_t element_size)
{
    if (!size) return;
    memcpy(to, element, element_size);
    for (size_t done = element_size; done < size; done *= 2)
        memcpy(to + done, to, HR_MIN(done, size - done));
}

/* Turns a tensor of one LoD level into [N, longest, ...]. */
static bool pad(hr_tensor *tensor, const hr_column_type *type, hr_buf *padded)
{
    const int64_t *offsets = tensor->lod[0].items;
    int64_t count = (int64_t)tensor->lod[0].count - 1, longest = 0;
    for (int64_t row = 0; row < count; row++)
        longest = HR_MAX(longest, offsets[row + 1] - offsets[row]);
    size_t step, size;
    if (!hr_shape_bytes(tensor->dtype, tensor->shape + 1, tensor->rank - 1, &step) ||
        __builtin_mul_overflow((size_t)longest * step, count, &size))
        return false;
    uint8_t *to = hr_buf_room(padded, size);
    if (!to) return false;
    for (int64_t row = 0; row < count; row++, to += (size_t)longest * step) {
        size_t used = (size_t)(offsets[row + 1] - offsets[row]) * step;
        if (used) memcpy(to, (uint8_t *)tensor->data + (size_t)offsets[row] * step, used);
        fill_elements(to + used, (size_t)longest * step - used, type->fill,
                      hr_item_size(tensor->dtype));
    }
    memmove(tensor->shape + 1, tensor->shape, (size_t)tensor->rank++ * sizeof *tensor->shape);
    tensor->shape[0] = count;
    tensor->shape[1] = longest;
    tensor->data = padded->data;
    tensor->lod_levels = 0;
    return true;
}

static void describe(hr_tensor *tensor, const hr_column *column, const hr_column_type *type,
                     int64_t count)
{
    const hr_field *field = &type->field;
    const int64_t *shape = type->kind == HR_COLUMN_LOOSE
                               ? HR_BUF_ITEMS(column->loose, hr_loose_row)->shape
                               : field->shape;
    int stacked = !field->lod_levels;
    tensor->dtype = field->dtype;
    tensor->rank = field->rank + stacked;
    for (int d = 0; d < field->rank; d++) tensor->shape[d + stacked] = shape[d];
    tensor->shape[0] = hr_column_start(column, field->lod_levels, count);
    tensor->data = column->values.rows.data;
    tensor->lod_levels = field->lod_levels;
    for (int level = 0; level < field->lod_levels; level++)
        tensor->lod[level] = (hr_offsets){HR_BUF_ITEMS(column->lod[level], int64_t),
                                          HR_BUF_COUNT(column->lod[level], int64_t)};
}

bool hr_tray_serve(hr_tray *tray)
{
    tray->batch.size = tray->rows.count;
    for (int c = 0; c < tray->batch.field_count; c++) {
        const hr_column_type *type = &tray->rack->layout.types[c];
        hr_tensor *tensor = &tray->batch.tensors[c];
        describe(tensor, &tray->rows.columns[c], type, tray->rows.count);
        tray->padded[c].allocator = tray->rack->allocator;
        if (type->padded && !pad(tensor, type, &tray->padded[c])) return false;
    }
    return true;
}

size_t hr_tray_bytes(const hr_tray *tray)
{
    size_t bytes = 0;
    for (int c = 0; c < tray->batch.field_count; c++)
        bytes += tray->rows.columns[c].values.rows.capacity + tray->padded[c].capacity;
    return bytes;
}
