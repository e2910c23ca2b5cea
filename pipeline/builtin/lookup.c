#include "pipeline/builtin/lookup.h"

#include "pipeline/builtin/lists.h"

const hr_parser *hr_parser_named(const char *name)
{
    const hr_parser *const *parser = hr_parsers;
    while (*parser && strcmp((*parser)->name, name) != 0) parser++;
    return *parser;
}

const hr_format *hr_format_named(const char *name)
{
    const hr_format *const *format = hr_formats;
    while (*format && strcmp((*format)->name, name) != 0) format++;
    return *format;
}
