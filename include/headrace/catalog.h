/* What this build of the library offers, as data: for help texts and reference pages. */
#ifndef HEADRACE_CATALOG_H
#define HEADRACE_CATALOG_H

#include <headrace/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/** It only ever grows at its end. */
typedef struct hr_catalog_option {
    const char *name;
    const char *type;          /**< such as "bool", "int", "list of string" or "keep|drop|pad" */
    const char *default_value; /**< as it would be written; NULL if there is none */
    const char *help;
    int required;
    int positional; /**< may be given without its name */
    /** What other tools call it, as in "a|b", or NULL. These are for advice, and are not accepted.
     */
    const char *other_names;
} hr_catalog_option;

/** It only ever grows at its end. */
typedef struct hr_catalog_entry {
    /** "reader", "parser", "writer" or "op"; or "options" for the one entry that holds what
     *  hr_options_set() takes. */
    const char *kind;
    const char *name;
    const char *help;
    const hr_catalog_option *const *options; /**< ends with NULL */
} hr_catalog_entry;

typedef struct hr_catalog hr_catalog;

/** NULL on failure. */
HR_API hr_catalog *hr_catalog_open(hr_error *err);
/** NULL past the last entry. Valid until the catalog is closed. */
HR_API const hr_catalog_entry *hr_catalog_entry_at(const hr_catalog *catalog, size_t index);
HR_API void hr_catalog_close(hr_catalog *catalog);

/** A kind of content. It only ever grows at its end. */
typedef struct hr_media_info {
    const char *name;    /**< such as "PNG" */
    const char *medium;  /**< such as "images"; NULL if it is not a file that is one sample */
    const char *decoder; /**< the parser that reads it; NULL if there is none */
} hr_media_info;

/** What the bytes of a whole record or file are, if a built-in parser decodes them, or they are a
 *  known medium or a Python pickle. Otherwise NULL. Later versions know more kinds. The result
 * lasts as long as the library. Any thread may call it. */
HR_API const hr_media_info *hr_media_identify(const void *data, size_t size);

#ifdef __cplusplus
}
#endif
#endif
