/* The name of a class, as a coloured tag. */
#pragma once

#include "core/base/bytes.h"
#include "core/options/options.h"
#include "parsers/sheet/font.h"

#define HR_TAG_CHARACTERS 24
#define HR_TAG_HEIGHT (HR_GLYPH_HEIGHT + 1)

typedef struct hr_tag {
    char text[HR_TAG_CHARACTERS + 24]; /* with room for a number before the name; may be empty */
    hr_rgb colour;
} hr_tag;

/* Takes as many characters of UTF-8 off a text as there is `room` for, and writes their glyphs and
 * a NUL. A last line that is cut short ends in dots. False unless all of the text is there. */
bool hr_spell(hr_bytes *text, size_t room, bool is_last, char *glyphs);

/* A label without a name is shown as its number. So is one whose name cannot be shown whole, before
 * what can be, since two such names may look alike. */
hr_tag hr_tag_of_label(int64_t label, hr_strings names);
hr_tag hr_tag_of_text(hr_bytes text);

/* Moves it as far as needed to lie on the canvas. */
void hr_tag_draw(hr_canvas canvas, int left, int top, const hr_tag *tag);
