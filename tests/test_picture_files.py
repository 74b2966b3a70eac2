"""Files become pixels as Pillow makes them, or are refused by name."""

import io
import random
import struct

import media_files as files
import numpy as np
import pytest
from media_files import chunk, saved, scene
from media_probe import (
    ARGUMENT,
    BUDGET,
    FORMAT,
    LIMIT,
    MIB,
    UNSUPPORTED,
    Probe,
    assert_refused,
    distance,
    flipped,
)
from PIL import Image, ImageOps
from support import shared_file


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path)


def as_pillow_sees(content):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGBA")
    white = Image.new("RGBA", image.size, "white")
    return np.asarray(Image.alpha_composite(white, image).convert("RGB"))


def assert_decodes(probe, content, most):
    """Within just the budget that was measured."""
    needed = probe.look(content, budget=0)["decode_bytes"]
    assert distance(probe.pixels(content, budget=needed), as_pillow_sees(content)) <= most


@pytest.mark.parametrize(("name", "most"), [("chelsea.png", 0), ("rocket.jpg", 4)])
def test_a_real_picture(probe, name, most):
    assert_decodes(probe, shared_file(f"images/{name}").read_bytes(), most)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *[(mode, {}) for mode in ("1", "L", "P", "RGB")],
        ("P", {"bits": 2}),
        ("P", {"transparency": bytes(range(200))}),
        ("L", {"transparency": 100}),
        ("RGB", {"transparency": (100, 100, 100)}),
        ("RGB", {"save_all": True, "append_images": [scene(1500, 900).rotate(180)]}),
    ],
)
def test_each_kind_of_png(probe, mode, options):
    image = scene(1500, 900)
    image.paste((100, 100, 100), (5, 5, 20, 20))
    image = image.quantize(4) if "bits" in options else image.convert(mode)
    assert_decodes(probe, saved(image, "PNG", compress_level=1, **options), 0)


