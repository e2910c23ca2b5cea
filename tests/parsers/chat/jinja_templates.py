"""Jinja templates that behave as those of well-known models do.

Each writes `learn` and `stop` around what is to be learnt. Those are undefined, and so empty,
unless a test sets them.
"""

SPLIT_OFF_SYSTEM = """
{%- set has_system = messages[0].role == 'system' -%}
{%- set turns = messages[1:] if has_system else messages -%}
"""
ALTERNATE = """
{%- if (turn.role == 'user') != loop.index0 is even or turn.role == 'system' -%}
  {{ raise_exception('Roles must alternate') }}
{%- endif -%}
"""
LEARN = "{{ learn if turn.role == 'assistant' }}"
STOP = "{{ stop if turn.role == 'assistant' }}"


def turn_by_turn(before, content, end_of_turn, after=""):
    return (
        "{% for turn in messages %}"
        f"{{{{ {before} }}}}{LEARN}{{{{ {content} }}}}{end_of_turn}{STOP}{{{{ '{after}' }}}}"
        "{% endfor %}"
    )


def chatml(content="turn.content"):
    return turn_by_turn(r"'<|im_start|>' + turn.role + '\n'", content, "<|im_end|>", r"\n")


HEADER = r"'<|start_header_id|>' + turn.role + '<|end_header_id|>\n\n'"
LLAMA3 = "{{ bos_token }}" + turn_by_turn(HEADER, "turn.content | trim", "<|eot_id|>")

GEMMA = (
    "{{ bos_token }}"
    + SPLIT_OFF_SYSTEM
    + r"""
{%- if has_system and messages[0].content is string -%}
  {%- set opening = messages[0].content + '\n\n' -%}
{%- elif has_system -%}
  {%- set opening = messages[0].content[0].text + '\n\n' -%}
{%- endif -%}
{%- for turn in turns -%}"""
    + ALTERNATE
    + r"""
{{ '<start_of_turn>' + ('model' if turn.role == 'assistant' else 'user') + '\n' }}
{{- opening if loop.first }}"""
    + LEARN
    + """
{%- if turn.content is string -%}
  {{ turn.content | trim }}
{%- else -%}
  {%- for part in turn.content -%}
    {{ '<start_of_image>' if part.type == 'image' else part.text | trim }}
  {%- endfor -%}
{%- endif -%}
<end_of_turn>"""
    + STOP
    + r"{{ '\n' }}{% endfor %}"
)


def instructions(first, other, answer):
    """`first` is the turn of a user that follows the system's message."""
    return f"""{SPLIT_OFF_SYSTEM}
{{%- for turn in turns -%}}{ALTERNATE}
  {{%- if turn.role == 'user' and loop.first and has_system -%}} {{{{ {first} }}}}
  {{%- elif turn.role == 'user' -%}} {{{{ {other} }}}}
  {{%- else -%}} {{{{ ' ' }}}}{LEARN}{{{{ {answer} }}}}{STOP}
  {{%- endif -%}}
{{%- endfor -%}}"""


MISTRAL = "{{ bos_token }}" + instructions(
    r"' [INST] ' + messages[0].content + '\n\n' + turn.content + ' [/INST]'",
    "' [INST] ' + turn.content + ' [/INST]'",
    "turn.content + eos_token",
)

# As in version 0.3, the system's message is lost unless a user's turn ends the chat.
MISTRAL3 = "{{ bos_token }}" + instructions(
    r"'[INST] ' + (messages[0].content + '\n\n' if loop.last else '') + turn.content + '[/INST]'",
    "'[INST] ' + turn.content + '[/INST]'",
    "turn.content | trim + eos_token",
)

LLAMA2 = instructions(
    r"bos_token + '[INST] ' + ('<<SYS>>\n' + messages[0].content + '\n<</SYS>>\n\n' "
    "+ turn.content).strip() + ' [/INST]'",
    "bos_token + '[INST] ' + turn.content.strip() + ' [/INST]'",
    "turn.content.strip() + ' ' + eos_token",
)

LLAMA31 = (
    "{{ bos_token }}"
    + SPLIT_OFF_SYSTEM
    + r"""{{ '<|start_header_id|>system<|end_header_id|>\n\nToday Date: ' }}
{{- date_string or strftime_now('%d %b %Y') }}{{ '\n\n' }}
{{- messages[0].content | trim if has_system }}<|eot_id|>"""
    + turn_by_turn(HEADER, "turn.content | trim", "<|eot_id|>").replace("in messages", "in turns")
)

DEFAULT_SYSTEM = (
    r"{% if messages[0].role != 'system' %}{{ '<|im_start|>system\nBe kind.<|im_end|>\n' }}"
    "{% endif %}" + chatml()
)

# Thoughts are kept only in the last answer, which gets an empty one if it has none.
QWEN3 = (
    r"""
{%- set asked = messages | selectattr('role', 'eq', 'user') | first is defined -%}
{%- for turn in messages -%}
  {%- set text, thought = turn.content, '' -%}
  {%- if turn.role == 'assistant' and '</think>' in text -%}
    {%- set thought = text.split('</think>')[0].split('<think>')[-1].strip('\n') -%}
    {%- set text = text.split('</think>')[-1].lstrip('\n') -%}
  {%- endif -%}
  {{ '<|im_start|>' + turn.role + '\n' }}
  {%- if turn.role == 'assistant' and loop.last and asked -%}
    {{ '<think>\n' + thought + '\n</think>\n\n' }}
    {%- set text = text.lstrip('\n') -%}
  {%- endif -%}"""
    + LEARN
    + "{{ text }}<|im_end|>"
    + STOP
    + r"{{ '\n' }}{% endfor %}"
)

# It leaves out an empty system message, and ends the whole chat with a token.
PHI3 = (
    turn_by_turn(r"'<|' + turn.role + '|>\n'", "turn.content", "<|end|>", r"\n").replace(
        "in messages", "in messages if turn.content or turn.role != 'system'"
    )
    + "{{ eos_token }}"
)

IM = ["<|im_start|>", "<|im_end|>"]
LLAMA = ["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"]

# The template, the tokenizer's pipeline, and its further special tokens, of which the first is BOS.
BUILT_IN = {
    "chatml": (chatml(), "qwen", IM),
    "llama3": (LLAMA3, "llama3", LLAMA),
    "gemma": (GEMMA, "llama2", ["<bos>", "<start_of_turn>", "<end_of_turn>"]),
    "mistral": (MISTRAL, "llama2_metaspace", ["<s>"]),
}
OTHERS = {
    "default_system": (DEFAULT_SYSTEM, "o200k", IM),
    "llama2": (LLAMA2, "llama2", ["<s>"]),
    "llama31": (LLAMA31, "llama3", LLAMA),
    "mistral3": (MISTRAL3, "llama2_metaspace", ["<s>", "[INST]", "[/INST]"]),
    "phi3": (PHI3, "llama2", ["<s>", "<|system|>", "<|user|>", "<|assistant|>", "<|end|>"]),
    "qwen3": (QWEN3, "qwen", IM),
}
