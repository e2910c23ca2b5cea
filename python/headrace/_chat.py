"""The step `chat`, from a tokenizer of transformers."""

import datetime
import itertools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from headrace._chat_template import Deriver, Messages, Mismatch, probe_chat
from headrace._options import quoted
from headrace._reader import Reader
from headrace._warnings import Warner, warn

TEXTS = [
    "Hello there",
    "\n\n  It's 12345.67, isn't it?\t \n",
    " def f(x):\r\n\treturn {'a': x}  # \"b\"\n\n\n",
    "Gr\u00fc\u00dfe, e\u0301 \ufb01 \u4f60\u597d \u043c\u0438\u0440 \U0001f642\u00a0",
    "A long answer. " * 300,
]


class Chat(str):
    """The step `chat`, with the tokenizer and the template of a `transformers` tokenizer.

    It is the step's text, so it goes wherever a chain does. `loss`, `max_length`, `split_special`,
    `out` and `column` (the step's `in`) are as for that step. Other keywords, such as
    `chat_template` or `enable_thinking`, go to `apply_chat_template`. One that neither that nor the
    template knows is a TypeError.

    The template is derived from probe chats. It is a ValueError unless the step then gives the ids
    of `apply_chat_template`. A chat that the model's template would reject, rewrite or drop a part
    of is a bad record.
    """

    template: dict[str, Any]

    def __new__(
        cls,
        tokenizer: Any,
        loss: str = "assistant",
        *,
        max_length: int | None = None,
        split_special: bool | None = None,
        column: str | None = None,
        out: tuple[str, str] | None = None,
        **keywords: Any,
    ) -> Self:
        if split_special is None:
            split_special = bool(getattr(tokenizer, "sanitize_control_tokens", False))
        original = Original(tokenizer, keywords)
        try:
            template = original.match()
        except Mismatch as why:
            raise ValueError(
                f"headrace cannot match this tokenizer's chat template, since {why}; call "
                "apply_chat_template in a headrace.Step, or write a template file"
            ) from None
        original.warn_of_doubts(template)
        options = [f"loss={quoted(loss)}"]
        if max_length is not None:
            options.append(f"max_length={max_length}")
        if split_special:
            options.append("split_special=true")
        if column is not None:
            options.append(f"in={quoted(column)}")
        if out is not None:
            options.append(f"out=[{', '.join(map(quoted, out))}]")
        return cls._made(original.step(template, *options), template)

    @classmethod
    def _made(cls, text: str, template: dict[str, Any]) -> Self:
        chat = str.__new__(cls, text)
        chat.template = template
        return chat

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the template, for `chat("tokenizer.json", template=PATH)`."""
        Path(path).write_text(json.dumps(self.template, indent=2) + "\n")

    def __reduce__(self) -> tuple[Any, ...]:
        return self._made, (str(self), self.template)

    def __repr__(self) -> str:
        return f"<headrace.Chat, a step of {len(self)} characters>"


class Silence(Warner):
    def __call__(self, message: str) -> None:
        pass


class Original:
    """The tokenizer that the step must equal."""

    def __init__(self, tokenizer: Any, keywords: dict[str, Any]) -> None:
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise TypeError(
                "Chat needs a fast tokenizer of transformers, as AutoTokenizer.from_pretrained() "
                f"gives, not a {type(tokenizer).__name__}"
            )
        self.tokenizer = tokenizer
        self.keywords = keywords
        self.jinja: str = tokenizer.get_chat_template(keywords.get("chat_template"))
        import inspect  # which is slow to import

        known = {*inspect.signature(tokenizer.apply_chat_template).parameters}
        if unknown := sorted(keywords.keys() - known - {*re.findall(r"\w+", self.jinja)}):
            raise TypeError(
                f"Chat has no option {unknown[0]!r}, and the chat template never mentions it; "
                "its options are loss, max_length, split_special, column and out"
            )
        # The file may lack tokens that were added since, and transformers may have changed it.
        description = json.loads(tokenizer.backend_tokenizer.to_str())
        # These are left over from its last call, and a state would depend on them.
        description.update(truncation=None, padding=None)
        self.added_tokens = [token["content"] for token in description["added_tokens"]]
        self.description = json.dumps(description, ensure_ascii=False, separators=(",", ":"))
        # Errors that every chat gets, such as those of syntax, are the user's to see.
        self.apply(probe_chat("ua"), tokenize=False)

    def apply(self, chat: Messages, **options: Any) -> Any:
        return self.tokenizer.apply_chat_template(chat, **{**self.keywords, **options})

    def render(self, chat: Messages, **options: Any) -> str | None:
        try:
            return str(self.apply(chat, tokenize=False, **options))
        # A template refuses a chat with an exception of any type.
        except Exception:
            return None

    def ids(self, chat: Messages) -> list[int] | None:
        if self.render(chat) is None:
            return None
        return list(
            self.apply(chat, tokenize=True, return_dict=True, tokenizer_kwargs={"verbose": False})[
                "input_ids"
            ]
        )

    def step(self, template: dict[str, Any], *options: str) -> str:
        words = [quoted(self.description), f"template={quoted(json.dumps(template))}", *options]
        return f"chat({', '.join(words)})"

    def step_ids(self, template: dict[str, Any], chats: list[Messages]) -> dict[int, list[int]]:
        """By the chat's number. Those that are bad records are missing."""
        rows = [{"number": i, "messages": json.dumps(chat)} for i, chat in enumerate(chats)]
        with Reader(
            lambda: iter(rows),
            self.step(template, "loss=all"),
            on_error="skip",
            on_skip=lambda _: None,
            _warner=Silence(),
        ) as reader:
            return {row["number"].tolist()[0]: row["ids"].numpy().tolist() for row in reader}

    def match(self) -> dict[str, Any]:
        """The template that takes the most chats, and gets none of them wrong."""
        derived = Deriver(self.render, self.jinja, self.added_tokens).derive()
        needed = list(plain_chats("system" in derived["turns"]))
        chats = needed + list(odd_chats())
        wanted = [self.ids(chat) for chat in chats]
        for template in self.narrowings(derived):
            found = self.step_ids(template, chats)
            wrong = [
                chat
                for i, chat in enumerate(chats)
                if found.get(i) != wanted[i] and (i in found or i < len(needed))
            ]
            if not wrong:
                return template
        example = [{**each, "content": each["content"][:40]} for each in min(wrong, key=len)]
        raise Mismatch(f"other ids come out for {example}")

    def narrowings(self, template: dict[str, Any]) -> Iterator[dict[str, Any]]:
        turns = template["turns"]
        fewer = {kind: turn for kind, turn in turns.items() if kind != "later_system"}
        # Each try loads the tokenizer, so those that must fail are left out.
        for order, roles in (("any", "a"), ("user_first", "uua"), ("alternate", "ua")):
            if self.render(probe_chat(roles)) is not None:
                if fewer != turns:
                    yield {**template, "order": order}
                yield {**template, "order": order, "turns": fewer}

    def warn_of_doubts(self, template: dict[str, Any]) -> None:
        if not template["turns"]["last_assistant"]["end_of_turn"]:
            warn("the chat template has no end-of-turn token, so the labels teach no way to stop")
        chat, past = probe_chat("ua"), datetime.datetime(2001, 2, 3)
        if self.render(chat, strftime_now=past.strftime) != self.render(chat):
            warn(
                "the chat template writes today's date, so on another day a new Chat gives other "
                "ids and refuses a saved state; fix the date with a keyword such as date_string="
            )


def filled(roles: str, first: int) -> Messages:
    texts = itertools.islice(itertools.cycle(TEXTS[:-1]), first, None)
    return [{**message, "content": next(texts)} for message in probe_chat(roles)]


def plain_chats(has_system: bool) -> Iterator[Messages]:
    """These must come out right."""
    for system in ("", "s")[: 1 + has_system]:
        yield from (probe_chat(system + roles) for roles in ("ua", "u", "uau", "ua" * 12))


def odd_chats() -> Iterator[Messages]:
    """These must come out right, or be bad records."""
    for length in range(1, 5):
        yield from (probe_chat("".join(roles)) for roles in itertools.product("sua", repeat=length))
    for roles, first in itertools.product(("uaua", "suaua", "uasua"), range(len(TEXTS) - 1)):
        yield filled(roles, first)
    for text, roles in itertools.product(("", TEXTS[-1]), ("ua", "sua")):
        yield [{**message, "content": text} for message in probe_chat(roles)]
