"""The kinds of rows, the options and the messages of `chat`, with a token for each character."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest
from headrace import DataError, Reader

from tests.support.samples import read, read_clean

pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")
feather = pytest.importorskip("pyarrow.feather")
polars = pytest.importorskip("polars")

GOLDEN = Path(__file__).with_name("template_v1.json")
SPECIAL = ["<end>", "<|im_start|>", "<|im_end|>"]
TOKENS = [*map(chr, range(128)), *SPECIAL]
CHAT = 'chat("model", template="template.json"'
TEXT = {"type": "text", "text": "b"}
CALL = {"type": "function", "function": {"name": "f", "arguments": "{}"}}


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vocabulary = {token: number for number, token in enumerate(TOKENS[:128])}
    added = [{"id": TOKENS.index(token), "content": token, "special": True} for token in SPECIAL]
    bpe = {"type": "BPE", "vocab": vocabulary, "merges": []}
    Path("model").mkdir()
    description = {"added_tokens": added, "model": bpe, "decoder": {"type": "Fuse"}}
    Path("model/tokenizer.json").write_text(json.dumps(description))
    Path("template.json").write_bytes(GOLDEN.read_bytes())


def said(role, content, **more):
    return {"role": role, "content": content, **more}


QUESTION, ANSWER = said("user", "q"), said("assistant", "b")
PAIR = "^(none)U:q;a:[b<end>]$"


def shown(samples):
    """Each chat's text, with what is learnt in brackets."""
    texts = []
    for ids, labels in zip(samples["ids"], samples["labels"], strict=True):
        pairs = list(zip(ids, labels, strict=True))
        assert all(label in (id_, -100) for id_, label in pairs)
        tokens = (TOKENS[id_] if label < 0 else f"[{TOKENS[id_]}]" for id_, label in pairs)
        texts.append("".join(tokens).replace("][", ""))
    return texts


