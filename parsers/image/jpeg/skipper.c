#include "parsers/image/jpeg/skipper.h"

#define INLINE static inline __attribute__((always_inline))
/* A table then takes 4 KiB. Each bit more doubles that, and the time to fill it for each image. */
#define LEAP_BITS 11
#define LEAPS (1 << LEAP_BITS)
/* The most coefficients in a leap of several symbols. Near a block's end, where such a leap might
 * run into the next block, symbols are taken singly. */
#define MOST_ADVANCE 8
/* In an MCU: four of luma and two of chroma. */
#define MOST_BLOCKS 6
/* A state is phase * STATES_IN_BLOCK + k. The phase is the block's number in the period, and k is
 * the coefficients before the last leap plus that leap's advance. So a leap needs no branch: it
 * adds its advance to the state, and tables by state do the rest.
 *
 *     k            means                                        the next leap is from
 *     0            the block starts                             from_dc
 *     1 to 55      MOST_ADVANCE more cannot fill it             several
 *     56 to 63     they might                                   single
 *     64           it is full, with no end-of-block code        the next block's from_dc
 *     65 to 127    too many coefficients, or HR_BAD_CODE        no_leaps, and so find_leap()
 *     128 to 191   HR_END_OF_BLOCK was added to 0 to 63         the next block's from_dc
 */
#define STATES_IN_BLOCK (HR_END_OF_BLOCK + 64)
#define STATES (MOST_BLOCKS * STATES_IN_BLOCK)

/* Passes over the symbols whose codes lie within the next bits. Its low byte is their bits, and its
 * high byte their advance. 0 if there is none. */
typedef uint16_t leap;
/* The bit of a leap that says that it ends its block. */
#define ENDS_BLOCK (HR_END_OF_BLOCK << 8)

typedef struct leap_tables {
    leap several[2 * LEAPS]; /* entry 2^n + b is for the n bits b */
    leap single[LEAPS];
    leap from_dc[LEAPS];
} leap_tables;

struct hr_skipper {
    /* By state. */
    const leap *leaps[STATES];
    size_t normal[STATES]; /* the state that means the same, and has no advance in it */
    size_t ended[STATES];  /* 1 if a block has just ended, in bytes of `ends` */

    const uint8_t *coded;
    const hr_component *components[MOST_BLOCKS];
    int period;
    bool has_bmi2;
};

static const leap no_leaps[LEAPS];

/* Fills the `count` entries that start with one code. `rest` has the leaps for the `rests` patterns
 * of the bits after its value. The value's own bits do not matter, so those entries repeat. */
static void fill_code(leap *restrict out, int count, hr_jpeg_symbol symbol,
                      const leap *restrict rest, int rests)
{
    leap first = (leap)(symbol.advance << 8 | symbol.bits);
    if (rests < 2 || symbol.advance > MOST_ADVANCE) {
        for (int i = 0; i < count; i++) out[i] = first;
        return;
    }
    for (int i = 0; i < rests; i++) {
        /* Leaps add up byte by byte, as their bits never reach 256. The sum is kept if its
         * advance, an end of block aside, is at most MOST_ADVANCE. */
        leap both = first + rest[i];
        out[i] = (both & (ENDS_BLOCK - 1)) < (MOST_ADVANCE + 1) << 8 ? both : first;
    }
    for (int done = rests; done < count; done *= 2) memcpy(out + done, out, done * sizeof *out);
}

/* The table for `n` bits. What follows a symbol is taken from `several`, unless that is NULL. */
static void fill_leaps(leap *out, int n, const hr_huffman *table, const leap *several)
{
    const leap *end = out + (1 << n);
    uint32_t code = 0;
    for (int length = 1; length <= n; length++) {
        for (; code < table->limit[length]; code += 1 << (16 - length)) {
            hr_jpeg_symbol symbol = hr_huffman_symbol(table, code, length);
            int rests = several && symbol.bits < n ? 1 << (n - symbol.bits) : 0;
            fill_code(out, 1 << (n - length), symbol, rests ? several + rests : NULL, rests);
            out += 1 << (n - length);
        }
    }
    memset(out, 0, (size_t)(end - out) * sizeof *out);
}

static const leap_tables *build_tables(const hr_component *component, hr_arena *arena)
{
    leap_tables *tables = hr_arena_alloc(arena, sizeof *tables);
    if (!tables) return NULL;
    for (int n = 1; n <= LEAP_BITS; n++)
        fill_leaps(tables->several + (1 << n), n, component->ac, tables->several);
    fill_leaps(tables->single, LEAP_BITS, component->ac, NULL);
    fill_leaps(tables->from_dc, LEAP_BITS, component->dc, tables->several);
    return tables;
}

static bool share_tables(const hr_component *a, const hr_component *b)
{
    return a->dc == b->dc && a->ac == b->ac;
}

static void list_blocks(hr_skipper *s, const hr_frame *frame)
{
    bool alike = true;
    s->period = 0;
    for (int c = 0; c < frame->component_count; c++) {
        const hr_component *component = &frame->components[c];
        alike &= share_tables(component, frame->components);
        for (int n = component->across * component->down; n; n--)
            s->components[s->period++] = component;
    }
    if (alike) s->period = 1;
}

