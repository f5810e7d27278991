"""Test signals, the same on every run.

All but silence lie on a faint hiss and are rounded to 16 bits, as a recording is. Without that floor, the
quiet bands of a pure tone would hold nothing but rounding error, which no float32 front end reproduces.
"""

import functools

import numpy as np

SPEECH_PEAK = 0.9
_HISS = 10 ** (-66 / 20)
# The first three formants of five vowels, in Hz.
_VOWELS = np.array([[730, 1090, 2440], [270, 2290, 3010], [530, 1840, 2480], [570, 840, 2410], [300, 870, 2240]])
# So many samples stay in the processor's cache.
_BLOCK = 4096


def built_in(sample_rate: int, samples: int) -> dict[str, np.ndarray]:
    """The signals that a model is checked on when there is no audio, by name."""
    random = np.random.default_rng(0)
    index = np.arange(samples)
    rising = np.geomspace(0.002, 0.49, samples)
    clicks = np.zeros(samples)
    clicks[samples // 10 :: max(1, samples // 5)] = 0.9
    raw = {
        "sweep": 0.5 * np.sin(2 * np.pi * np.cumsum(rising)),
        "noise": 0.2 * random.standard_normal(samples),
        "clicks": clicks,
        "full scale": np.sign(np.sin(2 * np.pi * 0.0273 * index + 0.5)),
    }
    return {
        "speech-like": speech_like(sample_rate, samples),
        **{name: _recorded(signal, random) for name, signal in raw.items()},
        "silence": np.zeros(samples, np.float32),
    }


def speech_like(sample_rate: int, samples: int, seed: int = 0) -> np.ndarray:
    """Vowels on a gliding pitch, four to the second, with a hiss of breath between them."""
    return _speech(sample_rate, samples, seed).copy()


# Checks ask for the same few clips again and again.
@functools.lru_cache(16)
def _speech(sample_rate: int, samples: int, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    time = np.arange(samples) / sample_rate
    syllables = 4 * time + 0.3
    vowels = _VOWELS[random.integers(len(_VOWELS), size=int(syllables[-1]) + 2)]
    formants = np.array([np.interp(syllables - 0.5, np.arange(len(vowels)), track) for track in vowels.T])
    pitch = random.uniform(100, 180) * (1 + 0.2 * np.sin(2 * np.pi * (0.7 * time + random.random())))
    phase = 2 * np.pi * np.cumsum(pitch) / sample_rate
    blocks = [slice(start, start + _BLOCK) for start in range(0, samples, _BLOCK)]
    voice = np.concatenate([_voiced(pitch[at], phase[at], formants[:, at], sample_rate) for at in blocks])
    openness = np.sin(np.pi * syllables) ** 2
    breath = np.diff(random.standard_normal(samples + 1)) * 0.01 * (1 - openness) ** 4
    speech = voice * openness + breath
    return _recorded(SPEECH_PEAK * speech / abs(speech).max(), random)


def _voiced(pitch: np.ndarray, phase: np.ndarray, formants: np.ndarray, sample_rate: int) -> np.ndarray:
    """The pitch's harmonics, each as strong as the formants make it."""
    voice, twice_cosine = np.zeros(len(pitch)), 2 * np.cos(phase)
    below, sine = np.zeros(len(pitch)), np.sin(phase)
    for harmonic in range(1, 33):
        frequency = harmonic * pitch
        resonance = (90**2 / (90**2 + (frequency - formants) ** 2)).sum(0)
        voice += (frequency < sample_rate / 2) * (0.05 + resonance) * sine * (1 / harmonic)
        # Each sine follows from the two below it, which is far quicker than np.sin.
        below, sine = sine, twice_cosine * sine - below
    return voice


def _recorded(signal: np.ndarray, random: np.random.Generator) -> np.ndarray:
    pcm = np.rint((signal + _HISS * random.standard_normal(len(signal))) * 32768)
    return (np.clip(pcm, -32768, 32767) / 32768).astype(np.float32)