def lines(rows):
    Path("a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "a.jsonl"


def array(rows):
    Path("a.json").write_text(json.dumps(rows, indent=1))
    return "a.json"


def table(rows):
    return pyarrow.Table.from_struct_array(pyarrow.array(rows))


def parquet_file(rows):
    parquet.write_table(table(rows), "a.parquet")
    return "a.parquet"


def arrow_file(rows):
    feather.write_feather(table(rows), "a.arrow")
    return "a.arrow"


def data_frame(rows):
    return polars.from_arrow(table(rows))


SOURCES = [lines, array, parquet_file, arrow_file, table, data_frame]
ROWS = {
    "messages": ({"messages": [QUESTION, ANSWER]}, PAIR),
    "beside a prompt": ({"prompt": "p", "messages": [QUESTION, ANSWER]}, PAIR),
    "ShareGPT": (
        {
            "system": "s",
            "conversations": [{"from": "human", "value": "q"}, {"from": "gpt", "value": "b"}],
        },
        "^S:s;u:q;a:[b<end>]$",
    ),
    "strings": ({"prompt": "q", "completion": "b"}, PAIR),
    "a prompt is not learnt": (
        {"prompt": [QUESTION, ANSWER, QUESTION], "completion": [ANSWER]},
        "^(none)U:q;A:b<end>\nU:q;a:[b<end>]$",
    ),
    "parts": (
        {"messages": [said("user", [TEXT, TEXT]), said("assistant", [TEXT])]},
        "^(none)U:bb;a:[b<end>]$",
    ),
    "weights": (
        {"messages": [QUESTION, {**ANSWER, "weight": 0.0}, QUESTION, {**ANSWER, "weight": 1.0}]},
        "^(none)U:q;A:b<end>\nU:q;a:[b<end>]$",
    ),
    **{
        key: (
            {"messages": [m | {key: on} for on in (masks, not masks) for m in (QUESTION, ANSWER)]},
            "^(none)U:q;A:b<end>\nU:q;a:[b<end>]$",
        )
        for key, masks in {"masked": True, "loss": False, "train": False}.items()
    },
    "no tools after all": (
        {"tools": "[]", "messages": [{**QUESTION, "name": "n"}, {**ANSWER, "tool_calls": None}]},
        PAIR,
    ),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("kind", ROWS)
def test_each_kind_of_row_from_each_source(kind, source):
    row, text = ROWS[kind]
    assert shown(read_clean(source([row, row]), CHAT + ")")) == [text, text]


BAD_ROWS = {
    "tool_calls": {"messages": [QUESTION, {**ANSWER, "tool_calls": [CALL]}]},
    "reasoning_content": {"messages": [QUESTION, {**ANSWER, "reasoning_content": "hm"}]},
    "tools": {"tools": [CALL], "messages": [QUESTION, ANSWER]},
    r"messages\[1\]: its role is .tool.": {"messages": [QUESTION, said("tool", "1"), ANSWER]},
    "its role is .critic., not system": {"messages": [said("critic", "1")]},
    "it has no role": {"messages": [{"content": "q"}]},
    "neither 0 nor 1": {"messages": [QUESTION, {**ANSWER, "weight": 0.5}]},
    "has no messages": {"messages": []},
    "`system` differs": {"system": "t", "messages": [said("system", "s"), QUESTION, ANSWER]},
}


@pytest.mark.parametrize("source", [lines, parquet_file])
@pytest.mark.parametrize("cause", BAD_ROWS)
def test_what_is_not_rendered_is_a_bad_record(cause, source):
    good = {"messages": [QUESTION, ANSWER]}
    path = source([good, BAD_ROWS[cause], good])
    with pytest.raises(DataError, match=f"(jsonl:2|row 1): chat: .*{cause}"):
        read(path, CHAT + ")")
    assert shown(read(path, CHAT + ")", on_error="skip")) == [PAIR, PAIR]


@pytest.mark.parametrize("source", [lines, parquet_file])
@pytest.mark.parametrize("part", [{"type": "image"}, {"image_url": {"url": "a.png"}}])
def test_a_part_that_is_not_text_is_a_bad_record(part, source):
    rows = [{"messages": [said("user", [each]), said("gpt", [TEXT])]} for each in (TEXT, part)]
    with pytest.raises(DataError, match=r"(jsonl:2|row 1): chat: .*part"):
        read(source(rows), CHAT + ")")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"messages": [{"role": "user", "content": "\xff"}]}', "UTF-8"),
        (b'{"messages": [{"role": "user", "content": "\\ud800"}]}', "UTF-8"),
        (b'{"messages": [{"role": "user", "content": null}]}', "it has no content"),
        (b'{"messages": [{"role": "user", "content": 1}]}', "neither a string nor a list"),
        (b'{"messages": ["q"]}', "it is not an object"),
        (b'{"messages": "q"}', "not a list of messages"),
        (b'{"system": 1, "messages": []}', "is not a string"),
        (b'{"chosen": [{}]}', "the row has no messages.*; in=.chosen. names another list"),
        (b"7", "is not an object"),
    ],
)
def test_malformed_lines(line, cause):
    Path("a.jsonl").write_bytes(line)
    with pytest.raises(DataError, match=f"a.jsonl:1: chat: .*{cause}"):
        read("a.jsonl", CHAT + ")")


def test_strings_and_parts_may_mix_and_json_leads_the_way_there():
    path = lines({"messages": [QUESTION, said("assistant", each)]} for each in ("b", [TEXT]))
    with pytest.raises(DataError, match=r"a string in some .* join_parts=true .* chat\("):
        read(path, "json(messages.content)")
    assert shown(read_clean(path, CHAT + ")")) == [PAIR, PAIR]


