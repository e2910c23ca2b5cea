/* A word's hash names one line of the processor's cache, which has two entries. The one that was
 * used last comes first, so the loop for common words looks at no other.
 *
 * Words that it lacks are put aside. The model gets several of them at once, and their ids are then
 * inserted among those of the others. */
#include "parsers/tokenizer/cache/word_cache.h"

#define KEY_BYTES 16
#define ENTRY_IDS 3
/* Longer words seldom come again. */
#define MOST_WORD_BYTES 256
/* The lines of so many words are prefetched before any is read. */
#define GROUP 256
#define MOST_MISSES 128

/* The first lines are not counted against the budget, whose share may be nothing. */
#define FIRST_LINES ((size_t)1 << 6)
#define MOST_LINES ((size_t)1 << 19)
/* Up to this size it grows early and by leaps, as that costs less than the words it would lose. */
#define AMPLE_LINES ((size_t)1 << 17)
#define OVERFLOW_PER_LINE 8

/* A short word's key is its bytes inverted, and then zeros. UTF-8 has no byte 0xFF, so no size is
 * needed. A long word's key is a zero byte, a hash and its size. An unused entry is all zeros. */
typedef struct word_key {
    uint64_t low, high;
} word_key;

typedef struct entry {
    word_key key;
    uint32_t ids[ENTRY_IDS];
    uint16_t count; /* of those */
    /* Of a long word, or of too many, the ids lie in the overflow from ids[0] on. A long word's
     * text follows them. */
    uint16_t overflow_count;
} entry;

struct hr_word_line {
    entry first, second;
};

typedef struct hr_word_line line;

/* Where the ids of a new word belong. */
typedef struct gap {
    size_t offset; /* in bytes, among the ids of known words */
    size_t word;
} gap;

typedef struct misses {
    hr_bytes words[MOST_MISSES];
    word_key keys[MOST_MISSES];
    gap gaps[MOST_MISSES];
    size_t word_count, gap_count;
    uint8_t numbers[256]; /* by a hash: the last such word, or anything */
} misses;

/* What a call works with. Its words are `words`, or else lie between `edges`. */
typedef struct job {
    const hr_cached_model *cached;
    hr_word_cache *cache;
    void *scratch;
    const hr_bytes *words;
    const uint8_t *text;
    const uint32_t *edges;
    hr_buf *ids;
    hr_error *err;
    misses *missed;
} job;

static inline uint64_t fold(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)(a ^ 0x9E3779B97F4A7C15u) * (b ^ 0xC2B2AE3D27D4EB4Fu);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Only its highest bits are well mixed. */
static inline uint64_t hash_of(word_key key)
{
    return key.low * 0x9E3779B97F4A7C15u + key.high * 0xC2B2AE3D27D4EB4Fu;
}

static inline line *line_of(const hr_word_cache *cache, word_key key)
{
    return &cache->lines[hash_of(key) >> cache->shift];
}

static inline bool has_key(const entry *known, word_key key)
{
    return !((known->key.low ^ key.low) | (known->key.high ^ key.high));
}

static inline word_key short_key(hr_bytes word)
{
#define ONES(bytes) (UINT64_MAX >> (64 - 8 * (bytes)))
#define EIGHT(row) row(1), row(2), row(3), row(4), row(5), row(6), row(7), row(8)
#define LOW(bytes)     \
    {                  \
        ONES(bytes), 0 \
    }
#define HIGH(bytes)             \
    {                           \
        UINT64_MAX, ONES(bytes) \
    }
    static const word_key masks[KEY_BYTES + 1] = {{0, 0}, EIGHT(LOW), EIGHT(HIGH)};
    const word_key *mask = &masks[word.size];
    return (word_key){~hr_load_le64(word.data) & mask->low,
                      ~hr_load_le64(word.data + 8) & mask->high};
}

static inline word_key long_key(hr_bytes word)
{
    if (word.size > MOST_WORD_BYTES) return (word_key){0};
    const uint8_t *last = word.data + word.size - 16;
    uint64_t hash = fold(hr_load_le64(last), hr_load_le64(last + 8));
    for (const uint8_t *at = word.data; at < last; at += 16)
        hash = fold(hr_load_le64(at), hr_load_le64(at + 8) + hash);
    return (word_key){hash << 8, word.size};
}

static size_t bytes_of(size_t line_count)
{
    return line_count * (sizeof(line) + OVERFLOW_PER_LINE * sizeof(uint32_t));
}

static int64_t counted_bytes(size_t line_count)
{
    return line_count > FIRST_LINES ? (int64_t)bytes_of(line_count) : 0;
}

static bool take_bytes(const hr_cached_model *cached, int64_t bytes)
{
    int64_t left = atomic_load(cached->bytes_left);
    while (left >= bytes)
        if (atomic_compare_exchange_weak(cached->bytes_left, &left, left - bytes)) return true;
    return false;
}

