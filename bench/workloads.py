"""The workloads. A new one is an entry in WORKLOADS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bench.contenders import (
    KEEPING_MEMORY,
    ColdPass,
    Contender,
    Headrace,
    Peer,
    Plugin,
    ProcessPerCore,
    Program,
    Python,
    ReadOp,
    Tokenized,
)
from bench.inputs import coco, corpora, fashion, parquet, photos, speech, text
from bench.inputs.store import Input
from bench.object_store import FromS3
from bench.peers.common import (
    DETR_CROP,
    DETR_CROP_SIDES,
    DETR_MAX_SIZE,
    DETR_SIDES,
    FBANK_BINS,
    MEL_BINS,
    TIMM_POLICY,
)
from bench.rounds import BASELINE, Target


@dataclass(frozen=True)
class Workload:
    """Each of `ours` is compared with the fastest of `peers`, and with each of `references`."""

    name: str
    summary: str
    data: Input
    batch: int
    ours: Sequence[Contender]
    peers: Sequence[Contender] = ()
    references: Sequence[Contender] = ()
    # On several cores, adds as a reference the first of `ours` in one process per core.
    scaling: bool = False
    # The numbers of cores to run on, unless --cores says.
    cores: Sequence[int] = (1, 2)
    targets: Sequence[Target] = ()


SHUFFLE = ["--shuffle"]
COCO_SHUFFLE = ["--shuffle", "--format=coco"]
COCO_TENTH = [*COCO_SHUFFLE, "--split=0:0.1"]
MAPPED_SHUFFLE = ["--shuffle", "--buffer-size=8192", "--buffer-type=mmap"]
SIZES = ["--batch-size={batch}", "--threads={threads}"]
LATER = ["--warmup-epochs", "1"]
AUGMENT = "random_resized_crop(224) | random_flip | normalize(imagenet)"
TRAIN = f"decode_jpeg | {AUGMENT}"
FAST = f"decode_jpeg(fast=true) | {AUGMENT}"
RAND_AUGMENT = TRAIN.replace("normalize", "rand_augment(2, 9) | normalize")
TIMM_RECIPE = (
    "decode_jpeg | random_resized_crop(224, interpolation=bicubic) | random_flip"
    f' | rand_augment("{TIMM_POLICY}", interpolation=bicubic) | normalize(imagenet)'
    " | random_erasing(0.25, scale=[0.02, 1/3], ratio=[0.3, 10/3], noise=true)"
)
TIMM_PEERS = [
    Peer("timm", "timm_recipe.images", {"prefetcher": False}),
    Peer("timm-prefetcher", "timm_recipe.images", {"prefetcher": True}),
]
MOSAIC = "decode_jpeg | mosaic(640) | hsv_jitter | random_flip | normalize"
DETR = (
    "decode_jpeg | random_flip"
    f" | random_size_crop({DETR_CROP[0]}, {DETR_CROP[1]}, resize={DETR_CROP_SIDES}, p=0.5)"
    f" | random_resize({DETR_SIDES}, max_size={DETR_MAX_SIZE}) | normalize(imagenet) | pad_image"
)
DETR_PEERS = [
    Peer(f"torch-{way}", "detection.detr", {"decoder": way}, python=KEEPING_MEMORY)
    for way in ("io", "pil")
]
EVAL = "decode_jpeg | resize(256) | center_crop(224) | normalize(imagenet)"
FIRST_ROW, LATER_ROW = "headrace, first epoch", "headrace, later epochs"
STACK_CLICKS = 'stack("d*", out=dense) | stack("c*", out=sparse, dtype=int64)'
PARQUET_TRAIN = TRAIN.replace("decode_jpeg", 'decode_jpeg(in="image.bytes")')
LOG_MEL = f"decode_audio | log_mel({MEL_BINS})"
MIXED = [corpora.kernel_docs, corpora.kernel_docs_parquet]
TO_FLOAT = "cast(float32, in=image) | scale(1/255)"


def first_epoch(chain: str, flags: Sequence[str], name: str = "first epoch") -> Headrace:
    return Headrace(chain, flags, f"headrace, {name}", True, jpeg_decoding="first epoch")


def later_epochs(chain: str, flags: Sequence[str], name: str = "later epochs") -> Headrace:
    return Headrace(chain, [*flags, *LATER], f"headrace, {name}", jpeg_decoding="indexed")


def opencv_loop(**options: bool) -> Contender:
    return ProcessPerCore(Peer("opencv", "opencv_loop.images", options), "opencv")


def turbo_loop(work: str, name: str = "turbo") -> Contender:
    return ProcessPerCore(Program(name, "bench/turbo_loop", ["{data}", work, "{batch}"]), name)


def image_peers(*, train: bool) -> list[Contender]:
    """Those that read PNG and WebP too."""
    return [
        opencv_loop(train=train),
        Peer("dali", "dali.images", {"train": train}),
        Peer("tf", "tf_data.images", {"train": train}),
        Peer("spdl", "spdl_pipeline.images", {"train": train}),
        Peer("torch-io", "pytorch.images", {"train": train, "decoder": "io"}),
        Peer("torch-pil", "pytorch.images", {"train": train, "decoder": "pil"}),
    ]


def jpeg_peers(*, train: bool) -> list[Contender]:
    return [
        turbo_loop("train" if train else "eval"),
        *image_peers(train=train),
        Peer("ffcv", "ffcv_loader.images", {"train": train}),
    ]


# The baseline that these mean is the release.
NO_SLOWER = [Target(row, "avx512", 1, BASELINE) for row in (FIRST_ROW, LATER_ROW)]


def segmentation(
    name: str, summary: str, data: Input, chain: str, flags: Sequence[str], loader: str
) -> Workload:
    peers = [
        Peer(f"torch-{way}", f"segmentation.{loader}", {"decoder": way}, python=KEEPING_MEMORY)
        for way in ("io", "pil")
    ]
    return Workload(
        name,
        summary,
        data,
        batch=16,
        ours=[first_epoch(chain, [*SHUFFLE, *flags]), later_epochs(chain, [*SHUFFLE, *flags])],
        peers=peers,
        targets=[Target(row, "avx2", 4, p.name) for row in (FIRST_ROW, LATER_ROW) for p in peers],
    )


def baseline_jpegs(name: str, summary: str, data: Input) -> Workload:
    return Workload(
        name,
        f"image-train over {summary}",
        data,
        batch=128,
        ours=[first_epoch(TRAIN, SHUFFLE), later_epochs(TRAIN, SHUFFLE)],
        peers=jpeg_peers(train=True),
        targets=[*NO_SLOWER, *(Target(r, "avx2", 1.25, BASELINE) for r in (FIRST_ROW, LATER_ROW))],
    )


def slow_images(
    name: str, summary: str, data: Input, least: dict[str, float], *, jpeg: bool = False
) -> Workload:
    """`least` holds the targets of rows against the OpenCV loop."""
    chain = f"decode_image | {AUGMENT}"
    rows = [first_epoch(chain, SHUFFLE), later_epochs(chain, SHUFFLE)]
    return Workload(
        name,
        f"image-train over {summary}",
        data,
        batch=32,
        # The release cannot say of these files whether it has seen them before.
        ours=[replace(row, jpeg_decoding=None) for row in rows],
        peers=(jpeg_peers if jpeg else image_peers)(train=True),
        targets=[*NO_SLOWER, *(Target(r, "avx2", ratio, "opencv") for r, ratio in least.items())],
    )


def steps(name: str, way: str) -> Program:
    return Program(name, "bench/steps", [way, "{data}", "{batch}"])


STEP_PEERS = [Peer("torch", "pytorch.mlp_steps"), Peer("tf", "tf_data.mlp_steps")]


def from_s3(name: str, how: str, flags: Sequence[str], *, spills: bool = False) -> Workload:
    chain, flags = f"tf_example(data, label) | {TRAIN}", [*flags, "--jpeg-index=none"]
    local = Headrace(chain, flags, "local files", spills=spills)
    return Workload(
        name,
        f"image-train from TFRecord on S3 at 30 ms a request, {how}",
        photos.shards,
        batch=128,
        ours=[FromS3(local, "headrace, S3")],
        references=[local],
        cores=[1] if spills else [1, 2],
        targets=[Target("headrace, S3", None, 0.9, local.name, counts_waiting=True)],
    )


def parquet_photos(name: str, when: str, row: Callable[[str, Sequence[str]], Headrace]) -> Workload:
    ours = replace(row(PARQUET_TRAIN, SHUFFLE), name="headrace, Parquet")
    return Workload(
        name,
        f"image-jpeg from uncompressed Parquet with the global shuffle, {when}",
        parquet.uncompressed_photos,
        batch=128,
        ours=[ours],
        references=[replace(row(TRAIN, SHUFFLE), name="a folder", data=photos.as_they_are)],
        targets=[Target(ours.name, "avx2", 0.9, "a folder")],
    )


TOKENIZING_PEERS = {
    "tokenizers": "hugging_face.strings",
    "gigatoken": "gigatoken_strings.strings",
    "datasets": "hugging_face.packed_rows",
}
ON_STRINGS = ("tokenizers", "gigatoken")


def tokenizing(
    name: str,
    summary: str,
    data: Input,
    tokenizer: Input = corpora.gpt2,
    peers: Sequence[str] = ON_STRINGS,
    *,
    least: float | None = None,
    counts_loading: bool = False,
) -> Workload:
    """We go from the file to shuffled rows of 2,048. Of the peers, only `datasets` does."""
    span = "with" if counts_loading else "without"
    return Workload(
        name,
        f"{summary}; tokens of one cold pass, {span} loading the tokenizer",
        data,
        batch=8,
        ours=[ColdPass("headrace", "headrace_python.packed_rows", tokenizer, counts_loading)],
        peers=[ColdPass(p, TOKENIZING_PEERS[p], tokenizer, counts_loading) for p in peers],
        cores=[1],
        targets=[Target("headrace", "avx2", least, peer) for peer in peers] if least else [],
    )


DOCS = "24 MB of Linux's documentation"
MANUALS = "manual pages in Russian, Japanese and Chinese"

RECORD_PEERS = [
    Peer("tf", "tf_data.records", data=fashion.tfrecord),
    Peer("dali", "dali.records", data=fashion.tfrecord),
]

WORKLOADS = [
    Workload(
        "image-train",
        "the sample photos: random resized crop to 224, flip, float32 CHW, shuffled",
        photos.samples,
        batch=128,
        ours=[later_epochs(TRAIN, SHUFFLE)],
        peers=jpeg_peers(train=True),
        scaling=True,
    ),
    Workload(
        "image-eval",
        "the sample photos: resize to 256, centre crop to 224, float32 CHW",
        photos.samples,
        batch=128,
        ours=[later_epochs(EVAL, [])],
        peers=jpeg_peers(train=False),
    ),
    baseline_jpegs("image-jpeg", "2,000 distinct copies of the samples", photos.as_they_are),
    baseline_jpegs("image-420", "3,000 JPEGs at 4:2:0 and quality 85", photos.as_420),
    slow_images(
        "image-progressive",
        "800 progressive JPEGs at quality 80",
        photos.as_progressive,
        {FIRST_ROW: 1.6, LATER_ROW: 3},
        jpeg=True,
    ),
    slow_images("image-png", "400 PNGs", photos.as_png, {FIRST_ROW: 2.5}),
    slow_images(
        "image-webp",
        "400 lossy WebPs at quality 80",
        photos.as_webp,
        {LATER_ROW: 1.3},
    ),
    Workload(
        "image-manifest",
        "image-train over 2,000 distinct files that a CSV file names",
        photos.as_they_are,
        batch=128,
        ours=[
            replace(
                later_epochs(f"csv(text=path, label=class) | read_file | {TRAIN}", SHUFFLE),
                name="headrace, manifest",
                data=photos.manifest,
            )
        ],
        references=[later_epochs(TRAIN, SHUFFLE, "folder")],
        targets=[Target("headrace, manifest", None, 0.95, "headrace, folder")],
    ),
    Workload(
        "image-cached",
        "image-train from 2,000 decoded photos, held in memory at 256 pixels",
        photos.as_they_are,
        batch=128,
        ours=[Headrace(f"decode_jpeg | resize(256) | cache | {AUGMENT}", SHUFFLE + LATER)],
        peers=[opencv_loop(train=True, cached=True)],
    ),
    Workload(
        "image-eval-5k",
        "image-eval over 5,000 distinct files",
        photos.copies,
        batch=128,
        ours=[
            first_epoch(EVAL, []),
            later_epochs(EVAL, []),
        ],
        peers=jpeg_peers(train=False),
    ),
    Workload(
        "rand-augment",
        "image-train over 5,000 distinct files, with RandAugment(2, 9) after the flip",
        photos.copies,
        batch=128,
        ours=[first_epoch(RAND_AUGMENT, SHUFFLE), later_epochs(RAND_AUGMENT, SHUFFLE)],
        peers=[
            Peer(f"torch-{way}", "pytorch.images", {"train": True, "decoder": way, "policy": True})
            for way in ("io", "pil")
        ],
    ),
    Workload(
        "timm-recipe",
        "timm's training recipe over 1,500 distinct copies of the sample COCO photos",
        photos.of_coco,
        batch=32,
        ours=[first_epoch(TIMM_RECIPE, SHUFFLE), later_epochs(TIMM_RECIPE, SHUFFLE)],
        peers=TIMM_PEERS,
        targets=[
            Target(row, "avx2", 4, peer.name)
            for row in (FIRST_ROW, LATER_ROW)
            for peer in TIMM_PEERS
        ],
    ),
    segmentation(
        "segmentation",
        "torchvision's recipe for segmentation over those copies, with masks from polygons",
        coco.annotated,
        "decode_jpeg | random_resize(520, scale=[0.5, 2]) | random_crop(480, pad_if_needed=true)"
        " | random_flip | normalize(imagenet) | select(image, mask)",
        ["--format=coco(masks=semantic)"],
        "from_polygons",
    ),
    segmentation(
        "segmentation-png",
        "a random resized crop to 512 of those copies, with masks from PNG files",
        coco.pairs,
        "json(photo, stencil) | read_file(in=stencil) | decode_mask | read_file(in=photo)"
        " | decode_jpeg | follow(mask=mask) | random_resized_crop(512, scale=[0.25, 1])"
        " | random_flip | normalize(imagenet)",
        [],
        "from_files",
    ),
    Workload(
        "mosaic",
        "mosaic at 640, HSV jitter, flip and floats, over 1,500 distinct COCO photos with boxes",
        coco.annotated,
        batch=16,
        ours=[
            # An epoch reads each photo about four times, and only the first finds no index.
            replace(first_epoch(MOSAIC, COCO_SHUFFLE), jpeg_decoding="mixed"),
            later_epochs(MOSAIC, COCO_SHUFFLE),
        ],
        peers=[Peer("opencv", "opencv_mosaic.mosaics", {}, photos.of_coco, KEEPING_MEMORY)],
        cores=[1],
        targets=[Target(LATER_ROW, "avx2", 6, "opencv")],
    ),
    Workload(
        "detr",
        "DETR's recipe and padding, over 1,500 distinct COCO photos with boxes",
        coco.annotated,
        batch=4,
        ours=[first_epoch(DETR, COCO_SHUFFLE), later_epochs(DETR, COCO_SHUFFLE)],
        peers=DETR_PEERS,
        cores=[1],
        targets=[
            Target(row, "avx2", 4, peer.name)
            for row in (FIRST_ROW, LATER_ROW)
            for peer in DETR_PEERS
        ],
    ),
    Workload(
        "image-12mp",
        "image-train on 12-megapixel mosaics",
        photos.mosaics,
        batch=4,
        ours=[
            Headrace(TRAIN, SHUFFLE, jpeg_decoding="first epoch"),
            Headrace(FAST, SHUFFLE, "headrace, fast=true", jpeg_decoding="first epoch"),
            later_epochs(FAST, [*SHUFFLE, "--split=0:0.01"], "fast=true, later epochs"),
        ],
        peers=jpeg_peers(train=True),
        references=[
            Peer("torch-draft", "pytorch.images", {"train": True, "decoder": "draft"}),
            turbo_loop("draft", "turbo-draft"),
        ],
    ),
    Workload(
        "memory",
        "image-train from 2 GB of RecordIO, a whole epoch",
        photos.packed,
        batch=128,
        ours=[Headrace(f"lod_tensors(data, label) | {TRAIN}", SHUFFLE, one_epoch=True)],
        cores=[2],
    ),
    from_s3("s3", "shuffled", SHUFFLE),
    from_s3("s3-in-order", "in order", []),
    from_s3("s3-spare-core", "shuffled, on one thread that is not pinned", SHUFFLE, spills=True),
    Workload(
        "records",
        "Fashion-MNIST to float32, shuffled: from RecordIO, the peers from TFRecord",
        fashion.recordio,
        batch=128,
        ours=[Headrace(f"lod_tensors(image, label) | {TO_FLOAT}", SHUFFLE)],
        peers=RECORD_PEERS,
        references=[
            ProcessPerCore(Program("", "bench/bare_records", ["{data}"]), "bare loop"),
        ],
    ),
    Workload(
        "plugin",
        "raw Fashion-MNIST records through a plugin, and through the same parser built in",
        fashion.digits,
        batch=128,
        ours=[Plugin("plugins/examples/digits.c", MAPPED_SHUFFLE)],
        references=[
            Program(
                "built in",
                "bench/builtin_digits",
                ["bench", "{data}", "--json", "--parser-chain=digits", *MAPPED_SHUFFLE, *SIZES],
            ),
        ],
    ),
    Workload(
        "tf-example",
        "Fashion-MNIST as tf.Example records to float32, shuffled",
        fashion.tfrecord,
        batch=128,
        ours=[Headrace(f"tf_example(image, label) | {TO_FLOAT}", SHUFFLE)],
        peers=RECORD_PEERS,
        scaling=True,
    ),
    Workload(
        "click-log",
        "200 MB of Criteo-shaped rows",
        text.clicks,
        batch=4096,
        ours=[Headrace("criteo")],
        peers=[
            Peer("pyarrow-hash", "arrow.clicks", {"hashed": True}),
            Peer("pyarrow", "arrow.clicks", {"hashed": False}),
            Peer("polars", "polars_scan.clicks"),
            Peer("tf", "tf_data.clicks"),
            Peer("python", "plain_python.clicks"),
        ],
        scaling=True,
    ),
    Workload(
        "parquet-clicks",
        "a million rows of 40 Parquet columns, stacked into dense and sparse; peers in file order",
        parquet.clicks,
        batch=4096,
        ours=[Headrace(STACK_CLICKS), Headrace(STACK_CLICKS, SHUFFLE, "headrace, shuffled")],
        peers=[
            Peer("polars", "polars_scan.parquet_clicks", {"streaming": False}),
            Peer("polars-streaming", "polars_scan.parquet_clicks", {"streaming": True}),
            Peer("pyarrow", "arrow.parquet_clicks"),
        ],
        scaling=True,
        targets=[
            Target("headrace", "avx2", 2, "polars"),
            Target("headrace, shuffled", "avx2", 1.3, "polars"),
        ],
    ),
    parquet_photos("parquet-photos", "in the first epoch", first_epoch),
    parquet_photos("parquet-photos-later", "in later epochs", later_epochs),
    Workload(
        "dense-csv",
        "200 MB of rows of 100 floats",
        text.dense,
        batch=4096,
        ours=[Headrace("csv")],
        peers=[
            Peer("polars", "polars_scan.dense"),
            Peer("pyarrow", "arrow.dense"),
            Peer("tf", "tf_data.dense"),
            Peer("python", "plain_python.dense"),
        ],
        scaling=True,
    ),
    Workload(
        "precise-csv",
        "dense-csv with up to 17 digits, as pandas saves floats",
        text.precise,
        batch=4096,
        ours=[Headrace("csv")],
        peers=[Peer("polars", "polars_scan.dense"), Peer("pyarrow", "arrow.dense")],
        cores=[1],
    ),
    Workload(
        "ragged",
        "100 MB of lines of 5 to 400 ids, shuffled",
        text.tokens,
        batch=128,
        ours=[Headrace("ints", SHUFFLE)],
        peers=[Peer("torch", "pytorch.ragged"), Peer("tf", "tf_data.ragged")],
        scaling=True,
    ),
    tokenizing("tokens", f"GPT-2 on {DOCS} as JSON Lines", corpora.kernel_docs, least=1.5),
    tokenizing(
        "tokens-parquet",
        f"GPT-2 on {DOCS} as Parquet",
        corpora.kernel_docs_parquet,
        peers=["datasets"],
        least=6,
    ),
    tokenizing("tokens-loading", f"GPT-2 on {DOCS}", corpora.kernel_docs, counts_loading=True),
    tokenizing("tokens-tenfold", "GPT-2 on 240 MB of Linux's C files", corpora.kernel_source),
    tokenizing("tokens-scripts", f"GPT-2 on {MANUALS}", corpora.manuals),
    tokenizing("wordpiece", f"BERT on {DOCS}", corpora.kernel_docs, corpora.bert, ["tokenizers"]),
    tokenizing("unigram", f"T5 on {DOCS}", corpora.kernel_docs, corpora.t5, ["tokenizers"]),
    tokenizing(
        "unigram-scripts",
        f"XLM-RoBERTa on {MANUALS}",
        corpora.manuals,
        corpora.xlm_roberta,
        ["tokenizers"],
    ),
    Workload(
        "mixture",
        f"GPT-2 on {DOCS}, as JSON Lines and Parquet mixed by tokens; rows, with warm caches",
        corpora.kernel_docs,
        batch=8,
        ours=[Tokenized("mixed", MIXED, corpora.gpt2)],
        references=[
            Tokenized("JSON Lines alone", [corpora.kernel_docs], corpora.gpt2),
            Tokenized("Parquet alone", [corpora.kernel_docs_parquet], corpora.gpt2),
        ],
        targets=[Target("mixed", None, 0.9, "JSON Lines alone")],
    ),
    Workload(
        "speech-flac",
        f"LibriSpeech's FLAC files to log-mel features of {MEL_BINS} bins, unpadded",
        speech.librispeech,
        batch=16,
        ours=[Headrace(LOG_MEL)],
        peers=[
            Peer("asrfront", "asrfront_loop.log_mel", python=KEEPING_MEMORY),
            Peer("soundfile", "soundfile_torch.log_mel", python=KEEPING_MEMORY),
        ],
        cores=[1],
        targets=[
            Target("headrace", "avx2", 1.25, "asrfront"),
            Target("headrace", "avx2", 3, "soundfile"),
        ],
    ),
    Workload(
        "speech-mp3",
        f"MP3 files at 48 kHz to Kaldi's features of {FBANK_BINS} bins at 16 kHz",
        speech.mp3_clips,
        batch=16,
        ours=[Headrace(f"decode_audio(rate=16000) | fbank({FBANK_BINS})")],
        peers=[
            Peer("asrfront", "asrfront_loop.fbank", python=KEEPING_MEMORY),
            Peer("soundfile", "soundfile_torch.fbank", python=KEEPING_MEMORY),
        ],
        cores=[1],
        targets=[
            Target("headrace", "avx2", 1, "asrfront"),
            Target("headrace", "avx2", 1, "soundfile"),
        ],
    ),
    Workload(
        "tenfold",
        "a shuffled epoch of the click log, and of ten times as much",
        text.clicks_tenfold,
        batch=4096,
        ours=[Headrace("criteo", SHUFFLE, "headrace, 2 GB", one_epoch=True)],
        references=[Headrace("criteo", SHUFFLE, "headrace, 200 MB", True, text.clicks)],
        cores=[2],
    ),
    Workload(
        "python-loop",
        "image-train in later epochs, through the Python package and through the C API",
        photos.samples,
        batch=128,
        ours=[Python("Python", "images", {"chain": TRAIN})],
        references=[Headrace(TRAIN, SHUFFLE + LATER, "C", jpeg_decoding="indexed")],
    ),
    Workload(
        "mlp-feed",
        "the MLP trained from Python on Fashion-MNIST, shuffled, by what feeds it",
        fashion.idx,
        batch=128,
        ours=[Python("reader ops", "mlp_steps", {"feed": "ops"}, fashion.recordio)],
        references=[
            Python("Python generator", "mlp_steps", {"feed": "generator"}),
            Python("NumPy batches", "mlp_steps", {"feed": "numpy"}),
            Python("no feeding", "mlp_steps", {"feed": "ready"}),
        ],
    ),
    Workload(
        "mlp-step-1",
        "an SGD step of the 784-128-64-10 MLP at batch 1, with and without cached plans",
        fashion.idx,
        batch=1,
        ours=[steps("headrace", "cached")],
        peers=STEP_PEERS,
        references=[
            steps("hr_plan_run", "prepared"),
            steps("names bound at each run", "rebound"),
            steps("prepared at each run", "uncached"),
        ],
        cores=[1],
    ),
    Workload(
        "mlp-step-128",
        "that step at batch 128, beside its matrix products alone and inside parallel_do",
        fashion.idx,
        batch=128,
        ours=[steps("headrace", "cached")],
        peers=STEP_PEERS,
        references=[steps("bare sgemm", "sgemm"), steps("parallel_do, one place", "parallel")],
        cores=[1],
    ),
    Workload(
        "dispatch",
        "a program of 1,000 ops on one element each; a sample is an op",
        fashion.idx,
        batch=1,
        ours=[steps("headrace", "dispatch")],
        cores=[1],
    ),
    Workload(
        "read-op",
        "image-train from a program's read op, beside the same reader called from C",
        photos.samples,
        batch=128,
        ours=[ReadOp(TRAIN, SHUFFLE)],
        peers=jpeg_peers(train=True),
        references=[later_epochs(TRAIN, SHUFFLE)],
    ),
    Workload(
        "read-op-mixture",
        "mixture from a program's read op, beside the same reader called from C",
        corpora.kernel_docs,
        batch=8,
        ours=[Tokenized("headrace, read op", MIXED, corpora.gpt2, ReadOp)],
        references=[Tokenized("headrace", MIXED, corpora.gpt2, flags=LATER)],
    ),
    Workload(
        "read-op-boxes",
        "a tenth of detr from a program's read op, beside the same reader called from C",
        coco.annotated,
        batch=4,
        ours=[ReadOp(DETR, COCO_TENTH)],
        references=[later_epochs(DETR, COCO_TENTH)],
    ),
    Workload(
        "read-op-speech",
        "speech-flac from a program's read op, beside the same reader called from C",
        speech.librispeech,
        batch=16,
        ours=[ReadOp(LOG_MEL)],
        references=[Headrace(LOG_MEL, LATER)],
    ),
]
