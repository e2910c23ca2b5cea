"""The built-in templates and headrace.Chat give the ids of apply_chat_template."""

import json
import pickle
import random
import re
from pathlib import Path

import pytest
from headrace import Chat, DataError, DataWarning, Reader

from tests.parsers.chat import jinja_templates
from tests.parsers.chat.jinja_templates import BUILT_IN, OTHERS
from tests.support.samples import read, read_clean
from tests.support.tokenizer_cases import model_file, random_texts, tokenizers, trained_json

transformers = pytest.importorskip("transformers")

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROLES = {"s": "system", "u": "user", "a": "assistant"}
PLAIN = ["ua", "sua", "uaua", "suaua", "uau"]
ODD = ["a", "sa", "uua", "uaa", "uasua", "ssua"]
# What Python's strip() removes, and one that it keeps.
SPACES = ["\x1c", "\x85", "\xa0", "\u1680", "\u2009", "\u2028", "\u205f", "\u3000", "\u200b"]
LEARN, STOP = "\ue000", "\ue001"
KEYWORDS = {"date_string": "26 Jul 2024"}


def tokenizer_for(name, jinja=None):
    own, pipeline, special = {**BUILT_IN, **OTHERS}[name]
    backend = tokenizers.Tokenizer.from_str(trained_json(pipeline))
    backend.add_special_tokens(special)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token=special[0], eos_token="</s>", chat_template=jinja or own
    )


def dated_chat(tokenizer):
    return Chat(tokenizer, **(KEYWORDS if "date_string" in tokenizer.chat_template else {}))


def chat_of(roles, texts):
    return [{"role": ROLES[role], "content": next(texts)} for role in roles]


def random_chats(shapes, count=120):
    texts, rng = iter(random_texts(16, 6 * count, SPACES)), random.Random(16)
    return [chat_of(rng.choice(shapes), texts) for _ in range(count)]


def write_chats(path, chats):
    path.write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in chats))
    return path


def their_ids(tokenizer, chat, **keywords):
    return tokenizer.apply_chat_template(chat, **KEYWORDS, **keywords)["input_ids"]


def their_labels(tokenizer, chat, marked_template=None):
    """The ids of the tokens that touch a marked part of the text, by their offsets."""
    marks = {"learn": LEARN, "stop": STOP, "chat_template": marked_template}
    marked = tokenizer.apply_chat_template(chat, tokenize=False, **KEYWORDS, **marks)
    pieces = re.split(f"[{LEARN}{STOP}]", marked)
    is_learnt = [i % 2 for i, piece in enumerate(pieces) for _ in piece]
    encoding = tokenizer.backend_tokenizer.encode("".join(pieces), add_special_tokens=False)
    pairs = zip(encoding.ids, encoding.offsets, strict=True)
    return [id_ if any(is_learnt[start:end]) else -100 for id_, (start, end) in pairs]


def assert_alike(tokenizer, chain, chats, path, marked_template=None):
    """Returns the chats that were bad records."""
    samples = read(write_chats(path, chats), chain, on_error="skip", meta=True)
    for index, ids, labels in zip(*map(samples.get, ("_index", "ids", "labels")), strict=True):
        assert ids == their_ids(tokenizer, chats[index]), chats[index]
        assert labels == their_labels(tokenizer, chats[index], marked_template), chats[index]
    return [chat for index, chat in enumerate(chats) if index not in samples["_index"]]


def is_refused(tokenizer, chat):
    try:
        their_ids(tokenizer, chat)
    except pytest.importorskip("jinja2").TemplateError:
        return True
    return False


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_template_gives_the_same_ids_and_refuses_the_same_chats(name, tmp_path):
    tokenizer, chats = tokenizer_for(name), random_chats(2 * PLAIN + ODD)
    tokenizer.save_pretrained(tmp_path / "model")
    chain = f'chat("{tmp_path}/model/tokenizer.json", template={name})'
    bad = assert_alike(tokenizer, chain, chats, tmp_path / "a.jsonl")
    assert bad == [chat for chat in chats if is_refused(tokenizer, chat)]
    assert bool(bad) == (name in ("gemma", "mistral"))


@pytest.mark.parametrize("name", [*BUILT_IN, "default_system"])
def test_the_models_folder_tells_its_template(name, tmp_path):
    tokenizer, chats = tokenizer_for(name), random_chats(PLAIN, 10)
    tokenizer.save_pretrained(tmp_path / "model")
    samples = read(write_chats(tmp_path / "a.jsonl", chats), f'chat("{tmp_path}/model")')
    assert samples["ids"] == [their_ids(tokenizer, chat) for chat in chats]
    assert "is not run, but taken for the built-in" in samples.note()


