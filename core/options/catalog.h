/* Building the catalog from option tables. */
#pragma once

#include "core/options/options.h"

#include <headrace/catalog.h>

/* NULL when out of memory. */
hr_catalog *hr_catalog_create(void);
/* A copy that lasts as long as the catalog. NULL when out of memory. */
const char *hr_catalog_keep(hr_catalog *catalog, const char *text);
/* The strings and the table, which may be NULL, must outlive the catalog. */
hr_status hr_catalog_add(hr_catalog *catalog, const char *kind, const char *name, const char *help,
                         const hr_option *options, hr_error *err);