static void free_lines(const hr_cached_model *cached, hr_word_cache *cache)
{
    if (!cache->lines) return;
    hr_frugal_allocator.free(&hr_frugal_allocator, cache->lines);
    atomic_fetch_add(cached->bytes_left, counted_bytes(cache->line_count));
}

void hr_word_cache_free(const hr_cached_model *cached, hr_word_cache *cache)
{
    free_lines(cached, cache);
    hr_buf_free(&cache->new_ids);
    *cache = (hr_word_cache){0};
}

static bool has_ids(const entry *known)
{
    return known->count || known->overflow_count;
}

static void put_first(line *place, const entry *added)
{
    place->second = place->first;
    place->first = *added;
}

static void copy_entries(hr_word_cache *to, const hr_word_cache *from)
{
    for (const line *old = from->lines; old < from->lines + from->line_count; old++) {
        if (has_ids(&old->second)) put_first(line_of(to, old->second.key), &old->second);
        if (has_ids(&old->first)) put_first(line_of(to, old->first.key), &old->first);
    }
    memcpy(to->overflow, from->overflow, from->overflow_used * sizeof *from->overflow);
    to->overflow_used = from->overflow_used;
    to->word_count = from->word_count;
}

/* Takes the bytes of its next size, or of a lesser one, and returns its lines. 0 if there are none.
 */
static size_t take_more_lines(const hr_cached_model *cached, size_t line_count)
{
    size_t more = line_count < AMPLE_LINES ? HR_MIN(16 * line_count, AMPLE_LINES) : MOST_LINES;
    for (more = HR_MAX(more, FIRST_LINES); more > line_count; more /= 2)
        if (take_bytes(cached, counted_bytes(more))) return more;
    return 0;
}

/* Makes it larger if it may be. False when out of memory. */
static bool grow(const hr_cached_model *cached, hr_word_cache *cache)
{
    hr_word_cache larger = {.line_count = take_more_lines(cached, cache->line_count)};
    cache->is_full_grown = !larger.line_count;
    if (cache->is_full_grown) return true;
    larger.lines =
        hr_frugal_allocator.alloc(&hr_frugal_allocator, bytes_of(larger.line_count) + HR_PAD);
    if (!larger.lines) {
        atomic_fetch_add(cached->bytes_left, counted_bytes(larger.line_count));
        return false;
    }
    memset(larger.lines, 0, larger.line_count * sizeof(line));
    larger.shift = 64 - __builtin_ctzll(larger.line_count);
    larger.overflow = (uint32_t *)(larger.lines + larger.line_count);
    if (cache->lines) copy_entries(&larger, cache);
    free_lines(cached, cache);
    larger.new_ids = cache->new_ids;
    *cache = larger;
    return true;
}

static bool has_room(const hr_word_cache *cache, size_t overflow)
{
    return cache->overflow_used + overflow <= cache->line_count * OVERFLOW_PER_LINE;
}

static bool is_crowded(const hr_word_cache *cache)
{
    size_t lines = cache->line_count;
    return cache->word_count > (lines < AMPLE_LINES ? lines / 2 : 2 * lines);
}

/* The entry with that key, which it makes the first of its line, or NULL. */
static inline entry *find(line *place, word_key key)
{
    if (has_key(&place->first, key)) return &place->first;
    if (!has_key(&place->second, key)) return NULL;
    entry found = place->second;
    put_first(place, &found);
    return &place->first;
}

/* False when out of memory. */
static bool remember(const job *work, hr_bytes word, word_key key, const uint32_t *ids,
                     size_t count)
{
    hr_word_cache *cache = work->cache;
    size_t text_size = word.size > KEY_BYTES ? word.size : 0;
    size_t overflow = text_size || count > ENTRY_IDS ? count + (text_size + 3) / 4 : 0;
    if (overflow > FIRST_LINES * OVERFLOW_PER_LINE) return true;
    bool needs_more = is_crowded(cache) || !has_room(cache, overflow);
    if (needs_more && !cache->is_full_grown && !grow(work->cached, cache)) return false;
    if (!has_room(cache, overflow)) {
        /* Common words soon come back. */
        memset(cache->lines, 0, cache->line_count * sizeof(line));
        cache->overflow_used = cache->word_count = 0;
    }
    line *place = line_of(cache, key);
    if (!find(place, key)) {
        put_first(place, &(entry){.key = key});
        cache->word_count++;
        /* In scripts without spaces most words are long, and few come again. They must first. */
        if (text_size && word.data[text_size - 1] >= 0x80) return true;
    }
    entry *added = &place->first;
    if (!overflow) {
        added->count = (uint16_t)count;
        memcpy(added->ids, ids, sizeof added->ids);
        return true;
    }
    added->overflow_count = (uint16_t)count;
    added->ids[0] = (uint32_t)cache->overflow_used;
    memcpy(mempcpy(cache->overflow + added->ids[0], ids, count * sizeof *ids), word.data,
           text_size);
    cache->overflow_used += overflow;
    return true;
}