def test_json_joins_parts():
    contents = ("q", [TEXT, {"text": "c"}], [TEXT, {"type": "image"}])
    path = lines({"messages": [{"content": content}]} for content in contents)
    with pytest.raises(DataError, match=r"jsonl:2: .*list of lists.*join_parts=true reads both"):
        read(path, "json(messages.content)")
    samples = read(path, "json(messages.content, join_parts=true)", on_error="skip")
    assert samples["messages.content"] == [b"q", b"bc"]


def test_other_columns_and_keys():
    row = {"id": 7, "chosen": [QUESTION, ANSWER], "rejected": [QUESTION, said("assistant", "no")]}
    assert shown(read_clean(lines([row]), CHAT + ", in=chosen)")) == [PAIR]
    both = f"{CHAT}, in=chosen, out=[a, b]) | {CHAT}, in=rejected)"
    for source, chain in ((table([row]), both), (lines([row]), f"json | {both}")):
        samples = read_clean(source, chain)
        assert (sorted(samples), samples["id"]) == (["a", "b", "id", "ids", "labels"], [7])
        assert shown(samples) == ["^(none)U:q;a:[no<end>]$"]
        assert shown({"ids": samples["a"], "labels": samples["b"]}) == [PAIR]
    as_json = table([{"messages": json.dumps([QUESTION, ANSWER])}])
    assert shown(read_clean(as_json, CHAT + ")")) == [PAIR]
    with pytest.raises(ValueError, match=r"found no messages.*chosen\.role"):
        read(table([row]), CHAT + ")")
    with pytest.raises(ValueError, match="'messages' is neither a string nor a list of messages"):
        read(table([{"messages": [1]}]), CHAT + ")")


LONG_PROMPT, FOLLOW_UP = [QUESTION, ANSWER, QUESTION], said("user", "r")
AFTER_TWO = "^(none)U:q;A:b<end>\nU:q;a:[%s<end>]$"
AFTER_ONE = "^(none)U:q;a:[%s<end>]$"
# The prompt, what comes before each answer (None for a string), and the text.
PREFERENCES = {
    "strings": ("q", None, AFTER_ONE),
    "lists": (LONG_PROMPT, [], AFTER_TWO),
    "a string and lists": ("q", [], AFTER_ONE),
    "a list and strings": (LONG_PROMPT, None, AFTER_TWO),
    "a repeated string": ("q", [QUESTION], AFTER_ONE),
    "a reworded string": ("User: q", [QUESTION], AFTER_ONE),
    "a repeated list": (LONG_PROMPT, LONG_PROMPT, AFTER_TWO),
    "a new question": ([QUESTION, ANSWER], [FOLLOW_UP], AFTER_TWO.replace("q;a", "r;a")),
    "a new question after many": (
        [QUESTION, ANSWER] * 2,
        [FOLLOW_UP],
        AFTER_TWO.replace("U:q;a", "U:q;A:b<end>\nU:r;a"),
    ),
    "a new question with the same reply": (
        [QUESTION, ANSWER],
        [FOLLOW_UP, ANSWER, QUESTION],
        "^(none)U:q;A:b<end>\nU:r;A:[b<end>]\nU:q;a:[%s<end>]$",
    ),
    "repeated without the system's": (
        [said("system", "s"), QUESTION],
        [QUESTION],
        "^S:s;u:q;a:[%s<end>]$",
    ),
}


@pytest.mark.parametrize("source", [lines, array, parquet_file])
@pytest.mark.parametrize("kind", PREFERENCES)
def test_a_pair_gets_its_prompt_once_and_does_not_learn_it(kind, source):
    prompt, before, text = PREFERENCES[kind]
    row = {"prompt": prompt}
    for key in ("yes", "no"):
        row[key] = key if before is None else [*before, said("assistant", key)]
    samples = read_clean(source([row] * 3), f"{CHAT}, in=yes, out=[a, b]) | {CHAT}, in=no)")
    assert shown({"ids": samples["a"], "labels": samples["b"]}) == [text % "yes"] * 3
    assert shown(samples) == [text % "no"] * 3


