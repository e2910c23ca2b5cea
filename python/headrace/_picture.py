"""What `Reader.show()` gives."""

import os
import struct
from pathlib import Path


class Picture:
    """A notebook displays it. `png` holds the bytes of its file."""

    def __init__(self, png: bytes) -> None:
        self.png = png

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as a PNG file."""
        Path(path).write_bytes(self.png)

    def _repr_png_(self) -> bytes:
        return self.png

    def __repr__(self) -> str:
        width, height = struct.unpack_from(">II", self.png, 16)
        return f"<headrace.Picture of {width} x {height} pixels; save(path) writes it as a PNG>"
