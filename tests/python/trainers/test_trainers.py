"""Lightning, Accelerate and the Trainer of transformers, on one process and on two.

The jobs that are launched make checks of their own, which need the frameworks.
"""

import importlib.util
import json
from pathlib import Path

import pytest

from tests.python.trainers.launching import FRAMEWORKS, launch

pytestmark = [
    pytest.mark.skipif(not importlib.util.find_spec(name), reason=f"needs {name}")
    for name in FRAMEWORKS
]

HERE = Path(__file__).parent
COUNT, BAD = 27, (4, 13, 14)
# What one pass over each kind of Loader in loaders.py must count.
COUNTED = {
    "plain": list(range(COUNT)),
    "short": list(range(COUNT)),
    "skips": [n for n in range(COUNT) if n not in BAD],
    "few": list(range(7)),
}
RUNS = [(ranks, kind) for ranks in (1, 2) for kind in ("length", "no length", "endless")]
RUNS += [(2, "own sampler")]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "ids.txt").write_text("".join(f"{n}\n" for n in range(COUNT)))
    (folder / "damaged.txt").write_text("".join(f"{'x' * (n in BAD)}{n}\n" for n in range(COUNT)))
    (folder / "sentences.txt").write_text("1 2\n3 4 5\n6 7 8 9\n2 4\n1 3 5 7\n9 8 7\n10 11 12 13\n")
    return folder


@pytest.mark.parametrize(("ranks", "kind"), RUNS)
def test_lightning_resumes_from_every_checkpoint(data, tmp_path, ranks, kind):
    settings = {"max_steps": 6, "val_check_interval": 4} if kind == "endless" else {"max_epochs": 2}
    found = launch(ranks, "with_lightning.resume_everywhere", data, tmp_path, kind, settings)
    assert found == [(12, 10) if kind == "endless" else (10, 10)] * ranks


@pytest.mark.parametrize("kind", ["length", "no length"])
@pytest.mark.parametrize(
    "settings",
    [
        {"max_steps": 6},
        {"max_epochs": 2, "val_check_interval": 5},
        {"max_epochs": 2, "reload_dataloaders_every_n_epochs": 1},
    ],
    ids=" ".join,
)
def test_lightning_resumes_with_other_settings(data, tmp_path, kind, settings):
    found = launch(1, "with_lightning.resume_everywhere", data, tmp_path, kind, settings)
    assert found == [(10, 10)]


@pytest.mark.parametrize(("compat_level", "batch"), [(0, 5), (1, 0)])
def test_the_first_release_gave_epoch_0_again(data, tmp_path, compat_level, batch):
    job = "with_lightning.first_batch_after_an_epoch"
    assert launch(1, job, data, tmp_path, compat_level) == [batch]


@pytest.mark.parametrize(("ranks", "kind"), RUNS)
def test_accelerate_resumes_from_every_checkpoint(data, tmp_path, ranks, kind):
    found = launch(ranks, "with_accelerate.resume_everywhere", data, tmp_path, kind)
    assert found == [5 if kind == "endless" else 7] * ranks


@pytest.mark.parametrize(("ranks", "kind"), RUNS)
def test_the_trainer_resumes_from_every_step(data, tmp_path, ranks, kind):
    found = launch(ranks, "with_transformers.resume_everywhere", data, tmp_path, kind, "steps")
    assert found == [[2, 4, 6, 8, 10, 12] if kind == "endless" else [2, 4, 5, 7, 9, 10]] * ranks


@pytest.mark.parametrize("kind", ["length", "no length"])
def test_the_trainer_resumes_between_epochs(data, tmp_path, kind):
    assert launch(1, "with_transformers.resume_everywhere", data, tmp_path, kind, "epoch") == [
        [5, 10]
    ]


def test_the_trainer_resumes_twice_where_a_callback_cuts_epochs(data, tmp_path):
    launch(1, "with_transformers.resume_twice_in_cut_epochs", data, tmp_path)


