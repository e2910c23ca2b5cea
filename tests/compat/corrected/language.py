"""What `peek` says of chats and corpora."""

import json
from pathlib import Path

from tests.compat.corrections import correct
from tests.compat.inputs import lines, write


def make(data: Path) -> None:
    texts = ["one", "two words"]
    write(data / "peeked-texts.jsonl", lines(json.dumps({"text": text}) for text in texts))
    chats = ({"messages": [{"role": "assistant", "content": text}]} for text in texts)
    write(data / "peeked-chats.jsonl", lines(map(json.dumps, chats)))


NO_STEP = "No step read a tokenizer.json. See parsers/chat/test_rows.py."
correct("command: peek --json peeked-texts.jsonl", ["note"], NO_STEP)
correct("command: peek --json peeked-chats.jsonl", ["note"], NO_STEP)
