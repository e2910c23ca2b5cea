/* What is built in. Each list ends with NULL. */
#pragma once

#include "core/catalog.h"
#include "core/source.h"
#include "readers/container.h"

extern const hr_parser *const hr_parsers[];
extern const hr_format *const hr_formats[];
extern const hr_format hr_format_arrow;
extern const hr_container *const hr_containers[];

hr_status hr_catalog_add_writers(hr_catalog *catalog, hr_error *err);
hr_status hr_catalog_add_pipeline(hr_catalog *catalog, hr_error *err);
