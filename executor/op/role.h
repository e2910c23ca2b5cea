/* An op's signature: its inputs or outputs, which Fluid calls slots, as in "X* Bias? Label:index".
 * A name may be followed by these, in this order:
 *   *        a list, which takes as many positions as it has variables
 *   ?        may be absent, and is then NULL; the builder makes all other outputs
 *   =X       an output that may be the same variable as input X; "==X" is so by default
 *   :index   integers come as int64
 *   :rows    sparse rows stay sparse
 *   :host    any type and layout, dense and on the host
 *   :any     exempt from all transforms
 *   :unbound only named for the sake of passes; takes no position
 *   :reader :queue :places :scopes   no tensor, but a variable of that kind
 */
#pragma once

#include <stdbool.h>

typedef enum hr_role_kind {
    HR_ROLE_TENSOR,
    HR_ROLE_INDEX,
    HR_ROLE_ROWS,
    HR_ROLE_HOST,
    HR_ROLE_ANY,
    HR_ROLE_UNBOUND,
    HR_ROLE_READER,
    HR_ROLE_QUEUE,
    HR_ROLE_PLACES,
    HR_ROLE_SCOPES,
    HR_ROLE_UNKNOWN /* a slip in a descriptor, whose op is then refused */
} hr_role_kind;

/* One slot of a descriptor, parsed. */
typedef struct hr_role {
    char name[24];
    char in_place_of[24];
    bool in_place_by_default, optional, list;
    hr_role_kind kind;
    int first, count; /* its positions in an op's `in` or `out` */
} hr_role;

/* Takes the next slot off the front of `*text`, which may be NULL. False at the end. */
bool hr_next_role(const char **text, hr_role *role);
bool hr_find_role(const char *text, const char *name, hr_role *role);

static inline bool hr_role_is_tensor(const hr_role *role)
{
    return role->kind < HR_ROLE_UNBOUND;
}
