/* A reader's seek stores, one for each kind that its steps ask for, and where their files lie. */
#pragma once

#include "core/base/budget.h"
#include "core/base/buf.h"
#include "core/step/binder.h"
#include "io/store/seek_store.h"

#include <headrace/reader.h>

/* What a reader's option says about one kind of index. */
typedef struct hr_seek_choice {
    const hr_seek_kind *kind;
    const char *option; /* its name, for messages */
    const char *value;  /* a file, "none", or NULL for the files that belong to the source */
} hr_seek_choice;

/* What it points to must last while steps bind. */
typedef struct hr_seek_request {
    const hr_reader_options *options; /* for the sources */
    hr_seek_choice choice;
    const hr_filesystem *filesystem;
    hr_budget *budget;
    hr_buf *notes; /* gets a line for each stored file that cannot be used */
} hr_seek_request;

typedef struct hr_seek_stores {
    hr_seek_provider provider; /* for the binder; first, so that its callback finds the rest */
    hr_seek_request request;
    hr_buf made;          /* the kinds so far, with their stores */
    _Atomic int64_t room; /* for all of them together */
} hr_seek_stores;

/* Opens nothing and takes no memory until a step asks. */
void hr_seek_stores_init(hr_seek_stores *stores, const hr_seek_request *request);
/* Accepts a zeroed one. */
void hr_seek_stores_free(hr_seek_stores *stores);

/* The file in the user's cache folder in which that source's readers find indexes of a kind. */
hr_status hr_seek_cache_path(const hr_reader_options *options, const hr_seek_choice *choice,
                             hr_arena *arena, const char **path, hr_error *err);
