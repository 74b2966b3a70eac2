"""Recordings and pictures, as libraries write them and as only odd programs do."""

import io
import struct
import zlib

import numpy as np
import soundfile
from PIL import Image

CODINGS = {
    "wav": ("WAV", "PCM_16"),
    "flac": ("FLAC", "PCM_16"),
    "vorbis": ("OGG", "VORBIS"),
    "opus": ("OGG", "OPUS"),
    "mp3": ("MP3", "MPEG_LAYER_III"),
}
ID3V1 = b"TAG" + b"Shift report".ljust(125, b"\0")


def tones(rate, count, channels=1):
    """A note for each channel, under an envelope that shows any shift in time."""
    seconds = np.arange(count)[:, None] / rate
    pitches = 170 + 7 * np.arange(channels)
    return 0.5 * np.sin(2 * np.pi * pitches * seconds) * np.sin(np.pi * seconds) ** 2


def sound(samples, rate, container, coding):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=container, subtype=coding)
    return file.getvalue()


def recording(kind, rate=16000, seconds=3, channels=1):
    return sound(tones(rate, int(rate * seconds), channels), rate, *CODINGS[kind])


def id3v2(size):
    length = bytes(size >> shift & 0x7F for shift in (21, 14, 7, 0))
    return b"ID3\3\0\0" + length + b"\xff\xfb\x90\0".ljust(size, b"\xff")


def wav(data, length=None, rate=16000, channels=1, coding=1, bits=16, before=b"", after=b""):
    block = channels * bits // 8
    shape = struct.pack("<IHHIIHH", 16, coding, channels, rate, rate * block, block, bits)
    stated = struct.pack("<I", len(data) if length is None else length)
    body = b"WAVEfmt " + shape + before + b"data" + stated + data + after
    return b"RIFF" + struct.pack("<I", len(body) if length is None else length) + body


def crc(data, width, polynomial):
    """Most significant bit first, as in FLAC and Ogg."""
    value = 0
    for byte in data:
        value ^= byte << width - 8
        for _ in range(8):
            value = value << 1 ^ (polynomial if value >> width - 1 else 0)
    return value


def with_flac_length(flac, count):
    shape = int.from_bytes(flac[18:26]) >> 36 << 36
    return flac[:18] + (shape | count).to_bytes(8) + flac[26:]


def widest_flac():
    """One frame of eight channels and 65,535 samples, each a constant eighth of full scale."""
    shape = 48000 << 44 | 7 << 41 | 15 << 36 | 65535
    info = b"\xff\xff\xff\xff" + bytes(6) + shape.to_bytes(8) + bytes(16)
    header = b"\xff\xf8\x7a\x78\x00\xff\xfe"
    frame = header + bytes([crc(header, 8, 0x107)]) + b"\x00\x10\x00" * 8
    return b"fLaC\x80\0\0\x22" + info + frame + crc(frame, 16, 0x18005).to_bytes(2)


def ogg_pages(file):
    pages = []
    while file:
        size = 27 + file[26] + sum(file[27 : 27 + file[26]])
        pages.append(file[:size])
        file = file[size:]
    return pages


def changed_page(page, offset, new):
    page = bytearray(page)
    page[offset : offset + len(new)] = new
    page[22:26] = bytes(4)
    page[22:26] = crc(page, 32, 0x104C11DB7).to_bytes(4, "little")
    return bytes(page)


def with_long_comments(opus, page_count):
    """The comments go on over full pages, as cover art makes them."""
    first, comments, *rest = ogg_pages(opus)
    content = comments[27 + comments[26] :].ljust(255 * 255, b"\0")
    start = comments[:6] + b"\xff" * 8 + comments[14:26] + b"\xff" * 256 + content
    middle = start[:5] + b"\1" + start[6:]
    end = comments[:5] + b"\1" + comments[6:26] + b"\1\0"
    pages = [first, start, *[middle] * (page_count - 1), end, *rest]
    return b"".join(changed_page(page, 18, struct.pack("<I", n)) for n, page in enumerate(pages))


def mp3_frames(file):
    """Of an MP3 at 16 kHz."""
    kilobits = [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160]
    frames = []
    while file:
        size = 72 * kilobits[file[2] >> 4] // 16 + (file[2] >> 1 & 1)
        frames.append(file[:size])
        file = file[size:]
    return frames


def noise(width, height, channels=3, seed=1):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def scene(width=67, height=45):
    """Smooth, as a photograph is, and different in every corner."""
    return Image.fromarray(noise(6, 4)).resize((width, height), Image.Resampling.BICUBIC)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def exif(orientation, order="<"):
    start = b"II*\0" if order == "<" else b"MM\0*"
    entries = struct.pack(f"{order}HHII HHIHH", 0x100, 4, 1, 9, 0x112, 3, 1, orientation, 0)
    return b"Exif\0\0" + start + struct.pack(f"{order}IH", 8, 2) + entries + bytes(4)


def chunk(name, content):
    checksum = zlib.crc32(name + content).to_bytes(4)
    return len(content).to_bytes(4) + name + content + checksum


def png(width, height, depth, colour_type, rows, interlaced=False, chunks=b""):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    data = zlib.compress(rows, 1)
    halves = chunk(b"IDAT", data[:5]) + chunk(b"IDAT", b"") + chunk(b"IDAT", data[5:])
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunks + halves + chunk(b"IEND", b"")


def png_of(samples, interlaced=False):
    """Pillow writes neither interlacing nor 16-bit colour."""
    height, width, channels = samples.shape
    passes = [(0, 0, 1, 1)]
    if interlaced:
        passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4)]
        passes += [(1, 0, 2, 2), (0, 1, 1, 2)]
    stored = samples.astype(samples.dtype.newbyteorder(">"))
    rows = [row for x, y, across, down in passes for row in stored[y::down, x::across] if row.size]
    data = b"".join(b"\0" + row.tobytes() for row in rows)
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    return png(width, height, 8 * samples.itemsize, colour_type, data, interlaced)
