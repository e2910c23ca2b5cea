#include "queues/batch/host_batch.h"

#include "core/threads/forks.h"

#include <pthread.h>

/* About what the structs around a batch or a run take, so that even empty ones fill a budget. */
#define BOOKKEEPING_BYTES 4096
/* A batch is outsized if it has more than these bytes beyond so many times what its rows take. */
#define OUTSIZED_SLACK (1 << 20)
#define OUTSIZED_FACTOR 4
/* The frugal allocator leaves the memory of a smaller column to the heap. */
#define SMALL_BYTES (256 << 10)
/* A smaller column would grow again in too many steps, for the little that freeing it gains. */
#define KEPT_VALUES_BYTES (32 << 10)
/* Each step of the search for a seat's own batch may miss the cache, with the lock held. */
#define MOST_SEARCHED 8

struct hr_batch_pool {
    pthread_mutex_t lock;
    unsigned forks;
    hr_arena arena;
    hr_layout layout;
    const char **names;
    int64_t reserved;
    const hr_allocator *allocator;
    bool frugal, frees_values;
    hr_host_batch *unused; /* the latest first */
    int64_t unused_count;
    int64_t small_bytes, most_small_bytes; /* of the unused batches that are small */
    int64_t users;                         /* its owner, and the batches that are out */
    /* These need no lock. They only steer, so a stale value does no harm. */
    _Atomic int64_t kept_count, kept_bytes, used_bytes, unused_bytes;
};

static int64_t get(const _Atomic int64_t *number)
{
    return atomic_load_explicit(number, memory_order_relaxed);
}

static void add(_Atomic int64_t *number, int64_t more)
{
    atomic_fetch_add_explicit(number, more, memory_order_relaxed);
}

static void free_batch(hr_host_batch *self)
{
    for (int c = 0; self->padded && c < self->batch.field_count; c++) hr_buf_free(&self->padded[c]);
    hr_rows_free(&self->rows);
    hr_free(self->padded);
    hr_free(self->batch.tensors);
    hr_free(self);
}

/* Frees the pool with its last user. */
static void drop_user(hr_batch_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->users--;
    bool last = pool->users == 0;
    pthread_mutex_unlock(&pool->lock);
    if (!last) return;
    pthread_mutex_destroy(&pool->lock);
    hr_arena_free(&pool->arena);
    hr_free(pool);
}

hr_batch_pool *hr_batch_pool_create(const hr_layout *layout, int64_t reserved,
                                    const hr_allocator *allocator)
{
    hr_batch_pool *pool = hr_malloc(sizeof *pool);
    if (!pool) return NULL;
    *pool =
        (hr_batch_pool){.reserved = reserved, .allocator = allocator, .kept_count = 2, .users = 1};
    pthread_mutex_init(&pool->lock, NULL);
    pool->forks = hr_forks();
    size_t count = (size_t)layout->count;
    hr_column_type *types = hr_arena_calloc(&pool->arena, count, sizeof *types);
    pool->names = hr_arena_calloc(&pool->arena, count, sizeof *pool->names);
    pool->layout = (hr_layout){types, layout->count};
    bool made = types && pool->names;
    for (size_t c = 0; made && c < count; c++) {
        types[c] = layout->types[c];
        types[c].field.name = hr_arena_strdup(&pool->arena, types[c].field.name);
        pool->names[c] = types[c].field.name;
        made = pool->names[c] != NULL;
    }
    if (made) return pool;
    drop_user(pool);
    return NULL;
}

void hr_batch_pool_close(hr_batch_pool *pool)
{
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    hr_host_batch *unused = pool->unused;
    pool->unused = NULL;
    hr_batch_pool_keep(pool, 0, 0);
    pool->most_small_bytes = 0;
    pthread_mutex_unlock(&pool->lock);
    while (unused) {
        hr_host_batch *next = unused->next;
        free_batch(unused);
        unused = next;
    }
    drop_user(pool);
}

const hr_layout *hr_batch_pool_layout(const hr_batch_pool *pool)
{
    return &pool->layout;
}

hr_batch_pool_bytes hr_batch_pool_weigh(const hr_batch_pool *pool)
{
    return (hr_batch_pool_bytes){get(&pool->used_bytes), get(&pool->unused_bytes)};
}

int64_t hr_batch_pool_reserved_bytes(const hr_batch_pool *pool)
{
    int64_t bytes = BOOKKEEPING_BYTES;
    for (int c = 0; c < pool->layout.count; c++)
        if (pool->layout.types[c].kind == HR_COLUMN_FIXED)
            bytes += (int64_t)pool->layout.types[c].bytes * pool->reserved;
    return bytes;
}