def test_every_level_at_every_alpha_is_laid_on_white(probe):
    level, alpha = np.indices((256, 256), np.uint8)
    assert_decodes(probe, files.png_of(np.dstack([level, alpha])), 0)
    assert_decodes(probe, files.png_of(np.dstack([level, ~level, level // 2, alpha])), 0)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("size", [(1, 1), (3, 70), (801, 603)], ids=str)
def test_interlacing_and_16_bits(probe, size, channels, interlaced):
    narrow = files.noise(*size, channels)
    content = files.png_of(narrow, interlaced)
    assert_decodes(probe, content, 0)
    # Pillow clips 16-bit grey, where it should scale it.
    wide = files.png_of(narrow.astype(np.uint16) << 8 | 0x5A, interlaced)
    assert distance(probe.pixels(wide), as_pillow_sees(content)) == 0


def test_a_colour_past_the_palette_is_black(probe):
    content = files.png(2, 1, 8, 3, b"\0\0\xc8", chunks=chunk(b"PLTE", b"\1\2\3"))
    assert probe.pixels(content).tolist() == [[[1, 2, 3], [0, 0, 0]]]


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("L", {}),
        ("CMYK", {}),
        *[("RGB", {"subsampling": each}) for each in ("4:4:4", "4:2:2", "4:2:0")],
        ("RGB", {"keep_rgb": True}),
        ("RGB", {"restart_marker_blocks": 7}),
        ("RGB", {"optimize": True, "quality": 20}),
    ],
)
def test_each_kind_of_jpeg(probe, mode, options, progressive):
    image = scene(1501, 903).convert(mode)
    assert_decodes(probe, saved(image, "JPEG", progressive=progressive, **options), 4)


def test_a_blank_jpeg_is_not_taken_for_a_damaged_one(probe):
    for progressive in (False, True):
        blank = Image.new("L", (800, 600), 128)
        assert_decodes(probe, saved(blank, "JPEG", optimize=True, progressive=progressive), 0)


@pytest.mark.parametrize("orientation", range(10))
def test_each_orientation(probe, orientation):
    for order in "<>":
        exif = files.exif(orientation, order)
        assert_decodes(probe, saved(scene(131, 70), "JPEG", exif=exif), 4)
        assert_decodes(probe, saved(scene(131, 70), "PNG", exif=exif), 0)


def test_a_phones_jpeg(probe):
    """It has a thumbnail in its EXIF, and more after its end."""
    thumbnail = saved(scene(8, 8), "JPEG")
    content = saved(scene(2000, 1500), "JPEG", exif=files.exif(6) + thumbnail)
    assert_decodes(probe, content + thumbnail + b"\0\0\0\x18ftypmp42", 4)
    assert_refused(probe.look(content[:-2000]), "measure", FORMAT, "truncated")


@pytest.mark.parametrize("options", [("PNG", False), ("JPEG", False), ("JPEG", True)], ids=str)
def test_a_truncated_picture_is_refused_at_once(probe, options):
    content = saved(scene(), options[0], progressive=options[1])
    for size in [4, len(content) - 1, *random.Random(1).sample(range(8, len(content)), 20)]:
        assert_refused(probe.look(content[:size]), "measure", FORMAT, "truncated")


def test_a_damaged_png(probe):
    content = saved(scene(), "PNG")
    assert_refused(probe.look(flipped(content, 500)), "measure", FORMAT, "checksum")
    assert_refused(probe.look(content[:-12]), "measure", FORMAT, "truncated")
    assert_refused(probe.look(content.replace(b"\r\n", b"\n")), "measure", FORMAT, "line ends")
    assert_refused(probe.look(files.png(4000, 4000, 8, 2, bytes(9))), "measure", FORMAT, "little")
    for rows in (bytes(50), bytes(30 * MIB)):
        assert_refused(probe.look(files.png(9, 9, 8, 2, rows)), "decode", FORMAT, "damaged")


def test_a_jpeg_that_the_decoder_gives_up_on(probe):
    """Unlike 2.27, stb_image 2.30 returns what it has so far as if that were all."""
    content = saved(scene(640, 480), "JPEG", restart_marker_rows=1)
    scan = content.index(b"\xff\xda")
    counts = content.index(b"\xff\xc4") + 5
    assert content[counts : counts + 3] == b"\0\1\5"
    for damaged in [
        content[:scan] + b"\0" + content[scan:],
        content[:counts] + b"\5\1\0" + content[counts + 3 :],
        content.replace(b"\xff\xd3", bytes(50) + b"\xff\xd3", 1),
    ]:
        assert_refused(probe.look(damaged), "decode", FORMAT, "cannot be decoded")


def test_a_damaged_jpeg(probe):
    content = saved(scene(640, 480), "JPEG")
    codes = content.index(b"\xff\xc4")
    scan = content.index(b"\xff\xda")
    restarting = saved(scene(640, 480), "JPEG", restart_marker_rows=1)
    crowded = b"\xff\xc4" + struct.pack(">H", 19 + 4080) + b"\0" + b"\xff" * 16 + bytes(4080)
    for damaged, words in [
        (content[:codes] + content[scan:], "Motion JPEG"),
        (content[:codes] + crowded + content[codes:], "Huffman table"),
        (content[:scan] + b"\xff\xd9", "missing"),
        (content[: scan + 100] + b"\0\xff\xd9", "missing"),
        (restarting.replace(b"\xff\xd3", b"", 1), "missing"),
        (restarting[:-2000] + b"\0\xff\xd9", "missing"),
    ]:
        assert_refused(probe.look(damaged), "measure", FORMAT, words)


def test_other_formats_are_named(probe):
    for kind in ("GIF", "WebP", "BMP", "TIFF"):
        assert_refused(probe.look(saved(scene(), kind)), "measure", UNSUPPORTED, f"is {kind},")
    assert_refused(probe.look(b"\0\0\0\x18ftypheic\0\0\0\0"), "measure", UNSUPPORTED, "is HEIC")
    assert_refused(probe.look(b"<html>"), "measure", UNSUPPORTED, "neither PNG nor JPEG")
    assert_refused(probe.look(b""), "measure", FORMAT, "empty")
    arithmetic = saved(scene(), "JPEG").replace(b"\xff\xc0", b"\xff\xc9")
    assert_refused(probe.look(arithmetic), "measure", UNSUPPORTED, "arithmetic")


def test_the_limits_on_a_picture(probe):
    for width, height in [(5001, 5000), (16385, 1), (0xFFFFFFFF, 0xFFFFFFFF)]:
        report = probe.look(files.png(width, height, 8, 2, bytes(9)))
        assert_refused(report, "measure", LIMIT, f"{width} x {height}")
    report = probe.look(files.png(5000, 5000, 1, 0, bytes(626 * 5000)), budget=50 * MIB)
    assert_refused(report, "decode", BUDGET, "5000 x 5000 pixels needs 97 MiB, and 50 are free")

    content = saved(scene(), "JPEG", progressive=True)
    frame = content.index(b"\xff\xc2")
    huge = content[: frame + 5] + struct.pack(">HH", 6000, 6000) + content[frame + 9 :]
    assert_refused(probe.look(huge), "measure", LIMIT, "6000 x 6000")
    last_scan = content[content.rindex(b"\xff\xda") : -2]
    assert_refused(probe.look(content[:-2] + last_scan * 60 + b"\xff\xd9"), "measure", LIMIT, "64")


def test_resizing_gives_pillows_pixels(probe):
    chance = random.Random(1)
    sizes = [(451, 300, 2048, 1362), (1008, 756, 512, 384), (1, 1, 9, 9), (700, 500, 1, 1)]
    sizes += [(64, 64, 64, 64), (90, 60, 90, 20), (90, 60, 30, 60), (16384, 2, 3, 5)]
    sizes += [tuple(chance.randint(3, 200) for _ in range(4)) for _ in range(40)]
    for seed, (from_width, from_height, *size) in enumerate(sizes):
        pixels = files.noise(from_width, from_height, seed=seed)
        expected = Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS)
        assert distance(probe.pixels(files.png_of(pixels), *size), np.asarray(expected)) == 0


def test_a_resize_that_cannot_be_done(probe):
    content = saved(scene(), "PNG")
    assert_refused(probe.look(content, 0, 5), "resize", ARGUMENT, "0 x 5")
    assert_refused(probe.look(content, 5, 16385), "resize", ARGUMENT, "16384")
    assert_refused(probe.look(content, 2048, 2048, budget=8 * MIB), "resize", BUDGET, "resizing")
