/* A note for a folder of images whose objects lie beside it, where only `yolo` would read them. */
#pragma once

#include "core/source/source.h"

/* Looks for the label file of the request's first path, if that is local. */
hr_status hr_note_unread_boxes(const hr_source_request *request, hr_error *err);
