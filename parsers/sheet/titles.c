#include "parsers/sheet/titles.h"

#include "core/base/span.h"

#define LONGEST_LINE 128

const hr_tensor *hr_label_of_whole(const hr_subject *subject)
{
    const hr_tensor *label = hr_batch_get(subject->batch, "label");
    bool is_class = label && label->rank == 1 && !label->lod_levels;
    return is_class && !hr_dtype_is_float(label->dtype) ? label : NULL;
}

/* Empty if no field has one of the names that data sets give it. */
static hr_bytes text_of(const hr_subject *subject)
{
    static const char *const names[] = {"text",          "sentence", "transcript", "txt",
                                        "transcription", "caption",  "label"};
    for (size_t i = 0; i < HR_COUNT(names); i++) {
        const hr_tensor *field = hr_batch_get(subject->batch, names[i]);
        if (!field || field->dtype != HR_UINT8 || field->rank != 1 || field->lod_levels != 1)
            continue;
        const int64_t *ends = field->lod[0].items + subject->row;
        if (ends[0] < ends[1])
            return hr_trim(
                (hr_bytes){(const uint8_t *)field->data + ends[0], (size_t)(ends[1] - ends[0])});
    }
    return (hr_bytes){0};
}

/* The characters up to the last space that there is room for, or all that fit. */
static size_t whole_words(hr_bytes text, size_t room)
{
    size_t characters = 0, fitting = room;
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] == ' ') fitting = characters;
        characters += (text.data[at] & 0xC0) != 0x80;
        if (characters > room) return fitting;
    }
    return room;
}

void hr_title_draw(const hr_subject *subject, hr_canvas canvas, int top, const char *lead)
{
    top += 2;
    hr_canvas_write(canvas, 0, top, lead, 0x707070);
    if (!subject->request->titles) return;
    int left = ((int)strlen(lead) + 1) * HR_GLYPH_WIDTH;
    const hr_tensor *label = hr_label_of_whole(subject);
    if (label) {
        double number = HR_MIN(hr_number_at(label, (size_t)subject->row), 0x1p62);
        hr_tag tag = hr_tag_of_label((int64_t)number, subject->request->classes);
        hr_tag_draw(canvas, left, top - 1, &tag);
        left += ((int)strlen(tag.text) + 1) * HR_GLYPH_WIDTH;
    }
    hr_bytes text = text_of(subject);
    for (int line = 0; line < HR_TITLE_LINES && text.size; line++, left = 0) {
        char glyphs[LONGEST_LINE + 1];
        int room = HR_MAX(0, HR_MIN((canvas.size.width - left) / HR_GLYPH_WIDTH - 1, LONGEST_LINE));
        bool is_last = line + 1 == HR_TITLE_LINES;
        hr_spell(&text, is_last ? (size_t)room : whole_words(text, (size_t)room), is_last, glyphs);
        text = hr_trim(text);
        hr_canvas_write(canvas, left, top + line * HR_TAG_HEIGHT, glyphs, HR_BLACK);
    }
}
