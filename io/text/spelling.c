#include "io/text/spelling.h"

#include "core/base/alloc.h"
#include "core/base/span.h"
#include "io/text/utf8.h"

#include <stdlib.h>
#include <utf8proc.h>

typedef struct spelling {
    const char *given;
    char *folded; /* with one form of each character; NULL if the name is ASCII, or not UTF-8 */
} spelling;

static const char *text_of(const spelling *name)
{
    return name->folded ? name->folded : name->given;
}

static int by_text(const void *first, const void *second)
{
    return strcmp(text_of(first), text_of(second));
}

static int by_letters(const void *first, const void *second)
{
    for (const char *a = text_of(first), *b = text_of(second);; a++, b++) {
        a += strspn(a, " _.,");
        b += strspn(b, " _.,");
        int order = hr_lower((uint8_t)*a) - hr_lower((uint8_t)*b);
        if (order || !*a) return order;
    }
}

static char *fold(const char *name, hr_likeness likeness)
{
    hr_bytes text = hr_text_bytes(name);
    if (hr_ascii_size(text) == text.size) return NULL;
    return (char *)(likeness == HR_SAME_TEXT ? utf8proc_NFC : utf8proc_NFKC_Casefold)(text.data);
}

bool hr_find_alike(hr_strings names, hr_likeness likeness, const char *pair[2])
{
    pair[0] = pair[1] = NULL;
    if (names.count < 2) return true;
    spelling *all = hr_calloc(names.count, sizeof *all);
    if (!all) return false;
    bool may_match = likeness == HR_SAME_LETTERS;
    for (size_t i = 0; i < names.count; i++) {
        all[i] = (spelling){names.items[i], fold(names.items[i], likeness)};
        may_match |= all[i].folded && strcmp(all[i].folded, all[i].given) != 0;
    }
    int (*compare)(const void *, const void *) = likeness == HR_SAME_TEXT ? by_text : by_letters;
    if (may_match) qsort(all, names.count, sizeof *all, compare);
    for (size_t i = 1; may_match && i < names.count && !pair[0]; i++) {
        if (compare(&all[i - 1], &all[i]) || strcmp(all[i - 1].given, all[i].given) == 0) continue;
        pair[0] = all[i - 1].given;
        pair[1] = all[i].given;
    }
    for (size_t i = 0; i < names.count; i++) free(all[i].folded);
    hr_free(all);
    return true;
}