void hr_batch_pool_keep(hr_batch_pool *pool, int64_t count, int64_t bytes)
{
    atomic_store_explicit(&pool->kept_count, count, memory_order_relaxed);
    atomic_store_explicit(&pool->kept_bytes, bytes, memory_order_relaxed);
}

void hr_batch_pool_be_frugal(hr_batch_pool *pool, int64_t small_bytes)
{
    pool->frugal = true;
    pool->most_small_bytes = small_bytes;
}

void hr_batch_pool_free_large_values(hr_batch_pool *pool)
{
    pool->frees_values = true;
}

static void free_large_values(hr_host_batch *self)
{
    for (int c = 0; c < self->batch.field_count; c++) {
        hr_buf *values = &self->rows.columns[c].values.rows;
        if (values->capacity <= KEPT_VALUES_BYTES) continue;
        self->bytes -= HR_MIN((int64_t)values->capacity, self->bytes - BOOKKEEPING_BYTES);
        hr_buf_free(values);
    }
}

static int64_t bytes_if_small(const hr_host_batch *self)
{
    if (self->bytes < SMALL_BYTES) return self->bytes;
    for (int c = 0; c < self->batch.field_count; c++)
        if (self->rows.columns[c].values.rows.capacity >= SMALL_BYTES ||
            self->padded[c].capacity >= SMALL_BYTES)
            return 0;
    return self->bytes;
}

static bool is_outsized(const hr_host_batch *self)
{
    if (self->bytes <= OUTSIZED_SLACK) return false;
    int64_t needed = hr_batch_pool_reserved_bytes(self->pool) + (int64_t)hr_rows_size(&self->rows);
    for (int c = 0; c < self->batch.field_count; c++) needed += (int64_t)self->padded[c].size;
    return self->bytes > OUTSIZED_SLACK + OUTSIZED_FACTOR * needed;
}

/* With the lock held. */
static bool has_room_for(const hr_batch_pool *pool, const hr_host_batch *self)
{
    int64_t in_all = get(&pool->used_bytes) + get(&pool->unused_bytes) + self->bytes;
    if (pool->unused_count < get(&pool->kept_count) || in_all <= get(&pool->kept_bytes))
        return true;
    return bytes_if_small(self) && pool->small_bytes + self->bytes <= pool->most_small_bytes;
}

static void put_back(hr_batch *batch)
{
    hr_host_batch *self = (hr_host_batch *)batch;
    hr_batch_pool *pool = self->pool;
    if (pool->forks != hr_forks()) return;
    if (!self->handed_over) add(&pool->used_bytes, -self->bytes);
    bool outsized = pool->frugal && !pool->frees_values && is_outsized(self);
    /* Here, since batches are often taken with the caller's lock held. */
    hr_rows_clear(&self->rows);
    hr_host_batch_release(self->lender);
    self->lender = NULL;
    if (pool->frees_values) free_large_values(self);
    pthread_mutex_lock(&pool->lock);
    bool keep = !outsized && has_room_for(pool, self);
    if (keep) {
        self->next = pool->unused;
        pool->unused = self;
        pool->unused_count++;
        pool->small_bytes += bytes_if_small(self);
        add(&pool->unused_bytes, self->bytes);
        pool->users--;
    }
    pthread_mutex_unlock(&pool->lock);
    if (keep) return;
    free_batch(self);
    drop_user(pool);
}

static hr_host_batch *make_batch(hr_batch_pool *pool)
{
    hr_host_batch *self = hr_calloc(1, sizeof *self);
    if (!self) return NULL;
    size_t count = (size_t)pool->layout.count;
    self->pool = pool;
    self->batch.field_count = pool->layout.count;
    self->batch.names = pool->names;
    self->batch.destroy = put_back;
    self->batch.tensors = hr_calloc(count, sizeof *self->batch.tensors);
    self->padded = hr_calloc(count, sizeof *self->padded);
    if (self->batch.tensors && self->padded &&
        hr_rows_init(&self->rows, &pool->layout, pool->allocator) &&
        hr_rows_reserve(&self->rows, pool->reserved)) {
        hr_host_batch_weigh(self);
        return self;
    }
    free_batch(self);
    return NULL;
}

static hr_host_batch **find_unused(hr_batch_pool *pool, int seat)
{
    hr_host_batch **link = &pool->unused;
    for (int i = 0; *link && i < MOST_SEARCHED; i++, link = &(*link)->next)
        if ((*link)->seat == seat) return link;
    return &pool->unused;
}

