#include "core/base/buf.h"
#include "core/base/span.h"
#include "io/text/delimited.h"
#include "tests/support/fixtures.h"

Test(delimited, a_cell_has_a_form_a_content_and_an_end)
{
    static const struct {
        const char *text, *content, *rest;
        hr_cell_form form;
    } cases[] = {
        {"", "", "", HR_CELL_BARE},
        {" a\"b ,c", "a\"b ", ",c", HR_CELL_BARE},
        {"a\nb", "a", "\nb", HR_CELL_BARE},
        {"\"\"", "", "", HR_CELL_QUOTED},
        {"\t\"a,\n\"\"b\"\"\" ,c", "a,\n\"b\"", ",c", HR_CELL_QUOTED},
        {"\"a\" b,c", "a", "b,c", HR_CELL_OVERRUN},
        {"\"a,b\"\"", "a,b\"", "", HR_CELL_UNCLOSED},
    };
    const hr_cell_rules rules = {',', HR_LINE_ENDS, HR_BLANKS};
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        hr_bytes text = hr_text_bytes(cases[i].text);
        hr_cell cell = hr_cell_at(&rules, text.data, text.data + text.size);
        char content[32] = {0};
        if (cell.doubled)
            hr_cell_unescape(cell.content, (uint8_t *)content);
        else
            memcpy(content, cell.content.data, cell.content.size);
        cr_assert_eq(cell.form, cases[i].form, "%s", cases[i].text);
        cr_assert_str_eq(content, cases[i].content);
        cr_assert_eq(cell.content.size - cell.doubled, strlen(content));
        cr_assert_str_eq((const char *)cell.next, cases[i].rest);
    }
}

/* The length of the first row, or -1 if that depends on later text. */
static int row_length(const char *text, uint8_t separator, bool is_last)
{
    uint8_t padded[32 + HR_PAD] = {0};
    const uint8_t *end = mempcpy(padded, text, strlen(text));
    const uint8_t *found = hr_row_end(padded, end, (hr_row_rules){.separator = separator}, is_last);
    return found ? (int)(found - padded) : -1;
}

Test(delimited, only_quotes_around_a_whole_cell_hide_line_ends)
{
    cr_assert_eq(row_length("a, \"b\nc\" \nd", ',', true), 9);
    cr_assert_eq(row_length("a, \"b\nc\" \nd", 0, true), 5);
    cr_assert_eq(row_length("a\"b\nc\"\n", ',', true), 3);
    cr_assert_eq(row_length("\"b\nc\"x\n", ',', true), 2);
    cr_assert_eq(row_length("\"b\nc", ',', true), 2);
    cr_assert_eq(row_length("\"b\nc", ',', false), -1);
    cr_assert_eq(row_length("\"b\nc\"", ',', false), -1);
}
