/* A small font of the printable characters of ASCII. */
#pragma once

#include "parsers/sheet/canvas.h"

/* Of one character, with the gap after it. */
#define HR_GLYPH_WIDTH 6
#define HR_GLYPH_HEIGHT 9
/* An empty box, which stands for a character that the font lacks. */
#define HR_MISSING_GLYPH '\x7F'

/* `text` has only characters from the space to HR_MISSING_GLYPH. */
void hr_canvas_write(hr_canvas canvas, int left, int top, const char *text, hr_rgb colour);