@pytest.mark.parametrize("source", [lines, parquet_file])
def test_the_prompt_alone_is_not_its_own_answer(source):
    row = {"prompt": [QUESTION, ANSWER], "completion": [FOLLOW_UP, ANSWER]}
    assert shown(read_clean(source([row]), CHAT + ", in=prompt)")) == [PAIR]


def test_json_text_beside_a_prompt_is_not_taken_for_the_answer():
    answers = [json.dumps([QUESTION, ANSWER], indent=1), json.dumps([ANSWER]), '[{"a": 1}]']
    source = table([{"prompt": "q", "chosen": answer} for answer in answers])
    assert shown(read_clean(source, CHAT + ", in=chosen)")) == [PAIR, PAIR, AFTER_ONE % answers[2]]


@pytest.mark.parametrize("source", [lines, parquet_file])
def test_a_false_label_gets_a_note(source):
    row = {"prompt": "q", "completion": "b", "label": True}
    assert shown(read_clean(source([row]), CHAT + ")")) == [PAIR]
    assert "`label` is false" in read(source([row, row | {"label": False}]), CHAT + ")").note()


def test_a_null_answer_in_a_table_gets_a_note():
    samples = read(
        parquet_file([{"prompt": "q", "completion": c} for c in ("b", None)]), CHAT + ")"
    )
    assert shown(samples) == [PAIR, "^(none)U:q;a:[<end>]$"]
    assert "an answer is empty or null" in samples.note()


def test_role_and_content_outrank_the_names_of_sharegpt():
    other = {"from": "human", "value": "x"}
    rows = [[QUESTION, {**ANSWER, **other}], [QUESTION, {**other, **ANSWER}]]
    path = lines({"messages": chat} for chat in rows)
    assert shown(read_clean(path, CHAT + ")")) == [PAIR, PAIR]


def test_blank_lines_are_passed_over():
    Path("a.jsonl").write_text(f"\n{json.dumps([QUESTION, ANSWER])}\n \n" * 2)
    with Reader("a.jsonl", CHAT + ")", format="text(json_array=false)", meta=True) as reader:
        assert len(reader) == len(list(reader)) == 2


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ("loss=assistant", "^(none)U:q;A:[b<end>]\nU:q;A:[b<end>]\nU:q;$"),
        ("loss=last", "^(none)U:q;A:b<end>\nU:q;A:[b<end>]\nU:q;$"),
        ("loss=all", "[^(none)U:q;A:b<end>\nU:q;A:b<end>\nU:q;$]"),
        ("max_length=14", "^(none)U:q;A:[b]"),
    ],
)
def test_what_is_learnt(options, text):
    path = lines([{"messages": [QUESTION, ANSWER, QUESTION, ANSWER, QUESTION]}])
    assert shown(read_clean(path, f"{CHAT}, {options})")) == [text]


@pytest.mark.parametrize("source", [lines, parquet_file])
def test_rows_with_nothing_to_learn_are_counted_once_and_noted(source):
    rows = [{"messages": [QUESTION]}] * 1500 + [{"messages": [QUESTION, ANSWER]}]
    with (
        pytest.warns(match="a chat has nothing to learn"),
        Reader(source(rows), CHAT + ")", batch_size=100, meta=True) as reader,
    ):
        assert len(reader) == len(list(reader)) == len(list(reader)) == 16
        assert reader.stats().counters["nothing_to_learn"] == 1500


def test_rows_with_nothing_to_learn_are_told_apart_in_a_mixture():
    path = lines([{"messages": [QUESTION]}] * 5 + [{"messages": [QUESTION, ANSWER]}])
    mixture = {"source_chains": ["", ""], "weights": [1, 3], "batch_size": 100}
    with (
        pytest.warns(match="a chat has nothing to learn"),
        Reader([path, path], CHAT + ")", **mixture) as reader,
    ):
        list(reader)
        assert reader.stats().counters["nothing_to_learn"] == 10


