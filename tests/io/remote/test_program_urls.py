"""Reader ops read URLs, unless their program was loaded."""

import pytest

from tests.ops.reader.reading import Reading, add_decorators, add_one_op, read_directly

FORMS = pytest.mark.parametrize("form", [add_one_op, add_decorators], ids=["one op", "decorators"])
USUAL = {"shuffle": True, "buffer_size": 16, "seed": 1, "batch_size": 2}


def check(form, options, folder):
    expected = read_directly(options)
    reading = Reading(form, options, expected[0][0]).start()
    next(iter(reading))
    reading.executor.save_checkpoint(reading.main, folder / "checkpoint")
    reading.start().executor.load_checkpoint(reading.main, folder / "checkpoint")
    assert reading.two_epochs() == [expected[0][1:], expected[1]]

    reading.save_and_load(folder)
    with pytest.raises(ValueError, match="may not read URLs"):
        reading.start(readable="/").rest()


@FORMS
def test_a_bucket_is_mixed_with_a_local_folder(form, s3, data, tmp_path):
    sources = {"sources": [data / "photos/cat", "s3://data/photos/dog"], "weights": [1, 2]}
    chains = {"source_chains": ["decode_image"] * 2, "parser_chain": "random_crop(6)"}
    check(form, USUAL | sources | chains, tmp_path)


@FORMS
def test_a_manifest_names_files_on_a_web_server(form, port, tmp_path):
    names = ["cat/0.png", "cat/6.png", "cat/0.png"]
    urls = [f"http://127.0.0.1:{port}/data/photos/{name}\n" for name in names]
    (tmp_path / "urls.txt").write_text("".join(urls))
    manifest = {"source": tmp_path / "urls.txt", "format": "text"}
    check(
        form, USUAL | manifest | {"parser_chain": "read_file | decode_image | pad_image"}, tmp_path
    )
