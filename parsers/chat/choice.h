/* From the option `template`, and from what lies beside the tokenizer, to a template. */
#pragma once

#include "core/step/parser.h"
#include "parsers/chat/template.h"
#include "parsers/tokenizer/tokenizer.h"

typedef struct hr_template_choice {
    hr_chat_template template;
    /* The model's own template, in this file, has a default system prompt that the chosen one
     * lacks. Otherwise NULL. */
    const char *other_default;
} hr_template_choice;

/* `given` is a name, a path, JSON or NULL. `tokenizer_path` is NULL if it came from no file. */
hr_status hr_template_choose(hr_template_choice *choice, const char *given,
                             const hr_tokenizer *tokenizer, const char *tokenizer_path,
                             hr_binder *binder, hr_error *err);