@pytest.mark.parametrize("source", [lines, parquet_file, table])
def test_a_run_with_nothing_to_learn_is_an_error(source):
    path = source([{"messages": [QUESTION]}] * 1500)
    with pytest.raises(ValueError, match=r"nothing to learn in the 1500 chats.*loss=all"):
        read(path, CHAT + ")", on_error="skip")
    assert len(read_clean(path, CHAT + ", loss=all)")["ids"]) == 1500
    with pytest.raises(ValueError, match=r"nothing to learn.*within max_length"):
        read(source([{"messages": [QUESTION, ANSWER]}]), CHAT + ", max_length=13)")


def gzipped(rows):
    Path("a.jsonl.gz").write_bytes(gzip.compress(Path(lines(rows)).read_bytes()))
    return "a.jsonl.gz"


def one_shot(rows):
    return pyarrow.RecordBatchReader.from_batches(table(rows).schema, table(rows).to_batches(100))


@pytest.mark.parametrize("source", [lines, gzipped, parquet_file, table])
def test_only_the_chats_of_a_split_or_a_list_count(source):
    rows = [{"messages": [QUESTION]} for _ in range(40)]
    held_out = read(source(rows), CHAT + ", loss=all)", split="0.75:1", meta=True)["_index"]
    lone = max(set(range(40)) - set(held_out))
    rows[lone] = {"messages": [QUESTION, ANSWER]}
    # The step after it probes too, from the first record.
    path, chain = source(rows), CHAT + ") | pad_sequence(in=[ids, labels], value=[0, -100])"
    for subset in ({"split": "0.75:1"}, {"indices": sorted(held_out)}):
        with pytest.raises(ValueError, match="nothing to learn in the 10 chats"):
            Reader(path, chain, **subset)
    for subset in ({"split": "0:0.75"}, {"indices": sorted([*held_out, lone])}):
        assert shown(read(path, chain, **subset)).count(PAIR) == 1


def test_a_stream_that_is_read_once_is_checked_as_far_as_it_can_go_back():
    unlearnt, good = {"messages": [QUESTION]}, {"messages": [QUESTION, ANSWER]}
    samples = read(one_shot([unlearnt] * 999 + [good] * 500), CHAT + ")")
    assert (len(samples["ids"]), shown(samples).count(PAIR)) == (1499, 500)
    with pytest.raises(ValueError, match="nothing to learn in the 1000 chats checked"):
        Reader(one_shot([unlearnt] * 1500 + [good]), CHAT + ")")


def test_bad_rows_do_not_make_a_run_one_with_nothing_to_learn():
    rows = [[QUESTION], *[[said("tool", "1")]] * 1200, [QUESTION, ANSWER]]
    stream = one_shot([{"messages": chat} for chat in rows])
    assert shown(read(stream, CHAT + ")", on_error="skip"))[1:] == [PAIR]


def test_every_key_of_the_golden_template():
    spaced = [{"type": "text", "text": " x "}] * 2
    chat = [said("system", " s "), said("user", " q "), said("assistant", spaced)]
    chat += [said("system", "t"), said("user", " q "), said("assistant", "\n b\n")]
    assert shown(read_clean(lines([{"messages": chat}]), CHAT + ")")) == [
        "^S: s ;u: q;A:[xx<end>]\ns:t;U:q ;a:[ b\n<end>]$"
    ]
    for chat, cause in [
        ([ANSWER], "needs a user's message first"),
        ([said("system", " "), QUESTION], "message 0: it is empty"),
        ([said("system", spaced), QUESTION], "message 0: it has 2 parts"),
        ([QUESTION, said("system", [TEXT])], "message 1: the template needs its content as a str"),
        ([said("user", "a@@")], "message 0: it holds .@@."),
    ]:
        with pytest.raises(DataError, match=cause):
            read(lines([{"messages": chat}]), CHAT + ")")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "needs a newer headrace"),
        ('"version": 1,', "", "it has no version"),
        ("headrace-chat", "other", 'does not have "format"'),
        ('"refuse_empty"', '"refuse_emty"', "turns.system: .*did you mean 'refuse_empty'"),
        ('"user":', '"assistant":', "turns.user: it is missing"),
        ('"newlines"', '"both"', "turns.last_assistant: .*trim_start"),
        ('["@@"]', '[""]', "not empty"),
        ('"^"', "1", "start"),
        ("}\n}", "}", ""),
    ],
)
def test_a_faulty_template_is_refused(old, new, cause):
    Path("template.json").write_text(GOLDEN.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"chat: template.json: .*{cause}"):
        read(lines([{"messages": [QUESTION, ANSWER]}]), CHAT + ")", on_error="skip")


