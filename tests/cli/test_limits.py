"""Input past each limit of docs/limits.md is turned down by name, in little memory and time."""

import gzip
import io
import json
import lzma
import os
import re
import resource
import socket
import struct
import subprocess
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest
from PIL import Image

from tests.executor.fluid import field
from tests.readers.annotations import data_sets
from tests.readers.parquet.file import handmade

PAGE = Path(__file__).resolve().parents[2] / "docs" / "limits.md"
CASES, ROWS = [], set()


def case(row, *words):
    """A function that writes its files and gives the command's arguments, and what it must say."""

    def add(function):
        CASES.append(pytest.param(function, words, id=function.__name__))
        ROWS.add(row)

    return add


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def sparse(name, size, start=b""):
    os.truncate(write(name, start), size)
    return name


def read(source, chain="", *flags):
    return ["dump", source, "-o", "out", "--threads=1", f"--parser-chain={chain}", *flags]


@case("the files that one `read_file` reads for a row", "m.txt:1", "max_record_bytes")
def named_file():
    return read(write("m.txt", sparse("large", 1 << 31)), "read_file")


@case("a path in a manifest", "m.txt:1", "longer than 4095 bytes")
def named_path():
    return read(write("m.txt", "a/" * 2048), "read_file")


def recording(rate=8000, channels=1, size=1024):
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * rate, 2 * channels, 16)
    return sparse("a.wav", 44 + size, b"RIFF\0\0\0\0WAVEfmt " + layout + b"data\0\0\0\0")


@case("the values that a recording, or its named part, decodes to", "max_record_bytes=268435456")
def recording_values():
    return read(recording(rate=200, size=8 << 20), "decode_audio(16000)")


ANY_RECORD = f"--max-record-bytes={2**32 - 2}"


@case("a WAV file", "a.wav", "max_record_bytes")
def recording_of_8_gib():
    return read(recording(size=8 << 30), "decode_audio", ANY_RECORD)


@case("a recording's rate", "a.wav", "1048575")
def recording_rate():
    return read(recording(rate=1 << 20), "decode_audio")


@case("channels of a recording", "a.wav", "255")
def recording_channels():
    return read(recording(channels=256), "decode_audio")


@case("the factor by which `decode_audio` changes a rate", "a.wav", "factor of 100")
def resampling_factor():
    return read(recording(rate=159), "decode_audio(16000)")


@case("other bytes before the first frame of an MP3, after its tags", "a.mp3", "not WAV, FLAC, MP3")
def bytes_before_mp3():
    frame = b"\xff\xfb\x54\xc4" + bytes(188)
    return read(write("a.mp3", bytes(65536) + 9 * frame), "decode_audio")


def lines():
    return write("lines.txt", "1\n2\n3\n")


