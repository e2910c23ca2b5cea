/* The option `ignore`: what it matches, and the patterns that messages offer for it. */
#include "readers/tar/tar.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

static hr_bytes from_top(hr_bytes name)
{
    while (name.size > 1 && (name.data[0] == '/' || (name.data[0] == '.' && name.data[1] == '/')))
        name = (hr_bytes){name.data + 1, name.size - 1};
    return name;
}

/* Whether `text` ends a part of the name, and with `whole` starts one too. */
static bool has_part(hr_bytes name, hr_bytes text, bool whole)
{
    const uint8_t *end = name.data + name.size;
    for (const uint8_t *at = name.data; (at = memmem(at, (size_t)(end - at), text.data, text.size));
         at++) {
        bool starts = !whole || at == name.data || at[-1] == '/';
        if (starts && (at + text.size == end || at[text.size] == '/')) return true;
    }
    return false;
}

static bool matches_glob(const char *pattern, hr_bytes name)
{
    const int flags = FNM_PATHNAME | FNM_LEADING_DIR;
    char path[PATH_MAX];
    if (*pattern == '/') name = from_top(name);
    size_t size = HR_MIN(name.size, sizeof path - 1);
    memcpy(path, name.data, size);
    path[size] = '\0';
    if (*pattern == '/') return fnmatch(pattern + 1, path, flags) == 0;
    for (const char *part = path; part; part = strchr(part, '/')) {
        part += *part == '/';
        if (fnmatch(pattern, part, flags) == 0) return true;
    }
    return false;
}

bool hr_tar_matches(hr_strings patterns, hr_bytes name)
{
    for (size_t i = 0; i < patterns.count; i++) {
        /* Every member pays for this, and what is guessed is a name or "*.extension". */
        const char *pattern = patterns.items[i], *text = pattern + (*pattern == '*');
        size_t size = strcspn(text, "*?[\\/");
        bool is_plain = size && !text[size];
        if (is_plain ? has_part(name, (hr_bytes){(const uint8_t *)text, size}, text == pattern)
                     : matches_glob(pattern, name))
            return true;
    }
    return false;
}

/* `start` is a glob, and `text` stands for itself. */
static hr_tar_pattern pattern_of(const char *start, hr_bytes text)
{
    hr_tar_pattern pattern;
    const uint8_t *at = text.data, *end = at + text.size;
    char *into = stpcpy(pattern.text, start);
    const char *last = pattern.text + sizeof pattern.text - sizeof "[*]*";
    for (; at < end && into < last; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\')
            *into++ = '?';
        else if (strchr("*?[", *at))
            into += sprintf(into, "[%c]", *at);
        else
            *into++ = (char)*at;
    }
    if (at < end) *into++ = '*';
    *into = '\0';
    return pattern;
}

static hr_bytes last_part(hr_bytes name)
{
    const uint8_t *slash = memrchr(name.data, '/', name.size);
    return slash ? (hr_bytes){slash + 1, name.size - (size_t)(slash + 1 - name.data)} : name;
}

hr_tar_pattern hr_tar_pattern_of_name(hr_bytes name)
{
    return pattern_of("", last_part(name));
}

hr_tar_pattern hr_tar_pattern_of_path(hr_bytes name)
{
    return pattern_of("/", from_top(name));
}

hr_tar_pattern hr_tar_pattern_of_extension(hr_bytes extension)
{
    return pattern_of("*.", extension);
}

hr_tar_pattern hr_tar_pattern_of_kind(const char *name)
{
    hr_bytes base = last_part(hr_text_bytes(name));
    const char *dot = strrchr((const char *)base.data, '.');
    if (!dot || hr_tar_is_documentation(name)) return pattern_of("", base);
    return hr_tar_pattern_of_extension(hr_text_bytes(dot + 1));
}

bool hr_tar_write_ignore(const hr_tar *self, hr_strings more, hr_buf *text)
{
    size_t given = self->ignore.count, count = given + more.count;
    bool ok = hr_buf_printf(text, "tar(ignore=%s", count > 1 ? "[" : "");
    for (size_t i = 0; ok && i < count; i++) {
        ok = hr_buf_printf(text, "%s\"", i ? ", " : "");
        for (const char *at = i < given ? self->ignore.items[i] : more.items[i - given]; ok && *at;
             at++)
            ok = hr_buf_printf(text, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
        ok = ok && hr_buf_printf(text, "\"");
    }
    return ok && hr_buf_printf(text, "%s)", count > 1 ? "]" : "");
}

void hr_tar_advise_ignoring(const hr_tar *self, hr_bytes name, hr_error *err)
{
    hr_tar_pattern pattern = hr_tar_pattern_of_path(name);
    const char *item = pattern.text;
    hr_buf text = {0};
    if (hr_tar_write_ignore(self, (hr_strings){&item, 1}, &text))
        hr_error_append(err, "; if it is no sample, give %s", (const char *)text.data);
    hr_buf_free(&text);
}

void hr_tar_note_passed_link(const hr_tar *self, int64_t file, hr_bytes name, bool is_alone)
{
    hr_error advice = {0};
    hr_tar_advise_ignoring(self, name, &advice);
    if (is_alone && self->random_access != HR_TAR_TRUE)
        hr_error_append(&advice, "; if it is a whole sample, give tar(random_access=true)");
    hr_note(self->notes, "%s: symbolic links such as %s are passed over%s",
            self->framed.inputs.items[file].path, hr_quote(name.data, name.size).text,
            advice.message);
}