def test_choosing_a_template():
    path = lines([{"messages": [QUESTION, ANSWER]}])
    samples = read(path, 'chat("model")')
    assert "template=chatml settles that" in samples.note()
    assert samples == read_clean(path, 'chat("model", template=chatml)')
    assert "has no token" in read(path, 'chat("model", template=gemma)').note()
    with pytest.raises(FileNotFoundError, match="the built-in templates are chatml, llama3"):
        read(path, 'chat("model", template=llama)')
    Path("model/tokenizer_config.json").write_text('{"chat_template": "{{ messages }}"}')
    with pytest.raises(ValueError, match=r"tokenizer_config.json is none of .*headrace\.Chat"):
        read(path, 'chat("model")')
    with pytest.raises(ValueError, match=r"its template is Jinja.*headrace\.Chat"):
        read(path, 'chat("model", template="model/tokenizer_config.json")')


def test_a_state_does_not_fit_a_changed_template():
    path = lines([{"messages": [QUESTION, ANSWER]}])
    with Reader(path, CHAT + ")") as reader:
        state = reader.state_dict()
    Path("template.json").write_text(GOLDEN.read_text().replace("^", "!"))
    with Reader(path, CHAT + ")") as reader, pytest.raises(ValueError, match="chain"):
        reader.load_state_dict(state)


def test_a_state_fits_the_same_files_under_other_paths():
    path = lines([{"messages": [QUESTION, said("assistant", text)]} for text in "ab"])
    shutil.copytree("model", "copy")
    shutil.copy("template.json", "copy.json")
    shutil.copytree("model", "other")
    changed = Path("other/tokenizer.json")
    changed.write_text(changed.read_text().replace("<end>", "<stop>"))

    def resumed(first, second):
        with Reader(path, first) as reader:
            loop = iter(reader)
            next(loop)
            state, rest = reader.state_dict(), next(loop)["ids"].tolist()
        with Reader(path, second) as reader:
            reader.load_state_dict(state)
            return [batch["ids"].tolist() for batch in reader] == [rest]

    assert resumed(CHAT + ")", 'chat("./copy/tokenizer.json", template="copy.json")')
    assert resumed('tokenize("model")', 'tokenize(vocabulary="./copy")')
    for pair in [
        (CHAT + ")", 'chat("other", template="template.json")'),
        (CHAT + ")", CHAT + ", loss=all)"),
        ('chat("model", template=chatml)', 'chat("model", template=llama3)'),
        ('tokenize("model")', 'tokenize("other")'),
    ]:
        with pytest.raises(ValueError, match="parser_chain differs"):
            resumed(*pair)


def test_a_mixture_says_that_its_parser_chain_may_differ():
    paths = [lines([{"messages": [QUESTION, ANSWER]}])] * 2
    mixture = {"source_chains": ["", ""], "weights": [1, 1], "weights_by": "ids"}
    state = Reader(paths, CHAT + ")", **mixture).state_dict()
    with pytest.raises(ValueError, match="includes a parser_chain"):
        Reader(paths, CHAT + ", loss=all)", **mixture).load_state_dict(state)


