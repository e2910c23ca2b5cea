"""A Loader's batches go into models as they are: text has one type, and fields have their names."""

import io
import json
import tarfile

import numpy as np
import pytest
import soundfile
from headrace import DataError, DataWarning, Field, Reader, Step
from PIL import Image

torch = pytest.importorskip("torch")
pa = pytest.importorskip("pyarrow")
Loader = pytest.importorskip("headrace.torch").Loader

WORDS = ["caf\u00e9", "tea"]
RAW = [word.encode() for word in WORDS]


def first(source, chain=None, **options):
    return next(iter(Loader(source, chain, batch_size=2, ragged="list", **options)))


@pytest.fixture
def lines(tmp_path):
    (tmp_path / "lines.txt").write_text("\n".join(WORDS), "utf-8")
    return tmp_path / "lines.txt"


@pytest.fixture
def corpus(tmp_path):
    folder = tmp_path / "corpus" / "1" / "2"
    folder.mkdir(parents=True)
    for number in range(2):
        soundfile.write(folder / f"1-2-{number:04}.flac", np.sin(np.arange(4000) / 9) / 2, 16000)
    (folder / "1-2.trans.txt").write_text("1-2-0000 ONE\n1-2-0001 THREE\n")
    return tmp_path / "corpus"


@pytest.fixture
def coco(tmp_path):
    for number, size in enumerate([(64, 48), (40, 56)]):
        Image.new("RGB", size, (9, 99, 199)).save(tmp_path / f"{number}.jpg")
    images = [
        {"id": 0, "file_name": "0.jpg", "width": 64, "height": 48},
        {"id": 1, "file_name": "1.jpg", "width": 40, "height": 56},
    ]

    def write(*annotations):
        numbered = [{"id": n, "image_id": 0, **each} for n, each in enumerate(annotations)]
        content = {"images": images, "annotations": numbered}
        if "bbox" in annotations[0]:
            content["categories"] = [{"id": 7, "name": "cat"}]
        (tmp_path / "coco.json").write_text(json.dumps(content))
        return tmp_path / "coco.json"

    return write


# ---- Text ----


def test_text_files_give_text_and_other_files_bytes(lines, tmp_path, corpus, coco):
    assert first(lines)["data"] == WORDS
    assert first(lines, shuffle=True, shuffle_mode="global")["data"] in (WORDS, WORDS[::-1])
    assert first([lines, lines], names=["a", "b"]) == {"a": WORDS, "b": WORDS}
    (tmp_path / "t.csv").write_text("name,n\ncaf\u00e9,1\ntea,2\n", "utf-8")
    assert first(tmp_path / "t.csv", "csv(text=name)")["name"] == WORDS
    rows = [{"name": word, "tags": [word], "file": "lines.txt"} for word in WORDS]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert first(tmp_path / "t.jsonl", "json | read_file(in=file)") == {
        "name": WORDS,
        "tags": [[word] for word in WORDS],
        "data": [lines.read_bytes()] * 2,
    }
    speech = first(corpus, format="librispeech")
    assert (speech["text"], speech["data"][0][:4]) == (["ONE", "THREE"], b"fLaC")
    assert first(coco({"caption": "A cat"}), format="coco")["captions"] == [["A cat"], []]


@pytest.mark.parametrize("options", ["", "(random_access=true)"])
def test_tar_members_are_text_by_their_extension(tmp_path, options):
    with tarfile.open(tmp_path / "shard.tar", "w") as archive:
        for number, raw in enumerate(RAW):
            for extension in ("txt", "en.TXT", "bin"):
                member = tarfile.TarInfo(f"{number}.{extension}")
                member.size = len(raw)
                archive.addfile(member, io.BytesIO(raw))
    batch = first(tmp_path / "shard.tar", format="tar" + options)
    assert batch == {"txt": WORDS, "en.txt": WORDS, "bin": RAW}


def test_columns_are_text_by_their_type(tmp_path):
    from pyarrow import feather, parquet

    columns = {"text": WORDS, "raw": RAW, "lists": [WORDS, []], "codes": WORDS, "large": WORDS}
    coded = {"codes": pa.array(WORDS).dictionary_encode(), "large": pa.array(WORDS, "large_string")}
    table = pa.table(columns | coded)
    parquet.write_table(table, tmp_path / "t.parquet")
    feather.write_feather(table, tmp_path / "t.arrow")
    for source in (table, tmp_path / "t.parquet", tmp_path / "t.arrow"):
        assert first(source) == columns
    assert first(table, indices=[0, 1]) == columns
    assert first(lambda: zip(WORDS, RAW, strict=True)) == {"data": WORDS, "label": RAW}
    assert first(lambda: RAW, schema={"data": Field(str)}) == {"data": WORDS}

    (tmp_path / "set" / "lang=fr").mkdir(parents=True)
    for name, values in (("a", WORDS), ("b", RAW)):
        parquet.write_table(pa.table({"x": values}), tmp_path / f"set/lang=fr/{name}.parquet")
    assert first(tmp_path / "set") == {"x": RAW, "lang": ["fr", "fr"]}