def png(width, height):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + zlib.crc32(content).to_bytes(4, "big")
        )

    header = b"IHDR" + struct.pack(">II5B", width, height, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes(min((width + 1) * height, 1 << 20)))
    write("images/a.png", b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND"))
    return "images"


def tensors(count, levels=0, rank=1):
    description = field(1, 20) + field(2, [1] * rank)
    head = struct.pack("<IIQIi", count, 0, levels, 0, len(description))
    write("records/a", head + description + b"x")
    return read("records", "lod_tensors(a)", "--format=folder(labels=false)")


def url(path):
    """On a port of this test's own, which never answers."""
    url.socket = socket.create_server(("127.0.0.1", 0), backlog=0)
    return f"http://127.0.0.1:{url.socket.getsockname()[1]}/{path}"


@case("a record, also once inflated", "max_record_bytes (268435456)")
def a_line_of_8_gib():
    return read(sparse("long.txt", 8 << 30, b"words " * 20000))


@case("a record, also once inflated", "max_record_bytes (268435456)")
def a_line_that_inflates_to_8_gib():
    return read(write("long.txt.gz", gzip.compress(b"a" * (8 << 20)) * 1024))


@case("a record, also once inflated", "max_record_bytes")
def an_image_file_of_8_gib():
    return read(Path(sparse("images/a.jpg", 8 << 30, b"\xff\xd8\xff")).parent)


@case("the window of xz or zstd data", "a window above 2 GiB")
def xz_that_asks_for_4_gib():
    block = b"\x02\x00\x21\x01\x28\0\0\0"  # one filter, LZMA2, with its largest dictionary
    start = lzma.compress(b"")[:12]
    return read(write("a.txt.xz", start + block + struct.pack("<I", zlib.crc32(block)) + bytes(9)))


@case("the window of xz or zstd data", "a window above 2 GiB")
def zstd_that_asks_for_4_gib():
    return read(write("a.txt.zst", b"\x28\xb5\x2f\xfd\x00" + bytes([22 << 3]) + bytes(9)))


@case("pixels of an image", "max_pixels (180000000)")
def a_png_that_claims_10_billion_pixels():
    return read(png(100_000, 100_000), "decode_image")


@case("pixels after `resize`", "too large", "max_size=")
def a_thin_image_that_resize_would_inflate():
    return read(png(50_000, 1), "decode_image | resize(256)")


@case("pixels before `random_affine`", "max_pixels (180000000)")
def a_huge_image_that_a_warp_would_gather():
    warp = "random_affine(45, scale=[0.01, 0.01]) | center_crop(640)"
    return read(png(1, 1), f"decode_image | center_crop(65535) | {warp}")


@case("pixels after `letterbox`", "max_pixels (180000000)")
def a_huge_letterbox():
    return read(png(1, 1), "decode_image | letterbox(65535)")


@case("the square of the longer side of an image that `pad_image` pads", "max_pixels", "resize")
def a_sliver_that_would_inflate_its_batch():
    return read(png(13_417, 1), "decode_image | pad_image")


@case("a side of an image", "16777216")
def a_long_side():
    return read(png(2**24 + 1, 1), "decode_image")


def tiff(width, height, bands, bits, tile=16, compression=8, long_tags=0):
    """It has one tile of one byte, whatever it claims."""
    tags = {256: width, 257: height, 258: bits, 259: compression, 262: 1, 277: bands}
    tags |= {322: tile, 323: tile, 324: 8, 325: 1}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    entries += b"".join(struct.pack("<HHII", 40_000 + n, 7, 2**20, 8) for n in range(long_tags))
    head = b"II*\0" + struct.pack("<IH", 8, len(tags) + long_tags)
    write("images/a.tif", head + entries + bytes(2**20 if long_tags else 4))
    return read("images", "decode_image")


@case("bands of an image", "65535 bands", "1024")
def a_tiff_of_endless_bands():
    return tiff(16, 16, 65535, 8)


@case("the samples of a TIFF, in whole tiles", "1440000000 bytes", "max_pixels")
def a_pixel_in_a_huge_tile():
    return tiff(1, 1, 1, 8, tile=1 << 20)


@case("the samples of a TIFF, for each byte of the file", "65536 times its size")
def a_tiny_tiff_that_claims_a_gigabyte():
    return tiff(12800, 12800, 4, 16, tile=12800)


@case("the values of a TIFF's tags, beyond the file's size", "16777216 bytes")
def thousands_of_tags_that_share_a_megabyte():
    return tiff(16, 16, 1, 8, long_tags=4000)


@case("scans of a JPEG", "500 scans")
def a_jpeg_of_endless_scans():
    file = io.BytesIO()
    Image.new("L", (512, 512)).save(file, "JPEG", progressive=True)
    head, marker, scan = file.getvalue()[:-2].rpartition(b"\xff\xda")
    write("images/a.jpg", head + (marker + scan) * 100_000 + b"\xff\xd9")
    return read("images", "decode_image")


@case("nesting of JSON", "128 levels")
def deep_json():
    return read(write("deep.jsonl", '{"a": 1, "b": ' + "[" * 10**6 + "\n"), "json(a)")


@case("characters of a number", "1023")
def a_long_number():
    return read(write("number.txt", "0." + "1" * 10**6 + "\n"), "floats")


@case("LoDTensors in a record", "4096")
def billions_of_tensors():
    return tensors(2**32 - 1)


@case("dimensions of a tensor, the batch's included", "8 dimensions")
def a_record_of_many_dimensions():
    return tensors(1, rank=9)


@case("dimensions of a tensor, the batch's included", "7 dimensions")
def a_step_of_many_dimensions():
    return read(lines(), "ints | reshape([1, 1, 1, 1, 1, 1, 1, 1])")


@case("LoD levels", "the limit is 4")
def billions_of_lod_levels():
    return tensors(1, levels=2**40)


@case("bad records in an epoch", "max_errors (5)")
def many_bad_records():
    return read(write("a.txt", "1\n" + "x\n" * 10**6), "ints", "--on-error=skip", "--max-errors=5")


@case("fields of a chain", "4096 fields")
def many_fields():
    names = ",".join(f"c{i}" for i in range(5000))
    return read(write("a.csv", f"{names}\n{','.join('1' * 5000)}\n"), f"csv(ints=[{names}])")


@case("nesting of lists in a chain", "8 deep")
def deep_lists():
    return read(lines(), "reshape(" + "[" * 100_000)


@case("names that `json` or `tf_example` finds by itself", "2000 names")
def many_names():
    members = ",".join(f'"k{i}": 1' for i in range(100_000))
    return read(write("wide.jsonl", "{" + members + "}\n"), "json")


@case("columns of a table", "4194304 columns")
def many_columns():
    return read(write("wide.csv", ("1," * 2**22 + "1\n") * 2), "csv")


@case("classes of a column", "1048576 classes")
def many_classes():
    rows = "".join(f"1,k{i}\n" for i in range(2**20 + 1))
    return read(write("a.csv", "x,kind\n" + rows), "csv(categorical=kind)")


@case("a file of classes", "268435456")
def a_large_file_of_classes():
    return read(png(1, 1), "", "--classes=" + sparse("classes.txt", 8 << 30))


@case("a file of statistics", "268435456")
def a_large_file_of_statistics():
    return read(lines(), f'floats | standardize("{sparse("stats.json", 8 << 30)}")')


@case("columns of a field that has statistics for each", "65536 columns")
def statistics_of_many_columns():
    return [
        "stats",
        sparse("raw", 1 << 20),
        "--format=mmap(record_bytes=65537, header_bytes=983039)",
        "--threads=1",
    ]


@case("a vocabulary, or a `tokenizer.json`", "1073741824")
def a_large_vocabulary():
    return read(lines(), f'tokenize("{sparse("words.txt", 8 << 30)}")')


def chatting(options="", *flags):
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    chain = f'chat("{write("tokenizer.json", json.dumps({"model": model}))}"{options})'
    rows = write("a.jsonl", json.dumps({"messages": [{"role": "user", "content": ""}] * 10_000}))
    return read(rows, chain, *flags)


def template_with(user):
    turns = {"user": user, "assistant": {}}
    content = {"format": "headrace-chat-template", "version": 1, "turns": turns}
    return f', template="{write("template.json", json.dumps(content))}"'


@case("a chat template's file", "template.json", "1048576")
def a_large_chat_template():
    return chatting(f', template="{sparse("template.json", 8 << 30)}"')


@case("strings that one of its turns refuses", "turns.user", "at most 256")
def many_refused_strings():
    return chatting(template_with({"refuse": ["a"] * 257}))


@case("a model's `tokenizer_config.json` or Jinja template", "chat_template.jinja", "67108864")
def a_large_jinja_template():
    sparse("chat_template.jinja", 8 << 30)
    return chatting()


@case("a chat, once it is rendered", "a.jsonl:1", "max_record_bytes")
def a_long_rendering():
    return chatting(template_with({"before": "a" * 1_000_000}), "--max-record-bytes=4000000")


def splitting(pattern, text="a" * 80 + "!"):
    content = {
        "pre_tokenizer": {"type": "Split", "pattern": {"Regex": pattern}},
        "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
    }
    chain = f'tokenize("{write("tokenizer.json", json.dumps(content))}")'
    return read(write("a.txt", text + "\n"), chain)


@case("a tokenizer's regular expression", "Split", "limit of 8192")
def a_long_pattern():
    return splitting(r"\w" * 100_000)


@case("nesting of its groups and classes", "Split", "nested over 32 deep")
def a_deep_pattern():
    return splitting("(" * 4000 + ")" * 4000)


@case("kinds of characters beyond ASCII that it tells apart", "Split", "over 128 kinds")
def a_pattern_of_many_characters():
    return splitting("|".join(map(chr, range(0x400, 0x480))))


@case("backtracking for one of its matches", "a.txt:1", "10000000 steps")
def a_pattern_that_backtracks():
    return splitting("(?:a|aa)+$")


@case("its search of a text of over 32,768 characters", "a.txt:1", "steps for a text")
def a_pattern_that_looks_far_ahead():
    return splitting("a(?=a*+$)", "a" * 1_000_000)


def with_tokenizer(vocab=None, **parts):
    model = {"type": "WordLevel", "vocab": vocab or {"a": 0}, "unk_token": "a"}
    path = write("limits.json", json.dumps({"model": model, **parts}))
    return read(write("text.txt", "a a\n"), f'tokenize("{path}")')


@case("a tokenizer's ids", "16777215")
def a_large_token_id():
    return with_tokenizer({"a": 1 << 24})


@case("a tokenizer's ids", "1048576 ids that have no token")
def many_unused_token_ids():
    return with_tokenizer({"a": 1 << 23})


@case("a token", "65535 bytes")
def a_long_token():
    return with_tokenizer({"a" * 65536: 0})


def with_bpe(**parts):
    return with_tokenizer(model={"type": "BPE", "vocab": {"a": 0}, "merges": [], **parts})


@case("the ids and merges of BPE", "4194303 pairs")
def many_merges():
    return with_bpe(merges=[0] * (1 << 22))


@case("BPE's prefix and suffix together", "64 bytes")
def a_long_suffix():
    return with_bpe(end_of_word_suffix="x" * 65)


@case("members of a tokenizer's Sequence", "64 members")
def many_normalizers():
    return with_tokenizer(normalizer={"type": "Sequence", "normalizers": [{"type": "NFC"}] * 65})


def with_template(pieces, ids):
    single = [{"SpecialToken": {"id": "s"}}] * pieces + [{"Sequence": {"id": "A"}}]
    template = {"single": single, "special_tokens": {"s": {"ids": [0] * ids}}}
    return with_tokenizer(post_processor={"type": "TemplateProcessing", **template})


@case("pieces of a post-processor's template", "256 pieces")
def a_long_post_processor():
    return with_template(256, 1)


EXTRA_IDS = "a tokenizer's stored padding, or its post-processor's tokens on one side"


@case(EXTRA_IDS, "1048576 tokens")
def many_tokens_of_a_post_processor():
    return with_template(200, 6000)


@case(EXTRA_IDS, "padding", "1048576")
def a_long_stored_padding():
    return with_tokenizer(padding={"strategy": {"Fixed": 1 << 40}})


GROWTH = "a text after a tokenizer's normalizers, or after its pre-tokenizers"


@case(GROWTH, "text.txt:1", "longer than 1216 bytes")
def normalizers_that_double_a_text():
    double = {"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}
    return with_tokenizer(normalizer={"type": "Sequence", "normalizers": [double] * 60})


@case(GROWTH, "text.txt:1", "longer than 1216 bytes")
def pre_tokenizers_that_double_a_text():
    double = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}
    return with_tokenizer(pre_tokenizer={"type": "Sequence", "pretokenizers": [double] * 60})


@case("the header of a `.npy` file", "10240")
def a_long_npy_header():
    return read(sparse("a.npy", 8 << 30, b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"))


@case("`indices`, or the records of a stratified source", "2147483647")
def many_indices():
    header = b"{'descr': '|u1', 'fortran_order': False, 'shape': (4000000000,)}"
    path = sparse("i.npy", 8 << 30, b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header)
    return read(lines(), "", "--indices=" + path)


@case("sources of a mixture that are read apart", "at most 1024 sources")
def many_sources():
    return read(lines(), "", *[lines()] * 1024, "--weights=1", "--weights-by=data")


@case("parts of a `split`", "1024 parts")
def many_parts():
    return read(lines(), "", "--split=" + "0:0," * 1024 + "0:1")


def arrow(name, columns, **options):
    pa = pytest.importorskip("pyarrow")
    table = pa.table(columns(pa))
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with pa.ipc.new_stream(name, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return Path(name)


@case("the metadata of an Arrow message or footer", "more than 64 MiB")
def an_arrow_schema_of_2_gib():
    start = arrow("a.arrow", lambda _: {"n": [1]}).read_bytes()
    return read(sparse("a.arrow", 4 << 30, start[:4] + struct.pack("<i", 2**31 - 8) + start[8:]))


@case("nesting of an Arrow file's columns", "more than 64 deep")
def deep_arrow_lists():
    pa, kind = pytest.importorskip("pyarrow"), None
    for _ in range(65):
        kind = pa.list_(kind or pa.int8())
    return read(write("a.arrow", pa.schema({"deep": kind}).serialize().to_pybytes()))


@case("rows of an Arrow batch", "states 2000000000 rows")
def two_billion_arrow_nulls():
    path = arrow("a.arrow", lambda pa: {"n": pa.nulls(54321)})
    rows = [struct.pack("<q", count) for count in (54321, 2 * 10**9)]
    return read(write(path, path.read_bytes().replace(*rows)))


@case("an Arrow batch, or a file's dictionaries, once inflated", "more than 4 GiB")
def an_arrow_buffer_that_claims_1_tib():
    path = arrow("a.arrow", lambda _: {"n": [0] * 1001}, compression="zstd")
    sizes = [struct.pack("<q", size) + b"\x28\xb5" for size in (8008, 1 << 40)]
    return read(write(path, path.read_bytes().replace(*sizes)))


@case("keys of Hive partitions", "more than 64 keys")
def many_partition_keys():
    arrow("/".join(["data", *(f"k{n}=1" for n in range(65)), "a.arrow"]), lambda _: {"n": [1]})
    return read("data")


@case("fields of a tar sample", "32 fields")
def many_tar_fields():
    names = ",".join(f"e{i}" for i in range(33))
    return read(sparse("a.tar", 10240), "", f"--format=tar(fields=[{names}])")


@case("a sparse tar member, with its holes", "max_record_bytes")
def a_sparse_member_of_a_terabyte():
    info = tarfile.TarInfo("0.bin")
    info.pax_headers = {"GNU.sparse.size": str(1 << 40), "GNU.sparse.map": "0,0"}
    return read(write("a.tar", info.tobuf(tarfile.PAX_FORMAT) + bytes(1024)))


def zip_entry(name, stored=1, size=1, offset=0):
    fields = struct.pack("<6xH8xIIH12xI", 8, stored, size, len(name), offset)
    return b"PK\x01\x02" + fields + name


def archive(name, entries, stored=b"x"):
    member = b"PK\x03\x04" + struct.pack("<22xHH", 1, 0) + b"a" + stored
    directory = b"".join(entries)
    end = b"PK\x05\x06" + struct.pack("<8xII2x", len(directory), len(member))
    return write(name, member + directory + end)


@case("a record, also once inflated", "max_record_bytes")
def a_zip_member_of_4_gb():
    return read(archive("a.zip", [zip_entry(b"a.jpg", 4 << 20, 4_000_000_000)], bytes(4 << 20)))


@case("members of a zip archive that share their bytes", "zip bomb")
def a_zip_bomb():
    return read(archive("a.zip", [zip_entry(b"%d.jpg" % i) for i in range(100_000)]))


@case("a name in a zip archive", "4000 bytes")
def a_long_zip_name():
    return read(archive("a.zip", [zip_entry(b"a" * 65535)]))


def npy_header(rows):
    text = b"{'descr': '|u1', 'fortran_order': False, 'shape': (%d,)}" % rows
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text


@case("arrays of a `.npz` file", "4096 arrays")
def many_arrays():
    with zipfile.ZipFile("a.npz", "w") as arrays:
        for i in range(4097):
            arrays.writestr(f"{i}.npy", npy_header(1) + b"x")
    return read("a.npz")


@case("compressed arrays of `.npz` files, once inflated", "8589934592 bytes", "max_bytes")
def arrays_that_inflate_to_12_gb():
    stored = zlib.compress(npy_header(3_999_000_000) + bytes(1 << 20), wbits=-15).ljust(4 << 20)
    member = b"PK\x03\x04" + struct.pack("<22xHH", 1, 0) + b"a" + stored
    entries = [
        zip_entry(b"%d.npy" % i, len(stored), 4_000_000_000, i * len(member)) for i in range(3)
    ]
    return read(archive("a.npz", entries, stored + 2 * member))


@case("elements of a batch with `pack`", "2147483647")
def a_large_packed_batch():
    return read(write("a.txt", "1\n"), "ints", "--pack=cut", "--pack-length=1M", "--batch-size=2K")


@case("threads", "threads", "1024")
def many_threads():
    return ["dump", lines(), "-o", "out", "--threads=1025"]


@case("virtual ranks", "virtual_ranks", "65536")
def many_virtual_ranks():
    return read(lines(), "", "--virtual-ranks=65537")


@case("batches made ahead", "prefetch", "65536")
def a_deep_prefetch():
    return read(lines(), "", "--prefetch=65537")


@case("objects that a URL's braces stand for", "1000000 objects")
def many_urls():
    return read(url("{0..999999999999}.tar"), "", "--memory-limit=16M")  # so fewer threads' stacks


@case("a URL", "4064 bytes")
def a_long_url():
    return read(url("a" * 5000))


@case("a program", "67108864")
def a_large_program():
    return ["run", sparse("program", 8 << 30)]


@case("nesting of a program's blocks", "32 deep")
def deep_blocks():
    blocks = [field(1, i) + field(2, i - 1) for i in range(100_000)]
    return ["run", write("program", field(1, blocks))]


@case("places of an executor", "256 places")
def many_places():
    program = write("program", field(1, field(1, 0) + field(2, -1)))
    return ["run", program, "--threads=1", *["--device=cpu"] * 257]


def parquet(columns=None, pages=b"", rows=1):
    content = handmade.parquet(columns or [handmade.leaf("a")], [pages], rows, codec=6)
    return read(write("a.parquet", content))


def footer_of_lists(*lists):
    """Fields of a Parquet footer that are lists of so many empty structs."""
    fields = [
        b"\x09" + handmade.thrift(i) + b"\xfc" + handmade.varint(n) + bytes(n) for i, n in lists
    ]
    return b"".join(fields)


def coco(options="", categories=data_sets.CATEGORIES, **members):
    path = data_sets.coco([data_sets.thing(**members)], categories=categories)
    return read(path, "", f"--format=coco({options})")


def yolo(labels="", yaml=None):
    return read(data_sets.yolo(labels, yaml=yaml), "", "--format=yolo")


@case("one image, annotation or other value of a COCO file", "limit of 16 MiB")
def a_long_coco_value():
    text = gzip.compress(b'{"images": [[') + gzip.compress(b"1," * (1 << 20)) * 500
    return read(write("a.json.gz", text), "", "--format=coco")


@case("polygons of a COCO annotation", "annotations[0]", "limit of 4096")
def many_polygons():
    return coco("masks=true", segmentation=[[0, 0, 40, 0, 40, 30]] * 5000)


@case("a coordinate in a COCO file", "annotations[0]", "33554432")
def a_far_corner():
    return coco("masks=true", segmentation=[[0, 0, 1e9, 0, 40, 30]])


@case("keypoints of an object", "annotations[0]", "limit of 4096")
def many_keypoints():
    return coco("keypoints=true", keypoints=[0] * 15000)


@case("the keypoints of all objects in an image", "max_record_bytes")
def keypoints_of_many_objects():
    things = [data_sets.thing(keypoints=[0] * 3 * 4096), *[data_sets.thing()] * 30_000]
    return read(data_sets.coco(things), "", "--format=coco(keypoints=true)")


@case("the masks of all objects in an image, as pixels", "16 times max_pixels")
def masks_of_many_objects():
    things = [data_sets.thing(segmentation=[[0, 0, 9, 0, 9, 9]])] * 5000
    flags = ["--format=coco(masks=true)", "--max-pixels=100000"]
    return read(data_sets.coco(things), "decode_image", *flags)


@case("classes of `masks=semantic`", "at most 254 classes")
def many_classes_in_a_mask():
    categories = [{"id": number} for number in range(255)]
    return coco("masks=semantic", categories, segmentation=[[0, 0, 9, 0, 9, 9]])


@case("a category id that is a label", "from 0 to 1000000")
def a_large_category_id():
    return coco("category_ids=true", [{"id": 1 << 40}])


@case("a YOLO label file", "0.txt", "limit of 16777216")
def a_large_label_file():
    arguments = yolo()
    sparse("set/labels/train/0.txt", 1 << 31)
    return arguments


@case("a LibriSpeech transcript", "1-2.trans.txt", "limit of 16777216")
def a_large_transcript():
    return read(sparse("dev/1-2.trans.txt", 1 << 31), "", "--format=librispeech")


@case("a YOLO data set's YAML file", "data.yaml", "limit of 4194304")
def a_large_yaml_file():
    return yolo(yaml=" " * (5 << 20))


@case("nesting of that file", "data.yaml", "limit of 32")
def a_deep_yaml_file():
    return yolo(yaml="a: " + "[" * (1 << 21))


@case("the number of a YOLO class", "from 0 to 999999")
def a_large_class_number():
    return yolo(yaml="names: {4000000000: a}")


@case("a Parquet footer", "more than 256 MiB")
def a_parquet_footer_of_3_gib():
    with open(sparse("a.parquet", 4 << 30, b"PAR1"), "ab") as file:
        file.write(struct.pack("<I4s", 3 << 30, b"PAR1"))
    return read("a.parquet")


@case("columns and groups of a Parquet schema", "more than 262144")
def a_wide_parquet_schema():
    footer = footer_of_lists((2, 10_000_000), (4, 0)) + b"\0"
    return read(write("a.parquet", handmade.with_footer(b"PAR1", footer)))


@case("the paths of its columns, together", "more than 64 MiB")
def long_parquet_paths():
    return parquet([handmade.group("g" * (1 << 20), 0, *[handmade.leaf("a")] * 10_000)])


@case("nesting of a Parquet schema", "more than 100 deep")
def a_deep_parquet_schema():
    return parquet([[{3: 0, 4: "g", 5: 1}] * 50_000 + handmade.leaf("a")])


@case("row groups of a Parquet file", "more than 1048576 row groups")
def many_row_groups():
    schema = handmade.thrift({2: handmade.group("schema", None, handmade.leaf("a"))})
    footer = footer_of_lists((4, 10_000_000)) + schema
    return read(write("a.parquet", handmade.with_footer(b"PAR1", footer)))


@case("rows of a row group", "more than 2147483647 rows")
def a_long_row_group():
    return parquet(rows=1 << 60)


@case("rows of a Parquet file, for each of its bytes", "over 65536 for each")
def a_billion_rows_in_no_page():
    return parquet(rows=1 << 30)


@case("rows of all Parquet files of a source", "over 1099511627776 rows")
def too_many_parquet_rows():
    content = handmade.parquet([handmade.leaf("a")], [bytes(1 << 15)], (1 << 31) - 1)
    for number in range(520):
        write(f"shards/{number}.parquet", content)
    return read("shards")


@case("a Parquet page or dictionary, also once inflated", "more than 1024 MiB")
def a_page_that_inflates_to_2_gib():
    return parquet(pages=handmade.page([1], size=(1 << 31) - 1))


@case("the header of a Parquet page", "more than 16 MiB")
def a_long_page_header():
    return parquet(pages=handmade.thrift({99: bytes(17 << 20)}))


@case("values of a Parquet dictionary", "more than 67108864 values")
def a_large_dictionary():
    return parquet(pages=handmade.thrift({1: 2, 2: 0, 3: 0, 7: {1: 1 << 30, 2: 0}}))


def waveform(count, steps):
    return read(write("waveform.txt", "0 " * count), f"floats | {steps}")


@case("a clip's ragged features", "200000 frames", "max_record_bytes")
def many_frames():
    return waveform(200_000, "fbank(512, rate=1000, frame_shift_ms=1)")


@case("a clip for `log_mel(seconds=)`", "lasts 1.5 seconds", "seconds=1")
def a_long_clip():
    return waveform(24_000, "log_mel(rate=16000, seconds=1)")


@case("mel bins", "bins", "512")
def many_bins():
    return waveform(1, "log_mel(513, rate=16000)")


@case("samples of a frame of `fbank`, or of its shift", "48000 samples", "16384")
def a_long_frame():
    return waveform(1, "fbank(rate=48000, frame_length_ms=1000)")


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize(("prepare", "words"), CASES)
def test_a_limit_is_named(headrace, tmp_path, monkeypatch, prepare, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    done = subprocess.run(
        headrace.command(*prepare()), preexec_fn=cap, capture_output=True, text=True, timeout=120
    )
    assert done.returncode in (1, 2), done.stderr
    assert all(word in done.stderr for word in words), done.stderr


def test_the_largest_record_is_too_large_for_a_wav(headrace, tmp_path, monkeypatch):
    """The file is mapped, so the cap is on private memory, and not on address space."""

    def cap_private_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    monkeypatch.chdir(tmp_path)
    manifest = write("m.txt", recording(size=2**32 - 99))
    arguments = read(manifest, "read_file | decode_audio(8000)", ANY_RECORD, "--buffer-type=mmap")
    command = headrace.command(*arguments)
    done = subprocess.run(command, preexec_fn=cap_private_memory, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "the WAV file is beyond the limit of 4 GiB" in done.stderr


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
@pytest.mark.parametrize("flags", [{}, {"shuffle": True}, {"shuffle": True, "split": "0:1"}])
def test_skipping_a_very_long_line_loses_no_other(dump, tmp_path, name, flags):
    long = b"9" * (5 << 20) + b"\n"
    numbers = [b"%d\n" % i for i in range(3000)]
    text = b"".join([*numbers[:1000], long, *numbers[1000:2000], long, long, *numbers[2000:]])
    path = write(tmp_path / name, gzip.compress(text, 1) if name.endswith("gz") else text)
    given = {"parser_chain": "ints", "on_error": "skip", "max_record_bytes": 100, **flags}
    ids = dump(path, threads=1, **given)["ids"].tolist()
    assert (sorted(ids) if flags else ids) == list(range(3000))
    assert dump(path, threads=4, **given)["ids"].tolist() == ids


def test_each_row_has_a_case():
    rows = re.findall(r"(?m)^\| (.*?) \|.*\| (?:bad record|refused)[^|]*\|$", PAGE.read_text())
    assert set(rows) == ROWS
