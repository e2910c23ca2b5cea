/* RGB pixels to draw on. Whatever falls outside them is left out. */
#pragma once

#include "parsers/image/render/size.h"

#include <stddef.h>
#include <stdint.h>

typedef uint32_t hr_rgb; /* 0xRRGGBB */
#define HR_BLACK 0x000000u
#define HR_WHITE 0xFFFFFFu

typedef struct hr_canvas {
    uint8_t *pixels;
    size_t stride; /* in bytes */
    hr_size size;
} hr_canvas;

/* With a `percent` of 100 the colour covers the pixel. */
void hr_canvas_tint(hr_canvas canvas, int x, int y, hr_rgb colour, int percent);
void hr_canvas_fill(hr_canvas canvas, int left, int top, hr_size size, hr_rgb colour);
/* The line lies inside the rectangle. */
void hr_canvas_frame(hr_canvas canvas, int left, int top, hr_size size, int line, hr_rgb colour);
void hr_canvas_disc(hr_canvas canvas, int x, int y, int radius, hr_rgb colour);

/* Bright, and far from those of the numbers near it. */
hr_rgb hr_colour_of(uint64_t number);
