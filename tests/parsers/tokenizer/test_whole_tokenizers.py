"""Real models' tokenizers, and small ones with the pipelines of others, against `tokenizers`."""

import json

import pytest

from tests.support import tokenizer_cases as cases


@pytest.fixture(autouse=True)
def oracle_on_one_thread(monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")


def usual_texts(config):
    added = [token["content"] for token in config["added_tokens"]]
    return cases.real_texts() + cases.random_texts(1, 1500, added[:3] + added[-1:])


@pytest.mark.parametrize("name", cases.MODELS)
def test_a_pretrained_model(name):
    path = cases.model_file(name)
    texts = usual_texts(json.loads(path.read_bytes()))
    cases.assert_same_ids(path, texts + cases.code_points(), threads=2)


@pytest.mark.parametrize("pipeline", cases.PIPELINES)
def test_a_trained_pipeline(pipeline):
    config = cases.trained(pipeline)
    cases.assert_same_ids(config, usual_texts(config) + cases.code_points(stride=97))


@pytest.mark.parametrize("pipeline", ["llama2", "llama3"])
@pytest.mark.parametrize("way", ["HEADRACE_CPU=c", "HEADRACE_FUSE=0", "memory_limit"])
def test_tiers_fusing_and_the_caches_size_change_no_id(pipeline, way, monkeypatch):
    if "=" in way:
        monkeypatch.setenv(*way.split("="))
    texts = cases.SENTENCES + cases.random_texts(2, 600, ["<s>", "</s>", "<"])
    limit = {} if "=" in way else {"memory_limit": "1M"}
    cases.assert_same_ids(cases.trained(pipeline), texts, **limit)
