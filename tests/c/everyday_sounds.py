"""Holds the fixed-point C of any Spec to the limits of docs/accuracy.md, on the sounds that a microphone gives."""

import re

import numpy as np

from tests.c.conformance import PCM
from tests.c.machines import features_on
from tests.examples import LOG_MEL
from tests.support import loud_seconds
from tflite_mel.converters.c.standalone.program import Interface, write_c
from tflite_mel.converters.verification import scoring
from tflite_mel.reference.driver import nearest_reference, reference_features
from tflite_mel.runtime.flatbuffer import TensorInfo

#: Between them, these have each of the steps that keyword models use every day.
STREAMING_STEPS = [
    *LOG_MEL,
    "energy",
    {"deltas": {"width": 5}},
    {"stack": {"frames": 3}},
    {"min_max": {"min": -20, "max": 9}},
]
WHOLE_CLIP_STEPS = [
    *LOG_MEL[:-1],
    {"db": {"reference": "max", "top_db": 70}},
    {"length": {"frames": 160, "pad_value": -70}},
    {"branches": {"join": "bands", "paths": [["per_clip", "abs", "mean"], ["stretch", "mean"]]}},
]


def everyday_sounds(spec):
    """Returns clips of PCM by name. Under hum and offsets, the speech is 40 dB down."""
    speech = np.resize(loud_seconds(2, "speech")["speech-1"][16000:], max(12000, spec.graph.timing.min_samples)) / 0.9
    time = np.arange(len(speech)) / spec.sample_rate
    sounds = {
        "speech": 0.9 * speech,
        "quiet speech": 0.005 * speech,
        "silence": 0 * speech,
        "speech and then padding": 0.5 * speech * (time < 0.4 * time[-1]),
        "padding and then speech": 0.05 * speech * (time > 0.4 * time[-1]),
        "50 Hz hum": 0.5 * np.sin(2 * np.pi * 50 * time) + 0.005 * speech,
        "quiet 120 Hz hum": 0.05 * np.sin(2 * np.pi * 120 * time) + 0.0005 * speech,
        "an offset": -0.5 + 0.005 * speech,
        "hum and an offset": 0.3 + 0.3 * np.sin(2 * np.pi * 60 * time) + 0.003 * speech,
    }
    return {name: PCM.quantize(sound) for name, sound in sounds.items()}


def output_that_holds(features, dtype):
    """Returns an integer tensor whose range is just that of these arrays."""
    low, high = min(0, *(x.min() for x in features)), max(0, *(x.max() for x in features))
    codes = np.iinfo(dtype)
    step = (high - low) / (codes.max - codes.min - 1) or 1.0
    return TensorInfo("", (), dtype, step, codes.min + int(np.ceil(-low / step)))


def fixed_point_c(spec, output):
    """Returns the files, with a stream's calls if the Spec has a stream. They must have no float in them."""
    files = write_c(spec, Interface("mel", PCM, output, is_fixed_point=True, streams=not spec.graph.timing.whole_clip))
    assert not re.search(r"\bfloat\b|\bdouble\b|math\.h|\d\.\d*f", files["mel.c"])
    return files


def assert_holds_on_everyday_sounds(machine, folder, spec, dtype="int16"):
    """The output's rounding is excused, since the test chooses its step. A stream must give the whole clip's codes."""
    sounds, timing = everyday_sounds(spec), spec.graph.timing
    expected = [reference_features(PCM.dequantize(clip), spec) for clip in sounds.values()]
    output = output_that_holds(expected, dtype)
    cases = [(clip, chunk) for chunk in ([0] if timing.whole_clip else [0, 333]) for clip in sounds.values()]
    results = features_on(machine, folder, fixed_point_c(spec, output), cases, dtype)

    scale = spec.graph.output.scale
    unit = "dB" if scale and scale.is_logarithmic else "%"
    for number, ((name, clip), wanted) in enumerate(zip(sounds.items(), expected, strict=True)):
        codes, audio = results[number].reshape(wanted.shape), PCM.dequantize(clip)
        if not timing.whole_clip:
            streamed = results[len(sounds) + number]
            np.testing.assert_array_equal(streamed, np.moveaxis(codes, timing.time_axis, 0).ravel(), name)
        got = (codes.astype(float) - output.zero_point) * output.scale
        wanted = nearest_reference(got, wanted, audio, spec)
        got -= np.clip(got - wanted, -output.scale / 2, output.scale / 2)
        errors = scoring.compare(got, wanted, spec, clip=audio, within_db=60, unit=unit)
        scored = errors.values[errors.scored]
        assert np.percentile(scored, 99) <= (0.25 if unit == "dB" else 1), name
        assert unit == "%" or scored.mean() <= 0.05, name