def test_importing_the_package_imports_no_framework(script):
    script("""
        import sys, headrace
        assert headrace.Chat and not {"transformers", "jinja2", "numpy"} & set(sys.modules)
    """)


# ---- peek ----


@pytest.mark.parametrize("source", [lines, array, parquet_file])
def test_peek_suggests_chat(headrace, source):
    path = source([{"id": "x", "messages": [QUESTION, ANSWER]}])
    answer = headrace.json("peek", path)
    assert "id" in read(path, answer["suggested_chain"])
    chain = re.search("'(.*?)', where MODEL is", answer["note"])[1]
    assert list(read(path, chain.replace("MODEL", "model"))) == ["ids", "labels"]


@pytest.mark.parametrize("source", [lines, parquet_file])
def test_peek_suggests_tokenize_and_decodes_its_ids(headrace, source):
    path = source([{"text": "some words", "url": "u"}] * 2)
    chain = re.search("'(.*?)'", headrace.json("peek", path)["note"])[1]
    shown = headrace("peek", path, parser_chain=chain.replace("MODEL", "model")).stdout
    assert "    some words\n" in shown


def test_peek_marks_what_is_learnt(headrace):
    long = said("assistant", "b" + "-" * 300 + "c")
    path = lines({"messages": [QUESTION, answer]} for answer in (ANSWER, ANSWER, long))
    text = headrace("peek", path, parser_chain=CHAT + ")").stdout
    assert "^(none)U:q;a:⟦b<end>⟧$\n" in text
    assert re.search(r"a:⟦b-+ \.\.\. -+c<end>⟧\$", text)
    sample = headrace.json("peek", path, parser_chain=CHAT + ")")["fields"][0]["samples"][0]
    pieces = [(piece["text"], piece["learnt"]) for piece in sample["decoded"]]
    assert pieces == [("^(none)U:q;a:", False), ("b<end>", True), ("$", False)]


def test_peek_shows_the_chats_of_a_packed_row(headrace):
    path = lines([{"messages": [QUESTION, ANSWER]}] * 2)
    text = headrace("peek", path, parser_chain=CHAT + ")", pack="whole", pack_length=40).stdout
    assert text.count("^(none)U:q;a:⟦b<end>⟧$\n") == 2
    assert "(2 documents in all, and 8 of padding)" in text


@pytest.mark.parametrize(
    ("rest", "name", "fill"),
    [
        (") | pad_sequence(in=[ids, labels])", "labels", -100),
        (") | pad_sequence(40, in=[ids, labels], value=2)", "labels", -100),
        (") | pad_sequence(in=[ids, labels], value=[2, -1])", "labels", -1),
        (") | pad_sequence(in=labels)", "labels", -100),
        (") | pad_sequence(in=labels, value=0)", "labels", 0),
        (", out=[ids, targets]) | pad_sequence(in=[ids, targets], value=2)", "targets", -100),
    ],
)
def test_padding_is_not_learnt(rest, name, fill):
    rows = [{"messages": [QUESTION, said("assistant", text)]} for text in ("b", "bbbb")]
    with Reader(lines(rows), CHAT + rest, batch_size=2) as reader:
        batch = next(iter(reader))
    assert batch[name].numpy()[0, -3:].tolist() == [fill] * 3
    if "value=2" in rest:
        assert batch["ids"].numpy()[0, -3:].tolist() == [2] * 3


def test_labels_are_packed_alike_under_any_name():
    path = lines([{"messages": [QUESTION, ANSWER]}] * 3)
    with pytest.raises(ValueError, match="pack=whole"):
        Reader(path, CHAT + ")", pack_length=64)
    usual = read(path, CHAT + ", loss=all)", pack="whole", pack_length=64)["labels"]
    named = read(path, CHAT + ", loss=all, out=[ids, y])", pack="whole", pack_length=64)["y"]
    assert named == usual
    assert named[0][0] == named[0][-1] == -100