def test_steps_keep_the_mark_unless_they_may_spoil_the_text(lines):
    kept = "rename(data, x) | filter(min_length=1) | cache | duplicate(a, b) | select(b)"
    assert first(lines, kept) == {"b": WORDS}
    assert first(lines, [bytes.strip])["data"] == WORDS
    assert first(lines, [Step(bytes.strip, outputs={"blob": Field(bytes)})]) == {"blob": RAW}
    assert first(lines, "truncate(4)")["data"] == [b"caf\xc3", b"tea"]
    assert first(lines, "cast(int16) | cast(uint8)")["data"] == RAW


@pytest.mark.filterwarnings("error")
def test_a_mixture_is_text_if_all_its_sources_are(lines):
    for other, kind in (("", str), ("truncate(9)", bytes), ("reshape(-1, dtype=uint8)", bytes)):
        for chains in ([other, ""], ["", other]):
            batch = first([lines, lines], weights=[1, 1], source_chains=chains)
            assert set(map(type, batch["data"])) == {kind}


@pytest.mark.parametrize("bad", [b"ab\xff", b"ab\xc3", b"ab\xed\xa0\x80", b"ab\xc0\x80"])
def test_decode_text_marks_and_checks(bad):
    table = pa.table({"x": [RAW[0], bad, RAW[1]], "lists": [RAW, [], [b"a\xc3", b"\xa9"]]})
    problem = f"'x' is not UTF-8: byte 2 is 0x{bad[2]:02X}"
    with pytest.raises(DataError, match=f"row 1.*{problem}"):
        first(table, "decode_text(in=x)")
    skips = []
    assert first(table, "decode_text(in=x)", on_error="skip", on_skip=skips.append)["x"] == WORDS
    assert first(table, "decode_text(in=lists)", limit=2)["lists"] == [WORDS, []]
    with pytest.raises(DataError, match=r"row 2.*'lists' is not UTF-8: byte 1"):
        list(Reader(table, "decode_text(in=lists)"))


@pytest.mark.filterwarnings("ignore::headrace.DataWarning")
def test_text_that_is_not_utf8_is_named_and_the_advice_works(tmp_path):
    path = tmp_path / "latin.txt"
    path.write_bytes(b"one\ntwo\nthree\ncaf\xe9\nfive\n")
    key = Reader(path, meta=True).keys[3]
    for options in ({}, {"meta": True}, {"shuffle": True}):
        with pytest.raises(DataError) as caught:
            list(Loader(path, batch_size=2, ragged="list", **options))
        assert str(caught.value).startswith(f"{key}: 'data' is text, but not UTF-8: byte 3 is 0xE9")
    with pytest.raises(DataError, match=r"^record 3: "):
        Loader(path, ragged="list").sample(3)
    with pytest.raises(DataError, match=r"^sample 1 of a batch \(meta=True names"):
        first(path, sampler=[0, 3])
    assert first(path, indices=[0, 3], encoding="latin1")["data"] == ["one", WORDS[0]]
    skipping = first(path, "decode_text(in='data')", indices=[3, 0, 1], on_error="skip")
    assert skipping["data"] == ["one", "two"]


# ---- Models ----

SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
SMALL |= {"intermediate_size": 16}
SEQ2SEQ = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16}
SEQ2SEQ |= {"decoder_ffn_dim": 16, "encoder_attention_heads": 2, "decoder_attention_heads": 2}


@pytest.fixture(scope="module")
def hf():
    torch.manual_seed(0)
    return pytest.importorskip("transformers")


def loss_of(model, batch):
    loss = model.eval()(**batch).loss
    assert loss.isfinite()
    return pytest.approx(loss.item(), rel=1e-4)


def ids_of(text):
    return torch.tensor([list(text.encode())])


