/* What the files of the text reader share. */
#pragma once

#include "readers/framed/framed.h"
#include "readers/text/line_ends.h"

enum { HR_ENDS_AUTO, HR_ENDS_LF, HR_ENDS_ANY };
enum { HR_ARRAY_AUTO, HR_ARRAY_YES, HR_ARRAY_NO };

typedef struct hr_text_source {
    hr_framed framed;
    int line_ends, json_array; /* the options */
    bool takes_arrays;
    hr_notes *notes;
    hr_line_ends_fn find_line_ends;
    pthread_mutex_t lock; /* for `checkpoints`, and for settling a file as its stream opens */
    struct hr_text_file {
        bool is_settled, is_array;
        bool is_utf8;       /* as far as its head shows */
        hr_buf checkpoints; /* of int64_t: the lines that end before each but the first */
    } * files;
} hr_text_source;

/* Decides by the head of a file's text, as UTF-8, what its records are. */
void hr_text_settle(const hr_text_source *source, int64_t file, hr_bytes head);

/* Notes it if some of a file's text is not UTF-8, and no option has said what it is. */
void hr_text_note_encoding(const hr_text_source *source, int64_t file, hr_bytes text);
/* The same for whole records, at little cost. */
void hr_text_note_lines(const hr_text_source *source, int64_t file, hr_bytes lines);
void hr_text_note_not_utf8(const hr_text_source *source, int64_t file);
/* For a CR in an extent that no LF follows: notes what was made of it, if that was a guess. */
void hr_text_note_return(const hr_text_source *source, int64_t file, const hr_extent *extent,
                         size_t at);
