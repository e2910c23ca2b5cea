/* Lines of text below a picture: its sample's class and its transcript. */
#pragma once

#include "parsers/sheet/painter.h"
#include "parsers/sheet/tags.h"

#define HR_TITLE_LINES 2
#define HR_TITLE_HEIGHT (HR_TITLE_LINES * HR_TAG_HEIGHT + 6)

/* The field `label` if it has a class for each sample. Otherwise NULL. */
const hr_tensor *hr_label_of_whole(const hr_subject *subject);

/* Writes `lead`, and if the request asks for titles, as much of them as fits. */
void hr_title_draw(const hr_subject *subject, hr_canvas canvas, int top, const char *lead);
