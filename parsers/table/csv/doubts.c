/* Notes on what was guessed about a file. */
#include "parsers/table/csv/table.h"

void hr_csv_note_doubts(const hr_csv_sniffed *sniffed, hr_head head)
{
    const hr_csv_doubts *doubts = &sniffed->doubts;
    if (doubts->numbered_line)
        hr_note(head.notes,
                "%s:%zu: csv: the row may number the columns, as pandas' header does for "
                "those without names, and is taken as %s; give header=true or header=false",
                head.name, doubts->numbered_line, sniffed->has_header ? "a header" : "data");
    if (doubts->short_line)
        hr_note(head.notes,
                "%s:%zu: csv: the row is one cell short, and is taken as R's header, which does "
                "not name the row names in column 0; give header=true if it is that, or skip=%zu "
                "if it is a title, or add the name that it lacks",
                head.name, doubts->short_line, doubts->short_line);
    if (doubts->merged_line)
        hr_note(head.notes,
                "%s:%zu: csv: quotes are taken as ordinary characters, since these would join "
                "several whole rows; give quotes=false or quotes=true",
                head.name, doubts->merged_line);
    if (doubts->stray_quotes)
        hr_note(head.notes,
                "%s: csv: quotes around a cell are taken off, though other cells have quotes "
                "within them and none around; give quotes=true or quotes=false",
                head.name);
    static const char *const places[] = {[HR_ESCAPES_NONE] = "no cell",
                                         [HR_ESCAPES_QUOTED] = "quoted cells",
                                         [HR_ESCAPES_ALL] = "all cells"};
    if (doubts->escapes)
        hr_note(head.notes,
                "%s: csv: a backslash is taken as an escape in %s; give escapes=quoted for Spark "
                "and R, escapes=all for pandas' escapechar, or escapes=none",
                head.name, places[sniffed->dialect.escapes]);
}