def test_bert_gets_a_mask_and_no_field_of_ours(hf):
    model = hf.BertForSequenceClassification(hf.BertConfig(vocab_size=256, **SMALL))
    inputs = {"input_ids": "ids", "attention_mask": "mask", "labels": "label"}
    table = pa.table({"text": WORDS, "label": [1, 0]})
    chain = "tokenize(in=text) | pad_sequence(mask=mask)"
    (batch,) = Loader(table, chain, model_inputs=inputs, batch_size=2, meta=True, world_size=1)
    assert list(batch) == list(inputs)
    alone = [
        model.eval()(ids_of(word), labels=torch.tensor([label])).loss.item()
        for word, label in zip(WORDS, [1, 0], strict=True)
    ]
    assert sum(alone) / 2 == loss_of(model, batch)


def test_a_causal_model_takes_packed_rows(hf, lines):
    model = hf.LlamaForCausalLM(hf.LlamaConfig(vocab_size=256, use_cache=False, **SMALL))
    inputs = {"input_ids": "ids", "labels": "labels", "position_ids": "_positions"}
    chain = "tokenize | duplicate(ids, labels)"
    (batch,) = Loader(lines, chain, model_inputs=inputs, pack="whole", pack_length=12)
    sums = [
        model.eval()(ids_of(word), labels=ids_of(word)).loss.item() * (len(raw) - 1)
        for word, raw in zip(WORDS, RAW, strict=True)
    ]
    assert sum(sums) / (len(b"".join(RAW)) - 2) == loss_of(model, batch)


def test_vit_and_rows_that_are_padding(hf, photos):
    model = hf.ViTForImageClassification(hf.ViTConfig(image_size=16, patch_size=8, **SMALL))
    options = {"model_inputs": {"pixel_values": "image", "labels": "label"}, "batch_size": 5}
    options |= {"parser_chain": "decode_image | center_crop(16) | normalize"}
    with pytest.warns(DataWarning, match='last_batch="short"'):
        list(Loader(photos, rank=4, world_size=5, **options))
    short = list(Loader(photos, rank=4, world_size=5, last_batch="short", **options))
    assert [len(batch["labels"]) for batch in short] == [2]
    loss_of(model, short[0])


def test_whisper(hf, corpus):
    ids = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0)
    config = hf.WhisperConfig(vocab_size=256, decoder_start_token_id=1, **ids, **SEQ2SEQ)
    chain = """decode_audio(in=data, rate=16000) | log_mel(80, seconds=30) | tokenize(in=text)
        | pad_sequence(value=-100)"""
    inputs = {"input_features": "features", "labels": "ids"}
    (batch,) = Loader(corpus, chain, format="librispeech", model_inputs=inputs, batch_size=2)
    assert batch["labels"][0].tolist() == [*b"ONE", -100, -100]
    loss_of(hf.WhisperForConditionalGeneration(config), batch)


def test_detr_gets_a_dict_for_each_image(hf, coco):
    sizes = {"embedding_size": 8, "hidden_sizes": [8] * 4, "depths": [1] * 4}
    backbone = hf.ResNetConfig(out_features=["stage4"], **sizes)
    model = hf.DetrForObjectDetection(hf.DetrConfig(backbone_config=backbone, **SEQ2SEQ))
    chain = """decode_image | follow(box_format=cxcywh) | to_fractions | normalize(imagenet)
        | pad_image(pixel_mask=true)"""
    targets = {"class_labels": "labels", "boxes": "boxes", "image_id": "image_id"}
    inputs = {"pixel_values": "image", "pixel_mask": "pixel_mask", "labels": targets}
    source = coco({"category_id": 7, "bbox": [0, 0, 32, 48]})
    loader = Loader(source, chain, format="coco", model_inputs=inputs, batch_size=2)
    (batch,) = loader
    assert [{name: each[name].tolist() for name in targets} for each in batch["labels"]] == [
        {"class_labels": [0], "boxes": [[0.25, 0.5, 0.5, 1]], "image_id": 0},
        {"class_labels": [], "boxes": [], "image_id": 1},
    ]
    loss_of(model, batch)
    assert torch.equal(loader.sample(0)["labels"]["boxes"], batch["labels"][0]["boxes"])
    loader = Loader(
        source, "decode_image | pad_image", format="coco", model_inputs={"labels": targets}
    )
    assert loader.show(next(iter(loader))).png == loader.show(loader.reader.sample(0)).png


def test_mistaken_inputs(lines):
    for inputs in (["data"], {}, {"x": 1}, {"x": {}}, {"x": {"y": {"z": "data"}}}):
        with pytest.raises(TypeError, match="model_inputs gives each argument"):
            Loader(lines, model_inputs=inputs)
    with pytest.raises(ValueError, match="either fields or model_inputs"):
        Loader(lines, fields=["data"], model_inputs={"x": "data"})
    with pytest.raises(KeyError, match="no field 'x': the batch has data"):
        first(lines, model_inputs={"data": "x"})