static hr_host_batch *take_unused(hr_batch_pool *pool, int seat)
{
    pthread_mutex_lock(&pool->lock);
    hr_host_batch **link = find_unused(pool, seat), *self = *link;
    if (self) {
        *link = self->next;
        pool->unused_count--;
        pool->small_bytes -= bytes_if_small(self);
        add(&pool->unused_bytes, -self->bytes);
        add(&pool->used_bytes, self->bytes);
    }
    pool->users++;
    pthread_mutex_unlock(&pool->lock);
    return self;
}

hr_host_batch *hr_batch_pool_take(hr_batch_pool *pool, int seat)
{
    hr_host_batch *self = take_unused(pool, seat);
    if (!self) self = make_batch(pool);
    if (!self) {
        drop_user(pool);
        return NULL;
    }
    atomic_store_explicit(&self->batch.references, 1, memory_order_relaxed);
    self->seat = seat;
    self->handed_over = false;
    return self;
}

void hr_host_batch_borrow(hr_host_batch *self, hr_host_batch *lender, int64_t first, int64_t count)
{
    self->lender = hr_host_batch_retain(lender);
    hr_rows_borrow(&self->rows, &lender->rows, first, count);
}

/* Turns a tensor of one LoD level into [N, longest, ...]. */
static bool pad(hr_tensor *tensor, const hr_column_type *type, hr_buf *padded)
{
    const int64_t *offsets = tensor->lod[0].items;
    int64_t count = (int64_t)tensor->lod[0].count - 1, longest = 0;
    for (int64_t row = 0; row < count; row++)
        longest = HR_MAX(longest, offsets[row + 1] - offsets[row]);
    int64_t multiple = HR_MAX(type->padding.multiple, 1);
    longest = (longest + multiple - 1) / multiple * multiple;
    size_t stride, row_size, size;
    if (!hr_shape_bytes(tensor->dtype, tensor->shape + 1, tensor->rank - 1, &stride) ||
        __builtin_mul_overflow(longest, stride, &row_size) ||
        __builtin_mul_overflow(row_size, count, &size))
        return false;
    padded->size = 0;
    uint8_t *to = hr_buf_extend(padded, size);
    if (!to) return false;
    for (int64_t row = 0; row < count; row++, to += row_size) {
        size_t used = (size_t)(offsets[row + 1] - offsets[row]) * stride, gap = row_size - used;
        bool before = type->padding.before;
        if (used)
            memcpy(before ? to + gap : to, (uint8_t *)tensor->data + (size_t)offsets[row] * stride,
                   used);
        hr_column_type_fill(type, before ? to : to + used, gap);
    }
    memmove(tensor->shape + 1, tensor->shape, (size_t)tensor->rank * sizeof *tensor->shape);
    tensor->rank++;
    tensor->shape[0] = count;
    tensor->shape[1] = longest;
    tensor->data = padded->data;
    tensor->lod_levels = 0;
    return true;
}

static hr_value loose_value(const hr_column *column, int64_t row)
{
    const hr_loose_row *loose = &HR_BUF_ITEMS(column->loose, hr_loose_row)[row];
    size_t start = row ? loose[-1].end : 0;
    hr_value value = {.data = column->values.rows.data + start, .size = loose->end - start};
    memcpy(value.shape, loose->shape, sizeof value.shape);
    return value;
}

/* Of one padded sample, which holds any of the rows. Those may be NULL. */
static void find_padded_shape(const hr_padder *padder, const hr_rows *rows, int c, int64_t *shape)
{
    for (int d = 0; d < padder->field.rank; d++) shape[d] = HR_MAX(padder->field.shape[d], 0);
    for (int64_t row = 0; rows && row < rows->count; row++) {
        hr_value value = loose_value(&rows->columns[c], row);
        padder->enlarge(padder, &value, shape);
    }
}

double hr_padded_bytes(const hr_rows *rows)
{
    double bytes = 0;
    for (int c = 0; c < rows->layout->count; c++) {
        const hr_padder *padder = rows->layout->types[c].padding.padder;
        if (!padder) continue;
        const hr_field *field = &padder->field;
        int64_t shape[HR_MAX_RANK] = {0};
        find_padded_shape(padder, rows, c, shape);
        double elements =
            (double)hr_column_start(&rows->columns[c], field->lod_levels, rows->count);
        for (int d = field->lod_levels > 0; d < field->rank; d++) elements *= (double)shape[d];
        bytes += elements * (double)hr_item_size(field->dtype);
    }
    return bytes;
}

