#include "core/options/globs.h"

#include "core/base/suggest.h"

#include <fnmatch.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#define GLOB_CHARACTERS "*?["
#define MOST_SUGGESTED 10000

bool hr_may_be_glob(const char *name)
{
    return strpbrk(name, GLOB_CHARACTERS) != NULL;
}

static bool is_match(const char *glob, const char *name)
{
    return fnmatch(glob, name, FNM_NOESCAPE) == 0;
}

/* A slip is most likely in the text before the first wildcard. So this tries the start of each name
 * in its place: as long as that text, and a letter shorter and longer. */
static bool suggest_other_start(const char *glob, hr_strings known, hr_error *err)
{
    size_t typed = strcspn(glob, GLOB_CHARACTERS);
    char texts[2][128], *candidate = texts[0];
    hr_suggestion nearest = {.given = glob};
    for (size_t i = 0; typed && i < HR_MIN(known.count, MOST_SUGGESTED); i++) {
        const size_t sizes[] = {typed, typed + 1, typed - 1};
        for (size_t k = 0; k < HR_COUNT(sizes) && sizes[k]; k++) {
            snprintf(candidate, sizeof texts[0], "%.*s%s", (int)sizes[k], known.items[i],
                     glob + typed);
            if (is_match(candidate, known.items[i])) hr_suggest(&nearest, candidate);
            if (nearest.best == candidate) candidate = texts[candidate == texts[0]];
        }
    }
    return hr_error_suggest(err, &nearest);
}

static hr_status refuse(const char *glob, hr_strings known, const char *noun, hr_error *err)
{
    hr_suggestion nearest = {.given = glob};
    for (size_t i = 0; i < HR_MIN(known.count, MOST_SUGGESTED); i++)
        hr_suggest(&nearest, known.items[i]);
    hr_error_set(err, HR_EINVAL, "there is no %s '%s', and none matches it as a glob", noun, glob);
    if (known.count) hr_error_append(err, "; the %ss are: %s", noun, nearest.listed);
    if (!suggest_other_start(glob, known, err)) hr_error_suggest(err, &nearest);
    return HR_EINVAL;
}

hr_status hr_glob_match(const char *glob, hr_strings known, const char *noun, bool *matches,
                        hr_error *err)
{
    /* What `?` and ranges match depends on the locale. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) return hr_no_memory(err);
    locale_t before = uselocale(plain);
    bool any = false;
    for (size_t i = 0; i < known.count; i++) {
        matches[i] = is_match(glob, known.items[i]);
        any |= matches[i];
    }
    hr_status rc = any ? HR_OK : refuse(glob, known, noun, err);
    uselocale(before);
    freelocale(plain);
    return rc;
}

/* `known.count` if it is not there. */
static size_t place_of(const char *name, hr_strings known)
{
    size_t at = 0;
    while (at < known.count && strcmp(known.items[at], name) != 0) at++;
    return at;
}

static bool is_glob(const char *name, hr_strings known)
{
    return hr_may_be_glob(name) && place_of(name, known) == known.count;
}

hr_status hr_expand_globs(hr_strings *names, hr_strings known, const char *noun, hr_arena *arena,
                          hr_error *err)
{
    size_t globs = 0, count = 0;
    for (size_t i = 0; i < names->count; i++) globs += is_glob(names->items[i], known);
    if (!globs) return HR_OK;
    const char **items = hr_arena_calloc(arena, names->count + known.count, sizeof *items);
    bool *taken = hr_arena_calloc(arena, known.count + 1, sizeof *taken);
    bool *matches = hr_arena_calloc(arena, known.count, sizeof *matches);
    if (!items || !taken || !matches) return hr_no_memory(err);
    for (size_t i = 0; i < names->count; i++) taken[place_of(names->items[i], known)] = true;
    for (size_t i = 0; i < names->count; i++) {
        if (!is_glob(names->items[i], known)) {
            items[count++] = names->items[i];
            continue;
        }
        hr_status rc = hr_glob_match(names->items[i], known, noun, matches, err);
        if (rc) return rc;
        for (size_t k = 0; k < known.count; k++) {
            if (matches[k] && !taken[k]) items[count++] = known.items[k];
            taken[k] |= matches[k];
        }
    }
    *names = (hr_strings){items, count};
    return HR_OK;
}
