"""Files become samples as libsndfile makes them, or are refused by name."""

import io
import random
import struct

import media_files as files
import numpy as np
import pytest
import soundfile
from media_files import CODINGS, ID3V1, id3v2, recording, saved, scene, tones, wav
from media_probe import (
    BUDGET,
    FORMAT,
    IO,
    LIMIT,
    MIB,
    UNSUPPORTED,
    Probe,
    assert_refused,
    distance,
    flipped,
)
from support import shared_file

PCM = np.random.default_rng(1).integers(-32768, 32768, 5000, np.int16)


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path)


@pytest.mark.parametrize("kind", ["wav", "flac"])
def test_16_khz_comes_through_exactly(probe, kind):
    assert distance(probe.samples(files.sound(PCM, 16000, *CODINGS[kind])), PCM / 32768) == 0


def test_a_real_recording(probe):
    path = shared_file("audio/jfk.wav")
    assert distance(probe.samples(path.read_bytes()), soundfile.read(path)[0]) == 0


@pytest.mark.parametrize(
    "coding",
    [
        *CODINGS.values(),
        *[("WAV", each) for each in ["PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"]],
        *[("WAV", each) for each in ["ALAW", "IMA_ADPCM", "MS_ADPCM"]],
        ("WAVEX", "PCM_24"),
        ("RF64", "PCM_16"),
        ("FLAC", "PCM_24"),
    ],
    ids="-".join,
)
def test_each_coding_gives_the_mean_of_its_channels(probe, coding):
    content = files.sound(tones(16000, 30001, 2), 16000, *coding)
    expected = soundfile.read(io.BytesIO(content))[0].mean(axis=1)
    # Another release of Opus rounds differently.
    assert distance(probe.samples(content), expected) < (1e-3 if "OPUS" in coding else 1e-5)


@pytest.mark.parametrize(
    ("rate", "channels"), [(1000, 1), (8000, 32), (15999, 3), (44100, 2), (48000, 8), (768000, 1)]
)
def test_another_rate_gives_the_same_notes_at_the_same_times(probe, rate, channels):
    found = probe.samples(recording("wav", rate, 1, channels))
    assert distance(found, tones(16000, 16000, channels).mean(axis=1)) < 1e-4


@pytest.mark.parametrize(
    ("kind", "rate", "channels"),
    [
        ("flac", 11025, 8),
        ("vorbis", 44100, 2),
        ("opus", 48000, 2),
        ("mp3", 8000, 1),
        ("mp3", 22050, 2),
        ("mp3", 44100, 1),
        ("mp3", 48000, 2),
    ],
)
def test_each_format_at_another_rate(probe, kind, rate, channels):
    content = recording(kind, rate, 1, channels)
    raw = soundfile.read(io.BytesIO(content), dtype="float32")[0].tobytes()
    expected = probe.samples(raw, kind="samples", shape=(rate, channels))
    assert distance(probe.samples(content), expected) < (1e-3 if kind == "opus" else 1e-5)


def test_what_16_khz_cannot_hold_is_removed(probe):
    whistle = tones(48000, 48000) * np.sin(2 * np.pi * 9000 * np.arange(48000)[:, None] / 48000)
    assert np.abs(probe.samples(files.sound(whistle, 48000, "WAV", "FLOAT"))).max() < 1e-5


@pytest.mark.parametrize("kind", CODINGS)
def test_the_samples_depend_neither_on_the_source_nor_on_the_reads(probe, kind):
    content = recording(kind, 48000, 1, 2)
    expected = probe.samples(content)
    for capacity in (1, 1023, 16000, 100000):
        assert distance(probe.samples(content, kind="bytes", capacity=capacity), expected) == 0


@pytest.mark.parametrize("count", [1, 2, 1024, 4411])
def test_raw_samples_give_what_their_file_does(probe, count):
    raw = (PCM[:count].repeat(2).reshape(-1, 2) / [32768, 65536]).astype(np.float32)
    found = probe.samples(raw.tobytes(), kind="samples", shape=(44100, 2))
    assert len(found) == -(-count * 160 // 441)
    assert distance(found, probe.samples(files.sound(raw, 44100, "WAV", "FLOAT"))) == 0


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30, 32767])
def test_a_wild_sample_is_refused(probe, value):
    raw = np.full(16000, 1.5, np.float32)
    assert distance(probe.samples(raw.tobytes(), kind="samples", shape=(16000, 1)), raw) == 0
    raw[8000] = value
    report = probe.listen(raw.tobytes(), "samples", shape=(16000, 1))
    assert_refused(report, "read", FORMAT, "at 0.50 seconds")
    assert_refused(probe.listen(wav(raw.tobytes(), coding=3, bits=32)), "read", FORMAT, "at 0.50")


