/* The lines, rows and cells of delimited text, for tables and for lists of files. A cell may stand
 * in double quotes, inside which two quotes are one, or else a backslash escapes a quote. What a
 * broken cell means is up to the caller. */
#pragma once

#include "core/base/bytes.h"

/* A set of bytes below 64, which all white space is: a bit for each. */
typedef uint64_t hr_byte_set;
#define HR_BYTE(byte) ((hr_byte_set)1 << (byte))
#define HR_LINE_ENDS (HR_BYTE('\r') | HR_BYTE('\n'))
#define HR_BLANKS (HR_BYTE(' ') | HR_BYTE('\t'))
#define HR_WHITE_SPACE (HR_LINE_ENDS | HR_BLANKS | HR_BYTE('\v') | HR_BYTE('\f'))

static inline bool hr_byte_in(hr_byte_set set, uint8_t byte)
{
    return byte < 64 && (set >> byte & 1);
}

typedef struct hr_cell_rules {
    uint8_t separator;
    hr_byte_set other_ends; /* these end a cell too */
    hr_byte_set padding;    /* may precede a cell, and follow its closing quote */
} hr_cell_rules;

typedef enum hr_cell_form {
    HR_CELL_BARE,
    HR_CELL_QUOTED,
    HR_CELL_UNCLOSED, /* its content runs to the end of the text */
    HR_CELL_OVERRUN   /* more than padding follows its closing quote */
} hr_cell_form;

typedef struct hr_cell {
    hr_cell_form form;
    hr_bytes content;    /* without the padding before it, and without its quotes */
    size_t doubled;      /* the pairs of quotes in that */
    const uint8_t *next; /* what ends it, or overruns it; or the end of the text */
} hr_cell;

/* Spaces and tabs, but for the one that is the separator. */
static inline hr_byte_set hr_blanks_but(uint8_t separator)
{
    return separator < 64 ? HR_BLANKS & ~HR_BYTE(separator) : HR_BLANKS;
}

static inline bool hr_ends_cell(const hr_cell_rules *rules, uint8_t byte)
{
    return byte == rules->separator || hr_byte_in(rules->other_ends, byte);
}

static inline const uint8_t *hr_skip_padding(const hr_cell_rules *rules, const uint8_t *at,
                                             const uint8_t *end)
{
    while (at < end && hr_byte_in(rules->padding, *at)) at++;
    return at;
}

/* The first byte that ends a cell, with no regard to quotes; or `end`. */
static inline const uint8_t *hr_cell_end(const hr_cell_rules *rules, const uint8_t *at,
                                         const uint8_t *end)
{
    /* Most tables have no other ends, and are spared a test for each byte. */
    if (rules->other_ends)
        while (at < end && !hr_ends_cell(rules, *at)) at++;
    else
        while (at < end && *at != rules->separator) at++;
    return at;
}

/* Moves `next` on from a closing quote. */
static inline hr_cell hr_close_cell(const hr_cell_rules *rules, hr_cell cell, const uint8_t *end)
{
    for (; cell.next < end && !hr_ends_cell(rules, *cell.next); cell.next++) {
        if (hr_byte_in(rules->padding, *cell.next)) continue;
        cell.form = HR_CELL_OVERRUN;
        break;
    }
    return cell;
}

/* The cell whose opening quote is at `quote`. */
static inline hr_cell hr_quoted_cell(const hr_cell_rules *rules, const uint8_t *quote,
                                     const uint8_t *end)
{
    const uint8_t *start = quote + 1, *closing = start;
    size_t doubled = 0;
    for (;; closing += 2, doubled++) {
        closing = memchr(closing, '"', (size_t)(end - closing));
        if (!closing)
            return (hr_cell){HR_CELL_UNCLOSED, {start, (size_t)(end - start)}, doubled, end};
        if (closing + 1 == end || closing[1] != '"') break;
    }
    hr_cell cell = {HR_CELL_QUOTED, {start, (size_t)(closing - start)}, doubled, closing + 1};
    return hr_close_cell(rules, cell, end);
}

/* The cell that starts at `at`. */
static inline hr_cell hr_cell_at(const hr_cell_rules *rules, const uint8_t *at, const uint8_t *end)
{
    at = hr_skip_padding(rules, at, end);
    if (at < end && *at == '"') return hr_quoted_cell(rules, at, end);
    const uint8_t *next = hr_cell_end(rules, at, end);
    return (hr_cell){HR_CELL_BARE, {at, (size_t)(next - at)}, 0, next};
}

/* Writes a quoted cell's content with one quote for each pair, which makes it `doubled` bytes
 * shorter. `to` may be the content itself. */
void hr_cell_unescape(hr_bytes content, uint8_t *to);

/* Where a backslash stands for the quote or backslash after it. In a bare cell it then does so for
 * a separator too. Before any other byte it is itself. */
typedef enum hr_escapes { HR_ESCAPES_NONE, HR_ESCAPES_QUOTED, HR_ESCAPES_ALL } hr_escapes;

/* hr_cell_at() for other `escapes` than none. Unless `to` is NULL, it gets the content without
 * them, which is `doubled` bytes shorter, at the place that the content has after `at`. */
hr_cell hr_escaped_cell_at(const hr_cell_rules *rules, hr_escapes escapes, const uint8_t *at,
                           const uint8_t *end, uint8_t *to);

/* The LFs and CRLFs in it, and the lone CRs unless it `keeps_returns`. */
size_t hr_count_lines(hr_bytes text, bool keeps_returns);
/* Where the line after the one that ends at `end` starts. */
size_t hr_next_line(hr_bytes text, size_t end);

typedef struct hr_row_rules {
    uint8_t separator; /* with 0, quotes hide no line ends */
    hr_escapes escapes;
    bool keeps_returns; /* a lone CR ends no line */
} hr_row_rules;

/* The CR or LF that ends the row at `at`, or `end`, which HR_PAD readable bytes follow. Quotes hide
 * line ends only if they enclose a whole cell, so a stray one spoils one line alone. Unless
 * `is_last`, more text follows, and NULL says that the answer depends on it. */
const uint8_t *hr_row_end(const uint8_t *at, const uint8_t *end, hr_row_rules rules, bool is_last);
