#include "pipeline/options/supplied.h"

#include "pipeline/builtin/lists.h"

hr_supplied hr_supplied_find(const hr_reader_options *options)
{
    for (const hr_format *const *format = hr_formats; *format; format++) {
        const hr_supply *supply = (*format)->supply;
        if (!supply || options->struct_size <= supply->offset) continue;
        const void *given;
        memcpy(&given, (const char *)options + supply->offset, sizeof given);
        if (given) return (hr_supplied){*format, given};
    }
    return (hr_supplied){0};
}

hr_release hr_supplied_release(hr_supplied supplied)
{
    return supplied.format ? supplied.format->supply->release(supplied.given) : (hr_release){0};
}
