"""The step `tokenize` on a tokenizer.json: its options, notes and refusals."""

import json
import warnings

import pytest
from headrace import DataError, DataWarning, Reader

VOCAB = {"?": 0, "a": 1, "b": 2, "<s>": 3}
FLAGS = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
CONFIG = {
    "added_tokens": [{"id": 4, "content": "<|end|>", "special": True, **FLAGS}],
    "pre_tokenizer": {"type": "WhitespaceSplit"},
    "post_processor": {"type": "BertProcessing", "cls": ["<s>", 3], "sep": ["<|end|>", 4]},
    "model": {"type": "WordLevel", "vocab": VOCAB, "unk_token": "?"},
}

pytestmark = pytest.mark.filterwarnings("error::headrace.DataWarning")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").mkdir()
    (tmp_path / "lines.txt").write_text("a b c <|end|>\n\n")
    write()


def write(**changes):
    with open("model/tokenizer.json", "w") as file:
        json.dump(CONFIG | changes, file)


def ids(chain='tokenize("model")', **options):
    with Reader("lines.txt", chain, batch_size=1, **options) as reader:
        return [batch["ids"].numpy().tolist() for batch in reader]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('"model/tokenizer.json"', [[3, 1, 2, 0, 4, 4], [3, 4]]),
        ('"model/", special=false', [[1, 2, 0, 4], []]),
        ("model, special=false, split_special=true", [[1, 2, 0, 0], []]),
        ('model, special=false, bos="<s>", eos="<|end|>"', [[3, 1, 2, 0, 4, 4], [3, 4]]),
        (
            'model, special=false, bos=["<s>", 9, b], eos=[], max_length=4',
            [[3, 9, 2, 1], [3, 9, 2]],
        ),
        ("model, special=false, eos=[7, 8]", [[1, 2, 0, 4, 7, 8], [7, 8]]),
        ("model, bos=70000, eos=0", [[70000, 3, 1, 2, 0, 4, 4, 0], [70000, 3, 4, 0]]),
    ],
)
def test_options(arguments, expected):
    assert ids(f"tokenize({arguments})") == expected


def test_a_number_in_quotes_that_is_also_a_token_is_refused():
    write(model=CONFIG["model"] | {"vocab": VOCAB | {"2": 7}}, added_tokens=[], post_processor=None)
    with pytest.raises(ValueError, match="write eos=2 for that id, or eos=7 for the token"):
        ids('tokenize(model, eos="2")')
    assert ids('tokenize(model, bos="1", eos=2)')[1] == [1, 2]


@pytest.mark.parametrize("option", ["bos=3", "eos=4"])
def test_a_token_that_comes_twice_is_noted(option):
    with pytest.warns(DataWarning, match=f"twice, from {option[:4]}.*special=false"):
        ids(f"tokenize(model, {option})")


def test_stored_lengths_are_noted_and_the_advice_works():
    write(truncation={"max_length": 4}, padding={"strategy": {"Fixed": 5}, "pad_id": 9})
    with pytest.warns(DataWarning) as caught:
        assert ids() == [[3, 1, 2, 4, 9], [3, 4, 9, 9, 9]]
    notes = " ".join(str(warning.message) for warning in caught)
    assert "cuts each text to 4 tokens; tokenize(use_stored_length=false)" in notes
    assert "pads each text to 5 tokens" in notes
    assert ids("tokenize(model, use_stored_length=false)") == [[3, 1, 2, 0, 4, 4], [3, 4]]


def test_a_file_that_is_cut_off_is_still_a_list_of_words_with_a_note(tmp_path):
    (tmp_path / "cut.json").write_text(json.dumps(CONFIG)[:-4])
    with pytest.warns(DataWarning, match="cut.json is read as a list of words.*cut off"):
        assert ids('tokenize("cut.json")') == [[1, 1, 1, 1], []]


