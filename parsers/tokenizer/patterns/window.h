/* The known patterns on 64 bytes at a time, with a bit for each byte. A tier gives the bits of
 * ASCII, and all tiers share the rest.
 *
 * No pattern looks back. So a window begins where a word does, needs nothing from the window before
 * it, and the next begins at the last word that it has found. If it finds none, because the word is
 * long or is one of a few rare cases, hr_pattern_match() takes that one word. */
#pragma once

#include "parsers/tokenizer/patterns/pattern.h"

/* A word's start may depend on the next three bytes. */
#define HR_WINDOW_CERTAIN (UINT64_MAX >> 3)

typedef struct hr_window {
    /* All bytes of a character have the bit of its class. */
    uint64_t letters, capitals, caseless, marks; /* the last three are among the first */
    uint64_t numbers, spaces, others;
    uint64_t blanks, line_ends, apostrophes, slashes; /* U+0020; CR and LF */
    uint64_t wide, continuing;                        /* beyond ASCII; after a first byte */
} hr_window;

/* Sets the bits of ASCII's characters, but for `others`, and sets `wide` and `continuing`. */
typedef hr_window hr_window_reader(const uint8_t *at);

HR_INLINE void hr_window_add_wide(hr_window *window, const hr_pattern *pattern, const uint8_t *at)
{
    uint64_t firsts[HR_CHAR_CLASSES] = {0}, continuing = window->continuing;
    for (uint64_t left = window->wide & ~continuing; left; left &= left - 1) {
        const uint8_t *character = at + __builtin_ctzll(left);
        firsts[hr_char_class_of(pattern, hr_next_code(&character))] |= left & -left;
    }
    /* A carry runs from each first byte through those that continue it. */
    for (int i = 0; i < HR_CHAR_CLASSES; i++)
        firsts[i] |= ((continuing + (firsts[i] << 1)) ^ continuing) & continuing;
    window->spaces |= firsts[HR_CHAR_SPACE];
    window->numbers |= firsts[HR_CHAR_NUMBER];
    window->capitals |= firsts[HR_CHAR_CAPITAL];
    window->caseless = firsts[HR_CHAR_CASELESS];
    window->marks = firsts[HR_CHAR_MARK];
    window->letters |= firsts[HR_CHAR_LETTER] | window->capitals | window->caseless | window->marks;
}

/* Classifies the characters that start among the bytes `inside` the text. */
HR_INLINE void hr_window_complete(hr_window *window, const hr_pattern *pattern, const uint8_t *at,
                                  uint64_t inside)
{
    window->wide &= inside;
    if (window->wide) hr_window_add_wide(window, pattern, at);
    window->letters &= inside;
    window->numbers &= inside;
    window->spaces &= inside;
    window->line_ends &= inside;
    window->apostrophes &= inside;
    window->others = inside & ~(window->letters | window->numbers | window->spaces);
}

HR_INLINE uint64_t hr_run_starts(uint64_t bits)
{
    return bits & ~(bits << 1);
}

/* From the first bytes of characters to those of the next. */
HR_INLINE uint64_t hr_window_next(const hr_window *window, uint64_t firsts)
{
    return ((firsts << 1) + window->continuing) & ~window->continuing;
}

/* The first bytes of those `spaces` that a byte of `solid` follows. */
HR_INLINE uint64_t hr_window_last_spaces(const hr_window *window, uint64_t spaces, uint64_t solid)
{
    uint64_t last = spaces & solid >> 1;
    while (last & window->continuing)
        last = (last & ~window->continuing) | (last & window->continuing) >> 1;
    return last;
}

/* Makes the contractions at these apostrophes end their words. With HR_O200K they also join the
 * word before, unless that has one already. */
HR_INLINE uint64_t hr_window_contract(const hr_pattern *pattern, hr_bytes rest,
                                      uint64_t apostrophes, uint64_t starts, bool joins)
{
    for (; apostrophes; apostrophes &= apostrophes - 1) {
        uint64_t bit = apostrophes & -apostrophes;
        size_t size = hr_contraction_size(pattern, rest.data + __builtin_ctzll(apostrophes),
                                          rest.data + rest.size);
        if (!size) continue;
        uint64_t after = bit << size;
        starts = (starts & ~(after - (joins ? bit : bit << 1))) | after;
        if (joins) apostrophes &= ~after;
    }
    return starts;
}

HR_INLINE uint64_t hr_window_gpt2(const hr_window *w, const hr_pattern *pattern, hr_bytes rest)
{
    uint64_t digits = pattern->rules.most_digits ? w->numbers : 0;
    uint64_t runs =
        hr_run_starts(w->letters) | hr_run_starts(w->numbers) | hr_run_starts(w->others);
    uint64_t solid = w->letters | w->others | (w->numbers & ~digits);
    uint64_t starts = (runs & ~(w->blanks << 1)) | (digits & ~w->continuing) |
                      hr_run_starts(w->spaces) | hr_window_last_spaces(w, w->spaces, solid);
    return hr_window_contract(pattern, rest, w->apostrophes & starts, starts, false);
}

