/* What the files of the tar reader share. It reads samples whose members are neighbours as records
 * of a framed source, or else lists all members first, for random access. */
#pragma once

#include "core/threads/lock.h"
#include "readers/framed/framed.h"
#include "readers/tar/listing.h"

#define HR_TAR_MOST_FIELDS 32

/* The choices of an option that is guessed unless it is given. */
enum { HR_TAR_AUTO, HR_TAR_TRUE, HR_TAR_FALSE };

typedef struct hr_tar {
    hr_framed framed;
    hr_strings wanted; /* by field: its extensions, as "jpg;png" */
    hr_strings optional, ignore;
    int labels, random_access;
    bool stated;       /* the fields, by the user, so that other members are no surprise */
    bool whole_files;  /* each member is a sample, and the field `data` */
    uint64_t required; /* a bit for each field that is not optional */
    hr_field fields[HR_TAR_MOST_FIELDS + 1];
    hr_notes *notes;
    hr_tar_listing *listings; /* by file */
    hr_lock lock;             /* for making one while the source is read */
    hr_buf samples, members;  /* with random access */
} hr_tar;

/* ---- ignore.c ---- */

/* A pattern that starts with a slash matches from the archive's top, and others at any depth. */
bool hr_tar_matches(hr_strings patterns, hr_bytes name);

static inline bool hr_tar_ignores(const hr_tar *tar, hr_bytes name)
{
    return tar->ignore.count && hr_tar_matches(tar->ignore, name);
}

/* A pattern for `ignore`, fit to stand in double quotes. */
typedef struct hr_tar_pattern {
    char text[512];
} hr_tar_pattern;
/* For one member alone, for all with its last part, and for all with an extension. */
hr_tar_pattern hr_tar_pattern_of_path(hr_bytes name);
hr_tar_pattern hr_tar_pattern_of_name(hr_bytes name);
hr_tar_pattern hr_tar_pattern_of_extension(hr_bytes extension);
/* By its extension, unless it has none or is documentation. */
hr_tar_pattern hr_tar_pattern_of_kind(const char *name);

/* Appends "tar(ignore=...)" with the patterns in force and `more`, since advice replaces them. */
bool hr_tar_write_ignore(const hr_tar *tar, hr_strings more, hr_buf *text);
/* Appends how to leave out this member and no other. */
void hr_tar_advise_ignoring(const hr_tar *tar, hr_bytes name, hr_error *err);
/* Notes a symbolic link that is not read: a lone one, or one that no field takes. */
void hr_tar_note_passed_link(const hr_tar *tar, int64_t file, hr_bytes name, bool is_alone);

/* ---- members.c: from members to the fields of a sample ---- */

/* Whether a member is part of a sample. Where corrections are withheld, it makes it plain. */
static inline bool hr_tar_takes(const hr_tar *tar, hr_tar_member *member)
{
    if (member->key.size && member->kind != HR_TAR_FILE &&
        hr_corrections_withheld(tar->framed.source.corrections))
        hr_tar_make_plain(member);
    return member->key.size && !hr_tar_ignores(tar, member->name);
}

/* The index of the item, such as "jpg;png", that takes the extension, or -1. */
int hr_tar_field_of(hr_strings fields, hr_bytes extension);
/* Whether a field takes such a member, as it is or inflated. */
bool hr_tar_wants(const hr_tar *tar, hr_bytes extension);
/* Makes a field of it, unless one takes it. */
hr_status hr_tar_add_field(hr_tar *tar, hr_bytes extension, hr_error *err);
/* Sets the source's fields to those wanted or optional. */
hr_status hr_tar_declare_fields(hr_tar *tar, hr_error *err);
/* For the source's set_attributes(). */
hr_status hr_tar_set_attributes(const hr_source *source, hr_binder *binder, int slot,
                                hr_error *err);

/* A sample that is being given its members. */
typedef struct hr_tar_sample {
    hr_tar *tar;
    int64_t file;
    hr_sample *sample;
    int slot;
    uint64_t seen;  /* a bit for each field */
    hr_bytes alone; /* the name of its member if it has only one, for advice */
} hr_tar_sample;

/* The member lies at `offset` of its file, and whole at `start`. */
hr_status hr_tar_put_member(hr_tar_sample *into, const hr_tar_member *member, const uint8_t *start,
                            int64_t offset, hr_error *err);
hr_status hr_tar_put_entry(hr_tar_sample *into, const hr_tar_entry *entry, hr_error *err);
/* Sees to the fields that got no member. */
hr_status hr_tar_finish_sample(hr_tar_sample *into, hr_error *err);

/* ---- survey.c ---- */

/* Guesses the options that the first members call for, with a note for each. */
hr_status hr_tar_survey(hr_framed *source, const hr_source_request *request, hr_error *err);
/* The part of a member's name that shows it to be a file manager's litter, or nothing. */
hr_bytes hr_tar_litter_in(const char *name);
/* Whether it is a README or the like. */
bool hr_tar_is_documentation(const char *name);

/* ---- random_access.c ---- */

/* Makes an open source addressable, and sets its fields. */
hr_status hr_tar_open_random_access(hr_tar *tar, const hr_source_request *request, hr_error *err);
void hr_tar_close(hr_source *source);
