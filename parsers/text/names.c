#include "parsers/text/names.h"

#include "core/base/alloc.h"
#include "core/base/suggest.h"
#include "io/text/spelling.h"

#include <stdio.h>
#include <xxhash.h>

/* Each bad record makes a suggestion, so its cost must not grow with the table. */
#define MOST_SUGGESTED 10000

uint64_t hr_hash_text(hr_bytes text)
{
    return XXH3_64bits(text.data, text.size);
}

bool hr_names_append(hr_string_table *table, hr_arena *arena, hr_strings names)
{
    for (size_t i = 0; i < names.count; i++)
        if (!hr_string_table_append(table, arena, hr_text_bytes(names.items[i]))) return false;
    return true;
}

hr_status hr_names_note_forms(const hr_string_table *classes, const char *field, hr_notes *notes,
                              hr_error *err)
{
    if (classes->count < 2) return HR_OK;
    const char **names = hr_calloc(classes->count, sizeof *names), *pair[2];
    if (!names) return hr_no_memory(err);
    for (size_t i = 0; i < classes->count; i++) names[i] = hr_string_table_text(classes, i);
    bool searched = hr_find_alike((hr_strings){names, classes->count}, HR_SAME_TEXT, pair);
    hr_free(names);
    if (!searched) return hr_no_memory(err);
    if (pair[0])
        hr_note(notes,
                "%s and %s are two classes of '%s', though they differ only in Unicode "
                "normalisation; write the data and any list of classes in one form, such as NFC",
                hr_quote(pair[0], strlen(pair[0])).text, hr_quote(pair[1], strlen(pair[1])).text,
                field);
    return HR_OK;
}

static void suggest_nearest(const hr_string_table *table, hr_bytes given, hr_error *err)
{
    char text[64];
    (void)snprintf(text, sizeof text, "%.*s", (int)HR_MIN(given.size, sizeof text), given.data);
    hr_suggestion suggestion = {.given = text};
    for (size_t i = 0; i < HR_MIN(table->count, MOST_SUGGESTED); i++)
        hr_suggest(&suggestion, hr_string_table_text(table, i));
    hr_error_suggest(err, &suggestion);
}

hr_status hr_names_class(const hr_string_table *classes, hr_bytes name, int64_t *number,
                         hr_error *err)
{
    *number = hr_string_table_find(classes, name);
    if (*number >= 0) return HR_OK;
    hr_error_set(err, HR_EDATA, "%s is not one of the %zu classes",
                 hr_quote(name.data, name.size).text, classes->count);
    suggest_nearest(classes, name, err);
    return HR_EDATA;
}