/* `model` is the rows themselves, unless there are none. */
static bool run_padder(hr_tensor *tensor, const hr_rows *rows, int c, const hr_rows *model,
                       hr_buf *padded)
{
    const hr_padder *padder = rows->layout->types[c].padding.padder;
    const hr_field *field = &padder->field;
    int ragged = field->lod_levels > 0;
    int64_t shape[HR_MAX_RANK] = {0};
    find_padded_shape(padder, model, c, shape);
    tensor->dtype = field->dtype;
    tensor->rank = field->rank + !ragged;
    memcpy(tensor->shape + 1, shape + ragged, (size_t)(field->rank - ragged) * sizeof *shape);
    size_t stride, size;
    if (!hr_shape_bytes(tensor->dtype, tensor->shape + 1, tensor->rank - 1, &stride) ||
        __builtin_mul_overflow(stride, tensor->shape[0], &size))
        return false;
    padded->size = 0;
    uint8_t *to = hr_buf_extend(padded, size);
    if (!to) return false;
    for (int64_t row = 0; row < rows->count; row++) {
        hr_value value = loose_value(&rows->columns[c], row);
        if (ragged) shape[0] = value.shape[0];
        int64_t start = hr_column_start(&rows->columns[c], field->lod_levels, row);
        padder->place(padder, &value, shape, to + (size_t)start * stride);
    }
    tensor->data = to;
    return true;
}

static bool sum_lengths(hr_tensor *tensor, hr_buf *room)
{
    const int32_t *lengths = tensor->data;
    size_t count = (size_t)tensor->shape[0];
    room->size = 0;
    int32_t *sums = hr_buf_extend(room, (count + 1) * sizeof *sums);
    if (!sums) return false;
    sums[0] = 0;
    for (size_t i = 0; i < count; i++) sums[i + 1] = sums[i] + lengths[i];
    tensor->shape[0]++;
    tensor->data = sums;
    tensor->lod_levels = 0;
    return true;
}

static void describe(hr_tensor *tensor, const hr_rows *rows, int c, const hr_rows *model)
{
    const hr_column *column = &rows->columns[c];
    const hr_column_type *type = &rows->layout->types[c];
    const hr_field *field = &type->field;
    const int64_t *shape = type->kind == HR_COLUMN_LOOSE && model
                               ? HR_BUF_ITEMS(model->columns[c].loose, hr_loose_row)->shape
                               : field->shape;
    int stacked = !field->lod_levels;
    tensor->dtype = field->dtype;
    tensor->rank = field->rank + stacked;
    for (int d = 0; d < field->rank; d++) tensor->shape[d + stacked] = HR_MAX(shape[d], 0);
    tensor->shape[0] = hr_column_start(column, field->lod_levels, rows->count);
    tensor->data = column->values.rows.data;
    tensor->lod_levels = field->lod_levels;
    for (int level = 0; level < field->lod_levels; level++)
        tensor->lod[level] = (hr_offsets){HR_BUF_ITEMS(column->lod[level], int64_t),
                                          HR_BUF_COUNT(column->lod[level], int64_t)};
}

bool hr_host_batch_set_tensors(hr_host_batch *self, const hr_rows *model)
{
    if (self->rows.count) model = &self->rows;
    self->batch.size = self->rows.count;
    for (int c = 0; c < self->batch.field_count; c++) {
        const hr_column_type *type = &self->pool->layout.types[c];
        hr_tensor *tensor = &self->batch.tensors[c];
        describe(tensor, &self->rows, c, model);
        self->padded[c].allocator = self->pool->allocator;
        if (type->padding.padder) {
            if (!run_padder(tensor, &self->rows, c, model, &self->padded[c])) return false;
        } else if (type->padded && !pad(tensor, type, &self->padded[c])) {
            return false;
        }
        if (type->summed && !sum_lengths(tensor, &self->padded[c])) return false;
    }
    return true;
}

void hr_host_batch_weigh(hr_host_batch *self)
{
    int64_t bytes = BOOKKEEPING_BYTES + (int64_t)hr_rows_capacity(&self->rows);
    for (int c = 0; c < self->batch.field_count; c++) bytes += (int64_t)self->padded[c].capacity;
    if (bytes != self->bytes) add(&self->pool->used_bytes, bytes - self->bytes);
    self->bytes = bytes;
}

void hr_host_batch_hand_over(hr_host_batch *self)
{
    add(&self->pool->used_bytes, -self->bytes);
    self->handed_over = true;
}
