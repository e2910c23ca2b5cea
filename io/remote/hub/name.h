/* The parts of hf://datasets/OWNER/NAME[@REVISION]/PATH. Only the revision is percent-encoded. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

#include <limits.h>

/* Of a commit or a file's content in hexadecimal, with a NUL: SHA-1 or SHA-256. */
#define HR_HUB_ID_BYTES 65

typedef struct hr_hub_name {
    char repository[196]; /* "OWNER/NAME" */
    char revision[256];
    char path[PATH_MAX]; /* with no empty part, "." or ".."; empty for the top folder */
    size_t prefix_size;  /* of the URL, up to the slash before the path */
} hr_hub_name;

/* `url` has passed hr_url_check(). The message gives the cause alone. */
hr_status hr_hub_name_parse(const char *url, hr_hub_name *name, hr_error *err);

/* Copies an id. False if it is none, and nothing is copied. */
bool hr_hub_id_copy(char id[HR_HUB_ID_BYTES], hr_bytes text);
