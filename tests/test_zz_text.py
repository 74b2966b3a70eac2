"""For tests/test_picture_files.py."""

from media_files import saved, scene
from media_probe import FORMAT, Probe, assert_refused


def test_a_jpeg_that_the_decoder_gives_up_on(tmp_path):
    """From 2.28 on, stb_image returns what it has so far as if that were all."""
    probe = Probe(tmp_path)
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