@pytest.mark.parametrize(("before", "after"), [(1, 2), (2, 1)])
@pytest.mark.parametrize("framework", ["lightning", "accelerate", "transformers"])
def test_virtual_ranks_resume_on_another_world_size(data, tmp_path, framework, before, after):
    def global_batches(ranks, resumes):
        seen = launch(ranks, f"with_{framework}.endless", data, tmp_path, resumes)
        return [[n for batch in step for n in batch] for step in zip(*seen, strict=True)]

    wanted = global_batches(before, False)
    assert len(wanted) >= 6
    assert global_batches(after, True) == wanted


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_metric_counts_each_sample_once(data, tmp_path, ranks):
    kinds = list(COUNTED)
    for means in launch(ranks, "with_lightning.evaluate", data, kinds):
        assert means == pytest.approx([sum(ids) / len(ids) for ids in COUNTED.values()])
    gathered = launch(ranks, "with_accelerate.evaluate", data, kinds)
    gathered += launch(ranks, "with_transformers.evaluate", data, tmp_path, kinds)
    for found in gathered:
        # Short batches are made by moving records to the last step.
        found[kinds.index("short")].sort()
        assert found == list(COUNTED.values())


def test_padding_does_not_change_what_a_language_model_learns(data, tmp_path):
    (alone,) = launch(1, "with_transformers.language_model", data, tmp_path)
    for shared in launch(2, "with_transformers.language_model", data, tmp_path):
        assert shared == pytest.approx(alone, abs=1e-5)


def test_the_trainer_predicts_each_packed_row_once(data, tmp_path):
    (found,) = launch(1, "with_transformers.packed", data, tmp_path)
    assert found == [*map(int, (data / "sentences.txt").read_text().split()), 0, 0]


def test_the_trainer_gathers_the_targets_of_detectors(data, tmp_path):
    assert launch(2, "with_transformers.targets", data, tmp_path) == [[*range(1, COUNT + 1)]] * 2


def test_accelerate_saves_on_the_main_process_alone(data, tmp_path):
    launch(2, "with_accelerate.save_on_one_process", data, tmp_path)


def test_the_trainer_takes_data_sets_beside_loaders(data, tmp_path):
    launch(1, "with_transformers.data_sets_beside_loaders", data, tmp_path)


def test_what_would_be_wrong_in_silence_is_refused(data, tmp_path):
    launch(1, "with_transformers.refusals", data, tmp_path / "transformers")
    launch(2, "with_accelerate.refusals", data, tmp_path / "accelerate")
    launch(2, "with_lightning.wrong_share", data)


@pytest.mark.parametrize("framework", ["lightning", "transformers"])
def test_a_version_with_other_private_parts_is_reported(data, tmp_path, framework):
    launch(1, f"with_{framework}.other_versions", data, tmp_path)


def test_lightning_resumes_a_subclass_of_loader(data, tmp_path):
    launch(1, "with_lightning.resume_a_subclass", data, tmp_path)


def test_pytorch_lightning_resumes_too(data, tmp_path):
    assert launch(1, "with_lightning.resume_under_the_older_name", data, tmp_path) == [(10, 10)]


def test_the_trainer_resumes_though_its_loader_was_asked_for_twice(data, tmp_path):
    launch(1, "with_transformers.ask_for_the_loader_again", data, tmp_path)


def test_the_draws_of_two_ranks_are_refused_by_one(data, tmp_path):
    launch(2, "with_accelerate.train", data, "own sampler", tmp_path)
    with pytest.raises(AssertionError, match=r"ValueError: .* so it needs as many processes"):
        launch(1, "with_accelerate.train", data, "own sampler", None, tmp_path / "2 0")


def test_the_golden_files_are_read_and_written(data, tmp_path):
    stored = (HERE / "golden_rank.json").read_text()
    assert launch(1, "with_transformers.golden", data, tmp_path, stored) == [stored]
    stored = json.loads((HERE / "golden_ranks.json").read_text())
    assert launch(2, "with_lightning.golden", data, tmp_path, stored) == [stored] * 2


def test_no_framework_is_imported_unasked(script):
    script(f"import sys, headrace; assert not {set(FRAMEWORKS)} & set(sys.modules)")
