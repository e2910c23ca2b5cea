#include "parsers/files/path_advice.h"

#include <limits.h>

#define LONGEST_EXTENSION 4

static bool is_like_path(hr_bytes text)
{
    if (!text.size || text.size >= PATH_MAX) return false;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ') return false;
    const uint8_t *dot = memrchr(text.data, '.', text.size);
    size_t extension = dot ? (size_t)(text.data + text.size - dot) - 1 : 0;
    return memmem(text.data, text.size, "://", 3) || (extension && extension <= LONGEST_EXTENSION);
}

/* The first line of such a file is all of it, or only its brace. */
static bool is_like_coco(hr_bytes text)
{
    return hr_starts_with(text, "{", 1) &&
           (text.size == 1 || memmem(text.data, text.size, "\"annotations\"", 13));
}

void hr_advise_on_path(hr_bytes content, hr_error *err)
{
    if (is_like_coco(content))
        hr_error_append(err, "; if this is a COCO file, give the format coco");
    else if (is_like_path(content))
        hr_error_append(err, "; if that is a file's name, put read_file before this step");
}
