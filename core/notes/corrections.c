#include "core/notes/corrections.h"

/* By bit. */
static const char *const subjects[] = {"thumbnails and system files",
                                       "cover pictures",
                                       "the pairing of files",
                                       "the classes of masks",
                                       "a row that names no file",
                                       "a header",
                                       "quotes",
                                       "a lone carriage return",
                                       "the elements of an array",
                                       "an empty shard",
                                       "links or sparse members",
                                       "the members of samples"};

bool hr_correct(hr_corrections *corrections, uint64_t which)
{
    if (hr_corrections_withheld(corrections)) return false;
    if (corrections && which & ~corrections->made) corrections->made |= which;
    return true;
}

uint64_t hr_corrections_made(const hr_corrections *corrections)
{
    return corrections ? corrections->made : 0;
}

void hr_corrections_advise(uint64_t which, hr_error *err)
{
    const char *before = "the first release read this data differently (";
    for (size_t bit = 0; bit < HR_COUNT(subjects); bit++) {
        if (!(which >> bit & 1)) continue;
        hr_error_append(err, "%s%s", before, subjects[bit]);
        before = ", ";
    }
    hr_error_append(err, "); to continue the stream of a state that it wrote, wrong results "
                         "included, give compat_level=1");
}

void hr_corrections_note_state(hr_corrections *corrections, uint64_t which)
{
    which &= corrections ? corrections->unknown_to_state : 0;
    if (!which) return;
    hr_error text = {0};
    hr_corrections_advise(which, &text);
    hr_note(corrections->notes,
            "the state goes on with corrected data, and may repeat or miss samples: %s",
            text.message);
}
