"""Sounds for the tests of speech, as floats at 16 kHz."""

import re

import numpy as np
import soundfile
from support import shared_file

RATE = 16000


def times(seconds):
    return np.arange(round(seconds * RATE)) / RATE


def silence(seconds):
    return np.zeros_like(times(seconds))


def hiss(seconds, level, seed=0):
    return np.random.default_rng(seed).normal(0, level, len(times(seconds)))


def rumble(seconds, level, seed=0):
    """Noise that falls by 6 dB an octave from 20 Hz, as a fan's does."""
    spectrum = np.fft.rfft(hiss(seconds, 1, seed))
    sound = np.fft.irfft(spectrum / np.maximum(np.arange(len(spectrum)) / seconds, 20))
    return sound * level / sound.std()


def hum(seconds, level, hertz=50):
    turns = 2 * np.pi * hertz * times(seconds)
    return level * sum(np.sin(harmonic * turns) / harmonic for harmonic in range(1, 30))


def tone(seconds, level, hertz=1000):
    return level * np.sin(2 * np.pi * hertz * times(seconds))


def knock(seed=0):
    return hiss(1, 0.2, seed) * np.exp(-12 * times(1))


def syllables(seconds, level=0.1):
    """A buzz that swells three times a second. It says nothing, but only a model can tell."""
    return hum(seconds, level, 120) * np.sin(3 * np.pi * times(seconds)) ** 2


def speech():
    """Eleven seconds of a speech."""
    return soundfile.read(shared_file("audio/jfk.wav"))[0]


def words(text):
    return re.findall(r"\w+", text.lower())


def speech_words():
    return words(shared_file("audio/jfk.txt").read_text())


def write(path, *parts, subtype="PCM_16"):
    soundfile.write(path, np.concatenate(parts), RATE, subtype)
    return path
