/* For those who pass on all attributes of a field, whatever their names. */
#pragma once

#include "core/step/parser.h"

/* The newest is number 0, and may hide an older one of its name. NULL past the last. */
const hr_attribute *hr_bind_attribute_at(const hr_binder *binder, int slot, int number);

/* Of a field that might have been text. Its text says why it is not, and how to get that. */
#define HR_NOT_TEXT "mixed types"
