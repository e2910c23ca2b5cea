/* YOLO's trainers take a YAML file, which names several splits. A source is one of them. */
#pragma once

#include "core/source/source.h"

/* Fails, with the sources to give in place of that file. */
hr_status hr_yolo_advise_splits(hr_source *source, const char *yaml, hr_error *err);
