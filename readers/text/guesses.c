/* What the text reader guesses about a file, and its notes on that. */
#include "io/text/encoding.h"
#include "io/text/utf8.h"
#include "readers/text/json_array.h"
#include "readers/text/text.h"

#include <inttypes.h>

/* Frozen: it decides where lines end. With more than so many LFs for each lone CR, and for none,
 * the lines of a file that does not mix LF and CRLF end at LF. */
#define FEEDS_PER_RETURN 3

/* What a record index depends on, beyond what the file's start decides. */
enum { AS_GUESSED, AT_FEEDS, AT_ANY_END, ELEMENTS };

typedef struct line_ends {
    size_t feeds, lone_returns;
    size_t pairs; /* the feeds that follow a CR */
    bool starts_with_return;
} line_ends;

static line_ends count_line_ends(hr_bytes head)
{
    line_ends ends = {0};
    for (size_t i = 0; i < head.size; i++) {
        ends.feeds += head.data[i] == '\n';
        ends.pairs += i && head.data[i] == '\n' && head.data[i - 1] == '\r';
        if (head.data[i] != '\r' || i + 1 == head.size || head.data[i + 1] == '\n') continue;
        ends.lone_returns++;
        ends.starts_with_return |= !ends.feeds;
    }
    return ends;
}

static bool suggest_feeds(line_ends ends, hr_bytes head)
{
    /* Excel for Mac ends rows with CR, and the lines of a quoted cell with LF. */
    if (ends.starts_with_return && memchr(head.data, '"', head.size)) return false;
    if (ends.pairs && ends.pairs < ends.feeds) return false;
    return ends.feeds > FEEDS_PER_RETURN * HR_MAX(ends.lone_returns, 1);
}

static bool is_doubted(const hr_text_source *self, hr_bytes text)
{
    return !self->framed.encoding && hr_utf8_valid_size(text) < text.size;
}

void hr_text_settle(const hr_text_source *self, int64_t index, hr_bytes head)
{
    struct hr_text_file *own = &self->files[index];
    struct hr_framed_file *file = &self->framed.files[index];
    own->is_settled = true;
    own->is_utf8 = !is_doubted(self, head);
    own->is_array =
        self->takes_arrays && hr_starts_json_array(head, self->json_array == HR_ARRAY_AUTO);
    line_ends ends = count_line_ends(head);
    bool guess = suggest_feeds(ends, head);
    hr_corrections *corrections = self->framed.source.corrections;
    file->keeps_returns = self->line_ends ? self->line_ends == HR_ENDS_LF
                                          : guess && !hr_corrections_withheld(corrections);
    if (own->is_array && self->json_array == HR_ARRAY_AUTO)
        own->is_array = hr_correct(corrections, HR_CORRECTS_ARRAYS);
    if (own->is_array)
        file->variant = ELEMENTS;
    else if (file->keeps_returns)
        file->variant = guess && !ends.lone_returns ? AS_GUESSED : AT_FEEDS;
    else
        file->variant = guess ? AT_ANY_END : AS_GUESSED;
}

void hr_text_note_not_utf8(const hr_text_source *self, int64_t file)
{
    hr_note(self->notes,
            "%s: the text is not UTF-8; " HR_ENCODING_ADVICE ", or keep its bytes with "
            "encoding=utf-8",
            self->framed.inputs.items[file].path);
}

void hr_text_note_encoding(const hr_text_source *self, int64_t file, hr_bytes text)
{
    if (is_doubted(self, text)) hr_text_note_not_utf8(self, file);
}

void hr_text_note_lines(const hr_text_source *self, int64_t file, hr_bytes lines)
{
    if (!self->framed.encoding && hr_is_other_than_utf8(lines)) hr_text_note_not_utf8(self, file);
}

void hr_text_note_return(const hr_text_source *self, int64_t file, const hr_extent *extent,
                         size_t at)
{
    bool is_kept = self->framed.files[file].keeps_returns;
    /* Where there is no LF, there is no doubt. */
    if (self->line_ends || (!is_kept && !memchr(extent->data, '\n', extent->size))) return;
    hr_note(self->notes,
            "%s: the lone carriage return at offset %" PRId64 " is taken as %s; the format "
            "text(line_ends=lf) keeps such ones in their lines, and text(line_ends=any) ends a "
            "line at each",
            self->framed.inputs.items[file].path, extent->offset + (int64_t)at,
            is_kept ? "part of its line" : "the end of a line");
}
