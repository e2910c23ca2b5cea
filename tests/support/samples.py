"""An epoch as plain lists, with the reader's notes."""

import warnings

import numpy as np
from headrace import DataWarning, Reader


class Samples(dict):
    """A list of values by field; uint8 is `bytes`. `notes` has a line for each note."""

    notes: list[str]

    def texts(self, field="data"):
        return [value.decode() for value in self[field]]

    def note(self):
        """The only one."""
        (line,) = self.notes
        return line


def read(source, chain=None, **options):
    samples = Samples()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        with Reader(source, chain, batch_size=1, **options) as reader:
            for batch in reader:
                if "_valid" in batch and not np.asarray(batch["_valid"])[0]:
                    continue
                for name, tensor in batch.items():
                    if isinstance(tensor, list):
                        samples.setdefault(name, []).extend(key.encode() for key in tensor)
                        continue
                    array = np.asarray(tensor)
                    is_ragged = tensor.lod_levels > 0
                    value = array.tolist() if is_ragged else array[0].tolist()
                    is_text = array.dtype == np.uint8
                    samples.setdefault(name, []).append(array.tobytes() if is_text else value)
            samples.notes = reader.stats().notes.splitlines()
    return samples


def read_clean(source, chain=None, **options):
    """For data that must get no note."""
    samples = read(source, chain, **options)
    assert samples.notes == []
    return samples
