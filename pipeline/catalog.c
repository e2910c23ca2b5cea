#include "core/options/catalog.h"

#include "pipeline/builtin/lists.h"
#include "pipeline/options/reader_options.h"

hr_status hr_catalog_add_pipeline(hr_catalog *catalog, hr_error *err)
{
    hr_status rc = hr_catalog_add(catalog, "options", "options", "The options of a reader",
                                  hr_reader_option_table, err);
    for (const hr_format *const *each = hr_formats; !rc && *each; each++)
        rc = hr_catalog_add(catalog, "reader", (*each)->name, (*each)->help, (*each)->options, err);
    for (const hr_parser *const *each = hr_parsers; !rc && *each; each++)
        rc = hr_catalog_add(catalog, "parser", (*each)->name, (*each)->help, (*each)->options, err);
    return rc ? rc : hr_catalog_add_writers(catalog, err);
}
