"""Byte-pair encoding and the known split patterns, against `tokenizers`."""

import json
import random

import headrace
import pytest
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import ByteLevel

BYTES = sorted(ByteLevel.alphabet())
CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
PREFIX = r"[^\r\n\p{L}\p{N}]?"
HEAD, TAIL = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
OTHERS, SPACES = r" ?[^\s\p{L}\p{N}]+", r"\s*[\r\n]+|\s+(?!\S)|\s+"
REGEXES = {
    "gpt2": rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{OTHERS}|\s+(?!\S)|\s+",
    "llama3": rf"{CONTRACTION}|{PREFIX}\p{{L}}+|\p{{N}}{{1,3}}|{OTHERS}[\r\n]*|{SPACES}",
    "qwen": rf"{CONTRACTION}|{PREFIX}\p{{L}}+|\p{{N}}|{OTHERS}[\r\n]*|{SPACES}",
    "qwen with marks": rf"{CONTRACTION}|{PREFIX}[\p{{L}}\p{{M}}]+|\p{{N}}"
    rf"| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{SPACES}",
    "o200k": rf"{PREFIX}{HEAD}*{TAIL}+{CONTRACTION}?|{PREFIX}{HEAD}+{TAIL}*{CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}|{OTHERS}[\r\n/]*|{SPACES}",
    "tekken": rf"{PREFIX}{HEAD}*{TAIL}+|{PREFIX}{HEAD}+{TAIL}*|\p{{N}}|{OTHERS}[\r\n/]*|{SPACES}",
}
# Each class in each size, and the parts of contractions. U+11DE0 is a digit only to Digits.
PIECES = [
    *"   \n\n\r\t\x85\xa0\u3000\x1f\0",
    *"asAS\xe9\xc9\u01c5\u02b0\u4e2d\U0001d400\U00020000\u0301\u093e",
    *"09\xb2\u0967\U0001d7ce\U00011de0//!\u2019\U0001f600",
    *["'", "'s", "'T", "'re", "'vE", "'ll", "'l", "'m", "'d", "'\u017f"],
]


def byte_level(*, splits=True, space=False):
    options = {"use_regex": splits, "add_prefix_space": space, "trim_offsets": True}
    return {"type": "ByteLevel", **options}


def split(regex, behavior="Isolated", *, invert=False):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": behavior, "invert": invert}


def digits(*, individual):
    return {"type": "Digits", "individual_digits": individual}


SPLITTERS = {
    **{name: [split(regex), byte_level(splits=False)] for name, regex in REGEXES.items()},
    "inverted": [split(REGEXES["llama3"], "Removed", invert=True), byte_level(splits=False)],
    "twice": [split(REGEXES["o200k"]), byte_level()],
    "byte level": [byte_level()],
    "space": [byte_level(space=True)],
    "space for each word": [split(REGEXES["qwen"]), byte_level(splits=False, space=True)],
    "single digits": [digits(individual=True), byte_level()],
    "runs of digits": [digits(individual=False), byte_level()],
}


def write_tokenizer(folder, tokens, merges=(), steps=(), **options):
    vocab = tokens if isinstance(tokens, dict) else {token: i for i, token in enumerate(tokens)}
    model = {"type": "BPE", "vocab": vocab, "merges": list(merges), **options}
    splitter = {"type": "Sequence", "pretokenizers": list(steps)}
    path = folder / "tokenizer.json"
    path.write_text(json.dumps({"added_tokens": [], "pre_tokenizer": splitter, "model": model}))
    return path


def our_ids(path, texts, **options):
    lines = path.with_name("texts.jsonl")
    lines.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    reader = headrace.Reader(lines, f'json(text) | tokenize("{path}")', batch_size=1, **options)
    return [batch["ids"].numpy().tolist() for batch in reader]


def their_ids(path, texts):
    return [encoding.ids for encoding in Tokenizer.from_file(str(path)).encode_batch_fast(texts)]


def assert_same(got, expected, texts):
    for ours, theirs, text in zip(got, expected, texts, strict=True):
        assert ours == theirs, ascii(text[:200])


def random_text(rng, pieces, most):
    """It draws on only a few pieces, so that they meet in every order."""
    few = rng.choices(pieces, k=rng.randint(2, 7))
    return "".join(rng.choices(few, k=rng.randint(1, most)))


@pytest.mark.parametrize("name", SPLITTERS)
def test_scanners_and_pcre2_find_the_words_of_tokenizers(name, tmp_path, monkeypatch):
    # With a suffix and no merges, the ids show where each word ends.
    tokens = [*BYTES, *(f"{byte}</w>" for byte in BYTES)]
    path = write_tokenizer(tmp_path, tokens, steps=SPLITTERS[name], end_of_word_suffix="</w>")
    rng = random.Random(name)
    texts = [random_text(rng, PIECES, 60) for _ in range(600)]
    expected = their_ids(path, texts)
    assert_same(our_ids(path, texts), expected, texts)
    for setting in [("HEADRACE_CPU", "c"), ("HEADRACE_FUSE", "0")]:
        monkeypatch.setenv(*setting)
        assert_same(our_ids(path, texts), expected, texts)


