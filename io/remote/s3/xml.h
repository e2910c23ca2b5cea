/* As much of XML as S3's replies have: elements by name, and their text. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"

/* Finds the content of the next element of that name, and moves `*rest` past it. */
bool hr_xml_find(hr_bytes *rest, const char *name, hr_bytes *content);
/* Replaces what `into` holds by the content's text and a NUL. False when out of memory. */
bool hr_xml_text(hr_bytes content, bool url_encoded, hr_buf *into);