static void define_states(hr_skipper *s, int phase, const leap_tables *tables,
                          const leap_tables *next_tables)
{
    uint32_t first = phase * STATES_IN_BLOCK, next = (phase + 1) % s->period * STATES_IN_BLOCK;
    for (uint32_t k = 0, state = first; k < STATES_IN_BLOCK; k++, state++) {
        bool whole = k == 64 || k >= HR_END_OF_BLOCK;
        /* The table at the head of this file, from its last row up. */
        s->leaps[state] = whole                   ? next_tables->from_dc
                          : k > 64                ? no_leaps
                          : k + MOST_ADVANCE > 63 ? tables->single
                          : k                     ? tables->several + LEAPS
                                                  : tables->from_dc;
        s->normal[state] = whole ? next : state;
        s->ended[state] = whole ? sizeof(uint32_t) : 0;
    }
}

const hr_skipper *hr_skipper_create(const hr_frame *frame, hr_cpu_flags cpu, hr_arena *arena)
{
    hr_skipper *s = hr_arena_alloc(arena, sizeof *s);
    if (!s) return NULL;
    s->coded = frame->coded;
    s->has_bmi2 = cpu & HR_CPU_AVX2;
    list_blocks(s, frame);
    const leap_tables *tables[MOST_BLOCKS] = {0};
    for (int b = 0; b < s->period; b++) {
        bool shared = b && share_tables(s->components[b], s->components[b - 1]);
        tables[b] = shared ? tables[b - 1] : build_tables(s->components[b], arena);
        if (!tables[b]) return NULL;
    }
    for (int b = 0; b < s->period; b++) define_states(s, b, tables[b], tables[(b + 1) % s->period]);
    return s;
}

int hr_skipper_period(const hr_skipper *skipper)
{
    return skipper->period;
}

/* The leap over a long code. It has no advance if the block is bad. */
static __attribute__((noinline, cold)) leap find_leap(const hr_skipper *s, size_t position,
                                                      size_t state)
{
    size_t k = state % STATES_IN_BLOCK;
    uint32_t code = (uint32_t)(hr_peek_bits(s->coded, position) >> 48);
    const hr_component *component = s->components[state / STATES_IN_BLOCK];
    if (k > 64) return 0;
    hr_jpeg_symbol symbol =
        hr_huffman_search(k ? component->ac : component->dc, code, LEAP_BITS + 1);
    return symbol.advance == HR_BAD_CODE ? 1 : (leap)(symbol.advance << 8 | symbol.bits);
}

/* A track, in whole registers. */
typedef struct walker {
    size_t position, state;
    char *ends;
} walker;

/* Returns the bits that follow. */
INLINE uint64_t take_leap(const hr_skipper *s, walker *w, uint64_t bits)
{
    size_t next = s->leaps[w->state][bits >> (64 - LEAP_BITS)];
    /* A leap has fewer than 64 bits, and processors mask a shift like this for free. */
    bits <<= next & 63;
    if (__builtin_expect(!next, 0)) {
        next = find_leap(s, w->position, s->normal[w->state]);
        bits = hr_peek_bits(s->coded, w->position + (next & 0xFF));
        /* No advance: the block is marked as bad, and counts as full. */
        if (next < 1 << 8) {
            w->position += next;
            w->state = s->normal[w->state] / STATES_IN_BLOCK * STATES_IN_BLOCK + 64;
            *(uint32_t *)w->ends = (uint32_t)w->position | HR_BAD_BLOCK;
            w->ends += sizeof(uint32_t);
            return bits;
        }
    }
    w->position += next & 0xFF;
    w->state = s->normal[w->state] + (next >> 8);
    *(uint32_t *)w->ends = (uint32_t)w->position;
    w->ends += s->ended[w->state];
    return bits;
}

/* One load serves both. Of its 57 bits, a leap from a table takes 26 at most (a code of 11 and a
 * value of 15), and the second looks at 11. After a longer code, take_leap() loads again. */
INLINE walker take_two_leaps(const hr_skipper *s, walker w)
{
    take_leap(s, &w, take_leap(s, &w, hr_peek_bits(s->coded, w.position)));
    return w;
}

INLINE walker pick_up(const hr_track *t)
{
    return (walker){t->position, t->state, (char *)t->ends};
}

INLINE hr_track put_down(walker w)
{
    return (hr_track){(uint32_t)w.position, (uint32_t)w.state, (uint32_t *)w.ends};
}

INLINE void run(const hr_skipper *s, hr_track *const tracks[HR_TRACKS], int leaps)
{
    walker a = pick_up(tracks[0]), b = pick_up(tracks[1]);
    walker c = pick_up(tracks[2]), d = pick_up(tracks[3]);
    for (; leaps > 1; leaps -= 2) {
        a = take_two_leaps(s, a);
        b = take_two_leaps(s, b);
        c = take_two_leaps(s, c);
        d = take_two_leaps(s, d);
    }
    *tracks[0] = put_down(a);
    *tracks[1] = put_down(b);
    *tracks[2] = put_down(c);
    *tracks[3] = put_down(d);
}

#if HR_X86
HR_TARGET_AVX2 static void run_bmi2(const hr_skipper *s, hr_track *const tracks[HR_TRACKS],
                                    int leaps)
{
    run(s, tracks, leaps);
}
#endif

void hr_skipper_run(const hr_skipper *skipper, hr_track *const tracks[HR_TRACKS], int leaps)
{
#if HR_X86
    if (skipper->has_bmi2) {
        run_bmi2(skipper, tracks, leaps);
        return;
    }
#endif
    run(skipper, tracks, leaps);
}

uint32_t hr_skipper_block_end(const hr_skipper *skipper, uint32_t position, int phase)
{
    uint32_t end = 0;
    walker w = {position, (size_t)phase * STATES_IN_BLOCK, (char *)&end};
    while (w.ends == (char *)&end) take_leap(skipper, &w, hr_peek_bits(skipper->coded, w.position));
    return end;
}
