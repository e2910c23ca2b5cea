/* What is built in. Each list ends with NULL. */
#pragma once

#include "core/options/catalog.h"
#include "core/source/source.h"
#include "readers/common/writer.h"

extern const hr_parser *const hr_parsers[];
extern const hr_format *const hr_formats[];
/* The first is written where no format is given. */
extern const hr_writer_format *const hr_writer_formats[];

hr_status hr_catalog_add_writers(hr_catalog *catalog, hr_error *err);
hr_status hr_catalog_add_pipeline(hr_catalog *catalog, hr_error *err);
