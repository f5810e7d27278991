"""Everyday sounds that an int16x8 model finds hard. `convert` measures each, since its own check may not meet them."""

import numpy as np

from tflite_mel import signals


def hard_sounds(sample_rate: int, samples: int) -> dict[str, np.ndarray]:
    """In the first two, the loudest thing lies under the bands. In the last, the samples have only a few bits."""
    speech = signals.speech_like(sample_rate, samples) / signals.SPEECH_PEAK
    hum = np.sin(2 * np.pi * 50 / sample_rate * np.arange(samples))
    sounds = {
        "strong 50 Hz hum over quiet speech": 0.5 * hum + 0.005 * speech,
        "a large DC offset under quiet speech": 0.5 + 0.005 * speech,
        "speech that peaks at 10 steps of int16": 10 / 32768 * speech,
    }
    return {name: sound.astype(np.float32) for name, sound in sounds.items()}
