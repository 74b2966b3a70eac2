"""What a speech model is given to hear: the spectrogram, and which stretches of a recording."""

import numpy as np
import pytest
from sounds import RATE, hiss, hum, rumble, silence, speech, syllables, tone, write
from support import BUILD, run
from transformers import WhisperFeatureExtractor

PROBE = BUILD / "tests/window_probe"


def probe(folder, *parts, bands=80, subtype="FLOAT"):
    """The start and end of each window, and the spectrogram of the first 30 seconds."""
    path = write(folder / "sound.wav", *parts, subtype=subtype)
    lines = run(PROBE, path, bands, folder / "spectrogram").stdout.splitlines()
    windows = [tuple(map(float, line.split())) for line in lines]
    return windows, np.fromfile(folder / "spectrogram", np.float32).reshape(3000, bands)


SOUNDS = {
    "speech": speech,
    "a whole window": lambda: hiss(30, 0.02) + syllables(30),
    "one sample short": lambda: hiss(30, 0.1)[:-1],
    "a tone": lambda: tone(2.0071, 0.9, 7321),
    "faint": lambda: hiss(3, 1e-5),
    "silence": lambda: silence(1),
    "one sample": lambda: np.array([0.5]),
}


@pytest.mark.parametrize("bands", [80, 128])
@pytest.mark.parametrize("name", SOUNDS)
def test_the_spectrogram_is_that_of_transformers(tmp_path, name, bands):
    sound = SOUNDS[name]().astype(np.float32)
    extractor = WhisperFeatureExtractor(feature_size=bands)
    expected = extractor(sound, sampling_rate=RATE).input_features[0].T
    _, spectrogram = probe(tmp_path, sound, bands=bands)
    # Both round to floats, which shows 80 dB below the loudest. The values span 2.
    assert np.abs(spectrogram - expected).max() < 2e-4


NO_SPEECH = {
    "zeros": lambda: silence(70),
    "the lowest bit": lambda: hiss(70, 1e-5),
    "faint hiss": lambda: hiss(70, 1e-3),
    "loud hiss": lambda: hiss(70, 0.2),
    "rumble": lambda: rumble(70, 0.05),
    "50 Hz hum": lambda: hum(70, 0.02) + hiss(70, 1e-4),
    "60 Hz hum": lambda: hum(70, 0.02, 60),
    "a tone": lambda: tone(70, 0.5),
    "a fan that is switched": lambda: np.tile(np.r_[silence(7), rumble(7, 0.05)], 3),
    "a moment": lambda: hiss(0.05, 0.1),
}


@pytest.mark.parametrize("name", NO_SPEECH)
def test_steady_sound_is_not_heard(tmp_path, name):
    assert probe(tmp_path, NO_SPEECH[name](), subtype="PCM_16")[0] == []


@pytest.mark.parametrize("seed", range(6))
def test_every_burst_is_heard_and_long_silence_is_not(tmp_path, seed):
    random = np.random.default_rng(seed)
    parts, bursts, now = [], [], 0
    for _ in range(4):
        # Some gaps end just where a window does.
        gap = random.choice([random.uniform(0, 40), random.uniform(27.5, 30.2)]).round(2)
        length = random.choice([1, 2, 30, 99]) / 3
        parts += [silence(gap), syllables(length, 10 ** random.uniform(-2, -0.7))]
        bursts.append((now + gap, now + gap + length))
        now += gap + length
    sound = np.concatenate([*parts, silence(random.uniform(0, 9))])
    windows, _ = probe(tmp_path, sound + hiss(len(sound) / RATE, 3e-4), bands=[80, 128][seed % 2])

    for start, end in bursts:
        for moment in np.arange(start + 1 / 6, end, 1 / 3):
            assert any(first <= moment <= last for first, last in windows)
    for first, last in windows:
        assert any(start - 1.1 <= first <= end for start, end in bursts)
        assert any(start <= last <= end + 4.1 for start, end in bursts)
    assert np.all(np.diff(np.ravel(windows)) >= 0)


@pytest.mark.parametrize(("gain", "noise"), [(0.003, 0), (1, 0.14)])
def test_speech_is_heard_when_faint_or_no_louder_than_the_noise(tmp_path, gain, noise):
    sound = np.r_[silence(20), speech() * gain, silence(20)] + hiss(51, noise)
    [(start, end)], _ = probe(tmp_path, sound, subtype="PCM_16")
    assert 19 < start < 20.3
    assert 30.6 < end < 32.5
