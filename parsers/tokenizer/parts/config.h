/* What all components of a tokenizer.json share: how they are loaded, and reading their JSON. */
#pragma once

#include "core/base/arena.h"
#include "core/step/parser.h"
#include "io/text/json_tape.h"

/* Given to each load(). The JSON is valid UTF-8, and is gone after loading: copy what must last. */
typedef struct hr_tokenizer_loading {
    hr_arena *arena;             /* lasts as long as the tokenizer */
    const hr_settings *settings; /* for `cpu`, `fuse` and `budget` */
} hr_tokenizer_loading;

/* The part that the descriptors of normalizers, pre-tokenizers and models have in common. Messages
 * give the cause alone: the loader adds the file and the type. What we cannot follow exactly is
 * HR_EINVAL. */
typedef struct hr_tokenizer_component {
    const char *type;  /* as in the file */
    size_t state_size; /* zeroed, filled by load(), and then shared by all threads */
    size_t local_size; /* each seat's own, zeroed at first */
    /* All three are optional, and as in hr_parser. The first is called also after load() failed. */
    void (*free_state)(void *state);
    void (*free_local)(const void *state, void *local);
    void (*visit_buffers)(void *local, void (*visit)(hr_buf *buffer));
} hr_tokenizer_component;

/* Runs over an array's elements, or over an object's keys, each of whose value is at `item + 1`. */
#define HR_CONFIG_EACH(item, parent)                                                   \
    for (const hr_json_token *item = (parent) + 1; item < (parent) + (parent)->extent; \
         item += (parent)->kind == HR_JSON_OBJECT ? 1 + item[1].extent : item->extent)

/* NULL if `object` is NULL or no object, or if the member is absent or null. */
const hr_json_token *hr_config_member(const hr_json_token *object, const char *key);
/* Whether that member is this string. */
bool hr_config_is(const hr_json_token *object, const char *key, const char *text);
/* Of an array's elements, or an object's members. */
size_t hr_config_count(const hr_json_token *parent);

/* These leave `*value` as it is where the member is absent or null, so set the default first. A
 * member of another kind is HR_EINVAL. */
hr_status hr_config_bool(const hr_json_token *object, const char *key, bool *value, hr_error *err);
hr_status hr_config_int(const hr_json_token *object, const char *key, int64_t min, int64_t max,
                        int64_t *value, hr_error *err);
/* The index in `choices`, which are written as "Left|Right". */
hr_status hr_config_choice(const hr_json_token *object, const char *key, const char *choices,
                           int *value, hr_error *err);
/* A copy in `arena`, followed by a NUL. With a NULL arena it points into the JSON. */
hr_status hr_config_text(const hr_json_token *object, const char *key, hr_arena *arena,
                         hr_bytes *value, hr_error *err);

/* A member that must be there, and of that kind. */
hr_status hr_config_require(const hr_json_token *object, const char *key, hr_json_kind kind,
                            const hr_json_token **member, hr_error *err);

/* Fails with a message that names the component's type as one that we lack. */
hr_status hr_config_refuse_type(const hr_json_token *component, hr_error *err);

/* Returns `status`. If that is a failure, its message now starts with `name`. */
static inline hr_status hr_config_within(const char *name, hr_status status, hr_error *err)
{
    if (status) hr_error_prefix(err, "%s", name);
    return status;
}
