"""Deriving a template file from what a Jinja template makes of probe chats."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

Messages = list[dict[str, Any]]
# None where the template raises an error.
Render = Callable[[Messages], str | None]

ROLES = {"s": "system", "u": "user", "a": "assistant"}
# Chats in which each kind of turn occurs, as their roles' initials. The capital is that turn.
SETTINGS = {
    "system": ["Sua"],
    "later_system": ["uaSua"],
    "user": ["Ua", "uaUa"],
    "user_after_system": ["sUa"],
    "assistant": ["uAua"],
    "last_assistant": ["uA"],
}
TRIMS = {"none": "", "space": None, "newlines": "\n"}
STRING = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""", re.DOTALL)
TAG = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)


class Mismatch(Exception):
    """The template does something that a template file cannot say."""


def probe_text(number: int) -> str:
    return f"Probe{number}Text"


def probe_chat(roles: str) -> Messages:
    return [{"role": ROLES[role], "content": probe_text(i)} for i, role in enumerate(roles.lower())]


def strings_in(jinja: str) -> list[str]:
    """Whatever a template looks for in a message stands among these, and so do closing tags."""
    found = {a or b for tag in TAG.findall(jinja) for a, b in STRING.findall(tag)}
    for escape, meaning in (("\\n", "\n"), ("\\r", "\r"), ("\\t", "\t"), ('\\"', '"')):
        found = {text.replace(escape, meaning) for text in found}
    return sorted(filter(None, found), key=lambda text: (len(text), text))


def trimmed(text: str, turn: dict[str, Any]) -> str:
    return text.lstrip(TRIMS[turn["trim_start"]]).rstrip(TRIMS[turn["trim_end"]])


class Deriver:
    def __init__(self, render: Render, jinja: str, added_tokens: Iterable[str]) -> None:
        self.render = render
        self.strings = strings_in(jinja)
        text = "".join(render(probe_chat(roles)) or "" for roles in ("suaua", "uaua", "uau"))
        tokens = sorted(
            (token for token in added_tokens if token.strip() and token in text), key=len
        )
        self.token = "|".join(map(re.escape, reversed(tokens))) or "(?!)"

    def joints(self, roles: str) -> list[str] | None:
        """The texts around the messages, if each is written once and in order."""
        parts = re.split(r"Probe(\d+)Text", self.render(probe_chat(roles)) or "")
        return parts[::2] if parts[1::2] == list(map(str, range(len(roles)))) else None

    def shared(self, texts: Sequence[str], *, at_end: bool = False) -> str:
        """What all texts start or end with, in whole tokens."""
        step = -1 if at_end else 1
        pieces = [re.findall(f"(?s){self.token}|.", text)[::step] for text in texts]
        alike = itertools.takewhile(lambda each: len(set(each)) == 1, zip(*pieces, strict=False))
        return "".join([each[0] for each in alike][::step])

    def end_of_turn(self, closing: str, certain: str) -> str:
        """The token that `closing` starts with, or else what is `certain` to be no next turn."""
        found = re.match(rf"\s*?(?:{self.token})", closing)
        return found[0] if found else certain.rstrip()

    def derive(self) -> dict[str, Any]:
        joints, ending_with_user = self.joints("uaua"), self.joints("uau")
        if not joints or not ending_with_user:
            raise Mismatch("it does not write each message of a plain chat once and in order")
        opening, to_assistant, to_user, to_last, closing = joints
        after_user = self.shared([to_assistant, to_last, ending_with_user[-1]])
        end = ending_with_user[-1].removeprefix(after_user)
        closing = closing.removesuffix(end)
        certain = self.shared([to_user, closing])
        reserved = max(len(certain), len(self.end_of_turn(to_user, certain)))
        before_user = self.shared([opening, to_user[reserved:]], at_end=True)
        after_assistant = to_user.removesuffix(before_user)

        def assistant(joint: str, after: str, certain: str) -> dict[str, Any]:
            stop = self.end_of_turn(after, certain)
            before = joint.removeprefix(after_user)
            return {"before": before, "end_of_turn": stop, "after": after.removeprefix(stop)}

        turns = {
            "user": {"before": before_user, "after": after_user},
            "assistant": assistant(to_assistant, after_assistant, certain),
            "last_assistant": assistant(to_last, closing, closing),
        }
        if first := self.joints("sua"):
            turns["system"] = {"before": first[0], "after": first[1].removesuffix(before_user)}
            before = before_user if first[1].endswith(before_user) else ""
            turns["user_after_system"] = {"before": before, "after": after_user}
        if later := self.joints("uasua"):
            before, after = later[2].removeprefix(after_assistant), later[3]
            turns["later_system"] = {"before": before, "after": after.removesuffix(before_user)}
        for kind, turn in turns.items():
            turn.update(self.treatment(kind))
        return {
            "format": "headrace-chat-template",
            "version": 1,
            "without_system": opening.removesuffix(before_user),
            "end": end,
            "turns": {kind: turns[kind] for kind in SETTINGS if kind in turns},
        }

    def writer(self, setting: str) -> Callable[[Any], str | None]:
        """Tells what becomes of a content. None if the text around it changes too."""
        at = next(i for i, role in enumerate(setting) if role.isupper())
        before, _, after = (self.render(probe_chat(setting)) or "").partition(probe_text(at))

        def write(content: Any) -> str | None:
            chat = probe_chat(setting)
            chat[at]["content"] = content
            text = self.render(chat)
            if text is None or not text.startswith(before):
                return None
            rest = text[len(before) :]
            return rest.removesuffix(after) if rest.endswith(after) else None

        return write

    def treatment(self, kind: str) -> dict[str, Any]:
        """How the contents of one kind of turn are changed."""
        writers = [self.writer(setting) for setting in SETTINGS[kind]]

        def keeps(content: str, turn: dict[str, Any]) -> bool:
            return all(write(content) == trimmed(content, turn) for write in writers)

        trims = ({"trim_start": a, "trim_end": b} for a, b in itertools.product(TRIMS, TRIMS))
        turn: dict[str, Any] | None = next(
            (each for each in trims if keeps("\n\n \t\u3000Some text\u3000\t \n\n", each)), None
        )
        if turn is None:
            raise Mismatch(f"it changes the text of a turn of the kind '{kind}'")
        refused: list[str] = []
        for text in self.strings:
            is_new = not any(shorter in text for shorter in refused)
            if is_new and not all(keeps(content, turn) for content in contents_with(text)):
                refused.append(text)
        turn["refuse"] = refused
        turn["refuse_empty"] = not all(keeps(content, turn) for content in ("", " ", "\n"))
        turn["parts"] = parts_of(writers[0], turn)
        return turn


def contents_with(text: str) -> Iterator[str]:
    yield from (f"A{text}B", f"{text}B", f"A{text}")
    if text.startswith("<"):
        yield f"{text}A</{text[1:]}"


def parts_of(write: Callable[[Any], str | None], turn: dict[str, Any]) -> str:
    """Most templates cannot take parts at all, and then those are joined."""
    parts = [{"type": "text", "text": " One "}, {"type": "text", "text": " Two "}]
    both = write(parts) or ""
    if "One" not in both or "'type'" in both or both == trimmed(" One  Two ", turn):
        return "join"
    if both == "OneTwo":
        return "trim"
    return "one" if write(parts[:1]) == trimmed(" One ", turn) else "refuse"