HR_INLINE uint64_t hr_window_numbers(const hr_window *w, int most_digits)
{
    if (most_digits == 1) return w->numbers & ~w->continuing;
    uint64_t starts = 0;
    for (uint64_t group = hr_run_starts(w->numbers); group;) {
        starts |= group;
        for (int i = 0; i < 3; i++) group = hr_window_next(w, group) & w->numbers;
    }
    return starts;
}

/* A run of `spaces` is cut after its last line end, and before its last character. */
HR_INLINE uint64_t hr_window_spaces(const hr_window *w, uint64_t spaces, bool goes_on)
{
    uint64_t level = spaces & ~w->line_ends;
    /* Those that a line end follows, or may follow in the next window, spread to the left. */
    uint64_t inner = level & (w->line_ends >> 1 | (uint64_t)goes_on << 63), path = level;
    for (int shift = 1; shift < 64; shift *= 2) {
        inner |= path & inner >> shift;
        path &= path >> shift;
    }
    return hr_run_starts(spaces) | (hr_run_starts(level) & ~inner) |
           hr_window_last_spaces(w, level, w->letters | w->numbers | w->others);
}

HR_INLINE uint64_t hr_window_cl100k_or_o200k(const hr_window *w, const hr_pattern *pattern,
                                             hr_bytes rest, bool is_o200k)
{
    uint64_t other_starts = hr_run_starts(w->others) & ~(w->blanks << 1);
    uint64_t prefixed = hr_window_next(w, other_starts) | (w->spaces & ~w->line_ends) << 1;
    /* The line ends straight after punctuation belong to it. */
    uint64_t first_taken = w->others << 1 & w->line_ends;
    uint64_t taken = ((w->line_ends + first_taken) ^ w->line_ends) & w->line_ends;
    uint64_t starts = other_starts | (hr_run_starts(w->letters) & ~prefixed) |
                      hr_window_numbers(w, pattern->rules.most_digits) |
                      hr_window_spaces(w, w->spaces & ~taken, rest.size > 64);
    if (!is_o200k) return hr_window_contract(pattern, rest, w->apostrophes & starts, starts, false);

    starts |= hr_run_starts(w->capitals) & w->letters << 1;
    starts = hr_window_contract(pattern, rest, w->apostrophes & w->letters << 1, starts, true);
    /* These are the rare cases, and no start counts from the first of them on. */
    uint64_t rare = (w->capitals & (w->caseless | w->marks) << 1) | (w->marks & w->others << 1) |
                    (w->slashes & taken << 1);
    return starts & ((rare & -rare) - 1);
}

/* The starts of words in the window at the start of `rest`, other than the first. */
HR_INLINE uint64_t hr_window_starts(hr_window_reader *read, hr_pattern_family family,
                                    const hr_pattern *pattern, hr_bytes rest)
{
    uint64_t inside = rest.size < 64 ? ((uint64_t)1 << rest.size) - 1 : UINT64_MAX;
    hr_window window = read(rest.data);
    hr_window_complete(&window, pattern, rest.data, inside);
    uint64_t starts = family == HR_GPT2
                          ? hr_window_gpt2(&window, pattern, rest)
                          : hr_window_cl100k_or_o200k(&window, pattern, rest, family == HR_O200K);
    return starts & inside & HR_WINDOW_CERTAIN & ~(uint64_t)1;
}

/* Writes `base` plus the place of each set bit, and then up to 15 numbers more. */
typedef void hr_edge_writer(uint32_t *edges, uint32_t base, uint64_t bits);

HR_INLINE size_t hr_scan_family(hr_window_reader *read, hr_edge_writer *write,
                                hr_pattern_family family, const hr_pattern *pattern, hr_bytes text,
                                uint32_t *edges, size_t wanted)
{
    size_t count = 0;
    for (size_t at = edges[0]; count < wanted && at < text.size;) {
        hr_bytes rest = {text.data + at, text.size - at};
        uint64_t starts = hr_window_starts(read, family, pattern, rest);
        if (starts) {
            write(edges + count + 1, (uint32_t)at, starts);
            count += (size_t)__builtin_popcountll(starts);
            at += 63 - (size_t)__builtin_clzll(starts);
        } else {
            at = (size_t)(hr_pattern_match(pattern, rest.data, rest.data + rest.size) - text.data);
            edges[++count] = (uint32_t)at;
        }
    }
    return count;
}

/* An hr_pattern_scanner, with a loop of its own for each family. */
HR_INLINE size_t hr_scan_windows(hr_window_reader *read, hr_edge_writer *write,
                                 const hr_pattern *pattern, hr_bytes text, uint32_t *edges,
                                 size_t wanted)
{
    switch (pattern->rules.family) {
    case HR_GPT2: return hr_scan_family(read, write, HR_GPT2, pattern, text, edges, wanted);
    case HR_CL100K: return hr_scan_family(read, write, HR_CL100K, pattern, text, edges, wanted);
    default: return hr_scan_family(read, write, HR_O200K, pattern, text, edges, wanted);
    }
}
