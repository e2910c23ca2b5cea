/* A field of bytes that is read from the files which another field names. A step declares one
 * through its descriptor's `file_field`, and a source through HR_PATH_SLOT. The pipeline then
 * fetches those files ahead, and a cache checks them. */
#pragma once

#include "core/base/string_table.h"
#include "core/source/source.h"
#include "io/manifest/mapped_files.h"
#include "io/manifest/named_path.h"

/* An attribute of a source's field of bytes, whose number is the slot of a field of paths. Where
 * the bytes are empty, those of that file take their place. If it has a text, the paths are there
 * for this alone, and leave the sample. */
#define HR_PATH_SLOT "path_slot"

/* Where the relative paths of a source's rows start. Each folder ends with a slash, or is empty. */
typedef struct hr_manifest_folders {
    hr_source *source;
    hr_strings by_file; /* only one, if all files have the same */
} hr_manifest_folders;

/* Its owner sets the slots and the rules, and then calls hr_file_field_open(). */
typedef struct hr_file_field {
    int paths, bytes;
    /* The paths of the files that were read. A source's field has a slot of its own for them, which
     * is empty where the row had the bytes. In a step's this is `paths`. */
    int named;
    hr_path_rules rules;
    const hr_settings *settings;

    /* Set by the pipeline, while the chain is compiled. */
    hr_manifest_folders folders;
    int step;          /* its number in the chain, or -1 for a source's */
    bool is_unneeded;  /* nothing takes a source's bytes, so no file is read */
    bool keeps_stamps; /* for hr_file_field_stamp_as_read() */
    bool maps;         /* buffer_type=mmap */
    struct hr_file_field *next;

    hr_mapped_files mapped;

    pthread_mutex_t lock; /* of all that follows */
    hr_arena arena;
    hr_string_table secret_urls;
    hr_buf secret_names;     /* of const char *, by the numbers of those */
    hr_string_table missing; /* objects, which are asked for only once */
} hr_file_field;

void hr_file_field_open(hr_file_field *field, const hr_settings *settings);
/* Accepts a zeroed one. */
void hr_file_field_close(hr_file_field *field);
/* While a step is bound: that of the earlier step which reads files into `slot`, or NULL. */
const hr_file_field *hr_bind_file_field(const hr_binder *binder, int slot);

/* The rest may run on many threads at once. */

/* For a source's field, once its record is read: sets `named`, which the others need. */
void hr_file_field_name(const hr_file_field *field, hr_sample *sample);
/* Sets `bytes`. A file that is missing or too large is HR_EDATA. */
hr_status hr_file_field_read(hr_file_field *field, hr_sample *sample, hr_error *err);
/* For a later step that needs little of a file of `size` bytes. Advises mapping, if that helps. */
void hr_file_field_note_part(const hr_file_field *field, size_t size);
/* Whether one of the sample's files is at a URL that may be read. */
bool hr_file_field_is_remote(hr_file_field *field, const hr_sample *sample);
/* Puts the path before the message, if the sample has just one. */
void hr_file_field_blame(hr_file_field *field, const hr_sample *sample, hr_error *err);

/* A hash that changes with the sample's files: of how they are now, and of how they were just
 * before they were read. */
uint64_t hr_file_field_stamp(hr_file_field *field, const hr_sample *sample);
uint64_t hr_file_field_stamp_as_read(const hr_file_field *field, const hr_sample *sample);
