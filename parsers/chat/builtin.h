/* The templates that have names. */
#pragma once

#include "parsers/chat/template.h"

#define HR_BUILTIN_TEMPLATES "chatml, llama3, gemma and mistral"

typedef struct hr_builtin_template {
    const char *names;  /* its own first, as in "a|b" */
    const char *marker; /* a text that tells it from the others */
    hr_chat_template template;
    /* Those of the Jinja templates that it equals (jinja.h), up to their generation prompt. */
    const char *outlines[3];
    const char *generation_prompt;
} hr_builtin_template;

/* The last has no names. */
extern const hr_builtin_template hr_builtin_templates[];