def random_model(rng, letters):
    """Its merges come in any order, may repeat, and may take unknown and fallback tokens."""
    prefix, suffix = (rng.choice(["", "", "", "", affix]) for affix in ("##", "</w>"))
    options = {name: rng.random() < 0.5 for name in ("fuse_unk", "byte_fallback")}
    options |= {"continuing_subword_prefix": prefix, "end_of_word_suffix": suffix or None}
    options |= {"ignore_merges": rng.random() < 0.2, "unk_token": rng.choice([None, "<unk>"])}
    spellings = sorted({p + c + s for c in letters for p in ("", prefix) for s in ("", suffix)})
    tokens = ["<unk>", "<0x0A>", *(token for token in spellings if rng.random() < 0.85)]
    merges = []
    for _ in range(rng.randint(0, 80)):
        left, right = (rng.choice(tokens[: rng.choice([8, 16, 200])]) for _ in range(2))
        if right.startswith(prefix) and len(left + right) < 40:
            merges.append([left, right])
            tokens.append(left + right.removeprefix(prefix))
    if rng.random() < 0.3:
        rng.shuffle(merges)
    lacking = rng.choice([None, 0xA9, ord("b")])
    tokens += [f"<0x{byte:02X}>" for byte in range(256) if byte != lacking]
    vocab = {token: i for i, token in enumerate([*tokens, "aaa", "abab"])}
    if rng.random() < 0.1:
        vocab[rng.choice(tokens[:30])] = vocab[rng.choice(tokens[:30])]
    return vocab, merges, options


@pytest.mark.parametrize("has_bytes", [False, True])
def test_random_models_give_the_ids_of_tokenizers(has_bytes, tmp_path):
    pieces = [*"aab\u2581\u2581\xe9\U0001f600\n "]
    letters = "ab\u0120\xc3\xa9" if has_bytes else "ab\u2581\xe9\U0001f600"
    for seed in range(100):
        rng = random.Random(seed)
        vocab, merges, options = random_model(rng, letters)
        steps = [byte_level(splits=seed % 2 == 0)] if has_bytes else []
        path = write_tokenizer(tmp_path, vocab, merges, steps, **options)
        texts = [random_text(rng, pieces, most) for most in [4, 16, 70, 300] * 5]
        assert_same(our_ids(path, texts, threads=1), their_ids(path, texts), texts)


def test_a_word_of_a_megabyte(tmp_path):
    merges = [["a", "b"], ["a", "a"], ["b", "a"], ["b", "b"], ["aa", "aa"], ["ab", "ba"]]
    path = write_tokenizer(tmp_path, ["a", "b", *map("".join, merges)], merges, [byte_level()])
    texts = ["".join(random.Random(0).choices("aab", k=1 << 20))]
    assert_same(our_ids(path, texts), their_ids(path, texts), texts)


def test_a_small_memory_limit_changes_no_id(tmp_path):
    rng = random.Random(0)
    merges = [[a, b] for a in "\u0120abc" for b in "abc"]
    path = write_tokenizer(tmp_path, [*BYTES, *map("".join, merges)], merges, [byte_level()])
    words = [" " + "".join(rng.choices("abc", k=rng.randint(1, 24))) for _ in range(8000)]
    texts = ["".join(rng.choices(words, k=200)) for _ in range(100)]
    got = our_ids(path, texts, threads=2, memory_limit=2 << 20)
    assert_same(got, their_ids(path, texts), texts)


def test_merges_may_be_written_as_in_merges_txt(tmp_path):
    path = write_tokenizer(tmp_path, ["a", "b", "ab"], ["#version: 0.2", "a b"], dropout=0.0)
    assert our_ids(path, ["abba"]) == their_ids(path, ["abba"]) == [[2, 1, 0]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dropout": 0.1}, "dropout is not supported"),
        ({"merges": [["a", "c"]]}, "merge 0 needs the token .c., which vocab lacks"),
        ({"merges": ["a b", "b a"]}, "merge 1 needs the token .ba."),
        ({"merges": ["a b a"]}, "merge 0 is not a pair"),
        ({"merges": ["a b"], "continuing_subword_prefix": "##"}, "lacks the prefix"),
        ({"unk_token": "?"}, ".c. has no token, and vocab lacks the unk_token"),
    ],
)
def test_what_cannot_be_followed_is_refused(options, cause, tmp_path):
    path = write_tokenizer(tmp_path, ["a", "b", "ab"], **options)
    with pytest.raises(ValueError, match=cause):
        our_ids(path, ["abc"])
