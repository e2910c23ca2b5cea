/* Kinds of media and of other content, and how they are told. A decoder declares its own kinds, and
 * unread.c has those that nothing decodes. A table of kinds ends with {0}. */
#pragma once

#include "core/base/bytes.h"

typedef struct hr_magic {
    size_t offset;
    const char *bytes;
    size_t size;
} hr_magic;

/* `text` is a string literal, which may hold NULs. */
#define HR_MAGIC(offset, text)           \
    {                                    \
        (offset), text, sizeof(text) - 1 \
    }

typedef struct hr_media_kind {
    const char *name;   /* such as "PNG" */
    const char *medium; /* such as "images"; NULL unless a file of this kind is one sample */
    /* "jpg|jpeg", in lower case. Folders and lists take files with such names for samples. */
    const char *extensions;
    hr_magic magic[2]; /* all that are given must be there */
    /* For a kind without magic bytes, a guess from a file's first bytes, or from a whole record. */
    bool (*starts_file)(hr_bytes head);
    bool (*fills_record)(hr_bytes record);
    /* Optional: a number that a whole file states, such as "duration". False if it states none. */
    bool (*property)(hr_bytes file, const char *name, double *value);
    /* A reader takes the parts of such a file for records, so it is a sample only in a class folder
     * or in a container. */
    bool has_reader;
    /* Other data may start with its magic bytes. So only its extension makes a file a sample, and
     * only a record that is no text is taken for it. */
    bool has_weak_magic;
    /* The first release took such files for any others, which decides what it read of a folder, a
     * list or a tar. So its name or magic bytes make a file a sample only for a chain that decodes
     * its medium, which no chain of that release did. */
    bool needs_asking;
    /* For a file that no reader takes: what to say after its path. */
    const char *advice;
    /* The step that declares it. The table of all kinds fills this in. */
    const char *decoder;
} hr_media_kind;

/* False for a kind that has none. */
bool hr_media_has_magic(const hr_media_kind *kind, hr_bytes head);
/* The table's first kind whose magic bytes are there, or NULL. */
const hr_media_kind *hr_media_by_magic(const hr_media_kind *table, hr_bytes head);
/* The kind of a whole record, or NULL. Of the kinds that no step decodes, only media count, and
 * only in a record that is no text, since some of their magic bytes are short words. */
const hr_media_kind *hr_media_of_record(const hr_media_kind *table, hr_bytes record);
/* Whether some kind has this extension, given in lower case. */
bool hr_media_has_extension(const hr_media_kind *table, const char *extension);
