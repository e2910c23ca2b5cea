"""The vocab.json of a CTC model: case, unknown characters, and the padding of its labels."""

import json
from pathlib import Path

import pytest
from headrace import DataWarning, Reader

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(letters, texts, chain):
        tokens = ["<pad>", "<unk>", "|", *letters]
        Path("vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
        Path("a.txt").write_bytes("\n".join(texts).encode(errors="surrogateescape"))
        with Reader("a.txt", chain, batch_size=9) as reader:
            (batch,) = reader
        return batch["labels"].tolist()

    return read


def tokenize(options=""):
    return f'tokenize("vocab.json", out=labels{options})'


@pytest.mark.parametrize("letters", ["AKÜЯȺ", "aküяⱥ", "AkÜяȺ"])
def test_letters_get_the_case_of_the_vocabulary(labels, letters):
    made = labels(letters, ["aküяⱥ A", "AKÜЯȺ<pad>a<unk>"], tokenize(", ignore_case=true"))
    assert made == [[3, 4, 5, 6, 7, 2, 3], [3, 4, 5, 6, 7, 0, 3, 1]]


def test_a_letter_that_is_there_in_both_cases_keeps_its_own(labels):
    assert labels("aAb", ["aAB"], tokenize(", ignore_case=true")) == [[3, 4, 5]]


def test_broken_text_stays_a_bad_record(labels):
    with pytest.raises(Exception, match="UTF-8"):
        labels("A", ["a", "a\udcf0"], tokenize(", ignore_case=true"))


@pytest.mark.parametrize(
    ("options", "note"),
    [("", 'such as "a", .* ignore_case=true'), (", ignore_case=true", 'such as "!", [^=]*$')],
)
def test_the_note_names_a_character(labels, options, note):
    with pytest.warns(DataWarning, match=note):
        labels("A", ["A <pad>a!"], tokenize(options))


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        (tokenize(", lower=true"), "vocabulary of characters; ignore_case=true"),
        ("tokenize(ignore_case=true)", "only with the vocab.json .* lower=true"),
        ('tokenize("facebook/wav2vec2-base-960h")', "No such file.* local folder.*hf download"),
        ('tokenize("absent.json")', "No such file[^;]*$"),
    ],
)
def test_refusals_say_what_to_do(labels, chain, message):
    with pytest.raises((OSError, ValueError), match=message):
        labels("A", ["A"], chain)


@pytest.mark.parametrize(
    ("steps", "padding"),
    [("pad_sequence", -100), ("truncate(2) | pad_sequence(2)", -100), ("pad_sequence(value=0)", 0)],
)
def test_a_models_tokens_are_padded_as_labels_alone_too(labels, steps, padding):
    assert labels("A", ["AA", "A"], f"{tokenize()} | {steps}") == [[3, 3], [3, padding]]


def test_labels_that_the_first_release_made_keep_their_zeros_with_a_note(labels):
    chain = "tokenize(out=labels) | pad_sequence"
    with pytest.warns(DataWarning, match="pads 'labels' with 0.* value=-100"):
        assert labels("", ["AA", "A"], chain) == [[65, 65], [65, 0]]
    assert labels("", ["AA", "A"], f"{chain}(value=0)") == [[65, 65], [65, 0]]
