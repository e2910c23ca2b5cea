#include "parsers/sheet/tags.h"

#include "core/base/span.h"

#include <xxhash.h>

#include <inttypes.h>
#include <stdio.h>

#define ELLIPSIS "..."

bool hr_spell(hr_bytes *text, size_t room, bool is_last, char *glyphs)
{
    bool is_whole = true;
    size_t count = 0, at = 0;
    while (at < text->size && count < room) {
        uint8_t first = text->data[at++];
        bool is_known = first >= ' ' && first < HR_MISSING_GLYPH;
        glyphs[count++] = (char)(is_known ? first : HR_MISSING_GLYPH);
        is_whole &= is_known;
        while (first >= 0xC0 && at < text->size && (text->data[at] & 0xC0) == 0x80) at++;
    }
    glyphs[count] = '\0';
    if (at) *text = (hr_bytes){text->data + at, text->size - at};
    if (text->size && is_last && room >= strlen(ELLIPSIS))
        memcpy(glyphs + room - strlen(ELLIPSIS), ELLIPSIS, sizeof ELLIPSIS);
    return is_whole && !text->size;
}

static bool spell(hr_bytes name, char glyphs[HR_TAG_CHARACTERS + 1])
{
    return hr_spell(&name, HR_TAG_CHARACTERS, true, glyphs);
}

hr_tag hr_tag_of_label(int64_t label, hr_strings names)
{
    hr_tag tag = {.colour = hr_colour_of((uint64_t)label)};
    bool has_name = label >= 0 && (size_t)label < names.count && *names.items[label];
    char name[HR_TAG_CHARACTERS + 1] = "";
    if (has_name && spell(hr_text_bytes(names.items[label]), name))
        memcpy(tag.text, name, sizeof name);
    else
        snprintf(tag.text, sizeof tag.text, "%" PRId64 "%s%s", label, has_name ? ":" : "", name);
    return tag;
}

hr_tag hr_tag_of_text(hr_bytes text)
{
    hr_tag tag = {.colour = hr_colour_of(XXH3_64bits(text.data, text.size))};
    spell(text, tag.text);
    return tag;
}

void hr_tag_draw(hr_canvas canvas, int left, int top, const hr_tag *tag)
{
    if (!*tag->text) return;
    hr_size size = {(int)strlen(tag->text) * HR_GLYPH_WIDTH + 1, HR_TAG_HEIGHT};
    left = HR_MAX(0, HR_MIN(left, canvas.size.width - size.width));
    top = HR_MAX(0, HR_MIN(top, canvas.size.height - size.height));
    hr_canvas_fill(canvas, left, top, size, tag->colour);
    hr_canvas_write(canvas, left + 1, top + 1, tag->text, HR_BLACK);
}
