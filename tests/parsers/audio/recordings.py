"""Audio files for tests, written by soundfile or by hand."""

import io
import struct
import zlib

import numpy as np
import soundfile

FORMATS = {
    "wav": ("WAV", "PCM_16"),
    "flac": ("FLAC", "PCM_16"),
    "mp3": ("MP3", "MPEG_LAYER_III"),
    "ogg": ("OGG", "VORBIS"),
    "opus": ("OGG", "OPUS"),
}


def voice(seconds, rate, channels=1, seed=0):
    """Gliding tones in some noise, so that no two stretches are alike. [frames, channels]."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate))[:, None] / rate
    pitch = rng.uniform(150, 400, channels)
    tones = np.sin(2 * np.pi * pitch * (time + 0.05 * np.sin(1.3 * time)))
    noise = rng.normal(0, 0.02, tones.shape)
    return (0.4 * tones * np.sin(2.1 * time) + noise).astype(np.float32)


def encode(samples, rate, kind, subtype=None, **options):
    container, usual = FORMATS.get(kind, (kind, None))
    file = io.BytesIO()
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    with soundfile.SoundFile(
        file, "w", rate, channels, subtype or usual, format=container, **options
    ) as writer:
        # libvorbis keeps on the stack what it is given at once.
        for start in range(0, len(samples), 1 << 15):
            writer.write(samples[start : start + (1 << 15)])
    return file.getvalue()


def decode(content):
    return soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True)[0]


def wav(data, size=None, riff_size=None, rate=8000, channels=1, tag=1, before=b"", after=b""):
    """A 16-bit WAV whose header may state any sizes."""
    layout = struct.pack("<HHIIHH", tag, channels, rate, 2 * rate * channels, 2 * channels, 16)
    body = b"WAVEfmt \x10\0\0\0" + layout + before + b"data"
    body += struct.pack("<I", len(data) if size is None else size) + data + after
    return b"RIFF" + struct.pack("<I", len(body) if riff_size is None else riff_size) + body


def id3(size):
    return b"ID3\4\0\0" + bytes(size >> shift & 127 for shift in (21, 14, 7, 0)) + bytes(size)


def ogg_pages(content):
    pages = []
    while content:
        size = 27 + content[26] + sum(content[27 : 27 + content[26]])
        pages.append(content[:size])
        content = content[size:]
    return pages


def with_position(page, position):
    """The Ogg page with another granule position, and the checksum for that."""
    page = page[:6] + struct.pack("<q", position) + page[14:22] + bytes(4) + page[26:]
    # It is zlib's with the bits in the other order, and with nothing inverted.
    mirrored = np.packbits(np.unpackbits(np.frombuffer(page, np.uint8)), bitorder="little")
    checksum = int(f"{zlib.crc32(mirrored, 0xFFFFFFFF) ^ 0xFFFFFFFF:032b}"[::-1], 2)
    return page[:22] + struct.pack("<I", checksum) + page[26:]


def position_of(page):
    return struct.unpack_from("<q", page, 6)[0]