@pytest.mark.parametrize("bad", [b"\xe9", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"])
def test_text_that_is_not_utf8_is_a_bad_record(tmp_path, bad):
    (tmp_path / "lines.txt").write_bytes(b"a\nb " + bad + b"\nb\n")
    skipped = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert ids(on_error="skip", on_skip=skipped.append) == [[3, 1, 4], [3, 2, 4]]
    assert len(skipped) == 1
    assert "lines.txt:2" in skipped[0]
    assert "not UTF-8 from byte 3" in skipped[0]


BPE = {"type": "BPE", "vocab": VOCAB, "merges": []}
UNIGRAM = {"type": "Unigram", "vocab": [["a", -1.0]]}
TWO = {"type": "Sequence", "processors": [CONFIG["post_processor"]] * 2}
STRIP = {"type": "Strip", "strip_left": True, "strip_right": True}
BLANK = {"id": 4, "content": " ", "special": False, **FLAGS, "normalized": True}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"normalizer": {"type": "Rot13"}}, 'normalizer: the type "Rot13" is not supported'),
        ({"normalizer": {"lowercase": True}}, "normalizer: type is missing"),
        ({"pre_tokenizer": {"type": "Mecab"}}, 'pre_tokenizer: the type "Mecab" is not'),
        ({"post_processor": {"type": "Odd"}}, 'post_processor: the type "Odd" is not'),
        ({"post_processor": TWO}, "two add tokens is not supported"),
        ({"model": BPE | {"type": "Tiktoken"}}, 'model: the type "Tiktoken" is not'),
        ({"model": BPE | {"dropout": 0.1}}, "dropout"),
        ({"model": BPE | {"vocab": {"a": -1}}}, 'the id of the token "a" must be from 0'),
        ({"model": BPE | {"vocab": {"\ud800": 0}}}, "half of a surrogate pair"),
        ({"model": UNIGRAM | {"unk_id": 1}}, "unk_id must be from 0 to 0"),
        ({"model": UNIGRAM | {"vocab": [["a", float("nan")]]}}, "is not finite"),
        ({"model": UNIGRAM | {"vocab": [["a"]]}}, "entry 0 of vocab is not a token and a score"),
        ({"version": "2.0"}, 'the version "2.0" is not supported'),
        ({"model": 7}, "is JSON, but has no model"),
        ({"normalizer": STRIP, "added_tokens": [BLANK]}, "is empty once it is normalized"),
    ],
)
def test_what_we_cannot_follow_is_refused_at_open(changes, message):
    write(**changes)
    with pytest.raises(ValueError, match="model/tokenizer.json: .*" + message):
        Reader("lines.txt", "tokenize(model)", on_error="skip")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": UNIGRAM}, 'cannot spell "b"'),
        ({"model": CONFIG["model"] | {"unk_token": "absent"}}, 'cannot spell "c"'),
        ({"truncation": {"max_length": 3, "strategy": "OnlySecond"}}, "second of a pair"),
    ],
)
def test_a_text_on_which_tokenizers_fails_is_a_bad_record(changes, message, headrace):
    write(**changes)
    done = headrace("dump", "lines.txt", "-o", "out", parser_chain="tokenize(model)", status=1)
    assert "lines.txt:1" in done.stderr
    assert message in done.stderr


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ("tokenize(model, lower=true)", "do not go with a tokenizer.json"),
        ('tokenize(model, eos="</s>")', 'eos: the tokenizer lacks the token "</s>"'),
        ("tokenize(model, eos=-2)", "eos must be"),
        ("tokenize(model, max_length=3, eos=0)", "max_length must be above 3"),
        ('tokenize(eos="a")', "eos must be"),
        ('tokenize(".")', "./tokenizer.json"),
    ],
)
def test_wrong_options(chain, message, headrace):
    done = headrace("dump", "lines.txt", "-o", "out", parser_chain=chain, status=None)
    assert done.returncode
    assert message in done.stderr


