#include "parsers/sheet/canvas.h"

#include "core/base/error.h"

void hr_canvas_tint(hr_canvas canvas, int x, int y, hr_rgb colour, int percent)
{
    if (x < 0 || y < 0 || x >= canvas.size.width || y >= canvas.size.height) return;
    uint8_t *pixel = canvas.pixels + (size_t)y * canvas.stride + 3 * (size_t)x;
    for (int c = 0; c < 3; c++) {
        int level = (int)(colour >> (16 - 8 * c) & 255);
        pixel[c] = (uint8_t)((level * percent + pixel[c] * (100 - percent)) / 100);
    }
}

void hr_canvas_fill(hr_canvas canvas, int left, int top, hr_size size, hr_rgb colour)
{
    for (int y = top; y < top + size.height; y++)
        for (int x = left; x < left + size.width; x++) hr_canvas_tint(canvas, x, y, colour, 100);
}

void hr_canvas_frame(hr_canvas canvas, int left, int top, hr_size size, int line, hr_rgb colour)
{
    hr_size across = {size.width, HR_MIN(line, size.height)};
    hr_size down = {HR_MIN(line, size.width), size.height};
    hr_canvas_fill(canvas, left, top, across, colour);
    hr_canvas_fill(canvas, left, top + size.height - across.height, across, colour);
    hr_canvas_fill(canvas, left, top, down, colour);
    hr_canvas_fill(canvas, left + size.width - down.width, top, down, colour);
}

void hr_canvas_disc(hr_canvas canvas, int x, int y, int radius, hr_rgb colour)
{
    for (int down = -radius; down <= radius; down++)
        for (int across = -radius; across <= radius; across++)
            if (across * across + down * down <= radius * radius + radius)
                hr_canvas_tint(canvas, x + across, y + down, colour, 100);
}

hr_rgb hr_colour_of(uint64_t number)
{
    /* Steps of the golden angle go round the hues. No channel is dark, so black text stands out. */
    enum { LEAST = 70, SPAN = 255 - LEAST, CIRCLE = 6 * SPAN, GOLDEN_STEP = 425 };
    int hue = (int)(number % CIRCLE * GOLDEN_STEP % CIRCLE);
    hr_rgb colour = 0;
    for (int peak = 0; peak < CIRCLE; peak += 2 * SPAN) {
        int distance = (hue - peak + CIRCLE) % CIRCLE;
        distance = HR_MIN(distance, CIRCLE - distance);
        colour = colour << 8 | (hr_rgb)(LEAST + HR_MAX(0, HR_MIN(2 * SPAN - distance, SPAN)));
    }
    return colour;
}
