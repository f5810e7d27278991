"""The quantized modes' accuracy terms, written out apart from the product's own."""

import numpy as np

from tests.support import LN_MAGNITUDE, LN_POWER, level_errors, loud_seconds
from tflite_mel.reference.driver import reference_features

DB_PER_UNIT = {"yamnet": LN_MAGNITUDE, "whisper": 40, "kaldi-fbank": LN_POWER, "onsets-frames-tflite": LN_MAGNITUDE}
QUIET = (0, -20, -40)
# convert's options; the limits on the mean and p99; within how many dB; at which gains; and on which recordings.
MODES = {
    "float16": ({"precision": "float16"}, 0.03, 0.3, 60, (0,), ""),
    "float core, int16 out": ({"input_type": "int16", "output_type": "int16"}, 0.05, 0.25, 60, QUIET, ""),
    "float core, int8 out": ({"input_type": "int16", "output_type": "int8"}, 0.15, 0.35, 60, QUIET, "speech-3"),
    "int16x8": ({"precision": "int16x8"}, 0.05, 0.25, 60, QUIET, ""),
    "int16x8, int8 out": ({"precision": "int16x8", "output_type": "int8"}, 0.15, 0.35, 60, QUIET, "speech-3"),
    "int8": ({"precision": "int8"}, 0.5, 2.5, 40, (0,), "speech-3"),
}


def measure(extractor, waveform, name, mode):
    """The mean and p99 error in dB, at the worst gain. Calibrated modes are tried on a speaker they have not heard."""
    *_, within, gains, only = MODES[mode]
    figures = []
    for gain in gains:
        errors = []
        for recording in loud_seconds(4 if only else 2, only).values():
            for clip in np.split(waveform.rounded(recording * np.float32(10 ** (gain / 20))), len(recording) // 16000):
                errors.extend(
                    level_errors(extractor(clip), reference_features(clip, extractor.spec), DB_PER_UNIT[name], within)
                )
        figures.append((np.mean(errors), np.percentile(errors, 99)))
    return np.max(figures, 0)


def assert_holds(extractor, waveform, name, mode):
    mean, p99 = measure(extractor, waveform, name, mode)
    assert mean <= MODES[mode][1]
    assert p99 <= MODES[mode][2]