/* Sets `*count` and returns the ids, or NULL. */
static inline const uint32_t *recall(hr_word_cache *cache, hr_bytes word, word_key key,
                                     size_t *count)
{
    const entry *known = find(line_of(cache, key), key);
    if (!known || !has_ids(known)) return NULL;
    *count = known->count + known->overflow_count;
    if (known->count) return known->ids;
    const uint32_t *ids = cache->overflow + known->ids[0];
    return word.size <= KEY_BYTES || memcmp(ids + *count, word.data, word.size) == 0 ? ids : NULL;
}

static hr_status ask_model(const job *work, const hr_bytes *words, size_t count, hr_buf *ids,
                           uint32_t *ends)
{
    const hr_cached_model *cached = work->cached;
    if (cached->encode_several)
        return cached->encode_several(cached->model, work->scratch, words, count, ids, ends,
                                      work->err);
    hr_status status = HR_OK;
    for (size_t i = 0, before = ids->size; !status && i < count; i++) {
        status = cached->encode(cached->model, work->scratch, words[i], ids, work->err);
        ends[i] = (uint32_t)((ids->size - before) / sizeof(uint32_t));
    }
    return status;
}

/* Word i has the ids from edges[i] to edges[i + 1]. False when out of memory. */
static bool fill_gaps(const misses *missed, const uint32_t *new_ids, const uint32_t *edges,
                      hr_buf *ids)
{
    size_t shift = 0, end = ids->size;
    for (const gap *at = missed->gaps; at < missed->gaps + missed->gap_count; at++)
        shift += (edges[at->word + 1] - edges[at->word]) * sizeof *new_ids;
    if (!hr_buf_extend(ids, shift)) return false;
    for (const gap *at = missed->gaps + missed->gap_count; shift;) {
        at--;
        size_t size = (edges[at->word + 1] - edges[at->word]) * sizeof *new_ids;
        memmove(ids->data + at->offset + shift, ids->data + at->offset, end - at->offset);
        shift -= size;
        memcpy(ids->data + at->offset + shift, new_ids + edges[at->word], size);
        end = at->offset;
    }
    return true;
}

static hr_status settle_misses(const job *work)
{
    misses *missed = work->missed;
    if (!missed->word_count) return HR_OK;
    hr_buf *new_ids = &work->cache->new_ids;
    new_ids->size = 0;
    if (!hr_buf_room(new_ids, 0)) return hr_no_memory(work->err);
    uint32_t edges[1 + MOST_MISSES];
    edges[0] = 0;
    hr_status status = ask_model(work, missed->words, missed->word_count, new_ids, edges + 1);
    if (status) return status;
    const uint32_t *ids = HR_BUF_ITEMS(*new_ids, uint32_t);
    for (size_t i = 0; i < missed->word_count; i++)
        if (!remember(work, missed->words[i], missed->keys[i], ids + edges[i],
                      edges[i + 1] - edges[i]))
            return hr_no_memory(work->err);
    if (!fill_gaps(missed, ids, edges, work->ids)) return hr_no_memory(work->err);
    missed->word_count = missed->gap_count = 0;
    return HR_OK;
}

static hr_status put_aside(const job *work, hr_bytes word, word_key key)
{
    misses *missed = work->missed;
    uint8_t *last = &missed->numbers[hash_of(key) >> 56];
    size_t number = *last;
    if (number >= missed->word_count || missed->keys[number].low != key.low ||
        !hr_bytes_equal(missed->words[number], word)) {
        number = *last = (uint8_t)missed->word_count++;
        missed->words[number] = word;
        missed->keys[number] = key;
    }
    missed->gaps[missed->gap_count++] = (gap){work->ids->size, number};
    return missed->gap_count == MOST_MISSES ? settle_misses(work) : HR_OK;
}

/* For any word. */
static hr_status encode_word(const job *work, hr_bytes word, word_key key)
{
    hr_buf *ids = work->ids;
    if (word.size > MOST_WORD_BYTES) {
        hr_status status = settle_misses(work);
        return status ? status : ask_model(work, &word, 1, ids, &(uint32_t){0});
    }
    size_t count;
    const uint32_t *known = recall(work->cache, word, key, &count);
    if (!known) return put_aside(work, word, key);
    /* In whole steps, which spares most words a loop of uncertain length. */
    uint32_t *room = hr_buf_room(ids, count * sizeof *room + HR_PAD);
    if (!room) return hr_no_memory(work->err);
    if (count <= ENTRY_IDS)
        memcpy(room, known, ENTRY_IDS * sizeof *room);
    else
        for (size_t i = 0; i < count; i += HR_PAD / sizeof *room)
            memcpy(room + i, known + i, HR_PAD);
    ids->size += count * sizeof *room;
    return HR_OK;
}

