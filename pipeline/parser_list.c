#include "pipeline/lists.h"

/* One line per parser, in the order of `headrace list`. */
/* clang-format off */
#define PARSERS(X) \
    /* images */ \
    /* tensors */ \
    /* text */ \
    /* plugins */ \
    /* end */
/* clang-format on */

#define DECLARE(name) extern const hr_parser hr_parser_##name;
#define ADDRESS(name) &hr_parser_##name,
PARSERS(DECLARE)

const hr_parser *const hr_parsers[] = {PARSERS(ADDRESS) NULL};
