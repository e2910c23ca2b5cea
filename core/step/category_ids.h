/* A data set's own numbers for its classes, where labels are only their places. */
#pragma once

#include <stdint.h>

/* An attribute of a source's field of labels. Its object is an int64_t for each label, and its
 * number says how many. */
#define HR_CATEGORY_IDS "category ids"
/* Of a class that the data set lacks. */
#define HR_NO_CATEGORY (-1)
