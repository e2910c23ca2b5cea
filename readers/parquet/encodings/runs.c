#include "readers/parquet/encodings/runs.h"

/* Values that are unpacked at a time. They stay in the first-level cache. */
#define PIECE 512
/* A piece may start and end within a group of eight. */
#define PIECE_ROOM (PIECE + 8)

/* Some of one run. */
typedef struct piece {
    size_t count;
    const uint32_t *values; /* NULL if they all are the run's `value` */
} piece;

hr_runs hr_runs_start_packed(hr_bytes input, int width, uint32_t limit,
                             const hr_page_kernels *kernels)
{
    hr_runs runs = hr_runs_start(input, width, limit, kernels);
    runs.at = runs.end;
    runs.packed = input.data;
    runs.left = input.size * 8 / (size_t)width;
    return runs;
}

HR_INLINE bool start_run(hr_runs *runs)
{
    uint64_t header;
    if (!hr_read_varint(&runs->at, runs->end, &header) || header > UINT32_MAX) return false;
    size_t count = header >> 1, width = (size_t)runs->width;
    size_t available = (size_t)(runs->end - runs->at);
    if (header & 1) {
        /* Some writers cut the last run off after its last value. */
        bool is_whole = count * width <= available;
        runs->left = is_whole ? count * 8 : available * 8 / width;
        runs->packed = runs->at;
        runs->position = 0;
        runs->at += is_whole ? count * width : available;
        return true;
    }
    size_t size = (width + 7) / 8;
    if (size > available) return false;
    uint32_t value = (uint32_t)(hr_load_le32(runs->at) & (((uint64_t)1 << 8 * size) - 1));
    if (value >= runs->limit) return false;
    runs->value = value;
    runs->left = count;
    runs->packed = NULL;
    runs->at += size;
    return true;
}

/* A failure repeats. */
HR_INLINE bool reach_run(hr_runs *runs)
{
    while (!runs->left)
        if (!start_run(runs)) {
            runs->at = runs->end;
            return false;
        }
    return true;
}

static bool are_below(const uint32_t *values, size_t count, uint32_t limit)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] >= limit) return false;
    return true;
}

HR_INLINE bool next_piece(hr_runs *runs, size_t most, uint32_t room[PIECE_ROOM], piece *next)
{
    if (!reach_run(runs)) return false;
    *next = (piece){HR_MIN(most, runs->left), NULL};
    if (runs->packed) {
        size_t before = runs->position % 8;
        *next = (piece){HR_MIN(next->count, PIECE), room + before};
        uint32_t greatest =
            runs->kernels->unpack(runs->packed + runs->position / 8 * (size_t)runs->width,
                                  runs->width, (before + next->count + 7) / 8, room);
        /* The greatest may be padding, which is allowed to be anything. */
        if (greatest >= runs->limit && !are_below(next->values, next->count, runs->limit))
            return false;
        runs->position += next->count;
    }
    runs->left -= next->count;
    return true;
}

bool hr_runs_skip(hr_runs *runs, size_t count)
{
    while (count) {
        if (!reach_run(runs)) return false;
        size_t step = HR_MIN(count, runs->left);
        runs->left -= step;
        runs->position += step;
        count -= step;
    }
    return true;
}

bool hr_runs_have_exactly(hr_runs runs, size_t count)
{
    return hr_runs_skip(&runs, count) && !runs.packed && !runs.left && runs.at == runs.end;
}

HR_INLINE size_t count_in(const hr_runs *runs, piece from, uint32_t value)
{
    if (!from.values) return runs->value == value ? from.count : 0;
    uint32_t found = 0;
    for (size_t i = 0; i < from.count; i++) found += from.values[i] == value;
    return found;
}

bool hr_runs_count(hr_runs *runs, size_t count, uint32_t value, size_t *found)
{
    uint32_t room[PIECE_ROOM];
    *found = 0;
    for (piece next; count; count -= next.count) {
        if (!next_piece(runs, count, room, &next)) return false;
        *found += count_in(runs, next, value);
    }
    return true;
}

size_t hr_runs_skip_repeats(hr_runs *runs, size_t most, uint32_t value)
{
    size_t skipped = 0;
    while (skipped < most && reach_run(runs) && !runs->packed && runs->value == value) {
        size_t step = HR_MIN(most - skipped, runs->left);
        runs->left -= step;
        skipped += step;
    }
    return skipped;
}