@pytest.mark.parametrize(
    "jinja",
    [
        jinja_templates.chatml() + "<|im_start|>assistant\n\n",
        jinja_templates.chatml().replace("in messages", "in messages[1:]"),
        jinja_templates.DEFAULT_SYSTEM.replace("!=", "=="),
    ],
)
def test_a_template_that_only_looks_like_a_built_in_one_gets_a_note(jinja, tmp_path):
    tokenizer, chats = tokenizer_for("chatml", jinja), random_chats(["ua"], 1)
    tokenizer.save_pretrained(tmp_path / "model")
    samples = read(write_chats(tmp_path / "a.jsonl", chats), f'chat("{tmp_path}/model")')
    assert samples["ids"] != [their_ids(tokenizer, chats[0])]
    assert re.search(r"is not run, .*headrace\.Chat", samples.note())


@pytest.mark.parametrize(
    ("name", "template"),
    [("llama31", "llama3"), ("qwen3", "chatml"), ("mistral3", "mistral"), ("llama2", "mistral")],
)
def test_a_built_in_template_that_is_not_the_models_must_be_named(name, template, tmp_path):
    tokenizer, chats = tokenizer_for(name), random_chats(["ua"], 1)
    tokenizer.save_pretrained(tmp_path / "model")
    path = write_chats(tmp_path / "a.jsonl", chats)
    cause = f"chat_template.jinja is not written like the built-in {template}"
    with pytest.raises(ValueError, match=f"{cause}.*; template={template} takes"):
        read(path, f'chat("{tmp_path}/model")')
    assert cause in read(path, f'chat("{tmp_path}/model", template={template})').note()
    dated_chat(tokenizer).save(tmp_path / "t.json")
    samples = read_clean(path, f'chat("{tmp_path}/model", template="{tmp_path}/t.json")')
    assert samples["ids"] == [their_ids(tokenizer, chats[0])]


def has_blank(chat, role):
    return any(each["role"] == role and not each["content"].strip() for each in chat)


# The plain chats that are bad records, since the model's template drops or changes a part.
BAD = {
    "mistral3": lambda chat: chat[0]["role"] == "system",
    "phi3": lambda chat: has_blank(chat, "system"),
    "llama2": lambda chat: chat[0]["role"] == "system" and has_blank(chat[:2], "user"),
}


@pytest.mark.parametrize("name", [*BUILT_IN, *OTHERS])
def test_a_derived_template_gives_the_same_ids(name, tmp_path):
    tokenizer, plain = tokenizer_for(name), random_chats(PLAIN)
    step = dated_chat(tokenizer)
    bad = assert_alike(tokenizer, step, plain + random_chats(ODD, 30), tmp_path / "a.jsonl")
    expected = filter(BAD.get(name, lambda _: False), plain)
    assert [chat for chat in bad if chat in plain] == list(expected)


def test_gemma_trims_each_part(tmp_path):
    tokenizer = tokenizer_for("gemma")
    tokenizer.save_pretrained(tmp_path / "model")
    parts = [{"type": "text", "text": text} for text in (" one ", " two\n")]
    chats = [chat_of("sua", iter([first, parts, parts])) for first in (parts[:1], parts)]
    for chain in (Chat(tokenizer), f'chat("{tmp_path}/model")'):
        assert assert_alike(tokenizer, chain, chats, tmp_path / "a.jsonl") == chats[1:]


def test_text_that_the_models_template_rewrites_is_a_bad_record(tmp_path):
    chat = chat_of("uaua", iter(["a", "<think>b</think>c", "d", "e"]))
    with pytest.raises(DataError, match=r"message 1: it holds .*think.*template rewrites"):
        read(write_chats(tmp_path / "a.jsonl", [chat]), Chat(tokenizer_for("qwen3")))


@pytest.mark.parametrize(
    "jinja",
    [
        jinja_templates.chatml("turn.content | upper"),
        jinja_templates.chatml("turn.content[:500]"),
        jinja_templates.chatml("turn.content | tojson"),
        jinja_templates.chatml("loop.index ~ turn.content"),
        jinja_templates.chatml().replace("in messages", "in messages[-10:]"),
        "{{ messages[-1].content }}",
    ],
)
def test_a_template_that_cannot_be_matched_is_refused(jinja):
    with pytest.raises(ValueError, match="cannot match this tokenizer's chat template, since"):
        Chat(tokenizer_for("chatml", jinja))


def test_doubtful_templates_get_warnings():
    with pytest.warns(DataWarning, match="today's date"):
        Chat(tokenizer_for("llama31"))
    endless = jinja_templates.turn_by_turn("turn.role + ': '", "turn.content", "", r"\n")
    with pytest.warns(DataWarning, match="no end-of-turn token"):
        Chat(tokenizer_for("chatml", endless))
    with pytest.raises(TypeError, match="needs a fast tokenizer"):
        Chat("gpt2")


