"""Added tokens, post-processors, stored lengths, WordPiece and Unigram, against `tokenizers`."""

import itertools
import random

import pytest
from headrace import DataWarning

from tests.support import tokenizer_cases as cases

pytestmark = pytest.mark.filterwarnings("ignore::headrace.DataWarning")

ALPHABET = "ab_ \n\u3000é中<>A1"
LOWERCASE = {"type": "Lowercase"}
SPACES = {"type": "WhitespaceSplit"}
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": True}


def added(content, **flags):
    names = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    return {"id": 0, "content": content, **dict.fromkeys(names, False), **flags}


def word_piece(tokens, prefix="##", most=100):
    return {
        "type": "WordPiece",
        "vocab": {token: number for number, token in enumerate(dict.fromkeys(["?", *tokens]))},
        "unk_token": "?",
        "continuing_subword_prefix": prefix,
        "max_input_chars_per_word": most,
    }


def by_characters(**parts):
    """Its ids show each character, and where each word starts."""
    tokens = [prefix + character for prefix in ("", "##") for character in ALPHABET + "▁"]
    return {"model": word_piece(tokens), **parts}


def strings(rng, count, longest, parts=ALPHABET):
    return ["".join(rng.choices(parts, k=rng.randint(1, longest))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(4))
def test_added_tokens_with_any_flags(seed):
    rng = random.Random(seed)
    prepend = {"type": "Prepend", "prepend": "▁"}
    for _ in range(25):
        # The oracle chooses by chance between two that are normalized alike.
        contents = {text.lower(): text for text in strings(rng, rng.randint(1, 9), 3)}.values()
        # It fails where a token strips from both sides of one that is all white space.
        lstrip = not any(map(str.isspace, contents))
        tokens = [
            added(
                content,
                lstrip=lstrip and rng.random() < 0.4,
                **{
                    n: rng.random() < 0.4
                    for n in ("single_word", "rstrip", "normalized", "special")
                },
            )
            for content in contents
        ]
        config = by_characters(
            added_tokens=tokens,
            normalizer=rng.choice([None, LOWERCASE, prepend]),
            pre_tokenizer=rng.choice([None, METASPACE]),
        )
        texts = strings(rng, 60, 16, [*ALPHABET, *contents])
        cases.assert_same_ids(config, texts, split_special=rng.random() < 0.3)


def test_added_tokens_are_numbered_anew_with_a_note():
    tokens = [added("X", id=50), added("b", id=20), added(""), added("Y"), added("X", lstrip=True)]
    config = by_characters(added_tokens=tokens)
    config["model"]["vocab"]["b"] = 90
    with pytest.warns(DataWarning, match='token "X" the id 50, but it gets 27'):
        cases.assert_same_ids(config, ["a XbY", "YX"])


def template(*pieces):
    single = [
        {"Sequence" if piece == "A" else "SpecialToken": {"id": piece, "type_id": 0}}
        for piece in pieces
    ]
    special = {"s": {"id": "s", "ids": [70, 71], "tokens": ["s", "t"]}}
    return {"type": "TemplateProcessing", "single": single, "pair": [], "special_tokens": special}


BERT = {"type": "BertProcessing", "cls": ["c", 80], "sep": ["s", 81]}
OFFSETS = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True}
PROCESSORS = [
    None,
    BERT,
    BERT | OFFSETS | {"type": "RobertaProcessing"},
    template("s", "s", "A", "s"),
    {"type": "Sequence", "processors": [OFFSETS, template("A", "s")]},
]


@pytest.mark.parametrize("processor", PROCESSORS)
def test_post_processors_truncation_and_padding(processor):
    rng = random.Random(5)
    texts = ["".join(rng.choices("ab1", k=size)) for size in range(12)]
    lengths = [None, 0, 1, 2, 7]
    paddings = [None, "BatchLongest", {"Fixed": 0}, {"Fixed": 6}]
    for length, strategy, special in itertools.product(lengths, paddings, [True, False]):
        config = by_characters(post_processor=processor)
        if length is not None:
            config["truncation"] = {
                "max_length": length,
                "stride": 0,
                "strategy": rng.choice(["LongestFirst", "OnlyFirst"]),
                "direction": rng.choice(["Left", "Right"]),
            }
        if strategy:
            config["padding"] = {
                "strategy": strategy,
                "direction": rng.choice(["Left", "Right"]),
                "pad_to_multiple_of": rng.choice([None, 0, 4]),
                "pad_id": 99,
                "pad_type_id": 0,
                "pad_token": "p",
            }
        cases.assert_same_ids(config, texts, special=special)


@pytest.mark.parametrize(("prefix", "most"), [("##", 100), ("", 100), ("a", 5), ("unused", 9)])
def test_word_piece(prefix, most):
    rng = random.Random(6)
    tokens = strings(rng, 30, 3, "ab#é中")
    if prefix != "unused":
        tokens += [prefix + token for token in strings(rng, 30, 2, "ab#é中")]
    config = {"model": word_piece(tokens, prefix, most), "pre_tokenizer": SPACES}
    cases.assert_same_ids(config, strings(rng, 500, 20, "aabb#é中  "))


def test_word_level_with_no_type():
    model = {"vocab": {"a": 5, "?": 1, "é中": 0}, "unk_token": "?"}
    cases.assert_same_ids({"model": model, "pre_tokenizer": SPACES}, ["a aa é中", "", "? b"])


@pytest.mark.parametrize("byte_tokens", [[], cases.BYTE_TOKENS, cases.BYTE_TOKENS[:0xE0]])
def test_unigram_with_ties_unknowns_and_repeated_tokens(byte_tokens):
    rng = random.Random(len(byte_tokens))
    for _ in range(12):
        tokens = ["<u>", "", *strings(rng, rng.randint(3, 40), 4, "abcé中"), *byte_tokens]
        vocab = [[token, rng.choice([-1, -2.0, -3, -0.1, -0.2, -0.3, 0, -40])] for token in tokens]
        unknown = rng.choice([0, 2])
        model = {"type": "Unigram", "vocab": vocab, "unk_id": unknown}
        texts = strings(rng, 100, 14, [*"aabbcé中x😀", "<u>"])
        cases.assert_same_ids({"model": model | {"byte_fallback": bool(byte_tokens)}}, texts)


def test_the_last_bit_of_a_score_is_the_oracles():
    """Each word's two spellings tie, if the scores are rounded rightly. The oracle's are not."""
    rng = random.Random(8)
    vocab, words = [["?", 0]], []
    for code in range(0x4E00, 0x4E00 + 800, 2):
        scale = 10.0 ** rng.choice([0, 0, 1, -7, -30, 25])
        first, second = -rng.random() * scale, -rng.random() * scale
        words.append(chr(code) + chr(code + 1))
        vocab += [[chr(code), first], [chr(code + 1), second], [words[-1], first + second]]
    cases.assert_same_ids({"model": {"type": "Unigram", "vocab": vocab, "unk_id": 0}}, words)


def test_a_word_of_a_megabyte():
    """Quadratic time would take hours."""
    unigram = {"type": "Unigram", "vocab": [["?", 0], ["a" * 16, -1], ["a", -1]], "unk_id": 0}
    cases.assert_same_ids({"model": unigram}, ["a" * (1 << 20) + "x" * (1 << 16)])
    cases.assert_same_ids({"model": word_piece(["a"])}, ["a" * (1 << 20)])
