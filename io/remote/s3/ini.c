#include "io/remote/s3/ini.h"

#include "core/base/span.h"

bool hr_ini_next(hr_ini *ini, hr_bytes *line)
{
    while (ini->rest.size) {
        const uint8_t *start = ini->rest.data;
        size_t length = 0;
        while (length < ini->rest.size && start[length] != '\n' && start[length] != '\r') length++;
        size_t taken = length + (length < ini->rest.size);
        ini->rest = (hr_bytes){start + taken, ini->rest.size - taken};
        *line = hr_trim((hr_bytes){start, length});
        if (!line->size || line->data[0] == '#' || line->data[0] == ';') continue;
        ini->indent = (size_t)(line->data - start);
        return true;
    }
    return false;
}

bool hr_ini_next_inner(hr_ini *ini, hr_bytes *line)
{
    hr_ini ahead = *ini;
    if (!hr_ini_next(&ahead, line) || ahead.indent <= ini->indent) return false;
    ini->rest = ahead.rest;
    return true;
}

bool hr_ini_split(hr_bytes line, hr_bytes *key, hr_bytes *value)
{
    const uint8_t *equals = memchr(line.data, '=', line.size);
    if (!equals) return false;
    size_t length = (size_t)(equals - line.data);
    *key = hr_trim((hr_bytes){line.data, length});
    *value = hr_trim((hr_bytes){equals + 1, line.size - length - 1});
    return true;
}

bool hr_ini_is_section(hr_bytes line, const char *kind, const char *name)
{
    const uint8_t *close = memchr(line.data, ']', line.size);
    if (line.data[0] != '[' || !close) return false;
    hr_bytes text = hr_trim((hr_bytes){line.data + 1, (size_t)(close - line.data - 1)});
    size_t length = strlen(kind);
    if (length) {
        if (text.size <= length || !hr_starts_with(text, kind, length) || text.data[length] != ' ')
            return false;
        text = hr_trim((hr_bytes){text.data + length, text.size - length});
    }
    return hr_bytes_equal(text, hr_text_bytes(name));
}