HR_INLINE hr_bytes word_at(const job *work, bool has_edges, size_t i)
{
    if (!has_edges) return work->words[i];
    return (hr_bytes){work->text + work->edges[i], work->edges[i + 1] - work->edges[i]};
}

/* A group's words, ready to be looked up. */
typedef struct probes {
    word_key keys[GROUP];
    const line *lines[GROUP];
} probes;

HR_INLINE void prepare(const job *shared, bool has_edges, size_t first, size_t count, probes *group)
{
    const job work = *shared;
    const hr_word_cache cache = *work.cache;
    for (size_t i = 0; i < count; i++) {
        hr_bytes word = word_at(&work, has_edges, first + i);
        word_key key =
            __builtin_expect(word.size > KEY_BYTES, 0) ? long_key(word) : short_key(word);
        group->keys[i] = key;
        group->lines[i] = line_of(&cache, key);
        __builtin_prefetch(group->lines[i]);
    }
}

/* Appends the ids of words from number `at` on, for as long as the first entries of their lines
 * hold them. Returns the number of the next. */
static inline size_t copy_known(const probes *group, size_t at, size_t count, hr_buf *ids)
{
    uint32_t *to = (uint32_t *)(ids->data + ids->size);
    for (; at < count; at++) {
        const entry *known = &group->lines[at]->first;
        size_t id_count = known->count;
        if (!has_key(known, group->keys[at]) || !id_count) break;
        memcpy(to, (const uint8_t *)known + sizeof(word_key), sizeof(entry) - sizeof(word_key));
        to += id_count;
    }
    ids->size = (size_t)((uint8_t *)to - ids->data);
    return at;
}

HR_INLINE hr_status encode_group(const job *work, bool has_edges, size_t first, size_t count)
{
    probes group;
    prepare(work, has_edges, first, count, &group);
    for (size_t i = 0; i < count; i++) {
        if (!hr_buf_room(work->ids, (count - i) * sizeof(entry))) return hr_no_memory(work->err);
        i = copy_known(&group, i, count, work->ids);
        if (i == count) break;
        size_t line_count = work->cache->line_count;
        hr_status status = encode_word(work, word_at(work, has_edges, first + i), group.keys[i]);
        if (status) return status;
        if (work->cache->line_count != line_count) prepare(work, has_edges, first, count, &group);
    }
    return HR_OK;
}

HR_INLINE hr_status encode_all(job work, bool has_edges, size_t count)
{
    if (!work.cache->lines && !grow(work.cached, work.cache)) return hr_no_memory(work.err);
    misses missed;
    missed.word_count = missed.gap_count = 0;
    memset(missed.numbers, 0, sizeof missed.numbers);
    work.missed = &missed;
    hr_status status = HR_OK;
    for (size_t first = 0; !status && first < count; first += GROUP)
        status = encode_group(&work, has_edges, first, HR_MIN(count - first, GROUP));
    return status ? status : settle_misses(&work);
}

hr_status hr_encode_words(const hr_cached_model *cached, hr_word_cache *cache, void *scratch,
                          const hr_bytes *words, size_t count, hr_buf *ids, hr_error *err)
{
    job work = {cached, cache, scratch, .words = words, .ids = ids, .err = err};
    return encode_all(work, false, count);
}

hr_status hr_encode_between(const hr_cached_model *cached, hr_word_cache *cache, void *scratch,
                            const uint8_t *text, const uint32_t *edges, size_t count, hr_buf *ids,
                            hr_error *err)
{
    job work = {cached, cache, scratch, .text = text, .edges = edges, .ids = ids, .err = err};
    return encode_all(work, true, count);
}

hr_status hr_cached_model_init(hr_cached_model *cached, hr_word_encoder *encode, const void *model,
                               const hr_tokenizer_loading *loading, hr_error *err)
{
    _Atomic int64_t *bytes_left = hr_arena_alloc(loading->arena, sizeof *bytes_left);
    if (!bytes_left) return hr_no_memory(err);
    /* Half, so that the tokenizers of a mixture's later sources get some too. */
    hr_budget *budget = loading->settings->budget;
    int64_t half = hr_budget_offer(budget, HR_BUDGET_STEP, HR_UNLIMITED) / 2;
    atomic_init(bytes_left, hr_budget_take(budget, HR_BUDGET_STEP, half));
    *cached = (hr_cached_model){encode, .model = model, .bytes_left = bytes_left};
    return HR_OK;
}
