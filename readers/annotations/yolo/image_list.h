/* A file such as train.txt, with the path of an image on each line. */
#pragma once

#include "core/source/source.h"

/* If all of the request's files are such lists, puts their images in their place. */
hr_status hr_yolo_expand_lists(hr_source *source, hr_source_request *request, hr_error *err);