@pytest.mark.parametrize(
    "options",
    [
        *[{"length": length} for length in (0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000)],
        {"before": b"LIST\3\0\0\0abc\0"},
        {"before": b"LIST\3\0\0\0abc"},
        {"before": b"JUNK" + struct.pack("<I", MIB) + bytes(MIB)},
        {"after": b"LIST\4\0\0\0INFO"},
        {"after": ID3V1},
        {"after": bytes(500)},
    ],
)
def test_a_wav_as_recorders_write_it(probe, options):
    assert distance(probe.samples(wav(PCM.tobytes(), **options)), PCM / 32768) == 0


def test_a_wav_of_over_4_gib(probe):
    probe.file.write_bytes(wav(b"", 0xFFFFFFFF, rate=96000, channels=8))
    with probe.file.open("r+b") as file:
        file.truncate(44 + 3000 * 96000 * 16)
    assert probe.listen(None, capacity=0)["seconds"] == 3000


@pytest.mark.parametrize("kind", CODINGS)
def test_tags_change_nothing(probe, kind):
    content = recording(kind)
    ape = b"APETAGEX" + struct.pack("<IIII", 2000, 32, 0, 0) + bytes(8)
    tagged = id3v2(MIB) + bytes(100) + content + ape + ID3V1
    assert distance(probe.samples(tagged), probe.samples(content)) == 0


def test_long_ogg_comments_change_nothing(probe):
    content = recording("opus")
    assert (
        distance(probe.samples(files.with_long_comments(content, 5)), probe.samples(content)) == 0
    )


def test_a_flac_with_no_length(probe):
    content = files.with_flac_length(files.sound(PCM, 16000, "FLAC", "PCM_16"), 0)
    assert distance(probe.samples(content), PCM / 32768) == 0
    assert_refused(probe.listen(content[:-100]), "open", FORMAT, "truncated")


@pytest.mark.parametrize("kind", ["vorbis", "opus"])
def test_an_ogg_whose_last_page_is_not_marked(probe, kind):
    content = recording(kind, seconds=20)
    whole = probe.samples(content)
    found = probe.samples(b"".join(files.ogg_pages(content)[:-1]))
    assert 160000 < len(found) < len(whole)
    assert distance(found, whole[: len(found)]) == 0


def test_an_mp3_with_no_length(probe):
    content = recording("mp3")
    whole = probe.samples(content)
    frames = files.mp3_frames(content)[1:]
    bare = b"".join(frames)
    found = probe.samples(bare)
    assert len(found) == 576 * len(frames)
    assert distance(found[576 + 529 :][: len(whole)], whole) == 0
    assert distance(probe.samples(wav(bare, coding=0x55)), found) == 0
    assert len(probe.samples(bare[10:])) == len(found) - 576
    assert_refused(probe.listen(bare[:-10]), "open", FORMAT, "truncated")
    assert_refused(probe.listen(bare, seconds=2), "open", LIMIT, "limit is 2")


def test_joined_files_are_read_whole_or_refused(probe):
    mp3 = id3v2(50) + recording("mp3") + ID3V1
    assert 6 < len(probe.samples(mp3 + mp3)) / 16000 < 6.3
    assert_refused(probe.listen(mp3 + recording("mp3", 44100)), "open", UNSUPPORTED, "its rate")
    assert_refused(probe.listen(recording("opus") * 2), "open", UNSUPPORTED, "several Ogg")
    assert_refused(probe.listen(recording("wav") * 2), "open", FORMAT, "its header gives")
    assert_refused(probe.listen(recording("flac") * 2), "open", UNSUPPORTED, "several FLAC")


@pytest.mark.parametrize("kind", CODINGS)
def test_a_truncated_recording_is_refused_at_once(probe, kind):
    content = recording(kind)
    for size in [30, len(content) - 1, *random.Random(1).sample(range(40, len(content)), 12)]:
        assert_refused(probe.listen(content[:size]), "open", FORMAT, "truncated")


def test_a_header_that_lies_about_the_length(probe):
    assert_refused(probe.listen(wav(PCM.tobytes(), 4000)), "open", FORMAT, "gives 4000 bytes")
    for count in (47999, 48001):
        report = probe.listen(files.with_flac_length(recording("flac"), count))
        assert_refused(report, "open", FORMAT, f"gives {count} samples, and it has 48000")
    report = probe.listen(b"".join(files.mp3_frames(recording("mp3"))[:-1]))
    assert_refused(report, "open", FORMAT, "truncated")


@pytest.mark.parametrize("kind", ["vorbis", "opus"])
def test_an_ogg_that_lies_or_lacks_a_page(probe, kind):
    *pages, last = files.ogg_pages(recording(kind, seconds=20))
    for position, stage in [(5000, "open"), (48000 * 30, "read")]:
        content = b"".join(pages) + files.changed_page(last, 6, struct.pack("<Q", position))
        assert_refused(probe.listen(content), stage, FORMAT, "damaged")
    assert_refused(probe.listen(b"".join(pages[:-1]) + last), "open", FORMAT, "page is missing")


