"""The quantized modes' accuracy terms, written out apart from the product's own."""

import warnings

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
    "int8": ({"precision": "int8"}, 0.15, 0.35, 60, QUIET, "speech-3"),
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


# The hum's frequency, its share and the offset's, and the speech's level under their sum, in dB.
LOW_SOUNDS = [(40, 1, 0, -40), (50, 1, 0, -35), (120, 1, 0, -30), (50, 0, 1, -40), (60, 0.5, 0.5, -40)]


def assert_holds_under_hum(extractor, name, mode):
    """At three levels, shared out among the speakers. At the lowest, the speech peaks at 10 steps of int16."""
    speakers, time = list(loud_seconds(2, "speech").values()), np.arange(16000) / 16000
    for number, (hz, hum, offset, under) in enumerate(LOW_SOUNDS):
        for turn, level in enumerate((0.9, 0.15, 0.03)):
            speech = speakers[(number + turn) % 3][16000:] / 0.9 * 10 ** (under / 20)
            pcm = np.rint(32768 * level * (hum * np.sin(2 * np.pi * hz * time) + offset + speech)).astype(np.int16)
            with warnings.catch_warnings(record=True) as clipping:
                warnings.simplefilter("always")
                got, expected = extractor(pcm), reference_features(pcm / 32768, extractor.spec)
            # An int8 output spans its calibration audio, and says when other sound lies outside that.
            if clipping:
                assert extractor.model.outputs[0].dtype == "int8"
                got = np.where(np.clip(expected, *extractor.model.outputs[0].value_range) == expected, got, expected)
            if name in DB_PER_UNIT:
                errors = level_errors(got, expected, DB_PER_UNIT[name], 60)
                assert errors.mean() <= MODES[mode][1] and np.percentile(errors, 99) <= MODES[mode][2], (hz, level)
            else:
                beyond_rounding = abs(got - expected) - extractor.model.outputs[0].scale / 2
                assert np.percentile(beyond_rounding, 99) <= 0.01 * np.ptp(expected), (hz, level)