bool hr_runs_measure(hr_runs runs, size_t *count, int64_t *zeros)
{
    uint32_t room[PIECE_ROOM];
    piece next;
    for (size_t done = 0; done < *count; done += next.count) {
        if (!next_piece(&runs, *count - done, room, &next)) return false;
        int64_t found = (int64_t)count_in(&runs, next, 0);
        if (found <= *zeros) {
            *zeros -= found;
            continue;
        }
        size_t before = next.values ? 0 : (size_t)*zeros;
        for (; next.values && (next.values[before] || *zeros); before++)
            *zeros -= !next.values[before];
        *count = done + before;
        *zeros = 0;
        break;
    }
    return true;
}

bool hr_runs_read(hr_runs *runs, size_t count, uint32_t *to)
{
    uint32_t room[PIECE_ROOM];
    for (piece next; count; count -= next.count, to += next.count) {
        if (!next_piece(runs, count, room, &next)) return false;
        if (next.values)
            memcpy(to, next.values, next.count * sizeof *to);
        else
            for (size_t i = 0, value = runs->value; i < next.count; i++) to[i] = (uint32_t)value;
    }
    return true;
}

/* Bit i of `bits` becomes byte i. */
HR_INLINE uint64_t spread_bits(uint8_t bits)
{
    uint64_t chosen = HR_EACH_BYTE(bits) & 0x8040201008040201u;
    return (chosen + HR_EACH_BYTE(0x7F)) >> 7 & HR_EACH_BYTE(1);
}

/* Whole groups of one-bit values, as of a column with nulls. Its runs are often so short that a
 * kernel would not pay. Returns how many values it has read. */
HR_INLINE size_t read_bits(hr_runs *runs, size_t most, uint8_t *to)
{
    if (!runs->packed || runs->width != 1 || runs->limit < 2 || runs->position % 8) return 0;
    size_t groups = HR_MIN(most, runs->left) / 8;
    const uint8_t *from = runs->packed + runs->position / 8;
    for (size_t i = 0; i < groups; i++) hr_store_le64(to + 8 * i, spread_bits(from[i]));
    runs->position += 8 * groups;
    runs->left -= 8 * groups;
    return 8 * groups;
}

bool hr_runs_read_bytes(hr_runs *runs, size_t count, uint8_t *to)
{
    uint32_t room[PIECE_ROOM];
    hr_runs own = *runs; /* which no store of a byte can touch, so it stays in registers */
    for (piece next; count; count -= next.count, to += next.count) {
        if (!reach_run(&own)) return false;
        next.count = read_bits(&own, count, to);
        if (next.count) continue;
        if (!next_piece(&own, count, room, &next)) return false;
        if (next.values)
            for (size_t i = 0; i < next.count; i++) to[i] = (uint8_t)next.values[i];
        else
            memset(to, (int)own.value, next.count);
    }
    *runs = own;
    return true;
}

HR_INLINE void repeat_sized(uint64_t item, size_t size, size_t count, uint8_t *to)
{
    for (size_t i = 0; i < count; i++) memcpy(to + i * size, &item, size);
}

static void repeat_item(const hr_item_table *table, uint32_t index, size_t count, uint8_t *to)
{
    uint64_t item = hr_load_le64(table->items + index * table->stored_size) &
                    UINT64_MAX >> (64 - 8 * table->stored_size);
    switch (table->size) {
    case 1: repeat_sized(item, 1, count, to); break;
    case 2: repeat_sized(item, 2, count, to); break;
    case 4: repeat_sized(item, 4, count, to); break;
    default: repeat_sized(item, 8, count, to);
    }
}

bool hr_runs_look_up(hr_runs *runs, size_t count, const hr_item_table *table, void *to)
{
    _Alignas(32) uint32_t room[PIECE_ROOM];
    uint8_t *out = to;
    for (piece next; count; count -= next.count, out += next.count * table->size) {
        if (!next_piece(runs, count, room, &next)) return false;
        if (next.values)
            runs->kernels->look_up(table, next.values, next.count, out);
        else
            repeat_item(table, runs->value, next.count, out);
    }
    return true;
}
