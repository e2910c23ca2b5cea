#include "executor/op/role.h"

#include "core/base/error.h"

#include <string.h>

static const char *const kind_names[HR_ROLE_UNKNOWN] = {
    [HR_ROLE_TENSOR] = "tensor", [HR_ROLE_INDEX] = "index", [HR_ROLE_ROWS] = "rows",
    [HR_ROLE_HOST] = "host",     [HR_ROLE_ANY] = "any",     [HR_ROLE_UNBOUND] = "unbound",
    [HR_ROLE_READER] = "reader", [HR_ROLE_QUEUE] = "queue", [HR_ROLE_PLACES] = "places",
    [HR_ROLE_SCOPES] = "scopes",
};

static bool take_mark(const char **at, char mark)
{
    if (**at != mark) return false;
    ++*at;
    return true;
}

/* `word` is zeroed. */
static void take_word(const char **at, char *word, size_t size)
{
    size_t length = strcspn(*at, " ?*=:");
    memcpy(word, *at, HR_MIN(length, size - 1));
    *at += length;
}

static hr_role_kind take_kind(const char **at)
{
    char name[16] = "";
    take_word(at, name, sizeof name);
    hr_role_kind kind = HR_ROLE_TENSOR;
    while (kind < HR_ROLE_UNKNOWN && strcmp(kind_names[kind], name) != 0) kind++;
    return kind;
}

bool hr_next_role(const char **text, hr_role *role)
{
    if (!*text || !**text) return false;
    *role = (hr_role){0};
    take_word(text, role->name, sizeof role->name);
    role->list = take_mark(text, '*');
    role->optional = take_mark(text, '?');
    if (take_mark(text, '=')) {
        role->in_place_by_default = take_mark(text, '=');
        take_word(text, role->in_place_of, sizeof role->in_place_of);
    }
    if (take_mark(text, ':')) role->kind = take_kind(text);
    size_t unread = strcspn(*text, " ");
    if (unread) role->kind = HR_ROLE_UNKNOWN;
    *text += unread;
    take_mark(text, ' ');
    return true;
}

bool hr_find_role(const char *text, const char *name, hr_role *role)
{
    while (hr_next_role(&text, role))
        if (!strcmp(role->name, name)) return true;
    return false;
}
