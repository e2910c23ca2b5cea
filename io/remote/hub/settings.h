/* Where the Hub, the user's token and the local cache are, as huggingface_hub finds them. */
#pragma once

#include "core/base/error.h"

#include <limits.h>
#include <stddef.h>

typedef struct hr_hub_settings {
    char endpoint[1024];  /* without a slash at its end */
    size_t origin_size;   /* of its scheme, host and port */
    char token[4096];     /* empty if there is none */
    char cache[PATH_MAX]; /* likewise */
    bool offline;
} hr_hub_settings;

/* Reads the environment, and perhaps the token's file. No message holds the token. */
hr_status hr_hub_settings_load(hr_hub_settings *settings, hr_error *err);
