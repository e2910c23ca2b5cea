#include "parsers/chat/builtin.h"

/* Frozen: users' ids depend on these texts. */

#define TEXT(literal)                                   \
    {                                                   \
        (const uint8_t *)(literal), sizeof(literal) - 1 \
    }
#define TRIMMED .trim_start = HR_TRIM_SPACE, .trim_end = HR_TRIM_SPACE

#define CHATML_TURN(role)                                         \
    {                                                             \
        .exists = true, .before = TEXT("<|im_start|>" role "\n"), \
        .end_of_turn = TEXT("<|im_end|>"), .after = TEXT("\n")    \
    }
#define LLAMA3_TURN(role)                                                                   \
    {                                                                                       \
        .exists = true, .before = TEXT("<|start_header_id|>" role "<|end_header_id|>\n\n"), \
        .end_of_turn = TEXT("<|eot_id|>"), TRIMMED                                          \
    }
#define GEMMA_TURN(opening)                                                            \
    {                                                                                  \
        .exists = true, .before = TEXT(opening), .end_of_turn = TEXT("<end_of_turn>"), \
        .after = TEXT("\n"), TRIMMED, .parts = HR_PARTS_TRIM                           \
    }
#define MISTRAL_TURN(opening, closing)                                        \
    {                                                                         \
        .exists = true, .before = TEXT(opening), .end_of_turn = TEXT(closing) \
    }

const hr_builtin_template hr_builtin_templates[] = {
    {
        .names = "chatml",
        .marker = "<|im_start|>",
        .template.turns =
            {
                [HR_TURN_SYSTEM] = CHATML_TURN("system"),
                [HR_TURN_LATER_SYSTEM] = CHATML_TURN("system"),
                [HR_TURN_USER] = CHATML_TURN("user"),
                [HR_TURN_USER_AFTER_SYSTEM] = CHATML_TURN("user"),
                [HR_TURN_ASSISTANT] = CHATML_TURN("assistant"),
                [HR_TURN_LAST_ASSISTANT] = CHATML_TURN("assistant"),
            },
        .outlines = {"<|im_start|>\n<|im_end|>\n"},
        .generation_prompt = "<|im_start|>assistant\n",
    },
    {
        .names = "llama3|llama-3",
        .marker = "<|start_header_id|>",
        .template.start = TEXT("<|begin_of_text|>"),
        .template.turns =
            {
                [HR_TURN_SYSTEM] = LLAMA3_TURN("system"),
                [HR_TURN_LATER_SYSTEM] = LLAMA3_TURN("system"),
                [HR_TURN_USER] = LLAMA3_TURN("user"),
                [HR_TURN_USER_AFTER_SYSTEM] = LLAMA3_TURN("user"),
                [HR_TURN_ASSISTANT] = LLAMA3_TURN("assistant"),
                [HR_TURN_LAST_ASSISTANT] = LLAMA3_TURN("assistant"),
            },
        .outlines = {"<|start_header_id|><|end_header_id|>\n\n{trim}<|eot_id|>{bos_token}",
                     "{bos_token}<|start_header_id|><|end_header_id|>\n\n{trim}<|eot_id|>"},
        .generation_prompt = "<|start_header_id|>assistant<|end_header_id|>\n\n",
    },
    {
        /* Gemma 3's. Earlier ones differ only in refusing a system message. */
        .names = "gemma",
        .marker = "<start_of_turn>",
        .template.start = TEXT("<bos>"),
        .template.order = HR_ORDER_ALTERNATE,
        .template.turns =
            {
                [HR_TURN_SYSTEM] = {.exists = true,
                                    .before = TEXT("<start_of_turn>user\n"),
                                    .after = TEXT("\n\n"),
                                    .parts = HR_PARTS_ONE},
                [HR_TURN_USER] = GEMMA_TURN("<start_of_turn>user\n"),
                [HR_TURN_USER_AFTER_SYSTEM] = GEMMA_TURN(""),
                [HR_TURN_ASSISTANT] = GEMMA_TURN("<start_of_turn>model\n"),
                [HR_TURN_LAST_ASSISTANT] = GEMMA_TURN("<start_of_turn>model\n"),
            },
        .outlines = {"{bos_token}<start_of_turn>\n{trim}<end_of_turn>\n",
                     "{bos_token}\n\n\n\n<start_of_turn>\n{trim}<start_of_image>{trim}"
                     "<end_of_turn>\n"},
        .generation_prompt = "<start_of_turn>model\n",
    },
    {
        /* That of Mistral 7B Instruct v0.1 and v0.2, and of Mixtral 8x7B. */
        .names = "mistral",
        .marker = "[INST]",
        .template.start = TEXT("<s>"),
        .template.order = HR_ORDER_ALTERNATE,
        .template.turns =
            {
                [HR_TURN_SYSTEM] = MISTRAL_TURN(" [INST] ", "\n\n"),
                [HR_TURN_USER] = MISTRAL_TURN(" [INST] ", " [/INST]"),
                [HR_TURN_USER_AFTER_SYSTEM] = MISTRAL_TURN("", " [/INST]"),
                [HR_TURN_ASSISTANT] = MISTRAL_TURN(" ", "</s>"),
                [HR_TURN_LAST_ASSISTANT] = MISTRAL_TURN(" ", "</s>"),
            },
        .outlines = {"{bos_token} [INST] \n\n [/INST] [INST]  [/INST] {eos_token}"},
        .generation_prompt = "",
    },
    {0},
};
