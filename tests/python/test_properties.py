"""What a reader tells about its fields."""

import dataclasses
import wave
from pathlib import Path

import headrace
import pytest


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ids.txt").write_text("1 2\n3\n")


def test_rates_come_out_and_the_steps_own_attributes_do_not():
    with wave.open("a.wav", "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(bytes(32000))
    reader = headrace.Reader("a.wav", "decode_audio")
    assert reader.field_property("audio", "sample_rate") == 16000
    assert reader.field_property("audio", "frame_rate") is None
    reader = headrace.Reader("a.wav", "decode_audio | log_mel(80, seconds=1)")
    assert reader.field_property("features", "frame_rate") == 100
    assert reader.field_property("features", "bins_first") is None


def test_every_field_of_a_batch_says_whether_it_is_text():
    reader = headrace.Reader("ids.txt", "ints", meta=True)
    marks = {name: reader.field_property(name, "text") for name in next(iter(reader))}
    assert marks == {"ids": 0, "_index": 0, "_key": 1}
    assert reader.field_property("_segments", "text") is None
    reader = headrace.Reader("ids.txt", "ints", pack="whole", pack_length=4, last_batch="pad")
    marks = {name: reader.field_property(name, "text") for name in next(iter(reader))}
    assert "_cu_seqlens" in marks
    assert set(marks.values()) == {0}


def test_a_sources_statistics_can_gain_fields():
    reader = headrace.Reader(["ids.txt", "ids.txt"], source_chains=["ints", "ints"], weights=[1, 1])
    first, _ = reader.stats().sources
    with pytest.raises(TypeError):
        headrace.SourceStats(*dataclasses.astuple(first))
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.samples = 1
