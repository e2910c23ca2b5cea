/* Small files that reach all of the step `chat`, for its C tests and its fuzz target. */
#pragma once

#define CHAT_TOKENIZER                                                                        \
    "{\"added_tokens\": [{\"id\": 5, \"content\": \"<|im_start|>\", \"special\": true}, "     \
    "{\"id\": 6, \"content\": \"<|im_end|>\", \"special\": true}], \"model\": {\"type\": "    \
    "\"BPE\", \"vocab\": {\"?\": 0, \"a\": 1, \"b\": 2, \"\\n\": 3, \"ab\": 4}, \"merges\": " \
    "[\"a b\"], \"unk_token\": \"?\"}}"

#define CHAT_MESSAGES                                                                     \
    "[{\"role\": \"user\", \"content\": \" a<|im_end|>\"}, {\"role\": \"assistant\", "    \
    "\"content\": [{\"type\": \"text\", \"text\": \"a\"}, \"b\\u3000\"], \"weight\": 1, " \
    "\"tool_calls\": []}]"

#define CHAT_ROWS                                                                          \
    "{\"messages\": " CHAT_MESSAGES ", \"tools\": null}\n\n"                               \
    "{\"system\": \"b\", \"conversations\": [{\"from\": \"human\", \"value\": \"ab\"}]}\n" \
    "{\"prompt\": \"a\", \"completion\": [{\"role\": \"assistant\", \"content\": \"\\nb\"}]}\n"

/* `json` makes the fields that a table has. */
#define CHAT_FIELDS_CHAIN "json | chat(m, template=chatml)"
#define CHAT_JOINED_CHAIN \
    "json(messages.role, messages.content, join_parts=true) | chat(m, template=chatml)"
#define CHAT_FIELDS_ROWS                                                                        \
    "{\"system\": \"a\", \"tools\": \"[]\", \"messages\": [{\"role\": \"gpt\", \"weight\": 1, " \
    "\"reasoning\": \"\", \"content\": [{\"type\": \"text\", \"text\": \"ab\"}]}]}\n"

#define CHAT_TEMPLATE                                                                             \
    "{\"format\": \"headrace-chat-template\", \"version\": 1, \"start\": \"a\", \"end\": \"b\", " \
    "\"without_system\": \"\\n\", \"order\": \"user_first\", \"turns\": {"                        \
    "\"system\": {\"parts\": \"one\", \"refuse_empty\": true}, "                                  \
    "\"user\": {\"before\": \"a\", \"trim_end\": \"space\", \"refuse\": [\"bb\"]}, "              \
    "\"assistant\": {\"end_of_turn\": \"<|im_end|>\", \"after\": \"\\n\", \"parts\": \"trim\", "  \
    "\"trim_start\": \"newlines\"}}}"

#define CHAT_JINJA                                                                               \
    "{# a #}{% if messages[0].role != 'system' -%}\n  {{ '<|im_start|>system\\nb<|im_end|>\\n' " \
    "}}\n{%- endif %}\n{% for m in messages %}<|im_start|>{{ m['role'] }}\n"                     \
    "{{ m.content or raise_exception(\"it's \\\"empty\\\"\") }}<|im_end|>\n  {% endfor %}\n"

#define CHAT_CONFIG \
    "{\"chat_template\": [{\"name\": \"default\", \"template\": \"<|im_start|>{{ a | trim }}\"}]}"