def test_a_state_and_a_cache_fit_only_the_same_file():
    chain = 'tokenize(model, special=false) | cache(file="kept")'
    assert ids(chain)[0] == [1, 2, 0, 4]
    with Reader("lines.txt", "tokenize(model)", batch_size=1) as reader:
        next(iter(reader))
        state = reader.state_dict()
    with Reader("lines.txt", "tokenize(model)", batch_size=1) as reader:
        reader.load_state_dict(state)
        assert [batch["ids"].numpy().tolist() for batch in reader] == [[3, 4]]

    write(model=CONFIG["model"] | {"vocab": VOCAB | {"a": 2, "b": 1}})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert ids(chain)[0] == [2, 1, 0, 4]
    with pytest.raises(ValueError, match="state"):
        Reader("lines.txt", "tokenize(model)", batch_size=1).load_state_dict(state)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("model, max_length=4", [[3, 1, 2, 4], [3, 4]]),
        ("model, max_length=5, bos=8, eos=9", [[8, 3, 1, 4, 9], [8, 3, 4, 9]]),
        ("model, max_length=2, special=false, eos=9", [[1, 9], [9]]),
        ("max_length=3, eos=256", [[97, 32, 256], [256]]),
    ],
)
def test_max_length_counts_and_keeps_what_is_added(arguments, expected):
    assert ids(f"tokenize({arguments})") == expected


@pytest.mark.parametrize(("side", "kept"), [("Right", [1, 2, 0]), ("Left", [2, 0, 4])])
def test_max_length_replaces_the_stored_lengths_but_not_their_side(side, kept):
    write(truncation={"max_length": 3, "direction": side}, padding={"strategy": {"Fixed": 8}})
    assert ids("tokenize(model, max_length=5)") == [[3, *kept, 4], [3, 4]]


def test_padding_advises_the_cut_that_keeps_the_last_token():
    with pytest.raises(DataError, match="'ids' has 6 tokens; give max_length=3"):
        ids("tokenize(model) | pad_sequence(3)")
    assert ids("tokenize(model, max_length=3) | pad_sequence(3)") == [[[3, 1, 4]], [[3, 4, 0]]]


@pytest.mark.filterwarnings("ignore::headrace.DataWarning")
def test_a_mask_over_stored_padding_is_refused():
    write(padding={"strategy": {"Fixed": 8}})
    with pytest.raises(
        ValueError, match=r"padded 'ids' already.*use_stored_length=false.*max_length="
    ):
        ids("tokenize(model) | pad_sequence(mask=mask)")
    chain = "tokenize(model, use_stored_length=false, max_length=4) | pad_sequence(mask=mask)"
    with Reader("lines.txt", chain, batch_size=2) as reader:
        assert next(iter(reader))["mask"].numpy().tolist() == [[1, 1, 1, 1], [1, 1, 0, 0]]


def test_true_is_a_token_only_in_quotes():
    write(model=CONFIG["model"] | {"vocab": VOCAB | {"true": 7}}, added_tokens=[])
    with pytest.raises(ValueError, match="eos=true is no switch; give the token in quotes"):
        ids("tokenize(model, eos=true)")
    assert ids('tokenize(model, special=false, eos="true")')[1] == [7]


@pytest.mark.parametrize("path", ["chat_template.jinja", "merges.txt", "model/vocab.txt"])
def test_another_file_of_a_model_is_a_list_of_words_with_a_note(tmp_path, path):
    (tmp_path / "model/tokenizer_config.json").write_text("{}")
    for name in (path, "words.txt"):
        (tmp_path / name).write_text("b\na\n")
    with pytest.warns(DataWarning, match="read as a list of words.*the model's folder"):
        assert ids(f'tokenize("{path}")') == [[1, 0, 2, 2], []]
    assert ids('tokenize("words.txt")') == [[1, 0, 2, 2], []]
