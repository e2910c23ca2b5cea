#include "parsers/image/jpeg/skipper.h"

/* A table then takes 4 KiB. Each bit more doubles that, and the time to fill it for each image. */
#define LEAP_BITS 11
#define LEAPS (1 << LEAP_BITS)
/* The most coefficients in a leap of several symbols. Near a block's end, where such a leap might
 * run into the next block, symbols are taken singly. */
#define MOST_ADVANCE 8
/* Symbols with larger values are in no table. So two leaps leave enough of a load's 57 bits to look
 * up the third. */
#define MOST_VALUE_BITS ((57 - LEAP_BITS) / (HR_LEAPS_IN_LOAD - 1) - LEAP_BITS)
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
 *     64           it is full, with no end-of-block code        no_leaps, until arrive()
 *     65 to 127    too many coefficients, or HR_BAD_CODE        no_leaps, so take_rare_leap()
 *     128 to 191   HR_END_OF_BLOCK was added to 0 to 63         no_leaps, until arrive()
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
    leap first =
        symbol.value_bits > MOST_VALUE_BITS ? 0 : (leap)(symbol.advance << 8 | symbol.bits);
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

static void define_states(hr_skipper *s, int phase, const leap_tables *tables)
{
    uint32_t first = phase * STATES_IN_BLOCK, next = (phase + 1) % s->period * STATES_IN_BLOCK;
    for (uint32_t k = 0, state = first; k < STATES_IN_BLOCK; k++, state++) {
        bool whole = k == 64 || k >= HR_END_OF_BLOCK;
        /* The table at the head of this file, from its last row up. */
        s->leaps[state] = k >= 64                 ? no_leaps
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
    for (int b = 0; b < s->period; b++) define_states(s, b, tables[b]);
    return s;
}

int hr_skipper_period(const hr_skipper *skipper)
{
    return skipper->period;
}

/* A track, in the widths that addresses have. */
typedef struct walker {
    size_t position, state;
    char *ends;
} walker;

/* A block's end is noted in any case, but only counted if it is one. */
HR_INLINE void arrive(const hr_skipper *s, walker *w, size_t bits, size_t state, uint32_t mark)
{
    size_t position = w->position + bits;
    char *ends = w->ends;
    *w = (walker){position, s->normal[state], ends + s->ended[state]};
    *(uint32_t *)ends = (uint32_t)position | mark;
}

/* Passes over a symbol that no table has. A bad block is marked, and counts as full. */
static __attribute__((noinline, cold)) void take_rare_leap(const hr_skipper *s, walker *w)
{
    size_t k = w->state % STATES_IN_BLOCK, full = w->state - k + 64;
    if (k > 64) {
        arrive(s, w, 0, full, HR_BAD_BLOCK);
        return;
    }
    uint32_t code = (uint32_t)(hr_peek_bits(s->coded, w->position) >> 48);
    const hr_component *component = s->components[w->state / STATES_IN_BLOCK];
    const hr_huffman *table = k ? component->ac : component->dc;
    hr_jpeg_symbol symbol =
        hr_huffman_search(table, code, code >= table->limit[LEAP_BITS] ? LEAP_BITS + 1 : 1);
    if (symbol.advance == HR_BAD_CODE)
        arrive(s, w, 1, full, HR_BAD_BLOCK);
    else
        arrive(s, w, symbol.bits, w->state + symbol.advance, 0);
}

/* Takes each track as far as one load serves, or to its block's end. Every leap waits for two loads
 * of the one before, so the tracks take turns. */
HR_INLINE void take_leaps(const hr_skipper *s, walker *w, int tracks)
{
    /* A sum of leaps has their bits in its low byte, and the state above that. */
    uint64_t bits[HR_TRACKS], sums[HR_TRACKS];
    /* A shift by a constant would need a copy of the bits. */
    size_t shift = 64 - LEAP_BITS;
    __asm__("" : "+r"(shift));
#pragma GCC unroll 8
    for (int t = 0; t < tracks; t++) {
        bits[t] = hr_peek_bits(s->coded, w[t].position);
        sums[t] = w[t].state << 8;
    }
#pragma GCC unroll 3
    for (int i = 0; i < HR_LEAPS_IN_LOAD; i++) {
#pragma GCC unroll 8
        for (int t = 0; t < tracks; t++) {
            size_t next = s->leaps[sums[t] >> 8][bits[t] >> shift];
            /* A leap has fewer than 64 bits, and processors mask a shift like this for free. */
            bits[t] <<= next & 63;
            sums[t] += next;
        }
    }
    /* The tracks stay in memory, which leaves the registers to the above. */
    __asm__("" : : "r"(w) : "memory");
#pragma GCC unroll 8
    for (int t = 0; t < tracks; t++) {
        if (__builtin_expect((sums[t] & 0xFF) != 0, 1))
            arrive(s, &w[t], sums[t] & 0xFF, sums[t] >> 8, 0);
        else
            take_rare_leap(s, &w[t]);
    }
}

HR_INLINE void run(const hr_skipper *s, hr_track *const tracks[HR_TRACKS], int leaps)
{
    walker w[HR_TRACKS];
    for (int t = 0; t < HR_TRACKS; t++)
        w[t] = (walker){tracks[t]->position, tracks[t]->state, (char *)tracks[t]->ends};
    for (; leaps >= HR_LEAPS_IN_LOAD; leaps -= HR_LEAPS_IN_LOAD) take_leaps(s, w, HR_TRACKS);
    for (int t = 0; t < HR_TRACKS; t++)
        *tracks[t] =
            (hr_track){(uint32_t)w[t].position, (uint32_t)w[t].state, (uint32_t *)w[t].ends};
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
    while (w.ends == (char *)&end) take_leaps(skipper, &w, 1);
    return end;
}
