#include "parsers/tokenizer/unicode/unicode.h"

#include "io/text/utf8.h"

#include <pthread.h>

static hr_unicode tables;

static void unpack(void)
{
    const hr_unicode_run *category = hr_category_runs, *traits = hr_trait_runs;
    /* Both lists go on beyond the direct codes, so a next run is always there. */
    for (uint32_t code = 0; code < HR_DIRECT_CODES; code++) {
        if (code == category[1].first) category++;
        if (code == traits[1].first) traits++;
        tables.categories[code] = (uint8_t)category->value;
        tables.traits[code] = (uint16_t)traits->value;
    }
}

const hr_unicode *hr_unicode_tables(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, unpack);
    return &tables;
}

uint32_t hr_unicode_search(const hr_unicode_run *runs, size_t count, uint32_t code)
{
    for (; count > 1; count -= count / 2)
        if (runs[count / 2].first <= code) runs += count / 2;
    return (uint32_t)runs->value;
}

uint8_t *hr_put_lowercase(uint8_t *to, uint32_t code)
{
    to = hr_utf8_put(to, code + hr_unicode_search(hr_lowercase_runs, hr_lowercase_run_count, code));
    /* The dotted I alone becomes two characters. */
    return code == 0x130 ? hr_utf8_put(to, 0x307) : to;
}