def test_an_ogg_that_was_cut_from_another_does_not_lose_its_end(probe):
    pages = files.ogg_pages(recording("vorbis", seconds=20))
    for i, page in enumerate(pages[2:], 2):
        (position,) = struct.unpack_from("<q", page, 6)
        pages[i] = files.changed_page(page, 6, struct.pack("<q", position - 4000))
    assert_refused(probe.listen(b"".join(pages)), "open", UNSUPPORTED, "before time 0")


def test_damage_in_the_middle(probe):
    for kind, stage in [("vorbis", "open"), ("opus", "open"), ("flac", "read")]:
        content = recording(kind)
        assert_refused(
            probe.listen(flipped(content, len(content) * 3 // 4)), stage, FORMAT, "damag"
        )
    frames = files.mp3_frames(recording("mp3"))
    content = b"".join([*frames[:9], b"junk", *frames[9:]])
    assert_refused(probe.listen(content), "open", FORMAT, "damaged at byte")


def test_bad_mp3_frames_print_nothing(probe):
    frames = files.mp3_frames(recording("mp3"))
    frames[9:20] = [frame[:4].ljust(len(frame), b"\xff") for frame in frames[9:20]]
    assert len(probe.samples(b"".join(frames))) == 48000


def test_huge_vorbis_codebooks_are_refused(probe):
    first, second, *rest = files.ogg_pages(recording("vorbis"))
    second = files.changed_page(second, second.index(b"BCV") + 5, b"\0\0\x40")
    assert_refused(probe.listen(b"".join([first, second, *rest])), "open", FORMAT, "codebooks")


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (b"", FORMAT, "is empty"),
        (wav(b""), FORMAT, "no samples"),
        (wav(b"", after=b"LIST\4\0\0\0INFO"), FORMAT, "no samples"),
        (id3v2(100)[:50], FORMAT, "truncated"),
        (wav(bytes(99), coding=0x161), FORMAT, "coded in a way"),
        (b"\0\0\0\x20ftypM4A " + bytes(99), UNSUPPORTED, "is MP4 or M4A"),
        (b"\x1a\x45\xdf\xa3" + bytes(99), UNSUPPORTED, "is WebM"),
        (id3v2(20) + b"\xff\xf1" + bytes(99), UNSUPPORTED, "is AAC"),
        (files.sound(PCM, 8000, "AIFF", "PCM_16"), UNSUPPORTED, "is AIFF"),
        (saved(scene(), "PNG"), UNSUPPORTED, "is PNG"),
        (b"Pump 7 is leaking.", UNSUPPORTED, "unknown format"),
        (wav(bytes(660), channels=33), LIMIT, "33 channels"),
        (wav(bytes(660), channels=0), LIMIT, "0 channels"),
        (wav(bytes(660), rate=999), LIMIT, "999 Hz"),
        (wav(bytes(660), rate=768001), LIMIT, "768001 Hz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_recording(probe, content, status, words):
    for kind in ("path", "bytes"):
        assert_refused(probe.listen(content, kind), "open", status, words)


def test_a_missing_file_and_a_small_budget(probe):
    assert_refused(probe.listen(None), "open", IO, probe.file.name)
    assert_refused(probe.listen(recording("wav"), budget=7 * MIB), "open", BUDGET, "needs 8 MiB")


@pytest.mark.parametrize("kind", CODINGS)
def test_the_callers_limit_on_seconds(probe, kind):
    assert probe.listen(recording(kind), seconds=3)["seconds"] == 3
    report = probe.listen(recording(kind, seconds=3.01), seconds=3)
    assert_refused(report, "open", LIMIT, "lasts 4 seconds, and the limit is 3")


def test_the_limit_of_four_hours(probe):
    content = wav(bytes(14400 * 1000), 0, rate=1000, bits=8)
    assert probe.listen(content, capacity=0)["seconds"] == 14400
    assert_refused(probe.listen(content + b"\0", seconds=99999), "open", LIMIT, "limit is 14400")


@pytest.mark.full_speed
def test_an_open_recording_stays_within_its_charge(probe):
    long_flac = files.sound(np.tile(PCM, 2000), 16000, "FLAC", "PCM_16")
    crowded = [recording(kind, 48000, 0.3, 32) for kind in ("vorbis", "opus")]
    for content in [files.widest_flac(), long_flac, *crowded, recording("mp3", 48000, 3, 2)]:
        probe.samples(content)
        report = probe.report
        assert report["opened_bytes"] + report["grown_bytes"] < report["held_bytes"]
