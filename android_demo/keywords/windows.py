"""Training examples: one second of audio, as a window that slides over a microphone's stream would hold it.

A window is a digit's if that word has just ended in it. All else is OTHER: a room's noise, made-up sounds, running
speech, a word that has only begun, and one that is long over.
"""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from .digits import RATE, Take

OTHER = 10
SAMPLES = RATE
#: Seconds from a word's end to the window's, while the word counts as just spoken, and from when it no longer does.
FRESH, STALE = (0.08, 0.4), 0.6


class Windows:
    """Draws labelled windows from these takes. The same seed gives the same ones."""

    def __init__(self, takes: Sequence[Take], seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._words = [(_trimmed(take.audio), take.digit) for take in takes]
        self._noise = self._random.standard_normal(60 * RATE)

    def draw(self) -> tuple[np.ndarray, int]:
        random = self._random
        others = [np.zeros_like, self._begun, self._stale, self._babble, self._backwards, self._notes, self._knocks]
        sound, label = np.zeros(SAMPLES), OTHER
        if random.random() < 0.55:
            word, label = self._word()
            self._place(sound, word, SAMPLES - self._samples(*FRESH))
        else:
            sound = others[random.choice(len(others), p=[0.08, 0.17, 0.1, 0.3, 0.08, 0.17, 0.1])](sound)
        return self._recorded(sound), label

    def _samples(self, least: float, most: float) -> int:
        return int(self._random.uniform(least, most) * RATE)

    def _gain(self, least_db: float, most_db: float) -> float:
        return 10 ** (self._random.uniform(least_db, most_db) / 20)

    def _word(self) -> tuple[np.ndarray, int]:
        """At another speed, which stands in for another voice, since there are only six."""
        audio, digit = self._words[self._random.integers(len(self._words))]
        times = np.arange(0, len(audio) - 1, np.exp(self._random.uniform(-0.13, 0.18)))
        return np.interp(times, np.arange(len(audio)), audio), digit

    def _place(self, sound: np.ndarray, word: np.ndarray, end: int) -> np.ndarray:
        """Often after another word and a pause, as in a row of digits."""
        _add(sound, word, end)
        if self._random.random() < 0.4:
            _add(sound, self._word()[0] * self._gain(-6, 6), end - len(word) - self._samples(0.25, 0.7))
        return sound

    def _begun(self, sound: np.ndarray) -> np.ndarray:
        word, _ = self._word()
        _add(sound, word, SAMPLES + int(len(word) * self._random.uniform(0.1, 0.9)))
        return self._stale(sound) if self._random.random() < 0.3 else sound

    def _stale(self, sound: np.ndarray) -> np.ndarray:
        return self._place(sound, self._word()[0], SAMPLES - self._samples(STALE, 1))

    def _backwards(self, sound: np.ndarray) -> np.ndarray:
        return self._place(sound, self._word()[0][::-1], SAMPLES - self._samples(0, STALE))

    def _babble(self, sound: np.ndarray) -> np.ndarray:
        """Pieces of words with hardly a pause, in place of running speech. Half the time the phrase has ended."""
        random = self._random
        end = SAMPLES + self._samples(0, 0.2) if random.random() < 0.5 else SAMPLES - self._samples(0, 0.5)
        for _ in range(random.integers(4, 14)):
            word = self._word()[0][:: random.choice([1, 1, -1])]
            size = min(len(word), self._samples(0.08, 0.4))
            start = random.integers(len(word) - size + 1)
            fade = np.minimum(1, 3 * np.sin(np.linspace(0, np.pi, size)))
            _add(sound, word[start : start + size] * fade * self._gain(-9, 3), end)
            end -= size + self._samples(-0.05, 0.05)
        return sound

    def _notes(self, sound: np.ndarray) -> np.ndarray:
        """Harmonic tones that may glide, in place of music, whistles and beeps."""
        random = self._random
        for _ in range(random.integers(1, 6)):
            time = np.linspace(0, 1, self._samples(0.05, 1.2))
            pitch = 80 * 40 ** random.random() * np.exp(random.choice([0, 0.4]) * random.normal() * time)
            # One period as a table is far quicker than a sine for each harmonic.
            harmonics = np.arange(1, max(2, min(random.integers(2, 30), int(RATE / 2 / pitch.max()))))
            strengths = random.random(len(harmonics)) / harmonics ** random.uniform(0, 2)
            period = np.fft.irfft(np.append(0, strengths), 2048)
            tone = period[(np.cumsum(pitch) / RATE * 2048).astype(int) % 2048] / abs(period).max()
            envelope = np.minimum(1, time / random.uniform(0.01, 0.5)) * np.exp(-random.uniform(0, 5) * time)
            _add(sound, tone * envelope * self._gain(-15, 0), self._samples(0.3, 1.4))
        return sound

    def _knocks(self, sound: np.ndarray) -> np.ndarray:
        """Bursts of noise, in place of taps, doors and breath."""
        for _ in range(self._random.integers(1, 5)):
            time = np.linspace(0, 1, self._samples(0.01, 0.6))
            envelope = np.exp(-6 * time) if self._random.random() < 0.6 else np.sin(np.pi * time)
            _add(sound, self._coloured(len(time)) * envelope * self._gain(-15, 0), self._samples(0.2, 1.2))
        return sound

    def _coloured(self, size: int) -> np.ndarray:
        """Noise from white to rumbling, with a root mean square of 1."""
        start = self._random.integers(len(self._noise) - size)
        noise = signal.lfilter([1], [1, -(1 - self._gain(-35, 3))], self._noise[start : start + size])
        return noise / noise.std()

    def _recorded(self, sound: np.ndarray) -> np.ndarray:
        """Through some room and some microphone, at some distance, as 16-bit values."""
        random = self._random
        if random.random() < 0.4:
            decay = np.exp(-7 * np.linspace(0, 1, self._samples(0.1, 0.5)))
            echoes = self._coloured(len(decay)) * decay
            sound = sound + signal.fftconvolve(sound, echoes / np.linalg.norm(echoes))[:SAMPLES] * self._gain(-20, -3)
        sound = np.convolve(sound, [1, *random.uniform(-0.45, 0.45, 2)])[:SAMPLES]
        peak = self._gain(-42, 0)
        loudest = abs(sound).max()
        noise = peak * self._gain(-65, -20) if loudest else self._gain(-100, -15)
        sound = sound * (peak / (loudest or 1)) + self._coloured(SAMPLES) * noise
        return (np.rint(sound.clip(-1, 1) * 32768) / 32768).astype(np.float32)


def _trimmed(audio: np.ndarray) -> np.ndarray:
    """Without the quiet at its ends, and peaking at 1."""
    audio = audio - audio.mean()
    power = np.convolve(audio**2, np.ones(RATE // 50), "same")
    loud = np.flatnonzero(power > power.max() / 1000)
    return audio[loud[0] : loud[-1] + 1] / abs(audio).max()


def _add(sound: np.ndarray, part: np.ndarray, end: int) -> None:
    """Whatever lies outside the window is lost."""
    start = end - len(part)
    first, last = max(0, start), min(len(sound), end)
    if first < last:
        sound[first:last] += part[first - start : last - start]