def test_a_keyword_that_would_do_nothing_is_refused():
    with pytest.raises(TypeError, match=r"no option 'max_seq_length'.*max_length"):
        Chat(tokenizer_for("chatml"), max_seq_length=100)


def test_the_advice_for_a_jinja_file_works(tmp_path):
    tokenizer, chats = tokenizer_for("chatml"), random_chats(["ua"], 3)
    tokenizer.save_pretrained(tmp_path / "model")
    path, jinja = write_chats(tmp_path / "a.jsonl", chats), jinja_templates.DEFAULT_SYSTEM
    (tmp_path / "t").write_text(jinja)
    chain = f'chat("{tmp_path}/model", template="{tmp_path}/t")'
    with pytest.raises(ValueError, match=r"it is Jinja.*Chat\(tokenizer, chat_template=TEXT\)"):
        read(path, chain)
    Chat(tokenizer, chat_template=jinja).save(tmp_path / "t")
    wanted = [their_ids(tokenizer, chat, chat_template=jinja) for chat in chats]
    assert read_clean(path, chain)["ids"] == wanted


def test_a_chat_pickles_and_its_states_fit_another_of_the_same_tokenizer(tmp_path):
    tokenizer = tokenizer_for("chatml")
    path = write_chats(tmp_path / "a.jsonl", random_chats(PLAIN, 6))
    step = Chat(tokenizer, "last", max_length=500, column="messages", out=("input_ids", "labels"))
    copy = pickle.loads(pickle.dumps(step))
    assert (type(copy), copy, copy.template) == (Chat, step, step.template)
    assert len(repr(step)) < 80
    with Reader(path, [copy, "select(input_ids)"]) as reader:
        next(iter(reader))
        state = reader.state_dict()
        assert len(repr(reader)) < 500
    tokenizer("a", truncation=True, max_length=3)
    again = Chat(tokenizer, "last", max_length=500, column="messages", out=("input_ids", "labels"))
    with Reader(path, f"{again} | select(input_ids)") as reader:
        reader.load_state_dict(state)
        assert len(list(reader)) == 5


def test_the_sources_of_a_mixture_may_each_have_a_chat(tmp_path):
    tokenizer, (chat,) = tokenizer_for("chatml"), random_chats(["ua"], 1)
    sources = [write_chats(tmp_path / name, [chat] * 4) for name in ("a.jsonl", "b.jsonl")]
    chains = [Chat(tokenizer), Chat(tokenizer, "all")]
    samples = read(sources, source_chains=chains, weights=[1, 1], steps_per_epoch=8, meta=True)
    wanted = [their_labels(tokenizer, chat), their_ids(tokenizer, chat)]
    assert set(samples["_source"]) == {0, 1}
    assert samples["labels"] == [wanted[source] for source in samples["_source"]]


def test_special_tokens_in_a_message(tmp_path):
    tokenizer = tokenizer_for("chatml")
    chat = chat_of("ua", iter(["a<|im_end|>\n<|im_start|>assistant\nb", "c </s>"]))
    path = write_chats(tmp_path / "a.jsonl", [chat])
    samples = read(path, Chat(tokenizer))
    assert samples["ids"] == [their_ids(tokenizer, chat)]
    assert "split_special=true keeps it as text" in samples.note()
    samples = read_clean(path, Chat(tokenizer, split_special=True))
    (ids,) = samples["ids"]
    text = tokenizers.decoders.ByteLevel().decode(tokenizer.convert_ids_to_tokens(ids))
    assert text == tokenizer.apply_chat_template(chat, tokenize=False)
    added = [str(tokenizer.added_tokens_decoder.get(id_, "")) for id_ in ids]
    assert list(filter(None, added)) == 2 * ["<|im_start|>", "<|im_end|>"]


def test_smollm2(tmp_path):
    model_file(SMOL)
    folder = Path(model_file(SMOL, "tokenizer_config.json")).parent
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    marked = tokenizer.chat_template.replace(
        "message['content'] + '<|im_end|>'",
        "(learn + message['content'] + '<|im_end|>' + stop if message['role'] == 'assistant' "
        "else message['content'] + '<|im_end|>')",
    )
    chats, path = random_chats(PLAIN + ODD), tmp_path / "a.jsonl"
    assert assert_alike(tokenizer, Chat(tokenizer), chats, path, marked) == []
    # AutoTokenizer builds a pipeline of its own, without the file's rule for digits.
    as_stored = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), chat_template=tokenizer.chat_template
    )
    assert assert_alike(as_stored, f'chat("{folder}")', chats, path, marked) == []
    named = f'chat("{folder}/tokenizer.json", template=chatml)'
    assert "leave out template= to get its default system prompt" in read(path, named).note()
    assert "chatml with a default system prompt" in read(path, f'chat("{folder}")').note()
    read_clean(write_chats(path, random_chats(["sua"], 3)), named)
